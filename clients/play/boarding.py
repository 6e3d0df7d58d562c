"""Finds the vehicle that a player on foot gets into, and the place where they get out."""

import math

import numpy as np

from lanelife.clients.meshes.primitives import Array, forward, places, rightward
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.obstacles import SAME_LEVEL, walled
from lanelife.clients.protocol.messages import Catalog
from lanelife.clients.protocol.records import Footing

REACH = 10.0  # m from a vehicle's side
STANDING = 0.3  # m/s
DOOR_GAP = 0.8  # m between a vehicle and the walker who gets out of it
TRANSIT_ROLES = ("bus", "rail")


def is_transit(agents: Array, catalog: Catalog) -> Array:
    """Which agents take passengers. A player rides in those, and drives any other."""
    by_role = np.array([kind.role in TRANSIT_ROLES for kind in catalog.types])[agents["type"]]
    return (by_role | (agents["line"] != b"")) & (agents["footing"] == Footing.TRAFFIC)


def nearest_vehicle(pos: Array, agents: Array, sizes: Array, catalog: Catalog) -> Array | None:
    """The nearest car, or standing bus, tram or train, that is within reach and is nobody's."""
    offsets = pos - places(agents)
    agents = agents[(abs(offsets[:, 1]) < SAME_LEVEL) & np.isinf(agents["left"]) & (agents["owner"] == 0)]
    is_car = np.array([kind.role == "car" for kind in catalog.types])[agents["type"]]
    is_car &= np.isin(agents["footing"], (Footing.TRAFFIC, Footing.PARKED))
    takes_passengers = is_transit(agents, catalog) & (abs(agents["speed"]) < STANDING)
    agents = agents[is_car | takes_passengers]
    offsets, ahead = pos - places(agents), forward(agents["heading"].astype(float))
    local = np.column_stack([(offsets * axis).sum(axis=1) for axis in (ahead, rightward(ahead))])
    gaps = np.hypot(*np.maximum(abs(local) - sizes[agents["type"], :2] / 2, 0).T)
    return agents[gaps.argmin()] if gaps.min(initial=np.inf) < REACH else None


def door_place(pos: Array, heading: float, width: float, driving_side: str, map_index: MapIndex) -> Array:
    """The place beside a vehicle at its kerb, or on its other side if there is a wall or a drop."""
    kerb = forward(heading + (math.pi if driving_side == "left" else -math.pi) / 2) * (width / 2 + DOOR_GAP)
    near, far = (bool(walled(map_index, (pos + side)[None])[0]) for side in (kerb, -kerb))
    return pos - kerb if near and not far else pos + kerb
