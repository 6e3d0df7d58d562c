"""Who may go where: bus lanes, barriers, restrictions along ways, and vehicles of unusual size."""

import numpy as np
import pytest
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.graph import records as r
from lanelife.kernel.world import World
from support.graphs import connectors, graph_of, plain_lanes, points_of
from support.tracks import passing, tracks
from support.worlds import EAST, circle, do, empty_world, follow, put, rail, road, setup_of

SIDES = pytest.mark.parametrize("side", ["right", "left"])
WEST_HALF, EAST_HALF = (-90, -9, -20, 9), (20, -9, 90, 9)


def with_types(setup, **changes):
    """The setup with some fields of its types changed, by their names."""
    types = [evolve(each, **changes.get(each.name.partition(".")[2], {})) for each in setup.catalog.types]
    return evolve(setup, catalog=evolve(setup.catalog, types=tuple(types)))


def busy(ways, seconds=240, types=None, **network):
    """Tracks on a map where buses are common, and so are lorries, which are vans made long."""
    policy = {"car": {"perLaneKm": 14, "far": 500, "keep": 700}}
    setup = setup_of(ways, policy=policy, rate=10, joins="shared-points", inferLights=False, **network)
    return tracks(World(with_types(setup, bus={"weight": 2.0}, van={"length": 8.0}, **types or {})), seconds)


def ladder(**street):
    """Two roads, and a street between them along z = 0."""
    sides = [road((x, -250), (x, 0), (x, 250), subclass="tertiary") for x in (-150, 150)]
    return [*sides, road((-150, 0), (0, 0), (150, 0), **{"subclass": "tertiary"} | street)]


def both_ways(found):
    return set(passing(found, WEST_HALF, EAST_HALF)), set(passing(found, EAST_HALF, WEST_HALF))


@SIDES
def test_a_contraflow_lane_is_for_buses_alone(side):
    east, west = both_ways(busy(ladder(busLanesBackward=[True]), drivingSide=side))
    assert ({"base.sedan", "base.van", "base.bus"} <= east, west) == (True, {"base.bus"})


def test_a_street_for_buses_or_without_them():
    assert both_ways(busy(ladder(buses="only"))) == ({"base.bus"}, {"base.bus"})
    east, west = both_ways(busy(ladder(buses="no")))
    assert "base.van" in east | west and "base.bus" not in east | west


@SIDES
def test_cars_keep_out_of_a_kerbside_bus_lane_and_still_turn_across_it(side):
    kerb = 1 if side == "right" else -1
    lanes = {"subclass": "secondary", "oneway": True, "lanes": 2, "busLanesForward": [False, True][::kerb]}
    ways = [road((-300, 0), (0, 0), (300, 0), **lanes), road((0, 0), (0, 200 * kerb), subclass="tertiary")]
    found = busy(ways, drivingSide=side)
    low, high = sorted((0.8 * kerb, 4 * kerb))
    assert set(passing(found, (-280, low, -20, high)) + passing(found, (20, low, 280, high))) == {"base.bus"}
    assert "base.sedan" in passing(found, (-90, -4, -20, 4), (-4, 60 * kerb - 20, 4, 60 * kerb + 20))


def test_a_road_that_leads_only_into_a_bus_lane_is_no_trap():
    one_way = {"subclass": "tertiary", "oneway": True}
    ways = [
        *ladder()[:2],
        road((-150, 0), (0, 0), **one_way),
        road((0, 0), (150, 0), buses="only", **one_way),
    ]
    assert set(passing(busy(ways), WEST_HALF)) == {"base.bus"}


