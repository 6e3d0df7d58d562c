"""Seeded random road networks, filled with all the traffic that they will take."""

import math

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.connectivity import spread, strong_components
from lanelife.kernel.lowlevel import tables_of
from support.worlds import light, path, rail, road, world_of

SUBCLASSES = ["residential"] * 4 + ["tertiary", "secondary", "primary", "service"]
FILL_SECONDS, DRAIN_SECONDS = 150, 150
LOCKED_SECONDS = 240
SATURATED = {
    "car": {"near": 0, "far": 900, "perLaneKm": 100, "max": 500},
    "pedestrian": {"near": 0, "far": 300, "max": 40},
    "train": {"near": 0, "perLaneKm": 2},
    "forwardConeReach": 0,
    "stuckSeconds": 1e6,
}


def _street(rng, *points):
    keys = {"subclass": str(rng.choice(SUBCLASSES)), "oneway": bool(rng.random() < 0.25)}
    if rng.random() < 0.3:
        keys["lanes"] = int(rng.integers(1, 4)) * (1 if keys["oneway"] else 2)
    return road(*np.round(points, 1).tolist()[:: rng.choice([1, -1])], **keys)


def _scribble(rng):
    return rng.uniform(-150, 150, 2) + np.cumsum(rng.uniform(-130, 130, (rng.integers(2, 5), 2)), axis=0)


def _scribbles(rng, side):
    return [
        road((-300, 0), (300, 0)),
        *(_street(rng, *_scribble(rng)) for _ in range(rng.integers(3, 8))),
    ], []


def _blocks(rng, side):
    xs, zs = (np.cumsum(rng.uniform(22, 110, rng.integers(2, 5))) - 130 for _ in range(2))
    ways = [_street(rng, (xs[0] - 140, z), (xs[-1] + rng.choice([0, 140]), z)) for z in zs]
    ways += [_street(rng, (x, zs[0] - rng.choice([0, 140])), (x, zs[-1] + 140)) for x in xs]
    return ways, [(x, z) for x in xs for z in zs]


def _roundabout(rng, side):
    lanes, arms = int(rng.integers(1, 4)), int(rng.integers(3, 7))
    radius, step = rng.uniform(7, 40) + 6 * lanes, (1 if side == "left" else -1) * math.tau / 24
    ring = np.round([(radius * math.cos(at * step), radius * math.sin(at * step)) for at in range(24)], 2)
    ends = ring[np.sort(rng.choice(12, arms, replace=False)) * 2]
    ways = [
        road(
            *ring.tolist(), ring[0].tolist(), oneway=True, roundabout=True, lanes=lanes, subclass="secondary"
        )
    ]
    ways += [road(end.tolist(), (end * 250 / radius).tolist(), lanes=int(rng.choice([2, 4]))) for end in ends]
    # A street between two arms makes a loop through the roundabout.
    corners = ends[:2] * (1 + rng.uniform(30, 120) / radius)
    return [*ways, _street(rng, corners[0], corners.sum(axis=0), corners[1])], corners.tolist()


def random_town(seed):
    """A world on a random network, with random signs and lights, and at times trams and walkers."""
    rng = np.random.default_rng(seed)
    side, rate = str(rng.choice(["left", "right"])), int(rng.choice([5, 10, 30]))
    ways, junctions = (_scribbles, _blocks, _roundabout)[seed % 3](rng, side)
    signals = []
    for x, z in junctions:
        if rng.random() < 0.5:
            dx, dz = [(0, 0), (0, 0), (8, 0), (0, -8)][rng.integers(4)]
            signals.append(light(float(x + dx), float(z + dz), str(rng.choice(["light", "stop", "yield"]))))
    if rng.random() < 0.25:
        along = ways[0]["points"] if seed % 3 < 2 and rng.random() < 0.6 else _scribble(rng).round(1).tolist()
        ways.append(rail(*along, subclass="tram"))
    if rng.random() < 0.3:
        ways.append(path(*_scribble(rng).round(1).tolist()))
    options = {"signals": signals, "sidewalks": bool(rng.random() < 0.5), "drivingSide": side}
    classes = ("car", "pedestrian", "train")
    options |= {"classes": classes, "watch": (0, 0), "policy": SATURATED, "rate": rate, "seed": seed}
    world = world_of(ways, **options)
    if _has_sink(world):
        world = world_of([way | {"oneway": way.get("roundabout", False)} for way in ways], **options)
    return world


def _has_sink(world):
    """Whether traffic can drive into a part that it can never leave. That fills up, however cars drive."""
    sim = tables_of(world)
    is_open = (sim.lanes["way_class"] == r.ROAD) & (sim.lanes["flags"] & r.CLOSED == 0)
    a, b = r.lane_steps(sim.lanes, sim.following)
    a, b = a[is_open[a] & is_open[b]], b[is_open[a] & is_open[b]]
    leaves, circuit = (
        spread(sim.lanes["flags"] & r.EXIT != 0, b, a, np.zeros(len(a))) > 0,
        strong_components(a, b, len(is_open)),
    )
    return (~leaves[b] & (circuit[a] != circuit[b])).any()


def saturate(world, watcher):
    """Fills a world and then lets it drain, and returns the ids of those who are locked in it.

    One that has stood since the filling ended is given until LOCKED_SECONDS, in case it is only in a queue.
    """
    watcher.run(FILL_SECONDS)
    world.set_policy({"spawnBudget": 0})
    for _ in range(10):
        watcher.run(DRAIN_SECONDS / 10)
    for _ in range(LOCKED_SECONDS):
        agents = world.agents()
        stood = (world.tick - agents["since"]) / world.tick_rate
        if stood.max(initial=0) < 60 or stood.max() > LOCKED_SECONDS:
            break
        watcher.run(1)
    return agents["id"][stood > LOCKED_SECONDS].tolist()
