"""Measures what props and the watching of drivers cost a large world, and counts offences by lawful drivers.

uv run python benchmarks/streets.py [props scattered watching lawful]
"""

from collections import Counter
from functools import cache, partial

import numpy as np
from attrs import evolve
from inputs import CITIES, DENSE, MAPS
from measuring import Figures, cpu_seconds, run_named

from lanelife.kernel.bots import Bots
from lanelife.kernel.commands import AddObserver, MoveObservers, SetBody
from lanelife.kernel.views import OBSERVER_POSE, Offence
from lanelife.kernel.world import World
from lanelife.server.worlds import load_setup

PLAYERS, PROPS, ZONES, ROUNDS = 500, 5000, 100, 20
GHOSTS, GHOST_SECONDS = 150, 300


@cache
def porto() -> World:
    setup = load_setup(CITIES["porto"])
    world = World(evolve(setup, policy=setup.policy.patched(DENSE)))
    bots = Bots(world, PLAYERS, False, 0.0)
    for _ in range(50):
        bots.report()
        world.step(bots.period)
    return world


def twin_of(world: World) -> World:
    twin = World(world.setup)
    twin.restore(world.keyframe())
    return twin


def tick_ms(*worlds: World) -> list[float]:
    """The median cost of a tick in each world. They take turns, so that the machine's load is the same."""
    times = [[cpu_seconds(partial(each.step, 15)) / 15 for each in worlds] for _ in range(ROUNDS)]
    return (np.median(times, axis=0) * 1e3).round(3).tolist()


def props(aside: float) -> Figures:
    """Each prop is where a car stood, or that many metres to the east and to the south."""
    plain, blocked = twin_of(porto()), twin_of(porto())
    cars = np.random.default_rng(0).choice(plain.agents(role="car"), PROPS, replace=False)
    for world in (plain, blocked):
        world.step(10 * world.tick_rate)
    for x, z in cars[["x", "z"]].tolist():
        blocked.place("base.cone", (x + aside, z + aside))
    placing = cpu_seconds(lambda: blocked.step(0))
    for world in (plain, blocked):
        world.step(40 * world.tick_rate)
    blocked.place("base.cone", (0, 0))
    return {
        "place_all_ms": round(placing * 1e3),
        "place_one_more_ms": round(cpu_seconds(lambda: blocked.step(0)) * 1e3, 2),
        "props": len(blocked.props()),
        "tick_ms": tick_ms(plain, blocked),
        "agents": [sum(each.stats()["agents"].values()) for each in (plain, blocked)],
    }


def follow_cars(world: World, source: World, players: dict[int, int]) -> None:
    """Has players, by their cars' ids, drive exactly as those cars do in another world."""
    cars = source.poses()
    cars = cars[np.isin(cars["id"], list(players))]
    poses = np.zeros(len(cars), OBSERVER_POSE)
    poses["observer"], poses["body_speed"] = [players[each] for each in cars["id"].tolist()], cars["speed"]
    for name in ("x", "y", "z", "heading"):
        poses[name] = poses[f"body_{name}"] = cars[name]
    world.submit(MoveObservers(poses))


def embody(world: World, source: World, count: int, first: int) -> dict[int, int]:
    cars = source.agents(role="car")
    cars = np.random.default_rng(1).choice(cars, min(count, len(cars)), replace=False)
    for player, (x, y, z, heading) in enumerate(cars[["x", "y", "z", "heading"]].tolist(), first):
        world.submit(AddObserver(player, (x, y, z), density=0))
        world.submit(SetBody(player, "base.compact", (x, y, z), heading))
    return {car: player for player, car in enumerate(cars["id"].tolist(), first)}


def watching() -> Figures:
    """The tick with 500 drivers more, who follow the cars of a twin world: unwatched, and as players in
    zones.
    """
    source, worlds = twin_of(porto()), [twin_of(porto()), twin_of(porto())]
    drivers = [
        embody(world, source, PLAYERS, first) for world, first in zip(worlds, (-9999, 9999), strict=True)
    ]
    for index, (x, z) in enumerate(worlds[1].observers()[["x", "z"]][:ZONES].tolist()):
        worlds[1].add_zone(str(index), (x, z), 50)
    spent = []
    for _ in range(ROUNDS * 4):
        source.step(3)
        for world, players in zip(worlds, drivers, strict=True):
            follow_cars(world, source, players)
        spent.append([cpu_seconds(partial(world.step, 3)) / 3 for world in worlds])
    return {"tick_ms": (np.median(spent, axis=0) * 1e3).round(3).tolist()}


def lawful() -> Figures:
    """Players copy the traffic's own cars, which keep to the lights and their lanes, in an empty twin."""
    found = {}
    for file in ("helsinki-centre.osm.pbf", "manchester-kingsway.osm", "monaco.osm.pbf"):
        setup = load_setup(MAPS / file, standing_observer=True)
        source, world = World(setup), World(evolve(setup, observers=()))
        players, offences, metres = embody(world, source, GHOSTS, 1), Counter[str](), 0.0
        for _ in range(GHOST_SECONDS * 10):
            source.step(3)
            follow_cars(world, source, players)
            world.step(3)
            metres += world.observers()["body_speed"].sum() / 10
            offences.update(each.kind for each in world.events() if isinstance(each, Offence))
            if gone := [car for car in players if world.tick % 30 == 0 and not source.agent(car)]:
                players = {car: each for car, each in players.items() if car not in gone}
        found[file] = {"km": round(metres / 1000), "offences": dict(offences)}
    return found


if __name__ == "__main__":
    run_named(
        {"props": partial(props, 0), "scattered": partial(props, 30), "watching": watching, "lawful": lawful}
    )
