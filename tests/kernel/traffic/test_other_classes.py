"""Walkers, trains and aircraft."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.views import MarkKind, Show
from support.watcher import Watcher
from support.worlds import (
    EAST,
    SOUTH,
    WEST,
    crossroads,
    do,
    empty_world,
    follow,
    light,
    path,
    put,
    rail,
    road,
    world_of,
)


def test_walkers_use_the_sidewalks_at_a_walking_pace_and_pause():
    world = world_of(crossroads(60), classes=("pedestrian",), sidewalks=True)
    seen = np.concatenate([(world.step(30), world.agents())[1] for _ in range(240)])
    assert len(set(seen["id"].tolist())) > 10
    assert 1.5 < seen["speed"].max() < 1.66
    assert np.minimum(np.abs(seen["x"]), np.abs(seen["z"])).max() < 7
    assert (seen["state"] == 2).any()


def test_a_walker_steps_round_a_slower_one():
    world = empty_world([path((0, 0), (200, 0))], classes=("pedestrian",))
    slow, fast = put(world, "adult", 20, 0, EAST), put(world, "adult", 10, 0, EAST)
    do(world, commands.SteerAgents(np.array([slow, fast]), speed=np.array([0.8, 1.6])))
    pairs = [(world.step(3), world.poses())[1] for _ in range(300)]
    assert min(np.hypot(*(np.ptp(pair[axis]) for axis in "xz")) for pair in pairs) > 0.5
    assert world.agent(fast)["x"] > world.agent(slow)["x"] + 5


def test_a_car_yields_where_an_untagged_path_crosses():
    world = empty_world([road((-300, 0), (300, 0)), path((0, -50), (0, 50))])
    walker = put(world, "adult", 0, -6, SOUTH)
    while world.agent(walker)["z"] < -3:
        world.step(6)
    states = follow(world, put(world, "sedan", -35, 1.5, EAST, 10), 15)
    assert min(state["speed"] for state in states) < 4
    assert states[-1]["x"] > 20


def test_walkers_cross_at_lights_on_their_phase():
    ways = [*crossroads(subclass="secondary"), path((9, -40), (9, 40))]
    world = world_of(ways, classes=("pedestrian",), signals=[light(0, 0)], density={"pedestrian": 60})
    marks = world.drawing().marks
    mark = marks[(marks["kind"] == MarkKind.LIGHT) & (marks["x"] > 9)][0]
    phases, crossing = [], set()
    for _ in range(300 * 5):
        world.step(6)
        walkers = world.poses()
        now = set(walkers["id"][np.abs(walkers["z"]) < 3.5].tolist())
        phases += [(world.tick + mark["offset"]) % mark["cycle"]] * len(now - crossing) * (world.tick > 300)
        crossing = now
    assert len(phases) > 10
    assert min(phases) >= mark["green"]


def test_a_train_dwells_keeps_its_spacing_and_reverses_at_the_end_of_the_line():
    stations = [{"id": "halt", "at": [0, 3], "kind": "rail", "dwell": 5}]
    world = empty_world([rail((-500, 0), (100, 0), (400, 150))], classes=("train",), stations=stations)
    train, watcher, rows = put(world, "train", -400, 0, EAST), Watcher(world), []
    for _ in range(260 * 5):
        watcher.run(0.2)
        rows.append(world.agents())
    rows = np.array(rows)
    assert watcher.faults == {} and (rows["consist"] == train).all()
    assert np.hypot(np.diff(rows["x"]), np.diff(rows["z"])) == pytest.approx(28, abs=0.6)
    at_station = (np.abs(rows["x"].mean(axis=1)) < 1) & (rows["state"][:, 0] == 2)
    assert at_station.sum() == pytest.approx(2 * 5 * 5, abs=2)
    assert rows["x"].max() > 380 and rows["speed"][-1, 0] < 0


@pytest.mark.parametrize("loop", [False, True])
def test_two_trains_on_one_track_both_keep_running_and_never_meet(loop):
    ways = [rail((-900, 0), (900, 0)), *[rail((-250, 0), (-150, 8), (150, 8), (250, 0))] * loop]
    world = empty_world(ways, classes=("train",))
    trains = (
        put(world, "train", -700, 0, EAST),
        put(world, "train", *((700, 0, WEST) if loop else (-200, 0, EAST))),
    )
    watcher, rows = Watcher(world), []
    for _ in range(900):
        watcher.run(1)
        rows.append(
            [
                (state["x"], state["z"], np.sin(state["heading"]) * state["speed"])
                for state in map(world.agent, trains)
            ]
        )
    x, z, eastwards = np.array(rows).T
    assert watcher.faults == {}
    assert (np.abs(np.diff(x[:, 450:])).sum(axis=1) > 1500).all()
    closing = (
        (eastwards[0] * eastwards[1] < 0) & ((x[1] - x[0]) * eastwards[0] > 0) & (np.abs(z[0] - z[1]) < 1)
    )
    assert not (closing & (np.abs(x[0] - x[1]) < 100)).any()
    assert (x[0] > x[1]).any() == loop


def test_a_level_crossing_closes_well_before_the_train():
    world = world_of(
        [road((-300, 0), (300, 0)), rail((0, -900), (0, 900))],
        classes=("car",),
        density={"car": 30},
        policy={"train": {"enabled": False}},
    )
    train, watcher, held = put(world, "train", 0, -300, SOUTH, 15), Watcher(world), 0
    while (z := world.agent(train)["z"]) < 60:
        watcher.run(0.2)
        cars = world.agents(agent_class="car")
        assert not (z > -90 and z < 0 and (np.abs(cars["x"]) < 3).any())
        held = max(held, (cars["speed"] == 0).sum())
    assert watcher.faults == {} and held >= 2


def test_a_train_leaves_the_map_car_by_car():
    world = empty_world([rail((-900, 0), (0, 0), oneway=True)], classes=("train",))
    put(world, "train", -200, 0, EAST, 15)
    rows = np.concatenate([(world.step(3), world.agents())[1] for _ in range(300)])
    assert len(world.poses()) == 0 and rows["hidden"].any()
    assert rows["hidden"].tolist() == (rows["x"] > -1.6).tolist()


def test_aircraft_fly_corridors_and_are_replaced():
    world = world_of(crossroads(), classes=("aircraft",), density={"aircraft": 2})
    first = world.poses()
    assert len(first) == 2 and (first["y"] > 400).all() and (first["speed"] > 55).all()
    world.step(200 * 30)
    assert len(world.poses()) == 2 and not set(world.poses()["id"]) & set(first["id"])


def test_a_player_by_a_runway_sees_landings_and_take_offs():
    field = [{"id": "field", "at": [0, 400], "heading": EAST, "length": 1800}]
    world = world_of(crossroads(), classes=("aircraft",), aerodromes=field)
    watcher, on_runway = Watcher(world), []
    for _ in range(600):
        watcher.run(1)
        poses = world.poses()
        on_runway.append(poses[poses["y"] == 0])
    rolling = np.concatenate(on_runway)
    assert watcher.faults == {} and max(map(len, on_runway)) == 1
    assert (np.abs(rolling["x"]) < 900).all() and rolling["z"] == pytest.approx(400)
    for kind in (Show.ENTERED, Show.LEAVING):
        assert len(set(rolling["id"][rolling["show"] & kind != 0].tolist())) >= 2


@pytest.mark.parametrize("x", [-700, -200])
def test_cars_and_walkers_wait_for_a_runway_in_use(x):
    field = [{"id": "field", "at": [0, 0], "heading": EAST, "length": 1800}]
    classes, street = ("car", "pedestrian", "aircraft"), [road((x, -300), (x, 300))]
    world = world_of(street, classes=classes, aerodromes=field, sidewalks=True, watch=(x, 60), rate=10)
    flies, crossed, rolled = (
        np.array([kind.agent_class == "aircraft" for kind in world.catalog.types]),
        set(),
        set(),
    )
    for _ in range(3600):
        world.step(5)
        poses = world.poses()
        low = poses[
            flies[poses["type"]] & (poses["y"] < 5) & (abs(poses["x"] - x) < 60) & (poses["speed"] > 0)
        ]
        on_runway = poses[~flies[poses["type"]] & (abs(poses["z"]) < 12)]
        assert not (len(low) and len(on_runway))
        crossed.update(on_runway["id"].tolist())
        rolled.update(low["id"].tolist())
    assert len(rolled) >= 6 and len(crossed) > 200 and world.stats()["removed"]["stuck"] == 0
