"""The streamed map as meshes. Building is spread over frames, nearest chunk first."""

import math
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, ChunkKey
from lanelife.clients.viewer.graphics.gpu import Mesh
from lanelife.clients.viewer.mesh import Array
from lanelife.clients.viewer.scenery import buildings, furniture, land, roads, structures
from lanelife.clients.viewer.scenery.site import Plot, Site
from lanelife.clients.viewer.scenery.survey import Survey

BUILDERS: dict[str, Callable[[Site], Array]] = {
    "surfaces": roads.surfaces,
    "tunnels": roads.tunnels,
    "lids": structures.lids,
    "cover": land.cover,
    "terrain": land.terrain,
    "buildings": buildings.buildings,
    "structures": structures.structures,
    "lenses": furniture.lenses,
    "furniture": furniture.furniture,
    "trees": land.trees,
}
SELF_CONTAINED = ("tunnels", "lids", "buildings")  # these need no rebuilding when a neighbour arrives


class Tile:
    def __init__(self, plot: Plot, meshes: dict[str, Mesh]) -> None:
        self.plot, self.meshes = plot, meshes
        self.neighbours: frozenset[Plot] = frozenset()  # as of its last build
        self.booms = np.zeros((0, 4))

    def replace(self, part: str, vertices: Array) -> None:
        if part in self.meshes:
            self.meshes.pop(part).delete()
        if len(vertices):
            self.meshes[part] = Mesh(vertices)


class Atlas:
    """`tiles` and `first_lanes`, each tile's place in the lane table, follow the survey's order."""

    def __init__(self) -> None:
        self.survey = Survey()
        self.tiles: list[Tile] = []
        self.first_lanes = np.zeros(0)
        self.revision = 0  # rises when `tiles` changes
        self.cover_revision = 0
        self.booms = np.zeros((0, 4))  # of all tiles; it is a new array only if they have changed
        self._stale: dict[Tile, frozenset[Plot]] = {}
        self._work: tuple[Tile, Iterator[None]] | None = None

    @property
    def complete(self) -> bool:
        return not self._stale

    def adopt(self, chunks: Mapping[ChunkKey, Chunk]) -> None:
        """A changed chunk shows its old meshes until the new ones are built."""
        self.survey.adopt(chunks)
        old = {tile.plot.chunk.key: tile for tile in self.tiles}
        self.tiles = [_renewed(old.pop(key, None), plot) for key, plot in self.survey.plots.items()]
        for mesh in (mesh for tile in old.values() for mesh in tile.meshes.values()):
            mesh.delete()
        self.first_lanes = np.cumsum([0, *(len(tile.plot.chunk.strips) for tile in self.tiles)])[:-1]
        around = {tile: self.survey.neighbours(tile.plot) for tile in self.tiles}
        self._stale = {tile: plots for tile, plots in around.items() if not plots <= tile.neighbours}
        if self._work and self._work[0] not in self._stale:
            self._work = None
        self.revision += 1
        self._gather_booms()

    def _gather_booms(self) -> None:
        booms = np.concatenate([self.booms[:0], *(tile.booms for tile in self.tiles)])
        if not np.array_equal(booms, self.booms):
            self.booms = booms

    def build(self, focus: Array, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while self._stale and time.perf_counter() < deadline:
            if self._work is None:
                tile = min(self._stale, key=lambda tile: _urgency(tile, focus))
                self._work = tile, self._steps(tile)
            next(self._work[1], None)

    def _steps(self, tile: Tile) -> Iterator[None]:
        neighbours = self._stale[tile]
        site = Site(tile.plot, {plot.chunk.key: plot for plot in neighbours})
        for part, builder in BUILDERS.items():
            if not tile.neighbours or part not in SELF_CONTAINED:
                tile.replace(part, builder(site))
                self.cover_revision += part == "cover"
                yield
        tile.booms, tile.neighbours, self._work = furniture.booms(site), neighbours, None
        self._gather_booms()
        if self._stale[tile] <= neighbours:
            del self._stale[tile]


def _renewed(old: Tile | None, plot: Plot) -> Tile:
    return old if old and old.plot is plot else Tile(plot, old.meshes if old else {})


def _urgency(tile: Tile, focus: Array) -> tuple[bool, float]:
    """What has nothing to show goes before what only needs touching up."""
    x, z = tile.plot.chunk.corner
    return bool(tile.neighbours), math.hypot(x + CHUNK_SIZE / 2 - focus[0], z + CHUNK_SIZE / 2 - focus[2])
