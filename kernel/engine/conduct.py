"""Watches the players: the zones that they enter and leave, and the rules of the road that they break.

Each rule gives the benefit of the doubt, since a report is late and a driver cuts corners. A client
can claim any speed or heading, so the rules go by how its body has moved.
"""

import numpy as np

from lanelife.kernel.agents.bands import bands_around
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.notes import new_note
from lanelife.kernel.agents.places import project
from lanelife.kernel.agents.prefetching import fetch_pieces
from lanelife.kernel.agents.state import (
    DRIVE,
    FAR,
    RAN_RED,
    SPEEDING,
    WRONG_WAY,
    ZONE_ENTER,
    ZONE_LEAVE,
    Sim,
    jit,
)
from lanelife.kernel.graph.lane_geometry import HEADROOM
from lanelife.kernel.graph.records import AMBER_SECONDS, CONNECTOR, LEFT_HAND, LIGHT, NONE, ROAD
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lights import light_phase
from lanelife.kernel.traffic.obstacles import is_obstructed, look_ticks

CHECK_METRES, CHECK_SECONDS = 2.5, 0.5  # the road is looked at again after either
FRESH_SECONDS, LONGEST_GAP = 0.1, 1.0  # after a report, and between two that count as one drive
JUMP_METRES = 8.0  # more than its speed accounts for: it was put there, and did not drive
SMOOTHING_SECONDS, TOP_PACE = 0.4, 100.0  # of its speed, since reports come unevenly; m/s
WIDEST_LANE = 6.0
ASTRIDE = 0.6  # a driver whose middle is this far over a lane's edge is still in it
FACING_COS, WITH_COS, AGAINST_COS = 0.5, 0.2, -0.7
RED_GRACE, ONE_JUNCTION_SECONDS = 0.4, 3.0
OVER_SHARE, OVER_SPEED, FAST_SECONDS, SLOW_SECONDS = 1.1, 1.0, 1.5, 2.0
ONE_WAY_METRES, WRONG_SIDE_METRES, RIGHT_METRES = 12.0, 30.0, 20.0
OVERTAKING_METRES = 25.0  # before and after what is overtaken
SLOWEST_BEND = 2.5


@jit.inner
def watch_players(sim: Sim) -> None:
    """Checks the players whose turn it is."""
    period = look_ticks(sim)
    for row in range(len(sim.observers)):
        observer = sim.observers[row]
        if observer.id <= 0 or (sim.clock.tick + observer.id) % period:
            continue
        conduct = sim.conducts[row]
        if observer.body == NONE:
            _check_zones(sim, conduct, observer.id, observer.x, observer.z, 0.0)
            continue
        body = sim.agents[observer.body]
        _check_zones(sim, conduct, observer.id, body.x, body.z, abs(body.speed) * period * sim.clock.dt)
        driver = sim.classes[body.agent_class]
        if driver.motion == DRIVE and driver.way_class == ROAD:
            _check_driving(sim, conduct, body)


@jit.inner
def _check_zones(sim: Sim, conduct: Row, player: int, x: float, z: float, travel: float) -> None:
    from_x, from_z, was_zoned = conduct.zone_x, conduct.zone_z, conduct.is_zoned
    conduct.zone_x, conduct.zone_z, conduct.is_zoned = x, z, True
    dx, dz = x - from_x, z - from_z
    moved = np.sqrt(dx * dx + dz * dz) if was_zoned else FAR
    if moved == 0:
        return
    for index in range(len(sim.game_zones)):
        zone = sim.game_zones[index]
        off_x, off_z, reach = zone.x - x, zone.z - z, zone.radius + moved
        if off_x * off_x + off_z * off_z > reach * reach:
            continue
        is_in, was_in = _holds(zone, x, z), was_zoned and _holds(zone, from_x, from_z)
        went_through = False
        if not (is_in or was_in) and moved < travel + JUMP_METRES:
            back = min(max(-(off_x * dx + off_z * dz) / (moved * moved), 0.0), 1.0)
            went_through = _holds(zone, x - dx * back, z - dz * back)
        if went_through or is_in > was_in:
            new_note(sim, ZONE_ENTER, player, x, 0.0, z).subject = index
        if went_through or was_in > is_in:
            new_note(sim, ZONE_LEAVE, player, x, 0.0, z).subject = index


@jit.inner
def _holds(zone: Row, x: float, z: float) -> bool:
    return (x - zone.x) * (x - zone.x) + (z - zone.z) * (z - zone.z) <= zone.radius * zone.radius


@jit.inner
def _report(sim: Sim, kind: int, conduct: Row, body: Row, limit: float) -> None:
    note = new_note(sim, kind, body.owner, body.x, body.y, body.z)
    note.speed, note.limit = conduct.speed, limit


