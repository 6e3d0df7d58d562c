"""Keeps the meshes of the streamed map on the GPU. Building is spread over frames, nearest chunk first."""

import math
import time
from collections.abc import Iterator, Mapping

import numpy as np

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.meshes.scenery import street_furniture
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, ChunkGeometry
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.meshes.scenery.parts import BUILDERS, SELF_CONTAINED
from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, ChunkKey
from lanelife.clients.viewer.graphics.gpu import Mesh


class ChunkMeshes:
    """The meshes of one chunk, by part."""

    def __init__(self, geometry: ChunkGeometry, meshes: dict[str, Mesh]) -> None:
        self.geometry, self.meshes = geometry, meshes
        self.neighbours: frozenset[ChunkGeometry] = frozenset()  # as of its last build
        self.booms = np.zeros((0, 4))

    def replace(self, part: str, vertices: Array) -> None:
        if part in self.meshes:
            self.meshes.pop(part).delete()
        if len(vertices):
            self.meshes[part] = Mesh(vertices)


class MapMeshes:
    """The meshes of all loaded chunks.

    `chunks` and `first_lanes`, each chunk's place in the lane table, follow the map index's order.
    """

    def __init__(self) -> None:
        self.map_index = MapIndex()
        self.chunks: list[ChunkMeshes] = []
        self.first_lanes = np.zeros(0)
        self.revision = 0  # rises when `chunks` changes
        self.cover_revision = 0
        self.booms = np.zeros((0, 4))  # of all chunks; it is a new array only if they have changed
        self._stale: dict[ChunkMeshes, frozenset[ChunkGeometry]] = {}
        self._work: tuple[ChunkMeshes, Iterator[None]] | None = None

    @property
    def complete(self) -> bool:
        return not self._stale

    def set_chunks(self, chunks: Mapping[ChunkKey, Chunk]) -> None:
        """Takes a new set of chunks. A changed one shows its old meshes until the new ones are built."""
        self.map_index.set_chunks(chunks)
        old = {built.geometry.chunk.key: built for built in self.chunks}
        self.chunks = [
            _renewed(old.pop(key, None), geometry) for key, geometry in self.map_index.geometries.items()
        ]
        for mesh in (mesh for built in old.values() for mesh in built.meshes.values()):
            mesh.delete()
        self.first_lanes = np.cumsum([0, *(len(built.geometry.chunk.strips) for built in self.chunks)])[:-1]
        around = {built: self.map_index.neighbours(built.geometry) for built in self.chunks}
        self._stale = {
            built: geometries for built, geometries in around.items() if not geometries <= built.neighbours
        }
        if self._work and self._work[0] not in self._stale:
            self._work = None
        self.revision += 1
        self._gather_booms()

    def _gather_booms(self) -> None:
        booms = np.concatenate([self.booms[:0], *(built.booms for built in self.chunks)])
        if not np.array_equal(booms, self.booms):
            self.booms = booms

    def build(self, focus: Array, seconds: float) -> None:
        """Builds meshes, a part of a chunk at a time, for about this long."""
        deadline = time.perf_counter() + seconds
        while self._stale and time.perf_counter() < deadline:
            if self._work is None:
                built = min(self._stale, key=lambda built: _urgency(built, focus))
                self._work = built, self._steps(built)
            next(self._work[1], None)

    def _steps(self, built: ChunkMeshes) -> Iterator[None]:
        neighbours = self._stale[built]
        context = ChunkContext(built.geometry, {geometry.chunk.key: geometry for geometry in neighbours})
        for part, builder in BUILDERS.items():
            if not built.neighbours or part not in SELF_CONTAINED:
                built.replace(part, builder(context))
                self.cover_revision += part == "cover"
                yield
        built.booms, built.neighbours, self._work = street_furniture.booms(context), neighbours, None
        self._gather_booms()
        if self._stale[built] <= neighbours:
            del self._stale[built]


def _renewed(old: ChunkMeshes | None, geometry: ChunkGeometry) -> ChunkMeshes:
    return old if old and old.geometry is geometry else ChunkMeshes(geometry, old.meshes if old else {})


def _urgency(built: ChunkMeshes, focus: Array) -> tuple[bool, float]:
    """The order of building: chunks with nothing to show first, then the nearest."""
    x, z = built.geometry.chunk.corner
    return bool(built.neighbours), math.hypot(x + CHUNK_SIZE / 2 - focus[0], z + CHUNK_SIZE / 2 - focus[2])
