"""Infers sidewalks along the streets that have none, with their crossings and corners."""

import numpy as np

from lanelife.kernel.arrays import Array, group_any, ranks, run_starts, starts
from lanelife.kernel.graph.geometry.curves import curves, handles
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.projections import project_points
from lanelife.kernel.graph.geometry.shaping import shifted
from lanelife.kernel.graph.lanes.alongside import beside
from lanelife.kernel.graph.records import PARKING_DEPTHS, PARKING_SETBACK
from lanelife.kernel.graph.vectors import dot, norm, right_of, xyz_of
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.profiles import CROSSING, SIDEWALK
from lanelife.kernel.graph.ways.table import Ways

BEYOND_KERB, BEYOND_BUS_KERB = 1.1, 1.5
MAPPED_REACH, MEDIAN_REACH = 4.0, 3.5
LONGEST_CORNER, TAPER = 45.0, 18.0
MEDIAN_CLEARANCE = MEDIAN_REACH * 0.9
PROBES, PROBES_THAT_COUNT, BESIDE_COS = (0.25, 0.5, 0.75), 2, 0.7  # where a mapped path is looked for
SHORTEST_PARKING = 2 * PARKING_SETBACK + 8.0  # a shorter street has no room for a car
OUTSIDE_SIN, OUTSIDE_PIECES = -0.2, 4


def infer_sidewalks(
    ways: Ways, paths: Lines, edges: DirectedEdges, junctions: Junctions, parking: bool
) -> tuple[Lines, Lines, Lines]:
    """The sidewalks, their crossings and their corners."""
    profile = edges.profile
    has_sidewalk = ways.profiles["sidewalk"]
    street = edges.lines.passes(has_sidewalk)
    street = (street | street[edges.twin]) & ~junctions.inside & ~edges.lines.passes(ways.profiles["tunnel"])
    edge = np.flatnonzero(street)
    centre = edges.lines.cut(
        edge, junctions.trim[edge], edges.lines.length[edge] - junctions.trim[edges.twin[edge]]
    )
    offset = profile["width"][edge] / 2 + np.where(profile["large"][edge], BEYOND_BUS_KERB, BEYOND_KERB)
    starts_at = centre.point(centre.first[:-1])
    middles = _beyond_parking(ways, centre, offset) if parking else None
    along_kerbs = shifted(centre, offset)
    del centre
    walks, allowed = _as_sidewalks(ways, along_kerbs)
    laid, may_be_laid = (
        _as_sidewalks(ways, _with_middles(along_kerbs, *middles)) if middles else (walks, allowed)
    )
    del along_kerbs, middles
    wanted = _is_wanted(edges, edge, walks) & ~_has_path_beside(walks, paths)
    # Every edge's sidewalk is on its right, so an arm has its own going out and its twin's coming in.
    walk_of = np.cumsum(street) - 1
    out, back = walk_of[edge], walk_of[edges.twin[edge]]
    has_out, has_back = allowed[walks.first[out]], allowed[walks.last[back]]
    arm = np.flatnonzero(has_out | has_back)  # walkers go straight over the mouth of any other
    edge, out, back, has_out, has_back = (column[arm] for column in (edge, out, back, has_out, has_back))
    junction = junctions.of_node[edges.source[edge]]
    following = _next_arm(junction, starts_at[arm] - xyz_of(junctions.table)[junction])
    corner = wanted[out] & wanted[back[following]] & (following != np.arange(len(edge)))
    # A street with one sidewalk is still crossed, if there is one round the corner on its other side.
    crossed = wanted[out] & wanted[back] & (junctions.table["arms"][junction] != 2)
    crossed &= ~junctions.at_boundary[edges.source[edge]] & ~_is_fork(edges, junctions)[junction]
    crossed &= has_out | (corner & has_back[following])
    crossed &= has_back | (corner & has_out)[ranks(following)]
    corner &= (has_out | crossed) & (has_back | crossed)[following]
    crossings = _crossings(ways, walks, back[crossed], out[crossed])
    corners = _corners(walks, back[following][corner], out[corner])
    del walks
    return _parts(laid, may_be_laid & wanted.repeat(laid.counts)), crossings, corners


def _as_sidewalks(ways: Ways, lines: Lines) -> tuple[Lines, Array]:
    """Lines beside streets as sidewalks, and for each point whether its street may have one."""
    allowed = ways.profiles["sidewalk"].take(lines.way)
    allowed[lines.last] = allowed[lines.last - 1]
    return Lines(
        lines.xyz, ways.inferred(SIDEWALK, ways.profiles["bridge"].take(lines.way)), lines.first
    ), allowed


