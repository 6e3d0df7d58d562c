"""Finds the junctions: how far each arm is cut back, and which close nodes are one junction."""

from functools import partial

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, group_max, hash_rows
from lanelife.kernel.graph.cores import side_by_side
from lanelife.kernel.graph.grouping import matches
from lanelife.kernel.graph.limits import check_arms
from lanelife.kernel.graph.records import JUNCTION, RAIL, ROAD
from lanelife.kernel.graph.vectors import dot, norm, place_code, xyz_of
from lanelife.kernel.graph.ways.boundary import at_map_boundary
from lanelife.kernel.graph.ways.edges import DirectedEdges

LEAST_TRIM, KERB_RADIUS = 1.6, 2.8
BARRIER_TRIM = 9.0  # room to turn round in front of one
LONGEST_TAPER, TAPER_STEP, TRIES_AT_ONCE = 72.0, 3.0, 6
ACUTE_COS, OPPOSED_COS = 0.77, -0.77
LEAST_SIN_SQUARED, SQUARE_COS, RAIL_CORNER_TRIM = 0.01, 0.5, 12.0
WIDENING_RUN, PARTED = 4.0, 0.2  # metres along for each one across; the gap between arms that are clear
SHORTEST_LANE = 0.5
LONGEST_INSIDE, WIDEST_JUNCTION = 22.0, 36.0
AIM = 6.0  # an arm's direction is read this far out, past any kink at the node


@frozen(eq=False)
class Junctions:
    """A network's junctions, and how its nodes and edges belong to them."""

    table: Array  # records.JUNCTION
    of_node: Array
    trim: Array  # for each edge, how much of its start is junction
    inside: Array  # edges that lie wholly within a junction
    at_boundary: Array  # for each node


def find_junctions(edges: DirectedEdges, surveyed: bool, outline: Array) -> Junctions:
    length = edges.lines.length
    trim, at_boundary = side_by_side(
        partial(_wanted_trims, edges), partial(at_map_boundary, edges, surveyed, outline)
    )
    crowded = trim + trim[edges.twin] + SHORTEST_LANE > length
    degree = edges.degree
    short = crowded & (length < LONGEST_INSIDE) & (edges.profile["way_class"] == ROAD)
    short &= ~edges.profile["roundabout"] & (degree[edges.source] > 1) & (degree[edges.target] > 1)
    of_node = _merge_nodes(edges, np.flatnonzero(short))
    inside = short & (of_node[edges.source] == of_node[edges.target])
    room = np.maximum(length - SHORTEST_LANE, length / 2)
    trim = np.where(crowded, trim * room / (trim + trim[edges.twin]), trim)

    count = int(of_node.max(initial=-1)) + 1
    table = np.zeros(count, JUNCTION)
    nodes = np.bincount(of_node, minlength=count)
    for axis, name in enumerate("xyz"):
        table[name] = np.bincount(of_node, edges.node_xyz[:, axis], count) / nodes
    table["key"] = hash_rows(group_max(of_node, place_code(edges.node_xyz), count))
    junction = of_node[edges.source[~inside]]
    check_arms(junction, edges.first_way[~inside], xyz_of(table))
    table["arms"] = np.bincount(junction, minlength=count)
    return Junctions(table, of_node, trim, inside, at_boundary)


def _wanted_trims(edges: DirectedEdges) -> Array:
    """How far to cut each edge back from its node, to be clear of the other arms with room to turn."""
    lines, every = edges.lines, np.arange(len(edges))
    aim = lines.at(every, np.minimum(lines.length / 2, AIM)) - lines.point(lines.first[:-1])
    aim /= np.maximum(norm(aim), 1e-9)[:, None]
    half, way_class = edges.profile["width"] / 2, edges.profile["way_class"]
    a, b = matches(edges.source, edges.source)
    a, b = a[a != b], b[a != b]
    cos = dot(aim.take(a, axis=0), aim.take(b, axis=0))
    sin = np.sqrt(np.maximum(1 - cos * cos, LEAST_SIN_SQUARED))
    wanted = np.maximum(half[b] + half[a] * cos, 0) / sin + KERB_RADIUS
    opposed = cos < OPPOSED_COS
    # Where the road goes on with more lanes or fewer, cars need length to move over.
    widening = np.abs(half[a] - half[b]) * np.where(edges.degree[edges.source[a]] == 2, WIDENING_RUN, 1.0)
    wanted[opposed] = (LEAST_TRIM + widening + half[a] * sin)[opposed]
    acute = np.flatnonzero(cos > ACUTE_COS)
    wanted[acute] = _parting(edges, a[acute], b[acute], half[a[acute]] + half[b[acute]] + PARTED)
    # Rails are mapped with their curves, so only a square corner needs room.
    on_rails = way_class[a] == RAIL
    wanted[on_rails] = np.where(np.abs(cos) < SQUARE_COS, RAIL_CORNER_TRIM, LEAST_TRIM)[on_rails]
    least = np.where(edges.node_barred[edges.source] != 0, BARRIER_TRIM, LEAST_TRIM)
    return np.maximum(group_max(a, wanted, len(edges)), least)


def _parting(edges: DirectedEdges, a: Array, b: Array, clearance: Array) -> Array:
    """How far two arms that leave a node side by side run before they are clear of each other."""
    lines = edges.lines
    limit = np.minimum(np.minimum(lines.length[a], lines.length[b]), LONGEST_TAPER)
    reach, close = np.empty(len(a)), np.arange(len(a))
    tries = TAPER_STEP * np.arange(1, TRIES_AT_ONCE + 1)
    while len(close):
        pair, s = np.repeat(close, TRIES_AT_ONCE), np.tile(tries, len(close))
        apart = norm(lines.at(a[pair], s) - lines.at(b[pair], s))
        parted = ((apart >= clearance[pair]) | (s >= limit[pair])).reshape(-1, TRIES_AT_ONCE)
        reach[close] = tries[parted.argmax(axis=1)]
        close, tries = close[~parted.any(axis=1)], tries + TAPER_STEP * TRIES_AT_ONCE
    return reach


def _merge_nodes(edges: DirectedEdges, short: Array) -> Array:
    """Joins the ends of short edges, shortest first, while a junction stays small."""
    root = np.arange(len(edges.node_xyz))
    members: dict[int, list[int]] = {}
    short = short[edges.source[short] < edges.target[short]]
    short = short[np.lexsort((edges.key[short], edges.lines.length[short]))]
    xs, zs = edges.node_xyz[:, 0].tolist(), edges.node_xyz[:, 2].tolist()
    for source, target in zip(edges.source[short].tolist(), edges.target[short].tolist(), strict=True):
        a, b = int(root[source]), int(root[target])
        if a == b:
            continue
        nodes = members.get(a, [a]) + members.get(b, [b])
        x, z = [xs[node] for node in nodes], [zs[node] for node in nodes]
        across, down = max(x) - min(x), max(z) - min(z)
        if across * across + down * down <= WIDEST_JUNCTION * WIDEST_JUNCTION:
            members[a], root[nodes] = nodes, a
    return np.unique(root, return_inverse=True)[1]
