"""Puts all lanes in one table, with the paths last."""

import numpy as np
from attrs import define

from lanelife.kernel.arrays import Array, blocks, joined_tables, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.grouping import grouped
from lanelife.kernel.graph.growable import extended, growable
from lanelife.kernel.graph.lanes.along import link_keys
from lanelife.kernel.graph.lanes.driven import ROOM_FOR_PATHS, Driven
from lanelife.kernel.graph.lanes.footways import Walks
from lanelife.kernel.graph.lanes.points import lay_points
from lanelife.kernel.graph.ways.table import Ways

ROWS_IN_CACHE = 1 << 12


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
        laid = cls(lanes, points, np.zeros(0, r.SPEED_LIMIT), following)
        laid._lay(ways, lanes[: len(along)], along, 0)
        laid._lay(ways, lanes[len(along) :], across, len(along.xyz))
        return laid

    def add(self, ways: Ways, walks: Walks) -> None:
        """Adds the paths."""
        base, first_point = len(self.lanes), len(self.points)
        self.lanes, self.points = (
            extended(self.lanes, len(walks.key)),
            extended(self.points, len(walks.lines.xyz)),
        )
        _fill(self.lanes[base:], walks, base, len(self.following))
        self._lay(ways, self.lanes[base:], walks.lines, first_point)
        self.following = np.concatenate([self.following, walks.following + base])

    def _lay(self, ways: Ways, lanes: Array, lines: Lines, first_point: int) -> None:
        speed_limits = lay_points(lanes, ways.profiles, lines, self.points, first_point)
        lanes["first_limit"] += len(self.speed_limits)
        self.speed_limits = joined_tables(self.speed_limits, speed_limits)


def _fill(paths: Array, walks: Walks, base: int, first_next: int) -> None:
    first = first_next + starts(walks.next_count)
    for some in blocks(len(paths), ROWS_IN_CACHE):
        rows = walks.kinds.take(walks.kind[some], out=paths[some], mode="clip")
        rows["key"], rows["link_key"] = walks.key[some], link_keys(walks.key[some])
        rows["link"], rows["twin"] = base + some.start + np.arange(len(rows)), base + walks.twin[some]
        rows["first_next"], rows["next_count"] = first[:-1][some], walks.next_count[some]
