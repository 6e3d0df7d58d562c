"""Directed edges: the runs of way from node to node, one for each direction, whether or not it has lanes.

An edge passes from one way into the next wherever nothing joins and the cross-section stays the same.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.arrays import (
    Array,
    group_any,
    group_argmin,
    hash_rows,
    key_order,
    ranks,
    run_starts,
    starts,
)
from lanelife.kernel.graph.connectivity import components, follow_chains
from lanelife.kernel.graph.geometry.lines import NO_LINES, Lines
from lanelife.kernel.graph.grouping import numbered
from lanelife.kernel.graph.limits import check_arms
from lanelife.kernel.graph.records import NONE, ROAD, WATER
from lanelife.kernel.graph.vectors import place_code, z_order

_KEY_BITS = 36  # that order the edges from one node


@frozen(eq=False, slots=False)
class DirectedEdges:
    """A network's directed edges by column, and the places of their nodes."""

    lines: Lines
    key: Array
    source: Array  # nodes
    target: Array
    twin: Array
    lanes: Array
    profiles: Array  # the ways'
    profile_row: Array  # of its first way, in its own direction
    first_way: Array
    last_way: Array
    arrives_forward: Array  # whether it runs with its last way's points
    node_xyz: Array
    node_barred: Array  # the modes that a barrier stops there

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def profile(self) -> Array:
        return self.profiles.take(self.profile_row)

    @cached_property
    def degree(self) -> Array:
        return np.bincount(self.source, minlength=len(self.node_xyz))

    @cached_property
    def car_lanes(self) -> Array:
        return self.lanes - self.profile["bus_lane_count"]

    def is_bus_lane(self, edge: Array, place: Array) -> Array:
        return self.profile["bus_lanes"][edge] >> place & 1 == 1


class Courses(NamedTuple):
    """The runs of points that edges follow, from which their lines can be traced a few at a time."""

    lines: Lines
    start: Array
    end: Array
    profile_row: Array  # of each run, in its own direction
    first_run: Array  # of each edge

    @property
    def first_point(self) -> Array:
        """Where each edge's line would start, if all were traced."""
        return starts(np.abs(self.end - self.start))[self.first_run] + np.arange(len(self.first_run))

    def traced(self, edges: slice) -> Lines:
        low, high, _ = edges.indices(len(self.first_run) - 1)
        first_run = self.first_run[low : high + 1]
        start, end, rows = (each[first_run[0] : first_run[-1]] for each in self[1:4])
        lines, points = self.lines.traced(start, end, first_run - first_run[0]), np.abs(end - start)
        points[first_run[1:] - first_run[0] - 1] += 1
        return Lines(lines.xyz, rows.repeat(points), lines.first)


def find_edges(lines: Lines, profiles: Array, barred: Array | None = None) -> DirectedEdges:
    """Splits lines into directed edges at the points that they share, and at barriers."""
    edges, courses = untraced_edges(lines, profiles, barred)
    return evolve(edges, lines=courses.traced(slice(None)))


