"""A game's zones: discs that raise events as players cross their rims, and may limit the speed."""

from typing import Any

import numpy as np

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.commands import AddZone
from lanelife.kernel.errors import CommandError
from lanelife.kernel.views import ZoneEvent
from lanelife.kernel.world.fixtures import Fixtures

MAX_ZONES = 1000

Name = tuple[str, str]  # a mod, and its name for the zone
Disc = tuple[float, float, float, float]  # a row of GAME_ZONE
_NOWHERE: Disc = (np.inf, np.inf, 0.0, 0.0)


class Zones:
    """The zones by name. `names` is in the order of `sim.game_zones`."""

    def __init__(self, sim: Sim, fixtures: Fixtures) -> None:
        self._sim, self._fixtures = sim, fixtures
        self._discs: dict[Name, Disc] = {}
        self.names: list[Name] = []

    def add(self, zone: AddZone) -> list[ZoneEvent]:
        """Returns the events of the players whom it takes in or, if it has moved, leaves out."""
        name, disc = (zone.mod, zone.zone), (zone.at[0], zone.at[-1], zone.radius, zone.speed or 0.0)
        if name not in self._discs and len(self._discs) >= MAX_ZONES:
            raise CommandError(f"a world holds at most {MAX_ZONES:,} zones")
        sim, tick = self._sim, self._sim.clock["tick"].item()
        was_in, is_in = (self._holds(each) for each in (self._discs.get(name, _NOWHERE), disc))
        self._set(self._discs | {name: disc})
        return [
            ZoneEvent(
                "zone_enter" if is_in[row] else "zone_leave", tick, int(sim.observers["id"][row]), *name[::-1]
            )
            for row in np.flatnonzero(was_in != is_in)
        ]

    def remove(self, name: Name) -> None:
        self._set({each: disc for each, disc in self._discs.items() if each != name})

    def keep_mods(self, mods: set[str]) -> None:
        self._set({name: disc for name, disc in self._discs.items() if not name[0] or name[0] in mods})

    def dump(self) -> list[dict[str, Any]]:
        return [
            {"zone": zone, "mod": mod, "at": [x, z], "radius": radius, "speed": speed or None}
            for (mod, zone), (x, z, radius, speed) in self._discs.items()
        ]

    def load(self, saved: list[dict[str, Any]]) -> None:
        """Takes what `dump` gave. The caller lays the fixtures again."""
        self._discs = {
            (each["mod"], each["zone"]): (each["at"][0], each["at"][1], each["radius"], each["speed"] or 0.0)
            for each in saved
        }
        self.names, self._sim.game_zones = list(self._discs), list(self._discs.values())

    def _set(self, discs: dict[Name, Disc]) -> None:
        self._discs, self.names, self._sim.game_zones = discs, list(discs), list(discs.values())
        self._fixtures.set_limits()

    def _holds(self, disc: Disc) -> Any:
        """Which players were in a disc when they were last checked."""
        conducts = self._sim.conducts
        dx, dz = conducts["zone_x"] - disc[0], conducts["zone_z"] - disc[1]
        return conducts["is_zoned"] & (dx * dx + dz * dz <= disc[2] * disc[2])
