"""Some of a world's agents, with each field worked out only if someone reads it.

A behaviour runs many times a second and reads two or three fields. A whole row costs five times as much.
"""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from lanelife.kernel.commands import SteerAgents
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world.effects import apply
from lanelife.mods.scripting import columns

if TYPE_CHECKING:
    from lanelife.kernel.world import World

Query = tuple[str | None, str | None, str | None]  # a role, a class and a type; None is any
BRIEF = {name: AGENT_VIEW[name] for name in ("speed", "type", "seed", "kerb", "give_way")}


class Selection:
    """The rows that `World.agents` would give, by column. It holds until the world's next step."""

    __slots__ = ("_columns", "_memory", "_query", "_sim", "_tick", "_world", "ids", "slots")

    def __init__(self, world: "World", query: Query, memory: columns.Memory) -> None:
        self._world, self._query, self._memory = world, query, memory
        self._sim, self._tick = world.core.sim, world.tick
        room = world.slots + 1
        slots, ids = np.empty(room, np.int64), np.empty(room, np.int64)
        count = columns.select(self._sim, memory, slots, ids)
        self.slots, self.ids = slots[:count], ids[:count]
        self._columns: dict[str, Array] = {"id": self.ids}

    def luck(self, purpose: str) -> Array:
        out = np.empty(len(self.ids))
        columns.draw_each(self.column("seed"), zlib.crc32(purpose.encode()), out)
        return out

    def distances(self, slots: Array, x: float, z: float) -> Array:
        self._check_age()
        out = np.empty(len(slots))
        columns.read_distances(self._sim, self._memory, slots, float(x), float(z), out)
        return out

    def column(self, name: str) -> Array:
        if name not in self._columns:
            self._check_age()
            self._columns |= self._work_out(name)
        return self._columns[name]

    def _check_age(self) -> None:
        if self._world.tick != self._tick:  # their slots may be empty by now
            raise InputError("these agents are from an earlier call; keep their ids instead")

    def _work_out(self, name: str) -> dict[str, Array]:
        count = len(self.ids)
        if name in ("x", "z"):
            xs, zs = np.empty(count), np.empty(count)
            columns.read_places(self._sim, self._memory, self.slots, xs, zs)
            return {"x": xs, "z": zs}
        if name in BRIEF:
            brief = {field: np.empty(count, kind) for field, kind in BRIEF.items()}
            columns.read_brief(self._sim, self.slots, *brief.values())
            return brief
        rows = self._world.agents(*self._query)
        return {key: rows[key] for key in AGENT_VIEW.names or () if key not in ("x", "z", *BRIEF)}


class Selector:
    """Remembers what each query found, until the world is restored or its network or catalog changes."""

    def __init__(self, world: "World") -> None:
        self._world = world
        self._installs = world.core.installs
        self._memories: dict[Query, columns.Memory] = {}

    def warm_up(self) -> None:
        """Compile or load what behaviours call, which would otherwise hold up a tick. It changes nothing."""
        everyone = self.select((None, None, None))
        everyone.luck("")
        everyone.distances(everyone.slots, 0, 0)
        for name in ("x", "lane"):
            everyone.column(name)
        apply(self._world.validate(SteerAgents(everyone.ids[:0], np.zeros(0))), self._world.core)

    def select(self, query: Query) -> Selection:
        core = self._world.core
        if self._installs != core.installs:
            self._installs, self._memories = core.installs, {}
        memory, room = self._memories.get(query), len(core.sim.agents)
        if memory is None or len(memory.slots) != room:
            memory = self._memories[query] = columns.Memory(
                wanted=np.array(core.catalog.wanted(*query)),
                slots=np.zeros(room, np.int64),
                segments=np.zeros(room, columns.SEGMENT),
            )
        return Selection(self._world, query, memory)
