"""Lays lines onto the lanes, as rows of `sim.line_links`, and finds where their vehicles halt."""

import numpy as np

from lanelife.kernel.agents.bands import bands_around
from lanelife.kernel.agents.guidance_records import LANES_ABREAST
from lanelife.kernel.agents.slots import full_length
from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import CONNECTOR, LEFT_HAND, NONE, RAIL, ROAD, U_TURN
from lanelife.kernel.guidance.ends import BEFORE_JUNCTION, find_ends, is_open_to, set_traveller
from lanelife.kernel.guidance.planning import rate_lanes
from lanelife.kernel.guidance.search import begin_search, run_search, start_from, trace
from lanelife.kernel.jit import Row
from lanelife.kernel.population.placing import suits
from lanelife.kernel.traffic.runs import standing_start
from lanelife.kernel.traffic.turns import uses

# A place that a line passes, with its direction if that is known, and the metres along the line.
WAYPOINT = np.dtype([(name, "f8") for name in ("x", "z", "dx", "dz", "along")])

ON_COURSE, NEAR_STOP = 9.0, 30.0  # metres from a waypoint to its lane, with a direction and without
SAME_WAY, FUSSINESS = 0.5, 4.0  # a cosine; times what a search counts for a metre off its end
SAME_SIDE = 0.75  # of what a search counts: the lanes across the road from a stop count more
DETOUR_SHARE, DETOUR_METRES = 1.25, 25.0  # the most that lanes may add to a line's own length
LOST_METRES = 150.0  # with no way found for this far, the line is broken and starts again
NEAR_WORK, FAR_WORK = 200, 20_000  # lanes that one search expands
HALT_REACH = 30.0  # metres from a stop, besides half of the vehicle
OFF_KERB_SECONDS = 6
ROAD_APPROACH, RAIL_APPROACH, MOST_APPROACH_LINKS = 400.0, 800.0, 40
LINK_WIDTH = 12.0


@jit.inner
def _append(sim: Sim, link: int, line: int, before: int) -> int:
    row = sim.people.line_links
    if row == len(sim.line_links):
        return before
    new = sim.line_links[row]
    new.key, new.link, new.line, new.before, new.next = sim.lanes[link].link_key, link, line, before, NONE
    if before != NONE:
        sim.line_links[before].next = row
    sim.people.line_links += 1
    return row


@jit.inner
def _look_up(sim: Sim, waypoint: Row, is_tip: bool) -> int:
    """Makes the lanes at a waypoint the search's ends. Returns the best, or NONE if it is in doubt."""
    search, is_directed = sim.search, waypoint.dx != 0 or waypoint.dz != 0
    place = waypoint.x, np.nan, waypoint.z, waypoint.dx, waypoint.dz
    count, search.ends, best = find_ends(sim, sim.ends, place, BEFORE_JUNCTION, False), 0, NONE
    for row in range(count if search.nearest <= (ON_COURSE if is_directed else NEAR_STOP) else 0):
        end, lane = sim.ends[row], sim.lanes[sim.ends[row].lane]
        _, _, _, dx, dz = lane_point(lane, sim.points, end.s)
        is_plain = dx * waypoint.dx + dz * waypoint.dz > SAME_WAY and (is_tip or 0 < end.s < lane.length)
        if is_plain if is_directed else end.seconds < SAME_SIDE:
            best = search.ends if end.seconds == 0 else best
            end.seconds *= FUSSINESS
            sim.ends[search.ends] = end
            search.ends += 1
    return best


@jit.inner
def _extend(sim: Sim, row: int, s: float, gone: float) -> int:
    """Carries a line on to the search's ends, from a place on one of its rows, in place of any later rows.

    Its own course goes `gone` metres to them, or FAR if that is not known. Returns its last row, or NONE.
    """
    begin_search(sim)
    last, search = sim.line_links[row], sim.search
    index, from_key = last.link, NONE if last.before == NONE else sim.line_links[last.before].key
    while index != NONE:  # it may have changed lane anywhere on the link
        if is_open_to(search, sim.lanes[index], 0):
            start_from(sim, index, s if sim.lanes[last.link].inner == NONE else 0.0, 0.0, from_key)
        index = sim.lanes[index].inner
    found = run_search(sim, FAR_WORK if gone == FAR else NEAR_WORK)
    if not found or search.metres > s + gone * DETOUR_SHARE + DETOUR_METRES:
        return NONE
    sim.people.line_links, last.next = row + 1, NONE
    for step in range(trace(sim) - 2, -1, -1):
        if sim.lanes[sim.trail[step]].after == NONE:
            row = _append(sim, sim.lanes[sim.trail[step]].link, last.line, row)
    return row


