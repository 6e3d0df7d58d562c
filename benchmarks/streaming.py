"""The server's work for many players, stage by stage, in CPU time and with no sockets.

uv run python benchmarks/streaming.py [WORLD [PLAYERS]]
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from load import PORTO
from yard import DENSE

from lanelife.clients.protocol import records
from lanelife.clients.protocol.messages import View
from lanelife.kernel.commands import AddObserver
from lanelife.kernel.views import StripKind
from lanelife.kernel.world import World
from lanelife.server.hosting.config import Limits
from lanelife.server.hosting.pacing import Rota
from lanelife.server.monitoring.figures import MS
from lanelife.server.streaming.descriptions import SNAPSHOT_RATE
from lanelife.server.streaming.snapshots import SHIFTS, Snapshots
from lanelife.server.worlds import load_setup

WARM_SECONDS, SECONDS = 15, 5
RECORDS = dict(zip(("leaves", "enters", "tracks", "looks"), records.SECTIONS, strict=True))


def join(world: World, players: int) -> Snapshots:
    drawing, snapshots = world.drawing(), Snapshots(players, Limits().visible_agents)
    snapshots.set_classes(world.policy.rings)
    roads = drawing.strips[(drawing.strips["kind"] == StripKind.ROAD) & (drawing.strips["junction"] == 0)]
    spots = drawing.points[np.random.default_rng(0).choice(roads["first"], players)]
    for seat, (x, y, z) in enumerate(spots):
        world.submit(AddObserver(seat + 1, (x, y, z)))
        snapshots.open(seat, x, z)
        snapshots.set_view(seat, View())
    return snapshots


@contextmanager
def timed(samples: list[float]) -> Iterator[None]:
    began = time.process_time()
    yield
    samples.append(time.process_time() - began)


def stream(world: World, snapshots: Snapshots, seconds: int) -> dict[str, Any]:
    watchers, rota = snapshots.watchers, Rota(world.tick_rate, SHIFTS)
    times: dict[str, list[float]] = defaultdict(list)
    headers: list[records.Header] = []
    for _ in range(seconds * world.tick_rate):
        watchers["credit"], watchers["acknowledged"] = Limits().bytes_per_second, watchers["sequence"]
        with timed(times["step"]):
            world.step()
        with timed(times["publish"]):
            snapshots.publish_world(world)
        with timed(times["write"]):
            written = [
                data for shift in rota.due(world.tick, SNAPSHOT_RATE) for _, data in snapshots.write(shift)
            ]
        headers += map(records.read_header, written)
    sent = {"headers": len(headers) * records.HEADER.itemsize}
    sent |= {
        name: sum(getattr(each, name) for each in headers) * kind.itemsize for name, kind in RECORDS.items()
    }
    agent_seconds = int(watchers["visible"].sum()) * seconds
    return {
        "agents": sum(world.stats()["agents"].values()),
        "visible_agents": round(watchers["visible"].mean(), 1),
        "ms_a_tick": {stage: round(np.mean(each) * MS, 2) for stage, each in times.items()},
        "bytes_per_agent_second": {name: round(size / agent_seconds, 2) for name, size in sent.items()},
    }


def measure(path: Path = PORTO.world, players: int = PORTO.players) -> dict[str, Any]:
    world = World(load_setup(path, policy=DENSE))
    snapshots = join(world, players)
    world.step(WARM_SECONDS * world.tick_rate)
    stream(world, snapshots, 1)
    return stream(world, snapshots, SECONDS)


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:2]), *map(int, sys.argv[2:3]))))
