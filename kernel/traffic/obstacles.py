"""Makes traffic brake for what is on a lane but not in its queue: players and parked cars."""

import numpy as np

from lanelife.kernel.agents.fixtures import add_found, has_prop, prop_box
from lanelife.kernel.agents.itineraries import is_chasing
from lanelife.kernel.agents.legs import FIRM_BRAKING, nose_on
from lanelife.kernel.agents.marks import marks_on, marks_to_write
from lanelife.kernel.agents.notes import note_encounter
from lanelife.kernel.agents.places import body_pose
from lanelife.kernel.agents.prefetching import fetch_hindmost
from lanelife.kernel.agents.scratch_records import SURVEYED_PIECES
from lanelife.kernel.agents.state import ASKEW, BODY, DRIVE, FAR, OLD_LANE, PASSING, PROP, WALK, Sim, jit
from lanelife.kernel.agents.surveys import HALF_WIDTHS, begin_survey, covers, go_on_with_survey, is_near_path
from lanelife.kernel.agents.unsettled import unsettle
from lanelife.kernel.graph import records
from lanelife.kernel.graph.lane_geometry import HEADROOM, within
from lanelife.kernel.graph.records import CONNECTOR, NONE, PATH
from lanelife.kernel.jit import Row, touch

LOOKS_A_SECOND = 10
BUS_HALF_WIDTH = 1.4
CORNER_CUT = 0.5
SWEEP = BUS_HALF_WIDTH - HALF_WIDTHS[0] + CORNER_CUT  # the most that a lane adds to its half width
SAME_WAY_COS = 0.7
FORESIGHT = 3.0  # seconds of a player's travel that crossing traffic leaves free
LATE_REPORT = 0.3  # seconds: a report is behind the player by about this much
PULL_OUT_ROOM, SIDESTEP_ROOM = 3.0, 0.7  # left behind a standing obstacle, to steer round it
SHORT_BODY, LONG_BODY_SHARE = 4.5, 0.9  # a longer body needs more
ONE_OBSTACLE = 25.0
STANDING = 0.5  # an obstacle that is slower may be gone round
BORROWED = 0.625  # the speed of a block that is a loan, which nobody goes round
BRUSHING, SIDESTEP_REACH = 0.05, 8.0
ALARMING_SPEED = 2.5  # of a body that walkers get out of the way of


