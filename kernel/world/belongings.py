"""Remembers which mod has placed each prop and keeps each agent, so that none outlasts its mod."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE

SWEEP_EVERY = 1024  # as their number reaches a multiple of this, those that have gone are forgotten


class Belongings:
    def __init__(self, slots_of: Callable[[Array], Array]) -> None:
        self._slots_of = slots_of
        self._mods: dict[int, str] = {}  # by id

    def note(self, mod: str, ids: list[int]) -> None:
        """Makes some agents a mod's or, with no mod, nobody's."""
        before = len(self._mods)
        for each in ids:
            if mod:
                self._mods[each] = mod
            else:
                self._mods.pop(each, None)
        if len(self._mods) // SWEEP_EVERY > before // SWEEP_EVERY:
            exists = self._slots_of(np.fromiter(self._mods, np.int64)) != NONE
            self._mods = dict(compress(self._mods.items(), exists))

    def keep_mods(self, mods: set[str]) -> list[int]:
        """Forgets what belongs to any other mod, and returns its ids."""
        self.note("", ids := [each for each, mod in self._mods.items() if mod not in mods])
        return ids

    def dump(self) -> dict[str, Any]:
        """A world with none adds nothing to its keyframe or its hash."""
        return {"belongings": [list(self._mods), list(self._mods.values())]} if self._mods else {}

    def load(self, frame: dict[str, Any]) -> None:
        self._mods = dict(zip(*frame.get("belongings", ((), ())), strict=True))
