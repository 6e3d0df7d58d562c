"""Measures what parked cars cost: in a city of City Sample's size, and in the frames and snapshots of a
crowd.

uv run python benchmarks/parking.py [city stream]
"""

import time
from collections import Counter
from typing import Any

import numpy as np
from attrs import evolve
from inputs import CITIES, DENSE
from measuring import Figures, cpu_seconds, run_named

from lanelife.clients.library import View
from lanelife.kernel.bots import Bots
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import ParkedWatch, World
from lanelife.server.publishing.descriptions import radii_of
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.snapshots import Snapshots
from lanelife.server.worlds import load_setup

SAMPLE = {
    "parked": {"far": 250},
    "car": {"perLaneKm": 12, "max": 110},
    "pedestrian": {"perLaneKm": 60, "max": 180, "far": 250, "keep": 300},
}
SAMPLE_BOTS, CROWD = 200, 500
FRAME_RATE = 20


def _porto(policy: dict[str, Any]) -> Setup:
    return load_setup(CITIES["porto"], policy=policy, notify=lambda text: None)


def _play(world: World, bots: Bots, ticks: int) -> None:
    for _ in range(ticks):
        if world.tick % bots.period == 0:
            bots.report()
        world.step()


def city(seconds: int = 30) -> Figures:
    """Porto with 17,000 moving cars, 45,000 parked and 35,000 walkers, whose host follows the parked ones."""
    world, watch = World(_porto(SAMPLE)), ParkedWatch()
    bots = Bots(world, SAMPLE_BOTS, False, 0.0)

    def run(seconds: int) -> None:
        for _ in range(seconds * world.tick_rate):
            _play(world, bots, 1)
            world.parked_changes(watch)

    run(20)
    cores = cpu_seconds(lambda: run(seconds)) / seconds
    return world.stats()["agents"] | {"parked": len(world.parked()), "cores": round(cores, 3)}


def stream(seconds: int = 10) -> Figures:
    """A crowd that half stands and half drives, with parked cars and without."""
    setup = _porto(DENSE)
    without = evolve(setup, policy=setup.policy.patched({"parked": {"enabled": False}}))
    return {"without": _stream(World(without), seconds), "with": _stream(World(setup), seconds)}


def _stream(world: World, seconds: int) -> Figures:
    bots, publisher, snapshots = Bots(world, CROWD, True, 0.0), TrackPublisher(), Snapshots(CROWD, 8192)
    snapshots.describe(radii_of(world), world.tick_rate)
    for row in range(CROWD):
        snapshots.open(row, 0, 0)
        snapshots.set_view(row, View())
    viewpoints, spent, sent = snapshots.viewpoints, Counter[str](), 0
    for frame in range(-4 * FRAME_RATE, seconds * FRAME_RATE):
        marks = [time.process_time()]
        _play(world, bots, 1 + frame % 2)
        marks.append(time.process_time())
        tracks = publisher.publish(world)
        marks.append(time.process_time())
        observers = world.observers()
        viewpoints["x"], viewpoints["z"], viewpoints["credit"] = observers["x"], observers["z"], 1 << 20
        viewpoints["acknowledged"] = viewpoints["sequence"]
        snapshots.apply(tracks, world.tick)
        size = sum(len(data) for _, data in snapshots.write())
        marks.append(time.process_time())
        if frame >= 0:
            sent += size
            spent.update(dict(zip(("world", "frames", "snapshots"), np.diff(marks).tolist(), strict=True)))
    return {f"{name}_cores": round(total / seconds, 3) for name, total in spent.items()} | {
        "agents": sum(world.stats()["agents"].values()),
        "parked": len(world.parked()),
        "in_view": round(viewpoints["visible"].mean()),
        "bytes_per_client_second": round(sent / CROWD / seconds),
    }


if __name__ == "__main__":
    run_named({"city": city, "stream": stream})
