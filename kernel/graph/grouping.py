"""Numbering and grouping in linear time, where NumPy would sort."""

from collections.abc import Sequence

import numpy as np

from lanelife.kernel.arrays import Array, as_indices, ranges, starts
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.jit import prefetch

_SCATTER = np.uint64(0x9E3779B97F4A7C15)
AHEAD = 16  # how many turns early a loop fetches what it will need


@jit.inner
def _slot(code: int, bits: int) -> int:
    return int(np.int64(np.uint64(code) * _SCATTER >> np.uint64(64 - bits)))


@jit.entry
def _number(codes: Array, slots: Array, bits: int, found: Array, numbers: Array) -> int:
    count = 0
    for item in range(len(codes)):
        code = codes[item]
        if item and code == codes[item - 1]:
            numbers[item] = numbers[item - 1]
            continue
        prefetch(slots, _slot(codes[min(item + AHEAD, len(codes) - 1)], bits))
        slot = _slot(code, bits)
        while slots[slot] and found[slots[slot] - 1] != code:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            found[count] = code
            count += 1
            slots[slot] = count
        numbers[item] = slots[slot] - 1
    return count


def numbered(codes: Array) -> tuple[Array, Array]:
    """The distinct codes, in the order that they first appear, and each code's place among them."""
    bits = (len(codes) * 3 // 2 + 1).bit_length()
    found, numbers = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    return found[: _number(codes, np.zeros(1 << bits, np.int32), bits, found, numbers)], numbers


def tallied(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array, list[Array]]:
    """Adds up several tallies, each of distinct codes and their counts.

    Gives all the codes, their totals, and the places among them of each part's codes.
    """
    if len(parts) == 1:
        return *parts[0], [np.arange(len(parts[0][0]))]
    codes, counts = map(np.concatenate, zip(*parts, strict=True))
    found, numbers = numbered(codes)
    ends = np.cumsum([len(own) for own, _ in parts])
    return found, np.bincount(numbers, counts).astype(np.int64), np.split(numbers, ends[:-1])


@jit.entry
def _deal(group: Array, free: Array, order: Array) -> None:
    for item in range(len(group)):
        order[free[group[item]]] = item
        free[group[item]] += 1


def grouped(group: Array, size: int = 0) -> tuple[Array, Array]:
    """Where each of at least `size` groups starts, and the items in order of group and then of index."""
    group = as_indices(group)
    first, order = starts(np.bincount(group, minlength=size)), np.empty(len(group), np.int64)
    _deal(group, first.copy(), order)
    return first, order


def matches(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of places that hold the same index, ordered by the left one."""
    first, order = grouped(right, int(left.max(initial=-1)) + 1)
    counts = first[left + 1] - first[left]
    return np.repeat(np.arange(len(left)), counts), order[ranges(first[left], counts)]
