from collections import defaultdict

import numpy as np
import osmium
import pytest
import shapely

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Way
from lanelife.kernel.errors import DocumentError
from lanelife.kernel.views import State
from lanelife.kernel.world import World
from lanelife.server.baking.geometry.projection import Projection
from lanelife.server.worlds import load_setup
from support.shared import shared_file
from support.worlds import EAST, do, empty_world, grid, put, rail, road, setup_of

RATE = 10
CITY = {"people": {"enabled": True}, "transit": {"enabled": True, "headwaySeconds": 40}}
SQUARE = [[-150, -50], [50, -50], [50, 150], [-50, 150], [-50, 50], [-150, 50], [-150, -50]]


def station(x, z, kind="bus"):
    return {"id": f"{x} {z}", "kind": kind, "at": [x, z], "dwell": 3}


def watch(world, seconds):
    """For each vehicle and line that it served, its places at each second and those where it dwelt."""
    places, halts = defaultdict(list), defaultdict(list)
    for _ in range(seconds):
        world.step(world.tick_rate)
        rows = world.agents()
        for row in rows[rows["line"] >= 0]:
            if row["consist"] in (0, row["id"]):
                key, at = (row["id"], row["line"]), (row["x"], row["z"])
                places[key].append(at)
                if row["state"] == State.DWELL and at not in (places[key][0], *halts[key][-1:]):
                    halts[key].append(at)
    return places, halts


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("has_points", [True, False])
def test_a_bus_goes_round_its_line_and_halts_only_at_its_stops(side, has_points):
    kerb = 7 if side == "right" else -7
    stops = [(-100, -50 + kerb), (0, -50 + kerb), (50 - kerb, 100), (0, 150 - kerb), (-100, 50 - kerb)]
    course = {"points": [[-120, -50], *SQUARE[1:], [-120, -50]]} if has_points else {}
    line = {"id": "ring", "kind": "bus", "ref": "4", "stops": [*stops, stops[0]], **course}
    stations = [station(*at) for at in (*stops, (50 - kerb, 0))]
    ways = grid(6, 100, subclass="primary", lanes=4, width=13)
    world = empty_world(ways, rate=RATE, policy=CITY, lines=[line], stations=stations, drivingSide=side)
    bus = put(world, "bus", -125, -50 + kerb / 2, EAST)
    places, halts = watch(world, 600)
    assert list(places) == [(bus, 0)] and len(places[bus, 0]) == 600
    assert world.agent(bus)["line"] == "ring"
    nearest = [int(np.hypot(*np.subtract(stops, at).T).argmin()) for at in halts[bus, 0]]
    assert len(nearest) > 10 and nearest == [each % 5 for each in range(len(nearest))]
    assert shapely.distance(shapely.points(halts[bus, 0]), shapely.multipoints(stops)).max() < 8
    if has_points:
        assert shapely.distance(shapely.points(places[bus, 0]), shapely.LineString(SQUARE)).max() < 12


def test_a_bus_keeps_its_line_through_an_edit_and_leaves_it_for_an_order():
    lines = [
        {"id": name, "kind": "bus", "ref": name, "points": [[-120, -50], *SQUARE[1:], [-120, -50]]}
        for name in "abcdef"
    ]
    world = empty_world(grid(6, 100, subclass="tertiary"), rate=RATE, policy=CITY, lines=lines)
    buses = [put(world, "bus", x, -48, EAST) for x in (-125, -85, -20)]
    world.step(5 * RATE)
    before = world.agents(ids=buses)["line"].tolist()
    do(world, commands.EditWays(add=(Way("road", np.array([[0.0, -50], [0, 150]])),)))
    world.step(100 * RATE)
    assert world.agents(ids=buses)["line"].tolist() == before and min(before) >= 0
    do(world, commands.SendAgents(np.array(buses[:1]), np.array([[200.0, -200.0]])))
    world.step(RATE)
    assert world.agent(buses[0])["line"] is None


def bus_street(**options):
    policy = CITY | options.pop("policy", {})
    return World(
        setup_of(
            [road((-600, 0), (600, 0), subclass="tertiary")],
            classes=["car", "pedestrian"],
            density={"car": 2, "pedestrian": 40},
            stations=[station(0, 4), station(40, -4)],
            **{"watch": (0, 20), "rate": RATE, "policy": policy, "sidewalks": True} | options,
        )
    )


@pytest.mark.parametrize("side", ["right", "left"])
def test_with_no_lines_buses_are_sent_to_stops_and_people_board_from_the_kerb(side):
    world, counts, before = bus_street(drivingSide=side), defaultdict(int), None
    for _ in range(300 * RATE):
        world.step()
        now = world.agents()
        for event in (each for each in world.events() if each.reason == "board"):
            rows = now if event.kind == "spawn" else before
            walker, standing = (
                rows[rows["id"] == event.agent][0],
                rows[(rows["length"] == 12) & (rows["speed"] == 0)],
            )
            outside = (walker["z"] - standing["z"]) * np.sign(standing["z"])
            assert ((abs(standing["x"] - walker["x"]) < 6) & (outside > 1.4) & (outside < 2)).any()
            counts[event.kind] += 1
        before = now
    assert counts["spawn"] >= 5 and counts["remove"] >= 5


