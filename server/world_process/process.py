"""The world process: it loads a world, takes gateways, and runs the loop until it is told to stop."""

import gc
import signal
import sys
from contextlib import ExitStack
from typing import Any

import trio

from lanelife.kernel.errors import InputError
from lanelife.kernel.world import building_on
from lanelife.server.background import SWITCH_SECONDS, starter
from lanelife.server.hosting.control import Figures, Link, Notice, Parent, Step, Stopping
from lanelife.server.hosting.heartbeat import Heartbeat
from lanelife.server.link.channel import Acceptor
from lanelife.server.monitoring.logs import logging_to_stderr
from lanelife.server.terminal import compile_notice
from lanelife.server.threads import USUAL_THREADS, Threads
from lanelife.server.world_process.loading import Console, open_live, open_replay
from lanelife.server.world_process.sources import Source
from lanelife.server.world_process.warm_up import warm_up
from lanelife.server.world_process.wiring import build_loop


def run(pipe: Any, heartbeat: Heartbeat) -> None:
    parent = Parent(pipe)
    settings, log = parent.settings, parent.settings.config.log
    console = Console(
        lambda text: parent.send(Step(text)), lambda text: parent.send(Notice(text)), parent.ask
    )
    with ExitStack() as cleanup:
        cleanup.enter_context(logging_to_stderr(log.level, log.format == "json"))
        threads = Threads(settings.config.threads or USUAL_THREADS, parts_each=1)
        with compile_notice(console.notify), building_on(threads):
            if settings.replay:
                source: Source = open_replay(settings.replay, console, cleanup)
            else:
                source = open_live(settings, console, cleanup, heartbeat.enter)
            source.world.warm_up()
            warm_up(source.world.setup)
        failure = trio.run(_serve, source, parent, heartbeat)
    if failure:
        raise failure


async def _serve(source: Source, parent: Parent, heartbeat: Heartbeat) -> InputError | None:
    """Runs the loop. It returns why the last save failed, since a nursery would wrap that if raised."""

    def stop(*_: object) -> None:
        parent.wants_stop = True

    def stop_for_good() -> None:
        parent.send(Stopping())
        stop()

    def goes_on() -> bool:
        heartbeat.beat()
        return not parent.wants_stop

    acceptor, failure = Acceptor(), None
    async with trio.open_nursery() as nursery:
        loop = build_loop(source, parent.settings.config, starter(nursery), stop_for_good)
        loop.gateways.accept(acceptor)
        gc.collect()  # or what loading left would stay for good
        gc.freeze()  # the map is millions of objects that a collection would walk for nothing
        sys.setswitchinterval(SWITCH_SECONDS)
        signal.signal(signal.SIGTERM, stop)
        parent.send(Figures(loop.status.gather()))
        parent.send(Link(acceptor.port, acceptor.secret))
        parent.listen(lambda: loop.latest_status)
        try:
            await loop.run(goes_on)
        except InputError as error:
            failure = error
        nursery.cancel_scope.cancel()
    return failure
