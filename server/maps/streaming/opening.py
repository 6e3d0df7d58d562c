"""Loads a world so that its map streams, where that is worth it."""

from pathlib import Path
from typing import Any

from attrs import evolve

from lanelife.kernel.documents.network import Network
from lanelife.kernel.setup import Setup
from lanelife.server.baking.formats import format_of
from lanelife.server.map_reading import NetworkReader, Progress, read_any_network
from lanelife.server.maps.streaming.settings import Streaming
from lanelife.server.maps.streaming.source import TileSource
from lanelife.server.worlds import load_setup

LARGE_MAP_WAYS = 100_000


_AUTO = Streaming()


def load_streamed(
    path: str | Path,
    streaming: Streaming = _AUTO,
    network_reader: NetworkReader = read_any_network,
    **options: Any,
) -> tuple[Setup, TileSource | None]:
    """Loads a world as `load_setup` does, with a source of tiles if its map is to stream.

    The setup's network is then empty, and a Streamer fills it.
    """
    source: TileSource | None = None
    bare = False

    def read(file: Path, progress: Progress) -> Network:
        nonlocal source, bare
        if streaming.mode == "off" or format_of(file) not in ("pmtiles", "mbtiles", "package"):
            return network_reader(file, progress)
        from lanelife.server.maps.streaming.archive import ArchiveTiles

        progress(f"opening {file.name}")
        source, bare = ArchiveTiles(file, streaming.centre), file == Path(path)
        return source.base

    setup = load_setup(path, network_reader=read, **options)
    if source is not None:
        return evolve(setup, observers=(source.centre(),)) if bare and setup.observers else setup, source
    ways = len(setup.network.ways)
    if streaming.mode == "off" or ways < (1 if streaming.mode == "on" else LARGE_MAP_WAYS):
        return setup, None
    from lanelife.server.maps.streaming.partition import NetworkTiles

    source = NetworkTiles(setup.network)
    return evolve(setup, network=source.base), source
