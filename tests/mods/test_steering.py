"""What behaviours remember between calls must change no answer."""

from pathlib import Path

import numpy as np
import pytest

from lanelife import configs
from lanelife.kernel.commands import AddObserver, EditWays, RemoveAgent, SteerAgents, TakeOver
from lanelife.kernel.documents.network import Way
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.routing import goals
from lanelife.kernel.selections.selection import Selector
from lanelife.kernel.world import World
from lanelife.mods import Agents
from lanelife.server.worlds import load_setup
from support.documents import network, scene, write_mod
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
        assert old.luck(str(call // 70)).tolist() == new.luck(str(call // 70)).tolist()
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


def test_an_order_skips_an_agent_that_has_gone_and_the_one_that_took_its_slot():
    world = empty_world([road((0, 0), (300, 0))])
    gone, stays = put(world, "sedan", 100, 0, EAST), put(world, "sedan", 200, 0, EAST)
    sedans = selected(Selector(world), world)
    world.submit(RemoveAgent(gone))
    world.spawn("base.sedan", (50, 0))
    sedans.stop_at_kerb()
    assert world.step()[-1].command.agents.tolist() == [stays]
    assert world.slots == 2 and world.agents()["kerb"].tolist() == [False, True]


def test_an_outcome_names_only_those_whom_an_order_changed():
    world = running()[0].world
    world.step(30)
    cars = selected(Selector(world), world, (None, "car", None))
    cars[:3].set_speed(5)
    cars[:4].set_speed([5, 6, 5, 7])
    cars[:4].drive_on()
    first, second, third = (outcome.command for outcome in world.step())
    assert (first.agents.tolist(), first.speed.tolist()) == (cars.id[:3].tolist(), [5] * 3)
    assert (second.agents.tolist(), second.speed.tolist()) == (cars.id[[1, 3]].tolist(), [6, 7])
    assert not len(third.agents)


@pytest.mark.parametrize("seed", range(3))
def test_orders_their_outcomes_and_the_plain_commands_all_give_the_same_world(seed, monkeypatch):
    monkeypatch.setattr("lanelife.mods.scripting.agents.CROWD", 0)
    world, replayed, plain = (running()[0].world for _ in range(3))
    selector, chance = Selector(world), np.random.default_rng(seed)
    for _ in range(150):
        everyone = selected(selector, world, (None, None, None))
        for _ in range(chance.integers(4) if len(everyone) else 0):
            by_mask, by_rows = chance.random(len(everyone)) < 0.5, chance.integers(len(everyone), size=9)
            some = everyone[by_mask if chance.random() < 0.5 else by_rows]
            speeds, nan = chance.choice([0, -0.0, 4, 4.1, 9, np.nan], len(some)), np.full(len(some), np.nan)
            verb, arguments, keys = [
                (some.set_speed, [speeds], {"speed": speeds}),
                (some.set_speed, [4], {"speed": np.full(len(some), 4)}),
                (some.stop_at_kerb, [], {"kerb": True}),
                (some.ask_way, [], {"give_way": True}),
                (some.go_to, [50, 0], {"destination": (50, 0)}),
                (some.release, [], {"speed": nan, "kerb": False, "give_way": False}),
            ][chance.integers(6)]
            verb(*arguments)
            plain.submit(SteerAgents(some.id, **keys))
        for outcome in world.step(3):
            replayed.submit(outcome.command)
        replayed.step(3)
        plain.step(3)
    assert world.hash() == replayed.hash() == plain.hash()


def test_a_refused_order_is_reported_by_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr(goals, "MAX_GOALS", 1)
    monkeypatch.setattr("lanelife.mods.scripting.agents.CROWD", 0)
    script = """
        @mod.behaviour(role="car", every=10)
        def scatter(ctx, cars):
            cars[0].go_to(50, 0)
            cars[1].go_to(0, 50)
    """
    runner, reports = running(write_mod(tmp_path, "x", script=script))
    outcomes = runner.step(301)
    assert "its agent.steer was refused: agents can be bound for at most 1 places" in reports[0]
    assert {len(each.command.agents) for each in outcomes if each.refusal} == {1}


def test_a_selection_may_repeat_its_rows_any_number_of_times():
    world = running()[0].world
    world.step(30)
    sedans = selected(Selector(world), world)
    rows = np.arange(2 * len(world.core.sim.agents)) % len(sedans)
    assert (sedans[rows].distance_to(3, 4) == sedans.distance_to(3, 4)[rows]).all()


def test_no_field_can_be_written():
    world = running()[0].world
    world.step(30)
    sedans = selected(Selector(world), world)
    for agents in (sedans, sedans[sedans.speed >= 0]):
        for name in ("id", "speed", "z", "heading", "type"):
            with pytest.raises(ValueError, match="read-only"):
                getattr(agents, name)[:] = 0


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
