"""Moves a running simulation onto a changed graph, touching only the agents that it must."""

import numpy as np
from attrs import frozen

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, distinct
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.edits.splicing import SplicedGraph
from lanelife.kernel.engine.map_matching import find_ends
from lanelife.kernel.graph.growable import appended
from lanelife.kernel.graph.records import CLOSED, LIGHT_RAIL, NONE
from lanelife.kernel.world import tables
from lanelife.kernel.world.keyframes import mark_lanes, marked_lanes
from lanelife.kernel.world.lane_access import carry_usage
from lanelife.kernel.world.road_network import RoadNetwork


@frozen(eq=False)
class LaneRemap:
    """Maps old lanes to new ones for one edit. It is built off the tick, and used once."""

    _after: RoadNetwork
    _broken: Array  # for each old lane, whether those on it must be put back
    _renumbered: Array | None  # for each old lane, the new one, unless they keep their numbers
    _empty: tuple[Array, Array]  # the heads and states of the lanes that have none yet

    @classmethod
    def between(cls, before: RoadNetwork, after: RoadNetwork, catalog: Catalog) -> "LaneRemap":
        old, new = before.graph, after.graph
        broken = np.zeros(len(old.lanes), bool)
        if isinstance(new, SplicedGraph):
            carry_usage(catalog, old, new)
            lane = new.touched[new.touched < len(old.lanes)]
            broken[lane] = _differ(old.lanes.take(lane), new.lanes.take(lane))
            return cls(after, broken, None, tables.empty_lanes(len(new.lanes) - len(old.lanes)))
        _ = new.lane_count  # or the next `stats` would count them, on the tick
        renumbered = new.find(old.lanes["key"])
        broken |= renumbered == NONE
        broken[~broken] = _differ(old.lanes[~broken], new.lanes.take(renumbered[~broken]))
        return cls(after, broken, renumbered.astype(np.int32), tables.empty_lanes(len(new.lanes)))

    def lift(self, sim: Sim) -> tuple[Array, Array]:
        """Swaps in the new graph. Returns the agents that it took off their lanes, and where they were."""
        legs = sim.legs[: sim.clock["legs_made"][0]]
        legs = legs if len(self._broken) else legs[:0]  # all are free, and name a lane 0 that is not there
        agents = legs["agent"][np.flatnonzero(self._broken[legs["lane"]])]
        slots = distinct(agents[agents != NONE]).astype(np.int64)
        ends = np.zeros((len(slots), 4))
        find_ends(sim, slots, ends, True)
        if self._renumbered is None:
            broken = np.flatnonzero(self._broken)
            sim.lane_heads[broken], sim.lane_states[broken] = tables.empty_lanes(len(broken))
            tables.load_road_network(
                sim, self._after, *map(appended, (sim.lane_heads, sim.lane_states), self._empty)
            )
            return slots, ends
        marked = marked_lanes(sim)
        legs["lane"] = np.maximum(self._renumbered[legs["lane"]], 0)  # a leg that is free names some lane too
        tables.load_road_network(sim, self._after, *self._empty)
        hindmost = np.flatnonzero(legs["listed"] & (legs["behind"] == NONE))
        sim.lane_heads["last"][legs["lane"][hindmost]] = hindmost
        mark_lanes(sim, marked, self._after.graph)
        return slots, ends


def _differ(was: Array, now: Array) -> Array:
    # A tram must also be listed on a road that has been laid along its track.
    new_company = (now["flags"] & LIGHT_RAIL != 0) & (was["conflict_count"] != now["conflict_count"])
    # A lane that has lost its way out has no conflicts either, so nobody may stay on it.
    closed = now["flags"] & ~was["flags"] & CLOSED != 0
    return (was["key"] != now["key"]) | (was["length"] != now["length"]) | new_company | closed
