"""Keeps the table of guides: it hands out rows and waypoints, and exports and imports them."""

from typing import Any

import numpy as np

from lanelife.kernel.agents import guidance_records as g
from lanelife.kernel.agents.state import FAR, FLY, FREE, NEVER, Sim
from lanelife.kernel.arrays import Array, ranges, starts
from lanelife.kernel.engine.orders import hand_to_guides
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.records import NONE

MAX_GUIDES, MAX_WAYPOINTS = 8192, 1_000_000
FIRST_ROWS = 16
_SAVED = tuple(name for name in g.GUIDE.names or () if name != "first_point")
_SAVED_OF_LINKS = ("start_at", "key", "passed", "delays")


def live_rows(sim: Sim) -> Array:
    """The guides that have an agent.

    A row is free once its agent has gone, or is bound for something else.
    """
    agents, slots = sim.agents, sim.guides["slot"]
    is_there = (agents["kind"][slots] != FREE) & (agents["id"][slots] == sim.guides["agent"])
    return np.flatnonzero(is_there & (agents["goal"][slots] == g.FIRST_GUIDE + np.arange(len(slots))))


def rows_of(sim: Sim, slots: Array) -> Array:
    """The guide of each agent, or NONE."""
    return np.maximum(sim.agents["goal"][slots] - g.FIRST_GUIDE, NONE).astype(np.int64)


def _make_rows(sim: Sim, count: int) -> None:
    if count > (had := len(sim.guides)):
        count = max(count, FIRST_ROWS, min(2 * had, MAX_GUIDES))
        sim.grow(["guides"], count)
        sim.grow(["itineraries"], count * g.ITINERARY_LINKS)
        sim.guides["due_tick"][had:] = NEVER


def give_task(sim: Sim, slots: Array, task: int) -> Array:
    """Starts a task for each of some agents, and returns their guides. One who rides goes on riding."""
    rows, live = rows_of(sim, slots), live_rows(sim)
    new = np.flatnonzero(rows == NONE)
    if len(live) + len(new) > MAX_GUIDES:
        raise CommandError(f"at most {MAX_GUIDES:,} agents can have orders of their own to go somewhere")
    _make_rows(sim, len(live) + len(new))
    rows[new] = np.setdiff1d(np.arange(len(live) + len(new)), live)[: len(new)]
    guides = sim.guides
    guides[rows[new]] = np.zeros((), g.GUIDE)
    guides["stage"][rows[new][sim.agents["kind"][slots[new]] == FLY]] = g.TO_PATH  # it is on an errand
    guides["slot"][rows], guides["agent"][rows] = slots, sim.agents["id"][slots]
    for name in ("due_tick", "cursor", "links", "next_point", "point_count", "turn_at"):
        guides[name][rows] = 0
    guides["task"][rows], guides["is_new"][rows], guides["ends_at"][rows] = task, True, FAR
    hand_to_guides(sim, slots, g.FIRST_GUIDE + rows)
    return rows


def has_waypoints(sim: Sim, row: int, points: Array, loops: bool) -> bool:
    guide = sim.guides[row]
    own = sim.waypoints[guide["first_point"] :][: guide["point_count"]]
    return bool(guide["task"] == g.VISIT and guide["loops"] == loops and own.tobytes() == points.tobytes())


def send_through(sim: Sim, slots: Array, points: Array, loops: bool) -> None:
    """Sends agents through rows of x, y, z. The waypoints of finished tasks are dropped here."""
    others = np.setdiff1d(live_rows(sim), rows_of(sim, slots))
    counts = sim.guides["point_count"][others]
    if counts.sum() + len(slots) * len(points) > MAX_WAYPOINTS:
        raise CommandError(f"agents can have at most {MAX_WAYPOINTS:,} points to go through, in all")
    rows, firsts = give_task(sim, slots, g.VISIT), starts(counts)
    guides, kept = sim.guides, sim.waypoints[ranges(sim.guides["first_point"][others], counts)]
    sim.waypoints = np.concatenate([kept, points.view(g.WAYPOINT).ravel()])
    guides["first_point"][others], guides["first_point"][rows] = firsts[:-1], firsts[-1]
    guides["point_count"][rows], guides["loops"][rows] = len(points), loops


def _link_rows(rows: Array, counts: Array) -> Array:
    return ranges(rows * g.ITINERARY_LINKS, counts)


def export_guides(sim: Sim, orders: Array) -> dict[str, Any]:
    """What games have ordered, given that column of the agents. A world with no orders adds nothing."""
    rows, slots, last_named = live_rows(sim), np.flatnonzero(orders), sim.clock["last_named"].item()
    if not (len(rows) or len(slots) or last_named):
        return {}
    guides = sim.guides[rows]
    links = sim.itineraries[_link_rows(rows, guides["links"])]
    points = sim.waypoints[ranges(guides["first_point"], guides["point_count"])]
    return {
        "orders": {
            "last_named": last_named,
            "slots": slots,
            "standing": orders[slots],
            "rows": rows,
            "guides": {name: guides[name].copy() for name in _SAVED},
            "links": {name: links[name].copy() for name in _SAVED_OF_LINKS},
            "waypoints": {name: points[name].copy() for name in "xyz"},
        }
    }


def import_guides(sim: Sim, agents: Array, saved: dict[str, Any] | None) -> None:
    agents["orders"], sim.clock["last_named"] = 0, saved["last_named"] if saved else 0
    sim.guides = sim.itineraries = sim.waypoints = []
    if saved is None:
        return
    agents["orders"][saved["slots"]], rows = saved["standing"], saved["rows"]
    _make_rows(sim, int(rows.max(initial=NONE)) + 1)
    for name, column in saved["guides"].items():
        sim.guides[name][rows] = column
    sim.guides["first_point"][rows] = starts(saved["guides"]["point_count"])[:-1]
    for name, column in saved["links"].items():
        sim.itineraries[name][_link_rows(rows, saved["guides"]["links"])] = column
    sim.waypoints = np.column_stack([saved["waypoints"][name] for name in "xyz"]).view(g.WAYPOINT)
