"""Builds the lane graph, stage by stage."""

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import control, reach
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.alongside import single_tracks, tracks_in_lanes
from lanelife.kernel.graph.arrays import Array, joined_tables, starts
from lanelife.kernel.graph.beyond import NOTHING_BEYOND, Beyond
from lanelife.kernel.graph.bodies import Gauges, swept
from lanelife.kernel.graph.conflicts import conflict_table
from lanelife.kernel.graph.connectors import connectors
from lanelife.kernel.graph.darts import Darts, find_darts
from lanelife.kernel.graph.footways import walking_lanes
from lanelife.kernel.graph.grouping import grouped
from lanelife.kernel.graph.index import LONGEST_SEGMENT, index_segments
from lanelife.kernel.graph.junctions import Junctions, find_junctions
from lanelife.kernel.graph.lanes import Lanes, lanes_along
from lanelife.kernel.graph.levels import with_ramps
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.meetings import find_meetings
from lanelife.kernel.graph.memory import release_memory
from lanelife.kernel.graph.movements import find_movements
from lanelife.kernel.graph.noding import join_by_geometry
from lanelife.kernel.graph.points import lay_points
from lanelife.kernel.graph.profiles import Ways, read_ways
from lanelife.kernel.graph.shaping import densified, rounded
from lanelife.kernel.graph.stations import find_stops
from lanelife.kernel.graph.stretches import find_stretches

BEND_RADII = {r.ROAD: 12.0, r.RAIL: 40.0, r.WATER: 80.0}


