"""Compiles the shaders for a tier."""

from lanelife.clients.shading.sources import CONSTANTS
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.gpu import Program


class Programs:
    """Compiles each shader program when it is first used, and keeps it."""

    def __init__(self) -> None:
        self._compiled: dict[tuple[str, bool, int, bool, bool], Program] = {}
        self.is_night = False  # which has lamps in the place of shadows

    def use(self, name: str, tier: Tier, *, depth: bool = False) -> Program:
        """Makes a program current, and returns it. With `depth`, it is a variant that writes no colour."""
        key = name, tier.fine, tier.shadow_side, depth, self.is_night
        if key not in self._compiled:
            options = {"FINE": int(tier.fine), "DEPTH": int(depth), "NIGHT": int(self.is_night)}
            options["SHADOWS"] = 0 if self.is_night else tier.shadow_side
            self._compiled[key] = Program(name, CONSTANTS | options)
        self._compiled[key].use()
        return self._compiled[key]
