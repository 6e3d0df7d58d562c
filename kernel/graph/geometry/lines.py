"""Many polylines in one array: their lengths, places along them, and parts of them."""

from functools import cached_property

import numpy as np
from attrs import field, frozen

from lanelife.kernel.arrays import Array, as_indices, starts
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.vectors import GRID

SLIVER = 0.05  # no cut leaves a segment shorter than this


@jit.inner
def step_length(dx: float, dz: float) -> float:
    return max(np.rint(np.sqrt(dx * dx + dz * dz) * GRID), 1.0) / GRID


@jit.entry
def _measure(xyz: Array, first: Array, s: Array) -> None:
    for line in range(len(first) - 1):
        along = s[first[line]] = 0.0
        for point in range(first[line] + 1, first[line + 1]):
            along += step_length(xyz[point, 0] - xyz[point - 1, 0], xyz[point, 2] - xyz[point - 1, 2])
            s[point] = along


@jit.inner
def unit_vector(dx: float, dz: float) -> tuple[float, float]:
    length = max(np.sqrt(dx * dx + dz * dz), 1e-9)
    return dx / length, dz / length


@jit.entry
def _locate(first: Array, s: Array, lines: Array, wanted: Array, segments: Array, shares: Array) -> None:
    for row in range(len(lines)):
        low, high, rounded = first[lines[row]], first[lines[row] + 1] - 2, np.rint(wanted[row] * GRID) / GRID
        while low < high:
            middle = (low + high + 1) >> 1
            low, high = (middle, high) if s[middle] <= rounded else (low, middle - 1)
        segments[row], shares[row] = low, min(max((wanted[row] - s[low]) / (s[low + 1] - s[low]), 0.0), 1.0)


@jit.entry
def _interpolate(xyz: Array, segments: Array, shares: Array, to_xyz: Array) -> None:
    for row in range(len(segments)):
        for axis in range(3):
            start = xyz[segments[row], axis]
            to_xyz[row, axis] = start + (xyz[segments[row] + 1, axis] - start) * shares[row]


@jit.entry
def _aim(xyz: Array, segments: Array, headings: Array) -> None:
    for row in range(len(segments)):
        start = segments[row]
        dx, dz = unit_vector(xyz[start + 1, 0] - xyz[start, 0], xyz[start + 1, 2] - xyz[start, 2])
        headings[row, 0], headings[row, 1], headings[row, 2] = dx, 0.0, dz


@jit.entry
def _trace(
    xyz: Array, way: Array, start: Array, end: Array, closes: Array, to_xyz: Array, to_way: Array
) -> None:
    at = 0
    for run in range(len(start)):
        point, stride = start[run], 1 if end[run] > start[run] else -1
        for _ in range((end[run] - point) * stride + closes[run]):
            for axis in range(3):
                to_xyz[at, axis] = xyz[point, axis]
            to_way[at] = to_way[at - 1] if point == end[run] else way[point + (stride >> 1)]
            at, point = at + 1, point + stride


def _way_numbers(way: Array) -> Array:
    return np.ascontiguousarray(way, np.int32)


@frozen(eq=False, slots=False)
class Lines:
    """Polylines of two points or more, stored end to end."""

    xyz: Array
    way: Array = field(converter=_way_numbers)  # for each point, that of the segment that starts there
    first: Array  # where each line starts, then where the last one ends

    @classmethod
    def joined(cls, *parts: "Lines") -> "Lines":
        xyz, way = np.concatenate([p.xyz for p in parts]), np.concatenate([p.way for p in parts])
        return cls(xyz, way, starts(np.concatenate([p.counts for p in parts])))

    @classmethod
    def blank(cls, first: Array) -> "Lines":
        """Lines with no points set yet, for compiled code to fill."""
        return cls(np.empty((first[-1], 3)), np.empty(first[-1], np.int32), first)

    def __len__(self) -> int:
        return len(self.first) - 1

    @cached_property
    def counts(self) -> Array:
        return self.first[1:] - self.first[:-1]

    @cached_property
    def last(self) -> Array:
        return self.first[1:] - 1

    @cached_property
    def owner(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def segments(self) -> Array:
        """The points that start a segment."""
        return np.delete(np.arange(len(self.xyz)), self.last)

    @cached_property
    def s(self) -> Array:
        s = np.empty(len(self.xyz))
        _measure(self.xyz, self.first, s)
        return s

    @cached_property
    def length(self) -> Array:
        return self.s[self.last]

    def step(self, segment: Array) -> Array:
        return self.s[segment + 1] - self.s[segment]

    def point(self, index: Array) -> Array:
        """The points with these indices. It is several times faster than indexing the rows."""
        return self.xyz.take(index, axis=0)

    def heading(self, segment: Array) -> Array:
        _aim(self.xyz, as_indices(segment), headings := np.empty((len(segment), 3)))
        return headings

    def headings(self) -> Array:
        """The direction onwards from every point.

        A line's last point keeps the direction that it arrived in.
        """
        return self.heading(np.minimum(np.arange(len(self.xyz)), self.last[self.owner] - 1))

    def passes(self, marked_ways: Array) -> Array:
        """For each line, whether any of it is on a marked way."""
        return np.logical_or.reduceat(marked_ways.take(self.way), self.first[:-1])

    def segment_at(self, line: Array, s: Array) -> Array:
        return self._located(line, s)[0]

    def at(self, line: Array, s: Array) -> Array:
        return self.between(*self._located(line, s))

    def _located(self, line: Array, s: Array) -> tuple[Array, Array]:
        """The segment that each distance along a line falls on, and how far along that it is."""
        found = np.empty(len(line), np.int64), np.empty(len(line))
        _locate(self.first, self.s, as_indices(line), np.ascontiguousarray(s, np.float64), *found)
        return found

    def between(self, segment: Array, share: Array) -> Array:
        xyz = np.empty((len(segment), 3))
        _interpolate(self.xyz, as_indices(segment), np.ascontiguousarray(share), xyz)
        return xyz

    def traced(self, start: Array, end: Array, first_run: Array | None = None) -> "Lines":
        """New lines along runs of points, either way. `first_run` strings several runs into each."""
        first_run = np.arange(len(start) + 1) if first_run is None else first_run
        closes = np.zeros(len(start), bool)
        closes[first_run[1:] - 1] = True
        lines = Lines.blank(starts(np.abs(end - start) + closes)[first_run])
        _trace(self.xyz, self.way, start, end, closes, lines.xyz, lines.way)
        return lines

    def take(self, line: Array) -> "Lines":
        return self.traced(self.first[line], self.last[line])

    def cut(self, line: Array, start: Array, end: Array) -> "Lines":
        """The part of each line between two distances along it."""
        low = self.segment_at(line, start + SLIVER)
        lines = self.traced(low, np.maximum(self.segment_at(line, end - SLIVER), low) + 1)
        lines.xyz[lines.first[:-1]], lines.xyz[lines.last] = self.at(line, start), self.at(line, end)
        return lines

    def inserted(self, segment: Array, share: Array, xyz: Array) -> "Lines":
        """These lines with more points, each at a share of the way along a segment."""
        if not len(segment):
            return self
        order = np.lexsort((share, segment))
        segment = segment[order]
        point = np.repeat(np.arange(len(self.xyz)), np.bincount(segment, minlength=len(self.xyz)) + 1)
        lines = Lines(self.point(point), self.way[point], self.first + np.searchsorted(segment, self.first))
        lines.xyz[segment + 1 + np.arange(len(segment))] = xyz[order]
        return lines


NO_LINES = Lines.blank(np.zeros(1, np.int64))
