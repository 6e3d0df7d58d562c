"""Finds a lane graph's roads and junctions by place, as people name them.

A link is one direction of a road between two junctions, known by its kerb lane. A site is a junction, or
several that are too close for a car to stand between them.
"""

from functools import cached_property

import numpy as np

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, group_any, group_argmin
from lanelife.kernel.documents.network import Point
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.engine.queries import nearest_lane
from lanelife.kernel.errors import CommandError, shown_place
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.connectivity import components
from lanelife.kernel.graph.drawing import lane_lines
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.rules.lights import SAME_AXIS_COS
from lanelife.kernel.graph.vectors import dot, unit, xyz_of
from lanelife.kernel.jit import decoded
from lanelife.kernel.routing.routes import abreast

HEADING_DIGITS = 2
_FOR_LOOKING_UP = ("lanes", "points", "cells", "first_piece", "pieces")


def as_place(xyz: Array) -> Point:
    """A point's x and z to the decimetre, with no negative zero."""
    return round(float(xyz[0]), 1) + 0.0, round(float(xyz[2]), 1) + 0.0


class Streets:
    """The links, sites and approaches of a graph's roads, each worked out when it is first needed."""

    def __init__(self, graph: LaneGraph) -> None:
        self.graph, self.lanes = graph, graph.lanes
        # Not the world's own, so that another thread may look a place up while that one changes.
        self._sim = Sim(**{name: getattr(graph, name) for name in _FOR_LOOKING_UP})

    @cached_property
    def lines(self) -> Lines:
        return lane_lines(self.graph, self.lanes)

    @cached_property
    def roads(self) -> Array:
        """The lanes, without connectors, that cars may drive on."""
        lanes = self.lanes
        return np.flatnonzero(
            (lanes["way_class"] == r.ROAD) & (lanes["flags"] & (r.CONNECTOR | r.CLOSED) == 0)
        )

    @cached_property
    def links(self) -> Array:
        return self.roads[self.lanes["link"][self.roads] == self.roads]

    @cached_property
    def connectors(self) -> Array:
        lanes = self.lanes
        is_open = lanes["flags"] & (r.CONNECTOR | r.CLOSED) == r.CONNECTOR
        return np.flatnonzero((lanes["way_class"] == r.ROAD) & is_open)

    def lane_at(self, at: Point, heading: float | None, reach: float) -> tuple[int, float]:
        """The nearest road lane and how far along it. Inside a junction, that is a lane that leaves it."""
        facing = (0.0, 0.0) if heading is None else direction(heading)
        lane, s, _ = nearest_lane(self._sim, r.ROAD, r.NONE, *at, *facing, reach)
        if lane == r.NONE:
            raise CommandError(f"there is no road within {reach:g} m of {shown_place(at)}")
        after = int(self.lanes["after"][lane])
        return (lane, s) if after == r.NONE else (after, 0.0)

    def link_at(self, at: Point, heading: float | None, reach: float) -> int:
        return int(self.lanes["link"][self.lane_at(at, heading, reach)[0]])

    def opposite(self, link: int) -> int:
        """The other direction of a two-way road, or NONE."""
        oncoming = self.lanes["oncoming"][abreast(self.lanes, link)[-1]]
        return r.NONE if oncoming == r.NONE else int(self.lanes["link"][oncoming])

    def spot(self, lane: int, s: float | None = None) -> tuple[Point, float]:
        """The place and heading on a lane, by default halfway along."""
        line, only = lane_lines(self.graph, self.lanes[[lane]]), np.zeros(1, np.int64)
        along = line.length / 2 if s is None else np.array([s])
        dx, _, dz = line.heading(line.segment_at(only, along))[0]
        return as_place(line.at(only, along)[0]), round(float(np.arctan2(dx, dz)), HEADING_DIGITS) + 0.0

    @cached_property
    def site_of(self) -> Array:
        """The site of each junction."""
        lanes, into = self.lanes, self.lanes["after"][self.connectors]
        close = lanes["stretch_count"][into] == 0
        start, end = lanes["junction"][self.connectors], lanes["junction"][into]
        return components(start[close], end[close], len(self.graph.junctions))

    @cached_property
    def approaches(self) -> Array:
        """The lanes on which cars wait to enter a site."""
        lanes, roads = self.lanes, self.roads
        return roads[(lanes["stretch_count"][roads] > 0) & (lanes["next_count"][roads] > 0)]

    @cached_property
    def approach_sites(self) -> Array:
        return self.site_of[self.lanes["junction"][self.approaches]]

    def stop_lines(self, lanes: Array) -> Array:
        """The stretch at whose end each lane's light or sign stands."""
        return self.lanes["first_stretch"][lanes] + self.lanes["stretch_count"][lanes] - 1

    def arriving(self, lanes: Array) -> Array:
        end = self.lanes["first_point"][lanes] + self.lanes["point_count"][lanes]
        last, before = (decoded(self.graph.points.take(end - back)) for back in (1, 2))
        return unit(xyz_of(last) - xyz_of(before))

    @cached_property
    def main_axes(self) -> Array:
        """For each site, the heading of its main road: one with no sign, then the fastest."""
        lanes, control = self.lanes[self.approaches], self.graph.stretches["control"]
        signed = np.isin(control[self.stop_lines(self.approaches)], (r.STOP_SIGN, r.YIELD_SIGN))
        score = 1e4 * signed - lanes["speed"] - (lanes["key"] % np.uint64(1024)) / 4096
        lead = group_argmin(self.approach_sites, score)
        axes = np.zeros((len(self.site_of), 3))
        axes[self.approach_sites[lead]] = self.arriving(self.approaches[lead])
        return axes

    @cached_property
    def lit(self) -> Array:
        """Which sites have lights in the network itself."""
        is_light = self.graph.stretches["control"][self.stop_lines(self.approaches)] == r.LIGHT
        return group_any(self.approach_sites, is_light, len(self.site_of))

    @cached_property
    def crossed(self) -> Array:
        """Which sites have traffic from two axes."""
        along = np.abs(dot(self.arriving(self.approaches), self.main_axes[self.approach_sites]))
        return group_any(self.approach_sites, along <= SAME_AXIS_COS, len(self.site_of))

    @cached_property
    def site_places(self) -> Array:
        """The place of one of each site's junctions, as rows of x, y, z."""
        junctions = self.graph.junctions
        first = group_argmin(self.site_of, junctions["key"])
        places = np.zeros((len(junctions), 3))
        places[self.site_of[first]] = xyz_of(junctions)[first]
        return places

    def site_at(self, at: Point, reach: float) -> int:
        junctions = self.graph.junctions
        dx, dz = junctions["x"] - at[0], junctions["z"] - at[1]
        squared = np.where((self.crossed | self.lit)[self.site_of], dx * dx + dz * dz, np.inf)
        if not len(squared) or squared.min() > reach * reach:
            raise CommandError(f"there is no junction within {reach:g} m of {shown_place(at)}")
        return int(self.site_of[squared.argmin()])

    def site_place(self, site: int) -> Point:
        return as_place(self.site_places[site])
