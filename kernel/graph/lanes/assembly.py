"""Puts all lanes in one table, with the paths last."""

from functools import partial

import numpy as np
from attrs import define

from lanelife.kernel.arrays import Array, joined_tables, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.cores import shared, side_by_side
from lanelife.kernel.graph.grouping import grouped
from lanelife.kernel.graph.growable import extended, growable
from lanelife.kernel.graph.lanes.along import link_keys
from lanelife.kernel.graph.lanes.driven import ROOM_FOR_PATHS, Driven
from lanelife.kernel.graph.lanes.footways import Walks
from lanelife.kernel.graph.lanes.points import lay_points, surfaces_of
from lanelife.kernel.graph.ways.table import Ways


@define(eq=False)
class Assembly:
    """Lanes, with their points, their speed limits and the lanes that follow each."""

    lanes: Array
    points: Array
    speed_limits: Array
    following: Array

    @classmethod
    def of(cls, ways: Ways, driven: Driven) -> "Assembly":
        lanes, along, across = driven
        lanes["link_key"] = link_keys(lanes["key"][lanes["link"]])
        connector = np.arange(len(along), len(lanes))
        first, order = grouped(np.concatenate([lanes["before"][connector], connector]), len(lanes))
        lanes["first_next"], lanes["next_count"] = first[:-1], np.diff(first)
        following = np.concatenate([connector, lanes["after"][connector]], dtype=np.int32)[order]
        points = growable(len(along.xyz) + len(across.xyz), r.POINT, ROOM_FOR_PATHS)
        surfaces = surfaces_of(ways.profiles)
        limits = side_by_side(
            partial(lay_points, lanes[: len(along)], surfaces, along, points, 0),
            partial(lay_points, lanes[len(along) :], surfaces, across, points, len(along.xyz)),
        )
        lanes["first_limit"][len(along) :] += len(limits[0])
        return cls(lanes, points, joined_tables(*limits), following)

    def add(self, ways: Ways, walks: Walks) -> None:
        """Adds the paths."""
        base, first_next = len(self.lanes), len(self.following) + starts(walks.next_count)
        first_point = len(self.points) + walks.courses.first_point
        self.lanes = extended(self.lanes, len(walks.key))
        self.points = extended(self.points, int(first_point[-1] - first_point[0]))
        paths, surfaces = self.lanes[base:], surfaces_of(ways.profiles)

        def lay(some: slice) -> Array:
            rows = walks.kinds.take(walks.kind[some], out=paths[some], mode="clip")
            rows["key"], rows["link_key"] = walks.key[some], link_keys(walks.key[some])
            rows["link"], rows["twin"] = base + some.start + np.arange(len(rows)), base + walks.twin[some]
            rows["first_next"], rows["next_count"] = first_next[:-1][some], walks.next_count[some]
            lines = walks.courses.traced(some)
            return lay_points(rows, surfaces, lines, self.points, first_point[some.start]).copy()

        limits = shared(lay, walks.parts)
        paths["first_limit"] = len(self.speed_limits) + starts(paths["limit_count"])[:-1]
        self.speed_limits = joined_tables(self.speed_limits, *limits)
        self.following = np.concatenate([self.following, walks.following + base])
