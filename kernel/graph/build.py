"""Builds the lane graph, stage by stage."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.arrays import Array, key_order, release_memory, starts
from lanelife.kernel.documents.network import Network, Point
from lanelife.kernel.errors import shown_place
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.boundary_context import NO_CONTEXT, BoundaryContext
from lanelife.kernel.graph.cores import side_by_side
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.geometry.lines import NO_LINES, Lines
from lanelife.kernel.graph.indexing import index_segments
from lanelife.kernel.graph.lanes.assembly import Assembly
from lanelife.kernel.graph.lanes.driven import Driven, driven_lanes, expected_lanes
from lanelife.kernel.graph.lanes.footways import walked_lines, walking_lanes
from lanelife.kernel.graph.lanes.restrictions import TurnRestrictions
from lanelife.kernel.graph.limits import MAX_LANE_POINTS, Budget, Overcrowded, check_points
from lanelife.kernel.graph.repairs import Repairs
from lanelife.kernel.graph.rules import control, reachability
from lanelife.kernel.graph.rules.conflicts import conflict_table
from lanelife.kernel.graph.rules.lights import signal_crossings
from lanelife.kernel.graph.rules.overlaps import find_overlaps
from lanelife.kernel.graph.rules.stations import find_stops
from lanelife.kernel.graph.rules.stretches import find_stretches
from lanelife.kernel.graph.ways.centrelines import centre_lines
from lanelife.kernel.graph.ways.junctions import find_junctions
from lanelife.kernel.graph.ways.table import Ways, read_ways


@frozen(eq=False, slots=False)
class LaneGraph:
    """A network's lanes, with their shapes, conflicts and controls.

    It is read-only; `records` describes the tables.
    """

    design_vehicles: DesignVehicles
    subclasses: tuple[str, ...]
    junctions: Array
    lanes: Array
    points: Array
    following: Array
    conflicts: Array
    stretches: Array
    speed_limits: Array
    stops: Array
    cells: Array
    first_piece: Array
    pieces: Array
    repairs: tuple[str, ...]  # notices of what was thinned out, in the build that made it
    unused: tuple[str, ...]  # and of the signals, stations, restrictions and barriers that found no lane

    @cached_property
    def derived(self) -> dict[object, Any]:
        """A cache for what worlds have worked out from this graph."""
        return {}

    @cached_property
    def by_key(self) -> tuple[Array, Array]:
        """The lanes in order of key, and those keys."""
        keys = self.lanes["key"].copy()
        order = key_order(keys)
        return order, keys[order]

    @cached_property
    def digest(self) -> int:
        """A hash of which lanes there are, in any order."""
        return int(self.lanes["key"].sum())

    @cached_property
    def lane_count(self) -> int:
        """The number of lanes, without connectors."""
        return int((self.lanes["flags"] & r.CONNECTOR == 0).sum())

    def find(self, keys: Array) -> Array:
        """The lanes with these stable keys, or NONE."""
        order, ordered = self.by_key
        if not len(order):
            return np.full(len(keys), r.NONE)
        rank = np.argsort(keys)  # in order, each search finds the last one's path in the cache
        wanted, found = keys[rank], np.empty(len(keys), np.int64)
        at = np.minimum(np.searchsorted(ordered, wanted), len(order) - 1)
        found[rank] = np.where(ordered[at] == wanted, order[at], r.NONE)
        return found


def build_graph(
    network: Network, design_vehicles: DesignVehicles, drawn: int = 0, beyond: BoundaryContext = NO_CONTEXT
) -> LaneGraph:
    """Builds a network's lane graph, and repairs the places that are too crowded for that.

    The last `drawn` ways were added by hand, so even on a surveyed map they join whatever they meet.
    """
    repairs = Repairs(network, drawn)
    while True:
        ways = read_ways(repairs.network, repairs.drawn)
        try:
            graph = _build(repairs.network, ways, design_vehicles, beyond)
        except Overcrowded as crowd:
            repairs.relieve(ways, crowd)
        else:
            release_memory(len(graph.points))
            return evolve(graph, repairs=repairs.notices())


class _Laid(NamedTuple):
    """All the lanes, before any has its conflicts, with what the last stages need."""

    assembly: Assembly
    junctions: Array
    lights: control.Control
    stops: Array
    unused: tuple[str, ...]


def _build(
    network: Network, ways: Ways, design_vehicles: DesignVehicles, beyond: BoundaryContext
) -> LaneGraph:
    budget = Budget(len(ways.lines.xyz))
    laid, junctions, lights, stops, unused = _lay_lanes(network, ways, design_vehicles, beyond, budget)
    lanes, points, following = laid.lanes, laid.points, laid.following
    release_memory(len(points))
    overlaps = [find_overlaps(lanes, points, following, design_vehicles, budget)]  # to be let go of early
    reachability.close_paths_in_roads(lanes, following, overlaps[0])
    release_memory(len(points))

    conflicts, (cells, first_piece, pieces) = side_by_side(
        lambda: conflict_table(lanes, overlaps.pop()), partial(index_segments, lanes, points)
    )
    release_memory(len(points))
    stretches = _controlled_stretches(lanes, conflicts, junctions, lights)
    tables = (junctions, lanes, points, following, conflicts, stretches, laid.speed_limits, stops)
    return LaneGraph(design_vehicles, ways.subclasses, *tables, cells, first_piece, pieces, (), unused)


def _lay_lanes(
    network: Network, ways: Ways, design_vehicles: DesignVehicles, beyond: BoundaryContext, budget: Budget
) -> _Laid:
    """Roads and paths go side by side, in two steps. Only the first needs the edges' lines."""
    edges, paths, stray_barriers = centre_lines(network, ways, budget)
    junctions = find_junctions(edges, network.joins == "shared-points", beyond.outline)
    restrictions = TurnRestrictions(ways, edges, junctions.inside, network.restrictions)
    budget.check_lanes(expected_lanes(edges, junctions))
    driven, paths, matches = side_by_side(
        partial(driven_lanes, restrictions, ways, edges, junctions),
        partial(walked_lines, ways, paths, edges, junctions, network, budget),
        partial(control.match_signals, network, edges, junctions),
    )
    edges = evolve(edges, lines=NO_LINES)
    release_memory(len(driven.along.xyz))
    find_control = partial(control.find_control, network, edges, junctions, matches)
    (laid, lights), walks = side_by_side(
        partial(_ruled_roads, network, ways, driven, design_vehicles, beyond, find_control),
        partial(walking_lanes, ways, paths),
    )
    del edges, find_control, paths
    walked = [partial(walks.courses.traced, some) for some in walks.parts]
    budget.check_point_pairs(check_points(MAX_LANE_POINTS, driven.along, driven.across, more=walked))
    stops, owner, unserved = find_stops(network.stations, driven.table, driven.along)
    del driven
    release_memory(len(laid.points))
    laid.add(ways, walks)
    _own(laid.lanes, "stop", owner)
    unused = (
        *_unused("signal", lights.unused[:, ::2].tolist(), "is at no junction that it could control"),
        *_unused("station", [each.at for each in unserved], "is near no way of its kind"),
        *_unused(
            "restriction", [each.at for each in restrictions.astray], "is at no junction on its `from` way"
        ),
        *_unused(
            "restriction",
            [each.at for each in restrictions.unfollowed],
            "follows no route from one junction to the next, or needs a turn that another has",
        ),
        *_unused("barrier", [each.at for each in stray_barriers], "is on no road"),
    )
    return _Laid(laid, junctions.table, lights, stops, unused)


