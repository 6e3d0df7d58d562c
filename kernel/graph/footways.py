"""Walking lanes: the network's paths, and sidewalks inferred along streets that have none."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.alongside import beside, paths_off_roads
from lanelife.kernel.graph.arrays import (
    Array,
    dot,
    group_any,
    mix,
    norm,
    ranges,
    ranks,
    right_of,
    run_starts,
    starts,
)
from lanelife.kernel.graph.curves import curves, handles
from lanelife.kernel.graph.darts import Darts, find_darts
from lanelife.kernel.graph.feet import feet
from lanelife.kernel.graph.junctions import Junctions
from lanelife.kernel.graph.lanes import Lanes, flag, new_table
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.noding import join_crossings
from lanelife.kernel.graph.profiles import CROSSING, PRIMARY_RANK, SIDEWALK, Ways
from lanelife.kernel.graph.shaping import densified, shifted

BEYOND_KERB, BEYOND_BUS_KERB = 1.1, 1.5
MAPPED_REACH, MEDIAN_REACH = 4.0, 3.5
LONGEST_CORNER, TAPER = 45.0, 18.0


def walking_lanes(
    ways: Ways, paths: Lines, darts: Darts, junctions: Junctions, sidewalks: bool, longest: float
) -> tuple[Lanes, Array]:
    """The lanes, and those that follow each in turn."""
    paths = paths_off_roads(darts, paths)
    if sidewalks:
        mapped = len(paths.segments)
        paths = Lines.joined(paths, _inferred(ways, paths, darts, junctions))
        paths = join_crossings(
            paths, ways.profiles, paths.segments[:mapped], paths.segments[mapped:], by_height=True
        )
    walks = find_darts(densified(paths, longest), ways.profiles)
    table = new_table(len(walks))
    for name in ("way_class", "subclass", "spawn_weight", "speed", "width"):
        table[name] = walks.profile[name]
    table["key"], table["twin"], table["link"] = mix(walks.key), walks.twin, np.arange(len(walks))
    table["flags"] = flag(walks.profile["left_hand"], r.LEFT_HAND) | r.LARGE
    table["next_count"] = counts = walks.degree[walks.target]
    return Lanes(table, walks.lines), ranges(starts(walks.degree)[walks.target], counts)


def _inferred(ways: Ways, paths: Lines, darts: Darts, junctions: Junctions) -> Lines:
    profile = darts.profile
    street = (profile["way_class"] == r.ROAD) & (profile["rank"] > 0) & (profile["rank"] <= PRIMARY_RANK)
    street &= ~profile["link"] & ~junctions.inside
    street &= ~darts.lines.passes(ways.profiles["tunnel"])
    dart = np.flatnonzero(street)
    centre = darts.lines.cut(
        dart, junctions.trim[dart], darts.lines.length[dart] - junctions.trim[darts.twin[dart]]
    )
    walks = shifted(
        centre, profile["width"][dart] / 2 + np.where(profile["large"][dart], BEYOND_BUS_KERB, BEYOND_KERB)
    )
    walks = Lines(walks.xyz, ways.made_up(SIDEWALK, ways.profiles["bridge"].take(walks.way)), walks.first)
    # Nobody walks round the island of a roundabout.
    wanted = ~profile["roundabout"][dart] | ((darts.lanes[dart] > 0) != profile["left_hand"][dart])
    wanted &= ~_has_path_beside(walks, paths)
    # Nor on the median of a dual carriageway.
    one_way = np.flatnonzero((darts.lanes[dart] == 0) | (darts.lanes[darts.twin[dart]] == 0))
    middle = walks.length[one_way] / 2
    heading = walks.heading(walks.segment_at(one_way, middle))
    beyond = walks.at(one_way, middle) + right_of(heading) * MEDIAN_REACH
    wanted[one_way[beside(darts, np.arange(len(darts)), beyond, heading, MEDIAN_REACH * 0.9).point]] = False
    walk_of = np.full(len(darts), r.NONE)
    walk_of[dart[wanted]] = np.flatnonzero(wanted)
    # Every dart's sidewalk is on its right, so an arm has its own going out and its twin's coming in.
    outward, inward = walk_of[dart], walk_of[darts.twin[dart]]
    junction = junctions.of_node[darts.source[dart]]
    crossed = (outward >= 0) & (inward >= 0) & (junctions.table["arms"][junction] != 2)
    crossed &= ~junctions.at_edge[darts.source[dart]] & ~_is_fork(darts, junctions)[junction]
    crossings = _crossings(ways, walks, inward[crossed], outward[crossed])
    hub = np.stack([junctions.table[axis][junction] for axis in "xyz"], axis=1)
    following = _next_arm(junction, centre.point(centre.first[:-1]) - hub)
    linked = (outward >= 0) & (inward[following] >= 0) & (following != np.arange(len(dart)))
    corners = _corners(walks, inward[following][linked], outward[linked])
    return Lines.joined(walks.take(np.flatnonzero(wanted)), crossings, corners)


def _is_fork(darts: Darts, junctions: Junctions) -> Array:
    """Where roads part or merge at speed, and nobody would cross."""
    tapers = group_any(junctions.of_node[darts.source], junctions.trim > TAPER, len(junctions.table))
    return tapers & (junctions.table["arms"] == 3)


def _has_path_beside(walks: Lines, paths: Lines) -> Array:
    walk = np.repeat(np.arange(len(walks)), 3)
    s = walks.length[walk] * np.tile([0.25, 0.5, 0.75], len(walks))
    near = feet(paths, walks.at(walk, s), MAPPED_REACH)
    heading = walks.heading(walks.segment_at(walk[near.point], s[near.point]))
    parallel = np.abs(dot(heading, near.heading)) > 0.7
    return group_any(near.point, parallel, len(walk)).reshape(-1, 3).sum(axis=1) >= 2


def _next_arm(junction: Array, outwards: Array) -> Array:
    """For each arm, the one on its right at the same junction."""
    x, z = outwards[:, 0], outwards[:, 2]
    bearing = np.copysign(1 - x / np.maximum(np.abs(x) + np.abs(z), 1e-9), z)  # ordered as the angle is
    order = np.lexsort((bearing, junction))
    fresh = run_starts(junction[order])
    following = np.roll(order, -1)
    following[np.roll(fresh, -1)] = order[fresh]
    return following[ranks(order)]


def _crossings(ways: Ways, walks: Lines, arriving: Array, leaving: Array) -> Lines:
    ends = np.stack([walks.last[arriving], walks.first[leaving]], axis=1).ravel()
    way = ways.made_up(CROSSING, ways.profiles["bridge"][walks.way[ends]])
    return Lines(walks.point(ends), way, np.arange(0, len(ends) + 1, 2))


def _corners(walks: Lines, arriving: Array, leaving: Array) -> Lines:
    last, first = walks.last[arriving], walks.first[leaving]
    near = norm(walks.point(last) - walks.point(first)) < LONGEST_CORNER
    last, first = last[near], first[near]
    start, end, into, out = (
        walks.point(last),
        walks.point(first),
        walks.heading(last - 1),
        walks.heading(first),
    )
    # The short way across an inside corner keeps clear of turning traffic. An outside one follows the kerb.
    outside = into[:, 0] * out[:, 2] - into[:, 2] * out[:, 0] < -0.2
    return curves(start, *handles(start, into, out, end), end, np.where(outside, 4, 1), walks.way[last])
