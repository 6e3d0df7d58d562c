import numpy as np
import pytest
import shapely

from lanelife.kernel import commands
from lanelife.kernel.world import World
from support.worlds import do, drive, heard, path, road, setup_of

RATE = 10


def house(west, north, east, south, **more):
    return {"outline": [[west, north], [east, north], [east, south], [west, south]], **more}


def street(buildings, *ways, people=None, **network):
    policy = {"people": {"enabled": True, "strollSeconds": 10} | (people or {})}
    ways = [path((-120, 0), (120, 0)), *ways]
    options = {"classes": ["pedestrian"], "density": {"pedestrian": 60}, "watch": (0, 0), "rate": RATE}
    return World(setup_of(ways, policy=policy, buildings=buildings, **options, **network))


def door_places(world, seconds):
    """Where walkers came out, and where they went in."""
    came, went, before = [], [], {}
    for _ in range(seconds * RATE):
        world.step()
        poses = world.poses()
        now = dict(zip(poses["id"].tolist(), poses[["x", "z"]].tolist(), strict=True))
        for event in world.events():
            if event.reason == "door":
                came.append(now[event.agent]) if event.kind == "spawn" else went.append(before[event.agent])
        for agent in now.keys() & before.keys():
            assert np.hypot(*np.subtract(now[agent], before[agent])) < 0.3, "a walker jumped"
        before = now
    return np.reshape(came, (-1, 2)), np.reshape(went, (-1, 2))


@pytest.mark.parametrize("winding", [1, -1])
def test_walkers_use_the_doors_that_face_their_path(winding):
    houses = [{"outline": house(x, 5, x + 15, 17)["outline"][::winding]} for x in range(-135, 135, 15)]
    for places in door_places(street(houses), 100):
        assert len(places) > 10
        assert (abs(places[:, 1] - 4.6) < 0.15).all()
        assert (abs(places[:, 0] % 15 - 7.5) < 0.3).all()


def test_a_building_with_an_entrance_has_no_other_door():
    world = street([house(-100, 4, 100, 20)], doors=[{"at": [31, 4]}])
    places = np.concatenate(door_places(world, 200))
    assert len(places) > 3
    assert (np.hypot(*(places - (31, 3.7)).T) < 0.3).all()


@pytest.mark.parametrize(
    ("buildings", "ways"),
    [
        ([house(-100, 12, 100, 20)], [road((-200, 6), (200, 6))]),
        ([house(-100, 12, 100, 20), house(-130, 5, 130, 6, height=2.5)], []),
        ([house(-100, 4, 100, 20, base=6)], []),
    ],
    ids=["across a road", "behind a wall", "in the air"],
)
def test_nobody_uses_a_door_that_they_cannot_walk_to(buildings, ways):
    world = street(buildings, *ways)
    world.step(200 * RATE)
    assert not [event for event in world.events() if event.reason == "door"]


def test_people_stand_at_shops_and_on_squares_and_walk_on():
    square = {"kind": "square", "outline": house(-80, -30, -40, -2)["outline"]}
    shops = [(x, 4) for x in range(8, 128, 16)]
    world = street([house(0, 4, 128, 20)], areas=[square], doors=[{"at": at, "kind": "shop"} for at in shops])
    stood, walked_on = {}, set()
    for _ in range(400):
        world.step(RATE)
        for row in world.agents():
            if row["speed"] == 0 and abs(row["z"]) > 1.5:
                stood[row["id"]] = row["x"], row["z"]
            elif row["lane"] and row["id"] in stood:
                walked_on.add(row["id"])
    places = shapely.points(list(stood.values()))
    on_square = shapely.contains(shapely.Polygon(square["outline"]), places)
    at_shop = shapely.dwithin(shapely.multipoints(shops), places, 2.5)
    assert min(on_square.sum(), at_shop.sum(), len(walked_on)) >= 3
    assert (on_square | at_shop).mean() > 0.9  # the rest were coming out of a door


def test_switching_people_off_ends_the_errands_under_way():
    world = street([house(-100, 8, 100, 20)])
    world.step(30 * RATE)
    do(world, commands.SetPolicy({"people": {"enabled": False}}))
    world.step(20 * RATE)
    world.events()
    world.step(60 * RATE)
    assert not [event for event in world.events() if event.reason == "door"]
    assert world.agents()["lane"].all()


def off_its_path(world):
    for _ in range(100 * RATE):
        world.step()
        for row in world.agents():
            if not row["lane"] and 5 < row["z"] < 8:
                return row
    raise AssertionError("nobody left the path")


def test_a_game_can_send_a_walker_who_is_on_an_errand():
    world = street([house(-100, 14, 100, 30)])
    walker = np.array([off_its_path(world)["id"]])
    do(world, commands.SendAgents(walker, np.array([[0.0, 0.0]])))
    world.step(130 * RATE)
    assert [event.agent for event in heard(world, "arrived")] == walker.tolist()


def test_a_players_car_knocks_down_a_walker_who_is_off_its_path():
    world = street([], areas=[{"kind": "square", "outline": house(-100, 2, 100, 40)["outline"]}])
    while len(standing := [row for row in world.agents() if row["state"] == 2 and not row["lane"]]) == 0:
        world.step(RATE)
    walker, x, z = standing[0][["id", "x", "z"]].item()
    do(world, commands.AddObserver(1, (x, 0, z + 25)))
    do(world, commands.SetBody(1, "base.sedan", (x, 0, z + 25), np.pi))
    drive(world, (x, z - 1))
    world.step(RATE // 2)
    assert walker in [event.agent for event in heard(world, "contact")]
    assert abs(world.agents(ids=[walker])["pitch"][0]) > 1
