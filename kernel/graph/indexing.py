"""Builds the spatial index, and measures its pieces."""

import numpy as np

from lanelife.kernel.arrays import Array, aligned_zeros, blocks, ranks, starts
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.grouping import numbered, tallied
from lanelife.kernel.graph.index import CELL_BITS, PIECE, cell_at
from lanelife.kernel.graph.records import CLOSED

LANES_AT_ONCE = 1 << 14  # whose cells fit the cache


@jit.entry
def _find_cells(lanes: Array, points: Array, codes: Array) -> int:
    count = 0
    for index in range(len(lanes)):
        lane = lanes[index]
        for segment in range(0 if lane.flags & CLOSED else lane.point_count - 1):
            a, b = points[lane.first_point + segment], points[lane.first_point + segment + 1]
            cell = cell_at((a.x + b.x) / 2, (a.z + b.z) / 2)
            codes[count] = np.int64(lane.way_class) << 2 * CELL_BITS | cell
            count += 1
    return count


@jit.entry
def _deal(lanes: Array, base: int, cell: Array, free: Array, pieces: Array) -> None:
    count = 0
    for index in range(len(lanes)):
        lane = lanes[index]
        for segment in range(0 if lane.flags & CLOSED else lane.point_count - 1):
            piece = pieces[free[cell[count]]]
            piece.lane, piece.point = base + index, lane.first_point + segment
            free[cell[count]] += 1
            count += 1


def index_segments(lanes: Array, points: Array) -> tuple[Array, Array, Array]:
    """Builds the index: the cells' codes, where each cell's pieces start, and the pieces."""
    parts, found, placed = blocks(len(lanes), LANES_AT_ONCE), [], []
    for some in parts:
        codes = np.empty(lanes["point_count"][some].sum(), np.int64)
        own, cell = numbered(codes[: _find_cells(lanes[some], points, codes)])
        found.append((own.copy(), np.bincount(cell)))
        placed.append(cell.astype(np.int32))
    cells, counts, numbers = tallied(found)
    by_code = np.argsort(cells)
    first, rank = starts(counts[by_code]), ranks(by_code)
    free, pieces = first.copy(), aligned_zeros(first[-1], PIECE)
    for some, number, cell in zip(parts, numbers, placed, strict=True):
        _deal(lanes[some], some.start, rank[number].take(cell), free, pieces)
    return cells[by_code], first, pieces


@jit.entry
def add_up_lengths(pieces: Array, points: Array, counted: Array, totals: Array) -> None:
    """Runs `totals` on from its first row, by the length of each piece that is `counted`."""
    total = totals[0]
    for row in range(len(pieces)):
        piece = pieces[row]
        if counted[row]:
            total += points[piece.point + 1].s - points[piece.point].s
        totals[row + 1] = total
