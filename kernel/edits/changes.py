"""The changes to a network: those of one command, and the sum of them all."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from lanelife.kernel.arrays import Array
from lanelife.kernel.commands import BASE_TILE, EditWays, NetworkEdit, SetTile, SetTiles
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.edits.cells import union
from lanelife.kernel.edits.parts import LANE_FEATURES, NetworkPart
from lanelife.kernel.errors import CommandError

_SCENERY = ("aerodromes", "buildings", "doors", "areas")


@frozen(eq=False)
class Change:
    """Ways added by hand, ids of ways removed, and tiles set or taken away."""

    added: NetworkPart = field(factory=lambda: NetworkPart(Network(())))
    removed: tuple[str, ...] = ()
    tiles: dict[str, NetworkPart | None] = field(factory=dict)  # None takes one away

    def dump(self) -> dict[str, Any]:
        tiles = [[name, part and part.packed] for name, part in self.tiles.items()]
        return {"added": self.added.packed, "removed": list(self.removed), "tiles": tiles}

    def summary(self) -> list[Any]:
        """A small value that is equal for equal changes."""
        return [
            self.added.digest,
            self.removed,
            [[name, part and part.digest] for name, part in self.tiles.items()],
        ]

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Change":
        tiles = {
            name: None if packed is None else NetworkPart.unpack(packed) for name, packed in saved["tiles"]
        }
        return cls(NetworkPart.unpack(saved["added"]), tuple(saved["removed"]), tiles)


@frozen(eq=False, slots=False)
class EditedNetwork:
    """A network, and the sum of the changes to it."""

    base: NetworkPart
    total: Change = field(factory=Change)

    @cached_property
    def parts(self) -> list[NetworkPart]:
        """The network's parts: the base first, then the tiles, and the ways added by hand last."""
        tiles = dict(self.total.tiles)
        base = tiles.pop(BASE_TILE, None) or self.base
        return [base, *filter(None, map(tiles.get, sorted(tiles))), self.total.added]

    @cached_property
    def network(self) -> Network:
        total = self.total
        if not (total.added.network.ways or total.removed or total.tiles):
            return self.base.network
        names = LANE_FEATURES + _SCENERY
        return self._merged([{name: getattr(s.network, name) for name in names} for s in self.parts])

    def within(self, area: Array) -> tuple[Network, int]:
        """The features in an area that lanes are built from, and how many of its ways were added by hand."""
        area = union(area, *(part.via_area(area) for part in self.parts))
        features = [part.within(area) for part in self.parts]
        return self._merged(features), len(features[-1]["ways"])

    def _merged(self, parts: list[dict[str, Any]]) -> Network:
        merged: dict[str, Any] = {
            name: tuple(chain.from_iterable(p[name] for p in parts)) for name in parts[0]
        }
        if self._removed:
            kept = (way for part in parts[:-1] for way in part["ways"] if way.id not in self._removed)
            merged["ways"] = (*kept, *parts[-1]["ways"])
        return evolve(self.parts[0].network, parking_lanes=self.base.network.parking_lanes, **merged)

    @cached_property
    def outline(self) -> Array:
        return np.concatenate([part.outline for part in self.parts])

    def checked(self, command: NetworkEdit) -> Change:
        if isinstance(command, EditWays):
            self._check_ids(command)
            return Change(NetworkPart(Network(command.add)), command.remove)
        tiles: dict[str, NetworkPart | None] = {}
        for each in command.tiles if isinstance(command, SetTiles) else (command,):
            self._check_tile(each, self.total.tiles | tiles)
            tiles[each.tile] = NetworkPart(each.network) if each.network else None
        return Change(tiles=tiles)

    @staticmethod
    def _check_tile(command: SetTile, tiles: dict[str, NetworkPart | None]) -> None:
        if command.network is None and tiles.get(command.tile) is None:
            raise CommandError(f"there is no tile {command.tile!r} to unregister")

    def _check_ids(self, command: EditWays) -> None:
        for name in command.remove:
            if not any(self._named(name)):
                raise CommandError(f"there is no way {name!r} to remove")
        freed, taken = set(command.remove), set()
        for name in (way.id for way in command.add if way.id is not None):
            if name in taken or (name not in freed and any(self._named(name))):
                raise CommandError(f"there is a way {name!r} already")
            taken.add(name)

    @cached_property
    def _removed(self) -> frozenset[str]:
        return frozenset(self.total.removed)

    def _named(self, name: str) -> Iterator[Way]:
        """The ways with an id. There may be several, as tiles may use each other's ids."""
        parts = self.parts[-1:] if name in self._removed else self.parts
        return (part.by_id[name] for part in parts if name in part.by_id)

    def area_of(self, change: Change) -> Array:
        """The cells of all that a change would bring or take away."""
        lost = NetworkPart(Network(tuple(way for name in change.removed for way in self._named(name))))
        parts = [change.added, lost, *change.tiles.values(), *map(self.total.tiles.get, change.tiles)]
        return union(*(part.area for part in parts if part))

    def then(self, change: Change) -> "EditedNetwork":
        added, gone = self.total.added, set(change.removed)
        removed = self.total.removed + tuple(name for name in change.removed if name not in added.by_id)
        if change.added.network.ways or gone & added.by_id.keys():
            kept = tuple(way for way in added.network.ways if way.id not in gone)
            added = NetworkPart(Network(kept + change.added.network.ways))
        tiles: dict[str, NetworkPart | None] = {
            name: part for name, part in (self.total.tiles | change.tiles).items() if part
        }
        return EditedNetwork(self.base, Change(added, removed, tiles))
