"""Writes a world's whole map as one glTF file."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from lanelife.clients.meshes.exporting.glb import Node, TooLargeError, glb_parts
from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from lanelife.server.files import atomic_write
from lanelife.server.publishing.map_publisher import MapPublisher
from lanelife.server.streaming.chunk_index import code_of
from lanelife.server.streaming.chunk_map import ChunkMap
from lanelife.server.web.models import chunk_node
from lanelife.server.workers import Pool

SQUARES_PER_WORKER = 40  # fewer are done sooner than a worker starts
SQUARES_PER_CALL = 4


class Export:
    """The squares of a world's map. On a map with heights, only those that have ground."""

    def __init__(self, world: World) -> None:
        self._map, network = ChunkMap(MapPublisher().publish(world.chart())), world.setup.network
        self._credit, self.squares = network.attribution, self._map.squares()
        if network.ground:
            self.squares = [key for key in self.squares if code_of(key) in self._map.around(key)]

    def write(self, path: Path, advance: Callable[[int], None]) -> int:
        """Writes the file, and returns its size. `advance` is told of each square."""
        try:
            with ExitStack() as cleanup:
                parts = glb_parts(self._nodes(cleanup, advance), self._credit)
        except TooLargeError as error:
            raise InputError(
                f"{path}: {error}; export a part of the map, from `lanelife bake --bbox`"
            ) from None
        with atomic_write(path) as file:
            file.writelines(parts)
        return sum(map(len, parts))

    def _nodes(self, cleanup: ExitStack, advance: Callable[[int], None]) -> Iterator[Node]:
        messages = (list(map(self._map.message, self._map.around(key))) for key in self.squares)
        workers = min(os.cpu_count() or 1, len(self.squares) // SQUARES_PER_WORKER)
        nodes: Iterator[Node] = map(chunk_node, self.squares, messages)
        if workers > 1:
            pool = cleanup.enter_context(closing(Pool(workers)))
            nodes = pool.map(chunk_node, self.squares, messages, chunksize=SQUARES_PER_CALL)
        for node in nodes:
            advance(1)
            yield node
