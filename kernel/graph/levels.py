"""Heights for ways that give none: bridges rise and tunnels sink, and the ways around them ramp."""

import numpy as np
from attrs import evolve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from lanelife.kernel.graph.arrays import Array, distinct, group_any, group_max, least
from lanelife.kernel.graph.darts import Darts
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.records import PATH

LAYER_HEIGHT = 6.0
RAMP_GRADE, PATH_GRADE, STEPS_GRADE = 0.08, 0.12, 0.6


def with_ramps(darts: Darts, profiles: Array) -> Darts:
    level = np.where(profiles["has_heights"], 0, profiles["level"]) * LAYER_HEIGHT
    if not level[darts.lines.way].any():
        return darts
    near = _near_spans(darts, level)
    xyz, lines = darts.lines.xyz.copy(), darts.lines.take(np.flatnonzero(near))
    height = _heights(lines, darts.source[near], darts.target[near], profiles, level)
    xyz[np.repeat(near, darts.lines.counts), 1] = np.where(
        profiles["has_heights"][lines.way], lines.xyz[:, 1], height
    )
    return evolve(darts, lines=Lines(xyz, darts.lines.way, darts.lines.first))


def _near_spans(darts: Darts, level: Array) -> Array:
    """The darts that a ramp could reach, which are few in a large city."""
    nodes, length = len(darts.node_xyz), darts.lines.length
    spans = group_any(darts.lines.owner, level[darts.lines.way] != 0, len(darts))
    shortest = least(darts.source * nodes + darts.target, length)
    graph = coo_array((length[shortest], (darts.source[shortest], darts.target[shortest])), (nodes, nodes))
    starts, reach = np.r_[darts.source[spans], darts.target[spans]], np.abs(level).max() / RAMP_GRADE
    reached = np.isfinite(dijkstra(graph.tocsr(), indices=distinct(starts), limit=reach, min_only=True))
    return reached[darts.source] | reached[darts.target]


def _heights(lines: Lines, source: Array, target: Array, profiles: Array, level: Array) -> Array:
    segment, nodes = lines.segments, max(source.max(), target.max()) + 1
    way = lines.way[segment]
    place = np.arange(len(lines.xyz)) + nodes
    place[lines.first[:-1]], place[lines.last] = source, target
    grade = np.select(
        [profiles["steps"], profiles["way_class"] == PATH], [STEPS_GRADE, PATH_GRADE], RAMP_GRADE
    )
    # Two darts may join the same nodes with one segment each, so every segment gets a place of its own.
    middle = len(place) + nodes + np.arange(len(segment))
    links = (np.r_[place[segment], middle], np.r_[middle, place[segment + 1]])
    fall = np.tile(lines.step[segment] * grade[way] / 2, 2)
    size = len(place) + nodes + len(segment)
    ends, wanted = np.r_[place[segment], place[segment + 1]], np.tile(level[way], 2)
    up, down = (group_max(ends, sign * wanted, size) for sign in (1, -1))
    raised, sunk = _spread(up, links, fall), _spread(down, links, fall)
    height = np.select([(up > 0) & (down == 0), (down > 0) & (up == 0)], [raised, -sunk], raised - sunk)
    return height[place]


def _spread(peaks: Array, links: tuple[Array, Array], fall: Array) -> Array:
    """The height everywhere, if it falls away from each peak along the links."""
    top, origin, high = peaks.max() + 1, len(peaks), np.flatnonzero(peaks)
    rows, columns = np.r_[links[0], np.full(len(high), origin)], np.r_[links[1], high]
    graph = coo_array((np.r_[fall, top - peaks[high]], (rows, columns)), shape=(origin + 1, origin + 1))
    return np.maximum(top - dijkstra(graph.tocsr(), directed=False, indices=origin, limit=top)[:-1], 0)
