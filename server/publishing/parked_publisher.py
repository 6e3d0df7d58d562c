"""Puts parked cars into the frames. Each is published as it comes and goes, and costs nothing between."""

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.views import Footing
from lanelife.kernel.world import ParkedWatch, World
from lanelife.server.publishing.descriptions import parked_twins

LEAST_BASE, GROWTH = 1024, 1.25
_PARKED = int(Footing.PARKED)
_NO_SLOTS = np.zeros(0, np.int32)


class ParkedSlots:
    """Gives parked cars slots of the frames, above all those of the world's own agents."""

    def __init__(self) -> None:
        self._watch = ParkedWatch()
        self._slots: dict[int, int] = {}  # by id
        self._free: list[int] = []
        self.base = self.end = 0  # all of theirs are from the one up to the other

    def follow(self, world: World, agent_slots: int) -> tuple[NDArray[np.int32], NDArray[np.void]]:
        """The slots that cars have left, and the poses of those that have come, with their slots."""
        gone, come = world.parked_changes(self._watch)
        vacated = list(map(self._slots.pop, gone.tolist()))
        self._free += vacated
        if len(come) and not self.end:
            self.base = self.end = max(LEAST_BASE, int(agent_slots * GROWTH))
        come["slot"] = self._take(come["id"].tolist()) if len(come) else 0
        return np.array(vacated, np.int32), come

    def make_way(
        self, agent_slots: int, ids: NDArray[np.int64]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Moves cars out of the slots that a growing world needs. Returns those that they had, and have.

        `ids` has the occupant of each slot, or 0.
        """
        if not self.end or agent_slots <= self.base:
            return _NO_SLOTS, _NO_SLOTS
        before, self.base = self.base, int(agent_slots * GROWTH)
        self.end, self._free = max(self.end, self.base), [each for each in self._free if each >= self.base]
        moved = (before + np.flatnonzero(ids[before : self.base])).astype(np.int32)
        return moved, np.array(self._take(ids[moved].tolist()), np.int32)

    def _take(self, ids: list[int]) -> list[int]:
        kept = max(len(self._free) - len(ids), 0)
        taken, first = self._free[kept:], self.end
        del self._free[kept:]
        self.end += len(ids) - len(taken)
        taken += range(first, self.end)
        self._slots.update(zip(ids, taken, strict=True))
        return taken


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
