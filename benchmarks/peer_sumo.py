"""Measures SUMO on a map, with a given number of cars that drive at random, as ours do."""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import libsumo
import osmium

STEP_SECONDS = 0.033
WARM_STEPS, TIMED_STEPS = 180, 90
ROUTE_EDGES, SHORTEST_ROUTE = 40, 8


def netconvert_command(map_file: Path, out: Path) -> list[str | Path]:
    """The command that makes SUMO's network of a map. It reads only XML, which is written beside `out`."""
    with osmium.SimpleWriter(xml := out.with_name("map.osm")) as writer:
        osmium.apply(map_file, writer)
    program = shutil.which("netconvert", path=Path(sys.executable).parent) or "netconvert"
    return [program, "--osm-files", xml, "-o", out]


def sumo_network(map_file: Path, folder: Path) -> Path:
    options = [
        "--keep-edges.by-vclass",
        "passenger",
        "--geometry.remove",
        "--junctions.join",
        "--tls.guess-signals",
    ]
    out = folder / "map.net.xml"
    subprocess.run([*netconvert_command(map_file, out), *options], check=True, capture_output=True)
    return out


def _add_cars(count: int) -> None:
    rng, following = random.Random(0), {}
    for lane in libsumo.lane.getIDList():
        if not lane.startswith(":") and "passenger" not in libsumo.lane.getDisallowed(lane):
            onward = (libsumo.lane.getEdgeID(link[0]) for link in libsumo.lane.getLinks(lane))
            following.setdefault(libsumo.lane.getEdgeID(lane), []).extend(onward)
    edges, added = sorted(following), 0
    lengths = [libsumo.lane.getLength(f"{edge}_0") for edge in edges]
    for edge in rng.choices(edges, lengths, k=3 * count):
        route = [edge]
        while len(route) < ROUTE_EDGES and following.get(route[-1]):
            route.append(rng.choice(following[route[-1]]))
        if len(route) >= SHORTEST_ROUTE and added < count:
            libsumo.route.add(str(added), route)
            libsumo.vehicle.add(
                str(added), str(added), departPos="random_free", departLane="best", departSpeed="max"
            )
            added += 1


def sumo_ns(map_file: Path, cars: int) -> tuple[float, int]:
    """CPU nanoseconds per car and step, and the cars that were on the road."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["--no-step-log", "--no-warnings", "--ignore-route-errors", "--max-depart-delay", "5"]
        libsumo.start(
            [
                "sumo",
                "-n",
                str(sumo_network(map_file, Path(folder))),
                "--step-length",
                str(STEP_SECONDS),
                *quiet,
            ]
        )
        _add_cars(cars)
        libsumo.simulationStep(WARM_STEPS * STEP_SECONDS)
        running, start = libsumo.vehicle.getIDCount(), time.process_time()
        for _ in range(TIMED_STEPS):
            libsumo.simulationStep()
        spent, running = time.process_time() - start, (running + libsumo.vehicle.getIDCount()) // 2
        libsumo.close()
    return spent * 1e9 / (running * TIMED_STEPS), running
