"""Builds the lane graph, stage by stage."""

from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import control, reach
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.alongside import single_tracks, tracks_in_lanes
from lanelife.kernel.graph.arrays import Array, blocks, on_grid, starts
from lanelife.kernel.graph.beyond import NOTHING_BEYOND, Beyond
from lanelife.kernel.graph.conflicts import conflict_table, find_meetings
from lanelife.kernel.graph.darts import Darts, find_darts
from lanelife.kernel.graph.footways import walking_lanes
from lanelife.kernel.graph.index import LONGEST_SEGMENT, index_segments
from lanelife.kernel.graph.junctions import Junctions, find_junctions
from lanelife.kernel.graph.lanes import Lanes, connectors, lanes_along
from lanelife.kernel.graph.levels import with_ramps
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.memory import release_memory
from lanelife.kernel.graph.movements import find_movements
from lanelife.kernel.graph.noding import join_by_geometry
from lanelife.kernel.graph.profiles import Ways, read_ways
from lanelife.kernel.graph.stations import find_stops
from lanelife.kernel.graph.stretches import find_paces, find_stretches
from lanelife.kernel.graph.sweeps import BODY, swept

Size = tuple[float, float]  # length, width

CAR_SIZE: Size = (5.6, 2.1)  # anything bigger is large
WALKERS_WIDTH = 1.8  # two abreast each way
BEND_RADII = {r.ROAD: 12.0, r.RAIL: 40.0, r.WATER: 80.0}


@frozen
class Gauges:
    """The largest bodies that the graph leaves room for."""

    road: Size = (12.0, 2.55)
    light_rail: Size = (10.0, 2.4)
    heavy_rail: Size = (27.0, 3.0)
    water: Size = (20.0, 6.0)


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
    release_memory()
    lanes, points, paces, following = _assemble(ways, driven, *walks)
    del driven, walks
    roads = _driven_lines(lanes, points)
    reach.bar_large_from_hairpins(lanes, roads, gauges.road[0])
    reach.forbid_hooks(lanes, following, roads)
    del roads
    reach.close_traps(lanes, following, beyond)
    lights = control.find_control(network, darts, junctions, lanes)
    del darts, paths
    release_memory()
    conflicts, owner = _conflicts(lanes, points, following, gauges)
    _own(lanes, "conflict", owner)
    release_memory()

    lines = lines_of(lanes, points)
    lit_lane, lit_s, lit_key = control.lone_light_zones(lights, lanes, lines)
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
    control.place_control(lights, junctions.table, lanes, lines, stretches)
    control.signal_crossings(lanes, stretches, conflicts, owner)

    stops, owner = find_stops(network.stations, lanes, lines)
    _own(lanes, "stop", owner)
    tables = (junctions.table, lanes, points, following, conflicts, stretches, paces, stops)
    return LaneGraph(gauges, ways.subclasses, *tables, *index_segments(lanes, lines))


def lines_of(lanes: Array, points: Array) -> Lines:
    """In place of its way, each point has its flags."""
    xyz = np.empty((len(points), 3))
    for some in blocks(len(points)):
        xyz[some, 0], xyz[some, 1], xyz[some, 2] = (points[axis][some] for axis in "xyz")
    return Lines(xyz, points["flags"], starts(lanes["point_count"]))


def _driven_lines(lanes: Array, points: Array) -> Lines:
    """Paths come last in the tables."""
    driven = lanes[: np.count_nonzero(lanes["way_class"] != r.PATH)]
    return lines_of(driven, points[: driven["point_count"].sum()])


def _all_darts(network: Network, ways: Ways, drawn: int) -> tuple[Darts, Lines]:
    """The darts of all but paths, and the paths one way round."""
    drawn = sum(way.way_class != "air" for way in network.ways[len(network.ways) - drawn :])
    surveyed = len(ways.lines) - drawn if network.joins == "shared-points" else 0
    lines = join_by_geometry(ways.lines, ways.profiles, surveyed)
    walked = ways.profiles["way_class"][: len(lines)] == r.PATH
    darts, paths = (_shaped_darts(ways, lines.take(np.flatnonzero(some))) for some in (~walked, walked))
    return darts, paths.lines.take(np.flatnonzero(np.arange(len(paths)) < paths.twin))


def _conflicts(lanes: Array, points: Array, following: Array, gauges: Gauges) -> tuple[Array, Array]:
    meetings = find_meetings(lanes, following, swept(lanes, points, _bodies(lanes, gauges)))
    reach.close_paths_in_roads(lanes, following, meetings)
    return conflict_table(lanes, meetings.compress((lanes["flags"] & r.CLOSED == 0)[meetings["b"]]))


