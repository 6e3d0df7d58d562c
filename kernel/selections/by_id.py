"""Some of a world's agents, picked by id, with those that a script has just asked for."""

import zlib
from collections.abc import Mapping

import numpy as np

from lanelife.kernel.agents.state import BODY
from lanelife.kernel.arrays import Array
from lanelife.kernel.commands import SpawnAgent
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.selections import columns
from lanelife.kernel.selections.selection import NAMED
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world import World, reading


class IdSelection:
    """Reads as a Selection does, in the order of the ids. One yet to spawn has the fields of its command."""

    def __init__(self, world: World, ids: Array, unborn: Mapping[int, SpawnAgent]) -> None:
        self._world, self._steps, self._unborn = world, world.steps, unborn
        slots = world.core.slots_of(ids)
        exists = (slots != NONE) & (world.core.sim.agents["kind"][slots] != BODY)
        exists |= np.isin(ids, list(unborn)) if unborn else False
        self.ids, self.slots = ids[exists], slots[exists]
        self.rows = np.arange(len(self.ids))
        self._table: Array | None = None

    def luck(self, purpose: str) -> Array:
        rows, out = self._read(), np.empty(len(self.ids))
        ids = np.where(rows["consist"], rows["consist"], self.ids)
        columns.read_luck_by_id(self._world.core.sim, ids, zlib.crc32(purpose.encode()), out)
        return out

    def distances(self, rows: Array, x: float, z: float) -> Array:
        dx, dz = self._read()["x"][rows] - float(x), self._read()["z"][rows] - float(z)
        return np.sqrt(dx * dx + dz * dz)

    def column(self, name: str) -> Array:
        if name == "id":
            return self.ids.copy()
        if name in NAMED:
            return np.array([getattr(each, NAMED[name]) for each in self._world.catalog.types])[
                self._read()["type"]
            ]
        return self._read()[name]

    def _read(self) -> Array:
        if self._table is None:
            if self._world.steps != self._steps:
                raise InputError("these agents are from an earlier call; keep their ids instead")
            self._table = np.zeros(len(self.ids), AGENT_VIEW)
            self._table[self.slots != NONE] = reading.agents_in(
                self._world.core, self.slots[self.slots != NONE]
            )
            for row in np.flatnonzero(self.slots == NONE):
                self._describe_unborn(self._table[row], self._unborn[self.ids[row]])
        return self._table

    def _describe_unborn(self, row: Array, command: SpawnAgent) -> None:
        types = self._world.catalog.types
        row["type"] = index = [each.name for each in types].index(command.type)
        row["x"], row["z"], row["heading"], row["speed"] = *command.at, command.heading or 0, command.speed
        row["length"], row["width"], row["kept"] = types[index].length, types[index].width, command.keep
        row["since"] = row["spawned_tick"] = self._world.tick
