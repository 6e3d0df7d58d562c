"""Fills the simulation's tables from a graph, a catalog and a policy."""

import hashlib

import numpy as np

from lanelife.kernel.catalog import AgentClass, AgentType, Catalog
from lanelife.kernel.documents.setup import Setup
from lanelife.kernel.engine import state
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.engine.state import Sim
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, starts
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.index import CELL_BITS
from lanelife.kernel.policy import Policy
from lanelife.kernel.world.layout import Layout, is_large

LONGEST_RUN = 64  # lanes
CACHE_LINE = 64
EVENTS_KEPT = 1 << 16
# Tables are made for the world's cap, and the operating system lends memory only for the rows in use.
_SPARE_STATES = "lane states"
SPARE_SLOTS, LEGS_PER_SLOT = 20_000, 16
_SHARED_WITH_GRAPH = (
    "lanes",
    "points",
    "following",
    "conflicts",
    "stretches",
    "paces",
    "stops",
    "cells",
    "first_piece",
    "pieces",
)


def new_sim(setup: Setup) -> Sim:
    sim = Sim(
        steps=np.zeros(LONGEST_RUN, state.STEP),
        events=np.zeros(EVENTS_KEPT, state.EVENT),
        removed=np.zeros(len(state.REMOVALS)),
    )
    digest = hashlib.blake2b(
        f"{setup.seed}\n{setup.seed_salt}".encode(errors="replace"), digest_size=8
    ).digest()
    clock = sim.clock
    clock["seed"], clock["rate"], clock["dt"] = int.from_bytes(digest), setup.tick_rate, 1 / setup.tick_rate
    clock["next_id"], clock["free_leg"] = 1, r.NONE
    return sim


def prepare_tables(catalog: Catalog, graph: LaneGraph) -> None:
    """Does ahead of time the part of loading a graph that grows with the map."""
    graph.find(np.zeros(0, np.uint64))
    _spawn_lengths(catalog, graph)
    graph.derived[_SPARE_STATES] = _empty_lane_states(graph)


def _empty_lane_states(graph: LaneGraph) -> Array:
    states = np.zeros(len(graph.lanes), state.LANE_STATE)
    states["last"] = r.NONE
    return states


def load_layout(sim: Sim, layout: Layout) -> None:
    """Leaves every lane empty."""
    graph = layout.graph
    for name in _SHARED_WITH_GRAPH:
        setattr(sim, name, getattr(graph, name))
    spare = graph.derived.pop(_SPARE_STATES, None)
    sim.lane_states = _empty_lane_states(graph) if spare is None else spare
    fields = layout.network.aerodromes
    sim.runways = [(f.at[0], f.elevation, f.at[1], *direction(float(f.heading)), f.length, 0) for f in fields]


def load_catalog(sim: Sim, catalog: Catalog, graph: LaneGraph) -> None:
    by_name = {each.name: index for index, each in enumerate(catalog.classes)}
    types = np.zeros(len(catalog.types), state.TYPE)
    for row, each in zip(types, catalog.types, strict=True):
        own = catalog.classes[by_name[each.agent_class]]
        row["length"], row["width"], row["weight"] = each.length, each.width, each.weight
        row["cruise"], row["max_speed"] = each.cruise or 0.0, each.max_speed or state.FAR
        row["cars"], row["color_count"] = each.cars if own.motion == "rail" else 1, len(each.colors)
        row["agent_class"], row["stops"] = by_name[each.agent_class], r.STATION_KINDS.get(each.stops or "", 0)
        row["large"] = own.ways == "road" and is_large(each.length, each.width)
        row["light"], row["heavy"] = each.track == "light", each.track == "heavy"
    types["first_color"] = starts(types["color_count"])[:-1]
    uses = np.array(
        [
            [_uses(catalog.classes[by_name[t.agent_class]], t, name) for name in graph.subclasses]
            for t in catalog.types
        ],
        bool,
    ).reshape(len(types), len(graph.subclasses))
    sim.types, sim.uses, sim.colors = types, uses, [color for each in catalog.types for color in each.colors]

    classes = np.zeros(len(catalog.classes), state.CLASS)
    classes["motion"] = [state.MOTIONS[each.motion] for each in catalog.classes]
    classes["way_class"] = [r.WAY_CLASSES.get(each.ways, len(r.WAY_CLASSES)) for each in catalog.classes]
    classes["first_length"], sim.lane_metres = _spawn_lengths(catalog, graph)
    sim.classes = classes


