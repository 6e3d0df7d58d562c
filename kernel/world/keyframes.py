"""Exports and imports the simulation's tables as named columns, with lanes by key and types by name."""

from typing import Any

import numpy as np

from lanelife.kernel.agents import state
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, blocks, group_any, ranges, run_starts
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.engine.map_matching import (
    find_ends,
    find_misplaced,
    match_to_lanes,
    order_all,
    restore_waits,
)
from lanelife.kernel.engine.orders import remove_slots
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.connectivity import follow_chains
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.world.bay_changes import export_changes, import_changes, retype_changes
from lanelife.kernel.world.guides import export_guides, import_guides
from lanelife.kernel.world.loans import import_loans
from lanelife.kernel.world.tables import SPARE_SLOTS, book_runways, reserve
from lanelife.kernel.world.transit_tables import drop_lost_lines

Columns = dict[str, Any]

_CACHED_BYTES = 1 << 19
_COUNTERS = ("tick", "next_id", "spawned", "agent_steps", "seed", "census_slot", "owed", "evictions")
_LEG_LINKS = ("first_leg", "last_leg", "first_shadow")
_WAIT_LINKS = ("first_wait", "first_waiter")
_WAIT_FIELDS = ("waiter", "holder", "at", "enters_at", "clear_at", "free_tick")
_LEG_FIELDS = ("agent", "origin", "release_at", "begin_at", "came_from", "kind")
_MARKS_LAST = ("bid_until", "intruded_until", "lent_until", "others_turn_until")


def _columns(rows: Array, skip: tuple[str, ...] = ()) -> Columns:
    """Copies a table's fields, block by block.

    Reading a wide table field by field would fetch all of it from memory for each field.
    """
    kept = {
        name: np.empty(len(rows), rows.dtype[name]) for name in rows.dtype.names or () if name not in skip
    }
    for some in _blocks(rows):
        block = rows[some]
        for name, column in kept.items():
            column[some] = block[name]
    return kept


def _fill(rows: Array, columns: Columns) -> None:
    names = set(rows.dtype.names or ()) & set(columns)
    for some in _blocks(rows):
        block = rows[some]
        for name in names:
            block[name] = columns[name][some]


