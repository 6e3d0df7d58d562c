import numpy as np
import pytest

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.connectivity import components
from lanelife.kernel.jit import decoded
from support.graphs import graph_of, points_of
from support.worlds import road


def walks(graph):
    return np.flatnonzero((graph.lanes["way_class"] == r.PATH) & (graph.lanes["flags"] & r.CLOSED == 0))


def walked(graph):
    return np.concatenate(
        [decoded(graph.points[:0]), *(points_of(graph, lane) for lane in graph.lanes[walks(graph)])]
    )


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    ("fields", "signs"),
    [
        ({}, {-1, 1}),
        ({"sidewalk": "no"}, set()),
        ({"sidewalk": "left"}, {-1}),
        ({"sidewalk": "right", "oneway": True}, {1}),
        ({"subclass": "trunk"}, set()),
        ({"subclass": "trunk", "sidewalk": "both"}, {-1, 1}),
    ],
)
def test_sidewalks_are_on_the_sides_that_the_way_names(side, fields, signs):
    graph = graph_of([road((0, 0), (300, 0), **fields)], sidewalks=True, drivingSide=side)
    assert set(np.sign(walked(graph)["z"])) == signs


def test_a_sidewalk_ends_where_its_way_does():
    ways = [road((0, 0), (100, 0)), road((300, 0), (100, 0), sidewalk="right")]
    points = walked(graph_of(ways, sidewalks=True))
    assert [points["x"][points["z"] * sign > 0].max() for sign in (1, -1)] == pytest.approx([100, 300], abs=2)


@pytest.mark.parametrize("sidewalk", ["no", "left", "right"])
def test_walkers_get_past_a_side_street_with_fewer_sidewalks(sidewalk):
    graph = graph_of([road((-200, 0), (200, 0)), road((0, 0), (0, 200), sidewalk=sidewalk)], sidewalks=True)
    assert (
        len(set(components(*r.lane_steps(graph.lanes, graph.following), len(graph.lanes))[walks(graph)])) == 1
    )
