import numpy as np
import pytest

from lanelife.clients.library import Replica, View
from lanelife.clients.protocol import codec, records
from lanelife.clients.protocol.messages import Catalog, TypeInfo, Welcome
from lanelife.kernel.views import POSE, Show
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.interest import MAX_PUT_OFF, SCAN_EVERY
from lanelife.server.streaming.snapshots import WINDOW, Snapshots

RATE = 20
RINGS = {"car": 400, "pedestrian": 100}


class Rig:
    def __init__(self, *places, max_visible=4096, rings=RINGS):
        self.snapshots, self.tick, self.budget = Snapshots(len(places), max_visible), 0, 10**6
        self.snapshots.describe(rings, RATE)
        self.publisher, self.classes = TrackPublisher(), len(rings)
        self.replicas, self.sent = [Replica() for _ in places], {}
        for row, place in enumerate(places):
            self.snapshots.open(row, *place)
            self.snapshots.set_view(row, View())
            welcome = Welcome(1, "", "", "player", 1, False, 0, RATE, RATE, (0, 0, 0), 0, (0, 0, 0, 0))
            types = tuple(TypeInfo(name, index, "car", 4, 2, 1) for index, name in enumerate(rings))
            for message in welcome, Catalog(types=types):
                self.replicas[row].feed(codec.encode(message), 0)

    def step(self, poses, times=1, acknowledge=True, far_every=1):
        for _ in range(times):
            self.tick += 1
            self.snapshots.viewpoints["credit"] = self.budget
            self.snapshots.apply(
                self.publisher.publish_poses(poses, self.tick, RATE, self.classes), self.tick
            )
            self.sent = dict(self.snapshots.write(far_every=far_every))
            for row, data in self.sent.items():
                self.replicas[row].feed(data, self.tick / RATE)
                if acknowledge:
                    self.snapshots.viewpoints["acknowledged"][row] = self.replicas[row].sequence

    def seen(self, row=0):
        return np.sort(self.replicas[row].agents_at(self.tick), order="id")

    def ids(self, row=0):
        return self.seen(row)["id"].tolist()


def agents_at(xs, z=0.0, kind=0):
    poses = np.zeros(len(xs), POSE)
    poses["slot"], poses["id"] = np.arange(len(xs)), np.arange(len(xs)) + 1
    poses["x"], poses["z"], poses["agent_class"], poses["type"] = xs, z, kind, kind
    return poses


@pytest.mark.parametrize("origin", [0.0, -900_000.0])
def test_wandering_agents_are_reconstructed_within_the_tolerance(origin):
    random = np.random.default_rng(1)
    poses = agents_at(origin + random.uniform(-450, 450, 300), origin + random.uniform(-450, 450, 300))
    poses["heading"], poses["speed"] = random.uniform(-3, 3, 300), random.uniform(0, 15, 300)
    rig, sent = Rig((origin, origin)), 0
    for _ in range(200):
        change = random.random(300) < 0.02
        poses["accel"][change] = random.uniform(-2, 2, change.sum())
        poses["turn_rate"][change] = random.uniform(-0.02, 0.02, change.sum()) * poses["speed"][change]
        poses["speed"] = np.maximum(0, poses["speed"] + poses["accel"] / RATE)
        poses["heading"] += poses["turn_rate"] / RATE
        poses["x"] += np.sin(poses["heading"]) * poses["speed"] / RATE
        poses["z"] += np.cos(poses["heading"]) * poses["speed"] / RATE
        reborn = random.random(300) < 0.002
        poses["id"][reborn] = poses["id"].max() + 1 + np.arange(reborn.sum())
        rig.step(poses)
        seen, truth = rig.seen(), np.sort(poses, order="id")
        truth = truth[np.searchsorted(truth["id"], seen["id"])]
        assert (seen["id"] == truth["id"]).all()
        assert np.hypot(seen["x"] - truth["x"], seen["z"] - truth["z"]).max() <= 0.25
        sent += len(rig.sent[0])
    rig.step(poses, SCAN_EVERY)
    assert set(poses["id"][np.hypot(poses["x"] - origin, poses["z"] - origin) < 399]) <= set(rig.ids())
    assert sent / len(rig.ids()) / (200 / RATE) < 40


def test_each_class_has_its_radius_and_leaves_further_out_than_it_enters():
    poses = agents_at([390, 410, 90, 110], kind=[0, 0, 1, 1])
    rig = Rig((0, 0), (9000, 0))
    rig.step(poses)
    assert (rig.ids(0), rig.ids(1)) == ([1, 3], [])
    assert rig.seen()["agent_class"].tolist() == [0, 1]
    poses["x"] = [430, 410, 115, 110]
    rig.step(poses)
    assert rig.ids() == [1]


def test_a_hidden_class_is_withheld_but_players_are_not():
    poses = agents_at([10, 20, 30], kind=[0, 0, 1])
    poses["show"][1], poses["owner"][1] = Show.PLAYER, 7
    rig = Rig((0, 0))
    rig.step(poses)
    rig.snapshots.set_view(0, View(hide=("car",)))
    rig.step(poses)
    assert rig.seen()[["id", "owner"]].tolist() == [(2, 7), (3, 0)]


def test_a_standing_world_costs_a_header_and_a_brake_light_three_bytes():
    poses, rig = agents_at([10, 20]), Rig((0, 0))
    rig.step(poses, 2)
    assert len(rig.sent[0]) == records.HEADER.itemsize
    poses["show"][0], poses["state"][0] = Show.BRAKING, 1
    rig.step(poses)
    assert len(rig.sent[0]) == records.HEADER.itemsize + 3
    assert rig.seen()[["show", "state"]].tolist() == [(Show.BRAKING, 1), (0, 0)]


