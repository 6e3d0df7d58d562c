"""The embeddable world: build one, submit commands, step it, and read arrays."""

from lanelife.kernel.graph.cores import ShareOut, building_on, one_by_one
from lanelife.kernel.routing.navigator import RouteQuery
from lanelife.kernel.world.capture import Capture
from lanelife.kernel.world.hud import Items
from lanelife.kernel.world.map_snapshot import MapSnapshot
from lanelife.kernel.world.parked import ParkedWatch
from lanelife.kernel.world.rules import RULES_VERSION
from lanelife.kernel.world.world import World

__all__ = [
    "RULES_VERSION",
    "Capture",
    "Items",
    "MapSnapshot",
    "ParkedWatch",
    "RouteQuery",
    "ShareOut",
    "World",
    "building_on",
    "one_by_one",
]
