"""Stretches: where agents may stand."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import GRID, Array

CLEARANCE = 0.25
SHORTEST_STRETCH, SHORTEST_FOOTHOLD = 5.5, 1.2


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