def untraced_edges(
    lines: Lines, profiles: Array, barred: Array | None = None
) -> tuple[DirectedEdges, Courses]:
    """Finds the edges, and gives their courses in place of their lines.

    `barred` has the modes that cannot pass each point. Nodes that are near on the map are near in the order,
    and edges are in order of their source.
    """
    code = place_code(lines.xyz) << 2 | profiles["way_class"].take(lines.way)
    vertex = numbered(code)[1]
    stopped = np.zeros(vertex.max(initial=-1) + 1, np.uint8)
    if barred is not None:
        stopped[vertex[barred != 0]] = barred[barred != 0]
    start, end = _runs(lines, vertex, stopped != 0)
    # Half 2n goes along run n and half 2n + 1 goes back, so `half ^ 1` is the other.
    tail, head = np.stack([start, end], axis=1).ravel(), np.stack([end, start], axis=1).ravel()
    way = np.repeat(lines.way[start].astype(np.int64), 2)
    lanes = np.stack([profiles["forward"][way[::2]], profiles["backward"][way[::2]]], axis=1).ravel()
    corners, ends = numbered(code[tail])
    row = way.copy()
    row[1::2] = profiles["reverse"][way[1::2]]
    following = _following(ends, corners, _cross_sections(profiles)[row], lanes, stopped[vertex[head]] != 0)

    heads = np.flatnonzero(_other_half(following) == NONE)
    halves, first_half = follow_chains(heads, following)
    tails = halves[first_half[1:] - 1]
    second = tail[heads] + np.sign(head[heads] - tail[heads])
    key = hash_rows(code[tail[heads]], code[second], code[head[tails]])
    nodes, source = numbered(ends[heads])
    source = ranks(np.argsort(z_order(corners[nodes] >> 2) << 2 | corners[nodes] & 3))[source]
    order = key_order(source.view(np.uint64) << np.uint64(_KEY_BITS) | key >> np.uint64(64 - _KEY_BITS))
    heads, tails, key, source = heads[order], tails[order], key[order], source[order]

    halves, first_half = follow_chains(heads, following)
    edge_of = np.empty(len(tail), np.int64)
    edge_of[heads] = np.arange(len(heads))
    twin, node_point = edge_of[tails ^ 1], tail[heads[run_starts(source)]]
    node_barred = stopped[vertex[node_point]]
    node_xyz = lines.point(node_point)
    check_arms(source, way[heads], node_xyz)
    edges = DirectedEdges(
        lines=NO_LINES,
        key=key,
        source=source,
        target=source[twin],
        twin=twin,
        lanes=lanes[heads].astype(np.int64),
        profiles=profiles,
        profile_row=row[heads],
        first_way=way[heads],
        last_way=way[tails],
        arrives_forward=tails & 1 == 0,
        node_xyz=node_xyz,
        node_barred=node_barred,
    )
    return edges, Courses(lines, tail[halves], head[halves], row[halves].astype(np.int32), first_half)


def _runs(lines: Lines, vertex: Array, is_barrier: Array) -> tuple[Array, Array]:
    """The first and last point of each run that nothing joins midway. A segment drawn twice counts once."""
    is_last = np.zeros(len(vertex), bool)
    is_last[lines.last] = True
    is_cut = ((np.bincount(vertex) > 1) | is_barrier)[vertex] | is_last | run_starts(lines.way)
    is_cut[lines.first[:-1]] = True
    is_cut[1:-1] |= vertex[2:] == vertex[:-2]  # out and straight back
    cut = np.flatnonzero(is_cut)
    start, end = cut[:-1], cut[1:]
    keep = ~is_last[start]
    single = np.flatnonzero(keep & (end - start == 1))
    a, b = vertex[start[single]], vertex[end[single]]
    _, pair = numbered(np.minimum(a, b) * len(is_barrier) + np.maximum(a, b))
    keep[single] = (a != b) & run_starts(np.maximum.accumulate(pair))
    return start[keep], end[keep]


def _cross_sections(profiles: Array) -> Array:
    has_lanes = (profiles["way_class"] == ROAD) | (profiles["way_class"] == WATER)
    width = np.rint(profiles["width"] * 100) * has_lanes
    alike = ("subclass", "roundabout", "left_hand", "large", "no_buses", "bus_lanes")
    return hash_rows(width, *(profiles[name] for name in alike))


def _other_half(values: Array) -> Array:
    return values.reshape(-1, 2)[:, ::-1].ravel()


def _following(tail: Array, codes: Array, section: Array, lanes: Array, at_barrier: Array) -> Array:
    """For each direction of each run, the one that carries it on, or NONE at a node."""
    half, head = np.arange(len(tail)), _other_half(tail)
    through = (np.bincount(tail) == 2)[head] & ~at_barrier
    both = np.bincount(tail, half).astype(np.int64)
    onward = np.where(through, both[head] - (half ^ 1), half ^ 1)
    is_node = group_any(
        head, ~(through & (section == section[onward]) & (lanes == lanes[onward])), len(codes)
    )
    # A loop with no node on it needs one to start from.
    unreached = np.ones(len(half), bool)
    unreached[follow_chains(np.flatnonzero(is_node[tail]), np.where(is_node[head], NONE, onward))[0]] = False
    on_loop, ends = numbered(tail[unreached])
    loop = components(ends, _other_half(ends), len(on_loop))
    is_node[on_loop[group_argmin(loop, codes[on_loop])]] = True
    return np.where(is_node[head], NONE, onward)
