"""Puts one agent on a lane, if there is room for it there."""

import numpy as np

from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.legs import drop_all_legs, find_leader, new_leg, nose_on
from lanelife.kernel.agents.marks import obstacle_speed
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.slots import free_slot, full_length, has_slots, new_agent, register_agent
from lanelife.kernel.agents.state import DRIVE, RAIL, ROUTE, UNHELD, WALK, Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import CLOSED, CONNECTOR, LARGE, LIGHT_RAIL, NONE, SHUT
from lanelife.kernel.jit import Row
from lanelife.kernel.population.census import place_of
from lanelife.kernel.traffic.claims import SPARE_LEGS
from lanelife.kernel.traffic.desired_speed import set_desired_speed
from lanelife.kernel.traffic.grants import settle, take_run
from lanelife.kernel.traffic.lane_changes import FAST_ROAD
from lanelife.kernel.traffic.loans import is_lent
from lanelife.kernel.traffic.motion import BEND_BRAKING, EASY_SHARE
from lanelife.kernel.traffic.obstacles import is_obstructed
from lanelife.kernel.traffic.queues import fit
from lanelife.kernel.traffic.runs import end_run
from lanelife.kernel.traffic.turns import uses
from lanelife.kernel.traffic.walkers import USUAL_SIDE, own_side

GENTLE = 1.0  # the braking that a newcomer may ask of the one behind it
BEFORE_AN_OBSTACLE = 45.0
STAND_SPACING = 4.0
WRONG_WAY = 10.0  # metres added to a lane that runs against the wanted direction
STARTING_SHARE = 0.9  # of the speed that it wishes for


@jit.inner
def suits(sim: Sim, type_index: int, lane: Row, by_choice: bool) -> bool:
    """Whether a type can run on a lane, and `by_choice` whether it would."""
    kind = sim.types[type_index]
    if lane.way_class != sim.classes[kind.agent_class].way_class or lane.flags & (CLOSED | CONNECTOR):
        return False
    if (kind.large and not lane.flags & LARGE) or (kind.heavy if lane.flags & LIGHT_RAIL else kind.light):
        return False
    if lane.barred & kind.mode:
        return False
    return not by_choice or (uses(sim, type_index, lane) and not lane.flags & SHUT)


@jit.inner
def place(sim: Sim, type_index: int, index: int, s: float, speed: float, spacing: float) -> int:
    """Spawns an agent with its nose at `s` on a lane, and at most at `speed`. Returns its slot, or NONE."""
    if not has_room(sim, type_index, index, s, spacing):
        return NONE
    slot = new_agent(sim, type_index)
    return slot if admit(sim, slot, index, s, speed) else NONE


@jit.inner
def has_room(sim: Sim, type_index: int, index: int, s: float, spacing: float) -> bool:
    length = full_length(sim, type_index)
    if stretch_around(sim, sim.lanes[index], s - length, s) == NONE or not has_slots(sim, type_index):
        return False
    has_legs = sim.clock.legs_used + SPARE_LEGS <= len(sim.legs)
    return has_legs and _is_vacant(sim, index, s - length - spacing, s + spacing)


@jit.inner
def nearest_stand(
    sim: Sim, type_index: int, x: float, z: float, dx: float, dz: float, radius: float, vacant: bool
) -> tuple[int, float]:
    """The lane and the nose's place of the nearest spot where a type could stand, and perhaps has room."""
    way_class, length = sim.classes[sim.types[type_index].agent_class].way_class, full_length(sim, type_index)
    best, along, least, reach = NONE, 0.0, np.inf, radius + LONGEST_SEGMENT
    for row in range(cell_of(z - reach), cell_of(z + reach) + 1):
        first, end = pieces_in_band(sim, way_class, row, x - reach, x + reach)
        for index in range(first, end):
            piece = sim.pieces[index]
            a, b, lane = sim.points[piece.point], sim.points[piece.point + 1], sim.lanes[piece.lane]
            ux, uz = (b.x - a.x) / (b.s - a.s), (b.z - a.z) / (b.s - a.s)
            for stretch in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
                low = max(sim.stretches[stretch].start + length / 2 + 0.01, a.s)
                high = min(sim.stretches[stretch].end - length / 2 - 0.01, b.s)
                s = min(max(a.s + (x - a.x) * ux + (z - a.z) * uz, low), high)
                off_x, off_z = a.x + ux * (s - a.s) - x, a.z + uz * (s - a.s) - z
                off = np.sqrt(off_x * off_x + off_z * off_z)
                score = off + WRONG_WAY * (dx * dx + dz * dz - dx * ux - dz * uz) / 2
                if low > high or off > radius or score >= least or not suits(sim, type_index, lane, False):
                    continue
                if not vacant or has_room(sim, type_index, piece.lane, s + length / 2, STAND_SPACING):
                    best, along, least = piece.lane, s + length / 2, score
    return best, along


