"""An index of map features by the chunk that each is sent in."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.chunks import CHUNK_SIZE, ChunkKey
from lanelife.kernel.arrays import blocks, ranges

_ROW_SPAN = 1 << 32
_RUNS_AT_ONCE = 1 << 14  # `repeat` and `reduceat` hold the GIL, which the gateway's loop needs


def key_of(code: int) -> ChunkKey:
    column, row = divmod(code + _ROW_SPAN // 2, _ROW_SPAN)
    return column, row - _ROW_SPAN // 2


def code_of(key: ChunkKey) -> int:
    return key[0] * _ROW_SPAN + key[1]


class ChunkIndex:
    """Features sorted by the chunk that holds the middle of their box. A chunk's code stands for its key."""

    def __init__(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> None:
        cells = np.floor((low + high) / (2 * CHUNK_SIZE)).astype(np.int64)
        codes = cells[:, 0] * _ROW_SPAN + cells[:, 1]
        self._order = np.argsort(codes, kind="stable")
        ordered = codes[self._order]
        self.codes, self.low, self.high = merged(ordered, low[self._order], high[self._order])
        self._runs = np.stack([ordered.searchsorted(self.codes, side) for side in ("left", "right")], axis=1)

    def __len__(self) -> int:
        return len(self.codes)

    def within(self, code: int) -> NDArray[np.intp]:
        at = self.codes.searchsorted(code)
        return self._order[
            slice(*self._runs[at]) if at < len(self.codes) and self.codes[at] == code else slice(0)
        ]

    def without(self, codes: NDArray[np.int64]) -> "ChunkIndex":
        rest, kept = copy(self), ~np.isin(self.codes, codes)
        rest.codes, rest.low, rest.high, rest._runs = (
            each[kept] for each in (self.codes, self.low, self.high, self._runs)
        )
        return rest


def merged(codes: NDArray[np.int64], low: NDArray[Any], high: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """One box for each run of equal codes."""
    starts = np.flatnonzero(np.diff(codes, prepend=codes[:1] - 1))
    return codes[starts], np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)


def gather(runs: NDArray[np.void]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of the runs' points, and where each run starts among them."""
    counts = runs["count"].astype(np.int64)
    return ranges(runs["first"], counts), counts.cumsum() - counts


def boxes(
    runs: NDArray[np.void], points: NDArray[Any], unit: float = 1.0
) -> tuple[NDArray[Any], NDArray[Any]]:
    low, high = np.empty((len(runs), 2)), np.empty((len(runs), 2))
    for some in blocks(len(runs), _RUNS_AT_ONCE):
        indices, starts = gather(runs[some])
        places = points.take(indices, axis=0)[:, :: points.shape[1] - 1] * unit  # x and z, with or without y
        low[some], high[some] = np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts)
    return low, high


def index_spots(spots: NDArray[np.void], margin: Any = 0.0) -> ChunkIndex:
    places = np.column_stack([spots["x"], spots["z"]])
    return ChunkIndex(places - margin, places + margin)


def localised(rows: NDArray[np.void], dtype: np.dtype[np.void], corner: Sequence[float]) -> NDArray[np.void]:
    origin, local = dict(zip("xz", corner, strict=True)), np.zeros(len(rows), dtype)
    for name in dtype.names or () if len(rows) else ():
        local[name] = rows[name] - origin[name] if name in origin else rows[name]
    return local
