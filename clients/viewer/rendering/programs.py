"""Compiles the shaders for a tier."""

from lanelife.clients.shading.sources import CONSTANTS
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.gpu import Program


class Programs:
    """Compiles each shader program when it is first used, and keeps it."""

    def __init__(self) -> None:
        self._compiled: dict[tuple[object, ...], Program] = {}
        self.is_night = False  # which has lamps in the place of shadows
        self.has_effects = False  # the thermal map or the spotlight

    def use(self, name: str, tier: Tier, *, depth: bool = False) -> Program:
        """Makes a program current, and returns it. With `depth`, it is a variant that writes no colour."""
        has_effects = self.has_effects or tier.fine  # on a GPU, a click should not wait for a compile
        options = tier.fine, tier.shadow_side * (not self.is_night), depth, self.is_night, has_effects
        if (key := (name, *options)) not in self._compiled:
            defines = dict(
                zip(("FINE", "SHADOWS", "DEPTH", "NIGHT", "EFFECTS"), map(int, options), strict=True)
            )
            self._compiled[key] = Program(name, CONSTANTS | defines)
        self._compiled[key].use()
        return self._compiled[key]
