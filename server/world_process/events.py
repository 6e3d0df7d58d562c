"""Gathers the events for clients, which wait for the next frame."""

from collections.abc import Iterable
from typing import Any

from attrs import asdict, filters

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Event, Position
from lanelife.kernel import views
from lanelife.server.link.frames import AddressedEvent, LocalEvent
from lanelife.server.publishing.descriptions import STILL_SKY, sky_of
from lanelife.server.world_process.news import News
from lanelife.server.world_process.sources import Source

EARSHOT = 200.0  # metres
_FOR_ITS_PLAYER = filters.exclude("kind", "tick", "player", "observer", "reason", "vehicle")


class Events:
    def __init__(self, source: Source) -> None:
        self._source, self.news = source, News(source)
        self._addressed: list[AddressedEvent] = []
        self._local: list[LocalEvent] = []
        self.standing: dict[str, bytes] = {}  # the latest of each event that a newcomer needs too
        self._standing_data = _standing_data([], views.Rules(), STILL_SKY)  # which is what a client assumes

    def tell(
        self, to: int | Iterable[int] | None, name: str, data: dict[str, Any], tick: int | None = None
    ) -> None:
        """Adds an event for one player, for some, or for every client."""
        self._addressed += self._for_each(to, name, data, tick)

    def _for_each(
        self, to: int | Iterable[int] | None, name: str, data: dict[str, Any], tick: int | None
    ) -> list[AddressedEvent]:
        event = self._encoded(name, data, tick)
        return [(player, event) for player in (to if isinstance(to, Iterable) else [to])]

    def tell_near(self, pos: Position, radius: float, name: str, data: dict[str, Any], tick: int) -> None:
        """Adds an event for the clients near a place, but none from whom a game hides that place."""
        self._local.append((pos[0], pos[2], radius, self._encoded(name, data, tick)))

    def pass_on(self, events: Iterable[views.AnyEvent]) -> None:
        """Adds those of the world's events that are for clients."""
        for event in events:
            match event:
                case views.Event() if event.observer is None:
                    pass
                case views.Contact() | views.Returned():  # which a client's physics needs at once
                    self.tell(event.player, event.kind, asdict(event, filter=_FOR_ITS_PLAYER), event.tick)
                case views.Offence():
                    data = asdict(event, filter=_FOR_ITS_PLAYER)
                    self.news.add(self._for_each(event.player, event.kind, data, event.tick))
                case views.Sent():
                    self.news.add(self._for_each(event.to, event.name, event.data, event.tick))
                case views.Chat():
                    line = {"player": event.player, "name": event.name, "text": event.text}
                    self.news.add(self._for_each(event.to, "chat", line, event.tick))
                case views.Horn():
                    self.tell_near(
                        event.pos, EARSHOT, "horn", {"player": event.player, "pos": event.pos}, event.tick
                    )

    def take(self) -> tuple[list[AddressedEvent], list[LocalEvent]]:
        self._addressed += self.news.release()
        waiting, self._addressed, self._local = (self._addressed, self._local), [], []
        return waiting

    def take_standing(self, rules: views.Rules) -> dict[str, bytes]:
        """The standing events that have changed since the last call."""
        runner, before = self._source.runner, self._standing_data
        keys = runner.keys if runner else []
        self._standing_data = now = _standing_data(keys, rules, sky_of(self._source.world))
        changed = {
            name: self._encoded(name, data, None) for name, data in now.items() if data != before[name]
        }
        self.standing |= changed
        return changed

    def _encoded(self, name: str, data: dict[str, Any], tick: int | None) -> bytes:
        return codec.encode(Event(name, tick or self._source.world.tick, data))


def _standing_data(
    keys: list[dict[str, str]], rules: views.Rules, sky: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    return {"keys": {"keys": keys}, "rules": {"sight": rules.sight, "teleports": rules.teleports}, "sky": sky}
