"""Sleeping, holding an acceleration, batches and fetching ahead must not show in how anyone drives."""

import numpy as np
import pytest
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.agents.prefetching import FITS_IN_CACHE
from lanelife.kernel.agents.scratch_records import BATCH_SIZE
from lanelife.kernel.agents.state import AGENT
from lanelife.kernel.arrays import CACHE_LINE
from lanelife.kernel.world import World
from support.pinned_city import city_setup
from support.watcher import Watcher
from support.worlds import crossroads, do, empty_world, follow, put, report, road, world_of

EAST, SOUTH = np.pi / 2, 0.0


def test_a_platoon_drives_alike_wherever_its_slots_fall_in_the_batches():
    def platoon(bystanders):
        world = empty_world([road((-500, z), (3000, z), oneway=True, lanes=1) for z in (0, 500)])
        cars = [put(world, "sedan", -400 - 12 * place, 0, EAST) for place in range(2)]
        for place in range(bystanders):
            put(world, "sedan", -400 + 20 * place, 500, EAST)
        cars.append(put(world, "sedan", -424, 0, EAST))
        slots = world.core.slots_of(np.array(cars))
        for name, value in {"max_accel": 1.5, "headway": 1.2, "closing": 0.25, "eagerness": 1}.items():
            world.core.sim.agents[name][slots] = value  # a temper follows from the id
        world.step(20 * world.tick_rate)
        return world.agent(cars[-1])["x"]

    assert platoon(0) > -300
    assert platoon(BATCH_SIZE) == pytest.approx(platoon(0), abs=0.001)


@pytest.mark.parametrize("kind", ["sedan", "van"])
@pytest.mark.parametrize("head_start", [3, 18, 33])
def test_a_waiting_car_goes_as_soon_as_the_crossing_one_is_through(kind, head_start):
    world = empty_world(crossroads(200))
    first = put(world, kind, -14, 1.5, EAST, to=(190, 1.5))
    world.step(head_start)
    second = put(world, "sedan", -1.5, -11, SOUTH, to=(-1.5, 190))
    through = None
    while world.agent(second)["z"] < 0:
        world.step()
        through = through or (world.agent(first)["x"] > 3 and world.tick)
    assert through and world.tick - through < 2.1 * world.tick_rate


@pytest.mark.parametrize("rate", [5, 30, 60])
@pytest.mark.parametrize("speed", [0.2, 0.6, 5.0])
def test_a_slow_car_holds_its_speed_without_swinging(rate, speed):
    world = empty_world([road((-500, 0), (500, 0), oneway=True, lanes=1)], rate=rate)
    car = put(world, "sedan", -400, 0, EAST)
    do(world, commands.SteerAgents(np.array([car]), speed=np.array([speed])))
    world.step(10 * rate)
    assert [state["speed"] for state in follow(world, car, 2, rate)] == pytest.approx(
        [speed] * 2 * rate, 0.01
    )


@pytest.mark.parametrize("ticks", range(30, 33))
def test_a_car_brakes_for_a_player_in_the_tick_after_it_sees_them(ticks):
    world = empty_world([road((-500, 0), (500, 0), oneway=True, lanes=1)])
    car = put(world, "sedan", -400, 0, EAST, 10)
    do(world, commands.AddObserver(1, (0, 0, 20), density=0))
    do(world, commands.SetBody(1, "base.sedan", (0, 0, 20), EAST))
    world.step(ticks)
    report(world, 1, world.agent(car)["x"] + 20, 0, EAST)
    world.step(3 - ticks % 3)
    (seeing,) = follow(world, car, 1 / 30, 30)
    (braking,) = follow(world, car, 1 / 30, 30)
    assert seeing["speed"] - braking["speed"] > 3 / 30


def test_a_car_with_no_leader_is_not_swayed_by_a_slot_that_is_free():
    ways = [road((-2000, 0), (2000, 0), oneway=True, lanes=1)]
    world, restored = (empty_world(ways, format="molen/transport-network@1") for _ in range(2))
    cars = [put(world, "sedan", x, 0, EAST, 5) for x in (-1900, -1500)]
    do(world, commands.SteerAgents(np.array(cars), speed=np.full(2, 5.0)))
    world.step(300)
    do(world, commands.RemoveAgent(cars[0]))
    restored.restore(world.keyframe())
    assert world.step(3) == restored.step(3) and world.hash() == restored.hash()


def test_a_walker_who_steps_out_is_not_unsettled_by_an_earlier_one_in_its_slot():
    clean, stale = (World(evolve(city_setup(), tick_rate=30)) for _ in range(2))
    for world in (clean, stale):
        world.set_policy({"pedestrian": {"perLaneKm": 60, "max": 400}})
        do(world, commands.DespawnAll())
    for _ in range(900):
        stale.core.sim.unsettled[:] = -1
        assert clean.step() == stale.step()
    assert clean.slots > 256 and clean.hash() == stale.hash()


def test_a_world_that_is_large_enough_to_fetch_ahead_has_no_faults():
    offsets = range(-900, 901, 150)
    ways = [road(*line) for at in offsets for line in (((-900, at), (900, at)), ((at, -900), (at, 900)))]
    ring = {"near": 0, "far": 1300, "perLaneKm": 20, "max": 2 * FITS_IN_CACHE}
    world = world_of(ways, policy={"car": ring})
    assert world.slots > FITS_IN_CACHE
    assert Watcher(world).run(15).faults == {}


def test_an_agent_fills_whole_cache_lines():
    assert AGENT.itemsize % CACHE_LINE == 0
