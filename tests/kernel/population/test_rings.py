"""Many observers, one world."""

from collections import Counter

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.views import Show
from lanelife.kernel.world import World
from support.watcher import Watcher
from support.worlds import EAST, do, grid, put, report, road, setup_of, world_of

TOWN = grid(13, 100)


def town(observers=(), **options):
    world = world_of(options.pop("ways", TOWN), watch=None, **options)
    for number, (x, z) in enumerate(observers, start=1):
        world.submit(commands.AddObserver(number, (x, 0, z)))
    return world


def cars(world):
    return world.stats()["agents"]["car"]


def mean_cars(world, seconds=60):
    return np.mean([(world.step(30), cars(world))[1] for _ in range(seconds)])


@pytest.mark.parametrize(("density", "capped"), [(6, False), (40, True)])
def test_sixteen_observers_on_one_spot_yield_the_population_of_one(density, capped):
    one, many = (mean_cars(town([(10, 10)] * count, density={"car": density})) for count in (1, 16))
    assert many == pytest.approx(one, rel=0.1)
    assert (one > 195) == capped


def test_sixteen_observers_far_apart_each_get_a_full_street():
    streets = [road((-340, 2000 * row), (340, 2000 * row), subclass="primary") for row in range(16)]
    world = town([(0, 2000 * row + 20) for row in range(16)], ways=streets)
    world.step(30 * 30)
    counts = [len(world.agents_near(0, 2000 * row, 400)) for row in range(16)]
    assert counts == pytest.approx([12 * 4 * 0.68] * 16, abs=4)


def test_a_joiners_ring_is_filled_at_once_except_where_another_is_looking():
    world = town([(0, 0)])
    watcher = Watcher(world).run(5)
    world.submit(commands.AddObserver(2, (400, 0, 0)))
    watcher.run(0.2)
    assert len(world.agents_near(400, 0, 350)) > 150 and world.agents_near(400, 0, 60)
    assert watcher.faults == {}


def test_with_no_observer_nothing_spawns_and_agents_keep_moving():
    world = town([(0, 0)])
    world.step(30)
    do(world, commands.RemoveObserver(1))
    before = world.poses()
    world.step(300)
    assert world.poses()["id"].tolist() == before["id"].tolist()
    assert (world.poses()["x"] != before["x"]).any()


def test_agents_go_soon_after_their_observer_jumps_away():
    world = town([(-500, -500)])
    world.step(30)
    report(world, 1, 500, 500)
    world.step(5)
    assert world.agents_near(-500, -500, 600) == []


@pytest.mark.parametrize("spin", [0.0, 2.0])
def test_cars_in_sight_keep_their_ids_while_a_player_stands_or_spins(spin):
    world = town([(20, 20)], rate=5)
    watcher = Watcher(world).run(
        600 if not spin else 120, each=lambda: report(world, 1, 20, 20, spin * world.tick / 5)
    )
    assert watcher.faults == {}
    assert world.stats()["removed"]["out_of_range"] > 20


def test_nothing_spawns_on_or_ahead_of_seven_players_in_a_chase():
    world = town(
        [(-3000 - 25 * place, 0) for place in range(7)],
        ways=[road((-3500, 0), (3500, 0), subclass="primary")],
        density={"car": 30},
    )

    def drive():
        for place in range(7):
            report(world, place + 1, -3000 - 25 * place + world.tick, 0, EAST, 30)

    assert Watcher(world).run(150, each=drive).faults == {}
    assert world.stats()["spawned"] > 300


def test_a_thirteenth_player_gets_a_fair_share_of_a_world_at_its_cap():
    streets = [road((-340, 2000 * row), (340, 2000 * row), subclass="primary") for row in range(13)]
    world = town([(0, 2000 * row + 20) for row in range(12)], ways=streets, policy={"maxAgents": 260})
    watcher = Watcher(world).run(10)
    assert cars(world) >= 255
    world.submit(commands.AddObserver(13, (0, 0, 24_020)))
    watcher.run(5)
    counts = [len(world.agents_near(0, 2000 * row, 450)) for row in range(13)]
    assert min(counts) >= 18 and cars(world) <= 260
    assert watcher.faults == {}


