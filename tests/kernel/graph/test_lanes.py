import numpy as np
import pytest
import shapely

from lanelife.kernel.arrays import expand
from lanelife.kernel.graph import records as r
from lanelife.kernel.views import MarkKind
from support.graphs import connectors, graph_of, marks, plain_lanes, points_of
from support.worlds import crossroads, grid, light, path, rail, road


@pytest.mark.parametrize(("side", "eastbound_z"), [("right", 1.5), ("left", -1.5)])
def test_lanes_keep_to_the_driving_side(side, eastbound_z):
    graph = graph_of([road((0, 0), (100, 0))], drivingSide=side)
    ends = [points_of(graph, lane)[[0, -1]] for lane in plain_lanes(graph)]
    assert {(bool(b["x"] > a["x"]), float(a["z"])) for a, b in ends} == {
        (True, eastbound_z),
        (False, -eastbound_z),
    }


@pytest.mark.parametrize(
    ("fields", "lanes"),
    [
        ({}, 2),
        ({"subclass": "primary"}, 4),
        ({"subclass": "motorway", "oneway": True}, 5),
        ({"lanes": 3, "width": 10}, 3),
        ({"lanes": 4, "width": 6}, 2),
        ({"width": 3.5, "oneway": True}, 1),
    ],
)
def test_the_number_of_lanes_follows_the_way(fields, lanes):
    assert graph_of([road((0, 0), (100, 0), **fields)]).lane_count == lanes


def test_each_arm_of_a_crossroads_offers_three_turns():
    across = connectors(graph_of(crossroads()))
    assert sorted(across["turn"].tolist()) == [r.STRAIGHT] * 4 + [r.NEAR_TURN] * 4 + [r.FAR_TURN] * 4


def test_a_dead_end_inside_the_map_turns_cars_round_and_one_at_its_edge_lets_them_go():
    graph = graph_of([*grid(2, 400), road((0, -200), (0, -100)), road((0, 200), (0, 400))])
    (u_turn,) = connectors(graph)[connectors(graph)["turn"] == r.U_TURN]
    (leaves,) = graph.lanes[graph.lanes["flags"] & r.EXIT != 0]
    assert points_of(graph, u_turn)["z"][0] == pytest.approx(-100, abs=3)
    assert points_of(graph, leaves)["z"][-1] == pytest.approx(400, abs=3)


def test_a_short_close_off_the_only_road_is_no_edge():
    graph = graph_of([road((-400, 0), (400, 0)), road((0, 0), (0, 45))])
    assert (connectors(graph)["turn"] == r.U_TURN).sum() == 1
    assert (graph.lanes["flags"] & r.EXIT != 0).sum() == 2


def test_conflicts_are_symmetric_and_no_stretch_lies_in_one():
    graph = graph_of([*crossroads(subclass="primary"), path((-300, 12), (300, 12))], sidewalks=True)
    lane, c = expand(graph.lanes["conflict_count"])[0], graph.conflicts
    assert len(c) > 100
    assert sorted(zip(lane, c["other"], c["start"], strict=True)) == sorted(
        zip(c["other"], lane, c["other_start"], strict=True)
    )
    for stretch in graph.stretches:
        own = c[lane == stretch["lane"]]
        assert not ((own["start"] < stretch["end"]) & (own["end"] > stretch["start"])).any()


@pytest.mark.parametrize(("kind", "height"), [("bridge", 6), ("tunnel", -6)])
def test_a_bridge_or_tunnel_forms_no_junction_and_is_reached_by_ramps(kind, height):
    ways = [road((-200, 0), (-20, 0)), road((-20, 0), (20, 0), **{kind: True}), road((20, 0), (200, 0))]
    graph = graph_of([*ways, road((0, -200), (0, 200))])
    assert len(graph.conflicts) == 0
    for lane in plain_lanes(graph):
        points = points_of(graph, lane)
        if np.ptp(points["x"]) > 100:
            assert points["y"][np.abs(points["x"]) <= 20] == pytest.approx(height)
            assert points["y"][[0, -1]] == pytest.approx(0)
            assert np.abs(np.diff(points["y"]) / np.diff(points["s"])).max() < 0.09


def test_rail_over_a_road_forms_a_level_crossing():
    graph = graph_of([road((-200, 0), (200, 0)), rail((0, -400), (0, 400))])
    assert np.abs(marks(graph, MarkKind.LEVEL_CROSSING)["x"]) == pytest.approx([3, 3], abs=1.5)


def test_a_way_that_ends_just_short_of_another_joins_it():
    assert len(connectors(graph_of([road((-200, 0), (200, 0)), road((0, 0.4), (0, 200))]))) == 6


