"""The world's end of each gateway's link."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import trio
from attrs import Factory, define
from numpy.typing import NDArray

from lanelife.server.background import Start, in_background
from lanelife.server.link.channel import Acceptor, Channel
from lanelife.server.publishing.map_publisher import MapPublisher
from lanelife.server.world_process.sessions import Session
from lanelife.server.world_process.sources import Source

MAP_POLL_SECONDS = 0.03


@define(eq=False)
class Gateway:
    """One linked gateway, as the world sees it."""

    channel: Channel
    sessions: dict[int, Session] = Factory(dict)  # by its numbers for their clients
    is_new: bool = True  # it has had no frame
    audited: NDArray[np.float64] = Factory(lambda: np.zeros((0, 3)))
    in_audit: NDArray[np.int32] = Factory(lambda: np.zeros(0, np.int32))  # slots, in order
    audit_turn: int = 0  # which share of the slots is next looked at for those
    load: float = 0.0
    scope: trio.CancelScope = Factory(trio.CancelScope)  # of the task that sends it the map


class Gateways:
    """The linked gateways. It reads their messages, and keeps each one's map up to date."""

    def __init__(self, source: Source, start: Start) -> None:
        self._source, self._start = source, start
        self._linked: list[Gateway] = []

    def __iter__(self) -> Iterator[Gateway]:
        return iter(self._linked)

    def accept(self, acceptor: Acceptor) -> None:
        self._start(acceptor.serve, self.add)

    def add(self, channel: Channel) -> None:
        self._linked.append(gateway := Gateway(channel))
        self._start(self._send_map, gateway)

    def receive(self, handle: Callable[[Gateway, Any], None], lose: Callable[[Session], None]) -> None:
        """Hands on all that has arrived, and then the sessions of each gateway that has gone."""
        for gateway in list(self._linked):
            for message in gateway.channel.receive():
                handle(gateway, message)
            if not gateway.channel.is_open:
                self._linked.remove(gateway)
                gateway.scope.cancel()
                for session in list(gateway.sessions.values()):
                    lose(session)

    def flush(self) -> None:
        for gateway in self._linked:
            gateway.channel.flush_or_give_up(trio.current_time())

    async def _send_map(self, gateway: Gateway) -> None:
        publisher, sent = MapPublisher(), None
        with gateway.scope:
            while True:
                if sent != (current := ((world := self._source.world), world.revision)):
                    sent = current
                    gateway.channel.send(await in_background(publisher.publish, world.chart()))
                    await gateway.channel.drain()
                    await in_background(world.release_memory)
                await trio.sleep(MAP_POLL_SECONDS)
