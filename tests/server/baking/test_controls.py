"""Lights, signs, barriers and restrictions, from a map's tags to a network."""

import json

import numpy as np
import pytest
import shapely

from lanelife.kernel.documents.network import dump_network, structure_network
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.views import MarkKind
from lanelife.server.baking.pipeline.report import describe, summarise
from lanelife.server.maps import BakeOptions, bake, bake_map
from support.graphs import controlled_arms
from support.maps import HOME, cut_tiles, degrees, write_loose, write_osm

NODES = {1: (-200, 0), 2: (0, 0), 3: (200, 0), 4: (0, -200), 5: (0, 200), 6: (0, 35), 7: (-35, 0)}
WAYS = {10: ([1, 7, 2, 3], {"highway": "secondary"}), 11: ([4, 2, 6, 5], {"highway": "residential"})}


def tags_of(text):
    return dict(pair.split("=") for pair in text.split("&"))


def baked(folder, tagged, ways=WAYS, relations=(), side=None):
    nodes = NODES | {node: (*NODES[node], tags_of(text)) for node, text in tagged.items()}
    return bake(write_osm(folder / "a.osm", nodes, ways, relations), BakeOptions(driving_side=side))


def controls(network):
    graph = build_graph(network, DesignVehicles())
    return [controlled_arms(graph, kind) for kind in (MarkKind.LIGHT, MarkKind.STOP, MarkKind.YIELD)]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    ("tagged", "expected"),
    [
        ({2: "highway=stop"}, ["", "ensw", ""]),
        ({2: "highway=stop&stop=minor"}, ["", "ns", ""]),
        ({2: "highway=give_way"}, ["", "", "ns"]),
        ({2: "highway=mini_roundabout&direction=clockwise"}, ["", "", "ensw"]),
        ({2: "highway=traffic_signals&traffic_signals=blinker"}, ["", "ns", ""]),
        ({7: "highway=traffic_signals&traffic_signals=blink_mode"}, ["", "", "ns"]),
        ({2: "highway=traffic_signals&traffic_signals=emergency"}, ["", "", ""]),
        ({6: "highway=stop&stop=minor"}, ["", "s", ""]),
        ({6: "highway=stop&stop=all"}, ["", "ensw", ""]),
        ({6: "highway=stop&direction=backward"}, ["", "s", ""]),
        ({6: "highway=stop&direction=S"}, ["", "s", ""]),
        (
            {6: "highway=stop&direction=forward", 2: "highway=traffic_signals&traffic_signals=emergency"},
            [""] * 3,
        ),
        (dict.fromkeys((6, 7), "highway=traffic_signals"), ["ensw", "", ""]),
    ],
)
def test_lights_and_signs_bind_the_arms_that_their_tags_mean(tmp_path, side, tagged, expected):
    network = baked(tmp_path, tagged, side=side).network
    assert controls(structure_network(json.loads(dump_network(network)))) == expected
    assert structure_network(json.loads(dump_network(network, molen=True))).format.startswith("molen")


def test_a_direction_counts_along_the_way_as_it_was_drawn(tmp_path):
    ways = WAYS | {11: (WAYS[11][0], {"highway": "residential", "oneway": "-1"})}
    assert controls(baked(tmp_path, {6: "highway=stop&direction=backward"}, ways).network) == ["", "s", ""]


@pytest.mark.parametrize(
    ("tags", "except_buses"),
    [
        ("barrier=bollard", [False]),
        ("barrier=block&access=no", [False]),
        ("barrier=bollard&motor_vehicle=yes", []),
        ("barrier=bollard&psv=yes", [True]),
        ("barrier=bus_trap", [True]),
        ("barrier=gate", []),
        ("barrier=gate&access=private", [False]),
        ("barrier=gate&access=private&motorcar=yes", []),
        ("barrier=gate&locked=yes", [False]),
        ("barrier=lift_gate&access=no&bus=yes", [True]),
        ("barrier=toll_booth", []),
        ("barrier=kerb", []),
    ],
)
def test_a_barrier_stops_whom_its_tags_say(tmp_path, tags, except_buses):
    network = baked(tmp_path, {6: tags}).network
    assert [barrier.except_buses for barrier in network.barriers] == except_buses
    report = summarise(network, {})
    assert (report["connected_share"], report["round_trip_share"] < 0.9) == (1, bool(except_buses))


