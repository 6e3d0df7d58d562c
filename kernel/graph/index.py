"""The spatial index of a graph: every open lane's segments, called pieces, by class of way and by cell."""

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.compiled import jit

CELL = 32.0
LONGEST_SEGMENT = 24.0
CELL_BITS = 24
CELL_BIAS = 1 << (CELL_BITS - 1)
PIECE = np.dtype([("lane", "i4"), ("point", "i4")])


@jit.inner
def cell_at(x: float, z: float) -> int:
    return int(np.floor(z / CELL)) + CELL_BIAS << CELL_BITS | int(np.floor(x / CELL)) + CELL_BIAS


@jit.entry
def _find_cells(xyz: Array, codes: Array) -> None:
    for row in range(len(codes)):
        codes[row] = cell_at(xyz[row, 0], xyz[row, 2])


def cell_codes(xyz: Array) -> Array:
    """The cell that each place is in, with no class of way."""
    _find_cells(xyz, codes := np.empty(len(xyz), np.int64))
    return codes
