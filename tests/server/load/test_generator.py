import numpy as np
import pytest
import shapely

from lanelife.clients.library import View
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.chunks import StripKind
from lanelife.clients.protocol.messages import Event, Reply
from lanelife.clients.protocol.records import Footing
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.load.courses import STEP, Courses
from lanelife.server.load.replicas import Skimmer
from lanelife.server.load.skimming import CHUNK_SLOTS, Seats
from lanelife.server.publishing.descriptions import radii_of
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.local import replica_of
from lanelife.server.streaming.snapshots import Snapshots
from lanelife.server.worlds import load_setup


@pytest.fixture(scope="module")
def town():
    world = World(load_setup(bundled_town()))
    world.step()
    return world, replica_of(world, view=View(map_reach=3000))


def test_skimming_counts_what_a_whole_replica_has(town):
    (world, whole), publisher, snapshots = town, TrackPublisher(), Snapshots(1, 4096)
    seats, ticks, visible, size, parked = Seats(np.zeros(CHUNK_SLOTS, np.int64)), [], 0, 0, 0
    skimmer = Skimmer(seats, 3, Courses(1))
    snapshots.describe(radii_of(world), world.tick_rate)
    for turn in range(80):
        if turn % 40 == 0:
            snapshots.open(0, 0, 0)
            snapshots.set_view(0, View())
        world.step(3)
        views = snapshots.viewpoints
        views["credit"], views["acknowledged"], views["x"] = 10**6, views["sequence"], 10 * (turn % 40)
        snapshots.apply(publisher.publish(world), world.tick)
        ((_, data),) = snapshots.write()
        skimmer.feed(data, 0), whole.feed(data, 0)
        stands = np.isin(whole.agents_at(world.tick)["footing"], [Footing.PROP, Footing.PARKED])
        ticks, visible, size = [*ticks, world.tick], visible + (~stands).sum(), size + len(data)
        parked += stands.sum()
    chunk = codec.encode(next(iter(whole.chunks.values())))
    others = [codec.encode(Event("horn", 1)), codec.encode(Reply(1, 1))]
    read = [skimmer.feed(data, 0) is not None for data in (chunk, chunk, *others)]
    tally = seats.take_tally()
    assert (tally.ticks, len(tally.arrivals), tally.visible) == (ticks, 80, visible) and parked > 1000
    assert (tally.bytes, tally.map_bytes) == (size + sum(map(len, others)), 2 * len(chunk))
    assert read == [True, False, False, True] and skimmer.sequence == whole.sequence


def test_courses_keep_to_the_roads_at_their_speed_and_part_ways(town):
    courses, lines = Courses(20), []
    for chunk in town[1].chunks.values():
        courses.add_roads(codec.decode_from_server(codec.encode(chunk)))
        for strip in chunk.strips[chunk.strips["kind"] == StripKind.ROAD]:
            lines.append(chunk.points[strip["first"] :][: strip["count"], ::2] + chunk.corner)
    start = min((line[0] for line in lines), key=np.linalg.norm)
    for number in range(20):
        courses.start(number, (start[0], 0, start[1]))
        courses.set_off(number)
    places = []
    for _ in range(600):
        courses.advance(0, 1)
        places.append([courses.pose(number)[0][::2] for number in range(20)])
    steps = np.linalg.norm(np.diff(places, axis=0), axis=2)
    assert steps.max() < STEP * 1.001 and steps.mean() > STEP * 0.98
    roads = shapely.STRtree(list(map(shapely.LineString, lines)))
    misses = roads.query_nearest(shapely.points(np.reshape(places, (-1, 2))), return_distance=True)[1]
    assert np.percentile(misses, 90) < 0.01 and len({tuple(each) for each in places[-1]}) > 5
