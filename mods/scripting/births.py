"""Chooses the ids of what scripts spawn, so that a script has one before the world has the agent."""

from lanelife.kernel.commands import SpawnAgent
from lanelife.kernel.world import World


class Births:
    """The ids that scripts have been given, and the spawns that the world has yet to apply."""

    def __init__(self, world: World) -> None:
        self._world, self._last = world, 0
        self.unborn: dict[int, SpawnAgent] = {}  # submitted, by id, until the next step

    def new_id(self, cars: int) -> int:
        """An id that nothing has had, with those after it that a train's cars need."""
        first = max(self._last + 1, self._world.next_named_id)
        self._last = first + cars - 1
        return first
