"""What a client is told about a world when it joins."""

import math
from copy import copy
from typing import Any

from attrs import evolve

from lanelife.clients.protocol import codec, messages
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.catalog import PARKED_CLASS
from lanelife.kernel.world import World
from lanelife.server.link.frames import HYSTERESIS, SNAPSHOT_RATE, Description

STILL_SKY = {"start_hour": 12.0, "day_seconds": None, "rain": 0.0, "fog": 0.0}


def sky_of(world: World) -> dict[str, Any]:
    """The data of the event `sky`, from which a client works out the hour at any tick."""
    day, weather = world.policy.time_of_day, world.weather
    clock = {"start_hour": day.start_hour, "day_seconds": day.day_seconds} if day.enabled else {}
    return STILL_SKY | clock | {"rain": weather.rain, "fog": weather.fog}


def describe(world: World, world_id: str, start: tuple[Position, float]) -> Description:
    """A world's welcome and catalog. The gateway fills in the bounds, and all that is a client's own."""
    welcome = messages.Welcome(
        version=messages.VERSION,
        world=world_id,
        name=world.setup.name,
        role="spectator",
        player=None,
        resumed=False,
        tick=0,
        tick_rate=world.tick_rate,
        snapshot_rate=SNAPSHOT_RATE,
        start=start[0],
        heading=start[1],
        bounds=(0.0, 0.0, 0.0, 0.0),
        driving_side=world.setup.network.driving_side or "right",
        attribution=world.setup.network.attribution,
    )
    return Description(codec.encode(welcome), codec.encode(_catalog(world)), radii_of(world))


def radii_of(world: World) -> dict[str, float]:
    """How far each of the classes that clients know is sent."""
    radii = {name: ring.far for name, ring in world.policy.rings.items()}
    return radii | ({PARKED_CLASS: world.policy.city.parked.far} if world.policy.has_parked_cars else {})


def parked_twins(world: World) -> list[int]:
    """The types that clients know a second time, after all the others and in the class `parked`."""
    catalog = world.catalog
    twins = [index for index, each in enumerate(catalog.types) if catalog.parked_weight(each)]
    return twins if world.policy.has_parked_cars else []


def start_pose(world: World) -> tuple[Position, float]:
    """Where players begin: at the scene's first observer, or else in the middle of the map."""
    observers = world.observers()
    standing = observers[observers["observer"] <= 0]
    if len(standing):
        first = standing[standing["observer"].argmax()]
        pos = float(first["x"]), float(first["y"]), float(first["z"])
        return pos, start_heading(world, pos, float(first["heading"]))
    points = copy(world.chart()).drawing.points  # a copy, or the world would keep the drawing
    x, _, z = ((points.min(axis=0) + points.max(axis=0)) / 2).tolist() if len(points) else (0.0, 0.0, 0.0)
    return (x, 0.0, z), 0.0


def start_heading(world: World, pos: Position, heading: float) -> float:
    """The way that a newcomer looks. On a map where nobody has chosen one, it is along the nearest road."""
    if heading or not world.setup.network.projection or not (road := world.lane_at(pos[0], pos[2], "road")):
        return heading
    return math.atan2(*world.lane_sample(road["lane"], road["s"])["direction"])


def _catalog(world: World) -> messages.Catalog:
    rings = world.policy.rings
    index_of = {each.name: index for index, each in enumerate(world.catalog.classes)}
    classes = [
        messages.ClassInfo(c.name, c.motion, rings[c.name].near, rings[c.name].far, rings[c.name].keep)
        for c in world.catalog.classes
    ]
    types = [
        messages.TypeInfo(t.name, index_of[t.agent_class], t.role, t.length, t.width, t.height, t.components)
        for t in world.catalog.types
    ]
    types += [evolve(types[index], agent_class=len(classes)) for index in parked_twins(world)]
    if world.policy.has_parked_cars:
        far = world.policy.city.parked.far
        classes.append(messages.ClassInfo(PARKED_CLASS, "drive", 0.0, far, far * HYSTERESIS))
    return messages.Catalog(tuple(classes), tuple(types))
