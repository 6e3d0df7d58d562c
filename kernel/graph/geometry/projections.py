"""Projects points onto the lines that pass near them."""

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, as_indices
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.nearby import (
    BOX,
    LONGEST_BOX,
    Check,
    Grid,
    boxes_around,
    enclose_piece,
    grid_of,
    search,
    unlimited,
)
from lanelife.kernel.graph.vectors import dot, right_of
from lanelife.kernel.jit import Table, Tables

USUAL_PROJECTIONS = 16  # of a point
SHORT_SEGMENT = 36.0  # metres along x and z together
SQUARES_A_POINT, MOST_SIDE_BITS = 256, 11
_PROJECTION = np.dtype(
    [("point", "i8"), ("line", "i8"), ("segment", "i8"), ("share", "f8"), ("distance", "f8")]
)


@frozen(eq=False)
class Projections:
    """The nearest place on a line to a point, for each pair within reach, in order of line."""

    point: Array
    line: Array
    segment: Array
    share: Array
    distance: Array
    s: Array
    rightwards: Array  # how far the point is to the line's right
    xyz: Array
    heading: Array


_NO_PROJECTIONS = Projections(*np.zeros((3, 0), np.int64), *np.zeros((4, 0)), *np.zeros((2, 0, 3)))


class _Walk(Tables):
    box = Table(BOX, single=True)
    latest = Table("i8")  # each point's last projection
    found = Table(_PROJECTION)
    # Most segments are far from every point. Squares that wrap round say where one that is not may start.
    squares = Table([("per_metre", "f8"), ("side", "i8")], single=True)
    is_near = Table("?")


@jit.inner
def _square(walk: _Walk, x: float, z: float, east: int, south: int) -> int:
    per_metre, side = walk.squares.per_metre, walk.squares.side
    column, row = int(np.floor(x * per_metre)) + east, int(np.floor(z * per_metre)) + south
    return (row & side - 1) * side + (column & side - 1)


@jit.inner
def _keep(walk: _Walk, count: int, point: int, line: int, segment: int, share: float, distance: float) -> int:
    if walk.latest[point] < 0 or walk.found[walk.latest[point]].line != line:
        walk.latest[point], walk.found[count].distance = count, np.inf
        count += 1
    projection = walk.found[walk.latest[point]]
    if distance < projection.distance:
        projection.point, projection.line, projection.segment, projection.share, projection.distance = (
            point,
            line,
            segment,
            share,
            distance,
        )
    return count


@jit.entry
def _walk(
    walk: _Walk, grid: Grid, points: Array, xyz: Array, first: Array, lines: Array, reach: Array
) -> int:
    count = 0
    for point in range(len(points)):
        for south in range(-1, 2):
            for east in range(-1, 2):
                walk.is_near[_square(walk, points[point, 0], points[point, 2], east, south)] = True
    for row in range(len(lines)):
        for segment in range(first[lines[row]], first[lines[row] + 1] - 1):
            x, z = xyz[segment, 0], xyz[segment, 2]
            dx, dz = xyz[segment + 1, 0] - x, xyz[segment + 1, 2] - z
            if abs(dx) + abs(dz) < SHORT_SEGMENT and not walk.is_near[_square(walk, x, z, 0, 0)]:
                continue
            pieces = int((abs(dx) + abs(dz)) / LONGEST_BOX) + 1
            for piece in range(pieces):
                enclose_piece(walk.box, x, z, dx, dz, piece, pieces)
                for place in range(search(grid, walk.box, -1)):
                    point = grid.found[place]
                    off_x, off_z = points[point, 0] - x, points[point, 2] - z
                    share = min(max((off_x * dx + off_z * dz) / max(dx * dx + dz * dz, 1e-18), 0.0), 1.0)
                    off_x, off_z = off_x - dx * share, off_z - dz * share
                    distance = np.sqrt(off_x * off_x + off_z * off_z)
                    if distance <= reach[row] and count < len(walk.found):
                        count = _keep(walk, count, point, lines[row], segment, share, distance)
    return count


def _nearest(lines: Lines, among: Array, points: Array, reach: Array, check: Check) -> Array:
    grid, room = grid_of(boxes_around(points, points, reach.max())), USUAL_PROJECTIONS * len(points)
    side = 1 << min((SQUARES_A_POINT * len(points)).bit_length() // 2, MOST_SIDE_BITS)
    while True:
        walk = _Walk(latest=np.full(len(points), -1), found=np.empty(room, _PROJECTION))
        walk.squares[0] = 1 / (reach.max() + SHORT_SEGMENT + 1), side
        walk.is_near = np.zeros(side * side, bool)
        count = _walk(walk, grid, points, lines.xyz, lines.first, among, reach)
        if count < room:
            return walk.found[:count]
        check(count)
        room *= 4


def project_points(
    lines: Lines, points: Array, reach: Array | float, among: Array | None = None, check: Check = unlimited
) -> Projections:
    """Projects each point onto every line within reach of it.

    `among` names the lines to try, if not all. Each may have its own reach.
    """
    among = np.arange(len(lines)) if among is None else as_indices(among)
    if not len(points) or not len(among):
        return _NO_PROJECTIONS
    found = _nearest(lines, among, points, np.full(len(among), reach, np.float64), check)
    point, line, segment, share, distance = (found[name].copy() for name in found.dtype.fields or ())
    xyz, heading = lines.between(segment, share), lines.heading(segment)
    rightwards = dot(points.take(point, axis=0) - xyz, right_of(heading))
    s = lines.s[segment] + share * lines.step(segment)
    return Projections(point, line, segment, share, distance, s, rightwards, xyz, heading)