def test_a_routed_bus_makes_for_a_bus_street_and_a_car_in_the_same_order_does_not():
    ways = [*ladder(buses="only"), road((-150, -250), (150, -250), subclass="tertiary")]
    world = empty_world([*ways, road((-400, -100), (-150, -100), subclass="tertiary")], inferLights=False)
    bus, car = (put(world, kind, x, -98.5, EAST) for kind, x in (("bus", -230), ("sedan", -260)))
    do(world, commands.SteerAgents(np.array([bus, car]), destination=(150, 100)))
    restored = World(world.setup)
    restored.restore(world.keyframe())
    assert restored.hash() == world.hash()
    assert world.route(bus)[:, 2].max() > -5 and world.route(car)[:, 2].min() < -245
    assert any(abs(state["x"]) < 20 and abs(state["z"]) < 5 for state in follow(restored, bus, 60))


def test_a_routed_car_goes_round_a_bus_street():
    ways = [*ladder(buses="only"), road((-150, 250), (150, 250), subclass="tertiary")]
    world = empty_world(ways, inferLights=False)
    states = follow(world, put(world, "sedan", -151.5, -100, 0.0, to=(150, 100)), 90)
    assert [state["z"] > 240 for state in states if abs(state["x"]) < 5][:1] == [True]


@SIDES
@pytest.mark.parametrize("except_buses", [False, True])
def test_a_barrier_turns_traffic_round_and_lets_walkers_by(side, except_buses):
    barrier = {"at": [3, 1], "exceptBuses": except_buses}
    found = busy(
        ladder(), drivingSide=side, barriers=[barrier], sidewalks=True, classes=("car", "pedestrian")
    )
    through = set().union(*both_ways(found)) - {"base.child"}
    assert through == {"base.adult", *["base.bus"] * except_buses}
    assert all("base.sedan" in passing(found, half) for half in (WEST_HALF, EAST_HALF))


def test_a_barrier_by_a_junction_shuts_only_its_own_street_and_a_stray_one_is_named():
    graph = graph_of(ladder(), barriers=[{"at": [-143, 0]}, {"at": [0, 50]}])
    at_junction = [each["turn"] for each in connectors(graph) if points_of(graph, each)["x"][0] < -100]
    assert sorted(at_junction) == [r.STRAIGHT, r.STRAIGHT, r.U_TURN]
    assert graph.unused == ("the barrier at (0, 50) is not used, as it is on no road",)


def test_a_turn_that_is_left_to_buses():
    ways = [
        road((-150, -250), (-150, 0), subclass="tertiary", id="north"),
        road((-150, 0), (-150, 250), subclass="tertiary"),
        *ladder(id="street")[1:],
    ]
    rule = {"kind": "no", "from": "north", "to": "street", "at": [-150, 0], "exceptBuses": True}
    found = busy(ways, 400, restrictions=[rule])
    assert set(passing(found, (-160, -90, -140, -20), WEST_HALF)) == {"base.bus"}


def carriageways(via):
    """Two carriageways and a road across them, which has side streets that join it and leave it."""
    one_way = {"subclass": "tertiary", "oneway": True}
    return [
        road((-300, 60), (0, 60), id="from", **one_way),
        road((0, 60), (300, 60), **one_way),
        *(road(*((0, z) for z in part), id=f"via{number}", **one_way) for number, part in enumerate(via)),
        road((300, 20), (0, 20), **one_way),
        road((0, -20), (300, -20), **one_way),
        road((0, -60), (0, -300), **one_way),
        road((0, -60), (-300, -60), id="to", **one_way),
    ]


@pytest.mark.parametrize(
    ("side", "kind", "via"),
    [
        ("right", "no", [(60, 20), (20, -20), (-20, -60)]),
        ("left", "no", [(60, 20, -20, -60)]),
        ("right", "no", [(60, 40), (40, 20, -20, -40), (-40, -60)]),
        ("left", "only", [(60, 20), (20, -20, -60)]),
    ],
)
def test_a_restriction_is_followed_through_several_junctions(side, kind, via):
    names = [f"via{number}" for number in range(len(via))]
    rule = {"kind": kind, "from": "from", "to": "to", "at": [0, 60], "via": names}
    found = busy(carriageways(via), 500, drivingSide=side, restrictions=[rule])
    start, joining, end = (-200, 55, -30, 65), (30, 15, 200, 25), (-200, -65, -30, -55)
    others = [(30, 55, 200, 65), (30, -25, 200, -15), (-5, -200, 5, -90)]
    assert [bool(passing(found, start, box)) for box in (end, *others)] == [
        kind == "only",
        *[kind == "no"] * 3,
    ]
    assert all(passing(found, joining, box) for box in (end, *others[1:]))


