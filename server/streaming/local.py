"""What a client would be sent, with no socket."""

import sys

from lanelife.clients.library import Replica, View
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.world import World
from lanelife.server.streaming.atlas import Atlas
from lanelife.server.streaming.descriptions import describe_catalog, describe_world
from lanelife.server.streaming.snapshots import Snapshots

MOST_HANDLES = 65535


def replica_of(world: World, pos: Position | None = None, view: View | None = None) -> Replica:
    """The world as it is now, seen from `pos` or its start. Read it with `agents_at(world.tick)`."""
    view, atlas = view or View(), Atlas.of(world.chart())
    welcome = describe_world(world, atlas)
    x, _, z = pos or welcome.start
    snapshots = Snapshots(seats=1, max_visible=MOST_HANDLES)
    snapshots.set_classes(world.policy.rings)
    snapshots.open(0, x, z)
    snapshots.set_view(0, view)
    snapshots.watchers["credit"] = sys.maxsize
    snapshots.publish(world.poses(), world.slots, world.tick, world.tick_rate)
    replica = Replica()
    for message in (
        codec.encode(welcome),
        codec.encode(describe_catalog(world)),
        *map(atlas.message, atlas.near(x, z, view.map_reach)),
        *(snapshot for _, snapshot in snapshots.write(pace=0)),
    ):
        replica.feed(message, now=0.0)
    return replica
