"""Proves that an agent which has gone ahead of others does not wait, by way of them, for itself.

To get to a place, an agent needs those that it follows and waits for to get to theirs, and so on. Before the
agent's claim, every such chain ended at someone who had no further to go. So a new cycle would pass through
the agent, and it is enough to follow the chains that start there.
"""

from lanelife.kernel.agents.following import STANDING_GAP
from lanelife.kernel.agents.state import FAR, OLD_LANE, WALK, Sim, jit
from lanelife.kernel.agents.waits import WAIT_SHORT
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

LAPS = 6  # of a loop, in which it must get there: a fuller one would hardly turn
MOST_VISITS = 400


@jit.inner
def would_lock(sim: Sim, slot: int) -> bool:
    """Whether an agent may fail to make room for all behind it. A search that grows too long says so too."""
    agent = sim.agents[slot]
    wanted, index = max(agent.clear_at + agent.length, agent.odometer), sim.legs[agent.last_leg].behind
    while index != NONE:
        follower = sim.agents[sim.legs[index].agent]
        wanted, index = wanted + follower.length + STANDING_GAP * follower.gap, sim.legs[index].behind
    wanted = min(wanted, agent.authority)
    for _ in range(LAPS):
        needed = _needed_of_itself(sim, slot, wanted)
        if needed <= agent.odometer:
            return False
        if needed >= wanted:
            break
        wanted = needed
    return True


@jit.inner
def _needed_of_itself(sim: Sim, slot: int, place: float) -> float:
    """How far an agent must have come already, if all whom it needs are to let it get to a place."""
    itself, sim.run.needs = sim.needs[0], 1
    itself.agent, itself.place = slot, -FAR
    _add_needs(sim, slot, place)
    row = 1
    for _ in range(MOST_VISITS):
        while row < sim.run.needs and sim.needs[row].followed:
            row += 1
        if row == sim.run.needs:
            return itself.place
        need = sim.needs[row]
        need.followed, row = True, 1
        _add_needs(sim, need.agent, need.place)
    return FAR


@jit.inner
def _add_need(sim: Sim, slot: int, place: float) -> None:
    place, row = min(place, sim.agents[slot].authority), 0
    if place <= sim.agents[slot].odometer:
        return
    while row < sim.run.needs and sim.needs[row].agent != slot:
        row += 1
    if row == len(sim.needs):
        sim.needs[0].place = FAR
    elif row == sim.run.needs or place > sim.needs[row].place + 1e-6:
        sim.needs[row].agent, sim.needs[row].place, sim.needs[row].followed = slot, place, False
        sim.run.needs = max(sim.run.needs, row + 1)


@jit.inner
def _add_needs(sim: Sim, slot: int, place: float) -> None:
    """Lists how far others must come, for an agent to get to a place."""
    agent = sim.agents[slot]
    index = agent.first_wait
    while index != NONE:
        wait = sim.waits[index]
        index = wait.next_of_waiter
        if wait.at - WAIT_SHORT < place:
            _add_need(sim, wait.holder, wait.clear_at)
    if agent.kind == WALK:
        return
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            leg = sim.legs[index]
            index = leg.later
            if leg.kind != OLD_LANE:
                _add_leaders(sim, leg, place)
            elif agent.odometer < leg.begin_at:
                _add_leaders(sim, leg, min(place, leg.begin_at))


@jit.inner
def _add_leaders(sim: Sim, leg: Row, place: float) -> None:
    """Lists those ahead on a lane, up to the first that will not have left it."""
    tail, index = place - leg.origin + STANDING_GAP * sim.agents[leg.agent].gap, leg.ahead
    while index != NONE:
        ahead = sim.legs[index]
        index = ahead.ahead
        if ahead.agent != leg.agent:
            _add_need(
                sim, ahead.agent, min(ahead.origin + tail, ahead.release_at) + sim.agents[ahead.agent].length
            )
            if ahead.origin + tail < ahead.release_at and ahead.kind != OLD_LANE:
                return
