"""Runs the same trips across a city through Lanelife and through SUMO, and compares how they fare.

uv run --group benchmark python benchmarks/trips.py [helsinki portland]

Our demand offers cars at the map's edge, between the roads that both networks connect. SUMO is then offered
the same cars at the same seconds. Those of the first half of the run are scored, from when they were offered.
"""

import math
import tempfile
import time
from collections import defaultdict, deque
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import libsumo
import numpy as np
import pyproj
import sumolib
from attrs import evolve
from inputs import CITIES
from measuring import Figures, run_named
from peer_sumo import sumo_network

from lanelife.kernel.lowlevel import tables_of
from lanelife.kernel.scenes import Demand, Entry
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World
from lanelife.server.worlds import load_setup

SECONDS, TICK_RATE, SUMO_STEP = 1800, 10, 0.5
CARS_AN_HOUR = {"helsinki": (1500, 3000), "portland": (4000, 8000)}
SAME_PLACE, AT_THE_EXIT, NO_CAP = 15.0, 50.0, 150

Place = tuple[float, float]


class Trip(NamedTuple):
    offered: int
    start: Place
    end: Place


def _sumo_edges(setup: Setup, net: Any, places: list[Place], are_exits: bool) -> dict[Place, Any]:
    """SUMO's road that starts, or ends, at each of these places, where it has one."""
    project, found = pyproj.Proj(setup.network.projection), {}
    for x, z in places:
        at = net.convertLonLat2XY(*project(x, -z, inverse=True))
        apart = {edge: math.dist(edge.getShape()[-are_exits], at) for edge in net.getEdges()}
        if apart[nearest := min(apart, key=apart.__getitem__)] < SAME_PLACE:
            found[x, z] = nearest
    return found


def _ours(setup: Setup, pairs: dict[Place, list[Place]], hourly: int) -> tuple[dict[int, Trip], Figures]:
    entries = tuple(Entry(start, hourly / 3600 / len(pairs), tuple(ends)) for start, ends in pairs.items())
    world = World(evolve(setup, demand=Demand(entries=entries, max_per_lane_km=NO_CAP)))
    sim, starts = tables_of(world), [tuple(entry["at"]) for entry in world.demand()["entries"]]
    start_of = dict(zip(sim.entries["key"].tolist(), starts, strict=True))
    queues, trips, arrivals = defaultdict[Place, deque[int]](deque), dict[int, Trip](), {}
    offered, before, spent = np.zeros(len(starts), int), dict[int, Place](), 0.0
    for second in range(SECONDS):
        spent -= time.process_time()
        world.step(TICK_RATE)
        spent += time.process_time()
        for row in np.repeat(np.arange(len(starts)), sim.entries["waiting"] + sim.entries["sent"] - offered):
            queues[starts[row]].append(second)
            offered[row] += 1
        poses = np.sort(world.poses(), order="id")
        now = {car: (x, z) for car, x, z in poses[["id", "x", "z"]].tolist()}
        for agent in sim.agents[poses["slot"][[car not in trips for car in now]]]:
            start, goal = start_of[agent["trip_entry"]], world.route(int(agent["id"]))[-1][::2]
            end = min(pairs[start], key=partial(math.dist, goal))
            trips[agent["id"]] = Trip(queues[start].popleft(), start, end)
        for car in before.keys() - now.keys():
            if math.dist(before[car], trips[car].end) < AT_THE_EXIT:
                arrivals[car] = second
        before = now
    left_outside = sum(second < SECONDS / 2 for queue in queues.values() for second in queue)
    more = {"never entered": left_outside, "wrong exit": world.metrics()["abandoned"]}
    return trips, _score(trips, arrivals, spent) | more


def _sumo(network: Path, trips: dict[int, Trip], starts: dict[Place, Any], ends: dict[Place, Any]) -> Figures:
    quiet = ["--no-step-log", "--no-warnings"]
    libsumo.start(["sumo", "-n", str(network), "--step-length", str(SUMO_STEP), *quiet])
    for car, trip in sorted(trips.items(), key=lambda item: item[1].offered):
        route = libsumo.simulation.findRoute(starts[trip.start].getID(), ends[trip.end].getID())
        libsumo.route.add(str(car), route.edges)
        libsumo.vehicle.add(
            str(car), str(car), depart=str(trip.offered), departLane="best", departSpeed="max"
        )
    arrivals, teleported, started = {}, set(), time.process_time()
    while libsumo.simulation.getTime() < SECONDS:
        libsumo.simulationStep()
        arrivals |= dict.fromkeys(
            map(int, libsumo.simulation.getArrivedIDList()), libsumo.simulation.getTime()
        )
        teleported.update(libsumo.simulation.getStartingTeleportIDList())
    spent = time.process_time() - started
    libsumo.close()
    return _score(trips, arrivals, spent) | {"teleported": len(teleported)}


def _score(trips: dict[int, Trip], arrivals: dict[int, Any], cpu_seconds: float) -> Figures:
    scored = [car for car, trip in trips.items() if trip.offered < SECONDS / 2]
    times = [arrivals[car] - trips[car].offered for car in scored if car in arrivals]
    return {
        "trips": len(scored),
        "arrived": round(len(times) / len(scored), 3),
        "mean seconds": round(np.mean(times)),
        "95th percentile": round(np.percentile(times, 95)),
        "cpu seconds": round(cpu_seconds, 2),
    }


def compare(city: str) -> Figures:
    setup = evolve(load_setup(CITIES[city]), tick_rate=TICK_RATE, observers=())
    world = World(evolve(setup, demand=Demand(rate=0.01)))
    edge_of_map = world.demand()
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        net = sumolib.net.readNet(str(network := sumo_network(CITIES[city], Path(folder))))
        starts = _sumo_edges(setup, net, [tuple(entry["at"]) for entry in edge_of_map["entries"]], False)
        ends = _sumo_edges(setup, net, list(map(tuple, edge_of_map["exits"])), True)
        pairs = {}
        for start, edge in starts.items():
            reached = net.getReachable(edge, "passenger")
            apart = [end for end in ends if math.dist(start, end) > 4 * AT_THE_EXIT]
            if usable := [end for end in apart if ends[end] in reached and world.route(start, end)]:
                pairs[start] = usable
        for hourly in CARS_AN_HOUR[city]:
            trips, ours = _ours(setup, pairs, hourly)
            found[hourly] = {"entries": len(pairs), "ours": ours, "sumo": _sumo(network, trips, starts, ends)}
    return found


if __name__ == "__main__":
    run_named({city: partial(compare, city) for city in CARS_AN_HOUR})
