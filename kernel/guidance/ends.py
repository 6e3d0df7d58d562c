"""Finds the lanes at a place, where a search may start or end."""

import numpy as np

from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.guidance_records import MOST_ENDS
from lanelife.kernel.agents.state import FAR, Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph import records
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import CAR, CLOSED, NONE, PATH, ROAD
from lanelife.kernel.jit import Row

REACHES = (8.0, 48.0, 200.0)  # metres, tried in turn
# Lanes this much further than the nearest will do, so that a place on a street is reached on either side.
ROAD_SLACK, PATH_SLACK = 6.0, 1.5
WRONG_WAY, WRONG_LEVEL, SAME_LEVEL = 14.0, 20.0, 3.0  # metres added to a lane's distance; metres of height
SECONDS_OFF = 0.5  # for each metre of the slack
BEFORE_JUNCTION, AFTER_JUNCTION = 2.0, 0.0  # values of `committed`


@jit.inner
def set_traveller(sim: Sim, type_index: int) -> None:
    search = sim.search
    search.type, search.way_class, search.mode, search.large = type_index, ROAD, CAR, False
    if type_index != NONE:
        kind = sim.types[type_index]
        search.way_class, search.mode, search.large = (
            sim.classes[kind.agent_class].way_class,
            kind.mode,
            kind.large,
        )


@jit.inner
def is_open_to(search: Row, lane: Row, excused: int) -> bool:
    """Whether the traveller may use a lane. `excused` has the bars of the one that it comes from."""
    if lane.flags & CLOSED or lane.barred & ~excused & search.mode:
        return False
    return bool(lane.flags & records.LARGE) or not search.large


@jit.inner
def _add_end(
    sim: Sim, ends: Array, count: int, index: int, s: float, seconds: float, committed: float
) -> int:
    """Lists a place, in place of a worse one on its link. One in a junction moves to an edge of it."""
    lane = sim.lanes[index]
    if lane.after != NONE:
        index = lane.after if s >= committed * lane.length else lane.before
        s = 0.0 if index == lane.after else sim.lanes[index].length
    link, row = sim.lanes[index].link, 0
    while row < count and ends[row].link != link:
        row += 1
    if row < MOST_ENDS and (row == count or seconds < ends[row].seconds):
        ends[row].lane, ends[row].link, ends[row].s, ends[row].seconds = index, link, s, seconds
        return max(count, row + 1)
    return count


@jit.inner
def _scan(
    sim: Sim,
    ends: Array,
    place: tuple[float, ...],
    reach: float,
    least: float,
    committed: float,
    reached: bool,
) -> tuple[float, int]:
    """The least score of the lanes within reach. Given that as `least`, it lists those that will do."""
    x, y, z, dx, dz = place
    search, best, count, margin = sim.search, FAR, 0, reach + LONGEST_SEGMENT / 2
    slack = PATH_SLACK if search.way_class == PATH else ROAD_SLACK
    for row in range(cell_of(z - margin), cell_of(z + margin) + 1):
        first, end = pieces_in_band(sim, search.way_class, row, x - margin, x + margin)
        for index in range(first, end):
            piece = sim.pieces[index]
            a, b = sim.points[piece.point], sim.points[piece.point + 1]
            span = b.s - a.s
            ux, uz = (b.x - a.x) / span, (b.z - a.z) / span
            t = min(max((x - a.x) * ux + (z - a.z) * uz, 0.0), span)
            near_x, near_z = a.x + ux * t, a.z + uz * t
            off = np.sqrt((near_x - x) * (near_x - x) + (near_z - z) * (near_z - z))
            score = off + WRONG_WAY * (dx * dx + dz * dz - dx * ux - dz * uz) / 2
            score += WRONG_LEVEL * (abs(a.y + (b.y - a.y) * t / span - y) > SAME_LEVEL)
            if off > reach or score > (best if least == FAR else least + slack):
                continue
            lane = sim.lanes[piece.lane]
            if not is_open_to(search, lane, 0) or (reached and sim.labels[piece.lane].stamp != search.stamp):
                continue
            if score < best:
                best, search.x, search.z, search.nearest = score, near_x, near_z, off
            if least < FAR:
                count = _add_end(
                    sim, ends, count, piece.lane, a.s + t, (score - least) * SECONDS_OFF, committed
                )
    return best, count


@jit.inner
def oncoming_of(sim: Sim, index: int) -> int:
    """The nearest lane of the other direction of a lane's road, or NONE."""
    while sim.lanes[index].inner != NONE:
        index = sim.lanes[index].inner
    return sim.lanes[index].oncoming


@jit.inner
def add_oncoming(sim: Sim, seconds: float) -> None:
    """Adds to the search's ends the same place in the other direction of its road."""
    for row in range(sim.search.ends):
        index = sim.ends[row].lane
        share = sim.ends[row].s / sim.lanes[index].length
        index = oncoming_of(sim, index)
        if index != NONE:
            s, cost = (1 - share) * sim.lanes[index].length, sim.ends[row].seconds + seconds
            sim.search.ends = _add_end(sim, sim.ends, sim.search.ends, index, s, cost, BEFORE_JUNCTION)


@jit.inner
def find_ends(sim: Sim, ends: Array, place: tuple[float, ...], committed: float, reached: bool) -> int:
    """Lists the traveller's lanes at a place, and counts them. The search then heads for the nearest.

    The place is x, y, z, dx, dz, whose y may be NaN and direction zero. On a connector, beyond the share
    `committed` of it, it counts as after the junction. `reached` admits only what the last search labelled.
    """
    for reach in REACHES:
        least, _ = _scan(sim, ends, place, reach, FAR, committed, reached)
        if least < FAR:
            return _scan(sim, ends, place, sim.search.nearest + ROAD_SLACK, least, committed, reached)[1]
    return 0
