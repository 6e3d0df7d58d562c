"""Builds the lanes of roads, rails and waterways, and then their connectors, in one table."""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from lanelife.kernel.arrays import Array, group_any
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.growable import copy_rows, growable
from lanelife.kernel.graph.lanes.along import lanes_along
from lanelife.kernel.graph.lanes.alongside import single_tracks, tracks_in_lanes
from lanelife.kernel.graph.lanes.connectors import connectors
from lanelife.kernel.graph.lanes.movements import find_movements
from lanelife.kernel.graph.lanes.restrictions import TurnRestrictions
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.table import Ways

ROOM_FOR_PATHS = 7  # times the rows of the driven lanes, so that adding the paths seldom needs a copy


class Driven(NamedTuple):
    """The lanes and then their connectors, with the centre lines of each."""

    table: Array
    along: Lines
    across: Lines


def driven_lanes(
    restrictions: TurnRestrictions, ways: Ways, edges: DirectedEdges, junctions: Junctions
) -> Driven:
    single_track = single_tracks(edges)
    lanes = lanes_along(edges, junctions, single_track)
    is_tram = (lanes.table["flags"] & r.LIGHT_RAIL != 0) & (lanes.table["twin"] == r.NONE)
    if is_tram.any():
        tracks = tracks_in_lanes(edges, lanes.lines.take(np.flatnonzero(is_tram)))
        line = np.where(is_tram, len(is_tram) + np.cumsum(is_tram) - 1, np.arange(len(is_tram)))
        lanes = evolve(lanes, lines=Lines.joined(lanes.lines, tracks).take(line))
    moves = find_movements(edges, junctions, single_track, restrictions)
    across = connectors(ways, edges, junctions, moves, lanes)
    _mark_ends(lanes.table["flags"], across.table)
    table = growable(len(lanes.table) + len(across.table), r.LANE, ROOM_FOR_PATHS)
    copy_rows(lanes.table, table)
    copy_rows(across.table, table[len(lanes.table) :])
    return Driven(table, lanes.lines, across.lines)


def expected_lanes(edges: DirectedEdges, junctions: Junctions) -> int:
    """Estimates the number of lanes, with a connector for each lane and for each turn."""
    driven = np.flatnonzero((edges.lanes > 0) & ~junctions.inside)
    leaving = np.bincount(junctions.of_node[edges.source[driven]], minlength=len(junctions.table))
    turns = np.maximum(leaving[junctions.of_node[edges.target[driven]]] - 2, 0)
    return int(2 * edges.lanes[driven].sum() + turns.sum())


def _mark_ends(flags: Array, across: Array) -> None:
    """Flags the lanes that have a merge ahead, and unflags entries and exits that have a connector."""
    before, after = across["before"], across["after"]
    joined = group_any(after, across["flags"] & r.ROLLING_MERGE != 0, len(flags))[after]
    flags[before[joined & (across["flags"] & r.YIELDS == 0)]] |= r.MERGE_AHEAD
    flags[before] &= ~np.uint16(r.EXIT)
    flags[after] &= ~np.uint16(r.ENTRY)
