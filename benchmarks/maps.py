"""Measures baking and loading maps: `python benchmarks/maps.py first-tick|start-up|tile|every-file|borders`.

`first-tick` needs SUMO: `uv sync --group benchmark`.
"""

import time
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from inputs import CITIES, MAPS, PARIS_TILES
from measuring import LANELIFE, audited, measured, output_of, run_in_scratch

from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.lanes import count_lanes
from lanelife.server.baking.formats import is_elevation
from lanelife.server.baking.geometry.bounds import Tile
from lanelife.server.baking.options import BakeOptions
from lanelife.server.baking.pipeline.bake import bake_map
from lanelife.server.hosting.spawn import server_process

PARIS = (8298, 5634)  # the north-west tile of the four, at zoom 14
SMALL = MAPS / "manchester-kingsway.osm"
EACH_FORMAT = (
    *(SMALL.name, "bayreuth-north.osm.bz2", CITIES["portland"].name, "nairobi-roads.geojson"),
    *(PARIS_TILES[0].name, "monaco-protomaps.pmtiles", "half-moon-bay-protomaps.pmtiles"),
)


def first_tick(scratch: Path) -> Iterator[object]:
    measured(*LANELIFE, "run", SMALL, "--ticks", 1, "--bots", 1)  # compiles
    for file in (SMALL, CITIES["portland"], CITIES["porto"]):
        yield file.name, measured(*LANELIFE, "run", file, "--ticks", 1, "--bots", 1)
    from peer_sumo import netconvert_command

    yield "netconvert", measured(*netconvert_command(CITIES["porto"], scratch / "net.xml"))


def start_up(scratch: Path) -> Iterator[object]:
    """The seconds that each command takes to finish, or to begin serving, on each format."""
    network = scratch / "network.json"

    def serving(file: Path) -> float:
        started = time.perf_counter()
        with server_process(file, save=scratch / f"{started}.lanelife"):
            return round(time.perf_counter() - started, 2)

    measured(*LANELIFE, "run", SMALL, "--ticks", 1, "--bots", 1)  # compiles
    serving(SMALL)
    for file in (*(MAPS / name for name in EACH_FORMAT), CITIES["porto"], network):  # that is Porto's
        commands = {"validate": [], "run": ["--ticks", 1, "--bots", 1]}
        commands |= {} if file == network else {"bake": ["--out", network]}
        seconds = {name: measured(*LANELIFE, name, file, *more)["seconds"] for name, more in commands.items()}
        yield file.name, seconds | {"serve": serving(file)}


def graph_cost(tiles: list[Network]) -> dict[str, float]:
    builds = [partial(count_lanes, each) for each in tiles]
    lanes = median(build() for build in builds)
    seconds = median(median(timeit.repeat(build, timer=time.thread_time, number=1)) for build in builds)
    return {"ms": round(1000 * seconds, 1), "lanes": lanes}


def molens_tile() -> Network:
    """A tile like that of Molen's benchmark.

    It has 820 m, 40 streets each way, a railway and 200 footways, whose layout is a guess.
    """
    streets = [np.array([[0, at], [820, at]]) for at in np.linspace(10, 810, 40)]
    ways = [Way("road", line[:, ::turn], subclass="residential") for line in streets for turn in (1, -1)]
    starts = np.random.default_rng(0).uniform(0, 790, (200, 2))
    ways += [Way("path", np.array([start, start + 30]), subclass="footway") for start in starts]
    return Network((*ways, Way("rail", np.array([[0.0, 410], [820, 410]]), subclass="rail")))


def tile(scratch: Path) -> Iterator[object]:
    """Times the lane graph of each tile of central Paris, at the archive's zoom and at Protomaps' finest."""
    for zoom, parts in ((14, 1), (15, 2)):
        places = product(range(2 * parts), repeat=2)
        areas = (Tile(zoom, PARIS[0] * parts + x, PARIS[1] * parts + y).box() for x, y in places)
        tiles = [bake_map(PARIS_TILES, BakeOptions(area=area, scenery=False)) for area in areas]
        yield f"zoom {zoom}", graph_cost(tiles)
    yield "Molen's benchmark tile", graph_cost([molens_tile()])


def every_file(scratch: Path) -> Iterator[object]:
    """Bakes and validates every map, and runs it for a minute.

    Elevation goes with the map of the same town.
    """
    network = scratch / "network.json"
    for file in sorted(set(MAPS.iterdir()) - {MAPS / "README.md"}):
        town = file.name.partition("-")[0]
        source = [next(MAPS.glob(f"{town}*.osm.pbf")), "--heights", file] if is_elevation(file) else [file]
        baked = measured(*LANELIFE, "bake", *source, "--out", network)
        measured(*LANELIFE, "validate", network)
        ran = output_of(*LANELIFE, "run", network, "--bots", 2, "--seconds", 60, "--json")
        yield file.name, {"bake_cpu_seconds": baked["cpu_seconds"], "agents": ran["agents"]}


def borders(scratch: Path) -> Iterator[object]:
    """Counts the cars that cross the borders of the four Paris tiles, which meet at the origin."""
    measured(*LANELIFE, "bake", *PARIS_TILES, "--out", scratch / "paris.json")
    trace = scratch / "trace.csv"
    measured(*LANELIFE, "run", scratch / "paris.json", "--bots", 8, "--seconds", 600, "--trace", trace)
    cars = pd.read_csv(trace, usecols=["id", "class", "x", "z"], dtype={"id": str}).query("`class` == 'car'")
    for across, along, names in (("x", "z", ("north", "south")), ("z", "x", ("west", "east"))):
        crossed = (cars[across] > 0).astype(int).groupby(cars["id"]).diff().abs() == 1
        yield {name: int((crossed & ((cars[along] > 0) == side)).sum()) for side, name in enumerate(names)}
    yield audited(trace)


if __name__ == "__main__":
    run_in_scratch(
        {
            "first-tick": first_tick,
            "start-up": start_up,
            "tile": tile,
            "every-file": every_file,
            "borders": borders,
        }
    )
