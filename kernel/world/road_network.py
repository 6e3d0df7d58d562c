"""A world's road network: its ways as they stand, their lane graph, and the edits that led to it.

A spliced graph is very nearly what a fresh build would give, but not in its row numbers, nor in what depends
on far-away ways. So a keyframe holds the network at the last whole build and the changes since, and a restore
splices them again. Once the splices have cost a few whole builds, the next edit is one, which keeps that
history short and sheds the rows that are no longer used.
"""

import hashlib
import json
import math
from functools import cached_property, reduce
from typing import Any

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.arrays import Array
from lanelife.kernel.catalog import CAR_SIZE, AgentType, Catalog
from lanelife.kernel.commands import BASE_TILE
from lanelife.kernel.documents.network import Network
from lanelife.kernel.edits.cells import union
from lanelife.kernel.edits.changes import Change, EditedNetwork
from lanelife.kernel.edits.parts import NetworkPart
from lanelife.kernel.edits.patches import enclosed_ends, find_patch
from lanelife.kernel.edits.splicing import splice
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph, build_graph
from lanelife.kernel.graph.design_vehicles import LARGEST_BUS, DesignVehicles, Size

BUILDS_OF_CREDIT = 2
COPY_COST = 0.01  # of a whole build: the tables that every splice copies
LARGEST_SPLICE = 0.5  # of the graph


@frozen(eq=False)
class _Splice:
    change: Change
    touched: Array


@frozen(eq=False, slots=False)
class RoadNetwork:
    """One immutable version of a world's ways and lane graph."""

    edited: EditedNetwork
    graph: LaneGraph
    _built: Change  # all that the last whole build had; each such build has its own
    _credit: int  # lanes that splices may yet build
    _splices: tuple[_Splice, ...] = ()

    @classmethod
    def whole(cls, edited: EditedNetwork, design_vehicles: DesignVehicles) -> "RoadNetwork":
        """Builds the whole graph afresh."""
        graph = build_graph(edited.network, design_vehicles, drawn=len(edited.total.added.network.ways))
        return cls(edited, graph, evolve(edited.total), BUILDS_OF_CREDIT * len(graph.lanes))

    @property
    def network(self) -> Network:
        return self.edited.network

    def then(self, change: Change) -> "RoadNetwork":
        """The version after a change: spliced if that is cheap enough, and else built whole."""
        edited, graph = self.edited.then(change), self.graph
        credit = min(self._credit, int(LARGEST_SPLICE * len(graph.lanes)))
        found = None
        if BASE_TILE not in change.tiles:
            touched = union(self.edited.area_of(change), enclosed_ends(graph, self.edited, edited))
            found = find_patch(graph, edited, touched, credit)
        if found is None:
            return RoadNetwork.whole(edited, graph.design_vehicles)
        spliced, cost = splice(graph, found[0]), found[1] + math.ceil(COPY_COST * len(graph.lanes))
        splices = (*self._splices, _Splice(change, spliced.touched))
        return evolve(self, edited=edited, graph=spliced, credit=self._credit - cost, splices=splices)

    def touched_since(self, earlier: "RoadNetwork") -> Array | None:
        """The lanes that have changed, if nothing but splices lies between the two."""
        count = len(earlier._splices)
        if self._built is not earlier._built or self._splices[:count] != earlier._splices:
            return None
        return np.concatenate([np.zeros(0, np.int64), *(each.touched for each in self._splices[count:])])

    @property
    def _changes(self) -> list[Change]:
        return [self._built, *(each.change for each in self._splices)]

    @cached_property
    def digest(self) -> str:
        """A hash of the edits that led to this network."""
        return hashlib.sha256(json.dumps([change.summary() for change in self._changes]).encode()).hexdigest()

    def history(self) -> list[dict[str, Any]]:
        return [change.dump() for change in self._changes]

    @classmethod
    def replayed(
        cls, base: NetworkPart, design_vehicles: DesignVehicles, history: list[dict[str, Any]]
    ) -> "RoadNetwork":
        built, *changes = map(Change.load, history)
        return reduce(RoadNetwork.then, changes, cls.whole(EditedNetwork(base, built), design_vehicles))


def is_large_vehicle(length: float, width: float) -> bool:
    return length > CAR_SIZE[0] or width > CAR_SIZE[1]


def mode_of(kind: AgentType) -> int:
    """The mode of a type of road vehicle, which says what lanes are barred to it."""
    if kind.length > LARGEST_BUS[0] or kind.width > LARGEST_BUS[1]:
        return r.OVERSIZE
    if not is_large_vehicle(kind.length, kind.width):
        return r.CAR
    return r.BUS if kind.stops == "bus" else r.LORRY


def design_vehicles_for(catalog: Catalog) -> DesignVehicles:
    """The design vehicles for a catalog: its biggest types, and never smaller than the usual."""
    ways = {each.name: each.ways for each in catalog.classes}
    usual = DesignVehicles()

    def types_on(way_class: str, other_track: str = "") -> list[AgentType]:
        return [t for t in catalog.types if ways[t.agent_class] == way_class and t.track != other_track]

    def biggest(least: Size, types: list[AgentType]) -> Size:
        return max([least[0], *(t.length for t in types)]), max([least[1], *(t.width for t in types)])

    road = biggest(usual.road, [t for t in types_on("road") if mode_of(t) != r.OVERSIZE])
    oversize = biggest(road, types_on("road"))
    return DesignVehicles(
        road,
        biggest(usual.light_rail, types_on("rail", "heavy")),
        biggest(usual.heavy_rail, types_on("rail", "light")),
        biggest(usual.water, types_on("water")),
        None if oversize == road else oversize,
    )
