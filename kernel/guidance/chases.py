"""Takes an agent after another, or away from it."""

import numpy as np

from lanelife.kernel.agents.itineraries import link_of
from lanelife.kernel.agents.places import body_pose, route_point, stretch_around
from lanelife.kernel.agents.state import BODY, DASHING, DRIVE, FREE, PASSING, RECKLESS, WALK, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.ends import (
    BEFORE_JUNCTION,
    SAME_LEVEL,
    add_oncoming,
    find_ends,
    is_open_to,
    oncoming_of,
)
from lanelife.kernel.guidance.planning import (
    add_found,
    begin_plan,
    choose_lanes,
    draw_up,
    find_planned,
    let_claim,
    start_on,
    track,
)
from lanelife.kernel.guidance.search import (
    PATH_BEHIND,
    ROAD_BEHIND,
    begin_search,
    run_search,
    settle_for,
    settle_nearby,
    start_from,
    trace,
)
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.dashes import RUN_OUT, TURN_SPEED, dash
from lanelife.kernel.traffic.obstacles import next_look
from lanelife.kernel.traffic.passing import seconds_stood

CHASE_WORK, FLIGHT_WORK = 2000, 60  # lanes that one search expands
CLOSE, ON_ITS_TAIL = 120.0, 45.0  # metres
CLOSE_SECONDS, DISTANT_SECONDS, FLIGHT_SECONDS = 0.3, 0.7, 0.5  # between looks
LEAST_MOVE, MOVE_SHARE = 3.0, 0.15  # the target has moved so far, or this share of its distance: plan again
MOVING = 2.0
BRAKING = 6.0  # a target will go straight on for as far as it would need to stop at this rate
COMMITTED = 0.35  # of a connector, from where it is plain which way a target turns
HEAD_ON_SECONDS = 6.0  # that a route must save to meet the target head on, and not come up behind it
FLIGHT_PACE = -1.5  # times the usual, so that the search heads away
ABREAST, SAME_WAY = 2.0, 0.5  # metres to the side; a cosine
STANDS_BY, NEAR_ENOUGH = 9.0, 5.5  # metres from its line to a standing target, and from its nose
TURN_SECONDS, TURN_STEP, TURN_TRIES = 5.0, 4.0, 8  # what turning round costs; metres between the places tried
TURN_PATIENCE, TURN_REST = 8, 4  # seconds that it tries for, and then drives on for
REPLAN_SECONDS = 6  # of standing, after which a reckless one looks for another way
ALONGSIDE_SECONDS = 20  # of a dash, after which it no longer holds the traffic up beside its target


@jit.inner
def find_agent(sim: Sim, agent: int, slot: int, owner: int) -> int:
    """The slot of an agent that was in one, or of the body that its player now has, or NONE."""
    if slot != NONE and sim.agents[slot].kind != FREE and sim.agents[slot].id == agent:
        return slot
    for row in range(len(sim.observers) if owner else 0):
        if sim.observers[row].id == owner:
            return sim.observers[row].body
    return NONE


@jit.inner
def owner_of(agent: Row) -> int:
    return agent.owner if agent.kind == BODY else 0


@jit.inner
def apart(x: float, z: float, other_x: float, other_z: float) -> float:
    return np.sqrt((x - other_x) * (x - other_x) + (z - other_z) * (z - other_z))


@jit.inner
def _start_turning(sim: Sim, agent: Row, guide: Row, index: int) -> float:
    """Adds a second start to the search, where a reckless driver could turn round on its lane.

    Returns the odometer reading there, or 0.
    """
    back, lane, clock = oncoming_of(sim, index), sim.lanes[index], sim.clock
    rests = guide.turn_until > 0 and 0 <= clock.tick - guide.turn_until < TURN_REST * clock.rate
    if back == NONE or rests or agent.flags & PASSING or not agent.orders & RECKLESS:
        return 0.0
    origin, other = link_of(sim, agent, guide.links - 1).start_at, sim.lanes[back]
    now, slowing = agent.odometer - origin, agent.speed * agent.speed - TURN_SPEED * TURN_SPEED
    for step in range(TURN_TRIES if is_open_to(sim.search, other, 0) else 0):
        s = max(now + max(slowing, 0.0) / (2 * agent.brake), agent.length) + step * TURN_STEP
        nose = (1 - s / lane.length) * other.length + agent.length
        if s < lane.length and stretch_around(sim, other, nose - 2, nose + RUN_OUT + TURN_STEP) != NONE:
            start_from(sim, back, nose, (s - max(now, 0.0)) / lane.speed + TURN_SECONDS, NONE)
            return origin + s
    return 0.0


@jit.inner
def _turn_round(sim: Sim, slot: int, guide: Row) -> None:
    agent = sim.agents[slot]
    back = oncoming_of(sim, sim.legs[agent.first_leg].lane)
    if agent.odometer > guide.turn_at - TURN_STEP and back != NONE and dash(sim, slot, 0.0, back):
        guide.turn_at, guide.turn_until, guide.is_new, guide.due_tick = 0.0, 0, True, next_look(sim)
    else:
        draw_up(sim, agent, guide, guide.turn_at + TURN_STEP + agent.gap - agent.odometer, 0.0)
        guide.is_new = sim.clock.tick >= guide.turn_until