@jit.inner
def _follow(sim: Sim, line: int, waypoints: Array) -> None:
    """Adds the links that lead through some waypoints. Where none do, it leaves a gap.

    A waypoint just past a fork may have led it down the wrong branch, so it also tries from the link before.
    """
    # Each is a row, a place on it, and the waypoint there.
    here = earlier = NONE, 0.0, 0
    place = 0
    while place < len(waypoints):
        waypoint, is_last = waypoints[place], place == len(waypoints) - 1
        best, row = _look_up(sim, waypoint, place == 0 or is_last), NONE
        if best != NONE and here[0] == NONE:
            here = earlier = _append(sim, sim.ends[best].link, line, NONE), sim.ends[best].s, place
        elif best != NONE:
            for start in (here, earlier):
                gone = waypoint.along - waypoints[start[2]].along if waypoint.dx or waypoint.dz else FAR
                row = _extend(sim, start[0], start[1], gone)
                if row != NONE:
                    earlier, here = earlier if row == start[0] else start, (row, sim.search.s, place)
                    break
            if row == NONE and (is_last or waypoint.along - waypoints[here[2]].along > LOST_METRES):
                here, place = (NONE, 0.0, 0), here[2]
        place += 1


@jit.inner
def _nearest_on(sim: Sim, lane: Row, x: float, z: float) -> tuple[float, float]:
    """How far along a lane a place is, and how far to its right."""
    least, s, aside = FAR, 0.0, 0.0
    for row in range(lane.first_point, lane.first_point + lane.point_count - 1):
        a, b = sim.points[row], sim.points[row + 1]
        dx, dz = (b.x - a.x) / (b.s - a.s), (b.z - a.z) / (b.s - a.s)
        along = min(max((x - a.x) * dx + (z - a.z) * dz, 0.0), b.s - a.s)
        off_x, off_z = x - a.x - dx * along, z - a.z - dz * along
        if off_x * off_x + off_z * off_z < least:
            least, s, aside = off_x * off_x + off_z * off_z, a.s + along, off_z * dx - off_x * dz
    return s, aside


@jit.inner
def _halt_on(sim: Sim, link: int, x: float, z: float, length: float) -> tuple[float, float]:
    """How near a stop the middle of a vehicle can stand on a link, and where."""
    lane, least, halt = sim.lanes[link], FAR, 0.0
    start = sim.points[lane.first_point]
    if max(abs(start.x - x), abs(start.z - z)) > lane.length + HALT_REACH + length:
        return least, halt
    s, aside = _nearest_on(sim, lane, x, z)
    width, is_two_way, index = 0.0, False, link
    while index != NONE:
        width, is_two_way = width + sim.lanes[index].width, sim.lanes[index].oncoming != NONE
        index = sim.lanes[index].inner
    is_across = lane.way_class == ROAD and (aside if lane.flags & LEFT_HAND else -aside) > width
    if is_across and is_two_way:
        return least, halt
    for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
        low, high = standing_start(sim, lane, sim.stretches[row], length), sim.stretches[row].end
        middle = min(max(s, low + length / 2), high - length / 2)
        at_x, _, at_z, _, _ = lane_point(lane, sim.points, middle)
        distance = np.sqrt((at_x - x) * (at_x - x) + (at_z - z) * (at_z - z))
        if high - low >= length and distance < least:
            least, halt = distance, middle
    return least, halt