@frozen(eq=False, slots=False)
class LaneGraph:
    """Read-only. See `records` for the tables."""

    gauges: Gauges
    subclasses: tuple[str, ...]
    junctions: Array
    lanes: Array
    points: Array
    following: Array
    conflicts: Array
    stretches: Array
    paces: Array
    stops: Array
    cells: Array
    first_piece: Array
    pieces: Array

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What worlds have worked out from this graph, and may use again."""
        return {}

    @cached_property
    def by_key(self) -> tuple[Array, Array]:
        """The lanes in order of key, and those keys."""
        order = np.argsort(self.lanes["key"])
        return order, self.lanes["key"][order]

    @cached_property
    def digest(self) -> int:
        """Of which lanes there are, in any order."""
        return int(self.lanes["key"].sum())

    @cached_property
    def lane_count(self) -> int:
        """Without connectors."""
        return int((self.lanes["flags"] & r.CONNECTOR == 0).sum())

    def find(self, keys: Array) -> Array:
        """The lanes with these stable keys, or NONE."""
        order, ordered = self.by_key
        if not len(order):
            return np.full(len(keys), r.NONE)
        at = np.minimum(np.searchsorted(ordered, keys), len(order) - 1)
        return np.where(ordered[at] == keys, order[at], r.NONE)


def build_graph(
    network: Network, gauges: Gauges, drawn: int = 0, beyond: Beyond = NOTHING_BEYOND
) -> LaneGraph:
    """The last `drawn` ways were added by hand, so even on a surveyed map they join whatever they meet."""
    ways = read_ways(network)
    darts, paths = _all_darts(network, ways, drawn)
    junctions = find_junctions(darts, network.joins == "shared-points", beyond.outline)
    driven = _driven_lanes(network, ways, darts, junctions)
    walks = walking_lanes(ways, paths, darts, junctions, network.sidewalks, LONGEST_SEGMENT)
    lanes, points, paces, following = _assemble(ways, driven, *walks)
    roads, lines = lanes[: len(driven.table)], driven.lines  # with rails and waterways
    del driven, walks

    reach.bar_large_from_hairpins(roads, lines, gauges.road[0])
    reach.forbid_hooks(roads, following, lines)
    reach.close_traps(roads, following, beyond)
    lights = control.find_control(network, darts, junctions, roads)
    del darts, paths
    release_memory(len(points))
    meetings = find_meetings(lanes, following, *swept(lanes, points, gauges))
    reach.close_paths_in_roads(lanes, following, meetings)
    conflicts, owner = conflict_table(lanes, meetings)
    del meetings

    stretches = _stretches(lanes, lines, conflicts, owner, lights)
    control.place_control(lights, junctions.table, roads, lines, stretches[: roads["stretch_count"].sum()])
    control.signal_crossings(
        roads, stretches[: roads["stretch_count"].sum()], conflicts[roads["conflict_count"].sum() :]
    )
    stops, owner = find_stops(network.stations, roads, lines)
    _own(lanes, "stop", owner)
    del lines
    tables = (junctions.table, lanes, points, following, conflicts, stretches, paces, stops)
    graph = LaneGraph(gauges, ways.subclasses, *tables, *index_segments(lanes, points))
    release_memory(len(points))
    return graph


def _stretches(lanes: Array, lines: Lines, conflicts: Array, owner: Array, lights: control.Control) -> Array:
    lit_lane, lit_s, lit_key = control.lone_light_zones(lights, lanes[: len(lines)], lines)
    hard = conflicts["kind"] != r.SHARES
    stretches = find_stretches(
        lanes,
        np.r_[owner[hard], lit_lane],
        np.r_[conflicts["start"][hard], lit_s - control.CROSSING_HALF_WIDTH],
        np.r_[conflicts["end"][hard], lit_s + control.CROSSING_HALF_WIDTH],
    )
    stretches = control.without_cramped(lights, lanes, stretches)
    _own(lanes, "stretch", stretches["lane"])
    control.time_lone_lights(stretches, lit_lane, lit_s, lit_key)
    return stretches


def _all_darts(network: Network, ways: Ways, drawn: int) -> tuple[Darts, Lines]:
    """The darts of all but paths, and the paths one way round."""
    drawn = sum(way.way_class != "air" for way in network.ways[len(network.ways) - drawn :])
    surveyed = len(ways.lines) - drawn if network.joins == "shared-points" else 0
    lines = join_by_geometry(ways.lines, ways.profiles, surveyed)
    walked = ways.profiles["way_class"][: len(lines)] == r.PATH
    darts, paths = (_shaped_darts(ways, lines.take(np.flatnonzero(some))) for some in (~walked, walked))
    return darts, paths.lines.take(np.flatnonzero(np.arange(len(paths)) < paths.twin))


def _shaped_darts(ways: Ways, lines: Lines) -> Darts:
    darts = find_darts(lines, ways.profiles)
    darts = with_ramps(evolve(darts, lines=densified(darts.lines, LONGEST_SEGMENT)), ways.profiles)
    way_class = darts.profile["way_class"]
    if (way_class == r.PATH).all():
        return darts
    radius = np.select([way_class == kind for kind in BEND_RADII], list(BEND_RADII.values()))
    return evolve(darts, lines=rounded(darts.lines, radius + darts.profile["width"] / 2))


def _driven_lanes(network: Network, ways: Ways, darts: Darts, junctions: Junctions) -> Lanes:
    single_track = single_tracks(darts)
    lanes = lanes_along(darts, junctions, single_track)
    is_tram = (lanes.table["flags"] & r.LIGHT_RAIL != 0) & (lanes.table["twin"] == r.NONE)
    if is_tram.any():
        tracks = tracks_in_lanes(darts, lanes.lines.take(np.flatnonzero(is_tram)))
        line = np.where(is_tram, len(is_tram) + np.cumsum(is_tram) - 1, np.arange(len(is_tram)))
        lanes = evolve(lanes, lines=Lines.joined(lanes.lines, tracks).take(line))
    moves = find_movements(ways, darts, junctions, single_track, network.restrictions)
    across = connectors(ways, darts, junctions, moves, lanes)
    joined = np.isin(
        across.table["after"], across.table["after"][across.table["flags"] & r.ROLLING_MERGE != 0]
    )
    lanes.table["flags"][across.table["before"][joined & (across.table["flags"] & r.YIELDS == 0)]] |= (
        r.MERGE_AHEAD
    )
    lanes.table["flags"][across.table["before"]] &= ~np.uint16(r.EXIT)
    lanes.table["flags"][across.table["after"]] &= ~np.uint16(r.ENTRY)
    return Lanes(joined_tables(lanes.table, across.table), Lines.joined(lanes.lines, across.lines))


def _assemble(ways: Ways, driven: Lanes, walks: Lanes, walked_next: Array) -> tuple[Array, ...]:
    """One table of all lanes, their points on the grid, their paces, and the lanes that follow each."""
    lanes, base = joined_tables(driven.table, walks.table), len(driven.table)
    roads, paths = lanes[:base], lanes[base:]
    paths["twin"] += base
    paths["link"] += base
    lanes["link_key"] = lanes["key"][lanes["link"]] >> np.uint64(33)
    roads["not_from"] = np.where(roads["not_from"] == r.NONE, r.NONE, roads["link_key"][roads["not_from"]])
    points, paces = lay_points(lanes, ways.profiles, driven.lines, walks.lines)
    connector = np.flatnonzero(roads["flags"] & r.CONNECTOR)
    first, order = grouped(np.concatenate([roads["before"][connector], connector]), base)
    roads["next_count"] = np.diff(first)
    lanes["first_next"] = starts(lanes["next_count"])[:-1]
    driven_next = np.concatenate([connector, roads["after"][connector]])[order]
    return lanes, points, paces, np.concatenate([driven_next, walked_next + base], dtype=np.int32)


def _own(lanes: Array, table: str, owner: Array) -> None:
    counts = np.bincount(owner, minlength=len(lanes))
    lanes[f"first_{table}"], lanes[f"{table}_count"] = starts(counts)[:-1], counts
