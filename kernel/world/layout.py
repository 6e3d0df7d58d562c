"""A world's ways as they stand: the network that it began with, later edits and tiles, and their graph."""

from functools import cached_property, reduce
from itertools import chain
from typing import Any

from attrs import evolve, field, frozen

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import NetworkEdit, SetTile, SetTiles
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.bodies import CAR_SIZE, Gauges, Size
from lanelife.kernel.graph.build import LaneGraph, build_graph

BASE_TILE = "base"  # a tile of this name stands in for the network that the world began with
_FEATURES = ("ways", "stations", "signals", "aerodromes", "restrictions", "buildings", "areas")


@frozen(eq=False)
class Edits:
    added: tuple[Way, ...] = ()
    removed: tuple[str, ...] = ()
    tiles: dict[str, Network] = field(factory=dict)


@frozen(eq=False, slots=False)
class Layout:
    base: Network
    gauges: Gauges
    edits: Edits = Edits()

    @cached_property
    def network(self) -> Network:
        edits = self.edits
        if not (edits.added or edits.removed or edits.tiles):
            return self.base
        base = edits.tiles.get(BASE_TILE, self.base)
        parts = [base, *(edits.tiles[name] for name in sorted(edits.tiles) if name != BASE_TILE)]
        merged: dict[str, Any] = {
            name: tuple(chain.from_iterable(getattr(part, name) for part in parts)) for name in _FEATURES
        }
        removed = set(edits.removed)
        merged["ways"] = tuple(way for way in merged["ways"] if way.id not in removed) + edits.added
        return evolve(base, **merged)

    @cached_property
    def graph(self) -> LaneGraph:
        return build_graph(self.network, self.gauges, drawn=len(self.edits.added))

    def edited(self, command: NetworkEdit) -> "Layout":
        if isinstance(command, SetTiles):
            return reduce(Layout.edited, command.tiles, self)
        edits = self.edits
        if isinstance(command, SetTile):
            tiles = {name: tile for name, tile in edits.tiles.items() if name != command.tile}
            if command.network is not None:
                tiles[command.tile] = command.network
            elif command.tile not in edits.tiles:
                raise CommandError(f"there is no tile {command.tile!r} to unregister")
            return evolve(self, edits=evolve(edits, tiles=tiles))
        known = {way.id for way in self.network.ways}
        for name in command.remove:
            if name not in known:
                raise CommandError(f"there is no way {name!r} to remove")
        known -= {None, *command.remove}
        for way in command.add:
            if way.id in known:
                raise CommandError(f"there is a way {way.id!r} already")
            known |= {way.id} - {None}
        ours = {way.id for way in edits.added}
        added = tuple(way for way in edits.added if way.id not in command.remove) + command.add
        removed = edits.removed + tuple(name for name in command.remove if name not in ours)
        return evolve(self, edits=Edits(added, removed, edits.tiles))


def is_large(length: float, width: float) -> bool:
    return length > CAR_SIZE[0] or width > CAR_SIZE[1]


def gauges_for(catalog: Catalog) -> Gauges:
    """Room for the catalog's biggest types, and never less than the usual."""
    ways = {each.name: each.ways for each in catalog.classes}
    usual = Gauges()

    def biggest(least: Size, way_class: str, other_track: str = "") -> Size:
        types = [t for t in catalog.types if ways[t.agent_class] == way_class and t.track != other_track]
        return max([least[0], *(t.length for t in types)]), max([least[1], *(t.width for t in types)])

    return Gauges(
        biggest(usual.road, "road"),
        biggest(usual.light_rail, "rail", "heavy"),
        biggest(usual.heavy_rail, "rail", "light"),
        biggest(usual.water, "water"),
    )
