"""Stretches, where agents may stand, and paces, how fast they may go."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import GRID, Array, norm, run_starts
from lanelife.kernel.graph.lines import Lines

CLEARANCE = 0.25
SHORTEST_STRETCH, SHORTEST_FOOTHOLD = 5.5, 1.2
SIDEWAYS_LIMIT = 2.5  # m/s², what a driver accepts in a bend
SLOWEST_BEND = 2.5
CUSP = 1.2  # a corner of over 70 degrees, which is what is left of a hairpin's inner lane


def find_stretches(lanes: Array, lane: Array, start: Array, end: Array) -> Array:
    """What is left of the lanes when the given zones are taken out."""
    standing = np.flatnonzero(lanes["flags"] & (r.CONNECTOR | r.NO_STANDING | r.CLOSED) == 0)
    length, nothing = lanes["length"][standing], np.zeros(len(standing))
    zoned = np.isin(lane, standing, kind="table") if len(standing) else np.zeros(len(lane), bool)
    lane = np.r_[standing, lane[zoned], standing].astype(np.int64)
    # With the lane in the high bits, one running maximum serves every lane.
    start, end = (
        lane << 32
        | np.rint(np.clip(np.r_[nothing, s, length], 0, lanes["length"][lane]) * GRID).astype(np.int64)
        for s in (start[zoned] - CLEARANCE, end[zoned] + CLEARANCE)
    )
    order = np.argsort(start, kind="stable")
    free_from, free_to = np.maximum.accumulate(end[order])[:-1], start[order][1:]
    lane = free_to >> 32
    shortest = np.where(lanes["way_class"][lane] == r.PATH, SHORTEST_FOOTHOLD, SHORTEST_STRETCH)
    keep = (free_from >> 32 == lane) & (free_to - free_from >= shortest * GRID)
    table = np.zeros(keep.sum(), r.STRETCH)
    table["lane"] = lane[keep]
    table["start"], table["end"] = ((s[keep] & 0xFFFFFFFF) / GRID for s in (free_from, free_to))
    return table


def find_paces(lanes: Array, lines: Lines, way_speed: Array) -> tuple[Array, Array]:
    """Each lane's paces in order, and the lane of each."""
    into, out = lines.sides()
    span = (lines.step + np.roll(lines.step, 1)) / 2
    kink = norm(out - into)
    curvature = kink / span
    segment = lines.segments
    lane = lines.owner[segment]
    # A long straight that ends in a bend is not itself a bend.
    bend = np.sqrt(SIDEWAYS_LIMIT / np.maximum(np.minimum(curvature[segment], curvature[segment + 1]), 1e-6))
    bend[kink[segment + 1] > CUSP] = 0.0
    bend = np.where(lanes["way_class"][lane] == r.PATH, np.inf, np.maximum(np.floor(bend), SLOWEST_BEND))
    is_connector = lanes["flags"][lane] & r.CONNECTOR != 0
    # A connector is taken at one speed, set by its mean curvature.
    turned = np.bincount(lines.owner, curvature * span, len(lanes))
    whole = np.maximum(np.sqrt(SIDEWAYS_LIMIT * lanes["length"] / np.maximum(turned, 1e-6)), SLOWEST_BEND)
    speed = np.where(
        is_connector, np.minimum(lanes["speed"], whole)[lane], np.minimum(way_speed[lines.way[segment]], bend)
    )
    last = np.roll(run_starts(lane, speed), -1)
    table = np.zeros(last.sum(), r.PACE)
    table["end"], table["speed"] = lines.s[segment[last] + 1], speed[last]
    return table, lane[last]
