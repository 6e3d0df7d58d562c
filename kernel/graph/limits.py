"""The limits that keep a build's time and memory in proportion to its network.

Much of a build pairs up things that are near each other, so a crowded place costs the square of what is in
it, and a junction squares that again. Such a place is repaired. A network that is too much as a whole is
refused. The figures in the comments are the most that any of 17 real maps has, from a junction to a region.
"""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, blocks
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.cores import shared
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.grouping import numbered, tallied
from lanelife.kernel.graph.index import cell_codes

MAX_ARMS = 32  # of a junction; 14
MAX_WAY_POINTS = 500  # in a cell of the spatial index; 94
MAX_LANE_POINTS = 2000  # in a cell; 480
MAX_FEATURES = 64  # signals, stations or restrictions in a cell; 12
MAX_SUBCLASSES = 10_000
_POINTS_AT_ONCE = 1 << 17  # whose cells fit the cache


class Overcrowded(Exception):
    """Raised where places hold more than `limit` points or arms. The arrays have a row for each of those."""

    def __init__(self, place: Array, way: Array, xyz: Array, limit: int) -> None:
        self.place, self.way, self.xyz, self.limit = place, way, xyz, limit


def check_arms(junction: Array, way: Array, junction_xyz: Array) -> None:
    """Raises Overcrowded if a junction has too many arms. Each arm has a junction and a way."""
    arms = np.bincount(junction)
    if arms.max(initial=0) > MAX_ARMS:
        over = arms[junction] > MAX_ARMS
        raise Overcrowded(junction[over], way[over], junction_xyz[junction[over]], MAX_ARMS)


def check_points(limit: int, *parts: Lines, more: Sequence[Callable[[], Lines]] = ()) -> int:
    """Raises Overcrowded if a cell has too many points. Else counts the pairs of points that share a cell.

    Each of `more` makes some more lines, so that those need not all be in memory at once.
    """
    runs = [part.xyz[some] for part in parts for some in blocks(len(part.xyz), _POINTS_AT_ONCE)]
    _, points, _ = tallied([*shared(_tally, runs), *shared(lambda make: _tally(make().xyz), more)])
    if points.max(initial=0) > limit:
        lines = Lines.joined(*parts, *(make() for make in more))
        cell = numbered(cell_codes(lines.xyz))[1]
        over = points[cell] > limit
        raise Overcrowded(cell[over], lines.way[over], lines.xyz[over], limit)
    return int(points @ points)


def _tally(xyz: Array) -> tuple[Array, Array]:
    cells, cell = numbered(cell_codes(xyz))
    return cells.copy(), np.bincount(cell)


@frozen
class Budget:
    """What a whole network may come to: a fixed allowance, and more for each point that its ways have.

    So a small file cannot ask for more than a town's worth of work, and a real map of any size passes.
    """

    points: int

    def check_length(self, metres: float) -> None:
        self._check(metres / 1000, 50_000, 1, "km of lane")

    def check_crossings(self, count: int) -> None:
        self._check(count, 200_000, 1, "places where its ways cross")

    def check_lanes(self, count: int) -> None:
        self._check(count, 2_000_000, 10, "lanes and turns")

    def check_segment_pairs(self, count: int) -> None:
        self._check(count, 2_000_000, 32, "pairs of segments that touch")

    def check_point_pairs(self, count: int) -> None:
        self._check(count, 600_000_000, 4000, "pairs of lanes' points that are close together")

    def check_overlaps(self, count: int) -> None:
        self._check(count, 8_000_000, 50, "places where its lanes overlap")

    def _check(self, amount: float, allowance: int, per_point: int, what: str) -> None:
        if amount > allowance + per_point * self.points:
            raise InputError(
                f"the network is too large or too dense: it has over {int(amount):,} {what}, and the limit is"
                f" {allowance:,} plus {per_point:,} for each of its ways' {self.points:,} points"
            )
