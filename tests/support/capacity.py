"""Roads and junctions with a queue on every approach, and the cars an hour that they carry."""

import math

from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup
from support.worlds import light, road

STREET = {"subclass": "secondary", "speed": 13.9}
ARM = 400


def _on_circle(radius, turns):
    return [round(radius * math.cos(math.tau * turns), 2), round(radius * math.sin(math.tau * turns), 2)]


def motorway(lanes, lanes_after, speed=31):
    keys = {"subclass": "motorway", "oneway": True, "speed": speed}
    ways = [road((-1500, 0), (0, 0), lanes=lanes, **keys), road((0, 0), (1500, 0), lanes=lanes_after, **keys)]
    return {"ways": ways}, [{"at": [-1500, 0], "rate": lanes, "destinations": [[1500, 0]]}]


def roundabout(radius, lanes=1, arms=4, side="right"):
    way_round, steps = -1 if side == "right" else 1, 24 // arms * arms
    ring = [_on_circle(radius, way_round * (step % steps) / steps) for step in range(steps + 1)]
    ends = [_on_circle(ARM, way_round * arm / arms) for arm in range(arms)]
    ways = [road(*ring, oneway=True, roundabout=True, lanes=lanes, subclass="secondary", speed=8.3)]
    ways += [road(end, ring[arm * steps // arms], lanes=2 * lanes, **STREET) for arm, end in enumerate(ends)]
    return {"ways": ways, "drivingSide": side}, [{"at": end, "rate": lanes} for end in ends]


def junction(control, lanes=1, arms=4, side="right", turning=True):
    ends = [_on_circle(ARM, arm / arms) for arm in range(arms)]
    ways = [road(end, (0, 0), lanes=2 * lanes, **STREET) for end in ends]
    entries = [{"at": end, "rate": lanes} for end in ends]
    if not turning:
        entries = [entry | {"destinations": [[-value for value in entry["at"]]]} for entry in entries]
    return {"ways": ways, "drivingSide": side, "signals": [light(0, 0, control)]}, entries


def queued_world(network, entries, rate=10):
    network = {"format": "lanelife/network@1", "inferLights": False} | network
    if network["format"] != "lanelife/network@1":
        del network["inferLights"]
    ambient = {"network": network, "policy": {"car": {"perLaneKm": 0}}}
    demand = {"maxPerLaneKm": 150, "entries": entries}
    scene = {"format": "molen/scene@3", "name": "capacity", "tickRate": rate}
    return World(scene_setup(scene | {"ambient": ambient, "demand": demand}))


def cars_an_hour(world, seconds=900):
    """The trips that end at their own destination, after five minutes for the queues to form."""
    world.step(300 * world.tick_rate)
    before = world.stats()["trips"]
    world.step(seconds * world.tick_rate)
    return (world.stats()["trips"] - before) * 3600 // seconds
