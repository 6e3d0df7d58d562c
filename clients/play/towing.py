"""Puts a car back on the road. It glides there, since a server would take a jump for speeding."""

import math

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.primitives import Array, forward, places
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.car import Car
from lanelife.clients.play.obstacles import SAME_LEVEL, overlaps
from lanelife.clients.protocol.chunks import StripKind

REACH, SPACING = 300.0, 3.0  # m to look for a road, and between the places that are tried
ROOM = 2.0  # m to leave ahead and behind
TURNING_COST, CLIMBING_COST = 2.0, 3.0  # m for facing the other way; for each m up or down
MOST_TRIED = 200


@frozen(eq=False)
class Tow:
    """A place in a lane, and the way that the lane runs there."""

    pos: Array
    heading: float

    def pull(self, car: Car, metres: float) -> bool:
        """Moves a car this far towards it, and returns whether it is there."""
        share = min(1.0, metres / max(math.dist(car.pos, self.pos), 1e-9))
        turn = math.remainder(self.heading - car.heading, math.tau)
        car.stop_at(car.pos + (self.pos - car.pos) * share, car.heading + turn * share)
        return share == 1


def find_tow(car: Car, others: Array, sizes: Array, map_index: MapIndex) -> Tow | None:
    """The nearest place on a road with room for a car, outside junctions."""
    spots, aheads = [np.zeros((0, 3))], [np.zeros((0, 3))]
    for lanes in (each.lanes for each in map_index.where(map_index.distances(car.pos) < REACH)):
        segment, points = lanes.every(
            (lanes.strip["kind"] == StripKind.ROAD) & (lanes.strip["junction"] == 0), SPACING
        )
        spots.append(points + lanes.corner)
        aheads.append(lanes.ahead[segment])
    spot, ahead = np.concatenate(spots), np.concatenate(aheads)
    distance = np.linalg.norm((spot - car.pos) * [1, CLIMBING_COST, 1], axis=1)
    for index in np.argsort(distance - ahead @ forward(car.heading) * TURNING_COST / 2)[:MOST_TRIED]:
        heading = math.atan2(*ahead[index, ::2])
        near = others[abs(places(others)[:, 1] - spot[index, 1]) < SAME_LEVEL]
        depths, _ = overlaps(
            spot[index], heading, car.size + np.array([2 * ROOM, 0, 0]), near, sizes[near["type"]]
        )
        if distance[index] < REACH and not (depths > 0).any():
            return Tow(spot[index], heading)
    return None
