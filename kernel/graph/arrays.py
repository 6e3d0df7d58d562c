"""Small array idioms that the builder leans on."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

BLOCK = 1 << 14  # rows worked on at a time, so that temporaries stay small and in the cache
GRID = 1024.0  # geometry is rounded to 1/1024 m, so that sums of lengths are exact


def on_grid(values: Array) -> Array:
    return np.rint(values * GRID) / GRID


def starts(counts: Array) -> Array:
    """Where each group begins, and after them where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def expand(counts: Array) -> tuple[Array, Array]:
    """For groups of these sizes, every member's group and its place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - starts(counts)[group]


def blocks(size: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, size, BLOCK)]


def stable_order(values: Array) -> Array:
    """A stable argsort of whole numbers. Sorting them with their indices attached is several times faster."""
    bits = len(values).bit_length()
    if not len(values) or values.min() < 0 or int(values.max()).bit_length() + bits > 63:
        return np.argsort(values, kind="stable")
    packed = values.astype(np.int64) << bits | np.arange(len(values))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def matches(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of indices with equal values, ordered by the left one."""
    order = stable_order(right) if right.dtype.kind == "i" else np.argsort(right, kind="stable")
    ordered = right[order]
    low = np.searchsorted(ordered, left, "left")
    row, place = expand(np.searchsorted(ordered, left, "right") - low)
    return row, order[low[row] + place]


def run_starts(*columns: Array) -> Array:
    """Marks each row that differs from the one before it."""
    fresh = np.zeros(len(columns[0]), bool)
    fresh[:1] = True
    for column in columns:
        fresh[1:] |= column[1:] != column[:-1]
    return fresh


def distinct(values: Array) -> Array:
    """In order. NumPy's own `unique` holds the GIL, which would stall a tick beside a build."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def least(group: Array, score: Array) -> Array:
    """The row with the lowest score in each group."""
    order = np.lexsort((score, group))
    return order[run_starts(group[order])]


def group_max(group: Array, values: Array, size: int, default: float = 0) -> Array:
    result = np.full(size, default, values.dtype)
    np.maximum.at(result, group, values)
    return result


def group_any(group: Array, flags: Array, size: int) -> Array:
    return np.bincount(group[flags], minlength=size) > 0


def dot(a: Array, b: Array) -> Array:
    """On the ground plane, as are the three below: of rows [x, y, z], only x and z count."""
    return a[:, 0] * b[:, 0] + a[:, 2] * b[:, 2]


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def unit(a: Array) -> Array:
    result, length = np.zeros(a.shape), np.maximum(norm(a), 1e-9)
    result[:, 0], result[:, 2] = a[:, 0] / length, a[:, 2] / length
    return result


def right_of(a: Array) -> Array:
    result = np.zeros(a.shape)
    result[:, 0], result[:, 2] = -a[:, 2], a[:, 0]
    return result


def lifted(points: Any) -> Array:
    """Rows [x, z] as rows [x, 0, z]."""
    return np.insert(np.array(points, np.float64).reshape(-1, 2), 1, 0.0, axis=1)


def mix(*columns: Any) -> Array:
    """A 64-bit hash of each row of whole numbers."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = (key ^ np.asarray(column).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        key ^= key >> np.uint64(31)
    return key


def place_code(xyz: Array) -> Array:
    """A place to the centimetre, in 60 bits."""
    x, z = ((np.rint(xyz[:, axis] * 100).astype(np.int64) + 2**29) & (2**30 - 1) for axis in (0, 2))
    return x << 30 | z
