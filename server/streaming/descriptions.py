"""What a client is told about a world when it joins."""

import numpy as np

from lanelife.clients.protocol import messages
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.world import World
from lanelife.server.streaming.atlas import Atlas

SNAPSHOT_RATE = 20


def describe_catalog(world: World) -> messages.Catalog:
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
    return messages.Catalog(tuple(classes), tuple(types))


def start_pose(world: World, atlas: Atlas) -> tuple[Position, float]:
    """At the scene's first observer, or else the middle of the map."""
    observers = world.observers()
    standing = observers[observers["observer"] <= 0]
    if len(standing):
        first = standing[np.argmax(standing["observer"])]
        return (float(first["x"]), float(first["y"]), float(first["z"])), float(first["heading"])
    west, north, east, south = atlas.bounds
    return ((west + east) / 2, 0.0, (north + south) / 2), 0.0


def describe_world(world: World, atlas: Atlas, world_id: str = "") -> messages.Welcome:
    """A spectator's welcome."""
    start, heading = start_pose(world, atlas)
    return messages.Welcome(
        version=messages.VERSION,
        world=world_id,
        name=world.setup.name,
        role="spectator",
        player=None,
        resumed=False,
        tick=world.tick,
        tick_rate=world.tick_rate,
        snapshot_rate=SNAPSHOT_RATE,
        start=start,
        heading=heading,
        bounds=atlas.bounds,
        driving_side=world.setup.network.driving_side or "right",
        attribution=world.setup.network.attribution,
    )
