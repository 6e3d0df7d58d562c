"""Makes parked cars known to clients as a class of their own."""

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.views import Footing
from lanelife.kernel.world import World
from lanelife.server.publishing.descriptions import parked_twins

_PARKED = int(Footing.PARKED)


class ParkedClass:
    """Gives the arrivals that are parked the types and the layer that clients know parked cars by."""

    def __init__(self, world: World | None = None) -> None:
        twins = parked_twins(world) if world else []
        self._layer = len(world.catalog.classes) if world else 0
        self._types = np.zeros(len(world.catalog.types) if world and twins else 0, np.uint16)
        self._types[twins] = len(self._types) + np.arange(len(twins))

    def applied_to(self, arrivals: NDArray[np.void]) -> NDArray[np.void]:
        if len(self._types) and len(rows := np.flatnonzero(arrivals["footing"] == _PARKED)):
            rows = rows[self._types[arrivals["type"][rows]] != 0]
            arrivals["type"][rows], arrivals["layer"][rows] = self._types[arrivals["type"][rows]], self._layer
        return arrivals
