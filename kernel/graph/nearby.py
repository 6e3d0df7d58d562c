"""Finds what lies near what, while the graph is being built."""

from itertools import product
from pathlib import Path

import numpy as np
from attrs import frozen

from lanelife.kernel.graph.arrays import Array, blocks, dot, expand, least, norm, right_of
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.jit import Compiler

_HERE = Path(__file__).parent
jit = Compiler(*(_HERE / f"{name}.py" for name in ("nearby", "records", "chains", "sweeps", "conflicts")))

CELL = 16.0
LONGEST_BOX = 128.0
FEW_POINTS, COARSE_SIDE, COARSE_SEGMENT = 16, 1024, 30.0


@jit.inner
def cell_span(low: float, high: float) -> range:
    return range(int(np.floor(low / CELL)), int(np.floor(high / CELL)) + 1)


@jit.inner
def bucket(column: int, row: int, side: int) -> int:
    """The grid wraps round, so its size follows the number of boxes and not the extent of the map."""
    return (row & (side - 1)) * side + (column & (side - 1))


@jit.inner
def boxes_touch(a: Array, i: int, b: Array, j: int) -> bool:
    return (a[i, 0] <= b[j, 2]) & (b[j, 0] <= a[i, 2]) & (a[i, 1] <= b[j, 3]) & (b[j, 1] <= a[i, 3])


@jit.inner
def is_first_shared_cell(a: Array, i: int, b: Array, j: int, column: int, row: int) -> bool:
    x, z = max(a[i, 0], b[j, 0]), max(a[i, 1], b[j, 1])
    return (np.floor(x / CELL) == column) & (np.floor(z / CELL) == row)


@jit.entry
def _bin(boxes: Array, side: int, ends: Array, items: Array) -> None:
    for box in range(len(boxes)):
        for row in cell_span(boxes[box, 1], boxes[box, 3]):
            for column in cell_span(boxes[box, 0], boxes[box, 2]):
                at = bucket(column, row, side) + 1
                if len(items):
                    items[ends[at]] = box
                ends[at] += 1


def binned(boxes: Array) -> tuple[int, Array, Array]:
    """Rows [x0, z0, x1, z1] in a grid: its side, where each bucket starts, and the buckets' boxes."""
    side = 1 << min(max(len(boxes).bit_length() // 2, 6), 11)
    counts = np.zeros(side * side + 1, np.int64)
    _bin(boxes, side, counts, np.zeros(0, np.int32))
    first, items = np.cumsum(counts) - counts, np.zeros(counts.sum(), np.int32)
    _bin(boxes, side, first, items)
    return side, first, items


@jit.entry
def _pairs(asked: Array, boxes: Array, side: int, first: Array, items: Array, out: Array) -> int:
    found = 0
    for i in range(len(asked)):
        for row in cell_span(asked[i, 1], asked[i, 3]):
            for column in cell_span(asked[i, 0], asked[i, 2]):
                at = bucket(column, row, side)
                for item in range(first[at], first[at + 1]):
                    j = items[item]
                    if boxes_touch(asked, i, boxes, j) and is_first_shared_cell(
                        asked, i, boxes, j, column, row
                    ):
                        if found < len(out):
                            out[found, 0], out[found, 1] = i, j
                        found += 1
    return found


def touching(asked: Array, boxes: Array) -> tuple[Array, Array]:
    """Every pair of an asked box and a box that it touches."""
    grid, room = binned(boxes), 8 * len(asked)
    while True:
        out = np.empty((room, 2), np.int64)
        room = _pairs(asked, boxes, *grid, out)
        if room <= len(out):
            return out[:room, 0], out[:room, 1]


def boxes_around(a: Array, b: Array, margin: Array | float) -> Array:
    boxes = np.empty((len(a), 4))
    for column, axis in enumerate((0, 2)):
        boxes[:, column] = np.minimum(a[:, axis], b[:, axis]) - margin
        boxes[:, column + 2] = np.maximum(a[:, axis], b[:, axis]) + margin
    return boxes


def segment_boxes(lines: Lines, segments: Array) -> tuple[Array, Array]:
    """Boxes, and the segment of each. A long segment has several, as one would cover a whole town."""
    counts = np.ceil(lines.step[segments] / LONGEST_BOX).astype(np.int64)
    if (counts > 1).any():
        row, place = expand(counts)
        ends = (lines.between(segments[row], (place + end) / counts[row]) for end in (0, 1))
        return boxes_around(next(ends), next(ends), 1e-6), segments[row]
    boxes = np.empty((len(segments), 4))
    for some in blocks(len(segments)):
        boxes[some] = boxes_around(lines.point(segments[some]), lines.point(segments[some] + 1), 0.0)
    return boxes, segments


@frozen(eq=False)
class Feet:
    """For pairs of a point and a line near it, the nearest place on the line."""

    point: Array
    line: Array
    segment: Array
    share: Array
    s: Array
    xyz: Array
    distance: Array
    rightwards: Array  # how far the point is to the line's right


def _in_the_neighbourhood(lines: Lines, segments: Array, points: Array, reach: float) -> Array:
    """Drops the segments that are plainly far from every point, by a coarse grid that wraps round."""
    size = max(reach + COARSE_SEGMENT, CELL)
    marked = np.zeros((COARSE_SIDE, COARSE_SIDE), bool)

    def cells(xyz: Array) -> list[Array]:
        return [np.floor(xyz[:, axis] / size).astype(np.int64) for axis in (0, 2)]

    column, row = cells(points)
    for across, down in product((-1, 0, 1), repeat=2):
        marked[(column + across) % COARSE_SIDE, (row + down) % COARSE_SIDE] = True
    kept = lines.step[segments] > COARSE_SEGMENT - 1
    for some in blocks(len(segments)):
        column, row = cells(lines.point(segments[some]))
        kept[some] |= marked[column & COARSE_SIDE - 1, row & COARSE_SIDE - 1]
    return segments[kept]


def feet(lines: Lines, points: Array, reach: float) -> Feet:
    segments = lines.segments if len(points) else lines.segments[:0]
    if len(points) * FEW_POINTS < len(segments):
        segments = _in_the_neighbourhood(lines, segments, points, reach)
    around, segments = segment_boxes(lines, segments)
    point, found = touching(boxes_around(points, points, reach), around)
    segment = segments[found]
    at = points.take(point, axis=0)
    heading, offset = lines.heading(segment), at - lines.point(segment)
    share = np.clip(dot(offset, heading) / lines.step[segment], 0, 1)
    xyz = lines.between(segment, share)
    distance = norm(at - xyz)
    near = np.flatnonzero(distance <= reach)
    best = near[least(point[near] * len(lines) + lines.owner[segment[near]], distance[near])]
    segment, share = segment[best], share[best]
    s = lines.s[segment] + share * lines.step[segment]
    rightwards = dot(offset[best], right_of(heading[best]))
    return Feet(point[best], lines.owner[segment], segment, share, s, xyz[best], distance[best], rightwards)
