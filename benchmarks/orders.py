"""Measures a game's orders: routes across a city, and what many of them add to a tick.

uv run python benchmarks/orders.py [routes crossing tick crowd]
"""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import numpy as np
from attrs import evolve
from inputs import CITIES, DENSE
from measuring import Figures, cpu_seconds, run_named

from lanelife.clients.library import Client, View
from lanelife.kernel import commands as c
from lanelife.kernel.bots import Bots
from lanelife.kernel.setup import Setup
from lanelife.kernel.views import Event, StripKind
from lanelife.kernel.world import World
from lanelife.server.hosting.spawn import server_process
from lanelife.server.worlds import load_setup

CHASERS, BOTS = 200, 480
PROPS, ASIDE = 5000, 30  # metres to the east and to the south of a car
ASKERS, ASKING_SECONDS = 100, 20


@cache
def setup_of(file: Path) -> Setup:
    return load_setup(file)


def do(world: World, command: c.Command) -> int:
    world.submit(command)
    return int(world.step(0)[-1].result or 0)


def run(world: World, bots: Bots, seconds: float) -> None:
    for _ in range(round(seconds * world.tick_rate / bots.period)):
        bots.report()
        world.step(bots.period)


def far_pairs(world: World, count: int) -> list[tuple[list[float], list[float]]]:
    """Places on roads at opposite sides of the map: in the outer twentieth, in some direction."""
    drawing, chance = world.drawing(), np.random.default_rng(0)
    strips = drawing.strips[(drawing.strips["kind"] == StripKind.ROAD) & (drawing.strips["junction"] == 0)]
    places, pairs = drawing.points[strips["first"]], []
    for angle in chance.uniform(0, math.tau, count):
        order = np.argsort(places @ (math.sin(angle), 0, math.cos(angle)))
        first, last = chance.integers(len(order) // 20, size=2)
        pairs.append((places[order[first]].tolist(), places[order[-1 - last]].tolist()))
    return pairs


def routes() -> Figures:
    world = World(setup_of(CITIES["porto"]))
    pairs = far_pairs(world, 2000)
    found = [world.route(*pair) for pair in pairs]
    times = np.array([cpu_seconds(partial(world.route, *pair)) for pair in pairs]) * 1e3
    exists = np.array([each is not None for each in found])
    return {
        "km": round(float(np.median([each.length for each in found if each])) / 1000, 1),
        "ms": np.percentile(times[exists], [50, 99, 100]).round(1).tolist(),
        "with_no_route": int((~exists).sum()),
        "ms_with_no_route": round(float(times[~exists].max(initial=0)), 1),
    }


def crossing() -> Figures:
    """Kept cars cross Porto while its only observer stands elsewhere."""
    world, lengths = World(setup_of(CITIES["porto"])), {}
    world.submit(c.AddObserver(1, (1e6, 0.0, 1e6)))
    for start, end in far_pairs(world, 100):
        if route := world.route(start, end, type="base.sedan"):
            car = do(world, c.SpawnAgent("base.sedan", (start[0], start[2]), keep=True))
            world.submit(c.SendAgents(np.array([car]), np.array([end])))
            lengths[car] = route.length
    ends, slowest = dict[int, tuple[str, int]](), 0.0
    while len(ends) < len(lengths) and world.tick < 7200 * world.tick_rate:
        slowest = max(slowest, *(cpu_seconds(world.step) for _ in range(world.tick_rate)))
        for event in world.events():
            if isinstance(event, Event) and event.agent in lengths and event.kind != "spawn":
                ends.setdefault(event.agent, (event.kind, event.tick))
    minutes = [tick / world.tick_rate / 60 for kind, tick in ends.values() if kind == "arrived"]
    return {
        "cars": len(lengths),
        "ends": Counter(kind for kind, _ in ends.values()),
        "km": round(float(np.median(list(lengths.values()))) / 1000, 1),
        "minutes": round(float(np.median(minutes))),
        "slowest_tick_ms": round(slowest * 1e3, 1),
    }


def start_chases(world: World) -> None:
    chance, sent = np.random.default_rng(0), 0
    for target in chance.choice(world.agents(role="car"), 2 * CHASERS, replace=False):
        places = world.road_places((target["x"], target["z"]), chance.uniform(30, 300))
        if places and sent < CHASERS and (car := do(world, c.SpawnAgent("base.sedan", places[0].at))):
            world.submit(c.MarkAgents(np.array([car, target["id"]]), keep=True))
            world.submit(c.MarkAgents(np.array([car]), beacon=True, ignore_rules=True))
            world.submit(c.Chase(np.array([car]), int(target["id"])))
            sent += 1


def tick() -> Figures:
    """Copies of a world of 100,000 agents take turns.

    In two, 200 police chase cars, and one has props too.
    """
    setup = setup_of(CITIES["porto"])
    plain = World(evolve(setup, policy=setup.policy.patched(DENSE)))
    run(plain, Bots(plain, BOTS, False, 0.0), 10)
    worlds = plain, chasing, cluttered = plain, World(plain.setup), World(plain.setup)
    for world in (chasing, cluttered):
        world.restore(plain.keyframe())
        start_chases(world)
    for x, z in (
        np.random.default_rng(0).choice(plain.agents(role="car"), PROPS, replace=False)[["x", "z"]].tolist()
    ):
        cluttered.place("base.cone", (x + ASIDE, z + ASIDE))
    seconds = np.array([[cpu_seconds(partial(each.step, 15)) for each in worlds] for _ in range(70)][30:])
    cars = chasing.agents(role="car")
    return {
        "agents": sum(plain.stats()["agents"].values()),
        "chasers": int((cars["reckless"] & cars["routed"]).sum()),
        "tick_ms": (seconds.mean(axis=0) / 15 * 1e3).round(2).tolist(),
        "added": (np.median(seconds[:, 1:] / seconds[:, :1], axis=0) - 1).round(3).tolist(),
    }


def crowd() -> Figures:
    """Spectators ask a server for routes across Porto, each again as soon as it is answered."""
    pairs = far_pairs(World(setup_of(CITIES["porto"])), ASKERS)
    blind = {"spectate": True, "view": View(range=0, map_reach=0)}
    with server_process(CITIES["porto"]) as server, ExitStack() as clients:
        # Type: ignore[arg-type].
        admin, *askers = (clients.enter_context(Client(server.invite, **blind)) for _ in range(ASKERS + 1))
        for client in (admin, *askers):
            client.wait(timeout=120)
        figures = {}
        for name, asking in ("settling", []), ("idle", []), ("asking", askers):
            pending, answers = dict[int, object](), 0
            end = time.monotonic() + ASKING_SECONDS
            while time.monotonic() < end:
                for client in (admin, *askers):
                    client.poll()
                for index, client in enumerate(asking):
                    if getattr(pending.get(index), "done", True):
                        answers += index in pending
                        pending[index] = client.query(
                            "route", dict(zip(("start", "end"), pairs[index], strict=True))
                        )
                time.sleep(0.1)
            status = admin.wait(admin.query("server", {"seconds": ASKING_SECONDS}))
            figures[name] = {"routes": answers} | {
                key: status[key] for key in ("late_tick_share", "tick_ms_p99")
            }
    return figures


JOBS: dict[str, Callable[[], object]] = {
    "routes": routes,
    "crossing": crossing,
    "tick": tick,
    "crowd": crowd,
}

if __name__ == "__main__":
    run_named(JOBS)