def _ruled_roads(
    network: Network,
    ways: Ways,
    driven: Driven,
    design_vehicles: DesignVehicles,
    beyond: BoundaryContext,
    find_control: Callable[[Array, Lines], control.Control],
) -> tuple[Assembly, control.Control]:
    """The lanes of roads, rails and waterways, with the rules that no path has a say in."""
    laid = Assembly.of(ways, driven)
    reachability.bar_by_size(driven, design_vehicles)
    reachability.forbid_hooks(driven, laid.following)
    reachability.close_traps(laid.lanes, laid.following, beyond)
    if not network.is_molens:
        reachability.shun_dead_ends(laid.lanes, laid.following)
    return laid, find_control(laid.lanes, driven.along)


def _unused(what: str, places: list[Point], why: str) -> list[str]:
    more = f" (and {len(places) - 1:,} more)" if len(places) > 1 else ""
    return [f"the {what} at {shown_place(at)} is not used, as it {why}{more}" for at in places[:1]]


def _controlled_stretches(lanes: Array, conflicts: Array, junctions: Array, lights: control.Control) -> Array:
    roads = lanes[: r.count_driven(lanes)]
    stretches = find_stretches(lanes, conflicts, lights.lone.lane, lights.lone.s)
    stretches = control.without_cramped(lights, lanes, stretches)
    _own(lanes, "stretch", stretches["lane"])
    on_roads, on_paths = stretches[: roads["stretch_count"].sum()], conflicts[roads["conflict_count"].sum() :]
    control.place_control(lights, junctions, roads, on_roads)
    signal_crossings(roads, on_roads, on_paths)
    return stretches


def _own(lanes: Array, table: str, owner: Array) -> None:
    counts = np.bincount(owner, minlength=len(lanes))
    lanes[f"first_{table}"], lanes[f"{table}_count"] = starts(counts)[:-1], counts
