"""Clears the way for a driver who ignores the rules.

It claims its way like any other, and so touches nobody.
"""

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.itineraries import DETOUR_SECONDS, is_chasing
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.slots import RECKLESS_SPEED, set_driver_parameters
from lanelife.kernel.agents.state import (
    BEACON,
    DRIVE,
    FAR,
    HASTY,
    HURRIED,
    PULLING_IN,
    RECKLESS,
    SIREN,
    Sim,
    jit,
)
from lanelife.kernel.agents.trips import cost_to_goal
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row

SIREN_REACH, OVERTAKING_REACH = 200.0, 40.0  # metres along its route
LANES_AHEAD = 8  # beyond its claims
LOOKS_A_SECOND = 2
KERB_SECONDS = 6  # that a request to pull in lasts
PULL_OUT_GAP, QUEUE_GAP = 8.0, 6.0  # that it leaves behind one who is pulling in, and behind a queue
QUEUE_SPEED = 10.5
HASTY_ACCEL, HASTY_HEADWAY = 2.0, 0.6  # times the usual, with a beacon behind
TURN_ORDER = (1, 0, 2, 3)  # by `turn`: one who gets out of the way turns towards the kerb if it can
SHUNNED_WEIGHT = 0.05


@jit.inner
def runs_lights(agent: Row) -> bool:
    return bool(agent.orders & (RECKLESS | HURRIED | HASTY))


@jit.inner
def push_through(sim: Sim, agent: Row) -> None:
    """Has the drivers ahead pull in where they can be passed. For a beacon, they hurry until they can."""
    agent.wake_tick = min(agent.wake_tick, sim.clock.tick + max(sim.clock.rate // LOOKS_A_SECOND, 1))
    set_driver_parameters(sim, agent)
    if agent.leader != NONE and sim.agents[agent.leader].flags & PULLING_IN:
        agent.gap = PULL_OUT_GAP
    elif agent.leader != NONE and not is_chasing(sim, agent, agent.leader):
        leader = sim.agents[agent.leader]
        is_next = (
            agent.block_until <= sim.clock.tick or agent.block_at > leader.odometer + agent.leader_offset
        )
        agent.gap = QUEUE_GAP if is_next and leader.speed < QUEUE_SPEED else agent.gap
    index = agent.first_leg
    while index != NONE:
        leg = sim.legs[index]
        _clear_lane(sim, agent, leg.ahead, leg.origin)
        index = leg.later
    lane, origin = sim.legs[agent.last_leg].lane, sim.legs[agent.last_leg].origin
    for _ in range(LANES_AHEAD if agent.goal != NONE else 0):
        lane, origin = _next_on_route(sim, agent, sim.lanes[lane]), origin + sim.lanes[lane].length
        if lane == NONE or origin > agent.odometer + SIREN_REACH:
            break
        _clear_lane(sim, agent, sim.lane_heads[lane].last, origin)


@jit.inner
def _next_on_route(sim: Sim, agent: Row, lane: Row) -> int:
    best, least = lane.after, DETOUR_SECONDS if agent.goal >= FIRST_GUIDE else FAR
    for row in range(lane.first_next, lane.first_next + lane.next_count * (lane.after == NONE)):
        cost = cost_to_goal(sim, agent, sim.following[row])
        if cost < least:
            best, least = sim.following[row], cost
    return best


@jit.inner
def _clear_lane(sim: Sim, agent: Row, index: int, origin: float) -> None:
    """Tells the drivers from a leg onward, on a lane that starts at a reading of the agent's odometer."""
    tick = sim.clock.tick
    while index != NONE:
        leg = sim.legs[index]
        other, lane, index = sim.agents[leg.agent], sim.lanes[leg.lane], leg.ahead
        near = origin + nose_on(sim, leg) - agent.odometer
        if near > SIREN_REACH:
            return
        if other.kind != DRIVE or other.orders & RECKLESS or is_chasing(sim, agent, leg.agent) or near < 0:
            continue
        if agent.orders & BEACON or agent.flags & SIREN:
            other.orders, other.wake_tick = other.orders | HURRIED, 0
            other.dwell_until = min(other.dwell_until, tick)  # a bus cuts its stop short
            if agent.goal >= FIRST_GUIDE:
                _show_out(sim, agent, other)
        # One who is held by an obstacle had better go round it.
        is_passable = lane.oncoming != NONE and lane.outer == NONE and other.block_until <= tick
        is_next = near < OVERTAKING_REACH and nose_on(sim, leg) >= 0
        if is_passable and is_next and sim.lane_heads[lane.oncoming].last == NONE:
            other.kerb_until, other.wake_tick = max(other.kerb_until, tick + KERB_SECONDS * sim.clock.rate), 0


@jit.inner
def _show_out(sim: Sim, agent: Row, other: Row) -> None:
    """Has a driver with nowhere to go take a turn that the reckless one will not."""
    lane, least = sim.lanes[sim.legs[other.last_leg].lane], FAR
    for row in range(lane.first_next, lane.first_next + lane.next_count):
        option = sim.lanes[sim.following[row]]
        is_off_route = cost_to_goal(sim, agent, sim.following[row]) >= DETOUR_SECONDS
        if is_off_route and option.weight > SHUNNED_WEIGHT and TURN_ORDER[option.turn] < least:
            least, other.wish_link, other.wish = TURN_ORDER[option.turn], lane.link_key, option.link_key


@jit.inner
def renew_haste(sim: Sim, agent: Row) -> None:
    """Makes a driver hasty if it has been hurried since it last looked, and else calms it."""
    set_driver_parameters(sim, agent)
    if agent.orders & HURRIED and not agent.orders & RECKLESS:
        agent.eagerness = RECKLESS_SPEED
        agent.max_accel, agent.headway = agent.max_accel * HASTY_ACCEL, agent.headway * HASTY_HEADWAY
        agent.review_tick = min(agent.review_tick, sim.clock.tick + sim.clock.rate)
        agent.wake_tick = min(agent.wake_tick, agent.review_tick)
    agent.orders = agent.orders & ~(HURRIED | HASTY) | (HASTY if agent.orders & HURRIED else 0)
