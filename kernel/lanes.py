"""Where a network's lanes and doors lie, for code that has no world."""

from typing import NamedTuple

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.drawing import lane_lines
from lanelife.kernel.graph.geometry.shaping import densified
from lanelife.kernel.graph.vectors import right_of
from lanelife.kernel.people.walls import doors_of

__all__ = ["LaneSamples", "count_lanes", "doors_of", "sample_lanes"]


class LaneSamples(NamedTuple):
    """Points along the middles of lanes, lane after lane. Each array has a row for each point."""

    points: Array  # x, y, z
    right: Array  # a unit vector across the lane
    lane: Array  # a number that the points of one lane share
    width: Array
    on_path: Array
    on_bridge: Array  # this and the next are about the segment that starts at the point
    in_tunnel: Array


def count_lanes(network: Network) -> int:
    """Builds the lane graph, and counts its lanes and connectors."""
    return len(build_graph(network, DesignVehicles()).lanes)


def sample_lanes(network: Network, spacing: float) -> LaneSamples:
    """Builds the lane graph, and samples its roads, tracks and paths at most `spacing` metres apart."""
    graph = build_graph(network, DesignVehicles())
    lanes = graph.lanes
    second_way_round = (lanes["way_class"] == r.PATH) & (lanes["twin"] < np.arange(len(lanes)))
    lanes = lanes.compress((lanes["way_class"] != r.WATER) & ~second_way_round)
    lines = densified(lane_lines(graph, lanes), spacing)
    flags, lane = lines.way, lines.owner
    return LaneSamples(
        points=lines.xyz,
        right=right_of(lines.headings()),
        lane=lane,
        width=lanes["width"][lane],
        on_path=lanes["way_class"][lane] == r.PATH,
        on_bridge=flags & r.BRIDGE != 0,
        in_tunnel=flags & r.TUNNEL != 0,
    )
