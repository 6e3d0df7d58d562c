"""Answers questions about the streamed map: how high the ground is, and what stands on it."""

from collections.abc import Mapping

import numpy as np

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkGeometry, ground_heights
from lanelife.clients.meshes.scenery.roads import KERB_WIDTH
from lanelife.clients.protocol.chunks import OVERHANG, Chunk, ChunkKey, ShapeKind, StripKind

BURIED = 3.0  # m below the ground
STEP_UP = 1.2  # m that a driven car climbs onto a way


class MapIndex:
    """The geometry of all loaded chunks.

    The rows of `boxes` and `corners` follow the order of `geometries`.
    """

    def __init__(self) -> None:
        self.geometries: dict[ChunkKey, ChunkGeometry] = {}
        self.set_chunks({})

    def set_chunks(self, chunks: Mapping[ChunkKey, Chunk]) -> None:
        known = {geometry.chunk: geometry for geometry in self.geometries.values()}
        self.geometries = {key: known.get(chunk) or ChunkGeometry(chunk) for key, chunk in chunks.items()}
        self._rows = list(self.geometries.values())
        self.is_hilly = any(len(chunk.ground) for chunk in chunks.values())
        self.boxes = np.array([geometry.box for geometry in self._rows]).reshape(-1, 2, 3) + np.array(
            [[-OVERHANG], [OVERHANG]]
        )
        self.corners = np.array([geometry.corner for geometry in self._rows]).reshape(-1, 3)
        # The height of the plain beyond the map.
        self.floor = min(
            (float(chunk.ground.min()) - 1 for chunk in chunks.values() if len(chunk.ground)), default=0.0
        )

    def distances(self, point: Array) -> Array:
        """The distance from a point to each chunk's box, seen from above."""
        gap = np.maximum(self.boxes[:, 0] - point, point - self.boxes[:, 1])[:, ::2]
        return np.hypot(*np.maximum(gap, 0).T)

    def where(self, chosen: Array) -> list[ChunkGeometry]:
        return [self._rows[index] for index in np.flatnonzero(chosen)]

    def geometries_at(self, point: Array) -> list[ChunkGeometry]:
        return self.where(self.distances(point) == 0)

    def neighbours(self, geometry: ChunkGeometry) -> frozenset[ChunkGeometry]:
        """The chunks whose boxes overlap a chunk's, itself included."""
        return frozenset(
            self.where(
                ((self.boxes[:, 0] < geometry.box[1]) & (self.boxes[:, 1] > geometry.box[0]))[:, ::2].all(
                    axis=1
                )
            )
        )

    def ground(self, points: Array) -> Array:
        return ground_heights(self.geometries, points, self.floor) if self.is_hilly else np.zeros(len(points))

    def way_height(self, point: Array) -> float | None:
        """The height of the way that something at `point` stands on, if there is one."""
        found: list[tuple[float, float]] = []
        for lanes in (geometry.lanes for geometry in self.geometries_at(point)):
            _, segment, height = lanes.under(point[None], KERB_WIDTH)
            fits = (lanes.strip["kind"][segment] != StripKind.WATER) & (abs(height - point[1]) < STEP_UP)
            # By distance and not by height, or on a slope it would keep to the end of the last segment.
            aside = (lanes.nearest(segment[fits], local := point - lanes.corner) - local)[:, ::2]
            found += zip(np.hypot(*aside.T).tolist(), height[fits].tolist(), strict=True)
        return min(found)[1] if found else None

    def is_in_tunnel(self, point: Array) -> bool:
        """Whether a point is in a tunnel.

        A passage through a building, or under a little earth, is not one.
        """
        if point[1] > self.ground(point[None])[0] - BURIED:
            return False
        hits = (
            (geometry.lanes, *geometry.lanes.under(point[None], KERB_WIDTH))
            for geometry in self.geometries_at(point)
        )
        return any(
            (lanes.strip["tunnel"][segment] & (abs(height - point[1]) < STEP_UP)).any()
            for lanes, _, segment, height in hits
        )

    def on_ways(self, points: Array, slack: Array) -> Array:
        """Which of some points, all near the first, are on a way, to within each one's `slack` in height."""
        found = np.zeros(len(points), bool)
        for lanes in (geometry.lanes for geometry in self.geometries_at(points[0])):
            point, segment, height = lanes.under(points, KERB_WIDTH)
            is_dry = lanes.strip["kind"][segment] != StripKind.WATER
            found[point[is_dry & (abs(height - points[point, 1]) < STEP_UP + slack[point])]] = True
        return found

    def obstructed(self, points: Array) -> Array:
        """Which of some points, all near the first, are in a building or in water."""
        found = np.zeros(len(points), bool)
        for geometry in self.geometries_at(points[0]):
            found[geometry.inside(points, [ShapeKind.BUILDING, ShapeKind.WATER])] = True
        return found

    def indoors(self, points: Array) -> Array:
        """Which of some points are within a building's walls, and under its eaves."""
        found, low, high = np.zeros(len(points), bool), points.min(axis=0), points.max(axis=0)
        reached = (self.boxes[:, 0] + OVERHANG <= high) & (self.boxes[:, 1] - OVERHANG >= low)
        for geometry in self.where(reached[:, ::2].all(axis=1)):
            found[geometry.indoors(points)] = True
        return found