def test_lights_give_opposed_arms_one_phase_and_never_both_axes_at_once():
    lights = marks(graph_of(crossroads(), signals=[light(0, 0)]), MarkKind.LIGHT)
    along_x = np.abs(np.sin(lights["heading"])) > 0.5
    phase = (np.arange(200)[:, None] + lights["offset"]) % lights["cycle"]
    going = phase < lights["green"] + lights["amber"]
    assert len(lights) == 4
    assert (going[:, along_x].all(axis=1) == going[:, along_x].any(axis=1)).all()
    assert not (going[:, along_x].any(axis=1) & going[:, ~along_x].any(axis=1)).any()
    assert ((lights["green"] >= 18) & (lights["green"] <= 30)).all()


@pytest.mark.parametrize(("subclass", "lights"), [("primary", 6), ("residential", 0)])
def test_four_arms_with_a_major_road_get_lights(subclass, lights):
    assert len(marks(graph_of(crossroads(subclass=subclass)), MarkKind.LIGHT)) == lights


def test_a_lane_that_only_turns_across_gets_a_protected_start():
    arrows = {"turnLanesForward": ["left", "through;right"], "turnLanesBackward": ["left", "through;right"]}
    ways = [
        road((-300, 0), (0, 0), subclass="primary", **arrows),
        road((0, 0), (300, 0), subclass="primary", **arrows),
    ]
    lights = marks(graph_of([*ways, road((0, -300), (0, 300))]), MarkKind.LIGHT)
    turning, ahead = (lights[np.isclose(np.abs(lights["z"]), z, atol=0.2)] for z in (1.5, 4.5))
    assert len(turning) == len(ahead) == 2
    assert (turning["green"] - ahead["green"]).tolist() == [4, 4]


def test_a_stop_sign_marks_the_arm_that_it_stands_on():
    (sign,) = marks(graph_of(crossroads(), signals=[light(0, 12, "stop")]), MarkKind.STOP)
    assert sign["z"] > 0 and abs(sign["heading"]) == pytest.approx(np.pi)


@pytest.mark.parametrize(("kind", "turns"), [("no", [r.STRAIGHT, r.NEAR_TURN]), ("only", [r.FAR_TURN])])
def test_a_restriction_takes_turns_away(kind, turns):
    arms = {"west": (-200, 0), "east": (200, 0), "north": (0, -200), "south": (0, 200)}
    ways = [road(end, (0, 0), id=name) for name, end in arms.items()]
    graph = graph_of(ways, restrictions=[{"kind": kind, "from": "west", "to": "north", "at": [0, 0]}])
    from_west = [each["turn"] for each in connectors(graph) if points_of(graph, each)["x"][0] < -4]
    assert sorted(from_west) == turns


def test_a_one_way_street_into_nowhere_is_closed():
    graph = graph_of([*grid(2, 400), road((0, -200), (0, -100), oneway=True, lanes=1)])
    closed = plain_lanes(graph)[plain_lanes(graph)["flags"] & r.CLOSED != 0]
    assert [round(float(points_of(graph, lane)["z"][-1]), -1) for lane in closed] == [-100]


def test_sidewalks_are_inferred_only_where_no_path_is_mapped():
    graph = graph_of([road((-200, 0), (200, 0)), path((-200, 5), (200, 5))], sidewalks=True)
    walks = graph.lanes[graph.lanes["way_class"] == r.PATH]
    assert sorted({round(float(points_of(graph, lane)["z"][1]), 1) for lane in walks}) == [-4.5, 5.0]


def test_keys_survive_a_change_elsewhere_and_the_order_of_ways():
    ways = grid(3)
    before, after = graph_of(ways), graph_of([road((500, 0), (600, 0)), *reversed(ways)])
    found = after.find(before.lanes["key"])
    assert len(set(before.lanes["key"].tolist())) == len(before.lanes)
    assert (found >= 0).all()
    assert after.lanes["length"][found].tolist() == before.lanes["length"].tolist()


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("leg", [35, 45, 55])
def test_the_inner_lane_of_a_hairpin_follows_both_of_its_legs(side, leg):
    bends = [(leg + 10, 2 - leg / 3), (8, 0.5), (0, 0), (17, -10), (leg, -0.63 * leg)]
    graph = graph_of([road(*bends, subclass="service")], joins="shared-points", drivingSide=side)
    for lane in plain_lanes(graph):
        course = shapely.LineString(points_of(graph, lane)[["x", "z"]].tolist())
        assert course.hausdorff_distance(shapely.LineString(bends)) < 12
