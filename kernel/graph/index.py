"""The spatial index: every open lane's segments, by class of way and then by their middle's cell."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, run_starts, stable_order, starts
from lanelife.kernel.graph.lines import Lines

CELL = 32.0
LONGEST_SEGMENT = 24.0
CELL_BITS = 24
CELL_BIAS = 1 << (CELL_BITS - 1)
PIECE = np.dtype([("lane", "i4"), ("point", "i4")])


def index_segments(lanes: Array, lines: Lines) -> tuple[Array, Array, Array]:
    """The cells' codes, where each cell's pieces start, and the pieces."""
    parts = [
        _cells(lanes[some], block, some.start, lines.first[some.start]) for some, block in lines.blocks()
    ]
    code, pieces = (np.concatenate(column) for column in zip(*parts, strict=True))
    del parts
    # Neighbouring pieces mostly share a cell, so the runs are ranked, and not the pieces.
    runs = np.flatnonzero(run_starts(code))
    cells, rank = np.unique(code[runs], return_inverse=True)
    rank = np.repeat(rank, np.diff(runs, append=len(code)))
    return cells, starts(np.bincount(rank, minlength=len(cells))), pieces.take(stable_order(rank))


def _cells(lanes: Array, lines: Lines, first_lane: int, first_point: int) -> tuple[Array, Array]:
    segment = lines.segments[(lanes["flags"] & r.CLOSED == 0)[lines.owner[lines.segments]]]
    lane = lines.owner[segment]
    middle = (lines.point(segment) + lines.point(segment + 1)) / 2
    column, row = (np.floor(middle[:, axis] / CELL).astype(np.int64) + CELL_BIAS for axis in (0, 2))
    pieces = np.zeros(len(segment), PIECE)
    pieces["lane"], pieces["point"] = lane + first_lane, segment + first_point
    return (lanes["way_class"].astype(np.int64)[lane] << CELL_BITS | row) << CELL_BITS | column, pieces
