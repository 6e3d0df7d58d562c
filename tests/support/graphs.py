"""Lane graphs of small networks, and ways to look at them."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.drawing import draw_lanes
from support.worlds import setup_of


def graph_of(ways, **network):
    return build_graph(setup_of(ways, **network).network, DesignVehicles())


def points_of(graph, lane):
    return r.points_of(lane, graph.points)


def plain_lanes(graph):
    return graph.lanes[graph.lanes["flags"] & r.CONNECTOR == 0]


def connectors(graph):
    return graph.lanes[graph.lanes["flags"] & r.CONNECTOR != 0]


def marks(graph, kind):
    found = draw_lanes(graph, np.arange(len(graph.lanes)), graph.stretches, 1).marks
    return found[found["kind"] == kind]


def controlled_arms(graph, kind, centre=(0, 0)):
    """The arms, by the compass, that have a mark of a kind."""
    found = marks(graph, kind)
    x, z = found["x"] - centre[0], found["z"] - centre[1]
    return "".join(
        sorted(set(np.where(abs(x) > abs(z), np.where(x > 0, "e", "w"), np.where(z > 0, "s", "n"))))
    )
