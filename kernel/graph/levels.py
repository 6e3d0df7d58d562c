"""Heights for ways that give none: bridges rise and tunnels sink, and the ways around them ramp."""

import numpy as np
from attrs import evolve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from lanelife.kernel.graph.arrays import Array, group_max
from lanelife.kernel.graph.darts import Darts
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.records import PATH

LAYER_HEIGHT = 6.0
RAMP_GRADE, PATH_GRADE, STEPS_GRADE = 0.08, 0.12, 0.6


def with_ramps(darts: Darts, profiles: Array) -> Darts:
    lines = darts.lines
    level = np.where(profiles["has_heights"], 0, profiles["level"]) * LAYER_HEIGHT
    segment = lines.segments
    way = lines.way[segment]
    if not level[way].any():
        return darts
    nodes = len(darts.node_xyz)
    place = np.arange(len(lines.xyz)) + nodes
    place[lines.first[:-1]], place[lines.last] = darts.source, darts.target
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
    xyz = lines.xyz.copy()
    flat = ~profiles["has_heights"][lines.way]
    xyz[flat, 1] = height[place[flat]]
    return evolve(darts, lines=Lines(xyz, lines.way, lines.first))


def _spread(peaks: Array, links: tuple[Array, Array], fall: Array) -> Array:
    """The height everywhere, if it falls away from each peak along the links."""
    top, origin, high = peaks.max() + 1, len(peaks), np.flatnonzero(peaks)
    rows, columns = np.r_[links[0], np.full(len(high), origin)], np.r_[links[1], high]
    graph = coo_array((np.r_[fall, top - peaks[high]], (rows, columns)), shape=(origin + 1, origin + 1))
    return np.maximum(top - dijkstra(graph.tocsr(), directed=False, indices=origin, limit=top)[:-1], 0)
