"""How traffic reacts to being hit, threatened, honked at, borrowed and given back."""

import math

import numpy as np
import pytest

from lanelife.kernel import commands as c
from lanelife.kernel.views import Footing, Show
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
    path,
    put,
    report,
    road,
    world_of,
)

STREET = road((-400, 0), (400, 0), speed=14)
HAZARDS = Show.LEFT | Show.RIGHT


def pose_of(world, agent):
    poses = world.poses()
    return poses[poses["id"] == agent][0]


def steer(world, agent, speed):
    do(world, c.SteerAgents(np.array([agent]), speed=np.array([speed])))


def ram(world, agent, target, speed):
    """Drives at a place as a client would: it stops dead at the agent, and only then reports."""
    world.events()

    def is_touching():
        me = world.player(1)
        ahead = np.add(me.pos, np.array([math.sin(me.heading), 0, math.cos(me.heading)]) * speed / 30)
        return world.blocks(ahead, me.heading, 4.6, 1.8)

    drive(world, target, speed=speed, each=is_touching)
    me = world.player(1)
    report(world, 1, me.pos[0], me.pos[2], me.heading)
    world.step(6)
    return [event for event in heard(world, "contact") if event.agent == agent]


def test_a_car_that_is_hit_from_behind_is_shoved_stops_with_hazard_lights_and_drives_on():
    world = empty_world([STREET])
    car = put(world, "sedan", 0, 1.5, EAST)
    steer(world, car, 0.0)
    body, x = join(world, -30, 1.5), world.agent(car)["x"]
    (contact,) = ram(world, car, (0, 1.5), 8)
    assert (contact.player, contact.body, contact.speed) == (1, body, pytest.approx(8))
    assert contact.normal == pytest.approx((1, 0, 0)) and contact.point == pytest.approx(
        (x - 2.3, 0, 1.5), abs=0.01
    )
    steer(world, car, np.nan)
    stood = follow(world, car, 10)[-1]
    assert 2 < stood["x"] - x < 5 and stood["speed"] == 0 and pose_of(world, car)["show"] & HAZARDS == HAZARDS
    assert follow(world, car, 12)[-1]["speed"] > 5 and not pose_of(world, car)["show"] & HAZARDS


@pytest.mark.parametrize(("along", "turn"), [(0, 0), (2, -1), (-2, 1)])
def test_a_car_that_is_hit_from_the_side_slides_or_swings_and_later_straightens(along, turn):
    world = empty_world([STREET])
    car = put(world, "sedan", 0, 1.5, EAST)
    steer(world, car, 0.0)
    x = world.agent(car)["x"] + along * 1.2
    join(world, x, -20, SOUTH)
    (contact,) = ram(world, car, (x, 0), 8)
    assert contact.normal == pytest.approx((0, 0, 1)) and contact.speed == pytest.approx(8)
    steer(world, car, np.nan)
    hit = follow(world, car, 2)[-1]
    assert 1.7 < hit["z"] <= 2.11 and np.sign(round(hit["heading"] - EAST, 3)) == turn
    report(world, 1, x, -20)
    assert Watcher(world).run(25).faults == {}
    assert world.agent(car)["z"] == pytest.approx(1.5) and world.agent(car)["x"] > 30


def test_a_wreck_is_cleared_only_out_of_sight():
    world = empty_world([STREET])
    car = put(world, "sedan", 0, 1.5, EAST)
    world.core.sim.agents["flags"][0] = 0  # as ambient traffic is, which no command placed
    join(world, -40, 1.5)
    assert ram(world, car, (100, 1.5), 20)
    assert follow(world, car, 40)[-1]["speed"] == 0 and world.agent(car)
    report(world, 1, -300, 1.5, -EAST)
    world.step(60)
    assert [(event.agent, event.reason) for event in heard(world, "remove")] == [(car, "wrecked")]


def test_a_car_that_cannot_stop_brakes_as_a_real_one_and_makes_contact():
    world = empty_world([STREET])
    car = put(world, "sedan", -100, 1.5, EAST, 14)
    join(world, 0, 30)
    state = follow(world, car, 3)[-1]
    report(world, 1, state["x"] + 4.6 + 6, 1.5, EAST)
    speeds = [state["speed"], *(each["speed"] for each in follow(world, car, 3, hz=30))]
    (contact,) = heard(world, "contact")
    assert 7.9 < -np.diff(speeds).min() * 30 < 8.1 and speeds[-1] == 0
    assert 5 < contact.speed < state["speed"] - 1 and contact.normal == pytest.approx((-1, 0, 0))


