"""What behaviours remember between calls must change no answer."""

from pathlib import Path

import numpy as np
import pytest

from lanelife import configs
from lanelife.kernel.commands import AddObserver, EditWays, RemoveAgent, TakeOver
from lanelife.kernel.documents.network import Way
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.selections.selection import Selector
from lanelife.kernel.world import World
from lanelife.kernel.world.checks import prepared_steering
from lanelife.mods import Agents
from lanelife.server.worlds import load_setup
from support.documents import network, scene
from support.mods import running
from support.worlds import EAST, do, empty_world, put, road

SEDANS = (None, None, "base.sedan")


def selected(selector, world, query=SEDANS):
    return Agents(selector.select(query), world.submit)


@pytest.mark.parametrize("query", [SEDANS, (None, "car", None)])
def test_a_selector_that_remembers_agrees_with_a_new_one(query):
    world = running("delivery")[0].world
    selector, frames = Selector(world), []
    for call in range(600):
        world.step(3)
        if call == 200:
            frames.append(world.keyframe())
        if call == 300:
            world.restore(frames[0])
        old, new = selected(selector, world, query), selected(Selector(world), world, query)
        assert old.id.tolist() == new.id.tolist() == world.agents(*query)["id"].tolist()
        assert (old.x.tolist(), old.z.tolist()) == (new.x.tolist(), new.z.tolist())
    np.testing.assert_allclose(old.distance_to(3, 4), np.hypot(new.x - 3, new.z - 4))
    assert len(old)


def test_a_selector_follows_a_car_whose_road_has_moved():
    world = empty_world([road((0, 0), (300, 0), id="main")])
    car, selector = put(world, "sedan", 100, 0, EAST), Selector(world)
    before = selected(selector, world).z[0]
    do(world, EditWays((Way("road", np.array([[0, 1.0], [300, 1]])),), ("main",)))
    assert selected(selector, world).z[0] == pytest.approx(before + 1) == world.agent(car)["z"]


def test_agents_from_an_earlier_call_are_refused():
    world = running()[0].world
    sedans = selected(Selector(world), world)
    world.step()
    with pytest.raises(InputError, match="earlier call"):
        sedans.distance_to(0, 0)


def test_an_order_finds_its_agents_whatever_slots_it_names():
    world = running()[0].world
    world.step(30)
    gone, *ids = world.agents(agent_class="car")["id"][:4].tolist()
    world.submit(RemoveAgent(gone))
    world.submit(prepared_steering(np.array([gone, *ids]), np.array([0, 10**9, 0, -7]), kerb=True))
    assert world.step()[1].command.name == "agent.steer"
    cars = world.agents()
    assert cars["id"][cars["kerb"]].tolist() == ids


@pytest.mark.parametrize("speed", [-1, 201, np.inf, "fast", [1, 2] * 99])
def test_a_wrong_speed_is_refused(speed):
    world = running()[0].world
    with pytest.raises(CommandError, match=r"agent\.steer"):
        selected(Selector(world), world, (None, "car", None)).set_speed(speed)


@pytest.mark.parametrize(("first", "last"), [(12, 3), (3, 12), (6.05, 6.45)])
def test_a_car_follows_a_speed_that_changes_a_little_at_each_call(first, last):
    street = {"class": "road", "subclass": "secondary", "points": [[-3000, 0], [3000, 0]]}
    world = running(document=scene({"network": network(ways=[street]), "observer": None}))[0].world
    world.spawn("base.sedan", (-2500, 2), heading=np.pi / 2, speed=first)
    selector = Selector(world)
    for speed in (*np.full(100, first), *np.linspace(first, last, 600)):
        world.step(3)
        selected(selector, world).set_speed(speed)
    assert world.agents()["speed"].item() == pytest.approx(last, abs=abs(last - first) / 20)


def test_a_selector_notices_a_take_over_and_the_cars_of_a_train():
    world = World(load_setup(Path(configs.__file__).with_name("town.json")))
    selector, everyone = Selector(world), (None, None, None)
    world.submit(AddObserver(1, (0, 0, 0)))
    for call in range(400):
        if call % 50 == 7:
            world.submit(TakeOver(1, world.agents(agent_class="car")["id"][0].item()))
        world.step(15)
        assert selected(selector, world, everyone).id.tolist() == world.agents()["id"].tolist()
    assert len(world.agents(agent_class="train")) > 1
