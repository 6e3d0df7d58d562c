"""Props, zones and held lights."""

import copy

import numpy as np
import pytest

from lanelife.kernel import commands as c
from lanelife.kernel.agents.fixtures import MANY_PROPS
from lanelife.kernel.errors import CommandError
from lanelife.kernel.views import Footing, MarkKind
from lanelife.kernel.world import World
from support.watcher import Watcher
from support.worlds import (
    EAST,
    SOUTH,
    crossroads,
    do,
    drive,
    empty_world,
    follow,
    grid,
    heard,
    join,
    light,
    put,
    rail,
    report,
    road,
    setup_of,
    world_of,
)

STREET = road((-400, 0), (400, 0))


def place(world, kind, x, z, heading=EAST):
    return do(world, c.PlaceProp(f"base.{kind}", (x, z), heading))


def refusal(world, command):
    before = world.hash()
    world.submit(command)
    (outcome,) = world.step(0)
    assert world.hash() == before
    return outcome.refusal


def test_a_prop_is_there_but_is_no_traffic():
    world = empty_world([STREET])
    cone, van = place(world, "cone", 0, 1.5), place(world, "van", 0, 20)
    world.step(60)
    assert world.props() == [cone, van] and set(world.poses()["footing"]) == {Footing.PROP}
    assert world.agent(van) | {"x": 0, "z": 20, "state": "idle", "footing": "prop"} == world.agent(van)
    stats = world.stats()
    assert (stats["agents"], stats["types"], stats["agent_steps"], stats["spawned"]) == ({"car": 0}, {}, 0, 0)
    assert (
        len(world.agents()) == 0 and world.agents_near(0, 0, 50) == [] and world.blocks((0, 0, 20), 0, 1, 1)
    )
    do(world, c.DespawnAll())
    do(world, c.RemoveAgent(cone))
    assert world.props() == [van] and [(e.kind, e.agent) for e in world.events()] == [("remove", cone)]


@pytest.mark.parametrize("fields", [{}, {"oneway": True, "lanes": 2}])
@pytest.mark.parametrize("props", [["cone"], ["barrier"], ["bus"], ["cone"] * 4])
def test_traffic_goes_round_props(fields, props):
    world = empty_world([STREET | fields])
    for index, kind in enumerate(props):
        place(world, kind, 28 * index, 1.5)
    cars = [put(world, kind, x, 1.5, EAST, 10) for kind, x in (("sedan", -100), ("bus", -140), ("van", -170))]
    if not fields:
        put(world, "sedan", 170, -1.5, -EAST, 10)
    assert Watcher(world).run(80).faults == {}
    assert all(state is None or state["x"] > 110 for state in map(world.agent, cars))


def test_traffic_waits_at_a_road_block_until_it_is_lifted():
    world = empty_world([STREET])
    barriers = [place(world, "barrier", 0, z) for z in (-1.5, 1.5)]
    car = put(world, "sedan", -100, 1.5, EAST, 10)
    assert Watcher(world).run(40).faults == {} and -15 < world.agent(car)["x"] < -3
    for barrier in barriers:
        world.remove(barrier)
    assert follow(world, car, 10)[-1]["x"] > 20


def test_traffic_finds_another_way_than_a_blocked_street():
    world = world_of(grid(4), watch=(0, 45))
    for z in (43.5, 46.5):
        place(world, "barrier", 0, z)
    trapped, watcher, entered = set(world.agents_near(0, 45, 80)), Watcher(world), set()
    routed = put(world, "van", -100, 46.5, EAST, to=(100, 45))
    for _ in range(120):
        watcher.run(1)
        entered |= set(world.agents_near(0, 45, 30)) - trapped
        if (state := world.agent(routed)) and state["x"] > 50 and abs(state["z"] - 45) < 3:
            routed = 0
    assert not entered and not routed and "overlap" not in watcher.faults


def test_a_car_that_was_sent_somewhere_plans_its_way_round_a_new_road_block_after_a_restore_too():
    world = empty_world(grid(4))
    car = put(world, "van", -110, 46.5, EAST)
    do(world, c.SendAgents([car], [(100, 46.5)]))
    world.step(15)
    straight, twin = world.route((-110, 46.5), (100, 46.5)).length, World(world.setup)
    twin.restore(world.keyframe())
    for z in (43.5, 46.5):
        place(world, "barrier", 0, z)
        place(twin, "barrier", 0, z)
    assert twin.hash() == world.hash()
    assert world.route((-110, 46.5), (100, 46.5)).length > straight + 100
    world.step(120 * 30)
    assert [event.agent for event in heard(world, "arrived")] == [car]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_touches_props_that_come_and_go_at_random(seed):
    ways = [*grid(4), road((-135, 0), (135, 0), subclass="primary")]
    world, random = (
        world_of(ways, classes=("car", "pedestrian"), sidewalks=True, seed=seed),
        np.random.default_rng(seed),
    )
    points, watcher = world.drawing().points[:, ::2], Watcher(world)
    for _ in range(40):
        x, z = points[random.integers(len(points))] + random.uniform(-10, 10) * np.eye(2)[random.integers(2)]
        if not world.blocks((x, 0, z), 0, 14, 14):
            place(world, random.choice(["cone", "barrier", "van"]), x, z, random.uniform(-3, 3))
        if len(world.props()) > 6:
            world.remove(world.props()[0])
        watcher.run(4)
    assert not {"overlap", "hard_brake", "jump"} & set(watcher.counts()), watcher.faults


