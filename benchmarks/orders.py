"""Measures a game's orders: chases, routes across a city, and what many of them add to a tick.

uv run python benchmarks/orders.py [chases-town chases-helsinki routes crossing tick crowd]
"""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import numpy as np
import shapely
from attrs import evolve
from inputs import CITIES, DENSE, bundled
from measuring import Figures, cpu_seconds, run_named

from lanelife.clients.library import Client, View
from lanelife.kernel import commands as c
from lanelife.kernel.bots import Bots
from lanelife.kernel.setup import Setup
from lanelife.kernel.views import RoadPlace, Show, StripKind
from lanelife.kernel.world import World
from lanelife.server.hosting.spawn import server_process
from lanelife.server.worlds import load_setup

CHASES, HEAD_START, CAUGHT, LONGEST_CHASE = 50, 300, 10.0, 120  # metres, and seconds
SIGHT, CLOSE_SIGHT, CONE_COS = 150.0, 60.0, 0.82
PLAYER = 2  # the bot that tours
CHASERS, PROPS, BOTS = 200, 5000, 530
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


def hideout(world: World, chance: np.random.Generator) -> RoadPlace | None:
    """A place out of the player's sight, from which the road to them is 300 m long or a little more."""
    player = world.player(PLAYER)
    assert player is not None
    facing = np.array([math.sin(player.heading), math.cos(player.heading)])
    places = [each for metres in range(100, 500, 20) for each in world.road_places(player.pos, metres)]
    for place in (places[each] for each in chance.permutation(len(places))):
        distance, offset = player.distance_to(*place.at), np.subtract(place.at, player.pos[::2])
        if distance > (SIGHT if offset @ facing > CONE_COS * distance else CLOSE_SIGHT):
            route = world.route(place.pos, player.pos, place.heading)
            if route and HEAD_START <= route.length < HEAD_START * 1.1:
                return place
    return None


def touches_traffic(world: World, car: int) -> bool:
    own = world.agents(ids=[car])[0]
    near = world.agents(ids=[each for each in world.agents_near(own["x"], own["z"], 20) if each != car])
    near = near[(np.abs(near["y"] - own["y"]) < 2.5) & ((near["show"] ^ own["show"]) & Show.HIDDEN == 0)]

    def outline(row: np.void) -> shapely.Polygon:
        ahead = np.array([math.sin(row["heading"]), math.cos(row["heading"])])
        along, across = ahead * row["length"] / 2, ahead[::-1] * (1, -1) * row["width"] / 2
        corners = np.array([along + across, along - across, -along - across, across - along])
        return shapely.Polygon(corners + np.array([row["x"], row["z"]]))

    return any(outline(own).intersects(outline(each)) for each in near)


def chase(world: World, seed: int) -> tuple[float, bool] | None:
    """The seconds that one police car takes to reach a lawful bot, and whether it touched anyone."""
    bots = Bots(world, PLAYER, True, 0.0)
    run(world, bots, 20)
    if (place := hideout(world, np.random.default_rng(seed))) is None:
        return None
    if not (car := do(world, c.SpawnAgent("base.sedan", place.at, place.heading, keep=True))):
        return None
    body, touched = world.bodies()[PLAYER][0], False
    world.submit(c.MarkAgents(np.array([car]), beacon=True, ignore_rules=True))
    world.submit(c.Chase(np.array([car]), body))
    for step in range(LONGEST_CHASE * 5):
        run(world, bots, 0.2)
        player, own = world.player(PLAYER), world.agent(car)
        if player is None or player.body != body:  # it has run out of road, and been put somewhere else
            return None
        if own is None:
            break
        touched |= touches_traffic(world, car)
        if player.distance_to(own["x"], own["z"]) < CAUGHT:
            return step / 5, touched
    return math.inf, touched


