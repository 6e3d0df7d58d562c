"""A game's orders to agents: keeping, going somewhere, chasing, fleeing and riding."""

import copy
import math

import numpy as np
import pytest

from lanelife.kernel import commands as c
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.views import Show
from lanelife.kernel.world import World, guides
from support.watcher import Watcher
from support.worlds import (
    EAST,
    WEST,
    crossroads,
    do,
    empty_world,
    grid,
    light,
    path,
    put,
    report,
    road,
    world_of,
)

NAMED = c.FIRST_NAMED_ID


def place(world, agent):
    found = world.agent(agent)
    return found["x"], found["z"]


def until(world, kind, seconds, agent=None):
    """The first such event."""
    for _ in range(seconds * 5):
        world.step(world.tick_rate // 5)
        for event in world.events():
            if event.kind in (kind, "no_route", "remove") and event.agent == (agent or event.agent):
                assert event.kind == kind, event
                return event
    raise AssertionError(f"no {kind} in {seconds} s")


def walker(world, x, z, heading=None):
    return do(world, c.SpawnAgent("base.adult", (x, z), heading, keep=True))


def player(world, x, z, heading=EAST):
    do(world, c.AddObserver(1, (x, 0, z), density=0))
    return do(world, c.SetBody(1, "base.sedan", (x, 0, z), heading))


def test_a_spawn_with_an_id_uses_none_of_the_worlds_and_reports_no_room():
    world = empty_world([road((0, 0), (300, 0))])
    assert do(world, c.SpawnAgent("base.van", (100, 0), agent=NAMED)) == NAMED
    assert put(world, "sedan", 200, 1, EAST) == 1 and world.next_named_id == NAMED + 1
    do(world, c.SpawnAgent("base.van", (100, 900), agent=NAMED + 1))
    assert [(each.agent, each.reason) for each in world.events() if each.kind == "remove"] == [
        (NAMED + 1, "no_room")
    ]
    assert world.agents(ids=[1, NAMED + 1, NAMED])["id"].tolist() == [1, NAMED]
    world.submit(c.SpawnAgent("base.van", (30, 0), agent=NAMED))
    assert "already" in world.step(0)[0].refusal
    with pytest.raises(CommandError, match="agent: expected"):
        world.submit(c.SpawnAgent("base.van", (30, 0), agent=5))


def test_a_kept_car_outlasts_the_rings_and_keeps_off_the_ways_out_of_the_map():
    ways = [*grid(3), road((-300, 0), (-90, 0)), road((90, 0), (300, 0)), road((5000, 0), (5300, 0))]
    world = world_of(ways, watch=(5100, 0), policy={"maxAgents": 1})
    kept = do(world, c.SpawnAgent("base.van", (45, 0), keep=True))
    world.step(300 * 30)
    assert world.agent(kept)["kept"]
    do(world, c.MarkAgents([kept], keep=False))
    assert until(world, "remove", 2, kept).reason == "out_of_range"


def test_a_spawn_finds_room_in_busy_streets():
    world, places = world_of(grid(4)), np.random.default_rng(0).uniform(-100, 100, (150, 2))
    world.step(300)
    for at in places:
        world.remove(do(world, c.SpawnAgent("base.van", tuple(at), keep=True)))
        world.step(3)


def test_a_new_body_clears_the_traffic_under_it_but_not_what_is_kept():
    world = empty_world([road((0, 0), (300, 0)), path((0, 3), (300, 3))])
    fare, car = walker(world, 100, 3), put(world, "van", 100, 1.5, EAST)
    player(world, 100, 2)
    assert world.agents(ids=[fare, car])["id"].tolist() == [fare]


@pytest.mark.parametrize("seed", range(4))
def test_cars_arrive_where_they_are_sent_through_traffic_and_touch_nobody(seed):
    world = world_of(grid(4, lanes=2 + seed % 2 * 2, block=110), seed=seed, signals=[light(55, 55)])
    chance, goals, watcher = np.random.default_rng(seed), {}, Watcher(world)
    for car in world.agents(role="car")["id"][:12].tolist():
        goals[car] = chance.permutation([chance.choice([-165, -55, 55, 165]), chance.uniform(-150, 150)])
        do(
            world,
            c.MarkAgents([car], keep=True, ignore_rules=len(goals) % 3 == 0, beacon=len(goals) % 2 == 0),
        )
        do(world, c.SendAgents([car], [goals[car].tolist()]))
    while goals and world.tick < 240 * 30:
        watcher.run(0.4)
        for event in world.events():
            if event.agent in goals and event.kind != "spawn":
                assert (
                    event.kind == "arrived"
                    and math.dist(place(world, event.agent), goals.pop(event.agent)) < 22
                )
    assert not goals and not watcher.faults


@pytest.mark.parametrize("kind", ["sedan", "van", "adult"])
@pytest.mark.parametrize("x", [280, 299.8, 300, 320])
def test_one_sent_to_the_maps_edge_halts_there_and_arrives(kind, x):
    world = empty_world([road((0, 0), (300, 0)), path((0, 20), (300, 20))])
    start = (260, 20) if kind == "adult" else (50, 1.6)
    agent = do(world, c.SpawnAgent(f"base.{kind}", start, EAST, keep=True))
    do(world, c.SendAgents([agent], [(x, start[1])]))
    until(world, "arrived", 60)
    assert world.agent(agent)["speed"] < 1.6
    do(world, c.SteerAgents(np.array([agent]), speed=0))
    world.step(10 * 30)
    assert math.dist(place(world, agent), (min(x, 300), start[1])) < 7


def test_a_place_behind_is_reached_round_the_block_and_one_out_of_reach_is_no_route():
    world = empty_world([*grid(3), road((900, 0), (1200, 0))])
    car = put(world, "sedan", 60, 1.6, EAST)
    do(world, c.SendAgents([car], [(25, 0)]))
    world.step(1)
    assert np.ptp(world.route(car)[:, 2]) > 80 and world.agents()["routed"].all()
    assert until(world, "arrived", 90).tick > 15 * 30 and math.dist(place(world, car), (25, 0)) < 5
    assert not world.agents()["routed"].any()
    for goal in (1000, 0), (0, 5000):
        do(world, c.SendAgents([car], [goal]))
        until(world, "no_route", 1)
    do(world, c.SteerAgents(np.array([car]), destination=(1000, 0)))
    until(world, "no_route", 1)
    do(world, c.SteerAgents(np.array([car]), destination=(-45, 90)))
    until(world, "arrived", 90)


@pytest.mark.parametrize("kind", ["base.sedan", "base.adult"])
def test_an_agent_follows_the_points_of_a_route_and_not_the_shortest_way(kind):
    world = empty_world(grid(3, block=60), sidewalks=True)
    corners = [(-30, -60), (30, -60), (60, 30), (-30, 60), (-30, 0)]
    agent = do(world, c.SpawnAgent(kind, corners[0], EAST))
    points, heading = [place(world, agent)], EAST
    for corner in corners[1:]:
        points += world.route(points[-1], corner, heading, kind).points[:, ::2].tolist()
        heading = math.atan2(*np.subtract(points[-1], points[-2]))
    for _ in range(2):
        do(world, c.SendAgents([agent], points))
    trace = []
    while not [each for each in world.events() if each.kind == "arrived"]:
        world.step(6)
        trace.append(place(world, agent))
        assert world.tick < 400 * 30
    assert np.hypot(*(np.array(trace)[:, None] - points).T).min(axis=1).max() < 4
    assert world.tick / 30 < np.hypot(*np.diff(points, axis=0).T).sum() / (4 if "sedan" in kind else 1)


def test_a_car_laps_the_corners_of_a_block_and_a_walker_paces_a_path():
    world = empty_world([*grid(4), path((-100, 300), (100, 300))])
    car, guard = put(world, "sedan", 0, -43, EAST), walker(world, 0, 300, EAST)
    do(world, c.SendAgents([car], [(45, -45), (45, 45), (-45, 45), (-45, -45)], loop=True))
    do(world, c.SendAgents([guard], [(-15, 300), (10, 300)], loop=True))
    trace = []
    for _ in range(200):
        world.step(30)
        trace.append([*place(world, car), place(world, guard)[0]])
    x, z, paced = np.array(trace).T
    assert np.abs([x, z]).max() < 50
    assert np.ptp(np.unwrap(np.arctan2(z, x))) > 3 * math.tau
    assert -17 < paced.min() < -12 and 7 < paced.max() < 12 and (np.diff(np.sign(paced)) != 0).sum() > 7
    do(world, c.Roam([car, guard]))
    world.step(1)
    assert not world.agents()["routed"].any()


def test_a_car_on_its_way_goes_round_a_road_that_is_closed_or_removed():
    for change in c.CloseRoad((45, 0)), c.EditWays(remove=("short",)):
        ways = [road((-400, 0), (0, 0)), road((0, 0), (90, 0), id="short"), road((90, 0), (300, 0))]
        world = empty_world([*ways, road((0, 0), (0, 90), (90, 90), (90, 0))])
        car = put(world, "sedan", -300, 1.6, EAST)
        do(world, c.SendAgents([car], [(200, 0)]))
        world.step(30)
        before = world.route((-300, 0), (200, 0)).length
        do(world, change)
        assert world.route((-300, 0), (200, 0)).length > before + 150
        until(world, "arrived", 120)


def test_a_route_has_its_points_length_and_seconds_and_road_places_are_as_far_as_asked():
    world = empty_world(grid(4))
    route = world.route((-100, -45), (45, 100))
    assert math.dist(route.points[0, ::2], (-100, -45)) < 2 > math.dist(route.points[-1, ::2], (45, 100))
    assert route.length == pytest.approx(np.linalg.norm(np.diff(route.points, axis=0), axis=1).sum(), abs=1)
    assert 270 < route.length < 300 and 15 < route.seconds < 50
    assert world.route((-100, -45), (45, 100), heading=WEST).length > route.length + 50
    assert world.route((0, 45), (0, 900)) is None is world.route((0, 45), (45, 0), type="base.tram")
    places = world.road_places((-100, -45), 200, EAST)
    lengths = [world.route((-100, -45), each.at, EAST).length for each in places]
    assert len(places) > 2 and max(lengths) == pytest.approx(200, abs=12)
    with pytest.raises(InputError, match=r"route: end: expected \[x, z\]"):
        world.route((0, 0), "north")


def test_a_walker_boards_a_players_car_rides_hidden_and_walks_on_from_where_it_stops():
    world = empty_world(crossroads(), sidewalks=True)
    body, fare = player(world, -100, 1.6), walker(world, -140, -5, WEST)
    do(world, c.SteerAgents(np.array([fare]), speed=np.zeros(1)))
    do(world, c.Board([fare], body))
    trace = [place(world, fare)]
    while not world.agent(fare)["riding"]:
        world.step(3)
        trace.append(place(world, fare))
        assert world.tick < 40 * 30
    assert [each.vehicle for each in world.events() if each.kind == "boarded"] == [body]
    assert np.hypot(*np.diff(trace, axis=0).T).max() < 0.5
    do(world, c.Alight([fare]))
    do(world, c.SendAgents([fare], [(60, 5)]))
    for step in range(80):
        report(world, 1, -100 + 2.5 * step, 1.6, EAST, 25)
        world.step(3)
        assert world.agent(fare)["hidden"] and not world.blocks((-100 + 2.5 * step, 0, 1.6), EAST, 9, 2)
    body = do(world, c.SetBody(1, "base.van", (100, 0, 1.6), EAST))
    assert until(world, "alighted", 1).vehicle == body and math.dist(place(world, fare), (100, 3)) < 1.5
    until(world, "arrived", 45)
    assert world.agent(fare)["lane"] and math.dist(place(world, fare), (60, 5)) < 3


def test_a_rider_whose_vehicle_goes_is_left_standing_and_only_vehicles_can_be_boarded():
    world = empty_world(crossroads(), sidewalks=True)
    bus, rider, other = put(world, "van", 100, 1.6, EAST), walker(world, 100, 5), walker(world, 150, 5)
    do(world, c.SteerAgents(np.array([bus]), speed=np.zeros(1)))
    world.submit(c.Board([rider], other))
    assert "not a vehicle" in world.step(0)[0].refusal
    do(world, c.Board([rider, bus], bus))
    until(world, "boarded", 10)
    do(world, c.Board([other], bus))
    do(world, c.RemoveAgent(bus))
    world.step(10 * 30)
    assert {(each.kind, each.agent) for each in world.events()} >= {("alighted", rider), ("no_route", other)}
    assert world.agent(rider)["lane"] and not world.agents()["routed"].any()


def test_a_chaser_draws_up_at_a_player_and_stays_and_follows_them_into_a_new_body():
    world = empty_world(grid(4))
    body, car = player(world, 0, 46.6), put(world, "sedan", -100, -133, EAST)
    do(world, c.Chase([car], body))
    for x, z, heading in (0, 46.6, EAST), (-46.6, -90, 0):
        do(world, c.SetBody(1, "base.sedan", (x, 0, z), heading))
        world.step(90 * 30)
        assert math.dist(place(world, car), (x, z)) < 10 and world.agent(car)["speed"] == 0
    assert not [each for each in world.events() if each.kind == "contact"]
    do(world, c.RemoveObserver(1))
    until(world, "no_route", 2)
    world.step(150)
    assert world.agent(car)["speed"] > 1


@pytest.mark.parametrize("kind", ["base.sedan", "base.adult"])
def test_one_who_flees_gets_away_and_one_who_chases_keeps_up(kind):
    world = empty_world(grid(9), sidewalks=True)
    body = player(world, 60, 30)
    quarry, chaser = (do(world, c.SpawnAgent(kind, (x, 2), EAST, keep=True)) for x in (30, 12))
    do(world, c.Flee([quarry], body))
    do(world, c.Chase([chaser], quarry))
    do(world, c.SteerAgents(np.array([chaser]), speed=np.array([18 if "sedan" in kind else 2.0])))
    world.step(80 * 30)
    assert math.dist(place(world, quarry), (60, 30)) > (350 if "sedan" in kind else 100)
    assert math.dist(place(world, quarry), place(world, chaser)) < 45


def test_a_reckless_driver_runs_a_red_light_breaks_the_limit_and_overtakes():
    def drive(**orders):
        world = empty_world(crossroads(900), signals=[light(0, 0)])
        slow, car = put(world, "van", -600, 1.6, EAST), put(world, "sedan", -700, 1.6, EAST)
        do(world, c.MarkAgents([car], **orders))
        do(world, c.SendAgents([car, slow], [(800, 0)]))
        watcher, states = Watcher(world), []
        for _ in range(60):
            watcher.run(1)
            states.append(world.agent(car))
        assert not watcher.faults and bool(world.poses()["show"].max() & Show.BEACON) == orders["beacon"]
        return states[-1]["x"] - world.agent(slow)["x"], max(each["speed"] for each in states)

    (lawful_lead, lawful_speed), (lead, speed) = drive(beacon=True), drive(beacon=False, ignore_rules=True)
    assert lawful_lead < 0 < lead and speed > 1.3 * lawful_speed

    def waits(ignores):
        world = empty_world(crossroads(), signals=[light(0, 0)])
        cars = [put(world, "sedan", -40, 1.6, EAST), put(world, "sedan", -1.6, -40, 0.0)]
        do(world, c.MarkAgents(cars, ignore_rules=ignores))
        world.step(8 * 30)
        return "red light" in [world.agent(car)["waits_for"] for car in cars]

    assert waits(False) and not waits(True)


def busy_game():
    world = world_of(grid(4), classes=("car", "pedestrian"), sidewalks=True, signals=[light(45, 45)])
    body, cars = player(world, 0, 46.6), world.agents(role="car")["id"]
    fare = do(world, c.SpawnAgent("base.adult", (20, 50), keep=True, agent=NAMED))
    for command in (
        c.MarkAgents(cars[:4], True, True, True),
        c.Chase(cars[:2], body),
        c.Flee(cars[2:4], body),
        c.SendAgents(cars[4:6], [(-135, 0), (135, 0)], loop=True),
        c.SendAgents(cars[6:8], [(0, -135)]),
        c.Board([fare], body),
    ):
        do(world, c.command_from_data(c.command_to_data(world.validate(command))))
    return world


@pytest.mark.parametrize("tick", [0, 200, 900])
def test_a_restored_world_carries_out_its_orders_alike(tick):
    world, restored = busy_game(), busy_game()
    world.step(tick)
    restored.step(77)
    restored.restore(copy.deepcopy(world.capture().keyframe()))
    assert restored.hash() == world.hash() and restored.next_named_id == NAMED + 1
    for each, steps in (world, [900]), (restored, [1] * 900):
        each.submit(c.Alight([NAMED]))
        each.submit(c.SendAgents(each.agents(role="car")["id"][9:12], [(45, 0)]))
        for ticks in steps:
            each.step(ticks)
    assert restored.hash() == world.hash()
    restored.restore(World(world.setup).keyframe())
    assert restored.hash() == World(world.setup).hash()


def test_orders_past_a_limit_or_with_wrong_values_change_nothing(monkeypatch):
    world = busy_game()
    before, cars = world.hash(), world.agents(role="car")["id"]
    monkeypatch.setattr(guides, "MAX_GUIDES", 12)
    world.submit(c.SendAgents(cars, [(0, 0)]))
    assert "at most 12 agents" in world.step(0)[0].refusal and world.hash() == before
    for command, words in (
        (c.Chase(cars, "him"), "agent.chase: target: expected"),
        (c.Chase(5, 1), "agents: expected a list"),
        (c.SendAgents(cars, [(0, 0)], loop=True), "at least 2 points"),
        (c.SendAgents(cars, [(0, math.nan)]), r"points\[0\]"),
    ):
        with pytest.raises(CommandError, match=words):
            world.submit(command)


def test_a_search_for_a_place_with_no_way_in_gives_up_early():
    world = empty_world([*grid(40, block=60), road((1300, 0), (1400, 0)), road((1300, 40), (1400, 40))])
    search = world.navigator()._sim.search
    assert world.navigator().route((-1000, 30), (1350, 0)) is None and search["work"] < 3000
    assert world.route((-1170, -1170), (1170, 1170)).length == pytest.approx(4680, rel=0.05)


def test_a_fast_car_slows_to_get_into_the_lane_that_its_exit_needs_two_junctions_on():
    fast = {"subclass": "motorway", "oneway": True, "lanes": 2, "speed": 30}
    ways = [road((a, 0), (b, 0), **fast) for a, b in ((-600, -100), (-100, 0), (0, 25), (25, 400))]
    slips = [((-100, 0), (0, 40)), ((0, 0), (100, 40)), ((25, 0), (125, -40), (400, -40))]
    world = empty_world([*ways, *(road(*each, subclass="motorway_link", oneway=True) for each in slips)])
    car = put(world, "sedan", -115, 1.8, EAST, 20)
    do(world, c.SendAgents([car], [(200, -40)]))
    until(world, "arrived", 60, car)