def test_where_multipliers_differ_the_highest_applies():
    world = town([(0, 0)], density={"car": 3})
    alone = mean_cars(world, 20)
    do(world, commands.AddObserver(2, (0, 0, 0), density=2))
    assert mean_cars(world, 20) == pytest.approx(2 * alone, rel=0.15)


def test_an_observers_own_radius_takes_effect():
    world = town()
    do(world, commands.AddObserver(1, (0, 0, 0), radius=120))
    world.step(30 * 30)
    assert 10 < len(world.agents_near(0, 0, 1.3 * 120 + 5)) == cars(world)


def test_a_lower_cap_is_reached_soon_but_nothing_goes_in_sight():
    world = town([(50, 50)])
    watcher = Watcher(world).run(2)
    world.set_policy({"car": {"max": 40}})
    watcher.run(2)
    assert cars(world) == 40
    world.set_policy({"car": {"max": 0}})
    watcher.run(120)
    assert cars(world) == 0 and watcher.faults == {}


def test_the_spawn_budget_paces_a_rise_in_density():
    world = town([(0, 0)], density={"car": 0})
    world.step(6)
    world.set_policy({"car": {"perLaneKm": 12}})
    world.step(60)
    assert 30 <= cars(world) <= 40


def test_density_follows_the_time_of_day():
    day = {"startHour": 0, "daySeconds": 240, "points": [[0, 0.2], [11, 0.2], [12, 1], [23, 1]]}
    world = town([(0, 0)], density={"car": 6}, policy={"timeOfDay": day})
    night = mean_cars(world, 100)
    world.step(40 * 30)
    assert mean_cars(world, 60) > 3 * night


def test_nothing_spawns_in_a_quiet_zone():
    world = town([(0, 0)])
    world.submit(commands.SetQuietZone("square", (200, 0), 120))
    world.step(1)
    assert cars(world) > 100 and world.agents_near(200, 0, 115) == []


def test_a_car_that_can_go_no_further_waits_until_nobody_sees_it():
    world = World(
        setup_of(
            [*grid(2, 900), road((-100, 0), (0, 0), oneway=True, lanes=1)], watch=(0, 20), density={"car": 0}
        )
    )
    car = put(world, "sedan", -60, 0, EAST)
    world.step(120 * 30)
    assert world.agent(car)["speed"] == 0
    report(world, 0, 0, 200)
    world.step(30)
    assert world.agent(car) is None and world.stats()["removed"]["dead_end"] == 1


@pytest.mark.parametrize(
    "lowered", [{"car": {"max": 0}}, {"car": {"enabled": False}}, {"car": {"perLaneKm": 0}}]
)
@pytest.mark.parametrize("ring_first", [True, False])
def test_a_capped_ring_never_exceeds_the_policy(lowered, ring_first):
    own = {"tier": "ultra", "car": {"enabled": True, "max": 50, "perLaneKm": 5}}
    world = world_of(grid(8), watch=None)
    do(world, commands.AddObserver(1, (9000, 0, 0)))
    changes = [commands.SetRing(1, policy=own, density=9, capped=True), commands.SetPolicy(lowered)]
    for change in changes if ring_first else changes[::-1]:
        do(world, change)
    restored = World(world.setup)
    restored.restore(world.keyframe())
    for each in (world, restored):
        report(each, 1, 0, 0)
        each.step(150)
        assert each.stats()["spawned"] == 0
        each.set_policy({"car": {"max": 200, "enabled": True, "perLaneKm": 12}})
        each.step(300)
        assert 20 < len(each.agents()) <= 50


def test_a_capped_ring_follows_a_smaller_radius_and_cannot_veto_it():
    world = world_of(grid(8), watch=None)
    own = {"car": {"near": 300, "keep": 5000}}
    do(world, commands.AddObserver(1, (9000, 0, 0), policy=own, density=50, capped=True))
    do(world, commands.SetPolicy({"car": {"far": 150, "keep": 160}}))
    report(world, 1, 0, 0)
    world.step(300)
    cars = world.agents()
    assert 5 < len(cars) < 60 and np.hypot(cars["x"], cars["z"]).max() < 175


