"""The spatial index: every open lane's segments, by class of way and then by their middle's cell."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, run_starts
from lanelife.kernel.graph.lines import Lines

CELL = 32.0
LONGEST_SEGMENT = 24.0
CELL_BITS = 24
CELL_BIAS = 1 << (CELL_BITS - 1)
PIECE = np.dtype([("lane", "i4"), ("point", "i4")])


def index_segments(lanes: Array, lines: Lines) -> tuple[Array, Array, Array]:
    """The cells' codes, where each cell's pieces start, and the pieces."""
    segment = lines.segments[(lanes["flags"] & r.CLOSED == 0)[lines.owner[lines.segments]]]
    lane = lines.owner[segment]
    column, row = (
        np.floor((lines.xyz[segment, axis] + lines.xyz[segment + 1, axis]) / 2 / CELL).astype(np.int64)
        + CELL_BIAS
        for axis in (0, 2)
    )
    code = (lanes["way_class"].astype(np.int64)[lane] << CELL_BITS | row) << CELL_BITS | column
    order = np.argsort(code, kind="stable")
    pieces = np.zeros(len(order), PIECE)
    pieces["lane"], pieces["point"] = lane[order], segment[order]
    first = np.flatnonzero(run_starts(code[order]))
    return code[order[first]], np.r_[first, len(order)], pieces