@jit.inner
def look_ticks(sim: Sim) -> int:
    return max(sim.clock.rate // LOOKS_A_SECOND, 1)


@jit.inner
def next_look(sim: Sim) -> int:
    """The next tick at which obstacles are marked.

    All use the same ticks, so that their marks add up and none hides another.
    """
    return (sim.clock.tick // look_ticks(sim) + 1) * look_ticks(sim)


@jit.inner
def has_obstacle(sim: Sim, lane: int, start: float, end: float) -> bool:
    """Whether the obstacle, or cluster of them, that was last marked on a lane touches part of it."""
    state = marks_on(sim, lane)
    return state.intruded_until > sim.clock.tick and state.intruded_start < end and state.intruded_end > start


@jit.inner
def is_obstructed(sim: Sim, lane: int, start: float, end: float) -> bool:
    """Whether part of a lane touches anything from the lane's first obstacle to its last, or a prop."""
    state = marks_on(sim, lane)
    if sim.lane_heads[lane].fixture_count and has_prop(sim, lane, start, end):
        return True
    return state.intruded_until > sim.clock.tick and state.taken_start < end and state.taken_end > start


@jit.inner
def standing_obstacle(sim: Sim, lane: int, start: float, end: float) -> tuple[float, float, float, float]:
    """The start, end, left and right of the standing obstacle on part of a lane. With none, it is empty."""
    state = marks_on(sim, lane)
    first, last, left, right = prop_box(sim, lane, start, end, ONE_OBSTACLE)
    is_marked = state.intruder_speed < STANDING and has_obstacle(sim, lane, start, end)
    if not is_marked or first < last < state.intruded_start - ONE_OBSTACLE:
        return first, last, left, right
    if first > state.intruded_end + ONE_OBSTACLE:
        first, last, left, right = FAR, -FAR, FAR, -FAR
    first, last = min(first, state.intruded_start), max(last, state.intruded_end)
    return first, last, min(left, state.taken_left), max(right, state.taken_right)


@jit.inner
def taken_box(sim: Sim, lane: int, start: float, end: float) -> tuple[float, float, float, float]:
    """The start, end, left and right of all the obstacles on a lane, and of the props on part of it."""
    state = marks_on(sim, lane)
    first, last, left, right = prop_box(sim, lane, start, end, FAR)
    if state.intruded_until <= sim.clock.tick:
        return first, last, left, right
    first, last = min(first, state.taken_start), max(last, state.taken_end)
    return first, last, min(left, state.taken_left), max(right, state.taken_right)


@jit.inner
def half_width_of(lane: Row) -> float:
    """How far a lane's traffic reaches to either side."""
    if lane.way_class != records.ROAD:
        return HALF_WIDTHS[lane.way_class]
    half = BUS_HALF_WIDTH if lane.flags & records.LARGE else HALF_WIDTHS[records.ROAD]
    return half + (CORNER_CUT if lane.turn else 0.0)


@jit.inner
def standing_room(sim: Sim, agent: Row, lane: int, obstacle: float) -> float:
    """How far along a lane with a standing obstacle an agent could get, behind those who are before it."""
    room, index = obstacle - pull_out_room(agent) - agent.gap, sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        other, index = sim.agents[leg.agent], leg.ahead
        if other.id != agent.id and other.odometer - leg.origin < obstacle and not other.flags & PASSING:
            room -= other.length + other.gap
    return room


@jit.inner
def pull_out_room(agent: Row) -> float:
    if agent.kind == DRIVE:
        return PULL_OUT_ROOM + max(agent.length - SHORT_BODY, 0.0) * LONG_BODY_SHARE
    return SIDESTEP_ROOM if agent.kind == WALK else 0.0


@jit.inner
def mark_obstacle(
    sim: Sim,
    lane: int,
    start: float,
    end: float,
    speed: float,
    source: int,
    foreseen: bool,
    left: float,
    right: float,
) -> None:
    """Marks part of a lane as taken, and makes those who are coming up to it brake.

    `left` and `right` are the obstacle's sides, in metres to the right of the lane.
    """
    state, until = marks_to_write(sim, lane), next_look(sim) + 1
    if state.intruded_until < until:
        state.taken_start, state.taken_end, state.taken_left, state.taken_right = FAR, -FAR, FAR, -FAR
    state.taken_start, state.taken_end = min(state.taken_start, start), max(state.taken_end, end)
    state.taken_left, state.taken_right = min(state.taken_left, left), max(state.taken_right, right)
    if (
        state.intruded_until >= until
        and start < state.intruded_end + ONE_OBSTACLE
        and end > state.intruded_start - ONE_OBSTACLE
    ):
        state.intruded_start, state.intruded_end = (
            min(state.intruded_start, start),
            max(state.intruded_end, end),
        )
        state.intruder_speed = min(state.intruder_speed, speed)
    else:
        state.intruded_until, state.intruded_start, state.intruded_end, state.intruder_speed = (
            until,
            start,
            end,
            speed,
        )
    index = sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        agent, index = sim.agents[leg.agent], leg.ahead
        nose = agent.odometer - leg.origin
        if leg.agent == source or nose - agent.length > end:
            continue
        if nose > start and not foreseen:
            note_encounter(sim, source, leg.agent)
        alongside = nose > (end if speed < 1 else start + 1)
        has_left = speed < STANDING and leg.kind == OLD_LANE and leg.begin_at < leg.origin + start + 1
        if (
            alongside
            or has_left
            or (foreseen and agent.speed * agent.speed > 2 * FIRM_BRAKING * (start - nose))
        ):
            continue
        if is_chasing(sim, agent, source):  # it closes up, and never tries to pass
            nearer = pull_out_room(agent) + speed * LATE_REPORT
            block(
                sim,
                agent,
                leg.origin + start + nearer,
                leg.origin + end,
                left,
                right,
                max(speed, BORROWED),
                until,
            )
        else:
            block(sim, agent, leg.origin + start, leg.origin + end, left, right, speed, until)
        alert_blocked(sim, leg.agent)


@jit.inner
def alert_blocked(sim: Sim, slot: int) -> None:
    """Has one that another has blocked brake at once, and think soon."""
    unsettle(sim, slot)
    agent = sim.agents[slot]
    agent.wake_tick = min(agent.wake_tick, sim.clock.tick + sim.clock.rate // 2 + 1)


@jit.inner
def _goes_round(sim: Sim, agent: Row, start: float, end: float, left: float, right: float) -> bool:
    """Whether a walker or a passing car is far enough aside to get by an obstacle."""
    side = agent.shift_to if agent.shift_to != 0 or agent.kind == WALK else agent.shift_from
    half = sim.types[agent.type].width / 2 + BRUSHING
    if left - half < side < right + half:
        return False
    if agent.kind != WALK:
        return end <= agent.pivot_at
    if start < agent.odometer + SIDESTEP_REACH and not agent.reaction & ASKEW:
        agent.pivot_at = max(agent.pivot_at, end + agent.length)  # it keeps to that side until it is past
    return True


@jit.inner
def block(
    sim: Sim, agent: Row, start: float, end: float, left: float, right: float, speed: float, until: int
) -> None:
    """Makes an agent brake for something between two odometer readings, unless it is going round that."""
    if (agent.kind == WALK or agent.flags & PASSING) and _goes_round(sim, agent, start, end, left, right):
        return
    start -= pull_out_room(agent)
    # Obstacles that a car could not pull in between are one.
    are_alike = (speed == BORROWED) == (agent.block_speed == BORROWED)
    reach = SIDESTEP_ROOM if agent.kind == WALK else ONE_OBSTACLE + 4 * (pull_out_room(agent) - PULL_OUT_ROOM)
    if agent.block_until < until or (end + reach if are_alike else start) < agent.block_at:
        agent.block_at, agent.block_end, agent.block_speed, agent.block_until = start, end, speed, until
        agent.block_left, agent.block_right = left, right
    elif are_alike and start < agent.block_end + reach:
        agent.block_at, agent.block_end = min(agent.block_at, start), max(agent.block_end, end)
        agent.block_left, agent.block_right = min(agent.block_left, left), max(agent.block_right, right)
        agent.block_speed = min(agent.block_speed, speed)


@jit.inner
def _alarm_walkers(sim: Sim, slot: int, lane: int, start: float, end: float) -> None:
    index = sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        index = leg.ahead
        if start <= nose_on(sim, leg) <= end:
            note_encounter(sim, slot, leg.agent)


@jit.inner
def mark_body(sim: Sim, slot: int) -> None:
    """Marks a body as an obstacle on the lanes under it, and on those that it is about to cross.

    A prop is marked once, into `sim.found`.
    """
    agent, shape = sim.agents[slot], sim.shape
    kind = sim.types[agent.type]
    x, y, z, dx, dz, _, _ = body_pose(sim, slot)
    if agent.kind != PROP:
        note_encounter(sim, slot, NONE)
    speed = agent.speed
    if speed < 0:
        dx, dz, speed = -dx, -dz, -speed
    half = max(kind.length - kind.width / 2, 0.1) / 2
    shape.x, shape.z, shape.dx, shape.dz = x - dx * half, z - dz * half, dx, dz
    own = 2 * half + speed * LATE_REPORT
    ahead = (
        speed * FORESIGHT
        if agent.accel > -0.5
        else min(speed * FORESIGHT, speed * speed / (-2 * agent.accel))
    )
    row, reach = (agent.owner if agent.kind == BODY else slot) % len(sim.surveys), kind.width / 2 + SWEEP
    is_unfinished = not covers(sim.surveys[row], shape, own + ahead, reach)
    if is_unfinished:
        begin_survey(sim.surveys[row], shape, own + ahead, reach, speed > 0)
    while True:
        is_unfinished = is_unfinished and go_on_with_survey(sim, row)
        _meet_surveyed(sim, slot, row, y, speed, own, ahead)
        if not is_unfinished:
            return


@jit.inner
def _meet_surveyed(sim: Sim, slot: int, row: int, y: float, speed: float, own: float, ahead: float) -> None:
    survey, shape, count = sim.surveys[row], sim.shape, 0
    x, z, reach = shape.x - survey.x, shape.z - survey.z, sim.types[sim.agents[slot].type].width / 2 + SWEEP
    for index in range(row * SURVEYED_PIECES, row * SURVEYED_PIECES + survey.count):
        sim.near_pieces[count] = index
        count += is_near_path(sim.surveyed[index], x, z, shape.dx, shape.dz, own + ahead, reach)
    for link in range(3):
        for index in range(count):
            piece = sim.surveyed[sim.near_pieces[index]]
            touch(sim.lanes, piece.lane, 0)
            touch(sim.points, piece.point + (link & 1), 0)
            fetch_hindmost(sim, piece.lane, link)
            touch(sim.lane_states, piece.lane, link & 1)
    for index in range(count):
        _meet_piece(sim, slot, sim.surveyed[sim.near_pieces[index]], y, speed, own, ahead)


@jit.inner
def footprint_on(
    sim: Sim, piece: Row, kind: Row, x: float, z: float, dx: float, dz: float
) -> tuple[float, float, float, float]:
    """The start, end, left and right of a body's mark on a piece of lane, from its centre and direction."""
    a, b = sim.points[piece.point], sim.points[piece.point + 1]
    ux, uz, x, z = (b.x - a.x) / (b.s - a.s), (b.z - a.z) / (b.s - a.s), x - a.x, z - a.z
    cos, sin = abs(dx * ux + dz * uz), abs(dz * ux - dx * uz)
    along = (kind.length * cos + kind.width * sin) / 2 + HALF_WIDTHS[sim.lanes[piece.lane].way_class]
    s, aside, across = a.s + x * ux + z * uz, z * ux - x * uz, (kind.length * sin + kind.width * cos) / 2
    return s - along, s + along, aside - across, aside + across


@jit.inner
def _meet_piece(sim: Sim, slot: int, piece: Row, y: float, speed: float, own: float, ahead: float) -> None:
    a, b, shape = sim.points[piece.point], sim.points[piece.point + 1], sim.shape
    span = b.s - a.s
    lane = sim.lanes[piece.lane]
    kind = sim.types[sim.agents[slot].type]
    reach = kind.width / 2 + half_width_of(lane)
    dx, dz = (b.x - a.x) / span, (b.z - a.z) / span
    if lane.way_class == PATH and speed > ALARMING_SPEED:
        shape.span = own + ahead
        low, high = within(a.x, a.z, dx, dz, span, shape, reach + SWEEP)
        if low <= high:
            _alarm_walkers(sim, slot, piece.lane, a.s, b.s)
    cos = dx * shape.dx + dz * shape.dz
    for foreseen in (False, True):
        shape.span = own + ahead if foreseen else own
        if foreseen and (ahead < 1 or not _is_cut_across(sim, lane, cos)):
            return
        low, high = within(a.x, a.z, dx, dz, span, shape, reach)
        if low <= high and abs(a.y + (b.y - a.y) * low / span - y) < HEADROOM:
            along = speed * cos if cos > SAME_WAY_COS and not foreseen else 0.0
            start, end, left, right = a.s + low, a.s + high, -FAR, FAR
            if not foreseen:
                half = max(kind.length - kind.width / 2, 0.1) / 2
                x, z = shape.x + shape.dx * half, shape.z + shape.dz * half
                first, last, left, right = footprint_on(sim, piece, kind, x, z, shape.dx, shape.dz)
                if sim.parking.enabled and sim.agents[slot].kind >= BODY and _holds_body(lane, left, right):
                    sim.agents[slot].attempt = 1
                if speed < STANDING:  # the way round must clear the parts that are off this lane too
                    start, end = min(start, first), max(end, last)
            if sim.agents[slot].kind == PROP:
                add_found(sim, piece.lane, start, end, left, right, sim.agents[slot].id)
            else:
                mark_obstacle(sim, piece.lane, start, end, along, slot, foreseen, left, right)


@jit.inner
def _holds_body(lane: Row, left: float, right: float) -> bool:
    """Whether a body with these sides is within a road's lane or a junction, and so clear of every bay."""
    reach = abs(left + right) / 2 if lane.flags & CONNECTOR else max(-left, right)
    return lane.way_class == records.ROAD and reach < lane.width / 2


@jit.inner
def _is_cut_across(sim: Sim, lane: Row, cos: float) -> bool:
    """Whether a player's path cuts across a lane.

    A straight guess at the path strays over the lanes beside it, so those do not count.
    """
    if lane.way_class == PATH or not lane.flags & CONNECTOR:
        return abs(cos) < SAME_WAY_COS
    a, b, shape = sim.points[lane.first_point], sim.points[lane.first_point + 1], sim.shape
    first_cos = ((b.x - a.x) * shape.dx + (b.z - a.z) * shape.dz) / np.maximum(b.s - a.s, 1e-6)
    return first_cos < SAME_WAY_COS and (cos > -SAME_WAY_COS or lane.turn != records.STRAIGHT)
