"""The compiled part of questions about routes: from one place to another, and what is so far by road."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.lane_geometry import lane_point, segment_at
from lanelife.kernel.graph.records import NONE, TUNNEL
from lanelife.kernel.guidance.ends import AFTER_JUNCTION, BEFORE_JUNCTION, find_ends, set_traveller
from lanelife.kernel.guidance.search import begin_search, run_search, settle_nearby, start_from, trace

Place = tuple[float, float, float, float, float]  # x, y, z, dx, dz


@jit.inner
def _look_up_starts(sim: Sim, type_index: int, start: Place) -> None:
    set_traveller(sim, type_index)
    sim.search.starts = find_ends(sim, sim.starts, start, AFTER_JUNCTION, False)


@jit.inner
def _search(sim: Sim) -> bool:
    for row in range(sim.search.starts):
        start_from(sim, sim.starts[row].lane, sim.starts[row].s, sim.starts[row].seconds, NONE)
    return run_search(sim, len(sim.lanes))


@jit.entry
def find_route(sim: Sim, type_index: int, start: Place, end: Place) -> int:
    """Searches for a route, and returns the most points that it may have: none if there is no route."""
    _look_up_starts(sim, type_index, start)
    sim.search.ends = find_ends(sim, sim.ends, end, BEFORE_JUNCTION, False)
    begin_search(sim)
    if not (sim.search.ends and (_search(sim) or settle_nearby(sim, end))):
        return 0
    sim.search.trail, points = trace(sim), 2
    for place in range(sim.search.trail):
        points += sim.lanes[sim.trail[place]].point_count
    return points


@jit.entry
def draw_route(sim: Sim, out: Array) -> int:
    """Writes the points of the route that was last found, and counts them."""
    search, count, start = sim.search, 1, 0.0
    if not len(out):
        return 0
    first = sim.lanes[sim.trail[search.trail - 1]]
    for row in range(search.starts):
        start = sim.starts[row].s if sim.starts[row].link == first.link else start
    out[0, 0], out[0, 1], out[0, 2], _, _ = lane_point(first, sim.points, start)
    for place in range(search.trail - 1, -1, -1):
        lane = sim.lanes[sim.trail[place]]
        for row in range(lane.first_point, lane.first_point + lane.point_count):
            point = sim.points[row]
            if point.s > start and (place or point.s < search.s):
                out[count, 0], out[count, 1], out[count, 2], count = point.x, point.y, point.z, count + 1
        start = 0.0
    out[count, 0], out[count, 1], out[count, 2], _, _ = lane_point(
        sim.lanes[search.lane], sim.points, search.s
    )
    return count + 1


@jit.entry
def find_places(sim: Sim, type_index: int, start: Place, metres: float, out: Array) -> int:
    """Writes x, y, z, dx, dz and the speed limit of the places in the open that are so far by road."""
    _look_up_starts(sim, type_index, start)
    begin_search(sim)
    sim.search.ends, sim.search.pace, sim.search.limit, count = 0, 0.0, metres, 0
    _search(sim)
    for row in range(sim.search.trail):
        lane, s = sim.lanes[sim.places[row].lane], sim.places[row].s
        out[count, 0], out[count, 1], out[count, 2], out[count, 3], out[count, 4] = lane_point(
            lane, sim.points, s
        )
        out[count, 5] = lane.speed
        count += not sim.points[segment_at(lane, sim.points, s)].flags & TUNNEL
    return count