def chases(file: Path) -> Figures:
    world, results, seed = World(setup_of(file)), {}, 0
    empty = world.keyframe()
    while len(results) < CHASES:
        empty["state"]["clock"]["seed"] = seed = seed + 0x9E3779B97F4A7
        world.restore(empty)
        if result := chase(world, seed):
            results[seed] = result
    seconds, touched = np.array(list(results.values())).T
    return {
        "chases": CHASES,
        "caught": int(np.isfinite(seconds).sum()),
        "median_seconds": float(np.median(seconds)),
        "touched_traffic": int(touched.sum()),
    }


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
    pairs = far_pairs(world, 100)
    found = [world.route(*pair) for pair in pairs]
    times = np.array([cpu_seconds(partial(world.route, *pair)) for pair in pairs]) * 1e3
    exists = np.array([each is not None for each in found])
    return {
        "km": round(float(np.median([each.length for each in found if each])) / 1000, 1),
        "ms": np.percentile(times[exists], [50, 95, 100]).round(1).tolist(),
        "with_no_route": int((~exists).sum()),
        "ms_with_no_route": round(float(times[~exists].max(initial=0)), 1),
    }


def crossing() -> Figures:
    """Kept cars cross Porto while its only observer stands elsewhere."""
    world, lengths = World(setup_of(CITIES["porto"])), {}
    world.submit(c.AddObserver(1, (1e6, 0.0, 1e6)))
    for start, end in far_pairs(world, 20):
        if route := world.route(start, end, type="base.sedan"):
            car = do(world, c.SpawnAgent("base.sedan", (start[0], start[2]), keep=True))
            world.submit(c.SendAgents(np.array([car]), np.array([end])))
            lengths[car] = route.length
    ends, slowest = dict[int, tuple[str, int]](), 0.0
    while len(ends) < len(lengths) and world.tick < 7200 * world.tick_rate:
        slowest = max(slowest, *(cpu_seconds(world.step) for _ in range(world.tick_rate)))
        ends = {each.agent: (each.kind, each.tick) for each in world.events() if each.kind != "spawn"} | ends  # type: ignore[union-attr]
    minutes = [tick / world.tick_rate / 60 for kind, tick in ends.values() if kind == "arrived"]
    return {
        "cars": len(lengths),
        "arrived": len(minutes),
        "km": round(float(np.median(list(lengths.values()))) / 1000, 1),
        "minutes": round(float(np.median(minutes))),
        "slowest_tick_ms": round(slowest * 1e3, 1),
    }


def tick() -> Figures:
    """Two worlds with the same 100,000 agents take turns. In one, 200 police chase cars among 5,000 props."""
    setup = setup_of(CITIES["porto"])
    plain = World(evolve(setup, policy=setup.policy.patched(DENSE)))
    run(plain, bots := Bots(plain, BOTS, False, 0.0), 20)
    busy, chance = World(plain.setup), np.random.default_rng(0)
    busy.restore(plain.keyframe())
    cars = plain.agents(role="car")
    for target in chance.choice(cars, 3 * CHASERS, replace=False):
        places = busy.road_places((target["x"], target["z"]), chance.uniform(30, HEAD_START))
        if places and busy.agents(role="car")["reckless"].sum() < CHASERS:
            police = np.array([do(busy, c.SpawnAgent("base.sedan", places[0].at, keep=True))])
            busy.submit(c.MarkAgents(np.array([target["id"]]), keep=True))
            busy.submit(c.MarkAgents(police, beacon=True, ignore_rules=True))
            busy.submit(c.Chase(police, int(target["id"])))
    del bots
    seconds = np.array(
        [[cpu_seconds(partial(each.step, 15)) for each in (plain, busy)] for _ in range(120)][20:]
    )
    return {
        "agents": sum(plain.stats()["agents"].values()),
        "chasers": int((busy.agents(role="car")["reckless"] & busy.agents(role="car")["routed"]).sum()),
        "tick_ms": (seconds.mean(axis=0) / 15 * 1e3).round(2).tolist(),
        "added": round(float(np.median(seconds[:, 1] / seconds[:, 0])) - 1, 3),
    }


def crowd() -> Figures:
    """Spectators ask a server for routes across Porto, each again as soon as it is answered."""
    pairs = far_pairs(World(setup_of(CITIES["porto"])), ASKERS)
    blind = {"spectate": True, "view": View(range=0, map_reach=0)}
    with server_process(CITIES["porto"]) as server, ExitStack() as clients:
        admin, *askers = (clients.enter_context(Client(server.invite, **blind)) for _ in range(ASKERS + 1))  # type: ignore[arg-type]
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
    "chases-town": partial(chases, bundled("town")),
    "chases-helsinki": partial(chases, CITIES["helsinki"]),
    "routes": routes,
    "crossing": crossing,
    "tick": tick,
    "crowd": crowd,
}

if __name__ == "__main__":
    run_named(JOBS)