@jit.inner
def _check_driving(sim: Sim, conduct: Row, body: Row) -> None:
    dx, dz = body.x - conduct.road_x, body.z - conduct.road_z
    moved, seconds = np.sqrt(dx * dx + dz * dz), (sim.clock.tick - conduct.road_tick) * sim.clock.dt
    is_guessed = (sim.clock.tick - 1 - body.moved_tick) * sim.clock.dt > FRESH_SECONDS
    is_due = moved >= CHECK_METRES or seconds >= CHECK_SECONDS or (moved > 0 and body.speed == 0)
    if conduct.body == body.id and (is_guessed or not is_due):
        return
    pace, seconds = moved / max(seconds, sim.clock.dt), min(seconds, LONGEST_GAP)
    if conduct.body != body.id:
        conduct.body, conduct.over_on_red, conduct.is_speeding, conduct.is_wrong_way = (
            body.id,
            False,
            False,
            False,
        )
        conduct.fast_seconds = conduct.wrong_metres = conduct.speed = pace = 0.0
    elif moved < (max(abs(body.speed), conduct.pace) + 1) * seconds + JUMP_METRES:
        conduct.speed += (pace - conduct.speed) * min(seconds / SMOOTHING_SECONDS, 1.0)
        limit = _check_road(sim, conduct, body, moved) if moved > 0 else FAR
        _check_speed(sim, conduct, body, limit, seconds)
    conduct.road_x, conduct.road_z, conduct.road_tick = body.x, body.z, sim.clock.tick
    conduct.pace = min(pace, TOP_PACE)


@jit.inner
def _check_road(sim: Sim, conduct: Row, body: Row, moved: float) -> float:
    """Checks a body against the lights and the directions of the lanes under it.

    Returns their limit, or FAR.
    """
    limit, with_flow, against, against_s = 0.0, NONE, NONE, 0.0
    dx, dz = (body.x - conduct.road_x) / moved, (body.z - conduct.road_z) / moved
    reach = max(moved, body.length / 2) + 2 * WIDEST_LANE
    count = bands_around(sim, ROAD, body.x, body.z, reach - WIDEST_LANE)
    fetch_pieces(sim, count)
    for band in range(count):
        for row in range(sim.bands[band].first, sim.bands[band].end):
            piece = sim.pieces[row]
            a, b = sim.points[piece.point], sim.points[piece.point + 1]
            x, z, span = body.x - a.x, body.z - a.z, b.s - a.s
            across, along = z * (b.x - a.x) - x * (b.z - a.z), x * (b.x - a.x) + z * (b.z - a.z)
            if abs(across) > 1.5 * WIDEST_LANE * span or not -reach * span < along < (span + reach) * span:
                continue
            across, along = across / span, along / span
            on_it = min(max(along, 0.0), span)
            if abs(a.y + (b.y - a.y) * on_it / span - body.y) >= HEADROOM:
                continue
            lane, cos = sim.lanes[piece.lane], (dx * (b.x - a.x) + dz * (b.z - a.z)) / span
            if cos > FACING_COS and lane.stretch_count:
                _check_lights(sim, conduct, body, lane, a, b)
            off = np.sqrt(across * across + (along - on_it) * (along - on_it)) - lane.width / 2
            if off > ASTRIDE:
                continue
            limit = max(limit, _posted_limit(sim, lane, a.s + on_it))
            if cos > WITH_COS and (with_flow == NONE or not lane.flags & CONNECTOR):
                with_flow = piece.lane
            elif cos < AGAINST_COS and off < 0 and not lane.flags & CONNECTOR:
                against, against_s = piece.lane, a.s + on_it
    _check_direction(sim, conduct, body, moved, with_flow, against, against_s)
    return limit if limit > 0 else FAR


@jit.inner
def _check_lights(sim: Sim, conduct: Row, body: Row, lane: Row, a: Row, b: Row) -> None:
    """Reports a body whose nose crossed a stop line on red, once its middle has too."""
    span, tick = b.s - a.s, sim.clock.tick
    dx, dz = (b.x - a.x) / span, (b.z - a.z) / span
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        light = sim.stretches[row]
        if light.control != LIGHT or not a.s <= min(max(light.end, 0.0), lane.length) <= b.s:
            continue
        line = light.end - a.s
        was = (conduct.road_x - a.x) * dx + (conduct.road_z - a.z) * dz - line
        now, right = (
            (body.x - a.x) * dx + (body.z - a.z) * dz - line,
            (body.z - a.z) * dx - (body.x - a.x) * dz,
        )
        if not _faces_light(sim, lane, right):
            continue
        red_for, half = -light_phase(sim, light)[0] * sim.clock.dt - AMBER_SECONDS, body.length / 2
        if was < -half <= now:
            ago = min((now + half) / max(conduct.speed, 0.1), (tick - conduct.road_tick) * sim.clock.dt)
            conduct.over_on_red = red_for > RED_GRACE + ago
        if was < 0 <= now and conduct.over_on_red:
            if red_for > 0 and tick >= conduct.red_until:
                conduct.red_until = tick + int(ONE_JUNCTION_SECONDS * sim.clock.rate)
                _report(sim, RAN_RED, conduct, body, 0.0)
            conduct.over_on_red = False


