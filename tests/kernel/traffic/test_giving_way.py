"""Gaps and turns: a main road keeps going, and nobody waits for ever."""

import numpy as np
import pytest

from lanelife.kernel.views import MarkKind
from support.capacity import queued_world, roundabout
from support.random_towns import random_town, saturate
from support.watcher import Watcher
from support.worlds import EAST, crossroads, empty_world, follow, light, put, road, world_of

WEST_END, EAST_END, NORTH_END, SOUTH_END = [-400, 0], [400, 0], [0, -400], [0, 400]


def main_and_side_street(main_rate, side_rate, side, signals):
    ways = [road(WEST_END, EAST_END, subclass="secondary"), road(NORTH_END, SOUTH_END)]
    entries = [
        {"at": WEST_END, "rate": main_rate, "destinations": [EAST_END]},
        {"at": EAST_END, "rate": main_rate, "destinations": [WEST_END]},
        {"at": NORTH_END, "rate": side_rate},
    ]
    return queued_world({"ways": ways, "drivingSide": side, "signals": signals}, entries)


def stands(world, seconds):
    """The longest stand of each car that came to the junction: of the main road's, and of the others."""
    main, side = {}, {}
    for _ in range(seconds * 2):
        world.step(world.tick_rate // 2)
        cars = world.agents()
        for car in cars[np.hypot(cars["x"], cars["z"]) < 60]:
            own = side if car["id"] in side or (car["id"] not in main and car["z"] < -10) else main
            stood = (world.tick - car["since"]) / world.tick_rate if car["speed"] < 0.3 else 0
            own[car["id"]] = max(own.get(car["id"], 0), stood)
    return np.array(list(main.values())), np.array(list(side.values()))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("signals", [[], [light(0, -12, "yield")], [light(0, -12, "stop")]])
def test_a_main_road_does_not_halt_for_a_quiet_side_street(side, signals):
    main, minor = stands(main_and_side_street(0.12, 0.04, side, signals), 600)
    assert len(main) > 100 and (main > 0).mean() < 0.03
    assert len(minor) > 15 and minor.max() < 40


def test_a_side_street_gets_its_turn_at_a_road_with_no_gaps():
    _, minor = stands(main_and_side_street(1, 0.1, "right", []), 600)
    assert len(minor) >= 12 and minor.max() < 60


def test_a_car_does_not_stop_for_an_empty_roundabout():
    world = empty_world(roundabout(20)[0]["ways"])
    states = follow(world, put(world, "sedan", -120, 2, EAST, 10, to=(300, 2)), 30)
    assert min(state["speed"] for state in states) > 2.5 and states[-1]["x"] > 50


@pytest.mark.parametrize("seed", [3, 20, 61, 304, 492])
def test_a_saturated_random_town_has_no_overlap_and_no_lock(seed):
    world = random_town(seed)
    watcher = Watcher(world, hz=2)
    assert saturate(world, watcher) == []
    assert set(watcher.counts()) <= {"long_stand"} and len(watcher.cars) > 100


def greens(world):
    """The seconds of green along the x axis and across it, at the lights near the origin."""
    marks = world.drawing().marks
    marks = marks[(marks["kind"] == MarkKind.LIGHT) & (np.hypot(marks["x"], marks["z"]) < 30)]
    along = np.abs(marks["x"]) > np.abs(marks["z"])
    return marks["green"][along].max() / world.tick_rate, marks["green"][~along].max() / world.tick_rate


def test_the_bigger_road_has_the_longer_green():
    main, cross = greens(world_of(crossroads(subclass="primary")))
    assert main > 1.3 * cross and cross >= 10


def test_molens_greens_last_18_to_30_seconds():
    world = world_of(crossroads(subclass="primary"), format="molen/transport-network@1")
    assert all(18 <= green <= 30 for green in greens(world))


def test_the_lights_along_a_one_way_street_make_a_green_wave():
    street = road((-200, 0), (1200, 0), oneway=True, lanes=1, subclass="secondary")
    world = empty_world([street, *(road((x, -150), (x, 150)) for x in (0, 170, 400, 560, 830))])
    stops = []
    for _ in range(6):
        states = follow(world, put(world, "sedan", -150, 0, EAST, 12, to=(1190, 0)), 167, hz=1)
        stops.append(
            len({round(state["x"], -2) for state in states if state["speed"] == 0 and state["x"] > 50})
        )
    assert np.mean(stops) < 0.7  # of the last four lights; about two, if each kept its own time
