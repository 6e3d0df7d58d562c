import numpy as np
import pytest
from attrs import asdict

from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.graph import indexing, limits
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.cores import building_on, side_by_side
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.nearby import LONGEST_BOX, UNITS_A_METRE, segment_boxes
from lanelife.kernel.graph.lanes import footways
from lanelife.kernel.graph.rules import districts
from lanelife.server.threads import Threads


def backwards(work, parts):
    for part in reversed(range(parts)):
        work(part)


def columns_of(graph):
    tables = {name: table for name, table in asdict(graph, recurse=False).items() if hasattr(table, "dtype")}
    return {
        (name, field): (table[field] if field else table).tobytes()
        for name, table in tables.items()
        for field in table.dtype.names or [None]
    }


@pytest.mark.parametrize(("seed", "share_out"), [(0, backwards), (1, Threads(2, 1)), (2, Threads(5, 1))])
def test_neither_districts_nor_cores_change_the_graph(seed, share_out, monkeypatch):
    random = np.random.default_rng(seed)
    kinds = [
        ("road", "primary"),
        ("road", "residential"),
        ("path", None),
        ("rail", "tram"),
        ("rail", "rail"),
        ("water", None),
    ]
    ways = [
        Way(way_class, random.uniform(-500, 500, 2) + random.uniform(-150, 150, (4, 2)), subclass=subclass)
        for way_class, subclass in kinds * 5
    ]
    network, vehicles = Network(tuple(ways), sidewalks=True), DesignVehicles(oversize=(30.0, 3.0))
    whole = build_graph(network, vehicles)
    monkeypatch.setattr(districts, "POINTS_A_DISTRICT", 1)
    monkeypatch.setattr(districts, "LANES_AT_ONCE", 50)
    monkeypatch.setattr(indexing, "LANES_AT_ONCE", 50)
    monkeypatch.setattr(footways, "LANES_AT_ONCE", 50)
    monkeypatch.setattr(limits, "_POINTS_AT_ONCE", 500)
    with building_on(share_out):
        in_parts = build_graph(network, vehicles)
    assert len(whole.conflicts) > 500
    assert columns_of(in_parts) == columns_of(whole)


def test_the_first_tasks_error_is_raised_whichever_fails_first():
    with building_on(backwards), pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1 / 0, lambda: [][0])


def test_neither_the_order_of_ways_nor_a_distant_one_changes_the_graph():
    random = np.random.default_rng(3)
    ways = [Way("road", random.uniform(-300, 300, (3, 2)), subclass="residential") for _ in range(6)]
    ways.append(Way("path", np.array([[-300.0, 5], [300, 9]])))
    ring = Way("road", np.array([[-9e3, -9e3], [9e3, -9e3], [9e3, 9e3], [-9e3, 9e3], [-9e3, -9e3]]))
    distant = Way("road", np.array([[5e3, 0], [5e3, 900]]))
    before, after = (
        build_graph(Network(each, sidewalks=True, joins="shared-points"), DesignVehicles())
        for each in ((*ways, ring), (distant, ring, *ways[::-1]))
    )
    same = after.find(before.lanes["key"])
    assert same.min() >= 0 and (np.diff(same) > 0).all()
    kept = after.conflicts[np.isin(after.conflicts["other"], same)]
    assert len(kept) > 100
    assert np.array_equal(kept["other"], same[before.conflicts["other"]])
    assert np.array_equal(kept[["start", "end"]], before.conflicts[["start", "end"]])
    assert np.array_equal(after.following[np.isin(after.following, same)], same[before.following])


def test_very_long_roads_are_searched_in_short_boxes_and_cross_once():
    ends = np.array([[-2e4, 0, -2e4], [2e4, 0, 2e4]])
    boxes, _ = segment_boxes(Lines(ends, np.zeros(2, int), np.array([0, 2])), np.array([0]))
    assert (boxes["x1"] - boxes["x0"]).max() <= LONGEST_BOX * UNITS_A_METRE
    graph = build_graph(
        Network((Way("road", ends[:, ::2]), Way("road", ends[:, ::2] * (1, 0)))), DesignVehicles()
    )
    assert sorted(graph.junctions["arms"]) == [1, 1, 1, 1, 4]