@jit.inner
def _faces_light(sim: Sim, lane: Row, right: float) -> bool:
    """Whether a lane's light is for one who is this far to its right.

    It spans the oncoming lane.
    """
    inward = right if lane.flags & LEFT_HAND else -right
    beyond = sim.lanes[lane.oncoming].width if lane.oncoming != NONE else 0.0
    return -lane.width / 2 <= inward <= lane.width / 2 + beyond


@jit.inner
def _posted_limit(sim: Sim, lane: Row, s: float) -> float:
    """The speed limit at a place, leaving out how its bends slow the traffic."""
    if lane.flags & CONNECTOR:
        before, after = sim.lanes[lane.before], sim.lanes[lane.after]
        last = sim.speed_limits[before.first_limit + before.limit_count - 1]
        return max(last.speed, sim.speed_limits[after.first_limit].speed)
    highest, here, end = lane.speed, NONE, lane.first_limit + lane.limit_count
    for row in range(end - 1, lane.first_limit - 1, -1):
        highest = max(highest, sim.speed_limits[row].speed)
        here = row if here == NONE or sim.speed_limits[row].end >= s else here
    # A bend's speed is a whole number, and a lane's two ends have none.
    speed = sim.speed_limits[here].speed
    may_be_a_bend = lane.first_limit < here < end - 1 and (speed == np.floor(speed) or speed == SLOWEST_BEND)
    return highest if may_be_a_bend else speed


@jit.inner
def _check_speed(sim: Sim, conduct: Row, body: Row, limit: float, seconds: float) -> None:
    speed = conduct.speed
    for zone in sim.game_zones:
        if 0 < zone.limit < limit and _holds(zone, body.x, body.z):
            limit = zone.limit
    conduct.fast_seconds = conduct.fast_seconds + seconds if speed > limit * OVER_SHARE + OVER_SPEED else 0.0
    conduct.slow_seconds = conduct.slow_seconds + seconds if speed <= limit else 0.0
    if conduct.slow_seconds >= SLOW_SECONDS:
        conduct.is_speeding, conduct.slow_seconds = False, SLOW_SECONDS
    if conduct.fast_seconds >= FAST_SECONDS and not conduct.is_speeding:
        conduct.is_speeding = True
        _report(sim, SPEEDING, conduct, body, limit)


@jit.inner
def _check_direction(
    sim: Sim, conduct: Row, body: Row, moved: float, with_flow: int, against: int, s: float
) -> None:
    if with_flow != NONE:
        if not sim.lanes[with_flow].flags & CONNECTOR:
            conduct.wrong_metres, conduct.right_metres = 0.0, min(conduct.right_metres + moved, RIGHT_METRES)
            conduct.is_wrong_way &= conduct.right_metres < RIGHT_METRES
        return
    if against == NONE:
        return
    lane = sim.lanes[against]
    if lane.oncoming != NONE and _has_excuse(sim, body, conduct.speed, lane.oncoming, 1 - s / lane.length):
        return
    conduct.wrong_metres, conduct.right_metres = conduct.wrong_metres + moved, 0.0
    allowed = ONE_WAY_METRES if lane.oncoming == NONE else WRONG_SIDE_METRES
    if conduct.wrong_metres > allowed and not conduct.is_wrong_way:
        conduct.is_wrong_way = True
        _report(sim, WRONG_WAY, conduct, body, 0.0)


@jit.inner
def _has_excuse(sim: Sim, body: Row, speed: float, proper: int, share: float) -> bool:
    """Whether a driver in the oncoming lane is overtaking, or the road is so narrow that it is theirs."""
    lane = sim.lanes[proper]
    s, aside = project(sim, lane, body.x, body.z, lane.length * share)
    reach = OVERTAKING_METRES + speed
    if abs(aside) < lane.width / 2 + ASTRIDE or is_obstructed(sim, proper, s - reach, s + reach):
        return True
    index = sim.lane_heads[proper].last
    while index != NONE:
        leg = sim.legs[index]
        other, nose, index = sim.agents[leg.agent], nose_on(sim, leg), leg.ahead
        if nose > s - reach and nose - other.length < s + reach and other.speed < speed:
            return True
    return False
