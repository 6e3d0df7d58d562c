"""Some of a world's agents, with each field worked out only if someone reads it.

A behaviour runs many times a second and reads two or three fields. A whole row costs five times as much.
"""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from lanelife.kernel.commands import SteerAgents
from lanelife.kernel.engine.state import KERB, SIREN
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.memory import aligned_zeros
from lanelife.kernel.selections import columns
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world.effects import apply

if TYPE_CHECKING:
    from lanelife.kernel.world import World

Query = tuple[str | None, str | None, str | None]  # a role, a class and a type; None is any
FLAGS = {"kerb": KERB, "give_way": SIREN}
NAMED = {"type": "name", "agent_class": "agent_class"}  # given as text, with the type's field that holds it


class _Members:
    """The agents that a query finds. The arrays are replaced when that changes, and are never written."""

    def __init__(self, world: "World", query: Query) -> None:
        self.world, self.query, self.sim = world, query, world.core.sim
        self.room = room = len(self.sim.agents)
        self._revision = world.revision
        self.memory = columns.Memory(
            wanted=np.array(world.catalog.wanted(*query)),
            slots=np.zeros(room, np.int64),
            ids=np.zeros(room, np.int64),
            segments=aligned_zeros(room, columns.SEGMENT),
        )
        self.refresh(anew=True)

    def refresh(self, anew: bool = False) -> None:
        if self._revision != self.world.revision:  # the lanes may have moved under their cars
            self._revision = self.world.revision
            self.memory.segments["id"][: self.world.slots] = 0
        count = columns.refresh(self.sim, self.memory, anew)
        if count >= 0:
            self.slots, self.ids = self.memory.slots[:count].copy(), self.memory.ids[:count].copy()
            self.lucks: dict[str, Array] = {}


class Selection:
    """The rows that `World.agents` would give, by column. It holds until the world's next step."""

    __slots__ = ("_columns", "_members", "_steps", "ids", "slots")

    def __init__(self, members: _Members) -> None:
        self._members, self._steps, self.slots, self.ids = (
            members,
            members.world.steps,
            members.slots,
            members.ids,
        )
        self._columns: dict[str, Array] = {"id": self.ids}

    def luck(self, purpose: str) -> Array:
        members = self._current()
        if purpose not in members.lucks:
            members.lucks = {purpose: np.empty(len(self.ids))}
            columns.read_luck(members.sim, self.slots, zlib.crc32(purpose.encode()), members.lucks[purpose])
        return members.lucks[purpose].copy()

    def distances(self, slots: Array, x: float, z: float) -> Array:
        members, out = self._current(), np.empty(len(slots))
        columns.read_distances(members.sim, members.memory, slots, float(x), float(z), out)
        return out

    def column(self, name: str) -> Array:
        if name not in self._columns:
            self._work_out(self._current(), name)
        return self._columns[name]

    def _current(self) -> _Members:
        if self._members.world.steps != self._steps:  # their slots may be empty by now
            raise InputError("these agents are from an earlier call; keep their ids instead")
        return self._members

    def _work_out(self, members: _Members, name: str) -> None:
        count, found = len(self.ids), self._columns
        if name == "speed":
            found[name] = np.empty(count, AGENT_VIEW[name])
            columns.read_speeds(members.sim, self.slots, found[name])
        elif name in FLAGS:
            found[name] = np.empty(count, bool)
            columns.read_flag(members.sim, self.slots, FLAGS[name], found[name])
        elif name in NAMED:
            columns.read_types(members.sim, self.slots, types := np.empty(count, np.int64))
            found[name] = np.array([getattr(each, NAMED[name]) for each in members.world.catalog.types])[
                types
            ]
        elif name in ("x", "z"):
            found["x"], found["z"] = np.empty(count), np.empty(count)
            columns.read_places(members.sim, members.memory, self.slots, found["x"], found["z"])
        else:
            rows = members.world.agents(*members.query)
            found |= {key: rows[key] for key in AGENT_VIEW.names or () if key not in ("x", "z", *NAMED)}


class Selector:
    """Remembers what each query found, until the world is restored or its catalog changes."""

    def __init__(self, world: "World") -> None:
        self._world, self._core = world, world.core
        self._installs = world.core.installs
        self._members: dict[Query, _Members] = {}

    def warm_up(self) -> None:
        """Compile or load what behaviours call, which would otherwise hold up a tick. It changes nothing."""
        everyone = self.select((None, None, None))
        everyone.luck("")
        everyone.distances(everyone.slots, 0, 0)
        for name in ("x", "speed", "kerb", "type", "lane"):
            everyone.column(name)
        apply(self._world.validate(SteerAgents(everyone.ids[:0], np.zeros(0))), self._core)

    def select(self, query: Query) -> Selection:
        if self._installs != self._core.installs:
            self._installs, self._members = self._core.installs, {}
        members = self._members.get(query)
        if members is None or members.room != len(members.sim.agents):
            members = self._members[query] = _Members(self._world, query)
        else:
            members.refresh()
        return Selection(members)
