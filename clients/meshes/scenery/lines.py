"""Holds many polylines as one table of segments, and widens them into ribbons."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lanelife.clients.meshes.primitives import Array, faces, quads, ranks, rightward, unit
from lanelife.clients.meshes.scenery.segment_grid import SegmentGrid
from lanelife.clients.protocol.chunks import Chunk

SHARPEST_MITRE = 0.5  # the cosine of half a bend; a sharper corner is not widened further
SHORTEST = 0.01  # m
FEW_POINTS = 16  # up to which trying each against every near segment costs less than a grid
GRID_MARGIN = 2.0  # m; one grid serves every margin up to this


class Lines:
    """The segments of some polylines, with their directions and mitres."""

    def __init__(self, points: Array, first: Array, counts: Array) -> None:
        line, rank = ranks(np.maximum(counts - 1, 0))
        start, end = points[first[line] + rank].astype(float), points[first[line] + rank + 1].astype(float)
        length = np.hypot(*(end - start)[:, ::2].T)
        kept = length > SHORTEST
        self.line, self.start, self.end, self.length = line[kept], start[kept], end[kept], length[kept]
        self.opens = self.line != np.r_[-1, self.line[:-1]]
        self.closes = np.roll(self.opens, -1)
        before = np.cumsum(self.length) - self.length
        self.along = before - np.maximum.accumulate(np.where(self.opens, before, 0))
        self.ahead = unit(self.end - self.start)
        self.right = rightward(self.ahead)
        self._mitres = self._mitre(self.opens, 1), self._mitre(self.closes, -1)

    def _mitre(self, alone: Array, shift: int) -> Array:
        mitre = unit(self.right + np.where(alone[:, None], self.right, np.roll(self.right, shift, axis=0)))
        return mitre / np.maximum((mitre * self.right).sum(axis=1), SHARPEST_MITRE)[:, None]

    def edge(self, which: Array, offset: ArrayLike, lap: ArrayLike = 0.0) -> tuple[Array, Array]:
        """The ends of the chosen segments, moved `offset` to the right: one value, or one a segment.

        Each line runs on for `lap` metres past its ends, over the wedge that a bend leaves before the next.
        """
        shift = np.broadcast_to(offset, self.length.shape)[which, None]
        before, after = (mitre[which] * shift for mitre in self._mitres)
        if np.any(lap):
            before -= self.ahead[which] * np.multiply(lap, self.opens)[which, None]
            after += self.ahead[which] * np.multiply(lap, self.closes)[which, None]
        return self.start[which] + before, self.end[which] + after

    def ribbon(
        self,
        which: Array,
        left: ArrayLike,
        right: ArrayLike,
        color: int,
        extra: Array,
        layer: int,
        lap: ArrayLike = 0.0,
    ) -> Array:
        """Faces between two offsets, whose uv is (offset, metres along). `extra` has a row a segment."""
        (a, d), (b, c) = self.edge(which, left, lap), self.edge(which, right, lap)
        low, high, near, far = np.broadcast_arrays(left, right, self.along, self.along + self.length)
        uv = np.stack([low, near, high, near, high, far, low, far], axis=-1)[which].reshape(-1, 4, 2)
        return faces(quads(a, b, c, d), color, uv, extra[which, None], layer)

    def every(self, which: Array, spacing: float) -> tuple[Array, Array]:
        """Points at even steps along the lines, from half a step in: the segment of each, and its place."""
        low, high = (
            np.floor(at / spacing + 0.5).astype(int) for at in (self.along, self.along + self.length)
        )
        segment, rank = ranks((high - low) * which)
        share = ((low[segment] + rank + 0.5) * spacing - self.along[segment]) / self.length[segment]
        return segment, self.start[segment] + (self.end - self.start)[segment] * share[:, None]

    def nearest(self, segment: Array, points: Array) -> Array:
        """The place on each segment that is nearest to its point, seen from above."""
        start, step = self.start[segment], self.end[segment] - self.start[segment]
        share = ((points - start) * step)[:, ::2].sum(axis=1) / self.length[segment] ** 2
        return start + step * np.clip(share, 0, 1)[:, None]


class Lanes(Lines):
    """The segments of a chunk's strips. `strip` holds each segment's record."""

    def __init__(self, chunk: Chunk) -> None:
        super().__init__(chunk.points, chunk.strips["first"], chunk.strips["count"])
        self.corner = np.array([chunk.corner[0], 0.0, chunk.corner[1]])
        self.strip = chunk.strips[self.line]
        self.half = self.strip["width"].astype(float) / 2
        self.open_air = ~self.strip["tunnel"]
        self._grids: dict[float, SegmentGrid] = {}  # by margin

    def of_kind(self, kind: int) -> Array:
        return (self.strip["kind"] == kind) & self.open_air

    @cached_property
    def _boxes(self) -> Array:
        """The west, north, east and south of each segment's paving, as rows."""
        reach, start, end = self.half[:, None], self.start[:, ::2], self.end[:, ::2]
        return np.c_[np.minimum(start, end) - reach, np.maximum(start, end) + reach].T.copy()

    @cached_property
    def _courses(self) -> Array:
        """The x, y and z of each segment's start, then of its step, as rows."""
        return np.c_[self.start, self.end - self.start].T.copy()

    def under(self, points: Array, margin: float = 0.0) -> tuple[Array, Array, Array]:
        """Finds the strips that world points lie over or under: the point, the segment and its height."""
        xs, zs = points[:, 0] - self.corner[0], points[:, 2] - self.corner[2]
        point, segment = self._candidates(xs, zs, margin)
        x, y, z, east, up, south = self._courses.take(segment, axis=1)
        x, z = xs[point] - x, zs[point] - z
        share = ((x * east + z * south) / (east * east + south * south)).clip(0, 1)
        x, z, reach = x - east * share, z - south * share, self.half[segment] + margin
        hit = np.flatnonzero((x * x + z * z <= reach * reach) & (reach >= 0))
        return point[hit], segment[hit], y[hit] + up[hit] * share[hit]

    def _candidates(self, xs: Array, zs: Array, margin: float) -> tuple[Array, Array]:
        west, north, east, south = self._boxes
        point = np.flatnonzero(
            (xs >= west.min(initial=np.inf) - margin)
            & (xs <= east.max(initial=-np.inf) + margin)
            & (zs >= north.min(initial=np.inf) - margin)
            & (zs <= south.max(initial=-np.inf) + margin)
        )
        if len(point) <= FEW_POINTS:
            x, z = xs[point, None], zs[point, None]
            spot, segment = np.nonzero(
                (west <= x + margin) & (east >= x - margin) & (north <= z + margin) & (south >= z - margin)
            )
            return point[spot], segment
        if (margin := max(margin, GRID_MARGIN)) not in self._grids:
            self._grids[margin] = SegmentGrid(self.start[:, ::2], self.end[:, ::2], self.half + margin)
        spot, segment = self._grids[margin].pairs(np.column_stack([xs[point], zs[point]]))
        return point[spot], segment
