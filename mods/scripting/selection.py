"""Some of a world's agents, with each field worked out only if someone reads it.

A behaviour runs many times a second and reads two or three fields. A whole row costs five times as much.
"""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import SteerAgents
from lanelife.kernel.documents.problems import unknown
from lanelife.kernel.engine.draws import draw
from lanelife.kernel.engine.places import body_pose, route_point, shift_at
from lanelife.kernel.engine.state import BODY, CARRIAGE, DRIVE, FLIPPED, FREE, KERB, SIREN, SOURCES, Sim
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.jit import Compiler
from lanelife.kernel.views import AGENT_VIEW
from lanelife.kernel.world.effects import apply

if TYPE_CHECKING:
    from lanelife.kernel.world import World

jit = Compiler(*SOURCES, __file__)

Query = tuple[str | None, str | None, str | None]  # a role, a class and a type; None is any
LUCK = 255  # a purpose of draws that the kernel does not use
QUERIED = {"role": "role", "class": "agent_class", "type": "name"}
BRIEF_FIELDS = ("id", "seed", "speed", "slot", "type", "kerb", "give_way")
BRIEF = np.dtype([(name, AGENT_VIEW[name]) for name in BRIEF_FIELDS], align=True)


@jit.entry
def _select(sim: Sim, wanted: Array, out: Array) -> int:
    count = 0
    for slot in range(sim.clock.slots):
        own = sim.agents[slot]
        if wanted[own.type] and own.kind != FREE and own.kind != BODY:
            agent, row = sim.agents[own.lead] if own.kind == CARRIAGE else own, out[count]
            row.id, row.slot, row.type, row.seed = own.id, slot, own.type, agent.seed
            row.speed = -agent.speed if agent.flags & FLIPPED else agent.speed
            row.kerb, row.give_way = agent.flags & KERB != 0, agent.flags & SIREN != 0
            count += 1
    return count


@jit.entry
def _place(sim: Sim, rows: Array, xs: Array, zs: Array) -> None:
    for row in range(len(rows)):
        agent = sim.agents[rows[row].slot]
        if agent.kind == DRIVE:  # one look-up, not a pose's two: in a bend it lies a little further out
            middle = agent.odometer - agent.length / 2
            x, _, z, dx, dz = route_point(sim, agent, middle)
            aside = shift_at(agent, middle)
            xs[row], zs[row] = x - dz * aside, z + dx * aside
        else:
            xs[row], _, zs[row], _, _, _, _ = body_pose(sim, rows[row].slot)


@jit.entry
def _draw_each(rows: Array, purpose: int, out: Array) -> None:
    for row in range(len(rows)):
        out[row] = draw(rows[row].seed, LUCK, purpose)


class Selection:
    """The rows that `World.agents` would give, by column. It holds until the world's next step."""

    __slots__ = ("_brief", "_columns", "_query", "_world")

    def __init__(self, world: "World", query: Query, wanted: Array) -> None:
        self._world, self._query = world, query
        brief = np.empty(world.slots, BRIEF)
        self._brief = brief[: _select(world.core.sim, wanted, brief)]
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._brief)

    def luck(self, purpose: str) -> Array:
        out = np.empty(len(self))
        _draw_each(self._brief, zlib.crc32(purpose.encode()), out)
        return out

    def column(self, name: str) -> Array:
        if name in BRIEF_FIELDS:
            return self._brief[name]
        if name not in self._columns:
            if name in ("x", "z"):
                xs, zs = self._columns["x"], self._columns["z"] = np.empty(len(self)), np.empty(len(self))
                _place(self._world.core.sim, self._brief, xs, zs)
            else:
                rows = self._world.agents(*self._query)
                self._columns |= {key: rows[key] for key in AGENT_VIEW.names or () if key not in ("x", "z")}
        return self._columns[name]


class Selector:
    """Remembers which types each query means, until the catalog changes."""

    def __init__(self, world: "World") -> None:
        self._world = world
        self._catalog = world.catalog
        self._wanted: dict[Query, Array] = {}

    def warm_up(self) -> None:
        """Compile or load what behaviours call, which would otherwise hold up a tick. It changes nothing."""
        everyone = self.select((None, None, None))
        everyone.luck("")
        for name in ("x", "lane"):
            everyone.column(name)
        apply(SteerAgents(np.zeros(0, np.int64)), self._world.core)

    def select(self, query: Query) -> Selection:
        if self._catalog is not self._world.catalog:
            self._catalog, self._wanted = self._world.catalog, {}
        if query not in self._wanted:
            self._wanted[query] = wanted_types(self._catalog, query)
        return Selection(self._world, query, self._wanted[query])


def wanted_types(catalog: Catalog, query: Query) -> Array:
    """A flag for each type. A name that no type has is a mistake, not an empty selection."""
    wanted = np.ones(len(catalog.types), bool)
    for (what, field), name in zip(QUERIED.items(), query, strict=True):
        names = [getattr(each, field) for each in catalog.types]
        if name is not None and name not in names:
            raise InputError(unknown(what, name, dict.fromkeys(names)))
        wanted &= [name in (None, each) for each in names]
    return wanted