@jit.inner
def admit(sim: Sim, slot: int, index: int, s: float, speed: float) -> bool:
    """Puts a new agent on a lane, or else frees its slot."""
    agent = sim.agents[slot]
    agent.odometer, agent.authority = s, s
    if put_on_lane(sim, slot, index, s, speed) != UNHELD:
        drop_all_legs(sim, agent)
        free_slot(sim, slot)
        return False
    if agent.kind == WALK:
        agent.shift_to = own_side(sim.lanes[index], USUAL_SIDE)
    register_agent(sim, slot)
    return True


@jit.inner
def put_on_lane(sim: Sim, slot: int, index: int, s: float, speed: float) -> int:
    """Gives an agent that has no legs its first one, with authority to the end of its stretch."""
    agent, lane, step = sim.agents[slot], sim.lanes[index], sim.steps[0]
    if agent.kind == RAIL and lane.twin != NONE and sim.lane_heads[lane.twin].last != NONE:
        return NONE
    agent.first_leg = agent.last_leg = new_leg(sim, slot, index, agent.odometer - s, ROUTE)
    step.lane, step.origin, step.start, sim.run.steps = index, agent.odometer - s, s - 0.02, 1
    end_run(sim, agent, step, 0.0)
    step.start = s - agent.length
    agent.authority, agent.clear_at, agent.wake_tick = sim.run.authority, agent.odometer - agent.length, 0
    sim.run.clear_at, agent.placed_at, agent.accel = agent.clear_at, -1.0, 0.0
    set_desired_speed(sim, agent)
    room = sim.run.authority - agent.odometer - 1
    # A motorway fills only if newcomers match its speed, and take any gap in which IDM+ need hardly brake.
    fills_up = sim.clock.idm_plus and lane.speed >= FAST_ROAD and agent.kind == DRIVE and agent.goal == NONE
    find_leader(sim, slot)
    if agent.leader != NONE:
        leader = sim.agents[agent.leader]
        gap = leader.odometer + agent.leader_offset - agent.odometer - agent.gap
        speed, room = (
            min(speed, max(gap, 0.0) / agent.headway),
            min(
                room,
                gap / 2 + leader.speed * leader.speed / (2 * EASY_SHARE * agent.brake if fills_up else 6),
            ),
        )
        agent.leader = NONE
    limit = min(agent.wish_squared, 2 * EASY_SHARE * agent.brake * max(room, 0.0))
    limit = min(limit, max(agent.bend_budget - 2 * BEND_BRAKING * agent.odometer, agent.bend_squared))
    agent.speed = min(speed, (1.0 if fills_up else STARTING_SHARE) * np.sqrt(limit))
    hold = (
        UNHELD
        if agent.kind == WALK
        else fit(sim, agent.first_leg, GENTLE + fills_up * agent.max_accel, False)
    )
    if hold == UNHELD:
        hold = take_run(sim, slot, GENTLE, False)
    if hold == UNHELD:
        settle(sim, agent, agent.first_leg)
        find_leader(sim, slot)
        place_of(sim, agent)
    return hold


@jit.inner
def _is_vacant(sim: Sim, lane: int, start: float, end: float) -> bool:
    index = sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        nose, index = nose_on(sim, leg), leg.ahead
        if nose > start and nose - sim.agents[leg.agent].length < end:
            return False
    start, end = start - 3 * obstacle_speed(sim, lane), end + BEFORE_AN_OBSTACLE
    return not (is_obstructed(sim, lane, start, end) or is_lent(sim, lane, start, end))