def _shaped_darts(ways: Ways, lines: Lines) -> Darts:
    darts = find_darts(lines, ways.profiles)
    darts = with_ramps(evolve(darts, lines=darts.lines.densified(LONGEST_SEGMENT)), ways.profiles)
    way_class = darts.profile["way_class"]
    if (way_class == r.PATH).all():
        return darts
    radius = np.select([way_class == kind for kind in BEND_RADII], list(BEND_RADII.values()))
    return evolve(darts, lines=darts.lines.rounded(radius + darts.profile["width"] / 2))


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
    return Lanes(np.concatenate([lanes.table, across.table]), Lines.joined(lanes.lines, across.lines))


def _assemble(ways: Ways, driven: Lanes, walks: Lanes, a: Array, b: Array) -> tuple[Array, ...]:
    """One table of all lanes, their points on the grid, their paces, and the lanes that follow each."""
    lanes, base = np.concatenate([driven.table, walks.table]), len(driven.table)
    lanes["twin"][base:] += base
    lanes["link"][base:] += base
    lanes["link_key"] = lanes["key"][lanes["link"]] >> np.uint64(33)
    lanes["not_from"] = np.where(lanes["not_from"] == r.NONE, r.NONE, lanes["link_key"][lanes["not_from"]])
    points, paces = _shapes(ways, lanes, driven.lines, walks.lines)
    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    a = np.r_[lanes["before"][connector], connector, a + base]
    b = np.r_[connector, lanes["after"][connector], b + base]
    _own(lanes, "next", a)
    # By key, so that a draw among them picks the same lane whatever else the network holds.
    by_key, rank = np.argsort(lanes["key"]), np.empty(len(lanes), np.int64)
    rank[by_key] = np.arange(len(lanes))
    steps = np.sort(a.astype(np.int64) << 32 | rank[b])
    return lanes, points, paces, by_key[steps & 0xFFFFFFFF].astype(np.int32)


def _own(lanes: Array, table: str, owner: Array) -> None:
    _share_out(lanes, table, np.bincount(owner, minlength=len(lanes)))


def _share_out(lanes: Array, table: str, counts: Array) -> None:
    lanes[f"first_{table}"], lanes[f"{table}_count"] = starts(counts)[:-1], counts


def _shapes(ways: Ways, lanes: Array, *parts: Lines) -> tuple[Array, Array]:
    """The points and the paces of the lanes, whose lengths it sets."""
    _share_out(lanes, "point", np.concatenate([part.counts for part in parts]))
    points = np.zeros(sum(len(part.xyz) for part in parts), r.POINT)
    flags = ways.profiles["bridge"] * r.BRIDGE + ways.profiles["tunnel"] * r.TUNNEL
    speeds, paces, lane, point = ways.profiles["speed"].copy(), [], 0, 0
    for _, block in (block for part in parts for block in part.blocks()):
        lines = Lines(on_grid(block.xyz), block.way, block.first)
        own, rows = lanes[lane : lane + len(lines)], points[point : point + len(lines.xyz)]
        (rows["x"], rows["y"], rows["z"]), rows["s"], rows["flags"] = lines.xyz.T, lines.s, flags[lines.way]
        own["length"] = lines.length
        table, owner = find_paces(own, lines, speeds)
        own["pace_count"] = np.bincount(owner, minlength=len(own))
        paces.append(table)
        lane, point = lane + len(own), point + len(rows)
    _share_out(lanes, "pace", lanes["pace_count"].copy())
    return points, np.concatenate(paces)


def _bodies(lanes: Array, gauges: Gauges) -> Array:
    """What to sweep along each open lane: the usual body, and on a road for large vehicles one of those."""
    way_class, flags = lanes["way_class"], lanes["flags"]
    usable = (flags & r.CLOSED == 0) & ((way_class != r.PATH) | (np.arange(len(lanes)) < lanes["twin"]))
    lane = np.repeat(np.arange(len(lanes)), usable * (1 + ((way_class == r.ROAD) & (flags & r.LARGE != 0))))
    second = np.diff(lane, prepend=-1) == 0
    sizes = np.array(
        [CAR_SIZE, gauges.heavy_rail, (0.0, WALKERS_WIDTH), gauges.water, gauges.road, gauges.light_rail]
    )
    size = np.select([second, flags[lane] & r.LIGHT_RAIL != 0], [4, 5], way_class[lane].astype(np.int64))
    bodies = np.zeros(len(lane), BODY)
    bodies["lane"], (bodies["length"], bodies["width"]) = lane, sizes[size].T
    bodies["large"] = second | np.isin(way_class[lane], (r.RAIL, r.WATER))
    return bodies
