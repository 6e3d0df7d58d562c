"""Small worlds, written as a user would write a scene."""

import math

import numpy as np

from lanelife.kernel import commands
from lanelife.kernel.views import OBSERVER_POSE
from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup

EAST, WEST, SOUTH, NORTH = math.pi / 2, -math.pi / 2, 0.0, math.pi


def way(kind, points, subclass, **more):
    return {"class": kind, "subclass": subclass, "points": [list(point) for point in points], **more}


def road(*points, subclass="residential", **more):
    return way("road", points, subclass, **more)


def rail(*points, subclass="rail", **more):
    return way("rail", points, subclass, **more)


def path(*points, **more):
    return way("path", points, "footway", **more)


def circle(radius, steps=16):
    """Anticlockwise on the map, as right-hand traffic goes round."""
    turns = [2 * math.pi * (step % steps) / steps for step in range(steps + 1)]
    return [(round(radius * math.cos(turn), 2), round(-radius * math.sin(turn), 2)) for turn in turns]


def grid(streets, block=90, **more):
    places = [(index - (streets - 1) / 2) * block for index in range(streets)]
    low, high = places[0], places[-1]
    return [road((low, at), (high, at), **more) for at in places] + [
        road((at, low), (at, high), **more) for at in places
    ]


def crossroads(reach=300, **main):
    return [road((-reach, 0), (reach, 0), id="main", **main), road((0, -reach), (0, reach), id="cross")]


def light(x, z, kind="light"):
    return {"at": [x, z], "kind": kind}


def setup_of(
    ways, *, classes=("car",), density=None, watch=(30, 30), rate=30, seed=0, policy=None, **network
):
    ambient = {
        "network": {"format": "lanelife/network@1", "ways": ways, **network},
        "classes": list(classes),
        "density": density or {},
        "policy": policy or {},
    }
    eye = (
        {"id": "eye", "components": {"transform": {"pos": [watch[0], 0, watch[1]]}, "ambientObserver": {}}}
        if watch
        else None
    )
    scene = {"format": "molen/scene@3", "name": "test", "tickRate": rate, "seed": seed, "ambient": ambient}
    return scene_setup(scene | {"entities": [eye] if eye else []})


def world_of(ways, **options):
    return World(setup_of(ways, **options))


def empty_world(ways, **options):
    """Nothing spawns in it, and nothing is removed for being far away."""
    return world_of(ways, watch=None, policy={"stuckSeconds": 1e6} | options.pop("policy", {}), **options)


def do(world, command):
    world.submit(command)
    outcome = world.step(0)[-1]
    assert outcome.refusal is None, outcome.refusal
    return outcome.result


def put(world, kind, x, z, heading, speed=0.0, to=None):
    agent = do(world, commands.SpawnAgent(f"base.{kind}", (x, z), heading, speed))
    if to:
        do(world, commands.SteerAgents(np.array([agent]), destination=to))
    return agent


def report(world, observer, x, z, heading=0.0, speed=0.0):
    """Moves an observer, and its body with it."""
    world.submit(
        commands.MoveObservers(
            np.array([(observer, x, 0, z, heading, x, 0, z, heading, speed)], OBSERVER_POSE)
        )
    )


def join(world, x, z, heading=EAST, kind="sedan", player=1):
    """Adds a player with a body, around whom nothing spawns. Returns the body's id."""
    do(world, commands.SetQuietZone("quiet", (x, z), 2000))
    do(world, commands.AddObserver(player, (x, 0, z), despawn_radius=2000))
    return do(world, commands.SetBody(player, f"base.{kind}", (x, 0, z), heading))


def drive(world, *places, speed=10.0, player=1, each=None):
    """Moves a player from place to place in straight lines, with a report at every tick."""
    for x, z in places:
        from_x, _, from_z = world.player(player).pos
        ticks = max(round(math.dist((from_x, from_z), (x, z)) / speed * world.tick_rate), 1)
        for share in np.arange(1, ticks + 1) / ticks:
            at = from_x + (x - from_x) * share, from_z + (z - from_z) * share
            report(world, player, *at, math.atan2(x - from_x, z - from_z), speed)
            world.step()
            if each and each():
                return


def heard(world, *kinds):
    return [event for event in world.events() if event.kind in kinds]


def follow(world, agent, seconds, hz=5):
    """An agent's state at each sample, for as long as it is in the world."""
    states = []
    for _ in range(round(seconds * hz)):
        world.step(world.tick_rate // hz)
        if (state := world.agent(agent)) is None:
            break
        states.append(state)
    return states
