"""Dashes: how a reckless driver passes a queue, forces a junction, turns from the wrong lane, or turns round.

It leaves the queues and gives up its claims, and drives on borrowed ground to a free place, where it joins a
queue again. It starts only if nobody stands in its way and all the others can stop, and the loan holds them.
"""

import numpy as np

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.itineraries import is_chasing
from lanelife.kernel.agents.legs import (
    FIRM_BRAKING,
    alert_follower,
    drop_all_legs,
    drop_leg,
    enlist,
    give_back,
    nose_on,
)
from lanelife.kernel.agents.places import (
    Box,
    body_pose,
    box_of,
    boxes_meet,
    project,
    shift_at,
    stretch_around,
)
from lanelife.kernel.agents.prefetching import fetch_spans
from lanelife.kernel.agents.slots import set_driver_parameters
from lanelife.kernel.agents.state import (
    CROSS_TRAFFIC,
    DASHING,
    FAR,
    KERB,
    NEAR_FIXTURE,
    NEVER,
    NO_ROOM,
    PARKED,
    PASSING,
    PULLING_IN,
    RAIL,
    TO_BAY,
    TURNING_BACK,
    UNHELD,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import LEFT_HAND, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.occupants import meets_parked_car
from lanelife.kernel.traffic.claims import SPARE_LEGS
from lanelife.kernel.traffic.dash_routes import (
    CUT_IN,
    PASSABLE,
    REACTION_SECONDS,
    SPARE,
    find_landing,
    halting_distance,
    is_driving_on,
    is_on_one_lane,
    lane_to_leave_by,
    lay_beside,
    lay_start,
)
from lanelife.kernel.traffic.detours import disown_spans, first_touch, road_beside, sweep_detour
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift, is_held_by_obstacle
from lanelife.kernel.traffic.loans import borrow, heads_for, keep_spans, recall_spans
from lanelife.kernel.traffic.motion import is_stalled, stopping_distance
from lanelife.kernel.traffic.obstacles import pull_out_room
from lanelife.kernel.traffic.passing import (
    LONGEST_PLATOON,
    OVERHANG,
    PLANNED_MARGIN,
    PLANNED_SPACING,
    hold_the_way,
    least_seconds_unused,
    seconds_stood,
    steer_back,
)

DASH_SPEED, TURN_SPEED, SLOW = 13.0, 5.0, 4.0  # m/s
IN_LANE, PLATOON_GAP = 0.1, 25.0  # metres
BERTHS, SHARPEST_MOVE, LEAST_MOVE_SECONDS = (0.35, 1.1), 1.5, 0.5
ON_THE_PAVEMENT = 1.6  # metres over the kerb, but not on a bridge or in a tunnel
RETRY_SECONDS, LONG_RETRY_SECONDS = 0.4, 1.5  # while the way is clearing; while there is none
ASK_FOR, ASK_EVERY = 9, 12  # seconds. It pauses, in case those who are in its way need those whom it holds
DETOURS_TURN, TURNS_EVERY = 3, 8  # seconds. At an obstacle, it tries a plain detour and a dash by turns
ROLL_STEP = 2.5  # metres between the places at which a halting car is tested
ARRIVING = 6.0  # metres from its route's end, within which it has no reason to dash
TURN_METRES, RUN_OUT, TURN_SPACING = 1.9, 4.0, 0.5  # of a turn, for each metre across; and after it

CLEAR, CLEARING, TAKEN = range(3)  # a way is free, will be soon, or is blocked


@jit.inner
def _is_ready(sim: Sim, agent: Row) -> bool:
    is_in_lane = agent.shift_to == 0 and abs(shift_at(agent, agent.odometer - agent.length)) < IN_LANE
    is_in_lane &= agent.first_shadow == NONE
    is_busy = (
        agent.flags & (PASSING | PARKED | PULLING_IN | KERB | TO_BAY) or sim.clock.tick < agent.dwell_until
    )
    has_legs = sim.clock.legs_used + SPARE_LEGS <= len(sim.legs)
    return is_in_lane and has_legs and not is_busy and not 0 <= agent.steered_speed < SLOW


@jit.inner
def held_up_at(sim: Sim, agent: Row) -> float:
    """The odometer reading of the queue, obstacle or junction that holds a reckless driver up, or FAR."""
    if agent.speed > DASH_SPEED or not _is_ready(sim, agent):
        return FAR
    ends_at = sim.guides[agent.goal - FIRST_GUIDE].ends_at if agent.goal >= FIRST_GUIDE else FAR
    near, place = min(agent.odometer + 8 + 2 * agent.speed, ends_at - ARRIVING), FAR
    if agent.authority < near and lane_to_leave_by(sim, agent) != NONE:
        return agent.odometer
    if agent.leader != NONE and not is_chasing(sim, agent, agent.leader):
        leader = sim.agents[agent.leader]
        is_slow = leader.speed + leader.accel < SLOW
        # One that follows an obstacle, which may be the driver's own target, will get no faster.
        is_stuck = leader.speed < PASSABLE and _follows_obstacle(sim, leader)
        place = leader.odometer + agent.leader_offset if is_slow or is_stuck else FAR
    if is_held_by_obstacle(sim, agent) and seconds_stood(sim, agent) % TURNS_EVERY > DETOURS_TURN:
        place = min(place, agent.block_at + pull_out_room(agent))
    if agent.speed < TURN_SPEED:
        place = min(place, agent.wait_at, agent.authority if agent.hold in (CROSS_TRAFFIC, NO_ROOM) else FAR)
    return place if place < near else FAR


@jit.inner
def _follows_obstacle(sim: Sim, agent: Row) -> bool:
    for _ in range(LONGEST_PLATOON):
        if agent.block_until > sim.clock.tick and agent.block_at < agent.odometer + PLATOON_GAP:
            return True
        if agent.leader == NONE:
            break
        leader = sim.agents[agent.leader]
        if leader.odometer + agent.leader_offset > agent.odometer + PLATOON_GAP:
            break
        agent = leader
    return False


@jit.inner
def dash(sim: Sim, slot: int, past: float, turns_onto: int) -> bool:
    """Starts a dash past a reading, or a turn onto a lane of the other direction, and returns whether it has.

    While the way is clearing, it asks for a loan of it.
    """
    agent = sim.agents[slot]
    if turns_onto != NONE and not (
        agent.speed <= TURN_SPEED and _is_ready(sim, agent) and is_on_one_lane(sim, agent)
    ):
        return False
    if not recall_spans(sim, agent):
        sim.spare_agent[0], sim.run.steps = agent, 0
        way = _plan_dash(sim, slot, past) if turns_onto == NONE else _plan_turn(sim, slot, turns_onto)
        if way == CLEAR:
            _set_off(sim, slot)
            return True
        index = agent.first_leg
        while index != NONE:
            index = drop_leg(sim, index)
        sim.agents[slot] = sim.spare_agent[0]
        sim.run.spans *= way == CLEARING
        is_hopeless = way == TAKEN and is_stalled(sim, agent)
        keep_spans(sim, slot, LONG_RETRY_SECONDS if is_hopeless else RETRY_SECONDS)
    if sim.run.spans and seconds_stood(sim, agent) % ASK_EVERY < ASK_FOR:
        borrow(sim, slot, False)
    return False


@jit.inner
def _plan_dash(sim: Sim, slot: int, past: float) -> int:
    """Lays out an agent's best way past a reading, and returns CLEAR, CLEARING or TAKEN."""
    agent = sim.agents[slot]
    aside = lay_start(sim, slot)
    move = max(SHORTEST_MOVE, agent.speed, 2 * abs(aside))
    beyond = agent.odometer - (agent.length + SPARE if aside else 0.0)
    least = agent.odometer + agent.length + move if aside else max(past, agent.odometer) + agent.length
    landing, first, last, left, right = find_landing(sim, slot, beyond, least)
    agent.clear_at, agent.pivot_at = landing - agent.length, agent.odometer + (move if aside else 0.0)
    if landing == FAR:
        return TAKEN
    if first > last:
        begin_shift(agent, aside, 0.0, move if aside else 0.01)
        return _try_way(sim, slot, PLANNED_SPACING)
    agent.pivot_at, half = last + CUT_IN, sim.types[agent.type].width / 2
    if not aside:  # its middle cuts the corner, so the nose must be out early
        ahead = first + (halting_distance(sim.agents[agent.leader]) / 2 if agent.leader != NONE else 0.0)
        move = min(max(ahead - agent.odometer - 0.8 * agent.length, SHARPEST_MOVE), move)
    inwards = 1.0 if sim.lanes[sim.legs[agent.first_leg].lane].flags & LEFT_HAND else -1.0
    nearer = np.sign(aside) if aside else inwards
    for side in (nearer, -nearer):
        edge, room = half + (right if side > 0 else -left), _room_beside(sim, agent, side) - half
        for berth in BERTHS:
            if edge + berth > room or move < LEAST_MOVE_SECONDS * agent.speed:
                break
            begin_shift(agent, aside, side * max(edge + berth, side * aside, 0.05), move)
            way = _try_way(sim, slot, PLANNED_SPACING)
            if way != TAKEN:
                return way
    # With no way past the queue, it holds the cross traffic for it.
    begin_shift(agent, 0.0, 0.0, move)
    return CLEARING if sweep_detour(sim, agent, landing, 2 * PLANNED_SPACING) else TAKEN


@jit.inner
def _plan_turn(sim: Sim, slot: int, index: int) -> int:
    agent, lane = sim.agents[slot], sim.lanes[index]
    leg, (x, _, z, _, _, _, _) = sim.legs[agent.first_leg], body_pose(sim, slot)
    share = (agent.odometer - leg.origin) / sim.lanes[leg.lane].length
    s, aside = project(sim, lane, x, z, (1 - share) * lane.length)
    metres = TURN_METRES * abs(aside)
    lay_beside(sim, slot, index, s + agent.length / 2 - metres, NONE)
    begin_shift(agent, aside, 0.0, metres)
    agent.flags, agent.pivot_at = agent.flags | TURNING_BACK, agent.shift_end
    landing, first, last, _, _ = find_landing(sim, slot, agent.shift_end, agent.shift_end + RUN_OUT)
    agent.clear_at = landing - agent.length
    if landing == FAR or first < last or agent.first_leg != agent.last_leg:
        return TAKEN
    return _try_way(sim, slot, TURN_SPACING)


@jit.inner
def _room_beside(sim: Sim, agent: Row, side: float) -> float:
    """How far to one side of its route an agent may reach, all the way to its pivot."""
    room, index = FAR, agent.first_leg
    while index != NONE and sim.legs[index].origin < agent.pivot_at + agent.length:
        leg = sim.legs[index]
        lane, overhang, index = sim.lanes[leg.lane], ON_THE_PAVEMENT, leg.later
        for row in range(lane.first_point, lane.first_point + lane.point_count):
            overhang = OVERHANG if sim.points[row].flags else overhang
        room = min(room, road_beside(sim, agent, leg.origin + 0.001, side) + overhang)
    return room


@jit.inner
def _try_way(sim: Sim, slot: int, spacing: float) -> int:
    """Sweeps an agent's way to its landing, and returns CLEAR, CLEARING or TAKEN."""
    agent, way = sim.agents[slot], CLEAR
    if not sweep_detour(sim, agent, agent.clear_at + agent.length, spacing):
        return TAKEN
    fetch_spans(sim)
    for row in range(sim.run.spans):  # a player who drives on ahead will be gone, or else is braked for
        span = sim.spans[row]
        span.origin = 0.0 if is_driving_on(sim, span.lane, span.origin < FAR) else FAR
    touch = first_touch(sim, agent, PLANNED_MARGIN, False)
    disown_spans(sim)
    if least_seconds_unused(sim) < 0 or touch < FAR:
        return TAKEN
    for row in range(sim.run.spans):
        span = sim.spans[row]
        index = sim.lane_heads[span.lane].last
        while index != NONE:
            leg = sim.legs[index]
            other, index = sim.agents[leg.agent], leg.ahead
            if leg.agent == slot or not heads_for(other, leg, span):
                continue
            if other.kind == RAIL and not sim.types[other.type].light:
                return TAKEN
            halts_in = other.speed * other.speed / (2 * min(FIRM_BRAKING, 2 * other.brake))
            halts_in = stopping_distance(other, other.speed) if other.kind == RAIL else halts_in
            if other.odometer + other.speed * REACTION_SECONDS + halts_in < leg.origin + span.start:
                continue
            if other.speed > (SPARE if other.kind == RAIL else PASSABLE):
                way = CLEARING
            elif _is_swept(sim, leg.agent):
                if is_stalled(sim, other) or leg.agent == agent.leader or other.leader == slot:
                    return TAKEN
                way = CLEARING
    return TAKEN if _meets_parked_cars(sim) else way


@jit.inner
def _meets_parked_cars(sim: Sim) -> bool:
    for index in range(sim.run.swept - 1, -1, -2):
        own = sim.sweep[index]
        x, z, span = own.x + own.dx * own.radius, own.z + own.dz * own.radius, own.span - 2 * own.radius
        if meets_parked_car(sim, x, z, x + own.dx * span, z + own.dz * span, own.radius):
            return True
    return False


@jit.inner
def _is_swept(sim: Sim, slot: int) -> bool:
    """Whether the sweep touches an agent, anywhere from here to where it could halt."""
    agent, touches = sim.agents[slot], False
    odometer, roll = agent.odometer, halting_distance(agent)
    steps = int(np.ceil(roll / ROLL_STEP))
    for step in range(steps + 1):
        agent.odometer, car = odometer + roll * step / max(steps, 1), slot
        while car != NONE and not touches:
            touches, car = _meets_sweep(sim, box_of(sim, car)), sim.agents[car].next_carriage
    agent.odometer = odometer
    return touches


@jit.inner
def _meets_sweep(sim: Sim, box: Box) -> bool:
    for index in range(sim.run.swept):
        own = sim.sweep[index]
        x, z = own.x + own.dx * own.span / 2, own.z + own.dz * own.span / 2
        length, width = own.span + 2 * PLANNED_MARGIN, 2 * (own.radius + PLANNED_MARGIN)
        if boxes_meet(box, (x, own.y0 + 0.0, z, own.dx + 0.0, own.dz + 0.0, length, width)):
            return True
    return False


@jit.inner
def _set_off(sim: Sim, slot: int) -> None:
    """Trades the legs that an agent had for those of its dash."""
    agent, before = sim.agents[slot], sim.spare_agent[0]
    first, last, agent.first_leg = agent.first_leg, agent.last_leg, before.first_leg
    drop_all_legs(sim, agent)
    agent.first_leg, agent.last_leg, agent.authority = first, last, agent.clear_at + agent.length
    agent.flags, agent.orders = agent.flags | PASSING, agent.orders | DASHING
    agent.lead = 0  # its place in a platoon of passing cars
    agent.hold, agent.attempt, agent.waiting_tick, agent.wish_link = UNHELD, 0, NEVER, NONE
    agent.ask_at, agent.line_at, agent.standoff, agent.block_until, agent.dwell_ticks = -FAR, FAR, 0.0, 0, 0
    agent.reaction &= ~NEAR_FIXTURE
    agent.moved_tick = agent.change_tick = sim.clock.tick
    agent.wake_tick = 0
    set_driver_parameters(sim, agent)
    keep_spans(sim, slot, 1.0)
    borrow(sim, slot, True)


@jit.inner
def limit_dash(agent: Row) -> None:
    top = TURN_SPEED if agent.flags & TURNING_BACK and agent.odometer < agent.shift_end else DASH_SPEED
    agent.wish_squared = min(agent.wish_squared, top * top)


@jit.inner
def _is_past_all(sim: Sim, leg: Row, landing: float) -> bool:
    """Whether nobody is between a dashing car and its landing, as those whom it passes close up meanwhile."""
    index = sim.lane_heads[leg.lane].last
    while index != NONE and nose_on(sim, sim.legs[index]) < nose_on(sim, leg):
        index = sim.legs[index].ahead
    return index == NONE or leg.origin + nose_on(sim, sim.legs[index]) > landing


@jit.inner
def go_on_dashing(sim: Sim, slot: int) -> None:
    """Keeps the rest of a dash clear. Once past all, the agent joins the queue that it lands in."""
    agent = sim.agents[slot]
    leg, landing = sim.legs[agent.last_leg], agent.clear_at + agent.length
    steer_back(agent)
    if (
        not leg.listed
        and agent.odometer >= max(agent.pivot_at, leg.origin)
        and _is_past_all(sim, leg, landing)
    ):
        lane = sim.lanes[leg.lane]
        found = stretch_around(sim, lane, agent.clear_at - leg.origin, landing - leg.origin)
        enlist(sim, agent.last_leg)
        if found != NONE:  # or else an edit has laid a crossing there, and it claims on from its landing
            stretch = sim.stretches[found]
            give_back(sim, leg.behind, stretch, stretch.end)  # the next junction is now its to claim first
            agent.authority = leg.origin + stretch.end
        alert_follower(sim, leg)
    if leg.listed and agent.odometer >= landing - SPARE:
        if agent.flags & TURNING_BACK:
            agent.shift_from, agent.shift_start, agent.shift_end = 0.0, -FAR, -FAR
        agent.flags, agent.orders = agent.flags & ~(PASSING | TURNING_BACK), agent.orders & ~DASHING
    else:
        hold_the_way(sim, slot, landing)
