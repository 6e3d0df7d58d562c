"""Connectors: which lane leads to which across a junction, how fast, and who gives way."""

import numpy as np

from lanelife.kernel.arrays import Array, group_any, hash_rows
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.grouping import matches
from lanelife.kernel.graph.lanes.along import Lanes, flag, kerb_lanes, link_keys, new_table
from lanelife.kernel.graph.lanes.movements import GENTLE_COS, Movements
from lanelife.kernel.graph.lanes.pairing import pair_lanes
from lanelife.kernel.graph.lanes.turning import connector_lines
from lanelife.kernel.graph.vectors import dot
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.profiles import PRIMARY_RANK, STREET_RANK
from lanelife.kernel.graph.ways.table import Ways

TURN_WEIGHTS = np.array([3.0, 2.0, 1.5, 1.0])
TURN_SPEEDS = np.array([np.inf, 5.5, 7.0, 3.0])
OPPOSED_COS = -0.5
FAST_ROAD, ONTO_FAST_ROAD, ONTO_BACK_STREET = 15.0, 1.4, 0.25


def connectors(
    ways: Ways, edges: DirectedEdges, junctions: Junctions, moves: Movements, lanes: Lanes
) -> Lanes:
    """Makes a lane across the junction for each pair of lanes that a movement joins."""
    table, move = _table(ways, edges, junctions, moves, lanes)
    arms = edges.twin[moves.source[move]], moves.target[move]
    return Lanes(table, connector_lines(table, lanes.lines, edges, junctions.trim, *arms))


def _table(
    ways: Ways, edges: DirectedEdges, junctions: Junctions, moves: Movements, lanes: Lanes
) -> tuple[Array, Array]:
    """The connectors' rows, and the movement of each."""
    first, is_opposed = kerb_lanes(edges, junctions), _is_opposed(edges, junctions)
    move, from_place, to_place = pair_lanes(ways, edges, moves)
    source, target, turn = moves.source[move], moves.target[move], moves.turn[move]
    before, after = first[source] + from_place, first[target] + to_place
    coming, going = edges.profile.take(source), edges.profile.take(target)
    gentle = moves.cos[move] > GENTLE_COS

    table = new_table(len(move))
    for name in ("way_class", "subclass", "link"):
        table[name] = lanes.table[name][after]
    table["key"] = hash_rows(lanes.table["key"][before], lanes.table["key"][after])
    table["before"], table["after"], table["turn"] = before, after, turn
    table["junction"] = lanes.table["junction"][before]
    via = moves.after_via[move]
    some = np.flatnonzero(via["edge"] != r.NONE)
    named = link_keys(lanes.table["key"][first[via["edge"][some]]])
    table["not_from"][some] = np.where(via["marked"][some], ~named, named)
    barred = lanes.table["barred"]
    table["barred"] = barred[before] | barred[after] | moves.buses_only[move] * r.ALL_BUT_BUSES
    table["width"] = np.minimum(coming["lane_width"], going["lane_width"])
    way_speed = np.minimum(ways.profiles["speed"][edges.lines.way[edges.lines.last[source]]], going["speed"])
    table["speed"] = np.minimum(way_speed, np.where(gentle, np.inf, TURN_SPEEDS[turn]))
    appeal = np.select(
        [going["rank"] < STREET_RANK, going["speed"] >= FAST_ROAD], [ONTO_BACK_STREET, ONTO_FAST_ROAD], 1
    )
    choice = (before * 4 + turn) * 2 + (table["barred"] & r.CAR)
    table["weight"] = TURN_WEIGHTS[turn] * appeal / np.bincount(choice)[choice]

    minor = edges.profile["link"] | (edges.profile["rank"] == 0)
    street_arrives = group_any(
        junctions.of_node[edges.target], ~minor & (edges.lanes > 0), len(junctions.table)
    )
    joins = minor[source] & street_arrives[table["junction"]]
    enters_roundabout = going["roundabout"] & ~coming["roundabout"]
    across = (turn == r.FAR_TURN) & ~gentle & is_opposed[source]
    yields = ((joins | across) & ~coming["roundabout"]) | enters_roundabout
    shared = (
        lanes.table["flags"][before]
        & lanes.table["flags"][after]
        & (r.LEFT_HAND | r.LIGHT_RAIL | r.LARGE | r.ROUNDABOUT)
    )
    table["flags"] = (
        (shared & ~flag((turn == r.U_TURN) & (going["way_class"] == r.ROAD), r.LARGE))
        | r.CONNECTOR
        | flag(via["marks"], r.MARKS)
        | flag(yields & (going["way_class"] == r.ROAD), r.YIELDS)
        | flag(
            gentle & coming["link"] & (going["rank"] >= PRIMARY_RANK) & ~enters_roundabout, r.ROLLING_MERGE
        )
    )
    return table, move


def _is_opposed(edges: DirectedEdges, junctions: Junctions) -> Array:
    """For each edge, whether traffic comes the other way into the junction that it ends at."""
    arriving = np.flatnonzero((edges.lanes > 0) & ~junctions.inside)
    junction = junctions.of_node[edges.target[arriving]]
    heading = edges.lines.heading(edges.lines.last[arriving] - 1)
    a, b = matches(junction, junction)
    return group_any(
        arriving[a], dot(heading.take(a, axis=0), heading.take(b, axis=0)) < OPPOSED_COS, len(edges)
    )
