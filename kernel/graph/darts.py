"""Darts: the runs of way from node to node, one for each direction, whether or not it has lanes.

A dart passes from one way into the next wherever nothing joins and the cross-section stays the same.
"""

import numpy as np
from attrs import frozen

from lanelife.kernel.graph.arrays import Array, group_any, least, mix, place_code, run_starts, starts
from lanelife.kernel.graph.chains import follow_chains
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.noding import components
from lanelife.kernel.graph.records import NONE, ROAD, WATER


@frozen(eq=False)
class Darts:
    lines: Lines
    key: Array
    source: Array  # nodes
    target: Array
    twin: Array
    lanes: Array
    profile: Array  # of its first way
    first_way: Array
    last_way: Array
    arrives_forward: Array  # whether it runs with its last way's points
    node_xyz: Array

    def __len__(self) -> int:
        return len(self.key)

    @property
    def degree(self) -> Array:
        return np.bincount(self.source, minlength=len(self.node_xyz))


def find_darts(lines: Lines, profiles: Array) -> Darts:
    code = place_code(lines.xyz) << 2 | profiles["way_class"][lines.way]
    codes, some_point, vertex = np.unique(code, return_index=True, return_inverse=True)
    segment = _distinct_segments(lines, vertex, len(codes))
    # Half 2n runs along segment n and half 2n + 1 runs back, so `half ^ 1` is the other.
    tail, head = (
        np.stack([segment, segment + 1], axis=1).ravel(),
        np.stack([segment + 1, segment], axis=1).ravel(),
    )
    way = np.repeat(lines.way[segment], 2)
    lanes = np.stack([profiles["forward"][way[::2]], profiles["backward"][way[::2]]], axis=1).ravel()
    following = _following(vertex[tail], vertex[head], _cross_sections(profiles)[way], lanes, len(codes))

    heads = np.flatnonzero(following[np.arange(len(way)) ^ 1] == NONE)
    order, counts = np.zeros(len(way), np.int64), np.zeros(len(heads), np.int64)
    follow_chains(heads, following, order, counts)
    ends = starts(counts)[1:]
    tails = order[ends - 1]
    point = np.insert(tail[order], ends, head[tails])
    dart_lines = Lines(lines.point(point), np.insert(way[order], ends, way[tails]), starts(counts + 1))

    nodes, source = np.unique(vertex[tail[heads]], return_inverse=True)
    twin = np.searchsorted(heads, tails ^ 1)
    return Darts(
        lines=dart_lines,
        key=mix(code[tail[heads]], code[head[heads]], code[head[tails]]),
        source=source,
        target=source[twin],
        twin=twin,
        lanes=lanes[heads].astype(np.int64),
        profile=profiles.take(way[heads]),
        first_way=way[heads],
        last_way=way[tails],
        arrives_forward=tails % 2 == 0,
        node_xyz=lines.xyz[some_point[nodes]],
    )


def _distinct_segments(lines: Lines, vertex: Array, vertices: int) -> Array:
    segment = lines.segments[vertex[lines.segments] != vertex[lines.segments + 1]]
    a, b = vertex[segment], vertex[segment + 1]
    pair = np.minimum(a, b) * vertices + np.maximum(a, b)
    ordered = np.sort(pair)
    suspect = np.flatnonzero(group_any(ordered // vertices, ~run_starts(ordered), vertices)[pair // vertices])
    first = suspect[np.unique(pair[suspect], return_index=True)[1]]
    return np.delete(segment, np.setdiff1d(suspect, first))


def _cross_sections(profiles: Array) -> Array:
    has_lanes = np.isin(profiles["way_class"], (ROAD, WATER))
    width = np.rint(profiles["width"] * 100) * has_lanes
    return mix(profiles["subclass"], width, profiles["roundabout"], profiles["left_hand"])


def _following(tail: Array, head: Array, section: Array, lanes: Array, vertices: int) -> Array:
    """For each half, the one that carries it on, or none at a node."""
    half = np.arange(len(tail))
    degree = np.bincount(tail, minlength=vertices)
    both = np.bincount(tail, half, vertices).astype(np.int64)
    onward = np.where(degree[head] == 2, both[head] - (half ^ 1), half ^ 1)
    same = (degree[head] == 2) & (section == section[onward])
    same &= (lanes == lanes[onward]) & (lanes[half ^ 1] == lanes[onward ^ 1])
    is_node = group_any(head, ~same, vertices)
    # A ring with no node on it needs one to start from.
    heads, order = np.flatnonzero(is_node[tail]), np.full(len(half), len(half))
    follow_chains(heads, np.where(is_node[head], NONE, onward), order, np.zeros(len(heads), np.int64))
    unreached = np.bincount(order, minlength=len(half) + 1)[:-1] == 0
    on_ring, ends = np.unique(np.r_[tail[unreached], head[unreached]], return_inverse=True)
    ring = components(ends[: len(ends) // 2], ends[len(ends) // 2 :], len(on_ring))
    is_node[on_ring[least(ring, on_ring)]] = True
    return np.where(is_node[head], NONE, onward)
