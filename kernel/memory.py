"""Arrays for tables that are read at random, where every cache line costs a wait."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanelife.kernel.jit import CACHE_LINE


def aligned_zeros(rows: int, row: DTypeLike) -> NDArray[Any]:
    """NumPy's own start 16 bytes into a line, so that a row of one line lies on two."""
    size = rows * np.dtype(row).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(row)
