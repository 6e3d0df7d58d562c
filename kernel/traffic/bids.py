"""Bids: how an agent that has long found no room on a lane has others leave it some."""

from lanelife.kernel.agents.following import STANDING_GAP
from lanelife.kernel.agents.state import RAIL, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

BID_SECONDS = 1.5  # a bid lapses this long after its renewal was due
TRAMS_BID_SECONDS = 15.0  # it may need room in several lanes at once, and bids for one at a time


@jit.inner
def _via(sim: Sim, index: int) -> int:
    return int(sim.lanes[sim.steps[index - 1].lane].key & 0x7FFFFFFF) if index else NONE


@jit.inner
def note_full(sim: Sim, lane: int, index: int) -> None:
    """Notes the lane that has no room, and the step of the planned run that leads onto it."""
    sim.run.full_lane, sim.run.full_via = lane, _via(sim, index)


@jit.inner
def bid_for_room(sim: Sim, agent: Row, since: int) -> None:
    """Asks those who began to wait after the tick `since` to leave room where the planned run has none.

    The bid stands through a red light, or the other phase would take all the room every time.
    """
    run, tick = sim.run, sim.clock.tick
    state, seconds = sim.lane_states[run.full_lane], TRAMS_BID_SECONDS if agent.kind == RAIL else BID_SECONDS
    if state.bid_until <= tick or since <= state.bid_since:
        sim.marked[run.full_lane] = True
        state.bid_since, state.bid_via = since, run.full_via
        state.bid_until = tick + max(run.retry_ticks, run.next_green) + int(seconds * sim.clock.rate)
        state.bid_length = agent.length + STANDING_GAP * agent.gap


@jit.inner
def withdraw_bids(sim: Sim, agent: Row, since: int) -> None:
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            state, index = sim.lane_states[sim.legs[index].lane], sim.legs[index].later
            if state.bid_since == since:
                state.bid_until = 0


@jit.inner
def room_to_leave(sim: Sim, since: int) -> float:
    """The metres of the planned run's last lane that someone from another, who has waited longer, wants."""
    index = sim.run.steps - 1
    state = sim.lane_states[sim.steps[index].lane]
    stands = state.bid_until > sim.clock.tick and state.bid_since < since
    return state.bid_length if stands and index and state.bid_via != _via(sim, index) else 0.0
