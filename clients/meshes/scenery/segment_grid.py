"""Finds the segments that may pass near each of many points."""

import numpy as np

from lanelife.clients.meshes.primitives import Array, ranks

CELL = 6.0  # m
ROW_SPAN = 1 << 32


class SegmentGrid:
    """Lists in square cells the segments that come within their `reach`. Places are rows of [x, z]."""

    def __init__(self, start: Array, end: Array, reach: Array) -> None:
        # In pieces, or a long diagonal would fill the square of its length.
        counts = (np.hypot(*(end - start).T) // (2 * CELL)).astype(int) + 1
        segment, rank = ranks(counts)
        step = ((end - start) / counts[:, None])[segment]
        middle, half = start[segment] + step * (rank[:, None] + 0.5), abs(step) / 2 + reach[segment, None]
        low = _cells(middle - half)
        columns, rows = (_cells(middle + half) - low + 1).T
        piece, place = ranks(columns * rows)
        codes = _codes(low)[piece] + place // rows[piece] * ROW_SPAN + place % rows[piece]
        order = np.argsort(codes, kind="stable")
        codes, segments = codes[order], segment[piece[order]]
        is_new = (np.diff(codes, prepend=0) != 0) | (np.diff(segments, prepend=-1) != 0)
        self._codes, self._segments = codes[is_new], segments[is_new]

    def pairs(self, spots: Array) -> tuple[Array, Array]:
        """Each spot's index, with each segment of its cell."""
        codes = _codes(_cells(spots))
        first = self._codes.searchsorted(codes)
        spot, rank = ranks(self._codes.searchsorted(codes, "right") - first)
        return spot, self._segments[first[spot] + rank]


def _cells(spots: Array) -> Array:
    return np.floor(spots / CELL).astype(np.int64)


def _codes(cells: Array) -> Array:
    return cells[:, 0] * ROW_SPAN + cells[:, 1]
