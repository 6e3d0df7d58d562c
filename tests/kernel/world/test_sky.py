import copy

import numpy as np
import pytest

from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.kernel.errors import CommandError
from lanelife.kernel.policy import DayCurve
from lanelife.kernel.views import Weather
from lanelife.kernel.weather import WeatherPolicy
from lanelife.kernel.world import World
from lanelife.server.streaming.local import replica_of
from support.worlds import grid, road, setup_of

SPELLS = {"weather": {"rainShare": 0.6, "fogShare": 0.6, "spellSeconds": 30}}


def test_it_is_always_a_clear_noon_until_a_patch_names_the_clock():
    world = World(setup_of([road((0, 0), (900, 0))]))
    world.step(3000)
    assert (world.hour, world.weather) == (12, Weather())
    world.set_hour(23, day_seconds=240)
    world.step(600)
    assert world.hour == pytest.approx(1)
    world.set_policy({"timeOfDay": {"enabled": False, "points": [[0, 0]]}})
    world.step(30)
    assert (world.hour, world.policy.density_at(5)) == (12, 1)


def test_a_stored_clock_that_has_no_switch_runs_if_it_was_set():
    assert structure({"points": [[3, 0.5]]}, DayCurve).enabled
    assert not structure({}, DayCurve).enabled
    for day in (DayCurve(enabled=True), DayCurve(7, enabled=False)):
        assert structure(unstructure(day), DayCurve) == day


def test_clients_in_two_places_have_the_worlds_sky():
    world = World(setup_of(grid(2)))
    world.step(45)
    world.set_hour(19, day_seconds=100)
    world.set_weather(rain=0.5)
    world.step(70)
    for place in ((0, 0, 0), (900, 0, 40)):
        replica = replica_of(world, place)
        assert (replica.hour(0.0), replica.sky.rain) == (pytest.approx(world.hour), 0.5)


@pytest.mark.parametrize(
    ("weather", "share"),
    [
        ({"rain": 1}, 0.85),
        ({"fog": 0.5}, 0.85),
        ({"rain": 1, "fog": 1}, 0.595),
        ({"fog": 1, "enabled": False}, 1),
    ],
)
def test_drivers_slow_down_in_rain_and_fog(weather, share):
    speeds = []
    for patch in ({}, weather):
        world = World(setup_of([road((0, 0), (3000, 0))], density={"car": 0}))
        world.spawn("base.sedan", (100, 1.5), keep=True)
        world.step(600)
        world.set_policy({"weather": patch})
        world.step(900)
        speeds += world.agents()["speed"].tolist()
    assert speeds[1] == pytest.approx(speeds[0] * share, rel=0.01)


def test_spells_take_their_share_of_the_time_and_come_on_gradually():
    policy = WeatherPolicy(rain_share=0.3, spell_seconds=60)
    assert np.mean([policy.at(60 * spell + 45, 7).rain > 0 for spell in range(1000)]) == pytest.approx(
        0.3, abs=0.05
    )
    rain = [policy.at(second, 7).rain for second in range(1200)]
    assert not any(rain[:60])
    assert 0 < np.abs(np.diff(rain)).max() < 0.06
    assert rain != [policy.at(second, 8).rain for second in range(1200)]


def test_a_restored_world_has_the_same_weather_and_future():
    world, restored = (World(setup_of(grid(3))) for _ in range(2))
    world.set_policy(SPELLS)
    world.step(3600)
    restored.restore(copy.deepcopy(world.keyframe()))
    assert restored.weather == world.weather != Weather()
    for each in (world, restored):
        each.spawn("base.sedan", (0, 45), speed=20)
    world.step(1000)
    for _ in range(1000):
        restored.step()
    assert restored.hash() == world.hash()


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"weather": {"rain": 2}}, "weather.rain"),
        ({"weather": {"fgo": 1}}, "fog"),
        ({"timeOfDay": {"hour": 25}}, "timeOfDay.hour"),
        ({"timeOfDay": {"hour": 2, "startHour": 3}}, "one of hour and startHour"),
    ],
)
def test_a_wrong_sky_is_refused(patch, message):
    with pytest.raises(CommandError, match=message):
        World(setup_of(grid(2))).set_policy(patch)
