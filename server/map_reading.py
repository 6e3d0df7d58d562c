"""Reads a network or bakes a map, for a world.

It imports little, so that a bake in a child process can be under way while the rest is imported.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from attrs import evolve, fields

from lanelife.kernel.errors import InputError
from lanelife.server.baking.formats import is_map
from lanelife.server.workers import Failed, Worker

if TYPE_CHECKING:
    from lanelife.kernel.documents.network import Network

Progress: TypeAlias = Callable[[str], None]
NetworkReader: TypeAlias = Callable[[Path, Progress], "Network"]

LARGE_MAP_BYTES = 1 << 20


def read_any_network(path: Path, progress: Progress) -> "Network":
    """Reads a network document, or bakes a map."""
    if not is_map(path):
        from lanelife.kernel.documents.network import read_network

        return read_network(path)
    from lanelife.server.baking.pipeline.bake import bake_map

    return evolve(bake_map([path], progress=progress), sidewalks=True)


@contextmanager
def baking_apart(expected: Path | None = None) -> Iterator[NetworkReader]:
    """Gives a reader that bakes a large map in a child process, and starts now on one that is `expected`.

    The baker's libraries and its garbage, some 90 MB for a city, then never weigh on a world.
    """
    bakers: dict[Path, Worker] = {}

    def start(path: Path) -> bool:
        # To tell that a JSON file is a map, it must be parsed.
        is_large = (
            path.suffix.lower() != ".json" and path.is_file() and path.stat().st_size >= LARGE_MAP_BYTES
        )
        if path not in bakers and is_large and is_map(path):
            bakers[path] = Worker(f"{__name__}:{_bake.__name__}", path)
        return path in bakers

    def read(path: Path, progress: Progress) -> "Network":
        if not start(path):
            return read_any_network(path, progress)
        while isinstance(message := bakers[path].receive(), str):
            progress(message)
        status = bakers.pop(path).kill()
        if isinstance(message, Failed):
            raise InputError(message.reason)
        if message is None:
            raise InputError(f"{path}: the process that was baking it ended with status {status}")
        return _from_columns(*message)

    try:
        if expected is not None:
            start(expected)
        yield read
    finally:
        for baker in bakers.values():
            baker.kill()


def _bake(parent: Any, path: Path) -> None:
    """Sends the network with its ways by column, which is five times as quick as pickling each."""
    import numpy as np

    from lanelife.kernel.documents.network import Way

    network = read_any_network(path, parent.send)
    columns = {each.name: list(map(attrgetter(each.name), network.ways)) for each in fields(Way)}
    lines = columns["points"]
    columns["points"] = []
    points = np.concatenate([(), *lines], axis=None), np.array([line.shape for line in lines], int)
    parent.send((evolve(network, ways=()), columns, *points))


def _from_columns(network: "Network", columns: dict[str, list[Any]], numbers: Any, shapes: Any) -> "Network":
    from lanelife.kernel.documents.network import Way

    ends, widths = shapes.reshape(-1, 2).prod(axis=1).cumsum().tolist(), shapes.ravel()[1::2].tolist()
    columns["points"] = [
        numbers[start:end].reshape(-1, width)
        for start, end, width in zip([0, *ends], ends, widths, strict=False)
    ]
    return evolve(network, ways=tuple(map(Way, *columns.values())))
