"""Tables that grow without a copy, and without any change to the rows that others hold."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lanelife.kernel.arrays import Array, aligned_zeros

CAPACITY_FACTOR = 3  # the operating system lends memory only for the rows in use


class _Buffer(np.ndarray[Any, Any]):
    unclaimed: set[int]  # the address where the free bytes start, until someone takes them

    def rows(self, count: int, row: DTypeLike) -> Array:
        table = np.frombuffer(self.data, row, count)
        self.unclaimed = {_end(table)}
        return table

    def claim(self, table: Array, more: int) -> bool:
        try:
            self.unclaimed.remove(_end(table))  # in one step, since two threads may try at once
        except KeyError:
            return False
        return table.ctypes.data == self.ctypes.data and table.nbytes + more <= len(self)


def growable(count: int, row: DTypeLike, factor: int = CAPACITY_FACTOR) -> Array:
    """A table of zeros, with the capacity for `factor` times as many rows."""
    return aligned_zeros(count * np.dtype(row).itemsize * factor, np.uint8).view(_Buffer).rows(count, row)


def extended(table: Array, more: int) -> Array:
    """A table with more rows, of zeros.

    Only the first to add to a table gets its spare capacity; any later one gets a copy.
    """
    room = _buffer_of(table)
    if room is not None and room.claim(table, more * table.itemsize):
        return room.rows(len(table) + more, table.dtype)
    longer = growable(len(table) + more, table.dtype)
    copy_rows(table, longer)
    return longer


def appended(table: Array, rows: Array) -> Array:
    """A table that is `extended` by some rows."""
    longer = extended(table, len(rows))
    copy_rows(rows, longer[len(table) :])
    return longer


def copied(table: Array, more: int = 0) -> Array:
    """A copy of a table, with `more` rows of zeros after it and no spare capacity."""
    copy = aligned_zeros(len(table) + more, table.dtype)
    copy_rows(table, copy)
    return copy


def copy_rows(rows: Array, table: Array) -> None:
    """Writes rows at the start of a table. It copies bytes, since NumPy would copy a field at a time."""
    _bytes(table)[: rows.nbytes] = _bytes(rows)


def _buffer_of(table: Array) -> _Buffer | None:
    base: Any = table
    while isinstance(base, np.ndarray):
        base = base.base
    return base.obj if isinstance(base, memoryview) and isinstance(base.obj, _Buffer) else None


def _end(table: Array) -> int:
    return table.ctypes.data + table.nbytes


def _bytes(table: Array) -> Array:
    return np.ascontiguousarray(table).view(np.uint8)
