"""The process that a relay has in the place of a world process."""

import signal
from contextlib import closing
from typing import Any

import trio

from lanelife.clients.library import RefusedError
from lanelife.clients.protocol.wakeups import wait_for_message
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.control import Figures, Link, Parent, Step, Stopping
from lanelife.server.hosting.heartbeat import Heartbeat
from lanelife.server.link.channel import Acceptor
from lanelife.server.monitoring.logs import logging_to_stderr
from lanelife.server.relay.origin import Origin
from lanelife.server.relay.relay import Relay

POLL_SECONDS = 0.01


def run(pipe: Any, heartbeat: Heartbeat) -> None:
    parent = Parent(pipe)
    settings, log = parent.settings, parent.settings.config.log
    assert settings.relayed is not None
    origin, delay = Origin(settings.relayed.invite), settings.relayed.delay
    with logging_to_stderr(log.level, log.format == "json"), closing(origin.client):
        parent.send(Step(f"joining {origin.address}"))
        if not settings.is_restart:  # at first a wrong invite is the likely cause, and later an outage
            try:
                origin.client.wait()
            except (TimeoutError, RefusedError) as error:
                raise InputError(f"the relay could not join: {error}") from None
        if delay:
            parent.send(Step(f"waiting {delay:g} s for the delayed broadcast to begin"))
        failure = trio.run(_serve, origin, delay, parent, heartbeat)
    if failure:
        raise failure


async def _serve(origin: Origin, delay: float, parent: Parent, heartbeat: Heartbeat) -> InputError | None:
    """Runs the relay. It returns why that ended, since a nursery would wrap the error if it were raised."""

    def stop(*_: object) -> None:
        parent.wants_stop = True

    def stop_for_good() -> None:
        parent.send(Stopping())
        stop()

    async def turn() -> None:
        await wait_for_message(origin.client.socket, trio.current_time() + POLL_SECONDS)
        heartbeat.beat()
        relay.turn(trio.current_time())

    relay = Relay(origin, delay, parent.settings.config.limits, stop_for_good)
    acceptor, failure = Acceptor(), None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(acceptor.serve, relay.add)
        try:
            while not relay.is_ready:
                await turn()
            signal.signal(signal.SIGTERM, stop)
            parent.send(Figures(relay.figures()))
            parent.send(Link(acceptor.port, acceptor.secret))
            parent.listen(relay.figures)
            while not parent.wants_stop:
                await turn()
        except InputError as error:
            failure = error
        nursery.cancel_scope.cancel()
    return failure
