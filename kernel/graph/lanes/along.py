"""Lays the lanes along each directed edge."""

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, expand, hash_rows, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.shaping import shifted
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.junctions import Junctions

LINK_KEY_SHIFT = np.uint64(33)  # leaves a positive 32-bit number


@frozen(eq=False)
class Lanes:
    """Rows of the lanes' table, and a centre line for each."""

    table: Array  # records.LANE
    lines: Lines


def new_table(count: int) -> Array:
    table = np.zeros(1, r.LANE)
    for name in ("link", "before", "after", "inner", "outer", "oncoming", "twin", "not_from", "junction"):
        table[name] = r.NONE
    table["weight"] = 1.0
    rows = np.empty((count, table.itemsize), np.uint8)
    rows[:] = table.view(np.uint8)  # `repeat` would hold the GIL
    return rows.view(r.LANE).reshape(count)


def flag(condition: Array, bit: int) -> Array:
    return (condition * bit).astype(np.uint16)


def link_keys(kerb_lane_keys: Array) -> Array:
    return (kerb_lane_keys >> LINK_KEY_SHIFT).astype(np.int32)


def kerb_lanes(edges: DirectedEdges, junctions: Junctions) -> Array:
    """Where each edge's lanes start in the table."""
    return starts(edges.lanes * ~junctions.inside)


def lanes_along(edges: DirectedEdges, junctions: Junctions, single_track: Array) -> Lanes:
    first = kerb_lanes(edges, junctions)
    edge, place = expand(np.diff(first))
    lane, profile, twin = np.arange(len(edge)), edges.profile.take(edge), edges.twin[edge]
    innermost, two_way = place == edges.lanes[edge] - 1, edges.lanes[twin] > 0
    half = profile["lane_width"] * (edges.lanes[edge] + edges.lanes[twin]) / 2
    kerbwards = np.where(single_track[edge], 0.0, half - (place + 0.5) * profile["lane_width"])
    centre = edges.lines.cut(edge, junctions.trim[edge], edges.lines.length[edge] - junctions.trim[twin])
    lines = shifted(centre, np.where(profile["left_hand"], -kerbwards, kerbwards))

    table = new_table(len(edge))
    for name in ("way_class", "subclass", "spawn_weight", "speed"):
        table[name] = profile[name]
    table["key"], table["width"] = hash_rows(edges.key[edge], place), profile["lane_width"]
    table["link"], table["junction"] = first[edge], junctions.of_node[edges.target[edge]]
    table["inner"], table["outer"] = np.where(innermost, r.NONE, lane + 1), np.where(place, lane - 1, r.NONE)
    table["oncoming"] = np.where(innermost & two_way & ~single_track[edge], first[twin + 1] - 1, r.NONE)
    table["twin"] = np.where(single_track[edge], first[twin], r.NONE)
    table["barred"] = edges.is_bus_lane(edge, place) * r.ALL_BUT_BUSES | profile["no_buses"] * r.BUS
    may_leave = ~single_track[edge] & ~(two_way & (profile["way_class"] == r.WATER))
    table["flags"] = (
        flag(junctions.at_boundary[edges.source[edge]] & may_leave, r.ENTRY)
        | flag(junctions.at_boundary[edges.target[edge]] & may_leave, r.EXIT)
        | flag(profile["large"], r.LARGE)
        | flag(profile["roundabout"], r.NO_STANDING | r.ROUNDABOUT)
        | flag(profile["left_hand"], r.LEFT_HAND)
        | flag(profile["light_rail"], r.LIGHT_RAIL)
    )
    return Lanes(table, lines)
