"""Measures the kernel's CPU time per agent and tick, and SUMO's on the same maps with as many cars.

uv run --group benchmark python benchmarks/traffic.py [metro molen helsinki portland porto steady scaling
threads start-up]
"""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial

from attrs import evolve
from inputs import CITIES, DENSE, MAPS, SHARED, bundled
from measuring import LANELIFE, Figures, cpu_seconds, measured, run_named, yard_ns

from lanelife.kernel.bots import Bots
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup
from lanelife.server.threads import Threads
from lanelife.server.worlds import load_setup

SCALES = {"portland": (4, 12, 36), "porto": (4, 14, 46, 150, 480, 1000)}  # bots
STEADY = {"harrisburg": 300, "helsinki": 200, "monaco": 200, "portland": 200, "porto": 300}
CROSSROADS = SHARED / "documents" / "molen-crossroads.scene.json"


def figures(agents: int, nanoseconds: float) -> Figures:
    return {"agents": agents, "ns": round(nanoseconds, 1), "yards": round(nanoseconds / yard_ns(), 1)}


def cost(world: World, run: Callable[[], object]) -> Figures:
    steps, spent, stats = world.stats()["agent_steps"], cpu_seconds(run), world.stats()
    return figures(sum(stats["agents"].values()), spent * 1e9 / (stats["agent_steps"] - steps))


def metro() -> Figures:
    world = World(load_setup(bundled("metro")))
    world.step(300 * world.tick_rate)
    return cost(world, lambda: world.step(3600 * world.tick_rate))


def molen() -> Figures:
    """Times Molen's benchmark scene, with one call of `step()` a tick."""
    ways: list[dict[str, object]] = [
        {"class": "rail", "subclass": "rail", "points": [[-1000, 50], [1000, 50]]}
    ]
    for index, at in enumerate(range(-1000, 1001, 100)):
        for points in ([[-1000, at], [1000, at]], [[at, -1000], [at, 1000]]):
            ways.append(
                {"class": "road", "subclass": "residential" if index % 4 else "secondary", "points": points}
            )
    rings = {
        "car": (0, 700, 900, 40, 300),
        "pedestrian": (0, 250, 400, 40, 60),
        "train": (0, 1000, 2000, 5, 2),
        "aircraft": (500, 4000, 5000, 0, 4),
    }
    policy = {
        name: dict(zip(("near", "far", "keep", "perLaneKm", "max"), ring, strict=True))
        for name, ring in rings.items()
    }
    ambient = {
        "network": {"format": "molen/transport-network@1", "ways": ways, "sidewalks": True},
        "classes": list(rings),
        "policy": policy | {"spawnBudget": 40},
    }
    eye = {"components": {"transform": {"pos": [0, 0, 0]}, "ambientObserver": {}}}
    world = World(
        scene_setup(
            {"format": "molen/scene@3", "name": "m", "tickRate": 60, "ambient": ambient, "entities": [eye]}
        )
    )
    world.step(600)
    return cost(world, lambda: [world.step() for _ in range(6000)])


def city(name: str, bots: int, seconds: int) -> Figures:
    """Times the whole of `lanelife run`, with its start-up and its map, and SUMO beside it."""
    from peer_sumo import sumo_ns

    measured(*LANELIFE, "run", CROSSROADS, "--ticks", 30, "--bots", 2)  # compiles
    run = measured(*LANELIFE, "run", CITIES[name], "--bots", bots, "--seconds", seconds, "--json", reads=True)
    agents, ours = run["output"]["agents"], run["cpu_seconds"] * 1e9 / run["output"]["agent_steps"]
    theirs, cars = sumo_ns(CITIES[name], agents["car"])
    return {
        "ours": figures(sum(agents.values()), ours) | {"cars": agents["car"], "peak_mb": run["peak_mb"]},
        "sumo": figures(cars, theirs),
        "ratio": round(theirs / ours),
    }


def toured(setup: Setup, bots: int) -> Figures:
    """The steady cost of ticks, spawning and bots."""
    world = World(setup)
    tourists = Bots(world, bots, False, 0.0)

    def run(seconds: int) -> None:
        for _ in range(seconds * world.tick_rate // tourists.period):
            tourists.report()
            world.step(tourists.period)

    run(10)
    return cost(world, lambda: run(30))


def steady() -> Figures:
    """The cost of a city at the default policy, once it has started."""
    return {name: toured(load_setup(next(MAPS.glob(f"{name}*.osm*"))), bots) for name, bots in STEADY.items()}


def threads(name: str = "porto", bots: int = 500) -> Figures:
    """A steady tick's milliseconds by the clock, on one thread and on two, by turns."""
    world = World(load_setup(CITIES[name], policy=DENSE))
    tourists, found = Bots(world, bots, False, 0.0), {1: [], 2: []}
    for count in (1, 2) * 5:
        world.lend_cores(Threads(count))
        began, first = time.perf_counter(), world.tick
        for _ in range(4 * world.tick_rate // tourists.period):
            tourists.report()
            world.step(tourists.period)
        found[count].append((time.perf_counter() - began) * 1000 / (world.tick - first))
    one, two = (statistics.median(each[1:]) for each in found.values())
    return {
        "agents": sum(world.stats()["agents"].values()),
        "ms": [round(one, 2), round(two, 2)],
        "ratio": round(one / two, 2),
    }


def scaling() -> Figures:
    found = {}
    for name, crowds in SCALES.items():
        setup = load_setup(CITIES[name])
        dense = evolve(setup, policy=setup.policy.patched(DENSE))
        found[name] = [toured(dense, bots) for bots in crowds]
    return found


def start_up() -> Figures:
    """Times start-up by the clock. The server's compile is that of `demo`, on an empty cache of its own."""
    first_tick = (*LANELIFE, "run", CROSSROADS, "--ticks", 1)
    commands = {"help": (*LANELIFE, "--help"), "first tick": first_tick}
    found = {name: sorted(measured(*each)["seconds"] for _ in range(5))[2] for name, each in commands.items()}
    for name, command in (("run", first_tick), ("server", (*LANELIFE, "demo", "--headless", "--seconds", 1))):
        with tempfile.TemporaryDirectory() as empty:
            cold = measured(*command, env=os.environ | {"LANELIFE_CACHE": empty})
        found[f"first compile, {name}"] = cold["seconds"]
    return found


JOBS: dict[str, Callable[[], Figures]] = {
    "metro": metro,
    "molen": molen,
    "helsinki": partial(city, "helsinki", 8, 3600),
    "portland": partial(city, "portland", 16, 1200),
    "porto": partial(city, "porto", 500, 300),
    "steady": steady,
    "scaling": scaling,
    "threads": threads,
    "start-up": start_up,
}

if __name__ == "__main__":
    print("yard", json.dumps({"ns": yard_ns()}), flush=True)
    run_named(JOBS)
