"""The kernel's cost per agent and tick, in yards, and SUMO's on the same maps.

uv run --group benchmark python benchmarks/traffic.py [metro molen helsinki portland porto scaling]
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from attrs import evolve
from yard import SHARED, yard_ns

from lanelife.kernel.documents.setup import Setup
from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup
from lanelife.server.batch.bots import Bots
from lanelife.server.worlds import load_setup

MAPS = {"helsinki": "helsinki-centre", "portland": "portland-central", "porto": "porto-metro"}
YARD = cache(yard_ns)


def map_file(name: str) -> Path:
    return SHARED / "maps" / f"{MAPS[name]}.osm.pbf"


@cache
def map_setup(name: str) -> Setup:
    return load_setup(map_file(name))


def cost(world: World, run: Callable[[], object]) -> float:
    steps, start = world.stats()["agent_steps"], time.process_time()
    run()
    spent = time.process_time() - start
    return spent * 1e9 / (world.stats()["agent_steps"] - steps)


def show(label: str, agents: int, nanoseconds: float, more: str = "") -> None:
    print(
        f"{label:<34}{agents:>8,} agents{nanoseconds:>9.0f} ns{nanoseconds / YARD():>8.1f} yards  {more}",
        flush=True,
    )


def population(world: World) -> int:
    return sum(world.stats()["agents"].values())


def metro() -> None:
    world = World(load_setup(Path(__file__).parents[1] / "configs" / "metro.json"))
    world.step(300 * world.tick_rate)
    nanoseconds = cost(world, lambda: world.step(3600 * world.tick_rate))
    show("metro, 5 Hz", population(world), nanoseconds)


def molen() -> None:
    """Molen's benchmark scene, one call of `step()` a tick."""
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
    nanoseconds = cost(world, lambda: [world.step() for _ in range(6000)])
    show(
        "Molen's scene, step() from Python",
        population(world),
        nanoseconds,
        f"{nanoseconds * population(world) / 1e6:.3f} ms a tick",
    )


def toured(setup: Setup, bots: int, seconds: int) -> tuple[World, float]:
    """As `run` does it, with spawning and bots counted in."""
    world = World(setup)
    tourists = Bots(world, bots, False, 0.0)

    def run(seconds: int) -> None:
        for _ in range(seconds * world.tick_rate // tourists.period):
            tourists.report()
            world.step(tourists.period)

    run(10)
    return world, cost(world, lambda: run(seconds))


def city(name: str, bots: int, seconds: int) -> None:
    world, ours = toured(map_setup(name), bots, seconds)
    show(f"{name}, {bots} bots, 30 Hz", population(world), ours)
    if "--no-sumo" not in sys.argv:
        from peer_sumo import sumo_ns

        theirs, cars = sumo_ns(map_file(name), world.stats()["agents"]["car"])
        show(f"SUMO on {name}", cars, theirs, f"{theirs / ours:.0f} times ours")


def scaling() -> None:
    porto = map_setup("porto")
    dense = evolve(porto, policy=porto.policy.patched({"car": {"perLaneKm": 20, "max": 300}}))
    for label, setup, bots in (
        ("porto", dense, 45),
        ("porto", dense, 500),
        ("portland", evolve(map_setup("portland"), policy=dense.policy), 36),
    ):
        world, nanoseconds = toured(setup, bots, 30)
        show(f"{label}, dense, {bots} bots", population(world), nanoseconds)


JOBS: dict[str, Callable[[], None]] = {
    "metro": metro,
    "molen": molen,
    "helsinki": lambda: city("helsinki", 8, 300),
    "portland": lambda: city("portland", 16, 300),
    "porto": lambda: city("porto", 500, 30),
    "scaling": scaling,
}

if __name__ == "__main__":
    print(f"one yard is {YARD():.2f} ns")
    for job in [name for name in sys.argv[1:] if not name.startswith("--")] or JOBS:
        JOBS[job]()
