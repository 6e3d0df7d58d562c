"""Builds the walking lanes: the network's paths, joined to the inferred sidewalks."""

import numpy as np

from lanelife.kernel.arrays import Array, hash_rows, ranges, starts
from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.shaping import densified
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lanes.along import Lanes, flag, new_table
from lanelife.kernel.graph.lanes.alongside import paths_off_roads
from lanelife.kernel.graph.lanes.sidewalks import infer_sidewalks
from lanelife.kernel.graph.limits import Budget
from lanelife.kernel.graph.ways.edges import DirectedEdges, find_edges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.noding import join_crossings
from lanelife.kernel.graph.ways.table import Ways


def walking_lanes(
    ways: Ways, paths: Lines, edges: DirectedEdges, junctions: Junctions, network: Network, budget: Budget
) -> tuple[Lanes, Array]:
    """The walking lanes, and the lanes that follow each of them in turn."""
    paths = paths_off_roads(edges, paths)
    if network.sidewalks:
        mapped = len(paths.segments)
        paths = Lines.joined(paths, infer_sidewalks(ways, paths, edges, junctions, network.parking_lanes))
        paths = join_crossings(
            paths, ways.profiles, paths.segments[:mapped], paths.segments[mapped:], budget, by_height=True
        )
    walks = find_edges(densified(paths, LONGEST_SEGMENT), ways.profiles)
    table = new_table(len(walks))
    for name in ("way_class", "subclass", "spawn_weight", "speed", "width"):
        table[name] = walks.profile[name]
    table["key"], table["twin"], table["link"] = hash_rows(walks.key), walks.twin, np.arange(len(walks))
    table["flags"] = flag(walks.profile["left_hand"], r.LEFT_HAND) | r.LARGE
    table["next_count"] = counts = walks.degree[walks.target]
    return Lanes(table, walks.lines), ranges(starts(walks.degree)[walks.target], counts)
