"""Traffic and players' bodies."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.bots import Bots
from lanelife.kernel.views import Show
from support.watcher import Watcher
from support.worlds import EAST, do, empty_world, follow, grid, put, report, road, world_of


def park(world, x, z, kind="sedan"):
    do(world, commands.AddObserver(1, (x, 0, z), density=0, despawn_radius=2000))
    return do(world, commands.SetBody(1, f"base.{kind}", (x, 0, z), EAST))


@pytest.mark.parametrize("kind", ["sedan", "adult"])
def test_traffic_queues_behind_a_player_that_it_cannot_pass(kind):
    world = empty_world([road((-300, 0), (300, 0), oneway=True, lanes=1, width=3.5)])
    park(world, 0, 0, kind)
    cars = [put(world, "sedan", x, 0, EAST, 10) for x in (-100, -130)]
    assert Watcher(world).run(40).faults == {}
    first, second = map(world.agent, cars)
    assert first["speed"] == second["speed"] == 0
    assert -14 < first["x"] < -4 and second["x"] < first["x"]


@pytest.mark.parametrize("fields", [{}, {"oneway": True, "lanes": 2}])
def test_traffic_passes_a_player_who_parks(fields):
    world = empty_world([road((-400, 0), (400, 0), **fields)])
    park(world, 0, 1.5)
    cars = [put(world, kind, x, 1.5, EAST, 10) for kind, x in (("sedan", -100), ("bus", -140), ("van", -170))]
    if not fields:
        put(world, "sedan", 170, -1.5, -EAST, 10)
    assert Watcher(world).run(70).faults == {}
    assert all(state is None or state["x"] > 20 for state in map(world.agent, cars))


@pytest.mark.parametrize(
    ("subclass", "x", "z"),
    [("primary", -25, 4.5), ("primary", -14, 4.5), ("primary", 25, 4.5), ("residential", 30, 1.5)],
)
@pytest.mark.parametrize("seed", [0, 5])
def test_busy_traffic_gets_by_a_player_parked_near_a_junction(subclass, x, z, seed):
    ways = [road((-300, 0), (300, 0), subclass=subclass), road((0, 0), (0, 300))]
    world = world_of(ways, watch=(x, z), seed=seed)
    park(world, x, z)
    assert Watcher(world).run(200).faults == {}


def test_a_car_follows_a_moving_player_without_stopping():
    world = empty_world([road((-300, 0), (900, 0), oneway=True, lanes=1, speed=15)])
    park(world, 0, 0)
    car = put(world, "sedan", -60, 0, EAST, 12)
    Watcher(world).run(60, each=lambda: report(world, 1, 6 * world.tick / 30, 0, EAST, 6))
    assert world.agent(car)["speed"] == pytest.approx(6, abs=0.5)
    assert 10 < 360 - world.agent(car)["x"] < 30


def test_contact_raises_one_event_and_blocks_answers_a_collision_test():
    world = empty_world([road((-300, 0), (300, 0))])
    car = put(world, "sedan", 0, 1.5, EAST)
    do(world, commands.SteerAgents(np.array([car]), speed=np.array([0.0])))
    park(world, -20, 1.5)
    assert world.blocks((-4, 0, 1.5), EAST, 4.6, 1.8)
    assert not any(
        world.blocks(at, EAST, 4.6, 1.8) for at in [(-5, 0, 1.5), (0, 0, -0.5), (0, 6, 1.5), (-20, 0, 1.5)]
    )
    world.events()
    report(world, 1, -4, 1.5, EAST)
    world.step(90)
    assert [(event.kind, event.agent, event.observer) for event in world.events()] == [("contact", car, 1)]


def test_a_car_handed_to_a_player_keeps_its_id_and_place():
    world = empty_world([road((-300, 0), (300, 0))])
    car = put(world, "van", 0, 1.5, EAST)
    x = follow(world, car, 3)[-1]["x"]
    do(world, commands.AddObserver(1, (0, 0, 0), density=0))
    assert do(world, commands.TakeOver(1, car)) == car
    (pose,) = world.poses()
    assert (pose["id"], pose["owner"], pose["x"]) == (car, 1, x) and pose["show"] & Show.PLAYER
    assert world.stats()["types"] == {}


@pytest.mark.parametrize("delay", [0.0, 0.15])
def test_no_agent_drives_into_players_who_keep_to_the_rules(delay):
    ways = [*grid(4), road((-135, 0), (135, 0), subclass="secondary")]
    world = world_of(ways, classes=("car", "pedestrian"), sidewalks=True)
    bots, watcher, travelled = Bots(world, 8, True, delay), Watcher(world, hz=10), 0.0
    for _ in range(330):
        watcher.run(1, each=bots.report)
        travelled += world.observers()["body_speed"].sum()
    assert "overlap" not in watcher.faults
    assert travelled > 2000
