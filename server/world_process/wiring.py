"""Makes the world process's parts, and gives each the others that it needs."""

import time
from collections.abc import Callable

from lanelife.server.access.operations import Operations
from lanelife.server.background import Start
from lanelife.server.hosting.config import Config
from lanelife.server.threads import USUAL_THREADS, Threads
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.framing import Framing
from lanelife.server.world_process.gateways import Gateways
from lanelife.server.world_process.inbound import Inbound
from lanelife.server.world_process.loop import Loop
from lanelife.server.world_process.operations.admin import AdminCommands
from lanelife.server.world_process.operations.lab import LabOperations
from lanelife.server.world_process.operations.routing import Router
from lanelife.server.world_process.overload import Overload
from lanelife.server.world_process.pacing import Pace
from lanelife.server.world_process.players import Players
from lanelife.server.world_process.requests import Requests
from lanelife.server.world_process.resting import Resting
from lanelife.server.world_process.sources import LiveSource, Source
from lanelife.server.world_process.status import Status
from lanelife.server.world_process.tiles import stream_tiles


def build_loop(source: Source, config: Config, start: Start, stop: Callable[[], None]) -> Loop:
    """Builds the loop. `start` runs a task beside it, and `stop` is told of an admin's `server.stop`."""
    limits, pace, editor = config.limits, Pace(source.world.tick_rate), Editor(source, start)
    source.world.lend_cores(threads := Threads(config.threads or USUAL_THREADS))
    players, gateways = Players(source, editor, limits, time.perf_counter), Gateways(source, start)
    sessions, joins, poses, refusals = players.sessions, players.joins, players.poses, players.refusals
    operations = Operations(
        AdminCommands(source, editor, pace, stop),
        LabOperations(source, editor, players.sight, start),
        *players.operations,
    )
    router = Router(source, editor, operations)
    requests = Requests(source, sessions, router.perform, start, limits.commands_per_second, refusals)
    overload = Overload(source, pace, enabled=config.thin_when_overloaded)
    status, framing = (
        Status(source, sessions, pace, overload, refusals),
        Framing(source, gateways, players.events, poses, players.sight, threads),
    )
    if isinstance(source, LiveSource):
        start(stream_tiles, source, editor, joins.arrivals)
    return Loop(
        source=source,
        pace=pace,
        gateways=gateways,
        inbound=Inbound(sessions, joins, poses, requests, router, status, framing.start),
        players=players,
        requests=requests,
        framing=framing,
        overload=overload,
        resting=Resting(source, sessions, config.rest.seconds if config.rest.enabled else None),
        status=status,
    )
