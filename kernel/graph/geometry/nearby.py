"""A spatial hash of boxes, to find what lies near what while the graph is being built."""

from collections.abc import Callable

import numpy as np

from lanelife.kernel.arrays import Array, as_indices
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.jit import Row, Table, Tables

UNITS_A_METRE, CELL_SHIFT = 128.0, 11  # cells of 16 m
LONGEST_BOX = 128.0
FEWEST_SIDE_BITS, MOST_SIDE_BITS, BUCKETS_A_CELL, SAMPLE = 6, 11, 4, 64
USUAL_PAIRS = 8  # of a box
BOX = np.dtype([(name, "i4") for name in ("x0", "z0", "x1", "z1")])
CELL_END = (1 << CELL_SHIFT) - 1
# A box's part in one cell is six numbers in one word, each with a spare bit above it. One subtraction then
# compares them all with another's, and clears the spare bit of each that is too great.
_FIELD = CELL_SHIFT + 1
_SPARE_BITS = sum(
    1 << bit for bit in (*range(_FIELD - 1, 4 * _FIELD, _FIELD), 4 * _FIELD + 1, 4 * _FIELD + 3)
)
_ITEM = np.dtype([("part", "i8"), ("box", "i4"), ("lap", "u4")])


Check = Callable[[int], None]
"""Told how many pairs a search has found before it makes room for more. It may raise, to end the search."""


def unlimited(pairs: int) -> None:
    """The `Check` of a search whose size is bounded already."""


class Grid(Tables):
    """Boxes in square cells.

    It wraps round, so its size follows the number of boxes and not the extent of the map.
    """

    shape = Table([("side", "i8")], single=True)
    boxes = Table(BOX)
    first = Table("i4")  # where each bucket starts in `items`
    items = Table(_ITEM)
    found = Table("i4")  # by the last search


@jit.inner
def enclose(box: Row, x0: float, z0: float, x1: float, z1: float, margin: float) -> None:
    box.x0, box.x1 = (
        np.floor((min(x0, x1) - margin) * UNITS_A_METRE),
        np.floor((max(x0, x1) + margin) * UNITS_A_METRE),
    )
    box.z0, box.z1 = (
        np.floor((min(z0, z1) - margin) * UNITS_A_METRE),
        np.floor((max(z0, z1) + margin) * UNITS_A_METRE),
    )


@jit.inner
def enclose_piece(box: Row, x: float, z: float, dx: float, dz: float, piece: int, pieces: int) -> None:
    """Encloses one of the equal pieces of a segment."""
    start, end = piece / pieces, (piece + 1) / pieces
    enclose(box, x + dx * start, z + dz * start, x + dx * end, z + dz * end, 0.0)


@jit.entry
def _enclose_each(a: Array, b: Array, margin: float, boxes: Array) -> None:
    for row in range(len(boxes)):
        enclose(boxes[row], a[row, 0], a[row, 2], b[row, 0], b[row, 2], margin)


def boxes_around(a: Array, b: Array, margin: float) -> Array:
    boxes = np.empty(len(a), BOX)
    _enclose_each(a, b, margin, boxes)
    return boxes


@jit.entry
def _enclose_segments(xyz: Array, segments: Array, counts: Array, boxes: Array) -> None:
    at = 0
    for row in range(len(segments)):
        start = segments[row]
        x, z, end_x, end_z = xyz[start, 0], xyz[start, 2], xyz[start + 1, 0], xyz[start + 1, 2]
        for piece in range(counts[row]):
            enclose_piece(boxes[at], x, z, end_x - x, end_z - z, piece, counts[row])
            at += 1


def segment_boxes(lines: Lines, segments: Array) -> tuple[Array, Array]:
    """Boxes around segments, and the segment of each.

    A long segment has several, as one would cover a whole town.
    """
    counts = np.ceil(lines.step(segments) / LONGEST_BOX).astype(np.int64)
    boxes = np.empty(counts.sum(), BOX)
    _enclose_segments(lines.xyz, as_indices(segments), counts, boxes)
    return boxes, segments if len(boxes) == len(segments) else segments.repeat(counts)


@jit.inner
def _bucket(side: int, column: int, row: int) -> int:
    """The bucket that a cell falls in.

    Each time round has its own offset, or a long straight road would fill one row of buckets.
    """
    offset = ((column & -side) * 0x9E3779B1 + (row & -side) * 0x85EBCA77) >> 20
    return ((row + offset) & (side - 1)) * side + ((column + (offset >> MOST_SIDE_BITS)) & (side - 1))


@jit.inner
def _lap(column: int, row: int) -> int:
    """A number that tells apart the cells that share a bucket."""
    return (column >> FEWEST_SIDE_BITS & 0xFFFF) << 16 | row >> FEWEST_SIDE_BITS & 0xFFFF