def test_among_many_props_unseen_traffic_with_no_other_way_still_gets_round():
    world = empty_world([STREET])
    join(world, 0, 200, SOUTH)
    for index in range(MANY_PROPS):
        world.place("base.cone", (index, 100))
    place(world, "cone", 0, 1.5)
    cars = [put(world, "sedan", x, 1.5, EAST, 10) for x in (-100, -130, -160)]
    assert Watcher(world).run(45).faults == {}
    assert all(state is None or state["x"] > 20 for state in map(world.agent, cars))
    assert world.stats()["removed"]["stuck"] == 0


def test_a_prop_removes_those_who_could_not_stop_but_never_a_train():
    world = empty_world([STREET, rail((-900, 50), (900, 50))], classes=("car", "train"))
    near, far = (put(world, "sedan", x, 1.5, EAST, 10) for x in (-8, -60))
    put(world, "train", 0, 50, EAST)
    place(world, "cone", 0, 1.5)
    assert world.agent(near) is None and world.agent(far)
    assert "a train or a kept agent is in the way" in refusal(world, c.PlaceProp("base.cone", (0, 50)))


def test_a_prop_stands_on_the_way_under_it_or_where_it_is_put():
    world = empty_world([road((-400, 5, 0), (400, 13, 0))])
    props = [do(world, c.PlaceProp("base.cone", at)) for at in ((0, 1.5), (0, 50), (0, 2.5, 0))]
    assert [world.agent(each)["y"] for each in props] == pytest.approx([9, 0, 2.5], abs=0.01)


