"""Cars and walkers get round a standing player, wherever there is room."""

import math

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.views import MarkKind
from support.watcher import Watcher
from support.worlds import EAST, WEST, crossroads, do, empty_world, light, path, put, report, road, world_of

SIDES = {"right": 1, "left": -1}


def stand(world, x, z, heading=EAST, kind="sedan"):
    do(world, commands.AddObserver(1, (x, 0, z), density=0, despawn_radius=2000))
    do(world, commands.SetBody(1, f"base.{kind}", (x, 0, z), heading))


def have_passed(world, cars, x, sign=1):
    return all(state is None or sign * state["x"] > sign * x for state in map(world.agent, cars))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    ("z", "turned"),
    [(1.5, 0.5), (1.5, -0.5), (1.5, math.pi), (2.4, math.pi / 2), (0, 0), (0.6, 0), (3, 0.2)],
    ids=["askew", "askew back", "wrong way", "across", "centre line", "over the line", "on the kerb"],
)
def test_both_directions_pass_a_player_however_they_stand(side, z, turned):
    world, sign = empty_world([road((-400, 0), (400, 0))], drivingSide=side), SIDES[side]
    stand(world, 0, sign * z, EAST + turned)
    ours = [put(world, kind, x, sign * 1.5, EAST, 8) for kind, x in (("sedan", -60), ("van", -80))]
    theirs = [put(world, "sedan", x, -sign * 1.5, WEST, 8) for x in (70, 100)]
    assert Watcher(world).run(50).faults == {}
    assert have_passed(world, ours, 20) and have_passed(world, theirs, -20, -1)


def test_nobody_squeezes_by_a_player_who_blocks_the_whole_road():
    world = empty_world([road((-400, 0), (400, 0))])
    stand(world, 0, 0, 0)
    car = put(world, "sedan", -60, 1.5, EAST, 8)
    assert Watcher(world).run(60).faults == {}
    assert -12 < world.agent(car)["x"] < -4 and world.agent(car)["z"] == pytest.approx(1.5)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("control", [None, "stop", "light"])
@pytest.mark.parametrize("x", [-25, -10, 0, 9, 16])
def test_cars_pass_a_player_before_in_and_after_a_junction(side, control, x):
    sign = SIDES[side]
    world = empty_world(crossroads(), drivingSide=side, signals=[light(0, 0, control)] if control else [])
    stand(world, x, sign * 1.5)
    cars = [put(world, "sedan", at, sign * 1.5, EAST, 8) for at in (-80, -100)]
    put(world, "sedan", 90, -sign * 1.5, WEST, 8)
    assert Watcher(world).run(110 if control == "light" else 60).faults == {}
    for state in filter(None, map(world.agent, cars)):
        assert state["x"] > 30 or abs(state["z"]) > 20


@pytest.mark.parametrize("x", [7, 12, 18])
def test_a_car_with_no_other_way_passes_a_player_just_after_a_junction(x):
    world = empty_world([road((-300, 0), (300, 0)), road((0, -200), (0, 0), oneway=True, lanes=1)])
    stand(world, x, 1.5)
    cars = [put(world, "sedan", at, 1.5, EAST, 8) for at in (-60, -80)]
    assert Watcher(world).run(45).faults == {}
    assert have_passed(world, cars, 40)


def test_a_player_at_a_red_light_is_passed_only_after_some_green():
    world = empty_world(crossroads(), signals=[light(0, 0)])
    marks = world.drawing().marks
    (mark,) = marks[(marks["kind"] == MarkKind.LIGHT) & (marks["x"] < -3)]
    stand(world, float(mark["x"]) - 3, 1.5)
    world.step(int(mark["cycle"] + mark["green"] - mark["offset"]) % int(mark["cycle"]))
    car, watcher = put(world, "sedan", -60, 1.5, EAST, 8), Watcher(world)
    watcher.run((mark["cycle"] - mark["green"]) / 30 + 3)
    assert world.agent(car)["x"] < mark["x"] - 7 and world.agent(car)["speed"] == 0
    assert watcher.run(15).faults == {}
    assert world.agent(car)["x"] > mark["x"]


def test_a_passing_car_minds_a_player_who_moves_on_a_little():
    world = empty_world([road((-400, 0), (400, 0))])
    stand(world, 0, 1.5)
    car, watcher = put(world, "sedan", -40, 1.5, EAST, 8), Watcher(world)
    while world.agent(car)["z"] > 1:
        watcher.run(0.2)
    report(world, 1, 12, 1.5, EAST)
    world.step(1)
    assert Watcher(world).run(25).faults == {} and have_passed(world, [car], 40)


@pytest.mark.parametrize("x", [-150, -14, 30])
def test_the_two_directions_of_a_busy_street_take_turns(x):
    world = world_of([road((-300, 0), (300, 0)), road((0, 0), (0, 300))], watch=(x, 0), density={"car": 0})
    stand(world, x, 1.5)
    world.step(6)
    world.set_policy({"car": {"perLaneKm": 12}})
    watcher, passed = Watcher(world, hz=2), {1: set(), -1: set()}
    for _ in range(300):
        watcher.run(1)
        cars = world.poses()
        for car in cars[np.hypot(cars["x"] - x - 3, cars["z"]) < 7]:
            passed[1 if math.sin(car["heading"]) > 0 else -1].add(car["id"])
    assert watcher.faults == {} and min(map(len, passed.values())) >= 10


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("kind", "z"), [("adult", 0), ("adult", 0.6), ("adult", -0.5), ("sedan", 0.3)])
def test_walkers_get_round_a_standing_player(side, kind, z):
    world = empty_world([path((-60, 0), (60, 0))], classes=("car", "pedestrian"), drivingSide=side)
    stand(world, 0, z, kind=kind)
    walkers = [put(world, "adult", x, 0, EAST if x < 0 else WEST) for x in (-12, -7, 9, 14)]
    assert Watcher(world).run(25).faults == {}
    assert np.sign([world.agent(each)["x"] for each in walkers]).tolist() == [1, 1, -1, -1]


def test_walkers_go_round_a_car_on_the_sidewalk_by_the_side_that_is_not_the_road():
    world = empty_world([road((-200, 0), (200, 0))], classes=("car", "pedestrian"), sidewalks=True)
    walker = put(world, "adult", -15, 5, EAST)
    kerb, centre = 3, world.agent(walker)["z"] - 0.62
    stand(world, 0, centre + 0.5)
    watcher = Watcher(world)
    nearest = min((watcher.run(0.2), world.agent(walker)["z"])[1] for _ in range(110))
    assert watcher.faults == {} and nearest > kerb + 0.5 and world.agent(walker)["x"] > 5
