"""Clears the way for a driver who ignores the rules.

It claims its way like any other, so it touches nobody.
"""

from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.slots import set_driver_parameters
from lanelife.kernel.agents.state import BEACON, DRIVE, HURRIED, PULLING_IN, RECKLESS, SIREN, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

REACH, OVERTAKING_REACH = 90.0, 40.0
LOOKS_A_SECOND = 2
KERB_SECONDS = 6  # that a request to pull in lasts
PULL_OUT_GAP = 8.0  # that it leaves behind one who is pulling in
HASTE = 2.0  # times the square of its desired speed, for one who has a beacon behind it


@jit.inner
def runs_lights(agent: Row) -> bool:
    return bool(agent.orders & (RECKLESS | HURRIED))


@jit.inner
def push_through(sim: Sim, agent: Row) -> None:
    """Has the drivers ahead pull in where they can be passed. For a beacon, they hurry until they can."""
    tick, index = sim.clock.tick, agent.first_leg
    agent.wake_tick = min(agent.wake_tick, tick + max(sim.clock.rate // LOOKS_A_SECOND, 1))
    set_driver_parameters(sim, agent)
    if agent.leader != NONE and sim.agents[agent.leader].flags & PULLING_IN:
        agent.gap = PULL_OUT_GAP
    while index != NONE:
        leg = sim.legs[index]
        index, ahead, lane = leg.later, leg.ahead, sim.lanes[leg.lane]
        while ahead != NONE and nose_on(sim, sim.legs[ahead]) - nose_on(sim, leg) < REACH:
            theirs = sim.legs[ahead]
            near = nose_on(sim, theirs) - nose_on(sim, leg)
            other, ahead = sim.agents[theirs.agent], theirs.ahead
            if other.kind != DRIVE or other.orders & RECKLESS:
                continue
            if agent.orders & BEACON or agent.flags & SIREN:
                other.orders, other.wake_tick = other.orders | HURRIED, 0
            is_passable = lane.oncoming != NONE and lane.outer == NONE and other.odometer >= theirs.origin
            if is_passable and near < OVERTAKING_REACH and sim.lane_states[lane.oncoming].last == NONE:
                other.kerb_until, other.wake_tick = (
                    max(other.kerb_until, tick + KERB_SECONDS * sim.clock.rate),
                    0,
                )


@jit.inner
def spend_haste(agent: Row) -> None:
    """Ends one thought of a hurried driver, who keeps its haste until it next reviews its speed."""
    agent.orders &= ~HURRIED
    if agent.steered_speed < 0:
        agent.wish_squared *= HASTE
