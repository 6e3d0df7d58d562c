"""Feeds: the world's frames and map, passed on to relays as they come."""

from collections.abc import Callable

from attrs import define, frozen

from lanelife.clients.protocol.messages import Event
from lanelife.kernel.errors import InputError
from lanelife.server.access.operations import Forbidden, query
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.link.channel import Channel
from lanelife.server.link.codec import LINK_VERSION
from lanelife.server.monitoring.logs import log
from lanelife.server.transports.base import Connection

FEED = "relay.feed"
MOST_FEEDS = 16
PIECES_PER_POLL = 8


@frozen
class FeedRequest:
    link: str


@define(eq=False)
class _Feed:
    channel: Channel
    offset: int = 0


class Feeds:
    """Opens a link to the world for each relay, and copies what comes down it. Nothing ever goes up it.

    So the world takes a relay for one more gateway, and a relay has no way to change the world.
    """

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self.open_link: Callable[[], Channel] | None = None
        self._feeds: dict[Client, _Feed] = {}

    @query(FEED)
    def start(self, client: Client, request: FeedRequest) -> None:
        if client.role != "relay":
            raise Forbidden(
                f"a relay needs an invite with the role relay, and this one's is {client.role}: "
                "make one with `lanelife ctl invite --role relay`"
            )
        if request.link != LINK_VERSION:
            raise InputError(
                "the relay and the server run different releases of Lanelife: give both the same"
            )
        if client in self._feeds or self.open_link is None:
            return
        if len(self._feeds) >= MOST_FEEDS:
            raise InputError(f"the server feeds {MOST_FEEDS} relays already: join one of them")
        try:
            self._feeds[client] = _Feed(self.open_link())
        except OSError:  # the world has just ended. A refusal would end the relay, and this has it rejoin
            return self._clients.drop(client)
        log("feeding a relay", name=client.name, address=client.connection.address)

    def close(self, client: Client) -> None:
        if feed := self._feeds.pop(client, None):
            feed.channel.close()

    def pump(self, tick: int, is_congested: Callable[[Connection], bool]) -> None:
        """Passes on what has come. It waits in the world for a relay that is backed up."""
        for client, feed in list(self._feeds.items()):
            for _ in range(PIECES_PER_POLL):
                if is_congested(client.connection) or not (data := feed.channel.receive_bytes()):
                    break
                self._clients.send(client, Event("feed", tick, {"offset": feed.offset, "data": data}))
                feed.offset += len(data)
            if not feed.channel.is_open:  # it rejoins, and starts afresh
                self._clients.drop(client)
