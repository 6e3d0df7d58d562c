"""Builds the spatial index, and measures its pieces."""

import numpy as np

from lanelife.kernel.arrays import Array, aligned_zeros, blocks, ranks, starts
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.grouping import AHEAD, numbered, tallied
from lanelife.kernel.graph.index import CELL_BITS, PIECE, cell_at
from lanelife.kernel.graph.records import CLOSED
from lanelife.kernel.jit import prefetch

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
    parts = blocks(len(lanes), LANES_AT_ONCE)
    cells, first, places = _survey([lanes[some] for some in parts], points)
    free, pieces = first.copy(), aligned_zeros(first[-1], PIECE)
    for some, (own, cell) in zip(parts, places, strict=True):
        _deal(lanes[some], some.start, own.take(cell), free, pieces)
    return cells, first, pieces


def _survey(parts: list[Array], points: Array) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """The cells and where their pieces start; and for each part, its cells and which of them each piece is
    in.
    """
    found, placed = [], []
    for lanes in parts:
        codes = np.empty(lanes["point_count"].sum(), np.int64)
        own, cell = numbered(codes[: _find_cells(lanes, points, codes)])
        found.append((own.copy(), np.bincount(cell).astype(np.int32)))
        placed.append(cell.astype(np.min_scalar_type(len(own))))
    cells, counts, numbers = tallied(found)
    by_code = np.argsort(cells)
    rank = ranks(by_code).astype(np.int32)
    return cells[by_code], starts(counts[by_code]), [*zip(map(rank.take, numbers), placed, strict=True)]


@jit.entry
def add_up_lengths(pieces: Array, points: Array, counted: Array, totals: Array) -> None:
    """Runs `totals` on from its first row, by the length of each piece whose lane is `counted`."""
    total = totals[0]
    for row in range(len(pieces)):
        piece = pieces[row]
        prefetch(points, pieces[min(row + AHEAD, len(pieces) - 1)].point)
        if counted[piece.lane]:
            total += points[piece.point + 1].s - points[piece.point].s
        totals[row + 1] = total