def _blocks(rows: Array) -> list[slice]:
    return blocks(len(rows), _CACHED_BYTES // rows.itemsize)


def export_state(sim: Sim, catalog: Catalog, marked: Columns) -> dict[str, Any]:
    """The simulation's state, as a keyframe holds it.

    `marked` is from `marked_lanes`, so that `sim` can be a copy without the lanes' states.
    """
    clock = sim.clock[0]
    agents = _columns(sim.agents[: clock["slots"]])
    free = np.flatnonzero(agents["kind"] == state.FREE)
    heads = np.stack([agents["first_leg"], agents["first_shadow"]], axis=1)
    heads[free] = NONE
    waits = _export_waits(sim, agents["first_wait"][agents["kind"] != state.FREE])
    for column in agents.values():
        column[free] = 0
    on_lanes = np.flatnonzero(heads[:, 0] != NONE)
    ends, noses = np.zeros((len(on_lanes), 4)), np.zeros((clock["slots"], 4))
    find_ends(sim, on_lanes, ends, False)
    noses[on_lanes] = ends
    return (
        export_guides(sim, agents.pop("orders"))
        | export_changes(sim)
        | {
            "clock": {name: clock[name].item() for name in _COUNTERS},
            "removed": dict(zip(state.REMOVALS, sim.removed.tolist(), strict=True)),
            "types": type_marks(sim, catalog),
            "agents": {name: agents[name] for name in agents if name not in _LEG_LINKS + _WAIT_LINKS}
            | {"nose": noses},
            "waits": waits,
            "legs": _export_legs(sim, heads.ravel()),
            "lanes": marked,
            "observers": _columns(sim.observers),
            "conducts": _columns(sim.conducts),
            "rings": {name: sim.rings[name].copy() for name in state.RING_COUNTS},
            "runways": _columns(sim.runways[["x", "z", "free_tick"]]),
        }
    )


def type_marks(sim: Sim, catalog: Catalog) -> list[str]:
    """For each type, a text of all that must stay the same for an agent to carry on as that type."""
    motions = {each.name: f"{each.motion} {each.ways}" for each in catalog.classes}
    rows = zip(catalog.types, sim.types.tolist(), strict=True)
    marks = {
        each.name: f"{each.name} {motions[each.agent_class]} {row[0]:g}x{row[1]:g}x{each.cars}"
        for each, row in rows
    }
    return [
        marks[each.name] + (f" tows {marks[each.trailer]} at {each.hitch}" if each.trailer else "")
        for each in catalog.types
    ]


def _export_legs(sim: Sim, heads: Array) -> Columns:
    pool = _columns(sim.legs[: sim.clock["legs_made"][0]])
    order, _ = follow_chains(heads, pool["later"])
    hindmost = order[pool["listed"][order] & (pool["behind"][order] == NONE)]
    queued, first = follow_chains(hindmost, pool["ahead"])
    place = np.full(len(pool["lane"]), NONE, np.int32)
    place[queued] = ranges(0, np.diff(first))
    lane = pool["lane"][order]
    columns = {name: pool[name][order] for name in _LEG_FIELDS}
    return columns | {
        "place": place[order],
        "lane": sim.lanes["key"][lane],
        "lane_length": sim.lanes["length"][lane],
    }


def _export_waits(sim: Sim, heads: Array) -> Columns:
    pool = _columns(sim.waits[: sim.clock["waits_made"][0]])
    order, _ = follow_chains(heads, pool["next_of_waiter"])
    return {name: pool[name][order] for name in _WAIT_FIELDS}


def marked_lanes(sim: Sim) -> Columns:
    """The states of the lanes that have a bid, a loan or an obstacle, by column."""
    lane = np.flatnonzero(sim.lane_heads["marked"])
    states = sim.lane_states.take(lane)
    bid, intruded, lent, used = (states[name] > sim.clock["tick"][0] for name in _MARKS_LAST)
    sim.lane_heads["marked"][lane] = stands = bid | intruded | lent | used
    rows = np.flatnonzero(stands)[np.argsort(sim.lanes["key"][lane[stands]])]
    lane, columns = lane[rows], _columns(states.take(rows), ("first_fixture",))
    holds = {"bid": bid, "lent": lent | used, "others": used}
    for name, column in columns.items():
        column[~holds.get(name.partition("_")[0], intruded)[rows]] = 0
    return columns | {"key": sim.lanes["key"][lane]}


def mark_lanes(sim: Sim, marked: Columns, graph: LaneGraph) -> None:
    lane = graph.find(marked["key"])
    sim.lane_heads["marked"][lane[lane != NONE]] = True
    for name in set(marked) & set(state.LANE_STATE.names or ()):
        sim.lane_states[name][lane[lane != NONE]] = marked[name][lane != NONE]


def retype(sim: Sim, marks: list[str], catalog: Catalog) -> Array:
    """Gives agents their types' numbers in the catalog that is loaded. Returns which have no type there.

    Those keep their old numbers, for the events of their removal.
    """
    agents, known = sim.agents[: sim.clock["slots"][0]], type_marks(sim, catalog)
    numbers, exists = {mark: index for index, mark in enumerate(known)}, agents["kind"] != state.FREE
    renumbered = np.array([numbers.get(mark, NONE) for mark in marks])
    retype_changes(sim, renumbered)
    types = renumbered[agents["type"] * exists]
    lost, kept = (types == NONE) & exists, np.maximum(types, 0) * exists
    agents["type"] = np.where(lost, agents["type"], kept)
    agents["agent_class"] = sim.types["agent_class"][kept] * exists
    return lost


def remove_lost(sim: Sim, lost: Array) -> None:
    slots = np.flatnonzero(lost)
    sim.observers["body"][np.isin(sim.observers["body"], slots)] = NONE
    remove_slots(sim, slots[sim.agents["kind"][slots] != state.CARRIAGE], state.COMMANDED)
    sim.agents["type"][slots] = 0


def import_state(
    sim: Sim, saved: dict[str, Any], graph: LaneGraph, catalog: Catalog, same_rules: bool
) -> None:
    """Loads a keyframe's state onto empty lanes.

    Agents whose lanes or types have changed are moved over or removed.
    """
    clock, count = sim.clock, len(saved["agents"]["id"])
    reserve(sim, count + SPARE_SLOTS // 2)
    sim.agents["kind"][: clock["slots"][0]] = state.FREE
    agents = sim.agents[:count]
    agents["reaction"] = agents["errand"] = 0  # which a keyframe from 0.1.0 lacks
    _fill(agents, saved["agents"])
    drop_lost_lines(sim, agents)
    import_guides(sim, agents, saved.get("orders"))
    for name in _LEG_LINKS + _WAIT_LINKS:
        agents[name] = NONE
    for name, value in saved["clock"].items():
        clock[name] = value
    moves = (agents["kind"] > state.FREE) & (agents["kind"] <= state.FLY)
    clock["slots"], clock["first_free"], clock["alive"] = count, 0, moves.sum()
    sim.removed[:] = [saved["removed"].get(reason, 0) for reason in state.REMOVALS]
    sim.observers = np.zeros(len(saved["observers"]["id"]), state.OBSERVER)
    _fill(sim.observers, saved["observers"])
    sim.conducts = np.zeros(len(sim.observers), state.CONDUCT)
    _fill(sim.conducts, saved.get("conducts", {}))
    sim.rings = np.zeros(len(saved["rings"]["held"]), state.RING)
    _fill(sim.rings, saved["rings"])
    book_runways(sim, saved["runways"])
    mark_lanes(sim, saved["lanes"], graph)
    import_loans(sim, saved.get("loans"), graph)

    import_changes(sim, saved.get("bays"))
    lost = retype(sim, saved["types"], catalog)
    homeless = _import_legs(sim, agents, saved["legs"], graph, lost)
    agents["merge_at"][homeless] = state.FAR
    clock["free_wait"], clock["waits_made"], clock["waits_used"] = NONE, 0, 0
    if "waits" in saved:
        _import_waits(sim, agents, saved["waits"], homeless | lost)
    else:
        _upgrade_first_release(sim, agents)
    if not same_rules:  # the stretches may have moved
        slots, misplaced = np.flatnonzero(moves & (agents["first_leg"] != NONE)), np.zeros(count, bool)
        find_misplaced(sim, slots, misplaced)
        find_ends(sim, np.flatnonzero(misplaced), np.zeros((misplaced.sum(), 4)), True)
        homeless |= misplaced
    if (homeless | lost).any():
        orphaned = (agents["leader"] != NONE) & (homeless | lost)[agents["leader"]] & moves
        agents["leader"][orphaned | homeless], agents["wake_tick"][orphaned] = NONE, 0
        remove_lost(sim, lost)
        slots = np.flatnonzero(homeless & ~lost)
        match_to_lanes(sim, slots, np.array(saved["agents"]["nose"][slots], np.float64))
    if not same_rules:  # and there may be new conflicts
        slots = np.flatnonzero(moves & (agents["first_leg"] != NONE))
        # A keyframe from 0.1.0 has no waits, but an order of grants, in which the later waited.
        latest = saved["agents"].get("defer_order", np.zeros(count))[slots]
        order_all(sim, slots[np.argsort(-latest, kind="stable")])


def _import_waits(sim: Sim, agents: Array, saved: Columns, gone: Array) -> None:
    kept = np.flatnonzero(~gone[saved["waiter"]] & ~gone[saved["holder"]])[::-1]
    waits = np.zeros(len(kept), state.WAIT)
    _fill(waits, {name: saved[name][kept] for name in _WAIT_FIELDS})
    agents["give_way_at"][saved["waiter"]] = state.FAR
    agents["wait_at"][saved["waiter"]] = agents["merge_at"][saved["waiter"]]
    restore_waits(sim, waits)


def _upgrade_first_release(sim: Sim, agents: Array) -> None:
    """Sets what a keyframe from 0.1.0 lacks, or means otherwise."""
    for name in ("wait_at", "give_way_at", "merge_at"):
        agents[name] = state.FAR
    agents["ask_at"], agents["wake_tick"] = -state.FAR, agents["wake_tick"] * (agents["kind"] >= state.FLY)
    agents["flags"] &= ~np.uint16(state.MERGING)
    legs = sim.legs[: sim.clock["legs_made"][0]]
    legs["begin_at"][legs["kind"] == state.ROUTE] = -state.FAR


def _import_legs(sim: Sim, agents: Array, saved: Columns, graph: LaneGraph, lost: Array) -> Array:
    """Rebuilds the legs, and returns which agents have none because a lane of theirs has changed."""
    lane = graph.find(saved["lane"])
    changed = lane == NONE
    changed[~changed] = graph.lanes["length"][lane[~changed]] != saved["lane_length"][~changed]
    homeless = group_any(saved["agent"], changed, len(agents))
    kept = ~(homeless | lost)[saved["agent"]]
    legs = sim.legs[: kept.sum()]
    _fill(legs, {name: saved[name][kept] for name in _LEG_FIELDS})
    place, index = saved["place"][kept], np.arange(len(legs))
    legs["lane"], legs["listed"], legs["ahead"], legs["behind"] = lane[kept], place != NONE, NONE, NONE
    sim.clock["free_leg"], sim.clock["legs_made"], sim.clock["legs_used"] = NONE, len(legs), len(legs)

    on_route = legs["kind"] == state.ROUTE
    first = run_starts(legs["agent"], on_route)
    last = np.roll(first, -1)
    legs["later"] = np.where(last, NONE, index + 1)
    for name, rows in (
        ("first_leg", first & on_route),
        ("last_leg", last & on_route),
        ("first_shadow", first & ~on_route),
    ):
        agents[name][legs["agent"][rows]] = index[rows]

    queue = index[legs["listed"]]
    queue = queue[np.argsort(legs["lane"][queue].astype(np.int64) << 32 | place[queue])]
    hindmost = run_starts(legs["lane"][queue])
    follower, leader = queue[:-1][~hindmost[1:]], queue[1:][~hindmost[1:]]
    legs["ahead"][follower], legs["behind"][leader] = leader, follower
    sim.lane_heads["last"][legs["lane"][queue[hindmost]]] = queue[hindmost]
    return homeless
