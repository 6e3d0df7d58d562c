import pytest

from lanelife.server.map_reading import read_any_network
from support.maps import write_osm

TRACKS = {1: (-200, 0), 2: (0, 0), 3: (200, 0), 4: (200, 3), 5: (-200, 3)}
WAYS = {
    10: ([1, 2, 3], {"railway": "tram", "oneway": "yes"}),
    11: ([4, 5], {"railway": "tram", "oneway": "yes"}),
}


def platforms(tmp_path, beside=None, at=0, tags=None):
    """How far each platform is from the first track, which a stop is on."""
    nodes = TRACKS | {2: (0, 0, {"railway": "tram_stop"}), 6: (-200, at), 7: (200, at)}
    ways = {key: (points, own | (tags or {})) for key, (points, own) in WAYS.items()}
    ways |= {12: ([6, 7], {"highway": beside})} if beside else {}
    network = read_any_network(write_osm(tmp_path / "map.osm", nodes, ways), lambda step: None)
    z = network.stations[0].at[1]
    return sorted(round(way.points[0, 1] - z) for way in network.ways if way.subclass == "platform")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [-3, 6]),
        ({"beside": "secondary", "at": -9}, [-3, 6]),
        ({"beside": "secondary", "at": -6}, [6]),
        ({"beside": "footway", "at": 8}, [-3]),
        ({"tags": {"tunnel": "yes"}}, []),
    ],
)
def test_a_stop_gets_a_platform_on_each_side_that_has_room_and_no_path(tmp_path, options, expected):
    assert platforms(tmp_path, **options) == expected
