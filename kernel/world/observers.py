"""The observers: what each asked for, and their rows in the simulation, which are in order of id."""

import numpy as np
from attrs import evolve, fields_dict

from lanelife.kernel.agents import state
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, joined_tables
from lanelife.kernel.commands import AddObserver, Position, SetRing
from lanelife.kernel.engine.bodies import move_observers
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.policy import Policy, observer_rings
from lanelife.kernel.population.ring_index import make_ring_index
from lanelife.kernel.population.ring_lanes import make_ring_bands
from lanelife.kernel.views import OBSERVER_POSE

MAX_OBSERVERS = 10_000


class Observers:
    """Adds, moves and removes a world's observers, and keeps their rings."""

    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self.requests: dict[int, AddObserver] = {}

    def row(self, observer: int) -> int:
        if observer not in self.requests:
            raise CommandError(f"there is no observer {observer}")
        return self._place_of(observer)

    def add(self, request: AddObserver, policy: Policy) -> None:
        if request.observer in self.requests:
            raise CommandError(f"there is an observer {request.observer} already")
        if len(self.requests) >= MAX_OBSERVERS:
            raise CommandError(f"a world holds at most {MAX_OBSERVERS:,} observers")
        sim, row, rings = self._sim, self._place_of(request.observer), _rings(policy, request)
        fresh = np.zeros(1, state.OBSERVER)
        fresh["id"], fresh["body"], fresh["fresh"], fresh["uncounted"] = request.observer, NONE, True, True
        sim.observers = _inserted(sim.observers, row, fresh)
        sim.rings = _inserted(sim.rings, row * len(rings), rings)
        sim.conducts = _inserted(sim.conducts, row, np.zeros(1, state.CONDUCT))
        self.requests[request.observer] = request
        self.move(request.observer, request.pos, request.heading)
        self._resize()

    def remove(self, observer: int) -> None:
        sim, row = self._sim, self.row(observer)
        sim.rings = np.delete(sim.rings.reshape(len(sim.observers), -1), row, axis=0)
        sim.observers, sim.conducts = np.delete(sim.observers, row), np.delete(sim.conducts, row)
        del self.requests[observer]
        self._resize()

    def set_ring(self, change: SetRing, policy: Policy) -> None:
        row = self.row(change.observer)
        settings = {name: getattr(change, name) for name in fields_dict(SetRing)}
        request = evolve(self.requests[change.observer], **settings)
        self._sim.rings.reshape(len(self.requests), -1)[row] = _rings(policy, request)
        self.requests[change.observer], self._sim.observers["uncounted"][row] = request, True
        self._resize()

    def rest(self, resting: bool, policy: Policy) -> None:
        changed = [self.row(number) for number, each in self.requests.items() if each.resting != resting]
        self.requests = {number: evolve(each, resting=resting) for number, each in self.requests.items()}
        self.set_rings(self.rings_under(policy))
        self._sim.observers["uncounted"][changed], self._sim.observers["fresh"][changed] = True, not resting

    def rings_under(self, policy: Policy) -> Array:
        """Every observer's rings under a policy.

        Raises if some observer's own settings make no sense under it.
        """
        rings = [_rings(policy, self.requests[observer]) for observer in sorted(self.requests)]
        return np.concatenate([np.zeros(0, state.RING), *rings])

    def set_rings(self, rings: Array) -> None:
        """Installs new rings.

        The counts carry over, and catch up with new radii within a round of the census.
        """
        sim = self._sim
        if len(rings) == len(sim.rings):
            for name in state.RING_COUNTS:
                rings[name] = sim.rings[name]
        else:
            sim.observers["uncounted"] = True
        sim.rings = rings
        self._resize()

    def move(self, observer: int, pos: Position, heading: float) -> None:
        pose = self.poses(slice(row := self.row(observer), row + 1))
        pose["x"], pose["y"], pose["z"], pose["heading"] = *pos, heading
        move_observers(self._sim, pose)

    def poses(self, rows: slice = slice(None)) -> Array:
        observers = self._sim.observers[rows]
        poses = np.zeros(len(observers), OBSERVER_POSE)
        poses["observer"] = observers["id"]
        for name in ("x", "y", "z", "heading"):
            poses[name] = observers[name]
        embodied = observers["body"] != NONE
        bodies = observers["body"][embodied]
        for name, source in (("x", "x"), ("y", "y"), ("z", "z"), ("speed", "speed"), ("heading", "pivot_at")):
            poses[f"body_{name}"][embodied] = self._sim.agents[source][bodies]
        return poses

    def rows_of(self, observer: int | None) -> slice:
        """The row of one observer if there is such, or with None every row."""
        if observer is None:
            return slice(None)
        return slice(row := self._place_of(observer), row + (observer in self.requests))

    def bodies(self, rows: slice = slice(None)) -> dict[int, tuple[int, int]]:
        observers = self._sim.observers[rows]
        embodied = observers["body"] != NONE
        ids, types = (self._sim.agents[name][observers["body"][embodied]].tolist() for name in ("id", "type"))
        return dict(zip(observers["id"][embodied].tolist(), zip(ids, types, strict=True), strict=True))

    def _place_of(self, observer: int) -> int:
        return int(np.searchsorted(self._sim.observers["id"], observer))

    def _resize(self) -> None:
        make_ring_index(self._sim)
        make_ring_bands(self._sim)


def _inserted(table: Array, row: int, rows: Array) -> Array:
    return joined_tables(table[:row], rows, table[row:])


def _rings(policy: Policy, request: AddObserver) -> Array:
    known = {name: patch for name, patch in request.policy.items() if name in policy.rings or name == "tier"}
    density = min(request.density, 1.0) if request.capped else request.density
    rows = [
        (
            ring.near,
            ring.far,
            ring.keep,
            ring.per_lane_km * density / 1000,
            ring.max * ring.enabled * (density > 0),
            *[0] * len(state.RING_COUNTS),
        )
        for ring in observer_rings(policy, evolve(request, policy=known)).values()
    ]
    return np.zeros(len(rows), state.RING) if request.resting else np.array(rows, state.RING)