def test_props_parked_cars_and_other_players_are_touched_too():
    world = empty_world([STREET])
    parked = put(world, "sedan", 0, 1.5, EAST)
    do(world, c.SteerAgents(np.array([parked]), kerb=True))
    at = follow(world, parked, 15)[-1]
    assert at["state"] == "idle"
    cone = do(world, c.PlaceProp("base.cone", (at["x"], 20)))
    mine, theirs = join(world, at["x"], 60, player=1), join(world, at["x"], 40, player=2)
    drive(world, (at["x"], 2))
    touches = [(event.player, event.agent, round(event.speed)) for event in heard(world, "contact")]
    assert sorted(touches) == sorted([(1, theirs, 10), (2, mine, 10), (1, cone, 10), (1, parked, 10)])


def walker_on_a_path(ways=()):
    world = empty_world([path((-200, 0), (200, 0)), *ways], classes=("car", "pedestrian"))
    walker = put(world, "adult", 0, 0, EAST)
    return world, walker, follow(world, walker, 2)[-1]


@pytest.mark.parametrize("start", [-40, 40])
def test_a_walker_leaps_out_of_a_cars_way_and_goes_back_to_the_path(start):
    world, walker, state = walker_on_a_path()
    join(world, start, state["z"])
    drive(world, (-start, state["z"]), speed=9)
    assert heard(world, "contact") == []
    assert follow(world, walker, 5)[-1]["z"] == pytest.approx(state["z"], abs=0.05)


def test_a_walker_never_leaps_into_the_road():
    world, walker, state = walker_on_a_path([road((-200, 5), (200, 5))])
    join(world, -40, state["z"] - 0.3)
    sides = []
    drive(world, (30, state["z"] - 0.3), speed=6, each=lambda: sides.append(world.agent(walker)["z"]))
    assert max(sides) < state["z"] + 0.01 and min(sides) < -1


def test_a_walker_who_is_hit_falls_lies_and_gets_up():
    world, walker, state = walker_on_a_path()
    join(world, -60, state["z"])
    drive(world, (20, state["z"]), speed=40)
    (contact,) = heard(world, "contact")
    assert contact.agent == walker and contact.speed == pytest.approx(40 - state["speed"], abs=0.2)
    world.step(30)
    lying = pose_of(world, walker)
    assert lying["pitch"] == pytest.approx(-math.pi / 2) and lying["speed"] == 0
    assert follow(world, walker, 6)[-1]["speed"] > 1 and pose_of(world, walker)["pitch"] == 0


def test_a_horn_hurries_the_walkers_ahead_for_a_while():
    world, near, state = walker_on_a_path()
    behind = put(world, "adult", -40, 0, EAST)
    join(world, -15, 6)
    do(world, c.SoundHorn(1))
    assert follow(world, near, 3)[-1]["speed"] > 2.5 and world.agent(behind)["speed"] < 1.7
    assert follow(world, near, 5)[-1]["speed"] == pytest.approx(state["speed"], abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_rampage_makes_no_two_npcs_overlap(seed):
    ways = [*grid(3), road((-90, 45), (90, 45), subclass="primary")]
    options = {"classes": ("car", "pedestrian"), "density": {"car": 40}, "sidewalks": True, "watch": None}
    world, random = world_of(ways, signals=[light(0, 0)], seed=seed, **options), np.random.default_rng(seed)
    do(world, c.AddObserver(1, (0, 0, 0)))
    body, watcher = do(world, c.SetBody(1, "base.van")), Watcher(world, hz=10)
    world.step()
    for _ in range(40):
        target = random.choice(world.agents())
        angle, speed = random.uniform(-math.pi, math.pi), random.uniform(3, 25)
        for step in range(12):
            if state := world.agent(int(target["id"])):
                back = max(8 - step, 0) * speed / 10
                report(
                    world,
                    1,
                    state["x"] - math.sin(angle) * back,
                    state["z"] - math.cos(angle) * back,
                    angle,
                    speed,
                )
            watcher.run(0.1)
        report(world, 1, 45, -45)
        world.submit(c.SoundHorn(1))
        watcher.run(1.5)
    assert len(heard(world, "contact")) > 30
    faults = {kind: [ids for ids in found if body not in ids] for kind, found in watcher.faults.items()}
    assert not any(faults.get(kind) for kind in ("overlap", "hard_brake", "jump", "reversal")), watcher.faults


def test_a_released_body_drives_off_as_traffic_from_where_it_stood():
    world = empty_world([STREET])
    body = join(world, 0, 1.9, EAST + 0.05)
    before = world.agent(body)
    assert do(world, c.ReleaseBody(1)) == "traffic" and world.player(1).body is None
    after = world.agent(body)
    assert [after[key] for key in ("x", "z", "heading")] == pytest.approx([0, 1.9, EAST + 0.05], abs=0.02)
    assert after["color"] == before["color"] and world.stats()["agents"] == {"car": 1}
    assert Watcher(world).run(10).faults == {} and world.agent(body)["x"] > 30
    assert world.agent(body)["z"] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("z", "heading", "park"), [(12, EAST, False), (1.5, SOUTH, False), (1.5, EAST, True)]
)
def test_a_released_body_that_cannot_drive_on_parks_and_can_be_taken_again(z, heading, park):
    world = empty_world([STREET])
    body = join(world, 0, z, heading)
    assert do(world, c.ReleaseBody(1, park)) == "parked"
    world.step(300)
    pose = pose_of(world, body)
    assert (pose["footing"], pose["x"], pose["z"], pose["show"]) == (Footing.PARKED, 0, z, 0)
    assert len(world.agents()) == 0 and do(world, c.TakeOver(1, body)) == world.player(1).body == body