@jit.inner
def _add_stop(sim: Sim, first: int, end: int, x: float, z: float) -> None:
    """Adds a halt for a stop to the nearest of some rows: to two, if the line passes it twice."""
    length, kind = full_length(sim, sim.search.type), sim.types[sim.search.type]
    least = HALT_REACH * (2 if kind.heavy else 1) + length / 2
    for row in range(first, end):
        least = min(least, _halt_on(sim, sim.line_links[row].link, x, z, length)[0])
    for row in range(first, end):
        link = sim.line_links[row]
        distance, s = _halt_on(sim, link.link, x, z, length)
        if distance < least + 0.5 and sim.people.halts < len(sim.halts):
            halt, lane = sim.halts[sim.people.halts], sim.lanes[link.link]
            halt.row, halt.s, link.stop_count = row, s, 1
            sim.people.halts += 1
            for stop in range(lane.first_stop, lane.first_stop + lane.stop_count):
                if sim.stops[stop].kind == kind.stops and abs(sim.stops[stop].s - s) < HALT_REACH + length:
                    halt.dwell = sim.stops[stop].dwell


@jit.inner
def _add_stations(sim: Sim, first: int, end: int) -> None:
    """Adds a halt for every station on some rows."""
    for row in range(first, end):
        lane = sim.lanes[sim.line_links[row].link]
        for stop in range(lane.first_stop, lane.first_stop + lane.stop_count):
            if sim.stops[stop].kind == sim.types[sim.search.type].stops:
                x, _, z, _, _ = lane_point(lane, sim.points, sim.stops[stop].s)
                _add_stop(sim, max(row - 1, first), min(row + 2, end), x, z)


@jit.inner
def _rate_rows(sim: Sim, first: int, end: int) -> None:
    for row in range(end - 1, first - 1, -1):
        link = sim.line_links[row]
        if link.next != NONE:
            rate_lanes(sim, link, sim.line_links[link.next])
        for lane in range(1, LANES_ABREAST if link.stop_count else 0):
            link.delays[lane] += OFF_KERB_SECONDS


@jit.rare_entry
def lay_line(sim: Sim, line: int, type_index: int, waypoints: Array, stops: Array) -> None:
    """Adds the rows and halts of one of the network's lines, as a type would drive it."""
    set_traveller(sim, type_index)
    first = sim.people.line_links
    _follow(sim, line, waypoints)
    end, last = sim.people.line_links, sim.people.line_links - 1
    if end > first + 2 and sim.line_links[last].link == sim.line_links[first].link:  # a circle line
        sim.line_links[last].next = sim.line_links[first].next
    for row in range(len(stops)):
        _add_stop(sim, first, end, stops[row, 0], stops[row, 1])
    if not len(stops):
        _add_stations(sim, first, end)
    _rate_rows(sim, first, end)


@jit.inner
def _likeliest_before(sim: Sim, link: int) -> int:
    """The link from which the traveller would most likely come to another, or NONE."""
    search, start, best, most = sim.search, sim.points[sim.lanes[link].first_point], NONE, 0.0
    for band in range(bands_around(sim, search.way_class, start.x, start.z, LINK_WIDTH)):
        for piece in range(sim.bands[band].first, sim.bands[band].end):
            option = sim.lanes[sim.pieces[piece].lane]
            if option.link != link or not option.flags & CONNECTOR or option.turn == U_TURN:
                continue
            before = sim.lanes[option.before]
            appeal = option.weight * (1.0 if uses(sim, search.type, before) else 0.1)
            if appeal > most and is_open_to(search, option, 0) and suits(sim, search.type, before, False):
                best, most = before.link, appeal
    return best


@jit.entry
def lay_approaches(sim: Sim, links: Array, types: Array) -> None:
    """Adds a line with no number that leads up to each of some links, for the stops on it."""
    for place in range(len(links)):
        set_traveller(sim, types[place])
        link, count, left = links[place], 0, RAIL_APPROACH if sim.search.way_class == RAIL else ROAD_APPROACH
        if not suits(sim, types[place], sim.lanes[link], False):
            continue
        while link != NONE and count < MOST_APPROACH_LINKS:
            sim.trail[count], count = link, count + 1
            link = _likeliest_before(sim, link) if left > 0 else NONE
            for seen in range(count):
                link = NONE if sim.trail[seen] == link else link
            left -= 0.0 if link == NONE else sim.lanes[link].length
        first, last = sim.people.line_links, NONE
        for step in range(count - 1, -1, -1):
            last = _append(sim, sim.trail[step], NONE, last)
        _add_stations(sim, first, sim.people.line_links)
        _rate_rows(sim, first, sim.people.line_links)
