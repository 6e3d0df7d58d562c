"""Finds where a walker can go straight from its path: through no wall, parked car or lane of traffic."""

import numpy as np

from lanelife.kernel.agents.bands import band_codes, cell_of, pieces_in_band
from lanelife.kernel.agents.lines import first_from
from lanelife.kernel.agents.people_records import LONGEST_WALL, SQUARE
from lanelife.kernel.agents.slots import full_length
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lane_geometry import HEADROOM, lane_point, within
from lanelife.kernel.graph.records import NONE, RAIL, ROAD
from lanelife.kernel.parking.occupants import meets_parked_car
from lanelife.kernel.population.placing import nearest_stand
from lanelife.kernel.traffic.obstacles import half_width_of

BERTH = 0.5  # metres that a walker leaves to a lane's traffic, unless it is going to a vehicle there
WIDEST_TRAFFIC = 2.5
HEAD_HEIGHT = 2.0


@jit.inner
def walls_in_band(sim: Sim, row: int, west: float, east: float) -> tuple[int, int]:
    """The range of `sim.walls` whose middles are in a band."""
    first_code, last_code = band_codes(row, west, east)
    first = end = first_from(sim.wall_cells, first_code)
    while end < len(sim.walls) and sim.wall_cells[end] <= last_code:
        end += 1
    return first, end


@jit.inner
def _meets_wall(sim: Sim, x: float, y: float, z: float, to_x: float, to_z: float) -> bool:
    margin, dx, dz = LONGEST_WALL / 2, to_x - x, to_z - z
    for row in range(cell_of(min(z, to_z) - margin), cell_of(max(z, to_z) + margin) + 1):
        first, end = walls_in_band(sim, row, min(x, to_x) - margin, max(x, to_x) + margin)
        for index in range(first, end):
            wall = sim.walls[index]
            off_x, off_z = wall.x - x, wall.z - z
            across, side, facing = (
                dx * wall.dz - dz * wall.dx,
                dx * off_z - dz * off_x,
                off_x * wall.dz - off_z * wall.dx,
            )
            crosses = (side * (side + across) <= 0) & (facing * (facing - across) < 0)
            if crosses and wall.kind != SQUARE and wall.low - HEAD_HEIGHT < y < wall.high:
                return True
    return False


@jit.inner
def _meets_traffic(sim: Sim, x: float, y: float, z: float, to_x: float, to_z: float, berth: float) -> bool:
    shape, margin = sim.shape, LONGEST_SEGMENT / 2 + WIDEST_TRAFFIC
    length = max(np.sqrt((to_x - x) * (to_x - x) + (to_z - z) * (to_z - z)), 1e-6)
    shape.x, shape.z, shape.dx, shape.dz, shape.span = x, z, (to_x - x) / length, (to_z - z) / length, length
    for way_class in (ROAD, RAIL):
        for row in range(cell_of(min(z, to_z) - margin), cell_of(max(z, to_z) + margin) + 1):
            first, end = pieces_in_band(sim, way_class, row, min(x, to_x) - margin, max(x, to_x) + margin)
            for index in range(first, end):
                piece = sim.pieces[index]
                a, b = sim.points[piece.point], sim.points[piece.point + 1]
                if (
                    (min(a.x, b.x) > max(x, to_x) + WIDEST_TRAFFIC)
                    | (max(a.x, b.x) < min(x, to_x) - WIDEST_TRAFFIC)
                    | (min(a.z, b.z) > max(z, to_z) + WIDEST_TRAFFIC)
                    | (max(a.z, b.z) < min(z, to_z) - WIDEST_TRAFFIC)
                ):
                    continue
                span, reach = b.s - a.s, half_width_of(sim.lanes[piece.lane]) + berth
                low, high = within(a.x, a.z, (b.x - a.x) / span, (b.z - a.z) / span, span, shape, reach)
                if low <= high and abs(a.y + (b.y - a.y) * low / span - y) < HEADROOM:
                    return True
    return False


@jit.inner
def is_clear(sim: Sim, x: float, y: float, z: float, to_x: float, to_z: float, berth: float) -> bool:
    return not (
        _meets_wall(sim, x, y, z, to_x, to_z)
        or _meets_traffic(sim, x, y, z, to_x, to_z, berth)
        or meets_parked_car(sim, x, z, to_x, to_z, BERTH)
    )


@jit.inner
def path_near(
    sim: Sim, type_index: int, x: float, z: float, reach: float
) -> tuple[int, float, float, float, float]:
    """The nearest place on a path where a walker can stand: its lane or NONE, its `s`, and its x, y, z."""
    index, nose = nearest_stand(sim, type_index, x, z, 0.0, 0.0, reach, False)
    if index == NONE:
        return NONE, 0.0, x, 0.0, z
    s = nose - full_length(sim, type_index) / 2
    at_x, at_y, at_z, _, _ = lane_point(sim.lanes[index], sim.points, s)
    return index, s, at_x, at_y, at_z
