"""Puts all lanes in one table, with the paths last."""

from functools import partial

import numpy as np
from attrs import define

from lanelife.kernel.arrays import Array, blocks, joined_tables, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.cores import side_by_side
from lanelife.kernel.graph.grouping import grouped
from lanelife.kernel.graph.growable import copied, copy_rows, growable
from lanelife.kernel.graph.lanes.along import Lanes, link_keys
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
    def of(cls, ways: Ways, driven: Lanes) -> "Assembly":
        lanes, points = driven.table, growable(len(driven.lines.xyz), r.POINT)
        lanes["link_key"] = link_keys(lanes["key"][lanes["link"]])
        speed_limits = lay_points(lanes, ways.profiles, driven.lines, points, 0)
        connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
        first, order = grouped(np.concatenate([lanes["before"][connector], connector]), len(lanes))
        lanes["first_next"], lanes["next_count"] = first[:-1], np.diff(first)
        following = np.concatenate([connector, lanes["after"][connector]], dtype=np.int32)[order]
        return cls(lanes, points, speed_limits, following)

    def add(self, ways: Ways, walks: Walks) -> None:
        """Adds the paths. Each old table goes as soon as it has been copied."""
        base, first_point = len(self.lanes), len(self.points)
        self.lanes = copied(self.lanes, len(walks.key))
        paths, points = self.lanes[base:], growable(first_point + len(walks.lines.xyz), r.POINT)

        def move_points() -> None:
            copy_rows(self.points, points)
            self.points = points

        side_by_side(move_points, partial(_fill, paths, walks, base, len(self.following)))
        speed_limits = lay_points(paths, ways.profiles, walks.lines, points, first_point)
        paths["first_limit"] += len(self.speed_limits)
        self.speed_limits = joined_tables(self.speed_limits, speed_limits)
        self.following = np.concatenate([self.following, walks.following + base])


def _fill(paths: Array, walks: Walks, base: int, first_next: int) -> None:
    first = first_next + starts(walks.next_count)
    for some in blocks(len(paths), ROWS_IN_CACHE):
        rows = walks.kinds.take(walks.kind[some], out=paths[some], mode="clip")
        rows["key"], rows["link_key"] = walks.key[some], link_keys(walks.key[some])
        rows["link"], rows["twin"] = base + some.start + np.arange(len(rows)), base + walks.twin[some]
        rows["first_next"], rows["next_count"] = first[:-1][some], walks.next_count[some]
