"""Describes the interventions, the demand and an agent's route for hosts."""

from typing import Any

import numpy as np

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE, ITINERARY_LINKS
from lanelife.kernel.agents.people_records import FIRST_LINE_LINK
from lanelife.kernel.agents.state import FLY, Sim
from lanelife.kernel.arrays import Array
from lanelife.kernel.commands import command_to_data
from lanelife.kernel.graph import records as r
from lanelife.kernel.interventions.overlay import Overlay
from lanelife.kernel.routing.routes import abreast

UNREACHABLE_SHOWN = 100
LONGEST_ROUTE = 5000  # lanes


def staged(overlay: Overlay) -> list[dict[str, Any]]:
    return [
        {"id": name, "label": each.label, "at": getattr(each.command, "at", None)}
        | command_to_data(each.command)
        for name, each in overlay.items.items()
    ]


def demand(sim: Sim, overlay: Overlay) -> dict[str, Any]:
    endpoints, plan = overlay.endpoints, overlay.plan
    rows = sim.entries[["lane", "rate", "waiting"]].tolist()
    return {
        "entries": [
            {"at": endpoints.entry_place(link), "rate": rate, "waiting": cars} for link, rate, cars in rows
        ],
        "exits": [endpoints.exit_place(link) for link in (plan.pairs.exits if plan.pairs else ())],
        "unreachable": [
            {"from": endpoints.entry_place(start), "to": endpoints.exit_place(end)}
            for start, end in plan.unreachable[:UNREACHABLE_SHOWN]
        ],
    }


def route(sim: Sim, overlay: Overlay, slot: int) -> Array:
    """An agent's route as rows of x, y, z: the lanes that it has claimed, then the quickest way on."""
    agent = sim.agents[slot]
    if agent["kind"] >= FLY or (agent["goal"] == r.NONE and not agent["trip"]):
        return np.zeros((0, 3))
    lanes, index, s = list[int](), agent["first_leg"], 0.0
    while index != r.NONE:
        leg = sim.legs[index]
        if leg["origin"] <= agent["odometer"]:
            lanes, s = [], agent["odometer"] - leg["origin"]
        lanes.append(int(leg["lane"]))
        index = leg["later"]
    if agent["goal"] >= FIRST_GUIDE:
        row = agent["goal"] - FIRST_GUIDE
        keys = sim.itineraries["key"][row * ITINERARY_LINKS :]
        _follow_links(sim, keys[sim.guides["cursor"][row] : sim.guides["links"][row]].tolist(), lanes)
    elif agent["goal"] < r.NONE:
        _follow_links(sim, _keys_of_line(sim, FIRST_LINE_LINK - agent["goal"]), lanes)
    elif agent["goal"] != r.NONE:
        _follow(sim, sim.costs.reshape(-1, len(sim.lanes))[agent["goal"]], lanes)
    lines = overlay.streets.lines
    ahead = lines.take(np.array(lanes))
    passed = (ahead.owner == 0) & (ahead.s <= s)
    return np.concatenate([lines.at(np.array(lanes[:1]), np.array([s])), ahead.xyz[~passed]])


def _keys_of_line(sim: Sim, row: int) -> list[int]:
    keys: dict[int, int] = {}
    while row != r.NONE and row not in keys and len(keys) < ITINERARY_LINKS:
        keys[row], row = sim.line_links[["key", "next"]][row].item()
    return list(keys.values())


def _follow_links(sim: Sim, keys: list[int], lanes: list[int]) -> None:
    table = sim.lanes
    if (last := table["link_key"][lanes[-1]]) not in keys:
        return
    for key in keys[keys.index(last) + 1 :]:
        onward = [
            (beside, int(each))
            for beside in abreast(table, int(table["link"][lanes[-1]]))
            for each in sim.following[table["first_next"][beside] :][: table["next_count"][beside]]
            if table["link_key"][each] == key
        ]
        if not onward:
            return
        lanes[-1], following = min(onward, key=lambda each: abs(each[0] - lanes[-1]))
        lanes += [each for each in (following, int(table["after"][following])) if each != r.NONE]


def _follow(sim: Sim, costs: Array, lanes: list[int]) -> None:
    while 0 < costs[lanes[-1]] < np.inf and len(lanes) < LONGEST_ROUTE:
        lane = sim.lanes[lanes[-1]]
        beside = [int(each) for each in (lane["inner"], lane["outer"]) if each != r.NONE]
        across = min(beside, key=costs.__getitem__, default=lanes[-1])
        onward = sim.following[lane["first_next"] :][: lane["next_count"]]
        onward = onward[(costs[onward] < costs[lanes[-1]]) & (sim.lanes["flags"][onward] & r.SHUT == 0)]
        if len(onward):
            lanes.append(int(onward[costs[onward].argmin()]))
        elif costs[across] < costs[lanes[-1]]:
            lanes[-1] = across
        else:
            return