@pytest.mark.parametrize(("own", "by_hour"), [(0, 1), (1, 0)])
def test_a_density_of_zero_spawns_nothing_even_in_the_sky(own, by_hour):
    day = {"timeOfDay": {"points": [[0, by_hour]]}}
    world = town(ways=grid(4), classes=("car", "pedestrian", "aircraft"), sidewalks=True, policy=day)
    do(world, commands.AddObserver(1, (0, 0, 0), density=own))
    world.step(900)
    assert world.stats()["spawned"] == 0


@pytest.mark.parametrize(("lanes", "asked"), [(3, 25), (2, 10), (1, 20)])
def test_a_motorway_has_the_density_that_was_asked_for(lanes, asked):
    motorway = road((-5000, 0), (5000, 0), subclass="motorway", oneway=True, lanes=lanes)
    world = town([(0, 30)], ways=[motorway], policy={"car": {"perLaneKm": asked, "far": 700, "max": 2000}})
    world.step(60 * 30)
    counts = [(world.step(30), len(world.agents_near(0, 0, 200)))[1] for _ in range(120)]
    assert np.mean(counts) / (0.4 * lanes) == pytest.approx(asked, rel=0.2)


def spawns(world, seconds, each):
    """How far east and south of the first observer each car appears."""
    known, found = set(world.poses()["id"].tolist()), []
    for _ in range(seconds * 5):
        each()
        world.step(6)
        poses, (eye,) = world.poses(), world.observers()
        found += [
            (x - eye["x"], z - eye["z"]) for key, x, z in poses[["id", "x", "z"]].tolist() if key not in known
        ]
        known = set(poses["id"].tolist())
    return np.array(found)


@pytest.mark.parametrize("looks", [EAST, -EAST])
def test_what_a_fast_player_would_reach_in_six_seconds_is_in_sight_and_peopled(looks):
    world = town([(-2500, 0)], ways=[road((-3000, 0), (3000, 0), subclass="primary")])

    def drive():
        report(world, 1, -2500 + 50 * world.tick / 30, 0, looks)

    spawns(world, 2, drive)
    ahead = spawns(world, 80, drive)[:, 0]
    assert ahead[ahead > 0].min() > 300 + (150 if looks == EAST else 60) - 15 and ahead.max() > 600
    spawns(world, 30, lambda: None)
    assert spawns(world, 30, lambda: None)[:, 0].max() < 360


def test_a_raised_camera_sees_further():
    nearest = []
    for height in (2, 60):
        world = town()
        do(world, commands.AddObserver(1, (0, height, 0)))
        world.step(1)
        nearest.append(np.hypot(*spawns(world, 200, lambda: None).T).min())
    assert nearest[0] < 100 and nearest[1] > 140


def test_sightings_and_running_counts_change_no_answer():
    places = [(-550, -550), (550, 550), (-550, 550)]
    world, forgetful = worlds = [town(places[:2], classes=("car", "pedestrian")) for _ in range(2)]
    random = np.random.default_rng(0)
    for turn in range(12):
        for each in worlds:
            each.step(25)
        forgetful.core.sim.sightings["holds"] = False
        assert world.core.sim.sightings["holds"].sum() > 20
        x, z = places[turn % 3] + random.uniform(-100, 100, 2)
        assert world.agents_near(x, z, 300) == forgetful.agents_near(x, z, 300)
        taken = int(random.choice(world.poses()["id"][world.poses()["owner"] == 0]))
        for each in worlds:
            each.submit(commands.AddObserver(10 + turn, (x, 0, z)))
            each.submit(commands.TakeOver(10 + turn, taken))
            each.submit(commands.ReleaseBody(10 + turn) if turn % 2 else commands.RemoveObserver(10 + turn))
            each.step()
        assert world.hash() == forgetful.hash()
        poses, names = world.poses(), np.array([each.name for each in world.catalog.types])
        moving = names[poses["type"][(poses["footing"] == 0) & (poses["show"] & Show.PLAYER == 0)]]
        assert world.stats()["types"] == Counter(moving.tolist())
    world.restore(forgetful.keyframe())
    assert world.stats() == forgetful.stats()
