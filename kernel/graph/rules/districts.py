"""Deals a large graph's lanes into districts, so that each can be searched for overlaps by itself.

Only one district's swept paths need then be in memory, and several cores can share the work.
"""

from typing import NamedTuple

import numpy as np

from lanelife.kernel.arrays import Array, blocks, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.cores import shared
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.rules.swept_paths import reaches

POINTS_A_DISTRICT, MOST_DISTRICTS = 250_000, 63  # a district is one bit of a number
SQUARE, SIDE = 64.0, 1024  # metres, and squares before the grid wraps round
SEGMENTS_A_BOX, LANES_AT_ONCE = 4, 1 << 16


class Districts(NamedTuple):
    """Which district each lane is in, and which ones its traffic may reach."""

    size: int  # how many there are
    own: Array  # for each lane that is not a path
    near: Array  # for each lane, a bit for each district


@jit.entry
def _visit(lanes: Array, points: Array, reach: Array, squares: Array, bits: Array, marks: bool) -> None:
    """Marks the squares that each lane reaches with its bits, or else gives it the bits of those squares."""
    for index in range(len(lanes)):
        lane, found = lanes[index], bits[index]
        last = lane.first_point + lane.point_count - 1
        for first in range(lane.first_point, last, SEGMENTS_A_BOX):
            west = east = points[first].x
            north = south = points[first].z
            for point in range(first + 1, min(first + SEGMENTS_A_BOX, last) + 1):
                x, z = points[point].x, points[point].z
                west, east, north, south = min(west, x), max(east, x), min(north, z), max(south, z)
            left, right = np.floor((west - reach[index]) / SQUARE), np.floor((east + reach[index]) / SQUARE)
            top, bottom = np.floor((north - reach[index]) / SQUARE), np.floor((south + reach[index]) / SQUARE)
            for row in range(int(top), int(bottom) + 1):
                for column in range(int(left), int(right) + 1):
                    square = (row & SIDE - 1) * SIDE + (column & SIDE - 1)
                    if marks:
                        squares[square] |= found
                    else:
                        found |= squares[square]
        bits[index] = found


def find_districts(lanes: Array, points: Array, design_vehicles: DesignVehicles) -> Districts:
    roads = lanes[: r.count_driven(lanes)]
    size = min(len(points) // POINTS_A_DISTRICT + 1, MOST_DISTRICTS) if len(roads) else 1
    if size == 1:
        nothing = np.zeros(0, np.int64)
        _visit(lanes[:0], points, np.zeros(0), nothing, nothing, True)  # compiles it with the rest
        return Districts(1, np.zeros(len(roads), np.int64), np.ones(len(lanes), np.int64))
    # Junctions that are near on the map are near in their table.
    junction = roads["junction"].copy()
    before = starts(np.bincount(junction, roads["point_count"]))
    own = (before * size // before[-1])[junction]
    reach = reaches(lanes, design_vehicles)
    squares, near = np.zeros(SIDE * SIDE, np.int64), np.zeros(len(lanes), np.int64)
    _visit(roads, points, reach, squares, 1 << own, True)
    shared(
        lambda some: _visit(lanes[some], points, reach[some], squares, near[some], False),
        blocks(len(lanes), LANES_AT_ONCE),
    )
    return Districts(size, own, near)
