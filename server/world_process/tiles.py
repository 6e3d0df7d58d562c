"""Streams the map's tiles into the world, beside the tick loop."""

from collections.abc import Callable
from pathlib import Path

import trio

from lanelife.kernel.commands import SetTile, SetTiles
from lanelife.kernel.documents.network import Point
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup
from lanelife.server.map_reading import Progress
from lanelife.server.maps.streaming.opening import load_streamed
from lanelife.server.maps.streaming.settings import Streaming
from lanelife.server.maps.streaming.source import PREFIX, TileSource
from lanelife.server.maps.streaming.streamer import Streamer
from lanelife.server.monitoring.logs import warn
from lanelife.server.terminal import notice
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.sources import LiveSource

POLL_SECONDS, PLAN_SECONDS = 0.1, 1.0


def reopened_source(setup: Setup, path: Path, progress: Progress) -> TileSource | None:
    """The map of a streamed save that is resumed without naming its world.

    The save has only the tiles in use.
    """
    if setup.network.ways:
        return None
    if not path.exists():
        notice(f"{path} is gone, so the world has only the roads that are in its save")
        return None
    origin = setup.network.origin or {}
    centre = (origin["latitude"], origin["longitude"]) if "latitude" in origin else None
    return load_streamed(path, Streaming("on", centre), scripts=False, progress=progress)[1]


def start_streaming(live: LiveSource, source: TileSource | None) -> None:
    """Loads the tiles around the standing observers, before anyone joins."""
    world = live.world
    if source is not None:
        live.streamer = Streamer(source, lambda text: warn("map", message=text))
        for command in live.streamer.catch_up(world):
            live.submit(command)
            live.step(0)
    elif world.setup.network.ways and (streamed := [name for name in world.tiles if name.startswith(PREFIX)]):
        # The save was streamed, and the map is now whole.
        live.submit(SetTiles(tuple(map(SetTile, streamed))))


async def stream_tiles(source: LiveSource, editor: Editor, arrivals: Callable[[], list[Point]]) -> None:
    """Loads and drops tiles for ever. `arrivals` gives the places where players are about to appear."""
    if (streamer := source.streamer) is None:
        return
    due, planned_for = 0.0, arrivals()
    while True:
        if (coming := arrivals()) != planned_for or trio.current_time() >= due:
            streamer.plan(source.world, coming)
            due, planned_for = trio.current_time() + PLAN_SECONDS, coming
        if command := streamer.change(source.world):
            await _apply(editor, streamer, command)
        await trio.sleep(POLL_SECONDS)


async def _apply(editor: Editor, streamer: Streamer, command: SetTiles) -> None:
    try:
        refusal = (await editor.edit(command)).refusal
    except InputError as error:
        refusal = str(error)
    if refusal and len(command.tiles) > 1:  # to find the one at fault
        for tile in command.tiles:
            await _apply(editor, streamer, SetTiles((tile,)))
    elif refusal:
        streamer.give_up(command.tiles[0].tile, refusal)