@jit.inner
def _plan_chase(sim: Sim, slot: int, guide: Row, wanted: tuple[float, ...], is_moving: bool) -> None:
    """Plans a route to a place, or else to as near it as the search came."""
    agent, search = sim.agents[slot], sim.search
    index, came_from = begin_plan(sim, agent, guide, True)
    search.x, search.z = wanted[0], wanted[2]
    search.ends = find_ends(sim, sim.ends, wanted, COMMITTED if is_moving else BEFORE_JUNCTION, False)
    add_oncoming(sim, HEAD_ON_SECONDS)
    place = find_planned(
        sim, agent, guide, agent.odometer - (PATH_BEHIND if agent.kind == WALK else ROAD_BEHIND)
    )
    was_turning, guide.reaches, guide.turn_at = guide.turn_at > 0, 0, 0.0
    if place != NONE:
        guide.links = place + 1
        return
    begin_search(sim)
    start_on(sim, agent, guide, index, came_from, agent.odometer)
    turn_at = _start_turning(sim, agent, guide, index)
    if not (run_search(sim, CHASE_WORK) or (search.ends and settle_nearby(sim, wanted))):
        guide.reaches, guide.end_s = NONE, 0.0
        if search.closest == NONE:
            return
        settle_for(sim, search.closest, 0.0)
    if turn_at and sim.lanes[sim.trail[trace(sim) - 1]].link != sim.lanes[index].link:
        guide.turn_at, guide.reaches = turn_at, 0
        guide.end_s = turn_at - link_of(sim, agent, guide.links - 1).start_at
        if not was_turning or sim.clock.tick >= guide.turn_until:
            guide.turn_until = sim.clock.tick + TURN_PATIENCE * sim.clock.rate
    else:
        guide.reaches = guide.reaches if add_found(sim, slot, guide, index) else NONE
        guide.turn_until *= guide.turn_until <= sim.clock.tick or agent.speed < TURN_SPEED
    choose_lanes(sim, agent, guide)


@jit.inner
def chase(sim: Sim, slot: int, guide: Row) -> float:
    """Steers a chaser after its target, planning again if need be, and returns how far apart they are."""
    agent, target, clock = sim.agents[slot], sim.agents[guide.target_slot], sim.clock
    x, y, z, dx, dz, _, _ = body_pose(sim, guide.target_slot)
    own_x, own_y, own_z, own_dx, own_dz = route_point(sim, agent, agent.odometer)
    distance, is_moving = apart(x, z, own_x, own_z), target.speed > MOVING
    has_moved = apart(x, z, guide.aim_x, guide.aim_z) > max(LEAST_MOVE, MOVE_SHARE * distance)
    ahead, aside = (
        (x - own_x) * own_dx + (z - own_z) * own_dz,
        abs((z - own_z) * own_dx - (x - own_x) * own_dz),
    )
    # A target that stands in a junction, or off the road, is beyond the end of any route to it.
    is_by = agent.kind == DRIVE and not is_moving and abs(y - own_y) < SAME_LEVEL and aside < STANDS_BY
    is_by &= -agent.length < ahead < 2 * STANDS_BY
    goes_on = is_by and not guide.turn_at and guide.ends_at - agent.odometer < ahead - 1
    is_stuck = agent.orders & RECKLESS != 0 and distance > 2 * STANDS_BY
    has_moved |= is_stuck and seconds_stood(sim, agent) % REPLAN_SECONDS > REPLAN_SECONDS - CLOSE_SECONDS
    if goes_on:
        let_claim(agent)
    if (
        guide.is_new
        or has_moved
        or not track(sim, agent, guide, False, guide.reaches != NONE and not goes_on)
    ):
        lead, sign = (target.speed * target.speed / (2 * BRAKING), 1.0) if is_moving else (0.0, 0.0)
        let_claim(agent)
        _plan_chase(sim, slot, guide, (x + dx * lead, y, z + dz * lead, dx * sign, dz * sign), is_moving)
        track(sim, agent, guide, True, guide.reaches != NONE)
        guide.aim_x, guide.aim_z, guide.is_new = x, z, False
    guide.due_tick = clock.tick + max(
        int((CLOSE_SECONDS if distance < CLOSE else DISTANT_SECONDS) * clock.rate), 1
    )
    left, along = guide.ends_at - agent.odometer, target.speed * (dx * own_dx + dz * own_dz)
    if agent.orders & DASHING and clock.tick > agent.change_tick + ALONGSIDE_SECONDS * clock.rate:
        return distance
    if is_by:
        draw_up(sim, agent, guide, ahead + agent.length / 2 if distance > NEAR_ENOUGH else 0.0, 0.0)
    elif guide.turn_at:
        _turn_round(sim, slot, guide)
    elif guide.reaches != NONE and not is_moving and left < CLOSE:
        draw_up(sim, agent, guide, left + agent.gap, 0.0)
    elif is_moving and left < CLOSE and distance < ON_ITS_TAIL and along > SAME_WAY * target.speed:
        half = sim.types[target.type].length / 2
        draw_up(sim, agent, guide, ahead + (half if aside > ABREAST else -half), along)
    return distance


@jit.inner
def flee(sim: Sim, slot: int, guide: Row) -> None:
    """Steers one who flees. At each new link it plans a short route, as far from its target as it can."""
    agent, search = sim.agents[slot], sim.search
    guide.due_tick = sim.clock.tick + max(int(FLIGHT_SECONDS * sim.clock.rate), 1)
    if not guide.is_new and track(sim, agent, guide, False, False) and not guide.cursor:
        return
    index, came_from = begin_plan(sim, agent, guide, guide.is_new)
    search.x, _, search.z, _, _, _, _ = body_pose(sim, guide.target_slot)
    begin_search(sim)
    search.ends, search.pace = 0, search.pace * FLIGHT_PACE
    start_on(sim, agent, guide, index, came_from, agent.odometer)
    run_search(sim, FLIGHT_WORK)
    if search.closest != NONE:
        settle_for(sim, search.closest, 0.0)
        add_found(sim, slot, guide, index)
        choose_lanes(sim, agent, guide)
    track(sim, agent, guide, guide.is_new, False)
    guide.is_new = False
