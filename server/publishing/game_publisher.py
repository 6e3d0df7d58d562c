"""Finds what has changed for each frame among the players' names and the items that they are shown."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Event
from lanelife.kernel.world import Items, World
from lanelife.server.link.frames import COVERED, ShownChange


class Shown(NamedTuple):
    """The items that were shown at one time."""

    by_audience: dict[int, Items]
    digest: int

    @classmethod
    def of(cls, world: World) -> "Shown":
        return cls(dict(world.game.hud.by_audience), world.game.hud.digest)


class GamePublisher:
    """It compares states and follows no commands, so a restart or a seek needs nothing more.

    A new one's first changes are the whole state.
    """

    def __init__(self) -> None:
        self._names: Mapping[int, Any] = {}
        self._items: dict[int, Items] = {}
        self._digest = 0

    def roster(self, world: World) -> tuple[list[tuple[int, str]], list[int]]:
        """The players who have joined or been renamed since the last call, and those who have left."""
        before, self._names = self._names, (names := world.game.names)
        if names is before:
            return [], []
        joined = [(player, each.name) for player, each in names.items() if before.get(player) != each]
        return joined, [player for player in before if player not in names]

    def shown(self, world: World, earlier: Shown | None = None) -> list[ShownChange]:
        """The changes since the last call: up to now, or to an `earlier` time."""
        if (hud := earlier or world.game.hud).digest == self._digest:
            return []
        before, self._items, self._digest = self._items, dict(hud.by_audience), hud.digest
        return list(_changes(before, self._items, world.tick))


def _changes(before: dict[int, Items], after: dict[int, Items], tick: int) -> Iterator[ShownChange]:
    encoded: dict[tuple[str, bytes], bytes] = {}  # an item for many players is encoded once
    for audience in before.keys() | after.keys():
        if (old := before.get(audience, {})) is (new := after.get(audience, {})):
            continue
        yield from ((audience, key, 0, None) for key in old if key not in new)
        for key, item in new.items():
            if key in old and old[key].digest == item.digest:
                continue
            if item.data and (key, item.digest) not in encoded:
                encoded[key, item.digest] = codec.encode(Event("show", tick, {"key": key} | item.data))
            yield audience, key, item.data.get("agent", 0), encoded.get((key, item.digest), COVERED)
