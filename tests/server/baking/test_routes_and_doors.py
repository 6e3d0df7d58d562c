import numpy as np
import pytest

from lanelife.kernel.documents.network import dump_network, read_network
from lanelife.server.maps import bake, bake_map
from support.maps import write_osm

STREET = {"highway": "residential"}
BUS = {"type": "route", "route": "bus", "ref": "12;12A"}
# A street in three ways, the middle one drawn backwards, and a roundabout with an arm at its end.
NODES = {1: (-300, 0), 2: (-100, 0), 3: (100, 0), 4: (280, 0), 5: (300, 20), 6: (320, 0), 7: (300, -20)}
NODES |= {8: (300, -200), 9: (-200, 5, {"highway": "bus_stop"}), 10: (0, 900, {"highway": "bus_stop"})}
WAYS = {21: ([1, 2], STREET), 22: ([3, 2], STREET), 23: ([3, 4], STREET), 25: ([8, 7], STREET)}
WAYS |= {24: ([4, 5, 6, 7, 4], STREET | {"junction": "roundabout"})}


def lines_of(tmp_path, ways, tags):
    members = [("node", 9, "platform"), ("node", 10, "stop"), *(("way", *each) for each in ways)]
    network = bake_map(write_osm(tmp_path / "town.osm", NODES, WAYS, [(30, members, BUS | tags)]))
    origin = next(way for way in network.ways if way.id == "21").points[0] - NODES[1]
    return network, [np.round(line.points - origin).astype(int).tolist() for line in network.lines]


@pytest.mark.parametrize(
    ("ways", "tags"),
    [
        ([(way, "") for way in (21, 22, 23, 24, 25)], {"public_transport:version": "2"}),
        ([(23, "forward"), (25, "backward"), (21, " Forward"), (24, "forward"), (22, "backward")], {}),
    ],
    ids=["in order", "by roles"],
)
def test_a_route_becomes_a_line_along_its_ways(tmp_path, ways, tags):
    network, courses = lines_of(tmp_path, ways, tags)
    assert courses == [[[-300, 0], [280, 0], [300, 20], [320, 0], [300, -20], [300, -200]]]
    (line,) = network.lines
    assert (line.id, line.kind, line.ref, line.stops) == ("30", "bus", "12", (network.stations[0].at,))
    assert {way.buses for way in network.ways} == {"yes"}
    (tmp_path / "net.json").write_bytes(dump_network(network))
    assert dump_network(read_network(tmp_path / "net.json")) == dump_network(network)


def test_a_route_with_no_direction_runs_both_ways_and_one_with_a_gap_is_two_lines(tmp_path):
    assert sorted(lines_of(tmp_path, [(21, ""), (22, "")], {})[1]) == [
        [[-300, 0], [100, 0]],
        [[100, 0], [-300, 0]],
    ]
    network, courses = lines_of(tmp_path, [(21, "forward"), (99, ""), (23, "forward"), (22, "platform")], {})
    assert courses == [[[-300, 0], [-100, 0]], [[100, 0], [280, 0]]]
    assert [line.id for line in network.lines] == ["30#1", "30#2"]


def test_a_route_whose_ways_are_absent_is_reported(tmp_path):
    baked = bake(write_osm(tmp_path / "town.osm", NODES, WAYS, [(30, [("way", 99, "")], BUS)]))
    assert not baked.network.lines and baked.notes["skipped routes whose ways are absent"] == ["30"]


def test_entrances_lie_on_outlines_and_a_shop_opens_onto_the_street(tmp_path):
    nodes = {1: (-100, 0), 2: (100, 0), 3: (-20, 10), 4: (20, 10), 5: (20, 40), 6: (-20, 40)}
    nodes |= {7: (10, 10, {"entrance": "main"}), 8: (15, 10, {"entrance": "garage"})}
    nodes |= {
        9: (-10, 35, {"shop": "bakery"}),
        10: (0, 25, {"entrance": "yes"}),
        11: (60, 9, {"shop": "kiosk"}),
    }
    ways = {20: ([1, 2], STREET), 21: ([3, 7, 8, 4, 5, 6, 3], {"building": "yes"})}
    doors = bake_map(write_osm(tmp_path / "town.osm", nodes, ways)).doors
    assert [(door.kind, *np.round(door.at)) for door in doors] == [("entrance", 10, 10), ("shop", -10, 10)]
