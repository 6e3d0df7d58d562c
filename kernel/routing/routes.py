"""Tables of the quickest times over the lane graph."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from lanelife.kernel.agents.guidance_records import (
    AMPLE_ROOM,
    INCIDENT_SECONDS,
    LANE_CHANGE_SECONDS,
    LEAST_ROOM,
    RESTRICTED_SECONDS,
)
from lanelife.kernel.arrays import Array, group_max
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.records import lane_steps
from lanelife.kernel.graph.vectors import on_grid
from lanelife.kernel.routing.search import Steps

TABLES_KEPT = 128
PASSING_OUTSIDE, LEAVING_FROM_INSIDE = 1.5, 3.0  # seconds, so a roundabout's outer lane is for near exits
BY_BUS = -1  # among a goal's links, it asks for a bus's way there
_NO_LANES = np.zeros(0, np.int64)


Key = TypeVar("Key")
Value = TypeVar("Value")


def remembered(known: dict[Key, Value], key: Key, work: Callable[[Key], Value]) -> Value:
    """Caches recent results in a dict.

    `lru_cache` on a method is a cycle, which would keep an old graph until a full collection.
    """
    value = known.pop(key, None)
    known[key] = value = work(key) if value is None else value
    for oldest in list(known)[:-TABLES_KEPT]:
        known.pop(oldest, None)
    return value


def abreast(lanes: Array, link: int) -> list[int]:
    """A link's lanes, from the kerb inward."""
    found = [link]
    while (inner := int(lanes["inner"][found[-1]])) != r.NONE:
        found.append(inner)
    return found


def _ring_lane_seconds(lanes: Array) -> Array:
    """A cost on the connectors that pass a roundabout's exit in its outer lane, or take one from within."""
    connector, seconds = np.flatnonzero(lanes["flags"] & r.CONNECTOR), np.zeros(len(lanes))
    connector = connector[lanes["flags"][lanes["before"][connector]] & r.ROUNDABOUT != 0]
    before = lanes.take(lanes["before"][connector])
    passes = PASSING_OUTSIDE * ((before["inner"] != r.NONE) & (before["next_count"] > 1))
    leaves = LEAVING_FROM_INSIDE * (before["outer"] != r.NONE)
    seconds[connector] = np.where(lanes["flags"][connector] & r.ROUNDABOUT, passes, leaves)
    return seconds


class Routes:
    """The quickest times on a graph with some lanes shut, and some blocked by incidents."""

    def __init__(self, graph: LaneGraph, shut: Array = _NO_LANES, blocked: Array = _NO_LANES) -> None:
        self.graph, self._shut, self._blocked = graph, shut, blocked
        self._tables: dict[tuple[int, ...], Array] = {}
        self._latest: tuple[list[tuple[int, ...]], Array] = [], np.zeros(0, np.float32)

    def to(self, links: tuple[int, ...]) -> Array:
        return remembered(self._tables, links, self._to)

    def to_each(self, goals: list[tuple[int, ...]]) -> Array:
        """The tables for several goals, end to end."""
        latest = self._latest
        if goals != latest[0]:
            self._latest = latest = goals, np.concatenate([np.zeros(0, np.float32), *map(self.to, goals)])
        return latest[1]

    def avoids(self, shut: Array, blocked: Array) -> bool:
        return np.array_equal(shut, self._shut) and np.array_equal(blocked, self._blocked)

    def _to(self, links: tuple[int, ...]) -> Array:
        """The seconds from the start of every lane to the start of the nearest of these links."""
        goals = [lane for link in set(links) - {BY_BUS} for lane in abreast(self.graph.lanes, link)]
        return (self._by_bus if BY_BUS in links else self._by_car).least_from(goals).astype(np.float32)

    @cached_property
    def _by_car(self) -> Steps:
        return self._backwards(r.CAR)

    @cached_property
    def _by_bus(self) -> Steps:
        return self._backwards(r.BUS)

    def _backwards(self, mode: int) -> Steps:
        lanes = self.graph.lanes
        restricted = (lanes["not_from"] != r.NONE) & (lanes["flags"] & r.MARKS == 0)
        through = lanes["length"] / lanes["speed"] + RESTRICTED_SECONDS * restricted
        through += _ring_lane_seconds(lanes)
        through[self._blocked] += INCIDENT_SECONDS
        a, b = lane_steps(lanes, self.graph.following)
        stretches = self.graph.stretches
        room = group_max(stretches["lane"], stretches["end"] - stretches["start"], len(lanes))
        beside = np.flatnonzero((lanes["inner"] != r.NONE) & (room >= LEAST_ROOM))
        changing = LANE_CHANGE_SECONDS + np.square(AMPLE_ROOM / room[beside])
        seconds = np.r_[through[a], changing, changing]
        a, b = np.r_[a, beside, lanes["inner"][beside]], np.r_[b, lanes["inner"][beside], beside]
        is_open = lanes["flags"] & r.CLOSED == 0
        is_open[self._shut] = False
        barred = lanes["barred"] & mode != 0
        kept = is_open[b] & (barred[a] | ~barred[b])  # a route may start on a barred lane
        return Steps(b[kept], a[kept], on_grid(seconds[kept]), len(lanes))
