"""Proves that no way leads to a place, by a short search backwards from it.

The lanes have no list of those before them, so these are looked up by place.
"""

from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import NONE, SHUT
from lanelife.kernel.jit import Row

JOINING = 4.0  # metres between a lane's end and the start of one that follows, at most


@jit.inner
def _add(sim: Sim, count: int, index: int) -> int:
    """Lists a lane in `sim.places`, once. Returns how many there are, or NONE if it cannot be an island's."""
    if count == NONE or index == NONE or sim.lanes[index].flags & SHUT:
        return count
    for row in range(count):
        if sim.places[row].lane == index:
            return count
    if count == len(sim.places) or sim.labels[index].stamp == sim.search.stamp:
        return NONE
    sim.places[count].lane = index
    return count + 1


@jit.inner
def _leads_to(sim: Sim, lane: Row, index: int) -> bool:
    leads = False
    for row in range(lane.first_next, lane.first_next + lane.next_count):
        leads |= sim.following[row] == index
    return leads


@jit.inner
def _add_near(sim: Sim, count: int, x: float, z: float, reach: float, onward: int) -> int:
    """Lists the lanes that have a point within reach, or those of them that lead to a lane."""
    margin = reach + LONGEST_SEGMENT / 2
    for row in range(cell_of(z - margin), cell_of(z + margin) + 1):
        first, end = pieces_in_band(sim, sim.search.way_class, row, x - margin, x + margin)
        for index in range(first, end):
            piece = sim.pieces[index]
            for point in (sim.points[piece.point], sim.points[piece.point + 1]):
                is_near = (point.x - x) * (point.x - x) + (point.z - z) * (point.z - z) < reach * reach
                if is_near and (onward == NONE or _leads_to(sim, sim.lanes[piece.lane], onward)):
                    count = _add(sim, count, piece.lane)
    return count


@jit.inner
def is_cut_off(sim: Sim, reach: float) -> bool:
    """Whether the lanes within reach of the search's end are surely beyond all that it has labelled."""
    count, row = _add_near(sim, 0, sim.search.x, sim.search.z, reach, NONE), 0
    while row < count:
        index, row = sim.places[row].lane, row + 1
        lane = sim.lanes[index]
        point = sim.points[lane.first_point]
        count = _add(sim, _add(sim, count, lane.inner), lane.outer)
        count = _add_near(sim, count, point.x, point.z, JOINING, index)
    return count != NONE
