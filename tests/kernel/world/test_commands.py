import math

import numpy as np
import pytest

from lanelife.kernel import commands as c
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.views import OBSERVER_POSE
from support.watcher import Watcher
from support.worlds import EAST, crossroads, do, empty_world, grid, put, road, setup_of, world_of


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (c.AddObserver(1, (math.nan, 0, 0)), "pos"),
        (c.AddObserver(1, (1e30, 0, 0)), "pos"),
        (c.AddObserver(1, (0, 0, 0), density=-1), "density"),
        (c.AddObserver(1, (0, 0, 0), policy={"maxAgents": 5}), "only its own rings"),
        (c.SetPolicy({"cars": {}}), "car"),
        (c.SpawnAgent("base.sedan", (0, 0), speed=1e9), "speed"),
        (c.SetQuietZone("a", (0, 0), -1), "radius"),
        (c.MoveObservers(np.array([(0, 0, 0, math.inf, 0, 0, 0, 0, 0, 0)], OBSERVER_POSE)), r"poses\[0\].z"),
        (c.MoveObservers(np.zeros(3)), "OBSERVER_POSE"),
        (c.SteerAgents(np.array([1, 2]), speed=np.array([1.0, 2.0, 3.0])), "a speed for each"),
        (c.SteerAgents(np.array([1]), speed=np.array([-1.0])), "speed"),
    ],
)
def test_a_malformed_command_is_refused_when_submitted(command, cause):
    with pytest.raises(CommandError, match=cause):
        world_of(crossroads()).submit(command)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (c.AddObserver(0, (0, 0, 0)), "already"),
        (c.RemoveObserver(5), "no observer 5"),
        (c.SetBody(0, "base.sedna"), "base.sedan"),
        (c.TakeOver(0, 10**9), "no agent"),
        (c.SpawnAgent("base.train", (0, 0)), "no lane"),
        (c.DespawnAll("cars"), "car"),
        (c.SetObserver(entity="nobody"), "nobody"),
        (c.EditWays(remove=("lost",)), "no way 'lost'"),
        (c.SetTile("1/2/3"), "no tile"),
    ],
)
def test_a_command_that_cannot_apply_is_refused_and_changes_nothing(command, cause):
    world = world_of(crossroads())
    before, ticket = world.hash(), world.submit(command)
    (outcome,) = world.step(0)
    assert outcome.ticket == ticket and cause in outcome.refusal
    assert world.hash() == before


def test_commands_apply_in_order_at_the_next_tick_boundary():
    world = empty_world(crossroads())
    world.step(10)
    tickets = [
        world.spawn("base.van", (100, 1.5)),
        world.despawn_all("car"),
        world.spawn("base.suv", (100, 1.5)),
    ]
    assert len(world.poses()) == 0
    outcomes = world.step(5)
    assert [(each.ticket, each.tick, each.result) for each in outcomes] == list(
        zip(tickets, [10] * 3, [1, 1, 2], strict=True)
    )
    assert [(event.kind, event.type, event.reason) for event in world.events()] == [
        ("spawn", "base.van", None),
        ("remove", "base.van", "command"),
        ("spawn", "base.suv", None),
    ]
    assert world.events() == []


def test_ticks_may_be_any_whole_number():
    world = empty_world(crossroads())
    world.step(2.0)
    world.step(np.int32(3))
    with pytest.raises(InputError, match="whole number"):
        world.step(0.5)
    assert world.tick == 5


def test_molens_observer_can_be_set_moved_and_cleared():
    world = empty_world(crossroads())
    do(world, c.SetObserver(pos=(5, 0, 6), forward=(1, 0)))
    assert world.observers()[["observer", "x", "z", "heading"]].tolist() == [(0, 5, 6, pytest.approx(EAST))]
    do(world, c.SetObserver(clear=True))
    assert len(world.observers()) == 0


def test_lanes_can_be_found_and_sampled():
    world = empty_world([road((0, 0, 0), (100, 10, 0))])
    found = world.lane_at(40, 3)
    sample = world.lane_sample(found["lane"], found["s"])
    assert found["distance"] == pytest.approx(1.5)
    assert sample["pos"] == pytest.approx((40, 4, 1.5), abs=0.01)
    assert (*sample["direction"], sample["grade"]) == pytest.approx((1, 0, 0.1), abs=0.001)
    assert world.lane_at(40, 30) is None and world.lane_at(40, 3, "rail") is None
    with pytest.raises(InputError):
        world.lane_at(math.nan, 0)


def test_inspecting_tells_an_agent_from_a_lane_and_a_junction():
    world = empty_world(crossroads(subclass="primary"))
    car = put(world, "sedan", -100, 4.5, EAST)
    assert world.inspect(-100, 4.5)["id"] == car
    assert (world.inspect(-200, 4.5)["kind"], world.inspect(-200, 4.5)["cars"]) == ("lane", 1)
    assert world.inspect(0, 1)["kind"] == "junction" and world.inspect(0, 1)["signal"] in (
        "green",
        "amber",
        "red",
    )
    assert world.inspect(100, 100) is None
    put(world, "sedan", 200, 4.5, EAST)  # it has left the junction behind
    assert world.inspect(0, 1)["cars"] == 1


@pytest.mark.parametrize("prepared", [False, True])
def test_a_road_added_while_the_world_runs_gets_traffic_and_moves_nobody(prepared):
    world = world_of(grid(3, 160), density={"car": 16})
    watcher, revision = Watcher(world).run(20), world.revision
    edit = c.EditWays(add=setup_of([road((80, -160), (80, 160), id="new")]).network.ways)
    before = world.poses()
    do(world, world.prepare(edit) if prepared else edit)
    assert world.poses()["id"].tolist() == before["id"].tolist()
    assert np.hypot(*(world.poses()[axis] - before[axis] for axis in "xz")).max() < 0.8
    assert watcher.run(90).faults == {} and world.revision != revision
    assert (np.abs(world.poses()["x"] - 80) < 2).any()


def test_a_removed_road_takes_its_cars_with_it():
    world = world_of([road((-300, 0), (300, 0), id="a"), road((-300, 50), (300, 50), id="b")])
    stay = world.poses()["id"][world.poses()["z"] < 25].tolist()
    do(world, c.EditWays(remove=("b",)))
    assert world.poses()["id"].tolist() == stay
    assert world.stats()["removed"]["road_removed"] > 5