def test_a_barrier_on_a_junction_is_named_and_one_on_a_path_stops_only_walkers(tmp_path):
    assert baked(tmp_path, {2: "barrier=bollard"}).notes == {
        "skipped barriers on a junction, which do not say what road they shut": ["2"]
    }
    ways = WAYS | {11: (WAYS[11][0], {"highway": "footway"})}
    for tags, ids in (("barrier=bollard", ["10", "11"]), ("barrier=gate&foot=no", ["10", "11#1", "11#2"])):
        network = baked(tmp_path, {6: tags}, ways).network
        assert ([way.id for way in network.ways], network.barriers) == (ids, ())
    assert 0.5 < np.hypot(*network.ways[1].points[-1] - network.ways[2].points[0]) < 1.5


def test_geojson_and_tiles_have_barriers_and_directions_too(tmp_path):
    def feature(kind, coordinates, text):
        return {
            "type": "Feature",
            "properties": tags_of(text),
            "geometry": {"type": kind, "coordinates": coordinates},
        }

    lines = [
        feature("LineString", degrees([NODES[a], NODES[b]]), "highway=residential")
        for a, b in ((1, 3), (4, 5))
    ]
    points = [((0.3, 35), "highway=stop&direction=backward"), ((99, 0.3), "barrier=bollard")]
    features = lines + [feature("Point", degrees([at])[0], text) for at, text in points]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    network = bake_map(tmp_path / "a.geojson")
    assert (controls(network), len(network.barriers)) == (["", "s", ""], 1)

    items = [
        (shapely.LineString([(100, y), (900, y)]), {"class": kind})
        for y, kind in ((99, "minor"), (500, "busway"))
    ]
    items += [(shapely.Point(500, y), {"class": "bollard", "subclass": "bollard"}) for y in (100, 300)]
    network = bake_map(write_loose(tmp_path / "tiles", cut_tiles(items, [HOME], layer="transportation")))
    assert ([way.buses for way in network.ways], len(network.barriers)) == ([None, "only"], 1)


@pytest.mark.parametrize(
    ("tags", "except_buses"),
    [
        ("restriction=no_left_turn", [False]),
        ("restriction=no_left_turn&except=bicycle; PSV", [True]),
        ("restriction:motorcar=no_left_turn", [True]),
        ("restriction=no_left_turn&except=motorcar", []),
        ("restriction=no_left_turn&hour_on=7&hour_off=9", []),
        ("restriction=no_left_turn&hour_on=07:00&hour_off=23:00", [False]),
        ("restriction=no_left_turn&type=restriction:hgv", []),
    ],
)
def test_a_restriction_binds_whom_its_tags_say(tmp_path, tags, except_buses):
    members = [("way", 10, "from"), ("node", 2, "via"), ("way", 11, "to")]
    found = baked(tmp_path, {}, relations=[(1, members, {"type": "restriction"} | tags_of(tags))])
    assert [rule.except_buses for rule in found.network.restrictions] == except_buses
    assert bool(found.notes) == (not except_buses)


def test_traffic_tags_that_are_not_used_are_reported(tmp_path):
    tags = (
        "highway=secondary&maxheight=3&maxspeed=50&maxspeed:conditional=30 @ wet&parking:left:fee=no&lit=yes"
    )
    found = baked(tmp_path, {6: "traffic_calming=hump"}, {way: (WAYS[way][0], tags_of(tags)) for way in WAYS})
    label, _, listed = describe(summarise(found.network, found.notes)).splitlines()[-1].partition(": ")
    assert label == "traffic tags not used"
    assert listed == "maxheight (2), maxspeed:conditional (2), parking:* (2), traffic_calming=hump (1)"
    assert found.notes["did not use the tag maxheight"] == ["10", "11"]
