"""Measures how long a client waits for its first snapshot, its map and the answers to its queries.

uv run python benchmarks/answers.py [town porto town-websocket porto-websocket]
"""

import statistics
import time
from functools import partial

from attrs import evolve
from load import PORTO
from measuring import Figures, run_named

from lanelife.clients.library import Client
from lanelife.server.hosting.config import bundled_town
from lanelife.server.load.measuring import Bench
from lanelife.server.load.trials import Trial, bench_for
from lanelife.server.monitoring.metrics import MS

WORLDS = {"town": Trial(bundled_town(), 1), "porto": PORTO}
WORLDS |= {f"{name}-websocket": evolve(trial, websocket=True) for name, trial in WORLDS.items()}
STEP_SECONDS = 0.001
QUIET_SECONDS = 1.0  # with no chunk, after which the map is taken to be whole
REPEATS = 10


def joining(bench: Bench, pos: list[float]) -> Figures:
    """Times a client from connecting to its whole map.

    The second client at a place finds its chunks encoded.
    """
    began = changed = time.monotonic()
    first_snapshot = revision = 0.0
    with bench.crowd.shared.client(bench.server.guest_invite, by_libzmq=True, pos=tuple(pos)) as client:
        while not first_snapshot or time.monotonic() - changed < QUIET_SECONDS:
            bench.crowd.run(STEP_SECONDS)
            client.poll()
            if client.replica.map_revision != revision:
                changed, revision = time.monotonic(), client.replica.map_revision
            if client.snapshots and not first_snapshot:
                first_snapshot = time.monotonic()
        return {
            "first_snapshot_s": round(first_snapshot - began, 3),
            "whole_map_s": round(changed - began, 3),
            "chunks": len(client.replica.chunks),
            "kilobytes": round(client.bytes_received / 1000),
        }


def asking(bench: Bench, client: Client, name: str, payload: Figures) -> Figures:
    """Times a query: the median wait, and the server's time for each, with a tenth of a `server` query."""

    def wait() -> float:
        began, pending = time.monotonic(), client.query(name, payload)
        while not pending.done:
            bench.crowd.run(STEP_SECONDS)
            client.poll()
        pending.unwrap()
        return time.monotonic() - began

    first = bench.status()
    waits = [wait() for _ in range(REPEATS)]
    last = bench.status()
    spent = last["phase_seconds"]["requests"] - first["phase_seconds"]["requests"]
    return {"wait_ms": round(statistics.median(waits) * MS, 1), "loop_ms": round(spent / REPEATS * MS, 2)}


def queries(bench: Bench, pos: list[float]) -> Figures:
    with bench.crowd.shared.client(
        bench.server.invite, by_libzmq=True, spectate=True, pos=tuple(pos)
    ) as client:
        while not client.snapshots:
            bench.crowd.run(STEP_SECONDS)
            client.poll()
        agent = client.agents()[0]
        payloads = {
            "inspect": {"x": agent["x"].item(), "z": agent["z"].item()},
            "agent": {"id": agent["id"].item()},
            "lab.route": {"agent": agent["id"].item()},
            "road_spots": {"count": 1},
        }
        plain = ("status", "server", "policy", "observers", "players", "lane_traffic", "lab.state", "hash")
        return {name: asking(bench, client, name, payloads.get(name, {})) for name in (*plain, *payloads)}


def measure(name: str) -> Figures:
    trial = WORLDS[name]
    with bench_for(trial) as bench:
        (pos,) = bench.admin.wait(bench.admin.query("road_spots", {"count": 1, "seed": 1}))
        bench.join(trial.players)
        return {
            "players": trial.players,
            "agents": sum(bench.status()["agents"].values()),
            "first client": joining(bench, pos),
            "second client": joining(bench, pos),
            "queries": queries(bench, pos),
        }


if __name__ == "__main__":
    run_named({name: partial(measure, name) for name in WORLDS})
