"""A world that tells of each step, whoever makes it. Where steps end is part of a history."""

from collections.abc import Callable

from lanelife.kernel.commands import Outcome
from lanelife.kernel.world import World


class WatchedWorld(World):
    on_step: Callable[[int, list[Outcome]], None] | None = None  # given the tick before the step

    def step(self, ticks: int = 1) -> list[Outcome]:
        before, outcomes = self.tick, super().step(ticks)
        if self.on_step is not None:
            self.on_step(before, outcomes)
        return outcomes
