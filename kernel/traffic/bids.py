"""Bids: how an agent that has long found no room on a lane has others leave it some."""

from lanelife.kernel.agents.following import STANDING_GAP
from lanelife.kernel.agents.marks import marks_on, marks_to_write
from lanelife.kernel.agents.state import BIDDING, RAIL, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

BID_AFTER = 10  # seconds of waiting
BID_SECONDS = 1.5  # a bid lapses this long after its renewal was due
TRAMS_BID_SECONDS = 15.0  # it may need room in several lanes at once, and bids for one at a time
HANDOVER_SECONDS = 1.1  # for the next bidder, who looks once a second
ROOM_FOR_A_CAR, EMPTYING_SECONDS = 8.0, 12


@jit.inner
def _via(sim: Sim, index: int) -> int:
    return int(sim.lanes[sim.steps[index - 1].lane].key & 0x7FFFFFFF) if index else NONE


@jit.inner
def note_full(sim: Sim, lane: int, index: int) -> None:
    """Notes the lane that has no room, and the step of the planned run that leads onto it."""
    sim.run.full_lane, sim.run.full_via = lane, _via(sim, index)


@jit.inner
def _bid_on(sim: Sim, agent: Row, lane: int, via: int, ticks: int) -> None:
    state, tick = marks_to_write(sim, lane), sim.clock.tick
    if state.bid_until <= tick or agent.waiting_tick <= state.bid_since:
        state.bid_since, state.bid_via, state.bid_until = agent.waiting_tick, via, tick + ticks
        state.bid_length = agent.length + STANDING_GAP * agent.gap


@jit.inner
def bid_for_room(sim: Sim, agent: Row) -> None:
    """Asks those who have waited less long to leave room for the planned run.

    A driver bids on every lane that it would join, as others may merge with it well before the run ends.
    """
    run, rate = sim.run, sim.clock.rate
    if agent.kind == RAIL:
        ticks = max(run.retry_ticks, run.next_green) + int(TRAMS_BID_SECONDS * rate)
        _bid_on(sim, agent, run.full_lane, run.full_via, ticks)
        return
    agent.flags |= BIDDING
    for index in range(1, run.steps):
        lane = sim.steps[index].lane
        if sim.lanes[lane].after == NONE:
            _bid_on(sim, agent, lane, _via(sim, index), run.retry_ticks + int(BID_SECONDS * rate))


@jit.inner
def bid_through_red(sim: Sim, agent: Row) -> None:
    """Keeps up a driver's bid at a red light, or the other phase would take all the room every time.

    Where that would leave the others none, it bids only as its green nears.
    """
    run = sim.run
    is_roomy = run.authority - run.clear_at >= agent.length + ROOM_FOR_A_CAR
    if is_roomy or run.next_green < EMPTYING_SECONDS * sim.clock.rate:
        bid_for_room(sim, agent)
    agent.wake_tick = min(agent.wake_tick, sim.clock.tick + sim.clock.rate)


@jit.inner
def withdraw_bids(sim: Sim, agent: Row, since: int) -> None:
    """Ends an agent's bids. Each stands a moment longer, for anyone who has waited long enough to bid."""
    clock = sim.clock
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            state, index = sim.lane_states[sim.legs[index].lane], sim.legs[index].later
            if state.bid_since == since and state.bid_until > clock.tick:
                state.bid_since, state.bid_via = clock.tick - BID_AFTER * clock.rate, NONE
                state.bid_until = clock.tick + int(HANDOVER_SECONDS * clock.rate)


@jit.inner
def room_to_leave(sim: Sim, since: int) -> float:
    """The metres of the planned run's last lane that someone wants, who has waited longer.

    One who is on the bidder's own way there leaves none, as it must go first.
    """
    last = marks_on(sim, sim.steps[sim.run.steps - 1].lane)
    for index in range(1, sim.run.steps if last.bid_until > sim.clock.tick and last.bid_since < since else 0):
        state = marks_on(sim, sim.steps[index].lane)
        is_the_same = state.bid_until > sim.clock.tick and state.bid_since == last.bid_since
        if is_the_same and state.bid_via != _via(sim, index):
            return last.bid_length
    return 0.0
