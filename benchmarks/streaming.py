"""The server's work for many players, in CPU time and with no sockets.

python benchmarks/streaming.py WORLD [PLAYERS] [POLICY]
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lanelife.clients.protocol import records
from lanelife.clients.protocol.messages import View
from lanelife.kernel.commands import AddObserver
from lanelife.kernel.world import World
from lanelife.server.saves.opening import store_setup
from lanelife.server.saves.packing import pack
from lanelife.server.streaming.atlas import Atlas
from lanelife.server.streaming.descriptions import SNAPSHOT_RATE
from lanelife.server.streaming.snapshots import SHIFTS, Snapshots
from lanelife.server.worlds import load_setup

WARM_SECONDS, SECONDS = 20, 5
times: defaultdict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(name: str) -> Iterator[None]:
    began = time.thread_time()
    yield
    times[name].append(time.thread_time() - began)


def join(world: World, players: int) -> Snapshots:
    drawing, snapshots = world.drawing(), Snapshots(players, 8192)
    with timed("sort the map into chunks"):
        atlas = Atlas(drawing, world.network)
    snapshots.set_classes(world.policy.rings)
    roads = drawing.strips[(drawing.strips["kind"] == 0) & (drawing.strips["junction"] == 0)]
    for seat, (x, y, z) in enumerate(
        drawing.points[np.random.default_rng(0).choice(roads["first"], players)]
    ):
        with timed("add an observer"):
            world.submit(AddObserver(seat + 1, (x, y, z)))
            world.step(0)
        with timed("a new client's map"):
            for code in atlas.near(x, z, View().map_reach):
                atlas.message(code)
        snapshots.open(seat, x, z)
        snapshots.set_view(seat, View())
    return snapshots


def stream(world: World, snapshots: Snapshots, seconds: int) -> np.ndarray:
    """Returns the bytes of headers and of each kind of record."""
    sizes = np.array([kind.itemsize for kind in (records.HEADER, *records.SECTIONS)])
    counts, watchers = np.zeros(len(sizes)), snapshots.watchers
    for tick in range(seconds * world.tick_rate):
        with timed("step"):
            world.step()
        if (tick + 1) * SNAPSHOT_RATE // world.tick_rate > tick * SNAPSHOT_RATE // world.tick_rate:
            watchers["credit"], watchers["acknowledged"] = 1 << 20, watchers["sequence"]
            with timed("publish"):
                snapshots.publish_world(world)
            with timed("snapshots"):
                written = [each for shift in range(SHIFTS) for each in snapshots.write(shift)]
            headers = np.array([records.read_header(data) for _, data in written])
            counts += [len(headers), *headers[:, 3:7].sum(axis=0)]
    return counts * sizes


def main(path: str, players: str = "500", policy: str | None = None) -> None:
    world = World(load_setup(path, policy=policy))
    snapshots = join(world, int(players))
    world.step(WARM_SECONDS * world.tick_rate)
    stream(world, snapshots, 1)
    sent = stream(world, snapshots, SECONDS) / SECONDS / snapshots.watchers["visible"].sum()
    for name, work in {"status": world.stats, "hash": world.hash, "keyframe": world.keyframe}.items():
        with timed(name):
            result = work()
    with timed("pack a keyframe, in the save's thread"):
        size = len(pack(result))
    with timed("pack the setup"):
        store_setup(world.setup)
    visible = snapshots.watchers["visible"].mean()
    print(f"{len(world.poses()):,} agents, {visible:.0f} visible, keyframe {size:,} B")
    parts = zip(("headers", "leaves", "enters", "tracks", "looks"), sent, strict=True)
    print(f"{sent.sum():.1f} bytes per agent and second:", ", ".join(f"{n} {b:.1f}" for n, b in parts))
    for name, samples in times.items():
        print(f"{name:40} median {np.median(samples) * 1000:8.2f} ms, most {max(samples) * 1000:8.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
