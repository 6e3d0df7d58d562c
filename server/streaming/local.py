"""What a client would be sent, with no socket."""

import sys

import numpy as np
from attrs import evolve

from lanelife.clients.library import Replica, View
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Event, Position
from lanelife.kernel.arrays import joined_tables
from lanelife.kernel.world import World
from lanelife.server.publishing.descriptions import describe, sky_of, start_pose
from lanelife.server.publishing.map_publisher import MapPublisher
from lanelife.server.publishing.parked_class import ParkedClass
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.streaming.chunk_map import ChunkMap
from lanelife.server.streaming.snapshots import Snapshots

MOST_HANDLES, FURTHEST_PARKED = 65535, 2000.0


def replica_of(world: World, pos: Position | None = None, view: View | None = None) -> Replica:
    """The world as it is now, seen from `pos` or its start. Read it with `agents_at(world.tick)`."""
    view, chunk_map = view or View(), ChunkMap(MapPublisher().publish(world.chart()))
    description = describe(world, "", start_pose(world))
    welcome = evolve(
        codec.decode(description.welcome, codec.FROM_SERVER), tick=world.tick, bounds=chunk_map.bounds
    )
    x, _, z = pos or welcome.start
    parked = world.parked((x, z, min(world.policy.city.parked.far * view.range, FURTHEST_PARKED)))
    parked["slot"] = world.slots + np.arange(len(parked))
    poses = joined_tables(world.poses(), parked)
    tracks = TrackPublisher().publish_poses(poses, world.tick, world.tick_rate, len(description.radii))
    ParkedClass(world).applied_to(tracks.arrivals)
    snapshots = Snapshots(rows=1, max_visible=MOST_HANDLES)
    snapshots.describe(description.radii, world.tick_rate)
    snapshots.apply(tracks, world.tick)
    snapshots.open(0, x, z)
    snapshots.set_view(0, view)
    snapshots.viewpoints["credit"] = sys.maxsize
    replica = Replica()
    for message in (
        codec.encode(welcome),
        description.catalog,
        codec.encode(Event("sky", world.tick, sky_of(world))),
        *map(chunk_map.message, chunk_map.near(x, z, view.map_reach)),
        *(snapshot for _, snapshot in snapshots.write(pace=0)),
    ):
        replica.feed(message, now=0.0)
    return replica
