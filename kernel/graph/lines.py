"""Many polylines in one array, and the geometry that the builder does on all of them at once."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from attrs import frozen

from lanelife.kernel.graph.arrays import (
    BLOCK,
    GRID,
    Array,
    blocks,
    dot,
    expand,
    norm,
    on_grid,
    right_of,
    starts,
    unit,
)

SLIVER = 0.05  # no cut leaves a segment shorter than this
GENTLE_COS = 0.995  # corners gentler than about 6 degrees stay as they are
FILLET_STEP = 0.26  # about 15 degrees a segment


@frozen(eq=False, slots=False)
class Lines:
    xyz: Array
    way: Array  # for each point, the way that owns the segment that starts there
    first: Array  # where each line starts, then where the last one ends

    @classmethod
    def grouped(cls, xyz: Array, way: Array, line: Array, count: int) -> "Lines":
        return cls(xyz, way, starts(np.bincount(line, minlength=count)))

    @classmethod
    def joined(cls, *parts: "Lines") -> "Lines":
        xyz, way = np.concatenate([p.xyz for p in parts]), np.concatenate([p.way for p in parts])
        return cls(xyz, way, starts(np.concatenate([p.counts for p in parts])))

    def __len__(self) -> int:
        return len(self.first) - 1

    @cached_property
    def counts(self) -> Array:
        return np.diff(self.first)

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
    def step(self) -> Array:
        """The length of the segment from each point. A line's last point has a nominal one."""
        dx, dz = (np.diff(self.xyz[:, axis], append=0.0) for axis in (0, 2))
        step = np.maximum(on_grid(np.sqrt(dx * dx + dz * dz)), 1 / GRID)
        step[self.last] = 1.0
        return step

    @cached_property
    def _along(self) -> Array:
        return np.cumsum(self.step) - self.step

    @cached_property
    def s(self) -> Array:
        return self._along - np.repeat(self._along[self.first[:-1]], self.counts)

    @cached_property
    def length(self) -> Array:
        return self._along[self.last] - self._along[self.first[:-1]]

    def blocks(self) -> Iterator[tuple[slice, "Lines"]]:
        """Runs of whole lines, of about BLOCK points. There is always at least one."""
        cuts = np.unique(np.searchsorted(self.first[:-1], np.arange(BLOCK, len(self.xyz), BLOCK)))
        for low, high in pairwise([0, *cuts[cuts < len(self)].tolist(), len(self)]):
            some = slice(self.first[low], self.first[high])
            yield (
                slice(low, high),
                Lines(self.xyz[some], self.way[some], self.first[low : high + 1] - some.start),
            )

    def _blockwise(self, work: Callable[["Lines", Array], "Lines"], per_line: Array) -> "Lines":
        return Lines.joined(*(work(block, per_line[some]) for some, block in self.blocks()))

    def point(self, index: Array) -> Array:
        """Several times faster than indexing the rows."""
        return self.xyz.take(index, axis=0)

    def heading(self, segment: Array) -> Array:
        return unit(self.point(segment + 1) - self.point(segment))

    def segment_at(self, line: Array, s: Array) -> Array:
        found = np.searchsorted(self._along, self._along[self.first[line]] + on_grid(s), "right") - 1
        return np.clip(found, self.first[line], self.last[line] - 1)

    def at(self, line: Array, s: Array) -> Array:
        segment = self.segment_at(line, s)
        return self.between(segment, np.clip((s - self.s[segment]) / self.step[segment], 0, 1))

    def between(self, segment: Array, share: Array) -> Array:
        start = self.point(segment)
        return start + (self.point(np.minimum(segment + 1, len(self.xyz) - 1)) - start) * share[:, None]

    def take(self, line: Array) -> "Lines":
        row, place = expand(self.counts[line])
        point = self.first[line][row] + place
        return Lines(self.point(point), self.way[point], starts(self.counts[line]))

    def cut(self, line: Array, start: Array, end: Array) -> "Lines":
        low = self.segment_at(line, start + SLIVER)
        counts = np.maximum(self.segment_at(line, end - SLIVER), low) - low + 2
        row, place = expand(counts)
        point, first = low[row] + place, starts(counts)
        xyz = self.point(point)
        xyz[first[:-1]], xyz[first[1:] - 1] = self.at(line, start), self.at(line, end)
        return Lines(xyz, self.way[point], first)

    def without(self, dropped: Array) -> "Lines":
        """Leaves points out, but never a line's ends."""
        keep = ~dropped
        keep[self.first[:-1]] = keep[self.last] = True
        return Lines.grouped(self.xyz.compress(keep, axis=0), self.way[keep], self.owner[keep], len(self))

    def inserted(self, segment: Array, share: Array, xyz: Array) -> "Lines":
        point = np.concatenate([np.arange(len(self.xyz)), segment])
        order = np.lexsort((np.concatenate([np.full(len(self.xyz), -1.0), share]), point))
        point = point[order]
        return Lines.grouped(
            np.concatenate([self.xyz, xyz])[order], self.way[point], self.owner[point], len(self)
        )

    def densified(self, longest: float) -> "Lines":
        return Lines.joined(*(block._densified(longest) for _, block in self.blocks()))

    def _densified(self, longest: float) -> "Lines":
        pieces = np.ceil(self.step / longest).astype(np.int64)
        point, piece = expand(pieces)
        return Lines(self.between(point, piece / pieces[point]), self.way[point], starts(pieces)[self.first])

    def sides(self) -> tuple[Array, Array]:
        """The directions into and out of each point. At a line's ends the two are the same."""
        out = unit(np.roll(self.xyz, -1, axis=0) - self.xyz)
        out[self.last] = out[self.last - 1]
        into = np.roll(out, 1, axis=0)
        into[self.first[:-1]] = out[self.first[:-1]]
        return into, out

    def rounded(self, radius: Array) -> "Lines":
        """Replaces each corner by a curve of the line's radius, or as near it as the segments allow."""
        return self._blockwise(Lines._rounded, radius)

    def _rounded(self, radius: Array) -> "Lines":
        into, out = self.sides()
        cos = np.clip(dot(into, out), -0.99, 1.0)
        bent = cos < GENTLE_COS
        corner = np.flatnonzero(bent)
        cos = cos[corner]
        room = np.minimum(
            self.step[corner - 1] * np.where(bent[corner - 1], 0.48, 0.9),
            self.step[corner] * np.where(bent[corner + 1], 0.48, 0.9),
        )
        reach = np.minimum(room, radius[self.owner[corner]] * np.sqrt((1 - cos) / (1 + cos)))
        counts = np.ones(len(self.xyz), np.int64)
        counts[corner] = np.ceil(np.sqrt(2 - 2 * cos) / FILLET_STEP) + 1
        point, _ = expand(counts)
        xyz, first = self.point(point), starts(counts)
        row, place = expand(counts[corner])
        t = (place / (counts[corner][row] - 1))[:, None]
        enter = self.between(corner - 1, 1 - reach / self.step[corner - 1])[row]
        leave = self.between(corner, reach / self.step[corner])[row]
        tip = self.xyz[corner][row]
        xyz[first[corner][row] + place] = tip + (enter - tip) * ((1 - t) * (1 - t)) + (leave - tip) * (t * t)
        return Lines(xyz, self.way[point], first[self.first])

    def shifted(self, rightwards: Array) -> "Lines":
        """Moves each line sideways, and drops the points that fold back on the inside of a tight bend."""
        return self._blockwise(Lines._shifted, rightwards)

    def _shifted(self, rightwards: Array) -> "Lines":
        into, out = self.sides()
        mitre = right_of(into + out) / np.maximum(1 + dot(into, out), 1.0)[:, None]
        lines = Lines(self.xyz + mitre * rightwards[self.owner, None], self.way, self.first)
        for _ in range(8):
            folded = dot(np.roll(lines.xyz, -1, axis=0) - lines.xyz, out) < SLIVER / 5
            folded[lines.last] = False
            dropped = folded | np.roll(folded, 1)
            dropped[lines.first[:-1]] = dropped[lines.last] = False
            if not dropped.any():
                break
            lines, out = lines.without(dropped), out.compress(~dropped, axis=0)
        return lines


