"""A relay's loop: it holds the feed back for the delay, and then plays the world's part to its gateways."""

import os
from collections import deque
from collections.abc import Callable
from typing import Any

from lanelife.kernel.errors import InputError
from lanelife.server.hosting.config import Limits
from lanelife.server.link import codec
from lanelife.server.link import messages as m
from lanelife.server.link.channel import Channel
from lanelife.server.relay.audience import Audience
from lanelife.server.relay.mirror import BadFeed, Mirror
from lanelife.server.relay.origin import SHARED_QUERIES, Item, Origin, Restart, SharedAnswer
from lanelife.server.relay.requests import Requests


class Relay:
    """Call `turn` whenever the origin has sent something, and at least a hundred times a second."""

    def __init__(self, origin: Origin, delay: float, limits: Limits, stop: Callable[[], None]) -> None:
        self._origin, self._delay = origin, delay
        self._held: deque[tuple[float, Item]] = deque()  # with the time at which each is due
        self._mirror, self._audience = Mirror(), Audience(limits)
        self._requests = Requests(origin.client, stop, is_delayed=delay > 0)
        self._status: dict[str, Any] = {}  # the origin's, which outlives a restart of its feed
        self._waiting: list[Channel] = []  # for a whole frame
        self._fed: list[Channel] = []

    @property
    def is_ready(self) -> bool:
        """Whether it has all that a spectator needs."""
        return self._mirror.is_whole and len(self._requests.shared) == len(SHARED_QUERIES)

    def add(self, channel: Channel) -> None:
        self._waiting.append(channel)

    def figures(self) -> dict[str, Any]:
        """The world's figures as the origin gave them, and this relay's own."""
        origin, spectators = self._origin, len(self._audience)
        return self._status | {
            "spectators": spectators,
            "clients": {"player": 0, "spectator": spectators, "away": 0},
            "phase_seconds": {},
            "refusals": {},
            "relay": {"origin": origin.address, "delay": self._delay},
            "save": None,
            "processes": {"world": os.getpid()},
            "problems": [] if origin.is_connected else [f"no answer from {origin.address}"],
        }

    def turn(self, now: float) -> None:
        try:
            self._held.extend((now + self._delay, item) for item in self._origin.poll())
            while self._held and self._held[0][0] <= now:
                self._release(self._held.popleft()[1])
        except (BadFeed, LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{self._origin.address} sent a damaged feed: {error!r}") from None
        while self._waiting and self.is_ready:
            self._fed.append(channel := self._waiting.pop())
            channel.send(self._mirror.whole_frame())
            channel.send(self._mirror.whole_map())
        self._requests.finish()
        for channel in list(self._fed):
            for message in channel.receive():
                self._handle(channel, message)
            channel.flush_or_give_up(now)
            if not channel.is_open:
                self._drop(channel)

    def _release(self, item: Item) -> None:
        match item:
            case Restart():
                self._mirror = Mirror()
                for channel in list(self._fed):  # each links again, as after a restart of a world
                    self._drop(channel)
            case SharedAnswer():
                self._requests.shared[item.name] = item.result
            case codec.Packet():
                self._mirror.follow(item.decoded())
                self._status = self._mirror.status
                for channel in self._fed:
                    channel.send_encoded(item.pieces())

    def _drop(self, channel: Channel) -> None:
        channel.close()
        self._fed.remove(channel)
        self._audience.detach_all(channel)

    def _handle(self, channel: Channel, message: Any) -> None:
        match message:
            case m.Join():
                self._audience.join(channel, message)
            case m.Detach():
                self._audience.detach(channel, message.client)
            case m.End():
                self._audience.end(message.key, message.reason)
            case m.Request():
                self._requests.receive(channel, message, self._mirror.tick)
            case m.Ask(topic="status"):
                channel.send(m.Told(message.number, self.figures()))
            case m.Ask(topic="sessions"):
                channel.send(m.Told(message.number, self._audience.described()))
