"""Answers questions about routes from one place to another."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from attrs import frozen

from lanelife.kernel.agents import guidance_records as g
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import aligned_zeros
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands.games import Place
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.values import Number, positive
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.errors import InputError, unknown
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.guidance.navigation import draw_route, find_places, find_route
from lanelife.kernel.views import RoadPlace, Route

MAX_DISTANCE = 100_000
DIGITS = 3  # of a heading, whose last bits differ between processors
_MAP = ("lanes", "points", "following", "stretches", "cells", "first_piece", "pieces", "incidents", "minor")
_PROPS = ("walled",)
_CATALOG = ("types", "classes", "uses")

Heading = Annotated[float, Number(-1e6, 1e6)]


@frozen
class RouteQuery:
    start: Place
    end: Place
    heading: Heading | None = None  # that the route should set out with
    type: str | None = None  # of the traveller, whose ways it takes. A player's car by default


@frozen
class _PlacesQuery:
    start: Place
    distance: Annotated[float, positive(MAX_DISTANCE)]
    heading: Heading | None = None
    type: str | None = None


def make_scratch(sim: Sim) -> None:
    """Gives a Sim room to search its lanes. The operating system lends memory only for what is used."""
    if len(sim.labels) <= len(sim.lanes):
        rows = len(sim.lanes) * 9 // 8 + g.MOST_PLACES
        sim.labels, sim.trail = aligned_zeros(rows, g.LABEL), aligned_zeros(rows, np.int32)
        sim.heap_keys, sim.heap_lanes = aligned_zeros(rows, float), aligned_zeros(rows, np.int64)
        sim.starts, sim.ends = np.zeros((2, g.MOST_ENDS), g.END)
        sim.places = np.zeros(g.MOST_PLACES, g.END)


def _pose(place: Sequence[float], heading: float | None = None) -> tuple[float, float, float, float, float]:
    dx, dz = (0.0, 0.0) if heading is None else direction(float(heading))
    return float(place[0]), float(place[1]) if place[2:] else math.nan, float(place[-1]), dx, dz


class Navigator:
    """Searches a world's map as it was at the last `follow`. One thread may use it at a time, and any one."""

    def __init__(self) -> None:
        self._sim, self._names = Sim(), list[str]()
        self._followed: dict[str, object] = {}

    def follow(self, sim: Sim, catalog: Catalog) -> "Navigator":
        for name in (*_MAP, *_PROPS, *_CATALOG):
            if self._followed.get(name) is not (table := getattr(sim, name)):
                self._followed[name] = table
                setattr(self._sim, name, table)
        self._names = [each.name for each in catalog.types]
        make_scratch(self._sim)
        return self

    def route(
        self,
        start: Sequence[float],
        end: Sequence[float],
        heading: float | None = None,
        type: str | None = None,
    ) -> Route | None:
        asked = structure({"start": start, "end": end, "heading": heading, "type": type}, RouteQuery, "route")
        sim = self._sim
        if not (
            most := find_route(
                sim, self._type(asked.type), _pose(asked.start, asked.heading), _pose(asked.end)
            )
        ):
            return None
        points = np.empty((most, 3))
        return Route(
            points[: draw_route(sim, points)], sim.search["metres"].item(), sim.search["best"].item()
        )

    def road_places(
        self, start: Sequence[float], distance: float, heading: float | None = None, type: str | None = None
    ) -> list[RoadPlace]:
        given = {"start": start, "distance": distance, "heading": heading, "type": type}
        asked, out = structure(given, _PlacesQuery, "road_places"), np.empty((g.MOST_PLACES, 6))
        start = _pose(asked.start, asked.heading)
        count = find_places(self._sim, self._type(asked.type), start, float(asked.distance), out)
        return [
            RoadPlace((x, y, z), round(math.atan2(dx, dz), DIGITS), limit)
            for x, y, z, dx, dz, limit in out[:count].tolist()
        ]

    def warm_up(self) -> None:
        """Compiles or loads the searches, which would otherwise hold up a tick."""
        self.road_places((0, 0), 1)
        self.route((0, 0), (0, 0))
        draw_route(self._sim, np.zeros((0, 3)))

    def _type(self, name: str | None) -> int:
        if name is not None and name not in self._names:
            raise InputError(unknown("type", name, self._names))
        return NONE if name is None else self._names.index(name)