def test_a_lane_whose_only_turn_is_restricted_gets_another():
    ways = carriageways([(60, 20, -20, -60)])
    ways[2] |= {"lanes": 2, "turnLanesForward": ["left", "through"]}
    graph = graph_of(
        ways, restrictions=[{"kind": "no", "from": "from", "to": "to", "at": [0, 60], "via": ["via0"]}]
    )
    across = connectors(graph)
    free = (across["not_from"] == r.NONE) | (across["flags"] & r.MARKS != 0)
    assert not free.all() and set(across["before"][free]) == set(across["before"])


@pytest.mark.parametrize("size", [{"width": 7.0}, {"width": 3.5}, {"length": 60.0}])
def test_an_oversize_type_takes_no_lane_from_the_buses(size):
    usual = setup_of(ladder(), joins="shared-points")
    worlds = World(usual), World(with_types(usual, pickup=size))
    before, after = (world.core.road_network.graph.lanes for world in worlds)
    assert np.array_equal(before["flags"], after["flags"]) and (after["flags"] & r.LARGE).any()


def test_an_oversize_type_keeps_to_the_lanes_that_it_fits():
    ways = ladder(subclass="tertiary", width=6.0)
    ways[:2] = [each | {"width": 8.0, "lanes": 2} for each in ways[:2]]
    setup = setup_of(ways, rate=10, inferLights=False, policy={"car": {"far": 500, "keep": 700}})
    found = tracks(World(with_types(setup, pickup={"width": 3.5, "weight": 3.0}, bus={"weight": 2.0})), 200)
    on_street = set(passing(found, WEST_HALF))
    assert "base.pickup" in dict(found) and "base.pickup" not in on_street and "base.bus" in on_street


@SIDES
@pytest.mark.parametrize("lanes", [1, 2])
def test_a_two_way_tram_line_shares_a_one_way_street(side, lanes):
    line = (-400, 0), (400, 0)
    ways = [road(*line, oneway=True, lanes=lanes), rail(*line, subclass="tram")]
    world = World(setup_of(ways, rate=10, drivingSide=side, joins="shared-points"))
    for heading in (EAST, -EAST):
        do(world, commands.SpawnAgent("base.tram", (-200 * np.sign(heading), 0), heading, 0.0))
    east, west = both_ways(tracks(world, 120))
    assert {"base.sedan", "base.tram"} <= east and west == {"base.tram"}


@SIDES
def test_a_ring_with_no_priority_keeps_moving_when_full(side):
    ring = circle(22)[:: 1 if side == "right" else -1]
    arms = [road(at, (at[0] * 12, at[1] * 12), subclass="tertiary") for at in ring[:16:4]]
    options = {"drivingSide": side, "joins": "shared-points", "policy": {"car": {"perLaneKm": 40}}}
    found = tracks(
        World(setup_of([road(*ring, oneway=True, subclass="tertiary"), *arms], rate=10, **options)), 300
    )
    assert len(passing(found, (-25, -25, 25, 25))) > 60


@SIDES
def test_each_direction_has_its_own_limit_along_ways_that_are_drawn_head_to_head(side):
    ways = [road((0, 0), (100, 0), speed=9, speedBackward=6), road((200, 0), (100, 0), speedForward=4)]
    graph, found = graph_of(ways, drivingSide=side), {}
    for lane in plain_lanes(graph):
        limits = graph.speed_limits[lane["first_limit"] :][: lane["limit_count"]]
        found["east" if points_of(graph, lane)["x"][0] < 50 else "west"] = limits["speed"].tolist()
    assert found == {"east": [9, 11], "west": [4, 6]}
