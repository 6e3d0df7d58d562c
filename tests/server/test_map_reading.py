import multiprocessing

import pytest

from lanelife.kernel.documents.network import dump_network
from lanelife.kernel.errors import InputError
from lanelife.server import map_reading
from lanelife.server.map_reading import baking_apart, read_any_network
from support.maps import write_osm


@pytest.fixture(autouse=True)
def every_map_is_large(monkeypatch):
    monkeypatch.setattr(map_reading, "LARGE_MAP_BYTES", 0)


def test_a_map_that_is_baked_apart_is_the_same_network(tmp_path):
    nodes = {1: (0, 0), 2: (100, 0), 3: (100, 80), 4: (0, 80)}
    ways = {
        1: ([1, 2, 3], {"highway": "primary", "name": "Rua São João"}),
        2: ([3, 4], {"highway": "footway"}),
    }
    path, steps = write_osm(tmp_path / "map.osm", nodes, ways), []
    with baking_apart(path) as read:
        network = read(path, steps.append)
    assert dump_network(network) == dump_network(read_any_network(path, steps.append))
    assert len(network.ways) == 2 and steps == ["reading map.osm"] * 2


def test_a_bad_map_is_refused_by_name_and_no_baker_is_left(tmp_path):
    for name in ("unread.osm", "bad.osm"):
        (tmp_path / name).write_text("<osm")
    before = set(multiprocessing.active_children())
    with (
        baking_apart(tmp_path / "unread.osm") as read,
        pytest.raises(InputError, match=r"bad\.osm: cut short"),
    ):
        read(tmp_path / "bad.osm", print)
    assert set(multiprocessing.active_children()) <= before
