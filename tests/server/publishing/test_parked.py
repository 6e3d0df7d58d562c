import numpy as np

from lanelife.clients.library import Replica, View
from lanelife.clients.protocol.records import Footing
from lanelife.kernel import commands
from lanelife.server.publishing.descriptions import describe, start_pose
from lanelife.server.publishing.track_publisher import FEWEST_SLOTS, TrackPublisher
from lanelife.server.streaming import snapshots
from lanelife.server.streaming.local import replica_of
from lanelife.server.streaming.snapshots import Snapshots
from support import serving
from support.worlds import do, grid, world_of


class Clients:
    """Two clients at one place, behind one gateway."""

    def __init__(self, world):
        self.world, self.publisher, self.snapshots = world, TrackPublisher(), Snapshots(2, 4096)
        self.replicas = Replica(), Replica()
        self.describe()

    def describe(self):
        description = describe(self.world, "", start_pose(self.world))
        self.snapshots.describe(description.radii, self.world.tick_rate)
        for replica in self.replicas:
            replica.feed(description.catalog, 0)

    def join(self, row):
        self.replicas[row].feed(describe(self.world, "", start_pose(self.world)).welcome, 0)
        self.snapshots.open(row, 30, 30)
        self.snapshots.set_view(row, View())

    def step(self, frames=1):
        for _ in range(frames):
            self.world.step()
            self.snapshots.viewpoints["credit"] = 10**6
            self.tracks = self.publisher.publish(self.world)
            self.snapshots.apply(self.tracks, self.world.tick)
            for row, data in self.snapshots.write():
                self.replicas[row].feed(data, 0)
                self.snapshots.viewpoints["acknowledged"][row] = self.replicas[row].sequence

    def parked(self, row):
        return parked_in(self.replicas[row], self.world)


def described(rows, types):
    near = rows[np.hypot(rows["x"] - 30, rows["z"] - 30) < 190]
    return {(car, types[kind].name, color) for car, kind, color in near[["id", "type", "color"]].tolist()}


def parked_in(replica, world):
    rows, names = replica.agents_at(world.tick), np.array([each.name for each in replica.catalog.classes])
    assert len(set(rows["id"].tolist())) == len(rows)
    rows = rows[names[rows["agent_class"]] == "parked"]
    assert (rows["footing"] == Footing.PARKED).all() and not any(rows["line"])
    return described(rows, replica.catalog.types)


def truth(world):
    return described(world.parked(), world.catalog.types)


def test_two_clients_see_the_same_parked_cars_as_they_pull_in_and_out():
    world = world_of(grid(4, 110), policy={"parked": {"enabled": True, "turnover": 200}})
    clients, first = Clients(world), truth(world)
    clients.join(0)
    clients.step()
    assert clients.parked(0) == truth(world) == parked_in(replica_of(world), world)
    clients.step(700)
    world.set_policy({"parked": {"turnover": 0}})
    clients.join(1)
    clients.step(600)
    assert clients.parked(0) == clients.parked(1) == truth(world)
    assert len(truth(world) - first) > 2 < len(first - truth(world))


def test_a_car_that_pulls_out_nearby_is_never_missing_though_the_grid_is_seldom_sorted(monkeypatch):
    monkeypatch.setattr(snapshots, "SORTED_SLOTS", 1)  # as in a large world
    world = world_of(grid(4, 110), policy={"parked": {"enabled": True, "turnover": 200}})
    clients, first = Clients(world), {car for car, _, _ in truth(world)}
    clients.join(0)
    pulled_out = set()
    for _ in range(600):
        parked = first & set(world.parked()["id"].tolist())
        clients.step()
        just_now = parked & set(world.agents_near(30, 30, 140))
        assert just_now <= set(clients.replicas[0].agents_at(world.tick)["id"].tolist())
        pulled_out |= just_now
    assert len(pulled_out) > 2


def test_a_taken_car_is_traffic_until_it_is_left_and_standing_cars_are_in_no_frame():
    world = world_of(grid(3), classes=("parked",))
    clients = Clients(world)
    clients.join(0)
    clients.step(2)
    assert len(clients.tracks.updates) == 0
    before = clients.parked(0)
    do(world, commands.AddObserver(1, (30, 0, 30)))
    do(world, commands.TakeOver(1, min(before)[0]))
    clients.step(4)
    assert clients.parked(0) == before - {min(before)}
    assert min(before)[0] in clients.replicas[0].agents_at(world.tick)["id"]
    do(world, commands.ReleaseBody(1, park=True))
    clients.step(4)
    assert clients.parked(0) == before


def test_parked_cars_make_way_for_a_growing_world_and_go_when_switched_off():
    world = world_of(grid(12, 110), classes=("car", "parked"), policy={"parked": {"turnover": 0}})
    clients = Clients(world)
    clients.join(0)
    clients.step(2)
    world.set_policy(
        {
            "pedestrian": {"enabled": True},
            "car": {"perLaneKm": 60, "max": 3000, "far": 900},
            "spawnBudget": 200,
        }
    )
    clients.step(260)
    assert world.slots > FEWEST_SLOTS
    assert clients.parked(0) == truth(world)
    world.set_policy({"parked": {"enabled": False}})
    world.step(0)
    clients.describe()
    clients.step(5)
    seen = clients.replicas[0].agents_at(world.tick)["id"]
    assert len(seen) > 500 and np.isin(seen, world.poses()["id"]).all()


def test_a_car_that_a_player_moved_is_where_they_left_it_after_a_restart(tmp_path):
    scene = serving.write_scene(tmp_path, xs=(0,), classes=["parked"])
    scene.write_text(
        scene.read_text().replace('"class": "road"', '"class": "road", "subclass": "residential"')
    )
    options = {"world": scene, "save": tmp_path / "world.save"}

    def places(client):
        return {car: (x, z) for car, x, z in client.replica.agents_at(0)[["id", "x", "z"]].tolist()}

    with serving.serving(tmp_path, **options) as server, serving.joined(server.invite) as player:
        before = places(player)
        car = min(before, key=lambda each: np.hypot(*np.subtract(before[each], 20)))
        x, z = before[car]
        serving.do(player, "observer.take", agent=car)
        player.move_body((x + 3, 0, z + 3), heading=0, speed=0)
        serving.until(lambda: abs(places(player).get(car, (x,))[0] - x) > 2.9, player)
        serving.do(player, "observer.release", park=True)
    with serving.serving(tmp_path, **options) as server, serving.joined(server.invite) as player:
        after = places(player)
        assert np.allclose(after.pop(car), (x + 3, z + 3), atol=0.02)
        assert len(after) > 100 and after.items() <= before.items()
