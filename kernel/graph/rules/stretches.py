"""Finds the stretches, where agents may stand: the parts of a lane with no conflict or lit crossing."""

import numpy as np

from lanelife.kernel.arrays import Array, aligned_zeros
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.records import CLOSED, CONNECTOR, NO_STANDING, PATH, SHARES
from lanelife.kernel.graph.vectors import GRID
from lanelife.kernel.jit import Table, Tables

CLEARANCE = 0.25
CROSSING_HALF_WIDTH = 2.0
SHORTEST_STRETCH, SHORTEST_FOOTHOLD = 5.5, 1.2


class _Survey(Tables):
    lanes = Table(r.LANE)
    conflicts = Table(r.CONFLICT)
    crossings = Table([("lane", "i8"), ("s", "f8")])  # in order, and then one on no lane
    stretches = Table(r.STRETCH)


@jit.entry
def _survey(survey: _Survey) -> int:
    count = crossing = 0
    for index in range(len(survey.lanes)):
        lane, free_from, start = survey.lanes[index], 0.0, 0.0
        shortest = SHORTEST_FOOTHOLD if lane.way_class == PATH else SHORTEST_STRETCH
        row, end_row = lane.first_conflict, lane.first_conflict + lane.conflict_count
        while survey.crossings[crossing].lane < index:
            crossing += 1
        while start < np.inf and not lane.flags & (CONNECTOR | NO_STANDING | CLOSED):
            start = end = np.inf
            if survey.crossings[crossing].lane == index:
                start = survey.crossings[crossing].s - CROSSING_HALF_WIDTH
                end = survey.crossings[crossing].s + CROSSING_HALF_WIDTH
            if row < end_row and survey.conflicts[row].start < start:
                start, end, row = survey.conflicts[row].start, survey.conflicts[row].end, row + 1
                if survey.conflicts[row - 1].kind == SHARES:
                    continue
            else:
                crossing += start < np.inf
            free_to = min(np.rint((start - CLEARANCE) * GRID) / GRID, lane.length)
            if free_to - free_from >= shortest:
                stretch = survey.stretches[count]
                stretch.lane, stretch.start, stretch.end, count = index, free_from, free_to, count + 1
            free_from = max(free_from, np.rint((end + CLEARANCE) * GRID) / GRID)
    return count


def find_stretches(lanes: Array, conflicts: Array, crossed_lane: Array, crossed_at: Array) -> Array:
    order = np.lexsort((crossed_at, crossed_lane))
    crossings = [
        *zip(crossed_lane[order].tolist(), crossed_at[order].tolist(), strict=True),
        (len(lanes), 0.0),
    ]
    stretches = aligned_zeros(len(lanes) + len(conflicts) + len(crossings), r.STRETCH)
    return stretches[
        : _survey(_Survey(lanes=lanes, conflicts=conflicts, crossings=crossings, stretches=stretches))
    ]
