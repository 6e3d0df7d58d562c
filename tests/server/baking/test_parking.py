import pytest

from lanelife.server.baking.tags.ways import read_way
from lanelife.server.map_reading import read_any_network
from support.maps import write_osm


@pytest.mark.parametrize(
    ("tags", "sides"),
    [
        ("name=Plain", (None, None)),
        ("parking:lane:both=parallel", ("parallel", "parallel")),
        ("parking:lane:both=no_stopping&parking:lane:right= Orthogonal", ("no", "perpendicular")),
        ("parking:lane:right=inline&oneway=-1", ("parallel", None)),
        ("parking:lane:both=parallel&parking:condition:left=no_parking", ("no", "parallel")),
        (
            "parking:lane:left=parallel&parking:condition:left=no_parking&parking:condition:left:default=free",
            ("parallel", None),
        ),
        ("parking:both=street_side&parking:left:orientation=diagonal", ("diagonal", "parallel")),
        ("parking:left=separate&parking:right=lane&parking:right:restriction=no_stopping", ("no", "no")),
    ],
)
def test_both_schemes_of_tags_are_read(tags, sides):
    fields = (
        read_way({"highway": "residential"} | dict(pair.split("=") for pair in tags.split("&")))
        .styles[0]
        .fields
    )
    assert (fields["parking_left"], fields["parking_right"]) == sides


def test_a_side_street_gets_no_parking_where_walls_leave_no_room_unless_it_is_tagged(tmp_path):
    nodes = {1: (-100, 0), 2: (0, 0), 3: (100, 0), 4: (-90, 6), 5: (90, 6), 6: (90, 20), 7: (-90, 20)}
    ways = {
        10: ([1, 2], {"highway": "residential"}),
        11: ([2, 3], {"highway": "residential", "parking:right": "lane"}),
        12: ([4, 5, 6, 7, 4], {"building": "yes"}),
    }
    network = read_any_network(write_osm(tmp_path / "map.osm", nodes, ways), lambda step: None)
    assert [(way.parking_left, way.parking_right) for way in network.ways] == [
        (None, "no"),
        (None, "parallel"),
    ]


@pytest.mark.parametrize(
    ("tags", "sides"),
    [
        ({"highway": "residential", "oneway": "yes"}, ("parallel", "no")),
        ({"highway": "residential", "oneway": "yes", "parking:right": "no"}, (None, "no")),
        ({"highway": "service", "name": "Mews"}, ("parallel", "no")),
        ({"highway": "service"}, (None, None)),
        ({"highway": "primary", "oneway": "yes"}, (None, None)),
    ],
)
def test_one_way_side_streets_and_alleys_get_parking_on_each_side_with_room(tmp_path, tags, sides):
    nodes = {1: (-100, 0), 2: (100, 0), 4: (-90, 5), 5: (90, 5), 6: (90, 20), 7: (-90, 20)}
    ways = {10: ([1, 2], tags), 12: ([4, 5, 6, 7, 4], {"building": "yes"})}
    (way,) = read_any_network(write_osm(tmp_path / "map.osm", nodes, ways), lambda step: None).ways
    assert (way.parking_left, way.parking_right) == sides
