"""A relay's one connection to its origin, which is the server or relay that it follows."""

import math
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from lanelife.clients.library import Client, Link, Pending, View, monotonic
from lanelife.clients.protocol.messages import Welcome
from lanelife.kernel.errors import InputError
from lanelife.server.link import codec
from lanelife.server.monitoring.logs import log, warn

SHARED_QUERIES = {"observers": 0.2, "lab.state": 1.0, "policy": 2.0}
"""Those whose answer is the same for every spectator, and the seconds between two askings."""


@frozen
class Restart:
    """The feed begins again, with a whole frame and a whole map."""


@frozen
class SharedAnswer:
    name: str
    result: Any


Item = Restart | SharedAnswer | codec.Packet


class Origin:
    """Keeps a feed coming, and asks the shared queries on behalf of every spectator."""

    def __init__(self, invite: str) -> None:
        self.client = Client(invite, name="Relay", spectate=True, view=View(range=0, map_reach=0))
        self._welcome: Welcome | None = None
        self._feed: Pending | None = None
        self._unread = bytearray()
        self._asked: dict[str, tuple[float, Pending | None]] = dict.fromkeys(
            SHARED_QUERIES, (-math.inf, None)
        )
        self.is_connected = False

    @property
    def address(self) -> str:
        return self.client.invite.address

    def poll(self) -> Iterator[Item]:
        """What has come since the last call. It raises InputError once the origin refuses the relay."""
        for event in self.client.poll():
            if event.name == "feed":
                if event.data["offset"] == 0:
                    self._unread.clear()
                    yield Restart()
                self._unread += event.data["data"]
                yield from codec.take_packets(self._unread)
        if refusal := self.client.refusal or (self._feed and self._feed.refusal):
            raise InputError(f"{self.address} refused the relay: {refusal}")
        self._note_link()
        if self.is_connected:
            yield from self._shared_answers()

    def _note_link(self) -> None:
        was_connected, self.is_connected = self.is_connected, self.client.link is Link.CONNECTED
        if self._welcome is not (welcome := self.client.replica.welcome):
            self._welcome, self._feed = welcome, self.client.query("relay.feed", {"link": codec.LINK_VERSION})
            log("following", origin=self.address)
        elif was_connected and not self.is_connected:
            warn("lost the origin", origin=self.address)

    def _shared_answers(self) -> Iterator[SharedAnswer]:
        now = monotonic()
        for name, (asked, pending) in self._asked.items():
            if pending is None and now - asked >= SHARED_QUERIES[name]:
                self._asked[name] = now, self.client.query(name)
            elif pending is not None and pending.done:
                self._asked[name] = asked, None
                if pending.refusal is None:
                    yield SharedAnswer(name, pending.result)