def test_a_silent_client_is_skipped_and_then_catches_up_in_one_snapshot():
    poses, rig = agents_at([10, 20]), Rig((0, 0))
    rig.step(poses, WINDOW, acknowledge=False)
    poses["x"] += 100
    rig.step(poses[1:], 5, acknowledge=False)
    assert not rig.sent
    rig.snapshots.viewpoints["acknowledged"] = WINDOW
    rig.step(poses[1:])
    assert rig.seen()[["id", "x"]].tolist() == [(2, 120)]


def test_a_tight_budget_puts_off_the_far_agents_and_drops_those_that_go_stale():
    poses, rig = agents_at(np.linspace(390, 0, 40)), Rig((0, 0))
    rig.budget = 600
    rig.step(poses)
    assert len(rig.sent[0]) <= 600
    assert rig.seen()["x"].min() == 0 and rig.seen()["x"].max() < 150
    rig.step(poses, 5)
    assert len(rig.ids()) == 40
    for _ in range(MAX_PUT_OFF + 3):
        poses["z"] = 1 - poses["z"]
        rig.step(poses)
    assert 0 < rig.seen()["x"].max() < 260


def test_thinning_delays_only_far_agents():
    poses, rig, stale = agents_at([10, 300]), Rig((0, 0)), np.zeros(2)
    rig.step(poses)
    for _ in range(8):
        poses["z"] += 1
        rig.step(poses, far_every=4)
        stale += rig.seen()["z"] != poses["z"]
    assert stale.tolist() == [0, 6]


def test_with_too_few_handles_the_nearest_win():
    poses, rig = agents_at(np.linspace(390, 0, 100)), Rig((0, 0), max_visible=30)
    rig.step(poses, 60)
    assert set(range(80, 101)) <= set(rig.ids())
    assert len(rig.ids()) <= 30


def test_arrivals_and_removals_fade_and_corrections_blend():
    poses, rig = agents_at([10, 20]), Rig((0, 0))
    rig.step(poses)
    assert rig.replicas[0].agents(1 / RATE + 0.3)["alpha"] == pytest.approx([0.5, 0.5])
    rig.step(poses, RATE)
    poses["x"] += 1
    rig.step(poses[:1])
    drawn = [rig.replicas[0].agents(rig.tick / RATE + later) for later in (0, 0.15, 0.7)]
    assert [each["x"][0] for each in drawn] == pytest.approx([10, 10.5, 11])
    assert [each["alpha"].sum() for each in drawn] == pytest.approx([2, 1.75, 1])


def test_a_car_that_a_player_takes_does_not_fade():
    poses, rig = agents_at([10]), Rig((0, 0))
    rig.step(poses, RATE + 1)
    poses["show"], poses["owner"] = Show.PLAYER, 3
    rig.step(poses)
    assert rig.replicas[0].agents(rig.tick / RATE)[["owner", "alpha"]].tolist() == [(3, 1)]


def test_agents_that_keep_to_one_track_come_into_range_and_go_out_of_it_in_a_large_world():
    poses, rig = agents_at(np.linspace(5000, 90_000, 70_000)), Rig((0, 0))
    poses["x"][[0, -1]], poses["speed"][[0, -1]], poses["heading"] = (-500, 300), 20, np.pi / 2
    for _ in range(10 * RATE):
        poses["x"] += poses["speed"] / RATE
        rig.step(poses)
        assert rig.tick > 4 * RATE or rig.ids() == [70_000]
    assert rig.ids() == [1]


def test_a_client_ends_with_no_ghost_and_no_gap_however_its_stream_was_disturbed():
    rng, rig = np.random.default_rng(0), Rig((0, 0), (90, 0), rings=RINGS | {"parked": 200})
    poses, present = agents_at(rng.uniform(-130, 130, 60), kind=rng.choice([0, 2], 60)), np.ones(60, bool)
    for _ in range(40):
        far_every, acknowledge = int(rng.choice([1, 4])), rng.random() < 0.6
        rig.budget = int(rng.choice([200, 10**6]))
        for _ in range(rng.integers(1, 2 * WINDOW)):
            present ^= (swapped := rng.random(60) < 0.02)
            poses["id"] += 60 * swapped
            poses["z"] += (rng.random(60) < 0.05) * (poses["agent_class"] == 0) * rng.uniform(-1, 1, 60)
            rig.step(poses[present], acknowledge=acknowledge, far_every=far_every)
        rig.budget, rig.snapshots.viewpoints["acknowledged"] = 10**6, rig.snapshots.viewpoints["sequence"]
        rig.step(poses[present], SCAN_EVERY * far_every, far_every=far_every)
        truth = np.sort(poses[present], order="id")
        assert rig.ids() == truth["id"].tolist() and np.abs(rig.seen()["z"] - truth["z"]).max() <= 0.25
        assert set(rig.ids(1)) <= set(rig.ids())


def test_thinning_does_not_make_the_gateway_look_for_parked_cars_more_often():
    poses, rig = agents_at([10, 300]), Rig((0, 0))
    rig.step(poses, 2)
    rig.snapshots.viewpoints["x"] = 1
    rig.step(poses, 8, far_every=4)
    assert rig.snapshots.viewpoints["parked_x"].tolist() == [0]