@jit.inner
def _axis(low: int, high: int, cell: int, is_asked: bool) -> int:
    """One axis of a box's part in a cell. It meets an asked one if none of its numbers is greater.

    A pair counts only in the cell where its overlap starts, so one of the two must start there.
    """
    low, high = low - (cell << CELL_SHIFT), min(high - (cell << CELL_SHIFT), CELL_END)
    near, far = (high, max(low, 0)) if is_asked else (max(low, 0), high)
    return near | CELL_END - far << _FIELD | int((low < 0) != is_asked) << 4 * _FIELD


@jit.inner
def _part(box: Row, column: int, row: int, is_asked: bool) -> int:
    across, down = _axis(box.x0, box.x1, column, is_asked), _axis(box.z0, box.z1, row, is_asked)
    return across | (down & (1 << 2 * _FIELD) - 1) << 2 * _FIELD | down >> 4 * _FIELD << 4 * _FIELD + 2


@jit.entry
def _bin(grid: Grid) -> None:
    """Counts each bucket's boxes into `first`, one place late, and lists them once `items` has room."""
    side, first, items = grid.shape.side, grid.first, grid.items
    for index in range(len(grid.boxes)):
        box = grid.boxes[index]
        for row in range(box.z0 >> CELL_SHIFT, (box.z1 >> CELL_SHIFT) + 1):
            for column in range(box.x0 >> CELL_SHIFT, (box.x1 >> CELL_SHIFT) + 1):
                at = _bucket(side, column, row) + 1
                if len(items):
                    item = items[first[at]]
                    item.part, item.box, item.lap = _part(box, column, row, False), index, _lap(column, row)
                first[at] += 1


def _side(boxes: Array) -> int:
    """Chooses the grid's width in buckets.

    It is enough that distant cells seldom share one, but no more than the boxes cover.
    """
    sample = boxes[:: len(boxes) // SAMPLE + 1].view((np.int32, 4)) >> CELL_SHIFT
    cells = (sample[:, 2:] - sample[:, :2] + 1).prod(axis=1).sum() * len(boxes) // max(len(sample), 1)
    across = np.ptp(sample.reshape(-1, 2), axis=0).max() if len(boxes) else 0
    bits = min(int(BUCKETS_A_CELL * cells).bit_length() // 2, int(across).bit_length(), MOST_SIDE_BITS)
    return 1 << max(bits, FEWEST_SIDE_BITS)


def grid_of(boxes: Array) -> Grid:
    side = _side(boxes)
    grid = Grid(
        boxes=boxes, first=np.zeros(side * side + 1, np.int32), found=np.empty(len(boxes) + 1, np.int32)
    )
    grid.shape["side"] = side
    _bin(grid)
    grid.items = np.empty(grid.first.sum(), _ITEM)
    grid.first[1:] = grid.first[:-1].cumsum(dtype=np.int32)
    _bin(grid)
    return grid


@jit.inner
def search(grid: Grid, box: Row, after: int) -> int:
    """Lists in `found` the boxes that touch this one and come after an index, and counts them."""
    count, side, first, items, found = 0, grid.shape.side, grid.first, grid.items, grid.found
    for row in range(box.z0 >> CELL_SHIFT, (box.z1 >> CELL_SHIFT) + 1):
        for column in range(box.x0 >> CELL_SHIFT, (box.x1 >> CELL_SHIFT) + 1):
            at, lap = _bucket(side, column, row), _lap(column, row)
            place, low, asked = first[at + 1] - 1, first[at], _part(box, column, row, True) | _SPARE_BITS
            while place >= low and items[place].box > after:
                item = items[place]
                # No branch, as nothing could predict it.
                meets = (~(asked - item.part) & _SPARE_BITS | item.lap ^ lap) == 0
                found[count] = item.box
                count, place = count + meets, place - 1
    return count


@jit.entry
def _pairs(grid: Grid, asked: Array, out: Array) -> int:
    count = 0
    for index in range(len(asked)):
        for place in range(search(grid, asked[index], -1)):
            if count < out.shape[1]:
                out[0, count], out[1, count] = index, grid.found[place]
            count += 1
    return count


def touching(asked: Array, boxes: Array, check: Check = unlimited) -> tuple[Array, Array]:
    """Every pair of an asked box and a box that it touches, to within a centimetre."""
    grid, room = grid_of(boxes), USUAL_PAIRS * len(asked)
    while True:
        out = np.empty((2, room), np.int64)
        room = _pairs(grid, asked, out)
        check(room)
        if room <= out.shape[1]:
            return out[0, :room], out[1, :room]
