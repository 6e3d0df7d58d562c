"""What a behaviour over 1,000 of 10,000 cars costs at 10 Hz, and a reload: `python benchmarks/mods.py`."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup
from lanelife.mods.scripting.runner import ModRunner

CARS = 10_000
STEERED_SHARE = 0.1
BASE_CARS_WEIGHT = 8.7  # with the bus, which only some of the streets allow
REACH, BLOCK = 3000, 150
TICK_RATE = 30
WARM_SECONDS, ROUNDS = 30, 40
SCRIPT = """
from lanelife.mods import Mod
mod = Mod()

@mod.behaviour(type="fleet.car", every=0.1)
def behave(ctx, cars):
    {}
"""
BEHAVIOURS = {
    "stops at the kerb by turns": """
    due = (ctx.time + cars.luck() * 600) % 600 < 10
    cars[due & ~cars.kerb].stop_at_kerb()
    cars[~due & cars.kerb].drive_on()""",
    "a slow zone, by position": "cars[cars.distance_to(0, 0) < 1000].set_speed(8)",
    "a new speed for each car at each call": "cars.set_speed(9 + cars.distance_to(0, 0) / 1000)",
}


def write_mod(folder: Path, behaviour: str, share: float = STEERED_SHARE) -> None:
    weight = BASE_CARS_WEIGHT * share / (1 - share)
    car = {"extends": "base.sedan", "components": {"ambientRole": {"weight": weight}}}
    pack = {"format": "molen/types@1", "namespace": "fleet", "types": {"fleet.car": car}}
    (folder / "fleet.types.json").write_text(json.dumps(pack))
    (folder / "mod.toml").write_text('name = "fleet"\nversion = "1"\nscript = "script.py"\n')
    (folder / "script.py").write_text(SCRIPT.format(behaviour))


def city(mod: Path) -> World:
    offsets = range(-REACH, REACH + 1, BLOCK)
    lines = [line for at in offsets for line in ([[-REACH, at], [REACH, at]], [[at, -REACH], [at, REACH]])]
    ways = [{"class": "road", "subclass": "residential", "points": line} for line in lines]
    ring = {"near": 0, "far": 2 * REACH, "perLaneKm": 40, "max": CARS}
    ambient = {
        "network": {"format": "lanelife/network@1", "ways": ways},
        "observer": "eye",
        "policy": {"car": ring, "spawnBudget": 500},
    }
    eye = {"id": "eye", "components": {"transform": {"pos": [0, 0, 0]}}}
    scene = {
        "format": "molen/scene@3",
        "name": "grid",
        "tickRate": TICK_RATE,
        "ambient": ambient,
        "entities": [eye],
    }
    return World(scene_setup(scene, mods=[mod]))


def timed(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(name: str, runner: ModRunner) -> None:
    world = runner.world
    runner.step(WARM_SECONDS * TICK_RATE)
    # One world takes turns, so that both sides simulate the same traffic on the same busy machine.
    rounds = [
        (timed(lambda: world.step(TICK_RATE)), timed(lambda: runner.step(TICK_RATE))) for _ in range(ROUNDS)
    ]
    bare = statistics.median(without for without, _ in rounds)
    added = statistics.median(steered / without - 1 for without, steered in rounds)
    stats = world.stats()
    size = f"{stats['types']['fleet.car']:,} of {stats['agents']['car']:,} cars"
    print(f"{name}, over {size}: adds {added:.1%} to {bare * 1000:.1f} ms a simulated second")


def measure_reload(runner: ModRunner, folder: Path) -> None:
    for what, share in (("script", STEERED_SHARE), ("type", 2 * STEERED_SHARE)):
        runner.events()
        write_mod(folder, "pass", share)
        reading = timed(lambda: runner.reload(runner.prepare_reload()))
        swapping = timed(lambda: runner.step(0))
        print(f"reload of a {what}: {reading * 1000:.1f} ms off the tick, {swapping * 1000:.1f} ms on it")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, behaviour in BEHAVIOURS.items():
            write_mod(Path(scratch), behaviour)
            runner = ModRunner(city(Path(scratch)))
            measure(name, runner)
        measure_reload(runner, Path(scratch))