def test_props_outlast_an_edit_of_their_road():
    world = empty_world([STREET | {"oneway": True, "lanes": 1, "width": 3.5}])
    place(world, "barrier", 0, 0)
    car = put(world, "sedan", -200, 0, EAST, 10)
    world.step(30)
    world.add_road([[100, 0], [100, 200]])
    assert Watcher(world).run(40).faults == {} and -12 < world.agent(car)["x"] < -2


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (c.PlaceProp("base.coen", (0, 0)), "base.cone"),
        (c.PlaceProp("base.airliner", (0, 0)), "ground type"),
        (c.SpawnAgent("base.cone", (0, 0)), "placed and not spawned"),
        (c.HoldLights((0, 0), 5), "no traffic lights within 50 m"),
    ],
)
def test_what_cannot_be_done_is_refused(command, reason):
    assert reason in refusal(empty_world([STREET]), command)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda world: world.place("base.cone", 5), r"at: expected \[x, z\]"),
        (lambda world: world.place("base.cone", (0, float("nan"))), r"at\[1\]: expected a number"),
        (lambda world: world.add_zone("a", (0, 0), -1), "radius: expected a number above 0"),
        (lambda world: world.add_zone("a", (0, 0), 5, speed="slow"), "speed: expected a number"),
        (lambda world: world.add_zone(7, (0, 0), 5), "zone: expected text"),
        (lambda world: world.hold_lights((0, 0), 1e9), "seconds: expected a number from 0 to 3,600"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(call, reason):
    with pytest.raises(CommandError, match=reason):
        call(empty_world([STREET]))


def crossings(world):
    return [(event.kind, event.zone, event.player) for event in heard(world, "zone_enter", "zone_leave")]


def test_a_zone_tells_of_each_crossing_of_its_rim():
    world = empty_world([STREET])
    world.add_zone("wide", (0, 0), 30)
    world.add_zone("tiny", (100, 0, 1.5), 0.5)
    join(world, -60, 1.5)
    drive(world, (0, 1.5))
    assert crossings(world) == [("zone_enter", "wide", 1)]
    drive(world, (200, 1.5), speed=60)
    assert crossings(world) == [
        ("zone_leave", "wide", 1),
        ("zone_enter", "tiny", 1),
        ("zone_leave", "tiny", 1),
    ]
    report(world, 1, -200, 1.5)  # a teleport passes through nothing
    world.step(9)
    assert crossings(world) == []


def test_a_zone_that_is_laid_over_a_player_or_moved_off_them_says_so():
    world = empty_world([STREET])
    join(world, 0, 1.5)
    world.step(9)
    for at in ((0, 0), (1, 0), (100, 0), (0, 0)):
        world.add_zone("here", at, 10)
        world.step(9)
    world.remove_zone("here")
    drive(world, (50, 1.5))
    assert [kind for kind, _, _ in crossings(world)] == ["zone_enter", "zone_leave", "zone_enter"]


def test_a_zones_limit_binds_traffic_and_players_until_it_is_removed():
    world = empty_world([STREET | {"speed": 14}])
    car = put(world, "sedan", -200, 1.5, EAST, 14)
    world.add_zone("school", (0, 0), 50, speed=4)
    states = follow(world, car, 50)
    inside = [each["speed"] for each in states if -50 < each["x"] < 45]
    assert min(inside) > 3.4 and max(inside) < 4.1 and states[-1]["speed"] > 10
    join(world, -60, 1.5)
    drive(world, (0, 1.5), speed=10)
    assert [event.limit for event in heard(world, "speeding")] == [4]
    world.remove_zone("school")
    assert follow(world, put(world, "sedan", 45, -1.5, -EAST), 8)[-1]["speed"] > 8


def colours(world):
    """The lights as a client works them out: for traffic from the west, north, south and east."""
    marks = world.drawing().marks
    marks = marks[marks["kind"] == MarkKind.LIGHT]
    marks = marks[np.lexsort((marks["z"], np.round(marks["x"] / 4)))]
    phase = (world.tick + marks["offset"]) % marks["cycle"]
    return "".join(
        np.where(phase < marks["green"], "g", np.where(phase < marks["green"] + marks["amber"], "a", "r"))
    )


@pytest.mark.parametrize("start", range(0, 50, 7))
@pytest.mark.parametrize(("green_from", "held"), [(None, "rrrr"), ((-80, 0), "grrr"), ((0, 0, 60), "rrgr")])
def test_held_lights_change_by_way_of_amber_and_then_go_back_to_their_plan(start, green_from, held):
    world, plain = (empty_world(crossroads(), signals=[light(0, 0)], rate=10) for _ in range(2))
    world.step(start * 10)
    seen = [colours(world)]
    world.hold_lights((0, 0), 20, green_from)
    for _ in range(26):
        world.step(10)
        seen.append(colours(world))
    assert set(seen[6:20]) == {held}
    assert all("gr" not in "".join(each) for each in zip(*seen, strict=True))
    assert all(each[0] + each[3] == "rr" or each[1:3] == "rr" for each in seen)
    plain.step(world.tick)
    assert colours(world) == colours(plain)


def test_traffic_obeys_held_lights():
    world = empty_world(crossroads(), signals=[light(0, 0)])
    world.hold_lights((5, 5), 90, green_from=(-100, 0))
    going, waiting = put(world, "sedan", -150, 1.5, EAST, 10), put(world, "sedan", -1.5, -100, SOUTH, 10)
    assert follow(world, going, 25)[-1]["hops"] == 2
    assert follow(world, waiting, 55)[-1]["waits_for"] == "red light"
    world.hold_lights((0, 0), 30, green_from=(0, -50))
    assert follow(world, waiting, 14)[-1]["hops"] == 2


def play_streets(world, until):
    script = {
        10: lambda: [world.place("base.barrier", (0, z), EAST) for z in (43.5, 46.5, -43.5)],
        20: lambda: world.add_zone("slow", (45, 0), 60, speed=3),
        30: lambda: world.hold_lights((45, 45), 15, (0, 45)),
        40: lambda: [
            world.submit(c.AddObserver(1, (0, 0, 0))),
            world.submit(c.SetBody(1, "base.van", (-130, 0, -46.5))),
        ],
        300: lambda: world.submit(c.SteerAgents(world.agents()["id"][:9], destination=(100, 45))),
        500: lambda: world.add_road([[-135, -135], [-300, -300]]),
        700: lambda: world.submit(c.ReleaseBody(1)),
        900: lambda: world.remove(world.props()[0]),
    }
    while world.tick < until:
        script.get(world.tick, lambda: None)()
        if 40 < world.tick < 700:
            report(world, 1, -130 + (world.tick - 40) * 0.4, -46.5, EAST, 12)
        world.step(1 if world.tick < 1000 else until - world.tick)
    return [each for each in world.events() if each.kind not in ("spawn", "remove")]


@pytest.mark.parametrize("tick", [25, 200, 450, 650, 800])
def test_a_restored_world_has_the_same_future(tick):
    setup = setup_of(grid(4), signals=[light(45, 45), light(45, -45)], density={"car": 30})
    world, restored = World(setup), World(setup)
    earlier = play_streets(world, tick)
    play_streets(restored, 100)
    restored.restore(copy.deepcopy(world.keyframe()))
    assert restored.hash() == world.hash()
    later = play_streets(world, 1500)
    assert play_streets(restored, 1500) == later and restored.hash() == world.hash()
    assert {"contact", "speeding", "zone_enter"} <= {each.kind for each in earlier + later}