def test_a_bus_leaves_though_people_keep_coming_to_its_stop():
    world, stood, longest = bus_street(), {}, 0
    world.set_policy({"pedestrian": {"near": 0, "perLaneKm": 150, "max": 500}, "forwardConeReach": 0})
    for _ in range(600):
        world.step(RATE)
        rows = world.agents()
        stood = {
            bus: stood.get(bus, 0) + 1 for bus in rows["id"][(rows["length"] == 12) & (rows["speed"] == 0)]
        }
        longest = max([longest, *stood.values()])
    assert 16 < longest < 45 and world.stats()["removed"]["board"] > 50


def test_a_keyframe_carries_errands_and_lines():
    lines = [{"id": "1", "kind": "bus", "points": [[-600, 0], [600, 0]]}]
    houses = [{"outline": [[-100, 9], [100, 9], [100, 20], [-100, 20]]}]
    world, twin = (bus_street(lines=lines, buildings=houses) for _ in range(2))
    for _ in range(6):
        world.step(170)
        twin.restore(world.keyframe())
        assert world.step(200) == twin.step(200) and world.hash() == twin.hash()
    assert world.stats()["removed"]["board"] and world.stats()["removed"]["door"]


@pytest.mark.parametrize(
    ("transit", "trams"), [({"maxTrams": 4}, 3), ({"maxTrams": 0}, 0), ({"enabled": False}, 0)]
)
def test_trams_have_a_cap_of_their_own(transit, trams):
    tracks = [rail((-1100, z), (1100, z), subclass="tram", oneway=True) for z in (200, 300, 400)]
    tracks += [rail((-1100, -z), (1100, -z), oneway=True) for z in (200, 300, 400)]
    policy = {"transit": {"enabled": True} | transit, "train": {"max": 2, "perLaneKm": 2}}
    world = World(setup_of(tracks, classes=["train"], rate=RATE, policy=policy))
    world.step(20 * RATE)
    types = defaultdict(int, world.stats()["types"])
    assert types["base.tram"] + types["base.train"] == 2 + trams
    assert "enabled" in transit or types["base.tram"] == trams


def test_a_line_needs_points_or_two_stops():
    with pytest.raises(DocumentError, match=r"lines\[0\].stops: expected at least 2 stops"):
        empty_world(grid(2), lines=[{"id": "1", "kind": "bus", "stops": [[0, 0]]}])


def mapped_routes(file, projection):
    """Each route relation's ways as one geometry, and its stops, read apart from the baker."""
    nodes, ways, routes = {}, {}, {}
    for item in osmium.FileProcessor(file):
        if item.is_node():
            nodes[item.id] = item.lon, item.lat
        elif item.is_way():
            ways[item.id] = [node.ref for node in item.nodes]
        elif item.tags.get("route") in ("bus", "tram", "subway"):
            routes[str(item.id)] = [(member.type, member.ref) for member in item.members]

    def placed(refs):
        return projection.place(np.reshape([nodes[ref] for ref in refs if ref in nodes], (-1, 2)))

    def read(name):
        parts = [placed(ways.get(ref, ())) for kind, ref in routes[name] if kind == "w"]
        course = shapely.MultiLineString([part for part in parts if len(part) > 1])
        return course, shapely.points(placed(ref for kind, ref in routes[name] if kind == "n"))

    return read


def test_helsinkis_trams_and_buses_follow_their_relations_stop_by_stop():
    world = World(load_setup(file := shared_file("maps/helsinki-centre.osm.pbf")))
    read = mapped_routes(file, Projection.of(world.network))
    rings = {"car": {"far": 900, "max": 150}, "pedestrian": {"far": 900, "max": 10}}
    do(world, commands.AddObserver(1, (0, 0, -200), policy=rings))
    places, halts = watch(world, 300)
    passed, served, samples = defaultdict(int), defaultdict(int), defaultdict(list)
    for (vehicle, index), trail in places.items():
        line = world.network.lines[index]
        if line.kind == "train" or len(set(trail)) < 10:
            continue
        (course, stops), dwelt = (
            read(line.id.partition("#")[0]),
            shapely.points(np.reshape(halts[vehicle, index], (-1, 2))),
        )
        trail = shapely.points(trail)
        # The first and last lanes of a line may reach beyond its ways.
        off = shapely.distance(trail, course)
        on = np.flatnonzero(off < 4)
        assert not len(on) or off[on[0] : on[-1] + 1].max() < 12, line.id
        samples[line.kind] += off.tolist()
        if len(stops) and len(dwelt) and line.stops:
            assert shapely.distance(dwelt, shapely.multipoints(stops)).max() < 55, line.id
        for stop in stops:
            away = shapely.distance(trail, stop)
            if away.min() < 15 and min(away[0], away[-1]) > 40:
                passed[line.kind] += 1
                served[line.kind] += shapely.distance(dwelt, stop).min(initial=np.inf) < 55
    for kind in ("bus", "tram"):
        assert np.mean(np.array(samples[kind]) < 8) > 0.9
        assert served[kind] >= max(8, 0.9 * passed[kind])
