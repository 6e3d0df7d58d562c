"""Builds the walking lanes: the network's paths, joined to the inferred sidewalks."""

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, blocks, hash_rows, ranges, starts
from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.shaping import densified
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lanes.along import flag, new_table
from lanelife.kernel.graph.lanes.alongside import paths_off_roads
from lanelife.kernel.graph.lanes.sidewalks import infer_sidewalks
from lanelife.kernel.graph.limits import Budget
from lanelife.kernel.graph.ways.edges import Courses, DirectedEdges, untraced_edges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.noding import join_crossings
from lanelife.kernel.graph.ways.table import Ways

LANES_AT_ONCE = 1 << 13  # whose rows and lines fit the cache


@frozen(eq=False)
class Walks:
    """The walking lanes, by column."""

    courses: Courses
    kinds: Array  # a row of records.LANE for each profile
    kind: Array
    key: Array
    twin: Array
    next_count: Array
    following: Array  # those that follow each of them in turn

    @property
    def parts(self) -> list[slice]:
        """The lanes, a few at a time. All their lines at once would be a build's largest temporary."""
        return blocks(len(self.key), LANES_AT_ONCE)


def walked_lines(
    ways: Ways, paths: Lines, edges: DirectedEdges, junctions: Junctions, network: Network, budget: Budget
) -> Lines:
    """The paths, clear of the roads and joined to the inferred sidewalks."""
    paths = paths_off_roads(edges, paths)
    if network.sidewalks:
        mapped = len(paths.segments)
        paths = Lines.joined(paths, *infer_sidewalks(ways, paths, edges, junctions, network.parking_lanes))
        paths = join_crossings(
            paths, ways.profiles, paths.segments[:mapped], paths.segments[mapped:], budget, by_height=True
        )
    return densified(paths, LONGEST_SEGMENT)


def walking_lanes(ways: Ways, paths: Lines) -> Walks:
    walks, courses = untraced_edges(paths, ways.profiles)
    kinds = new_table(len(ways.profiles))
    for name in ("way_class", "subclass", "spawn_weight", "speed", "width"):
        kinds[name] = ways.profiles[name]
    kinds["flags"] = flag(ways.profiles["left_hand"], r.LEFT_HAND) | r.LARGE
    counts = walks.degree[walks.target]
    following = ranges(starts(walks.degree)[walks.target], counts).astype(np.int32)
    return Walks(courses, kinds, walks.profile_row, hash_rows(walks.key), walks.twin, counts, following)
