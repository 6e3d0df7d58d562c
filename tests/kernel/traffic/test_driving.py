"""How one car, or a few, drive."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.views import MarkKind, Show
from support.watcher import Watcher
from support.worlds import (
    EAST,
    NORTH,
    SOUTH,
    WEST,
    crossroads,
    do,
    empty_world,
    follow,
    light,
    put,
    road,
    world_of,
)


def lights_of(world):
    marks = world.drawing().marks
    return marks[marks["kind"] == MarkKind.LIGHT]


def test_drivers_differ_but_keep_near_the_limit():
    world = empty_world([road((0, 0), (9000, 0), speed=20)])
    for x in range(100, 4000, 400):
        put(world, "sedan", x, 1.5, EAST)
    world.step(60 * 30)
    speeds = world.poses()["speed"]
    assert speeds.min() > 0.87 * 20 and speeds.max() < 1.13 * 20 and np.ptp(speeds) > 1


def test_a_car_slows_for_a_bend():
    world = empty_world([road((-400, 0), (0, 0), (0, 400), speed=20)])
    states = follow(world, put(world, "sedan", -380, 1.5, EAST, 15), 40)
    in_bend = [state["speed"] for state in states if 0.5 < state["heading"] < 1.0]
    assert max(state["speed"] for state in states) > 16
    assert in_bend and max(in_bend) < 7.5


@pytest.mark.parametrize(("sign", "stops"), [("stop", True), ("yield", False)])
def test_a_stop_sign_means_a_full_stop(sign, stops):
    world = empty_world(crossroads(), signals=[light(0, 12, sign)])
    states = follow(world, put(world, "sedan", 1.5, 120, NORTH, 10, to=(1.5, -200)), 30)
    assert (min(state["speed"] for state in states) == 0) == stops
    assert states[-1]["z"] < -20


def test_a_side_street_gives_way_without_slowing_the_main_road():
    world = empty_world(crossroads(), signals=[light(0, 12, "yield")])
    side = put(world, "sedan", 1.5, 45, NORTH, 8, to=(1.5, -200))
    main = put(world, "sedan", -60, 1.5, EAST, 10, to=(200, 1.5))
    states = [(world.step(6), world.agent(main), world.agent(side))[1:] for _ in range(75)]
    assert min(a["speed"] for a, _ in states) > 8
    assert all(a["x"] > 3 for a, b in states if b["z"] < 3)
    assert states[-1][1]["z"] < -10


def test_a_turn_across_traffic_waits_for_the_oncoming_car():
    world = empty_world(crossroads())
    turning = put(world, "sedan", -50, 1.5, EAST, 8, to=(1.5, -200))
    oncoming = put(world, "sedan", 70, -1.5, WEST, 10, to=(-200, -1.5))
    states = [(world.step(6), world.agent(turning), world.agent(oncoming))[1:] for _ in range(100)]
    assert all(b["x"] < 0 for a, b in states if a["z"] < 0)
    assert states[-1][0]["z"] < -10


@pytest.mark.parametrize("rate", [5, 30])
def test_no_car_enters_on_red(rate):
    ways = [road((-400, 0), (400, 0), subclass="primary"), road((0, -400), (0, 400), speed=14)]
    world = world_of(ways, density={"car": 25}, rate=rate, signals=[light(0, 0)])
    lights, behind, entries = lights_of(world), set(), {"green": 0, "amber": 0, "red": 0}
    ends = {int(mark["lane"]): (mark, world.lane_at(mark["x"], mark["z"])["s"]) for mark in lights}
    for _ in range(600 * 5):
        world.step(rate // 5)
        cars = world.agents()
        now = {
            (i, lane)
            for i, lane, s in cars[["id", "lane", "s"]].tolist()
            if lane in ends and -6 < s - ends[lane][1] <= 0
        }
        for _, lane in behind - now:
            mark = ends[lane][0]
            phase = (world.tick - rate // 5 + mark["offset"]) % mark["cycle"]
            still_green = phase < mark["green"] or phase >= mark["cycle"] - rate // 5
            entries[
                "green" if still_green else "amber" if phase < mark["green"] + mark["amber"] else "red"
            ] += 1
        behind = now
    assert entries["green"] > 200 and entries["amber"] > 0
    assert entries["red"] == 0


def test_a_queue_discharges_at_a_realistic_rate():
    ways = [
        road((-600, 0), (600, 0), oneway=True, lanes=1, speed=14),
        road((0, -300), (0, 0), oneway=True, lanes=1),
    ]
    world = empty_world(ways, signals=[light(0, 0)])
    (mark,) = [mark for mark in lights_of(world) if mark["x"] < -3]
    world.step(int((mark["green"] + mark["amber"] - mark["offset"]) % mark["cycle"]))
    for place in range(45):
        put(world, "sedan", float(mark["x"]) - 5 - 9 * place, 0, EAST)
    world.step(int(mark["cycle"] - mark["green"] - mark["amber"]))
    world.step(int(mark["green"] + mark["amber"]))
    through = (world.poses()["x"] > mark["x"] - 2).sum()
    assert 1750 <= through / ((mark["green"] + mark["amber"]) / 30 - 1) * 3600 <= 2100


def test_a_faster_car_overtakes_with_a_smooth_sideways_move():
    world = empty_world([road((0, 0), (3000, 0), oneway=True, lanes=2, width=7, speed=25)])
    slow, fast = put(world, "van", 200, 1.75, EAST, 8), put(world, "sedan", 60, 1.75, EAST, 20)
    do(world, commands.SteerAgents(np.array([slow]), speed=np.array([8.0])))
    states = follow(world, fast, 50)
    sideways = np.array([state["z"] for state in states])
    assert states[-1]["x"] > world.agent(slow)["x"] + 100
    assert sideways.min() == pytest.approx(-1.75) and sideways[-1] == pytest.approx(1.75)
    assert np.abs(np.diff(sideways)).max() < 0.5


def test_a_car_changes_lane_for_its_turn_and_indicates():
    world = empty_world(crossroads(500, subclass="primary"))
    car, shown = put(world, "sedan", -400, 4.5, EAST, 12, to=(1.5, -300)), 0
    for _ in range(90 * 5):
        world.step(6)
        shown |= int(world.poses()["show"].sum())
        if world.agent(car)["z"] < -50:
            break
    assert world.agent(car)["z"] < -50
    assert shown & Show.LEFT and not shown & Show.RIGHT


def test_cars_merge_onto_a_motorway_at_speed():
    fields = {"oneway": True, "subclass": "motorway"}
    ramp = road((-500, 90), (-200, 25), (0, 0), oneway=True, subclass="motorway_link", lanes=1, width=4)
    ways, speeds = [road((-700, 0), (700, 0), lanes=2, width=7, **fields), ramp], {}
    for seed in range(3):
        world = world_of(ways, watch=(-100, 60), policy={"car": {"far": 800}}, seed=seed)
        watcher = Watcher(world)
        for _ in range(200):
            watcher.run(1)
            poses = world.poses()
            joining = poses[(poses["x"] > -90) & (poses["x"] < -40) & (poses["z"] > 4)]
            speeds |= {(seed, row["id"]): row["speed"] for row in joining}
        assert watcher.counts() == {}
    assert len(speeds) > 40 and np.median(list(speeds.values())) > 12


def test_a_bus_serves_its_stop_and_a_car_does_not():
    stations = [{"id": "stop", "at": [0, 6], "kind": "bus", "dwell": 5}]
    for kind, ticks in (("bus", 150), ("sedan", 0)):
        world = empty_world([road((-300, 0), (300, 0), subclass="secondary")], stations=stations)
        states = follow(world, put(world, kind, -200, 2, EAST, 10), 45, hz=30)
        dwelling = [state for state in states if state["state"] == "dwell"]
        assert len(dwelling) == pytest.approx(ticks, abs=2)
        assert all(abs(state["x"]) < 1 for state in dwelling)
        assert states[-1]["x"] > 50


def test_traffic_in_a_tunnel_is_simulated_but_hidden():
    world = empty_world(
        [road((0, -300), (0, -50)), road((0, -50), (0, 50), tunnel=True), road((0, 50), (0, 300))]
    )
    states = follow(world, put(world, "sedan", -1.5, -200, SOUTH, 10), 40)
    assert {state["hidden"] for state in states if abs(state["z"]) < 49} == {True}
    assert {state["hidden"] for state in states if abs(state["z"]) > 51} == {False}
