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
def pace(ctx, cars):
    cars.set_speed(9 + cars.distance_to(0, 0) / 1000)
"""


def write_mod(folder: Path) -> None:
    weight = BASE_CARS_WEIGHT * STEERED_SHARE / (1 - STEERED_SHARE)
    car = {"extends": "base.sedan", "components": {"ambientRole": {"weight": weight}}}
    pack = {"format": "molen/types@1", "namespace": "fleet", "types": {"fleet.car": car}}
    (folder / "fleet.types.json").write_text(json.dumps(pack))
    (folder / "mod.toml").write_text('name = "fleet"\nversion = "1"\nscript = "script.py"\n')
    (folder / "script.py").write_text(SCRIPT)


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


def measure(mod: Path) -> None:
    world = city(mod)
    runner = ModRunner(world)
    runner.step(WARM_SECONDS * TICK_RATE)
    # One world takes turns, so that both sides simulate the same traffic on the same busy machine.
    rounds = [
        (timed(lambda: world.step(TICK_RATE)), timed(lambda: runner.step(TICK_RATE))) for _ in range(ROUNDS)
    ]
    bare = statistics.median(without for without, _ in rounds)
    added = statistics.median(steered / without - 1 for without, steered in rounds)
    stats = world.stats()
    print(f"{stats['agents']['car']:,} cars, {stats['types']['fleet.car']:,} of them steered at 10 Hz")
    print(f"{bare * 1000:.1f} ms a simulated second without the behaviour, which adds {added:.1%}")
    prepared = []
    reading = timed(lambda: prepared.append(runner.prepare_reload()))
    runner.reload(prepared[0])
    print(
        f"reload: {reading * 1000:.1f} ms off the tick, {timed(lambda: runner.step(0)) * 1000:.1f} ms on it"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_mod(Path(folder))
        measure(Path(folder))
