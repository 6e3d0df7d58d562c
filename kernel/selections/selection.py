"""Some of a world's agents, with each field worked out only if someone reads it.

A behaviour runs many times a second and reads two or three fields. A whole row costs five times as much.
"""

import zlib

import numpy as np

from lanelife.kernel.agents.state import KERB, SIREN
from lanelife.kernel.arrays import Array, aligned_zeros
from lanelife.kernel.commands import SteerAgents
from lanelife.kernel.engine.orders import hand_to_guides, set_orders
from lanelife.kernel.errors import InputError
from lanelife.kernel.selections import columns
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world import World
from lanelife.kernel.world.handlers import apply

Query = tuple[str | None, str | None, str | None]  # a role, a class and a type; None is any
SPEED = AGENT_VIEW["speed"]
FLAGS = {"kerb": KERB, "give_way": SIREN}
NAMED = {"type": "name", "agent_class": "agent_class"}  # given as text, with the type's field that holds it


class _Members:
    """The agents that a query finds. The arrays are replaced when that changes, and are never written."""

    def __init__(self, world: World, query: Query) -> None:
        self.world, self.query, self.sim = world, query, world.core.sim
        self.table = self.sim.agents
        room = len(self.table)
        self.cache = columns.QueryCache(
            wanted=np.array(world.catalog.wanted(*query)),
            segments=aligned_zeros(room, columns.SEGMENT),
            **{name: np.zeros(room, np.int64) for name in ("slots", "ids", "strays")},
            **{name: np.zeros(room) for name in ("lucks", "xs")},
        )
        self._numbers = np.zeros(0, np.int64)
        self.take(columns.refresh(self.sim, self.cache, True))

    def take(self, count: int) -> None:
        if count > len(self._numbers):
            self._numbers = np.arange(2 * count)
        self.slots, self.ids = self.cache.slots[:count].copy(), self.cache.ids[:count].copy()
        self.rows = self._numbers[:count]


class Selection:
    """The rows that `World.agents` would give, by column. It holds until the world's next step."""

    __slots__ = ("_columns", "_members", "_steps", "ids", "rows", "slots")

    def __init__(self, members: _Members) -> None:
        self._members, self._steps = members, members.world.steps
        self.slots, self.ids, self.rows = members.slots, members.ids, members.rows
        self._columns: dict[str, Array] = {}

    def luck(self, purpose: str) -> Array:
        members, out = self._current(), np.empty(len(self.ids))
        columns.read_luck(members.sim, members.cache, zlib.crc32(purpose.encode()), out)
        return out

    def distances(self, rows: Array, x: float, z: float) -> Array:
        if len(rows) > len(self.rows):  # they repeat, and would not fit in the scratch space
            return self.distances(self.rows, x, z)[rows]
        slots = self.slots if rows is self.rows else self.slots[rows]
        members, out = self._current(), np.empty(len(slots))
        columns.read_distances(members.sim, members.cache, slots, float(x), float(z), out)
        return out

    def column(self, name: str) -> Array:
        if name not in self._columns:
            self._work_out(name)
        return self._columns[name]

    def _current(self) -> _Members:
        if self._members.world.steps != self._steps:  # their slots may be empty by now
            raise InputError("these agents are from an earlier call; keep their ids instead")
        return self._members

    def _work_out(self, name: str) -> None:
        count, found = len(self.ids), self._columns
        if name == "id":
            found[name] = self.ids.copy()
            return
        members = self._current()
        if name == "speed":
            found[name] = np.empty(count, SPEED)
            columns.read_speeds(members.sim, self.slots, found[name])
        elif name in FLAGS:
            found[name] = np.empty(count, bool)
            columns.read_flag(members.sim, self.slots, FLAGS[name], found[name])
        elif name in NAMED:
            columns.read_types(members.sim, self.slots, types := np.empty(count, np.int64))
            names = [getattr(each, NAMED[name]) for each in members.world.catalog.types]
            found[name] = np.array(names)[types]
        elif name in ("x", "z"):
            found["x"], found["z"] = np.empty(count), np.empty(count)
            columns.read_places(members.sim, members.cache, self.slots, found["x"], found["z"])
        else:
            rows = members.world.agents(*members.query)
            found |= {key: rows[key] for key in AGENT_VIEW.names or () if key not in ("x", "z", *NAMED)}


class Selector:
    """Remembers what each query found, until the world is restored or its catalog changes."""

    def __init__(self, world: World) -> None:
        self._world, self._core = world, world.core
        self._installs, self._revision = world.core.installs, world.revision
        self._members: dict[Query, _Members] = {}

    def warm_up(self) -> None:
        """Compile or load what behaviours call, which would otherwise hold up a tick. It changes nothing."""
        everyone = self.select((None, None, None))
        everyone.luck("")
        everyone.distances(everyone.rows, 0, 0)
        for name in ("x", "speed", "kerb", "type", "lane"):
            everyone.column(name)
        apply(self._world.validate(SteerAgents(everyone.ids[:0], np.zeros(0))), self._core)
        nobody, sim = np.zeros(0, np.int64), self._core.sim
        self._world.agents(ids=nobody)
        columns.read_luck_by_id(sim, nobody, 0, np.zeros(0))
        set_orders(sim, nobody, 0, 0)
        hand_to_guides(sim, nobody, nobody)
        self._world.navigator().warm_up()

    def select(self, query: Query) -> Selection:
        if self._installs != self._core.installs or self._revision != self._core.revision:
            self._forget()
        members = self._members.get(query)
        if members is None or members.table is not members.sim.agents:
            members = self._members[query] = _Members(self._world, query)
        elif (count := columns.refresh(members.sim, members.cache, False)) >= 0:
            members.take(count)
        return Selection(members)

    def _forget(self) -> None:
        if self._installs != self._core.installs:
            self._members = {}
        for members in self._members.values():  # the lanes may have moved under their cars
            members.cache.segments["id"][: self._world.slots] = 0
        self._installs, self._revision = self._core.installs, self._core.revision
