"""Divides a baked network into tiles. No way is cut, so ids and restrictions stay as they are."""

from collections import defaultdict
from concurrent.futures import Future
from typing import Any

import numpy as np
import shapely
from attrs import evolve
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lanelife.kernel.commands import AddObserver
from lanelife.kernel.documents.network import Network
from lanelife.kernel.setup import starting_observer
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import flatten, groups
from lanelife.server.maps.streaming.source import PREFIX

TILE_SIZE = 1000.0
_PLACED = ("ways", "signals", "stations", "barriers", "buildings", "doors", "areas")


class NetworkTiles:
    """A TileSource for a network that is already in memory."""

    def __init__(self, network: Network) -> None:
        self.whole: Network | None = network
        self._centre = starting_observer(network)
        emptied: dict[str, Any] = dict.fromkeys((*_PLACED, "restrictions"), ())
        self.base = evolve(network, **emptied)
        self._parts: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        items = [(section, item) for section in _PLACED for item in getattr(network, section)]
        low, high = _boxes([item for _, item in items])
        # A tile reaches as far as all that is in it, so a long way gets a tile in a coarser grid.
        levels = np.log2(np.maximum((high - low).max(axis=1) / TILE_SIZE, 1)).round()
        cells = np.column_stack([levels, np.floor((low + high) / 2 / TILE_SIZE / 2 ** levels[:, None])])
        cells[: len(network.ways)] = cells[_group_leaders(network)]
        tiles = groups(np.unique(cells, axis=0, return_inverse=True)[1].ravel())
        self._names = [PREFIX + "/".join(f"{index:.0f}" for index in cells[tile[0]]) for tile in tiles]
        self._tree = shapely.STRtree([shapely.box(*low[t].min(axis=0), *high[t].max(axis=0)) for t in tiles])
        homes = {}
        for name, tile in zip(self._names, tiles, strict=True):
            for section, item in map(items.__getitem__, tile.tolist()):
                self._parts[name][section].append(item)
            homes.update({way.id: name for way in self._parts[name]["ways"]})
        for rule in network.restrictions:
            self._parts[homes[rule.from_way]]["restrictions"].append(rule)

    def centre(self) -> AddObserver:
        return self._centre

    def near(self, places: Floats, reach: float) -> dict[str, float]:
        points = shapely.points(places)
        place, tile = self._tree.query(points, "dwithin", distance=reach)
        distances = shapely.distance(points[place], self._tree.geometries[tile])
        order = np.argsort(-distances)  # the nearest is written last
        return dict(zip(map(self._names.__getitem__, tile[order]), distances[order].tolist(), strict=True))

    def fetch(self, name: str) -> Future[Network | None]:
        parts: dict[str, Any] = {section: tuple(items) for section, items in self._parts[name].items()}
        future: Future[Network | None] = Future()
        future.set_result(Network(joins=self.base.joins, infer_lights=self.base.infer_lights, **parts))
        return future

    def close(self) -> None:
        self._parts.clear()


def _boxes(items: list[Any]) -> tuple[Floats, Floats]:
    def flat(item: Any) -> Floats:
        if hasattr(item, "at"):
            return np.array([item.at])
        points = item.points if hasattr(item, "points") else item.outline
        return points[:, :: points.shape[1] - 1]

    points, owners = flatten(list(map(flat, items)))
    firsts = np.searchsorted(owners, np.arange(len(items)))
    return np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)


def _group_leaders(network: Network) -> Any:
    """For each way, the first of the ways that restrictions tie it to. They load together."""
    numbers, count = {way.id: number for number, way in enumerate(network.ways)}, len(network.ways)
    ties = [
        (numbers[rule.from_way], numbers[other])
        for rule in network.restrictions
        for other in (rule.to_way, *rule.via)
    ]
    graph = sparse.csr_matrix((np.ones(len(ties)), np.array(ties, int).reshape(-1, 2).T), (count, count))
    labels = connected_components(graph, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
