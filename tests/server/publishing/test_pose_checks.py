import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.library import View
from lanelife.clients.protocol.records import SHOW_MASK, STATE_MASK
from lanelife.clients.protocol.tracks import extrapolate
from lanelife.kernel.commands import AddObserver, DespawnAll, EditWays, SpawnAgent
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.publishing import track_publisher
from lanelife.server.publishing.descriptions import radii_of
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.local import replica_of
from lanelife.server.streaming.snapshots import Snapshots
from lanelife.server.threads import Threads
from lanelife.server.worlds import load_setup
from support.worlds import do, empty_world, road

VIEW = View(range=8, map_reach=0, hide=("parked",))


class Watcher:
    def __init__(self, world):
        self.world, self.replica, self.snapshots = world, replica_of(world, view=VIEW), Snapshots(1, 8192)
        self.snapshots.describe(radii_of(world), world.tick_rate)
        self.snapshots.open(0, 0, 0)
        self.stale = 0  # agents whose lights or state were wrong
        self.snapshots.set_view(0, VIEW)

    def check(self, tracks):
        """Applies the tracks, and returns how many agents the client then has, all within the tolerance."""
        viewpoints = self.snapshots.viewpoints
        viewpoints["credit"], viewpoints["acknowledged"] = 10**6, viewpoints["sequence"]
        self.snapshots.apply(tracks, self.world.tick)
        self.replica.feed(dict(self.snapshots.write())[0], 0)
        seen, truth = self.replica.agents_at(self.world.tick), self.world.poses()
        _, ours, theirs = np.intersect1d(seen["id"], truth["id"], return_indices=True)
        assert len(ours) == len(seen) >= 0.8 * len(truth)
        misses = np.sqrt(sum((seen[axis][ours] - truth[axis][theirs]) ** 2 for axis in "xyz"))
        assert misses.max(initial=0) <= 0.25
        self.stale += np.count_nonzero(
            (seen["show"][ours] ^ truth["show"][theirs]) & SHOW_MASK
            | (seen["state"][ours] != truth["state"][theirs] & STATE_MASK)
        )
        return len(seen)


@pytest.mark.parametrize(("tick_rate", "share"), [(5, 0.3), (30, 0.06)])
def test_every_agent_of_the_town_stays_within_the_tolerance_though_few_poses_are_worked_out(
    tick_rate, share, monkeypatch
):
    monkeypatch.setattr(track_publisher, "RANGE", 100)  # so that several threads share the work
    monkeypatch.setattr(track_publisher, "BATCH", 32)
    world = World(evolve(load_setup(bundled_town()), tick_rate=tick_rate))
    publisher, watcher, worked_out, present = TrackPublisher(Threads(2)), Watcher(world), 0, 0
    for _ in range(600):
        world.step()
        before = publisher._tables.checks["refresh_tick"].copy()
        present += watcher.check(publisher.publish(world))
        worked_out += np.count_nonzero(publisher._tables.checks["refresh_tick"][: len(before)] != before)
    assert 0 < worked_out < share * present and present > 600 * 100
    assert watcher.stale < 0.005 * present


def test_a_late_gateway_catches_up_from_the_whole_and_follows_removals_and_a_jump_back():
    world, publisher = World(load_setup(bundled_town())), TrackPublisher()
    world.step()
    first = world.keyframe()
    for _ in range(200):
        world.step(3)
        publisher.publish(world)
    watcher = Watcher(world)
    assert watcher.check(publisher.whole()) > 100
    world.restore(first)
    assert watcher.check(publisher.publish(world)) > 100
    world.submit(DespawnAll())
    world.step(0)
    assert watcher.check(publisher.publish(world)) == 0


def test_agents_on_winding_hilly_roads_stay_within_the_tolerance_and_seldom_need_a_pose():
    rng, along = np.random.default_rng(5), np.arange(0.0, 600.0, 3.0)
    ways = []
    for row, kind in enumerate(["road", "road", "road", "path"]):
        heading = np.cumsum(np.sin(along / rng.uniform(15, 60)) * rng.uniform(0.02, 0.08))
        points = np.cumsum(3 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
        heights = 10.0 * row + 4 * np.sin(along / 30)
        ways.append(Way(kind, np.insert(points - points.mean(axis=0), 1, heights, axis=1)))
    setup = load_setup(bundled_town(), policy={"car": {"perLaneKm": 20}, "city": False})
    world = World(Setup("hills", Network(tuple(ways), driving_side="right"), setup.catalog, setup.policy))
    world.submit(AddObserver(1, (0.0, 0.0, 0.0)))
    publisher, worked_out, present = TrackPublisher(), 0, 0
    for _ in range(900):
        world.step()
        before = publisher._tables.checks["refresh_tick"].copy()
        publisher.publish(world)
        poses = world.poses()
        tracks = publisher._tables.published[poses["slot"]]
        x, y, z, *_ = extrapolate(tracks, (world.tick - tracks["tick"]) / world.tick_rate)
        assert np.linalg.norm([x - poses["x"], y - poses["y"], z - poses["z"]], axis=0).max() <= 0.25
        worked_out += np.count_nonzero(publisher._tables.checks["refresh_tick"][: len(before)] != before)
        present += len(poses)
    assert present > 900 * 20 and worked_out < 0.1 * present


def test_a_trailer_moves_with_its_tractor_when_an_edit_shifts_their_road():
    world, publisher = (
        empty_world([road((-400, 0), (400, 0), subclass="primary", id="old")]),
        TrackPublisher(),
    )
    do(world, SpawnAgent("base.tractor", (-200, 2), speed=10))
    watcher = Watcher(world)
    for tick in range(60):
        if tick == 30:
            shifted = Way("road", np.array([[-400, 0.6], [400, 0.6]]), subclass="primary")
            do(world, EditWays(add=(shifted,), remove=("old",)))
        world.step()
        assert watcher.check(publisher.publish(world)) == 2
