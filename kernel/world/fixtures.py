"""Keeps the table of the parts of lanes that props block and zones slow.

It follows from the props, the zones and the lanes, so no keyframe holds it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lanelife.kernel.agents.scratch_records import BATCH_SIZE, SPOT
from lanelife.kernel.agents.state import FIXTURE, PROP, Sim
from lanelife.kernel.arrays import Array, joined_tables, run_starts
from lanelife.kernel.engine import fixtures as compiled
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.routing.goals import Goals

ONE_PART = 0.01  # metres between two parts of a lane that adjoin
BUCKETS_PER_PROP = 4


class Fixtures:
    """Gathers changes, and `link` then makes them count. So placing many props sorts the table once."""

    def __init__(self, sim: Sim, goals: Goals) -> None:
        self._sim, self._goals = sim, goals
        self.props: dict[int, int] = {}  # slots by id
        self.is_stale = False
        self._added: list[Array] = []
        self._removed: list[int] = []
        self._limits: dict[tuple[float, ...], Array] = {}  # by a zone's row

    def blocked_by(self, *slots: int) -> Array:
        """The fixtures that the props in some slots make."""
        return self._found(partial(compiled.find_blocked, self._sim, np.array(slots, np.int64)), 0.0)

    def add_prop(self, slot: int, blocked: Array) -> None:
        self.props[self._sim.agents["id"][slot].item()] = slot
        self._added.append(blocked)
        self._alert(blocked)

    def remove_prop(self, agent: int) -> int:
        """Forgets a prop, and returns its slot, or NONE if there is no such prop."""
        if agent in self.props:
            self._removed.append(agent)
            self.is_stale = True
        return self.props.pop(agent, NONE)

    def set_limits(self, *, is_news: bool = True) -> None:
        """Makes the zones' fixtures those of `sim.game_zones`."""
        before, self._limits, zones = self._limits, {}, self._sim.game_zones
        for zone in zones[zones["limit"] > 0].tolist():
            if zone not in before:
                before[zone] = self._found(partial(compiled.find_covered, self._sim, *zone[:3]), zone[3])
                self._alert(before[zone], is_news=is_news)
            self._limits[zone] = before[zone]
        for zone in before.keys() - self._limits.keys():
            self._alert(before[zone])

    def link(self) -> None:
        sim, rows = self._sim, joined_tables(self._sim.fixtures, *self._added)
        rows = joined_tables(
            rows[~np.isin(rows["source"], [compiled.ZONE, *self._removed])], *self._limits.values()
        )
        compiled.unlink_fixtures(sim)
        sim.fixtures = rows.take(np.lexsort((rows["start"], rows["lane"])))
        slots = np.sort(np.fromiter(self.props.values(), np.int64, len(self.props)))
        sim.prop_spots = np.empty(len(slots), SPOT)
        sim.prop_batches = np.bincount(slots // BATCH_SIZE) == BATCH_SIZE
        sim.prop_buckets = np.empty(1 << (len(slots) * BUCKETS_PER_PROP).bit_length(), np.int32)
        walled = np.empty(len(rows), np.int64)
        walled = walled[: compiled.link_fixtures(sim, slots, walled)]
        is_walled = np.zeros(walled.max(initial=NONE) + 1, bool)
        is_walled[walled] = True
        sim.walled = np.packbits(is_walled, bitorder="little")
        self._goals.avoid_props(walled)
        self._added, self._removed, self.is_stale = [], [], False

    def unlink(self) -> None:
        """Drops every fixture. Call it before the lanes or the agents are replaced, and `lay_again` after."""
        sim = self._sim
        if self.props or len(sim.fixtures):
            compiled.unlink_fixtures(sim)
            sim.fixtures, sim.prop_spots, self.is_stale = sim.fixtures[:0], sim.prop_spots[:0], True
            sim.prop_batches, sim.walled = [], []
        self._added, self._removed, self._limits = [], [], {}

    def lay_again(self) -> None:
        """Finds every prop, and all the fixtures, afresh."""
        agents = self._sim.agents[: self._sim.clock["slots"][0]]
        slots = np.flatnonzero(agents["kind"] == PROP)
        self.props = dict(zip(agents["id"][slots].tolist(), slots.tolist(), strict=True))
        if self.props:
            self._added = [self.blocked_by(*self.props.values())]
            self._alert(self._added[0], is_news=False)
        self.set_limits(is_news=False)
        if self.is_stale:
            self.link()

    def _alert(self, fixtures: Array, *, is_news: bool = True) -> None:
        compiled.alert_lanes(self._sim, fixtures["lane"].copy(), is_news)
        self.is_stale = True

    def _found(self, find: Callable[[], int], limit: float) -> Array:
        """Runs a compiled search, and joins the parts that it finds where they adjoin."""
        if (count := find()) > len(self._sim.found):
            self._sim.found = np.empty(2 * count, FIXTURE)
            find()
        rows = self._sim.found[:count].copy()
        if count > 1:
            rows = rows.take(np.lexsort((rows["start"], rows["lane"], rows["source"])))
            begins = run_starts(rows["source"], rows["lane"])
            begins[1:] |= rows["start"][1:] > rows["end"][:-1] + ONE_PART
            parts, rows = rows, rows[begins]
            for name, widest in (("end", np.maximum), ("left", np.minimum), ("right", np.maximum)):
                rows[name] = widest.reduceat(parts[name], np.flatnonzero(begins))
        rows["limit"] = limit
        return rows
