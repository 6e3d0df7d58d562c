"""Maps, large and changing: `python benchmarks/maps.py first-tick|edits|crossing|borders [MAPS_FOLDER]`.

`first-tick` needs SUMO: `uv sync --group benchmark`.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import pandas as pd
from attrs import evolve
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from lanelife.clients.library import Client, View
from lanelife.kernel.commands import AddObserver, MoveObservers, SetTile
from lanelife.kernel.documents.network import Network
from lanelife.kernel.documents.schema import unstructure
from lanelife.kernel.views import OBSERVER_POSE
from lanelife.kernel.world import World
from lanelife.server.batch.trace import Trace
from lanelife.server.hosting.spawn import server_process
from lanelife.server.maps import BakeOptions, bake_map
from lanelife.server.maps.polylines import flatten, segment_starts, vertex_numbers
from lanelife.server.maps.streaming.archive import ArchiveTiles
from lanelife.server.maps.streaming.opening import load_streamed
from lanelife.server.maps.streaming.streamer import Streamer
from lanelife.server.saves.opening import new_save
from lanelife.server.worlds import load_setup

LANELIFE = [sys.executable, "-m", "lanelife.server.cli"]
PORTLAND, PORTO = "portland-central.osm.pbf", "porto-metro.osm.pbf"
HALF_MOON_BAY = "half-moon-bay-protomaps.pmtiles"
CROSSING_MINUTES = 30
SAMPLE_HZ = 5
EDITS = 3


def measured(*command: object) -> dict[str, Any]:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    return {"seconds": round(wall, 2), "cpu_seconds": round(cpu, 2), "peak_mb": usage.ru_maxrss >> 10}


def first_tick(maps: Path, scratch: Path) -> Iterator[object]:
    measured(*LANELIFE, "run", maps / "manchester-kingsway.osm", "--ticks", 1, "--bots", 1)  # compiles
    for name in ("manchester-kingsway.osm", PORTLAND, PORTO):
        yield name, measured(*LANELIFE, "run", maps / name, "--ticks", 1, "--bots", 1)
    with osmium.SimpleWriter(scratch / "porto.osm") as writer:  # netconvert reads only XML
        osmium.apply(maps / PORTO, writer)
    netconvert = shutil.which("netconvert", path=Path(sys.executable).parent) or "netconvert"
    yield "netconvert", measured(netconvert, "--osm-files", scratch / "porto.osm", "-o", scratch / "net.xml")


def paris_tiles(maps: Path, scratch: Path) -> list[Network]:
    for file in maps.glob("paris-*.mvt"):
        shutil.copy(file, scratch)
    with closing(ArchiveTiles(scratch)) as source:
        return [source.fetch(name).result() for name in sorted(source.near(np.zeros((1, 2)), 100))]


def edits(maps: Path, scratch: Path) -> Iterator[object]:
    tiles = [evolve(tile, buildings=(), areas=()) for tile in paris_tiles(maps, scratch)]
    empty = load_setup(maps / "manchester-kingsway.osm")
    world, costs = World(evolve(empty, network=evolve(empty.network, ways=(), restrictions=()))), []
    for tile in tiles * 2:
        started = time.process_time()
        world.prepare(SetTile("tile", tile))
        costs.append(time.process_time() - started)
    yield "ms to build the lanes of a Paris tile, 1,610 m wide", round(1000 * statistics.median(costs))
    roads = [{"add": [{"class": "road", "points": [[0, 30 * n], [400, 30 * n]]}]} for n in range(EDITS)]
    yield "a road in Porto", late_ticks(maps / PORTO, "network.edit", roads)
    payloads = [{"tile": str(number), "network": unstructure(tile)} for number, tile in enumerate(tiles)]
    yield "Paris tiles", late_ticks(maps / "manchester-kingsway.osm", "network.tile", payloads)


def late_ticks(world: Path, command: str, payloads: list[dict[str, Any]]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
        print("limits.messageBytes = 1000000", file=config, flush=True)
        with (
            server_process(world, arguments=["--config", config.name], stderr=subprocess.DEVNULL) as server,
            Client(server.invite, view=View(map_reach=800)) as admin,
        ):
            admin.wait(timeout=60)
            time.sleep(2)
            before, started = admin.wait(admin.query("status")), time.perf_counter()
            for payload in payloads:
                admin.wait(admin.command(command, payload), timeout=300)
            seconds, after = (
                (time.perf_counter() - started) / len(payloads),
                admin.wait(admin.query("status")),
            )
    counts = {key: after[key] - before[key] for key in ("beats", "late_beats", "lateness_seconds")}
    return counts | {"seconds_each": round(seconds, 2)}


def coast_road(network: Network) -> Any:
    """The shortest way from the north end of the trunk roads to their south end."""
    points, owners = flatten([way.points for way in network.ways if way.way_class == "road"])
    numbers, starts = vertex_numbers(points), segment_starts(owners)
    places, lengths = points[np.unique(numbers, return_index=True)[1]], np.hypot(*np.diff(points, axis=0).T)
    graph = sparse.csr_matrix((lengths[starts], (numbers[starts], numbers[starts + 1])), (len(places),) * 2)
    trunk = np.concatenate([way.points for way in network.ways if way.subclass == "trunk"])
    first, last = (
        np.hypot(*(places - trunk[pick(trunk[:, 1])]).T).argmin() for pick in (np.argmin, np.argmax)
    )
    previous, route = shortest_path(graph, directed=False, indices=first, return_predecessors=True)[1], [last]
    while route[-1] != first:
        route.append(previous[route[-1]])
    return places[route]


def poses_along(route: Any, share: float) -> Any:
    """Two players, from opposite ends."""
    along = np.r_[0, np.hypot(*np.diff(route, axis=0).T).cumsum()]
    at, ahead = (
        np.array([np.interp(along[-1] * np.array([s, 1 - s]), along, column) for column in route.T])
        for s in (share, share + 1e-3)
    )
    poses = np.zeros(2, OBSERVER_POSE)
    poses["observer"], (poses["x"], poses["z"]), poses["heading"] = (1, 2), at, np.arctan2(*(ahead - at))
    return poses


def resident_mb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def crossing(maps: Path, scratch: Path) -> Iterator[object]:
    archive, save, seconds = maps / HALF_MOON_BAY, scratch / "save.lanelife", 60 * CROSSING_MINUTES
    route, (setup, source) = coast_road(bake_map(archive, BakeOptions(scenery=False))), load_streamed(archive)
    with (
        closing(source),
        new_save(save, setup, archive) as (world, recorder),
        (scratch / "trace.csv").open("wb") as out,
    ):
        streamer, trace = Streamer(source), Trace(out, world)
        for pose in poses_along(route, 0):
            world.submit(AddObserver(int(pose["observer"]), (pose["x"], 0, pose["z"]), pose["heading"]))
        world.step(0)
        for sample in range(seconds * SAMPLE_HZ):
            for command in streamer.catch_up(world) if sample % SAMPLE_HZ == 0 else ():
                world.submit(command)
                world.step(0)
            world.submit(MoveObservers(poses_along(route, sample / SAMPLE_HZ / seconds)))
            world.step(world.tick_rate // SAMPLE_HZ)
            recorder.keep_up()
            trace.note(world.events())
            trace.sample()
            if (sample + 1) % (300 * SAMPLE_HZ) == 0:
                yield {
                    "minute": world.tick / world.tick_rate / 60,
                    "tiles": len(world.tiles),
                    "mb": resident_mb(),
                }
        trace.flush()
        last_hash = world.hash()
    yield world.stats()["removed"], {"save_mb": save.stat().st_size >> 20}
    yield audit(maps, scratch / "trace.csv")
    replayed = json.loads(subprocess.check_output([*LANELIFE, "replay", save, "--verify", "--json"]))
    yield "the replay ends on the same hash", replayed["hash"] == last_hash


def audit(maps: Path, trace: Path) -> dict[str, Any]:
    return json.loads(subprocess.check_output([sys.executable, maps.parent / "tools/audit_trace.py", trace]))


def borders(maps: Path, scratch: Path) -> Iterator[object]:
    """The four Paris tiles meet at the origin."""
    measured(*LANELIFE, "bake", *sorted(maps.glob("paris-*.mvt")), "--out", scratch / "paris.json")
    trace = scratch / "trace.csv"
    measured(*LANELIFE, "run", scratch / "paris.json", "--bots", 8, "--seconds", 600, "--trace", trace)
    cars = pd.read_csv(trace, usecols=["id", "class", "x", "z"], dtype={"id": str}).query("`class` == 'car'")
    for across, along, names in (("x", "z", ("north", "south")), ("z", "x", ("west", "east"))):
        crossed = (cars[across] > 0).astype(int).groupby(cars["id"]).diff().abs() == 1
        yield {name: int((crossed & ((cars[along] > 0) == side)).sum()) for side, name in enumerate(names)}
    yield audit(maps, trace)


if __name__ == "__main__":
    job = {"first-tick": first_tick, "edits": edits, "crossing": crossing, "borders": borders}[sys.argv[1]]
    folder = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parents[2] / "shared/maps"
    with tempfile.TemporaryDirectory() as temporary:
        for result in job(folder, Path(temporary)):
            print(json.dumps(result), flush=True)
