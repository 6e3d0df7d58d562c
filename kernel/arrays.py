"""NumPy helpers for tables of records: allocating, joining, grouping and searching."""

import ctypes
import mmap
import sys
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

__all__ = [
    "Array",
    "aligned_zeros",
    "among",
    "blocks",
    "distinct",
    "expand",
    "group_any",
    "joined_tables",
    "ranges",
    "release_memory",
    "run_starts",
    "starts",
]


Array: TypeAlias = NDArray[Any]

CACHE_LINE, LARGE_TABLE = 64, 4 << 20  # bytes
MANY_POINTS = 1_000_000  # with fewer, the next build is better off reusing the memory
# glibc keeps the gaps that a stage's temporaries leave: 600 MB for a large city. Other allocators do not.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def as_indices(values: Array) -> Array:
    """The values as contiguous 64-bit integers.

    Compiled code would be compiled again for any other type or stride.
    """
    return np.ascontiguousarray(values, np.int64)


def starts(counts: Array) -> Array:
    """For groups of these sizes, where each begins, and after them where the last one ends."""
    first = np.zeros(len(counts) + 1, np.int64)
    first[1:] = counts
    return first.cumsum(out=first)


def ranges(low: Array | int, counts: Array) -> Array:
    """One run of indices after another, each counting up from its `low`."""
    first = starts(counts)
    indices = np.repeat(low - first[:-1], counts)
    indices += np.arange(first[-1])
    return indices


def expand(counts: Array) -> tuple[Array, Array]:
    """For groups of these sizes, every member's group and its place in it."""
    return np.repeat(np.arange(len(counts)), counts), ranges(0, counts)


def blocks(count: int, size: int) -> list[slice]:
    """Cuts so many rows into runs of at most a size. There is always one."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def key_order(keys: Array) -> Array:
    """An argsort of unsigned keys. It is faster to sort them first with their indices in the low bits."""
    bits = np.uint64(len(keys).bit_length())
    packed = keys >> bits << bits | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    rough = (packed - (packed >> bits << bits)).view(np.int64)
    return rough[np.argsort(keys[rough], kind="stable")]


def ranks(order: Array) -> Array:
    """Where each item comes in an order."""
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    return rank


def joined_tables(*tables: Array) -> Array:
    """Concatenates tables of records. It copies bytes, since NumPy would copy a field at a time."""
    joined = aligned_zeros(sum(table.size for table in tables), tables[0].dtype)
    joined = joined.reshape(-1, *tables[0].shape[1:])
    np.concatenate([table.view(np.uint8) for table in tables], out=joined.view(np.uint8))
    return joined


def run_starts(*columns: Array) -> Array:
    """Marks each row that differs from the one before it."""
    fresh = np.zeros(len(columns[0]), bool)
    fresh[:1] = True
    for column in columns:
        fresh[1:] |= column[1:] != column[:-1]
    return fresh


def distinct(values: Array) -> Array:
    """The distinct values, in order.

    NumPy's `unique` holds the GIL, which would stall a tick beside a build.
    """
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def group_argmin(group: Array, score: Array) -> Array:
    """The first row with the lowest score in each group, in order of group. Groups are indices."""
    size = int(group.max(initial=-1)) + 1
    lowest, row = np.empty(size, score.dtype), np.full(size, len(group))
    lowest[group] = score
    np.minimum.at(lowest, group, score)
    best = np.flatnonzero(score == lowest[group])
    np.minimum.at(row, group[best], best)
    return row[row < len(group)]


def group_max(group: Array, values: Array, size: int, default: float = 0) -> Array:
    result = np.full(size, default, values.dtype)
    np.maximum.at(result, group, values)
    return result


def group_min(group: Array, values: Array, size: int, default: float = np.inf) -> Array:
    return -group_max(group, -values, size, -default)


def group_any(group: Array, flags: Array, size: int) -> Array:
    result = np.zeros(size, bool)
    result[group[flags]] = True
    return result


def hash_rows(*columns: Any) -> Array:
    """A 64-bit hash of each row of whole numbers."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key ^= np.asarray(column).astype(np.uint64, copy=False)
        key += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            key ^= key >> np.uint64(shift)
            key *= np.uint64(factor)
        key ^= key >> np.uint64(31)
    return key


def aligned_zeros(rows: int, row: DTypeLike, *, sparse: bool = False) -> NDArray[Any]:
    """An array of zeros that starts on a cache line.

    NumPy's start 16 bytes in, so a row of one line lies on two. A large table gets huge pages, unless it
    is `sparse`: used a little here and there.
    """
    size = rows * np.dtype(row).itemsize
    if size >= LARGE_TABLE and sys.platform == "linux":
        # Pages of its own cost nothing until they are used. glibc would clear a gap in its heap, all at once.
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        with suppress(OSError):
            pages.madvise(mmap.MADV_NOHUGEPAGE if sparse else mmap.MADV_HUGEPAGE)
        return np.frombuffer(pages, row)
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(row)


def release_memory(points: int) -> None:
    """Hands freed memory back to the system, after work on a graph with this many points."""
    if _trim is not None and points > MANY_POINTS:
        _trim(0)


def among(values: Array, ordered: Array) -> Array:
    """Which of the values are in a sorted array."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)] == values
