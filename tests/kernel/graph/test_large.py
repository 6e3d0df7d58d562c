import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.graph import arrays, lines
from lanelife.kernel.graph.build import Gauges, build_graph
from lanelife.kernel.graph.nearby import LONGEST_BOX, segment_boxes


def test_the_size_of_a_block_does_not_change_the_graph(monkeypatch):
    random = np.random.default_rng(3)
    ways = [Way("road", random.uniform(-300, 300, (3, 2)), subclass="residential") for _ in range(6)]
    network = Network((*ways, Way("path", np.array([[-300.0, 5], [300, 9]]))), sidewalks=True)
    whole = build_graph(network, Gauges())
    for module in (arrays, lines):
        monkeypatch.setattr(module, "BLOCK", 37)
    pieced = build_graph(network, Gauges())
    for name in ("lanes", "points", "following", "conflicts", "paces", "cells", "first_piece", "pieces"):
        assert np.array_equal(getattr(whole, name), getattr(pieced, name)), name


def test_very_long_roads_are_searched_in_short_boxes_and_cross_once():
    ends = np.array([[-2e4, 0, -2e4], [2e4, 0, 2e4]])
    boxes, _ = segment_boxes(lines.Lines(ends, np.zeros(2, int), np.array([0, 2])), np.array([0]))
    assert (boxes[:, 2:] - boxes[:, :2]).max() <= LONGEST_BOX
    graph = build_graph(Network((Way("road", ends[:, ::2]), Way("road", ends[:, ::2] * (1, 0)))), Gauges())
    assert sorted(graph.junctions["arms"]) == [1, 1, 1, 1, 4]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(-2, 5) | st.integers(0, 2**63 - 1)))
def test_stable_order_is_a_stable_argsort(values):
    values = np.array(values, np.int64)
    assert np.array_equal(arrays.stable_order(values), np.argsort(values, kind="stable"))
