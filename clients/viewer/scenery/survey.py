"""The streamed map as something to ask: how high the ground is, and what stands on it."""

from collections.abc import Mapping

import numpy as np

from lanelife.clients.protocol.chunks import Chunk, ChunkKey, ShapeKind, StripKind
from lanelife.clients.viewer.mesh import Array
from lanelife.clients.viewer.scenery.roads import KERB_WIDTH
from lanelife.clients.viewer.scenery.site import Plot, ground_heights

OVERHANG = 25.0  # m past its centre lines and outlines that a chunk's scenery may reach
BURIED = 3.0  # m below the ground
STEP_UP = 1.2  # m that a driven car climbs onto a way


class Survey:
    """The rows of `boxes` and `corners` follow the order of `plots`."""

    def __init__(self) -> None:
        self.plots: dict[ChunkKey, Plot] = {}
        self.adopt({})

    def adopt(self, chunks: Mapping[ChunkKey, Chunk]) -> None:
        known = {plot.chunk: plot for plot in self.plots.values()}
        self.plots = {key: known.get(chunk) or Plot(chunk) for key, chunk in chunks.items()}
        self._rows = list(self.plots.values())
        self._hilly = any(len(chunk.ground) for chunk in chunks.values())
        self.boxes = np.array([plot.box for plot in self._rows]).reshape(-1, 2, 3) + np.array(
            [[-OVERHANG], [OVERHANG]]
        )
        self.corners = np.array([plot.corner for plot in self._rows]).reshape(-1, 3)
        # The height of the plain beyond the map.
        self.floor = min(
            (float(chunk.ground.min()) - 1 for chunk in chunks.values() if len(chunk.ground)), default=0.0
        )

    def distances(self, point: Array) -> Array:
        """From a point to each plot, seen from above."""
        gap = np.maximum(self.boxes[:, 0] - point, point - self.boxes[:, 1])[:, ::2]
        return np.hypot(*np.maximum(gap, 0).T)

    def where(self, chosen: Array) -> list[Plot]:
        return [self._rows[index] for index in np.flatnonzero(chosen)]

    def plots_at(self, point: Array) -> list[Plot]:
        return self.where(self.distances(point) == 0)

    def neighbours(self, plot: Plot) -> frozenset[Plot]:
        """Itself included."""
        return frozenset(
            self.where(
                ((self.boxes[:, 0] < plot.box[1]) & (self.boxes[:, 1] > plot.box[0]))[:, ::2].all(axis=1)
            )
        )

    def ground(self, points: Array) -> Array:
        return ground_heights(self.plots, points, self.floor) if self._hilly else np.zeros(len(points))

    def way_height(self, point: Array) -> float | None:
        """The surface of the way that something at `point` stands on, if there is one."""
        heights = []
        for lanes in (plot.lanes for plot in self.plots_at(point)):
            _, segment, height = lanes.under(point[None], KERB_WIDTH)
            heights += height[
                (lanes.strip["kind"][segment] != StripKind.WATER) & (abs(height - point[1]) < STEP_UP)
            ].tolist()
        return min(heights, key=lambda height: abs(height - point[1]), default=None)

    def is_in_tunnel(self, point: Array) -> bool:
        """A passage through a building, or under a little earth, does not count."""
        if point[1] > self.ground(point[None])[0] - BURIED:
            return False
        hits = ((plot.lanes, *plot.lanes.under(point[None], KERB_WIDTH)) for plot in self.plots_at(point))
        return any(
            (lanes.strip["tunnel"][segment] & (abs(height - point[1]) < STEP_UP)).any()
            for lanes, _, segment, height in hits
        )

    def is_obstructed(self, point: Array) -> bool:
        solid = [ShapeKind.BUILDING, ShapeKind.WATER]
        return any(len(plot.inside(point[None], solid)) for plot in self.plots_at(point))
