from types import SimpleNamespace

import numpy as np
import pytest

from lanelife.clients.library import Replica
from lanelife.kernel import views
from lanelife.kernel.commands import ClearInterventions, EditWays, SetSignal, SetTile
from lanelife.kernel.documents.network import Aerodrome, Area, Building, Door, Ground, Network, Station, Way
from lanelife.kernel.world import World
from lanelife.server.publishing.map_publisher import MapPublisher
from lanelife.server.streaming.chunk_map import ChunkMap
from lanelife.server.streaming.map_feed import MapFeed
from support.edits import town
from support.worlds import do

FAR = -700_000.0


def drawing(*lines):
    strips = np.zeros(len(lines), views.STRIP)
    strips["key"], strips["first"], strips["count"] = np.arange(len(lines)), np.arange(len(lines)) * 2, 2
    points = np.array([(x, 0.0, z) for line in lines for x, z in line]).reshape(-1, 3)
    return views.Drawing(strips, points, np.zeros(0, views.MARK))


def map_of(drawing, network):
    return ChunkMap(MapPublisher().publish(SimpleNamespace(drawing=drawing, networks=[network])))


def stream(feed, replica, chunk_map, x, z, reach=500):
    feed.plan(chunk_map, x, z, reach)
    sent = 0
    while feed:
        if message := feed.advance(chunk_map):
            replica.feed(message, 0)
            sent += 1
    return sent


def lanes(replica):
    return sorted(key for chunk in replica.chunks.values() for key in chunk.strips["key"].tolist())


def test_chunks_follow_the_camera_and_a_long_lane_is_sent_from_either_end():
    chunk_map = map_of(drawing([(0, 0), (50, 0)], [(0, 9), (6000, 9)], [(5900, 0), (6000, 0)]), Network(()))
    feed, replica = MapFeed(), Replica()
    stream(feed, replica, chunk_map, 0, 0)
    assert lanes(replica) == [0, 1]
    stream(feed, replica, chunk_map, 6000, 0)
    assert lanes(replica) == [1, 2]


def test_an_edit_resends_only_the_chunks_that_changed():
    feed, replica, kept = MapFeed(), Replica(), [(0, 0), (50, 0)]
    first = map_of(drawing(kept, [(300, 0), (350, 0)]), Network(()))
    assert stream(feed, replica, first, 0, 0) == 2
    second = map_of(drawing(kept, [(300, 0), (360, 0)]), Network(()))
    assert stream(feed, replica, second, 0, 0) == 1
    stream(feed, replica, map_of(drawing(), Network(())), 0, 0)
    assert not replica.chunks


def test_a_map_that_follows_edits_has_the_chunks_of_a_fresh_one():
    world = World(town())
    publisher, feed, replica = MapPublisher(), MapFeed(), Replica()
    chunk_map = ChunkMap(publisher.publish(world.chart()))
    square = np.array([[0.0, 0], [9, 0], [9, 9], [0, 9]])
    tile = Network((Way("road", np.array([[-900.0, 45], [-700, 45]])),), buildings=(Building(square - 800),))
    edits = [
        EditWays(add=(Way("road", np.array([[10.0, 20], [200, 110]]), id="new"),)),
        SetTile("west", tile),
        SetSignal((405, 405)),
        EditWays(remove=("new",)),
        SetTile("west"),
        ClearInterventions(),
    ]
    held = stream(feed, replica, chunk_map, 0, 0, reach=2000)
    for edit in edits:
        do(world, edit)
        update = publisher.publish(world.chart())
        assert update.replaced is not None
        chunk_map, fresh = ChunkMap(update, chunk_map), map_of(world.drawing(), world.network)
        assert chunk_map.near(0, 0, 2000) == fresh.near(0, 0, 2000)
        assert all(chunk_map.message(code) == fresh.message(code) for code in fresh.near(0, 0, 2000))
        assert chunk_map.is_new_near(0, 0, 800) and not chunk_map.is_new_near(0, 3000, 800)
        assert 0 < stream(feed, replica, chunk_map, 0, 0, reach=2000) < held / 4


def test_everything_keeps_its_centimetres_far_from_the_origin():
    square = FAR + np.array([[0.01, 0.02], [9, 0], [9, 9], [0, 9]])
    heights = np.arange(41 * 31, dtype=np.float32).reshape(41, 31)
    network = Network(
        (),
        buildings=(Building(square, 12),),
        doors=(Door((FAR + 9.5, FAR + 2.03)),),
        areas=(Area("water", square + 300),),
        stations=(Station("s", (FAR + 0.03, FAR), "bus"),),
        aerodromes=(Aerodrome("a", (FAR + 0.04, FAR)),),
        ground=Ground((FAR, FAR), 10.0, heights),
    )
    replica = Replica()
    stream(MapFeed(), replica, map_of(drawing([(FAR + 0.05, FAR), (FAR + 9, FAR)]), network), FAR, FAR)
    (home,) = (chunk for chunk in replica.chunks.values() if len(chunk.strips))
    found = [home.outlines[0, 0], home.stations["x"][0], home.runways["x"][0], home.points[0, 0]]
    assert np.array(found, float) + home.corner[0] - FAR == pytest.approx([0.01, 0.03, 0.04, 0.05], abs=1e-3)
    assert home.doors + np.array(home.corner) - FAR == pytest.approx(np.array([[9, 2.03]]), abs=1e-3)
    assert sorted(k for c in replica.chunks.values() for k in c.shapes["kind"]) == [0, 1]
    cells = 0
    for chunk in replica.chunks.values():
        tile = chunk.ground.reshape(-1, chunk.ground_columns)
        column, row = np.round((np.add(chunk.corner, chunk.ground_corner) - FAR) / 10).astype(int)
        assert (tile == heights[row : row + tile.shape[0], column : column + tile.shape[1]]).all()
        cells += (tile.shape[0] - 1) * (tile.shape[1] - 1)
    assert cells == 40 * 30


@pytest.mark.parametrize("x", [2.0**21 - 10, 2.0**21, -9e6])
def test_a_lane_keeps_its_place_as_far_out_as_a_network_may_lie(x):
    replica = Replica()
    stream(MapFeed(), replica, map_of(drawing([(x + 0.25, 0), (x + 9, 0)]), Network(())), x, 0)
    (chunk,) = replica.chunks.values()
    assert (chunk.points[:, 0].astype(float) + chunk.corner[0]).tolist() == [x + 0.25, x + 9]


def test_a_junction_on_a_border_stays_in_one_chunk():
    lines = drawing([(245, 0), (255, 0)], [(258, 0), (262, 0)], [(258, 9), (262, 9)])
    lines.strips["junction"] = [2**63 + 5, 2**63 + 5, 0]
    replica = Replica()
    stream(MapFeed(), replica, map_of(lines, Network(())), 0, 0)
    assert sorted(chunk.strips["key"].tolist() for chunk in replica.chunks.values()) == [[0, 1], [2]]