def curves(start: Array, leave: Array, arrive: Array, end: Array, pieces: Array, way: Array) -> Lines:
    """Cubic curves. `leave` and `arrive` are the handles; the height changes evenly."""
    parts = [
        _curves(*(column[some] for column in (start, leave, arrive, end, pieces, way)))
        for some in blocks(len(start)) or [slice(0)]
    ]
    return Lines.joined(*parts)


def _curves(start: Array, leave: Array, arrive: Array, end: Array, pieces: Array, way: Array) -> Lines:
    row, place = expand(pieces + 1)
    start, leave, arrive, end = (column.take(row, axis=0) for column in (start, leave, arrive, end))
    t = (place / pieces[row])[:, None]
    u = 1 - t
    rise = end - start
    xyz = start + rise * (t * t * (3 - 2 * t)) + (leave * u - arrive * t) * (3 * t * u)
    xyz[:, 1] = start[:, 1] + rise[:, 1] * t[:, 0]
    return Lines(xyz, way[row], starts(pieces + 1))


def handles(start: Array, leaving: Array, arriving: Array, end: Array) -> tuple[Array, Array]:
    """Handles for a smooth turn between two directions. They stop short of where the two would meet."""
    chord = end - start
    span, cos = norm(chord), dot(leaving, arriving)
    even = span / 3 * (1 + 0.17 * (1 - cos) + 0.16 * np.minimum(cos, 0) ** 2 * 4)
    sin = dot(right_of(leaving), arriving)
    turning = np.abs(sin) > 0.5
    sin = np.where(turning, sin, 1.0)
    to_corner, from_corner = -dot(chord, right_of(arriving)) / sin, dot(chord, right_of(leaving)) / sin
    cornered = turning & (to_corner > 0) & (from_corner > 0)
    leave = np.where(cornered, np.minimum(even * 1.3, to_corner * 0.6), even)
    arrive = np.where(cornered, np.minimum(even * 1.3, from_corner * 0.6), even)
    return leaving * leave[:, None], arriving * arrive[:, None]