def _spawn_lengths(catalog: Catalog, graph: LaneGraph) -> tuple[list[int], Array]:
    """Where each class's running lengths start, and all of them. Kept, so that an edit can prepare them."""
    usable = tuple(
        (
            r.WAY_CLASSES.get(each.ways, len(r.WAY_CLASSES)),
            _spawns_on(catalog, each, graph, "heavy"),
            _spawns_on(catalog, each, graph, "light"),
        )
        for each in catalog.classes
    )
    if usable not in graph.derived:
        firsts, totals = [], [np.zeros(0)]
        for way_class, on_light, on_heavy in usable:
            first, metres = _running_metres(
                graph, way_class, np.array(on_light, bool), np.array(on_heavy, bool)
            )
            firsts.append(sum(map(len, totals)) - first)
            totals.append(metres)
        graph.derived.clear()
        graph.derived[usable] = firsts, np.concatenate(totals)
    return graph.derived[usable]


def _spawns_on(catalog: Catalog, own: AgentClass, graph: LaneGraph, other_track: str) -> tuple[bool, ...]:
    types = [
        t for t in catalog.types if t.agent_class == own.name and t.weight > 0 and t.track != other_track
    ]
    return tuple(any(_uses(own, each, name) for each in types) for name in graph.subclasses)


def _uses(own: AgentClass, kind: AgentType, subclass: str) -> bool:
    return subclass not in own.avoid and all(
        subclass in only for only in (own.subclasses, kind.subclasses) if only
    )


def _running_metres(graph: LaneGraph, way_class: int, on_light: Array, on_heavy: Array) -> tuple[int, Array]:
    """A class's first piece, and the running length of its pieces that some type can spawn on."""
    cells = np.searchsorted(graph.cells, [way_class << 2 * CELL_BITS, way_class + 1 << 2 * CELL_BITS])
    first, end = graph.first_piece[cells]
    pieces, flags = graph.pieces[first:end], graph.lanes["flags"]
    if first == end:
        return int(first), np.zeros(1)
    usable = np.where(
        flags & r.LIGHT_RAIL, on_light[graph.lanes["subclass"]], on_heavy[graph.lanes["subclass"]]
    )
    usable &= flags & r.CONNECTOR == 0
    s = graph.points["s"]
    return int(first), np.r_[
        0.0, np.cumsum((s[pieces["point"] + 1] - s[pieces["point"]]) * usable[pieces["lane"]])
    ]


def load_policy(sim: Sim, policy: Policy) -> None:
    clock, rate = sim.clock, int(sim.clock["rate"][0])
    clock["spawn_every"], clock["spawn_budget"] = policy.spawn_every_ticks, policy.spawn_budget
    clock["cone_cos"], clock["cone_reach"] = policy.forward_cone_cos, policy.forward_cone_reach
    clock["stuck_ticks"], clock["deadlock_ticks"] = (
        policy.stuck_seconds * rate,
        policy.deadlock_seconds * rate,
    )
    clock["max_agents"], clock["density"] = policy.max_agents, 1.0
    for name in ("accel", "brake", "gap", "headway"):
        sim.classes[name] = [getattr(driver, name) for driver in policy.drivers.values()]
    reserve(sim, policy.max_agents + SPARE_SLOTS)


def reserve(sim: Sim, slots: int) -> None:
    if slots > len(sim.agents):
        agents, legs = _on_cache_lines(slots, state.AGENT), np.zeros(slots * LEGS_PER_SLOT, state.LEG)
        used, made = sim.clock["slots"][0], sim.clock["legs_made"][0]
        agents[:used], legs[:made] = sim.agents[:used], sim.legs[:made]
        sim.agents, sim.legs, sim.due = agents, legs, np.zeros(slots, np.int32)


def _on_cache_lines(rows: int, row: np.dtype[np.void]) -> Array:
    raw = np.zeros(rows * row.itemsize + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][: rows * row.itemsize].view(row)
