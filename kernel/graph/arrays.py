"""Small array idioms that the builder leans on."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.memory import aligned_zeros

Array: TypeAlias = NDArray[Any]

GRID = 1024.0  # geometry is rounded to 1/1024 m, so that sums of lengths are exact


def on_grid(values: Array) -> Array:
    return np.rint(values * GRID) / GRID


def whole(values: Array) -> Array:
    """As compiled code takes indices. Any other type or stride would have it compiled again."""
    return np.ascontiguousarray(values, np.int64)


def starts(counts: Array) -> Array:
    """Where each group begins, and after them where the last one ends."""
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


def rows_of(lanes: Array, table: str) -> tuple[Array, Array]:
    """For each row that these lanes own in a table: which of them owns it, and where it is."""
    counts = lanes[f"{table}_count"].copy()
    return np.repeat(np.arange(len(lanes)), counts), ranges(lanes[f"first_{table}"], counts)


def steps(lanes: Array, following: Array) -> tuple[Array, Array]:
    """Each lane with each that follows it."""
    lane, row = rows_of(lanes, "next")
    return lane, following[row]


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
    """As bytes, since NumPy would copy records a field at a time."""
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
    """In order. NumPy's own `unique` holds the GIL, which would stall a tick beside a build."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def least(group: Array, score: Array) -> Array:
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
    xyz = np.zeros((len(points), 3))
    xyz[:, ::2] = np.reshape(points, (-1, 2))
    return xyz


def mix(*columns: Any) -> Array:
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


def place_code(xyz: Array) -> Array:
    """A place to the centimetre, in 60 bits."""
    x, z = ((np.rint(xyz[:, axis] * 100).astype(np.int64) + 2**29) & (2**30 - 1) for axis in (0, 2))
    return x << 30 | z


def z_order(code: Array) -> Array:
    """Interleaves the bits of place codes, so that those near in value are near on the map."""
    halves = np.array([code >> 30, code & (2**30 - 1)])
    for shift in (16, 8, 4, 2, 1):
        halves = (halves | halves << shift) & (2**64 - 1) // (2**shift + 1)
    return halves[0] << 1 | halves[1]