def test_a_parked_car_is_cleared_unseen_if_it_is_in_the_way_and_a_player_leaves_only_three():
    world, left = empty_world([STREET]), []
    join(world, 0, 30)
    for x, z in ((0, 20), (10, 20), (20, 20), (30, 1.5)):
        left.append(do(world, c.SetBody(1, "base.sedan", (x, 0, z))))
        do(world, c.ReleaseBody(1))
        world.step(40)
    assert [bool(world.agent(each)) for each in left] == [False, True, True, True]
    report(world, 1, -200, 0, -EAST)
    world.step(60)
    assert [bool(world.agent(each)) for each in left] == [False, True, True, False]


def test_players_who_come_and_go_leave_only_so_many_cars(monkeypatch):
    monkeypatch.setattr("lanelife.kernel.world.street_handlers.MAX_PARKED_IN_ALL", 2)
    world, left = empty_world([STREET]), []
    for player in (1, 2, 3):
        left.append(join(world, 10 * player, 20, player=player))
        do(world, c.ReleaseBody(player))
        world.step(5)
    assert [bool(world.agent(each)) for each in left] == [False, True, True]


def lend(world, x=10):
    car = put(world, "sedan", x, 1.5, EAST)
    return car, do(world, c.DetachAgent(1, car))


def test_a_lent_agent_goes_where_it_is_reported_and_hits_what_is_there():
    world = empty_world([STREET])
    join(world, 0, 10)
    (car, pose), other = lend(world), put(world, "van", 30, -1.5, -EAST)
    steer(world, other, 0.0)
    assert pose == {"pos": [pytest.approx(10), 0, 1.5], "heading": pytest.approx(EAST), "speed": 0}
    do(world, c.MoveAgent(1, car, (30, 0.5, 1), math.pi, 6))
    assert (world.agent(car)["y"], world.agent(car)["footing"]) == (0.5, "lent")
    world.step(6)
    assert [(event.player, event.body, event.agent) for event in heard(world, "contact")] == [(1, car, other)]
    do(world, c.MoveAgent(1, car, (50, 0, 1.5), EAST))
    assert do(world, c.AttachAgent(1, car)) == "traffic" and follow(world, car, 5)[-1]["x"] > 60


@pytest.mark.parametrize("how", ["leaves", "falls silent"])
def test_a_lent_agent_comes_back_by_itself(how):
    world = empty_world(crossroads())
    join(world, 0, 30)
    car, _ = lend(world, 40)
    if how == "leaves":
        do(world, c.RemoveObserver(1))
    world.step(1 if how == "leaves" else 345)
    assert world.agent(car)["footing"] == "traffic"
    assert [(event.player, event.agent) for event in heard(world, "returned")] == [(1, car)]


def test_a_lent_agent_flies_no_higher_or_longer_than_a_throw_and_lands_when_it_is_let_go():
    world = empty_world([STREET])
    join(world, 0, 10)
    (car, _), heights = lend(world), []
    for _ in range(18):
        world.step(6)
        do(world, c.MoveAgent(1, car, (10, world.agent(car)["y"] + 3, 20), speed_limit=200))
        heights.append(world.agent(car)["y"])
    assert heights[0] == 3 and max(heights) == 10 and min(heights[10:]) < 1
    world.step(6)
    do(world, c.MoveAgent(1, car, (10, 3, 20), speed_limit=200))
    assert do(world, c.AttachAgent(1, car)) == "parked" and world.agent(car)["y"] == 0


def test_an_order_ends_in_no_route_when_its_agent_is_taken_or_borrowed():
    world = empty_world([STREET])
    join(world, 0, 10)
    taken, lent, idle = (put(world, "sedan", x, 1.5, EAST) for x in (0, 20, 40))
    do(world, c.SendAgents([taken, lent], [(150, 0)]))
    for command in c.TakeOver(1, taken), c.DetachAgent(1, lent), c.DetachAgent(1, idle):
        do(world, command)
    assert [event.agent for event in heard(world, "no_route")] == [taken, lent]
