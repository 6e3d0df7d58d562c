"""A reckless driver's dashes: past a queue, from the wrong lane, and round in the road."""

import copy
import math

import numpy as np
import pytest

from lanelife.kernel import commands as c
from lanelife.kernel.agents.state import DASHING
from lanelife.kernel.world import World
from support.watcher import Watcher
from support.worlds import EAST, do, empty_world, grid, join, light, path, put, road, world_of

STREET = road((-300, 0), (900, 0))


def police(world, x, z=1.5, target=None):
    car = put(world, "sedan", x, z, EAST)
    do(world, c.MarkAgents([car], keep=True, ignore_rules=True))
    if target:
        do(world, c.Chase([car], target))
    return car


def queue(world, places, z=1.5, heading=EAST):
    cars = np.array([put(world, "van", x, z, heading) for x in places])
    do(world, c.SteerAgents(cars, speed=np.zeros(len(cars))))


def apart(world, one, other):
    return math.dist(*((world.agent(each)["x"], world.agent(each)["z"]) for each in (one, other)))


@pytest.mark.parametrize("side", ["right", "left"])
def test_it_passes_a_standing_queue_between_the_oncoming_cars(side):
    world, z = empty_world([STREET], drivingSide=side), 1.5 if side == "right" else -1.5
    queue(world, range(40, -1, -10), z)
    car, watcher = police(world, -60, z), Watcher(world, hz=10)
    for x in range(60, 260, 40):
        put(world, "sedan", x, -z, -EAST, 8)
    assert watcher.run(32).faults == {} and world.agent(car)["x"] > 70


def test_it_drives_on_when_an_edit_lays_a_crossing_where_it_is_to_land():
    world = empty_world([STREET, road((-300, 2000), (900, 2000))], classes=("car", "pedestrian"))
    queue(world, (20, 10, 0))
    car = police(world, -60)
    row = world.core.sim.agents[world.core.slots_of(np.array([car]))[0]]
    while not row["orders"] & DASHING:
        world.step()
        assert world.tick < 30 * 30
    landing = world.agent(car)["x"] + row["authority"] - row["odometer"]
    world.add_polyline(path((landing, -30), (landing, 30)))
    for _ in range(150):
        world.step(3)
        assert row["odometer"] <= row["authority"] + 0.01
    assert world.agent(car)["x"] > landing + 30


def test_it_waits_where_every_way_is_taken_and_a_prop_cannot_be_put_in_its_way():
    world = empty_world([road((-300, 0), (300, 0), bridge=True)])
    queue(world, (20, 10, 0))
    queue(world, (8,), -1.5, -EAST)
    car = police(world, -60)
    assert Watcher(world).run(20).faults == {} and world.agent(car)["x"] < -5
    world.remove(int(world.agents()["id"][world.agents()["z"] < 0][0]))
    while world.agent(car)["x"] < 0:
        world.step(3)
        assert world.tick < 30 * 30
    world.submit(c.PlaceProp("base.cone", (15, -1.5)))
    assert "kept agent" in world.step(0)[-1].refusal


def test_a_chaser_turns_round_for_a_player_behind_it_and_a_restored_one_does_alike():
    world = empty_world([STREET])
    body = join(world, -80, -1.5, -EAST)
    car, watcher = police(world, 0, target=body), Watcher(world, hz=10)
    watcher.run(0.8)
    assert abs(world.agent(car)["z"]) < 1.4
    restored = World(world.setup)
    restored.restore(copy.deepcopy(world.capture().keyframe()))
    assert watcher.run(15).faults == {} and apart(world, car, body) < 10
    restored.step(world.tick - restored.tick)
    assert restored.hash() == world.hash()


def test_a_chaser_gets_past_the_queue_behind_a_player():
    world = empty_world([STREET])
    queue(world, (-22, -31, -40))
    body = join(world, 0, 1.5)
    car, watcher = police(world, -100, target=body), Watcher(world, hz=10)
    assert watcher.run(18).faults == {} and apart(world, car, body) < 10
    assert watcher.run(40).faults == {} and apart(world, car, body) < 10


@pytest.mark.parametrize("seed", range(3))
def test_many_chasers_in_heavy_traffic_touch_nobody_and_lock_nothing(seed):
    ways, signals = grid(4, lanes=2 + seed % 2 * 2, block=80), [light(40, 40), light(-40, -40)]
    options = {"classes": ("car", "pedestrian"), "density": {"car": 35}, "sidewalks": True, "seed": seed}
    world = world_of(ways, signals=signals, **options)
    cars, watcher = world.agents(type="base.sedan")["id"], Watcher(world)
    do(world, c.MarkAgents(cars[:6], keep=True, ignore_rules=True, beacon=bool(seed)))
    for turn in range(3):
        for car, target in zip(cars[:6], world.agents(role="car")["id"][::-1][turn::5], strict=False):
            do(world, c.Chase([car], int(target)))
        watcher.run(30)
    assert watcher.faults == {} and np.mean(watcher.car_speeds[-50:]) > 1