def _beyond_parking(ways: Ways, centre: Lines, offset: Array) -> tuple[Array, Lines]:
    """Marks the streets that have a parking lane, and gives the lines of their sidewalks beside it."""
    styles = np.maximum.reduceat(ways.profiles["parking"].take(centre.way), centre.first[:-1])
    depth = np.array(PARKING_DEPTHS)[styles]
    swings = (depth > 0) & (centre.length > SHORTEST_PARKING)
    some = np.flatnonzero(swings)
    middles = centre.cut(some, np.full(len(some), PARKING_SETBACK), centre.length[some] - PARKING_SETBACK)
    return swings, shifted(middles, (offset + depth)[some])


def _with_middles(walks: Lines, swings: Array, middles: Lines) -> Lines:
    """Swings some sidewalks out to other middles. Their ends stay put, so no junction changes."""
    some = np.flatnonzero(swings)
    # Each line is made of runs of points: one whole sidewalk, or its start, its middle and its end.
    both, first_run = Lines.joined(walks, middles), starts(1 + 2 * swings)
    start, end = (np.repeat(each, 1 + 2 * swings) for each in (walks.first[:-1], walks.last))
    run = first_run[some]
    end[run], start[run + 2] = start[run] + 1, end[run + 2]
    start[run + 1], end[run + 1] = both.first[len(walks) : -1], both.first[len(walks) + 1 :]
    swung = both.traced(start, end, first_run)
    swung.way[swung.last[some]] = walks.way[walks.last[some]]
    swung.way[swung.last[some] - 1] = walks.way[walks.last[some] - 1]
    return swung


def _parts(lines: Lines, kept: Array) -> Lines:
    """The runs of the segments whose first points are marked."""
    kept[lines.last] = False
    bounds = np.flatnonzero(np.diff(kept, prepend=False))
    return lines.traced(bounds[::2].copy(), bounds[1::2].copy())


def _is_wanted(edges: DirectedEdges, edge: Array, walks: Lines) -> Array:
    profile = edges.profile
    # Nobody walks round the island of a roundabout.
    wanted = ~profile["roundabout"][edge] | ((edges.lanes[edge] > 0) != profile["left_hand"][edge])
    # Nor on the median of a dual carriageway.
    one_way = np.flatnonzero((edges.lanes[edge] == 0) | (edges.lanes[edges.twin[edge]] == 0))
    middle = walks.length[one_way] / 2
    heading = walks.heading(walks.segment_at(one_way, middle))
    beyond = walks.at(one_way, middle) + right_of(heading) * MEDIAN_REACH
    wanted[one_way[beside(edges, np.arange(len(edges)), beyond, heading, MEDIAN_CLEARANCE).point]] = False
    return wanted


def _is_fork(edges: DirectedEdges, junctions: Junctions) -> Array:
    """Marks the junctions where roads part or merge at speed, and nobody would cross."""
    tapers = group_any(junctions.of_node[edges.source], junctions.trim > TAPER, len(junctions.table))
    return tapers & (junctions.table["arms"] == 3)


def _has_path_beside(walks: Lines, paths: Lines) -> Array:
    walk = np.repeat(np.arange(len(walks)), len(PROBES))
    s = walks.length[walk] * np.tile(PROBES, len(walks))
    near = project_points(paths, walks.at(walk, s), MAPPED_REACH)
    heading = walks.heading(walks.segment_at(walk[near.point], s[near.point]))
    parallel = np.abs(dot(heading, near.heading)) > BESIDE_COS
    return (
        group_any(near.point, parallel, len(walk)).reshape(-1, len(PROBES)).sum(axis=1) >= PROBES_THAT_COUNT
    )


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
    way = ways.inferred(CROSSING, ways.profiles["bridge"][walks.way[ends]])
    return Lines(walks.point(ends), way, np.arange(0, len(ends) + 1, 2))


def _corners(walks: Lines, arriving: Array, leaving: Array) -> Lines:
    last, first = walks.last[arriving], walks.first[leaving]
    near = norm(walks.point(last) - walks.point(first)) < LONGEST_CORNER
    last, first = last[near], first[near]
    start, end = walks.point(last), walks.point(first)
    into, out = walks.heading(last - 1), walks.heading(first)
    # The short way across an inside corner keeps clear of turning traffic. An outside one follows the kerb.
    outside = dot(right_of(into), out) < OUTSIDE_SIN
    return curves(
        start, *handles(start, into, out, end), end, np.where(outside, OUTSIDE_PIECES, 1), walks.way[last]
    )
