"""Reads and steers some of a world's agents by column, cheaply enough to do many times a second."""

from lanelife.kernel.selections.by_id import IdSelection
from lanelife.kernel.selections.selection import Query, Selection, Selector
from lanelife.kernel.world.checks import MAX_SPEED, checked_destination, checked_ids, checked_speeds
from lanelife.kernel.world.reading import checked_type
from lanelife.kernel.world.steering import Steering

__all__ = [
    "MAX_SPEED",
    "IdSelection",
    "Query",
    "Selection",
    "Selector",
    "Steering",
    "checked_destination",
    "checked_ids",
    "checked_speeds",
    "checked_type",
]
