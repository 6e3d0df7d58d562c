"""Shifts the lights' timing, so that the platoon from one light tends to find the next one green."""

import numpy as np

from lanelife.kernel.arrays import Array, group_argmin, hash_rows
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.grouping import numbered

FURTHEST_LANES, FURTHEST_SECONDS = 24, 45.0  # beyond either, a platoon has spread out
PACE, PULLING_AWAY = 0.85, 2.0  # of the speed limit; seconds
PLATOON = np.array([0.0, 0.2, 0.4, 0.7])  # its cars, by the share of their green that has passed
ROUNDS = 12


def coordinate(lanes: Array, stretches: Array, traffic: Array) -> None:
    """Shifts each group of lights as one. All have the same cycle, and `traffic` is by link.

    In each round half of the groups, by lot, take the shift that suits their neighbours best.
    """
    source, target, seconds = _next_lights(lanes, stretches)
    apart = stretches["group"][source] != stretches["group"][target]
    source, target, seconds = source[apart], target[apart], seconds[apart]
    if not len(source):
        return
    lit = np.flatnonzero(stretches["control"] == r.LIGHT)
    keys, number = numbered(stretches["group"][lit].astype(np.int64))
    group = np.zeros(len(stretches), np.int64)
    group[lit] = number
    cycle = int(stretches["cycle"][lit[0]])
    shifts, weight = np.arange(cycle), traffic[lanes["link"][stretches["lane"][source]]]
    delays = _delays(stretches[source], stretches[target], seconds, cycle) * weight[:, None]
    a, b, shift, link = group[source], group[target], np.zeros(len(keys), np.int64), np.arange(len(source))
    for turn in range(ROUNDS):
        cost = np.zeros((len(keys), cycle))  # whole numbers, so the order of the sums does not matter
        np.add.at(cost, b, delays[link[:, None], (shifts - shift[a, None]) % cycle])
        np.add.at(cost, a, delays[link[:, None], (shift[b, None] - shifts) % cycle])
        moves = hash_rows(keys, np.full(len(keys), turn)) >> np.uint64(63) == 0
        shift = np.where(moves, cost.argmin(axis=1), shift)
    stretches["offset"][lit] = (stretches["offset"][lit] + shift[number]) % cycle


def _delays(source: Array, target: Array, seconds: Array, cycle: int) -> Array:
    """For each pair of lights, the seconds that a platoon loses at each shift of the second one."""
    arrives = (seconds - source["offset"] + target["offset"])[:, None] + source["green"][:, None] * PLATOON
    phase = (np.rint(arrives)[:, :, None] + np.arange(cycle)) % cycle
    return np.where(phase < target["green"][:, None, None], 0.0, cycle - phase + PULLING_AWAY).sum(axis=1)


def _next_lights(lanes: Array, stretches: Array) -> tuple[Array, Array, Array]:
    """Each light on a road, the next one for those who take the likeliest way, and the seconds between."""
    lit = np.flatnonzero(
        (stretches["control"] == r.LIGHT) & (lanes["way_class"][stretches["lane"]] == r.ROAD)
    )
    connector = np.flatnonzero(lanes["flags"] & (r.CONNECTOR | r.CLOSED) == r.CONNECTOR)
    likeliest = connector[group_argmin(lanes["before"][connector], -lanes["weight"][connector])]
    onward, first_light = lanes["after"].copy(), np.full(len(lanes), r.NONE)
    onward[lanes["before"][likeliest]] = likeliest
    lane = stretches["lane"][lit]
    first = group_argmin(lane, lit)
    first_light[lane[first]] = lit[first]
    pace = lanes["speed"].astype(np.float64) * PACE

    same = np.flatnonzero(lane[:-1] == lane[1:])
    between = np.diff(stretches["end"][lit])[same] / pace[lane[same]]
    found = [(lit[same], lit[same + 1], between)]
    source, lane = np.delete(lit, same), np.delete(lane, same)
    seconds = -stretches["end"][source] / pace[lane]
    for _ in range(FURTHEST_LANES):
        seconds, lane = seconds + lanes["length"][lane] / pace[lane], onward[lane]
        goes_on = (lane != r.NONE) & (seconds < FURTHEST_SECONDS)
        source, lane, seconds = source[goes_on], lane[goes_on], seconds[goes_on]
        ends = first_light[lane] != r.NONE
        target = first_light[lane[ends]]
        found.append((source[ends], target, seconds[ends] + stretches["end"][target] / pace[lane[ends]]))
        source, lane, seconds = source[~ends], lane[~ends], seconds[~ends]
    source, target, seconds = map(np.concatenate, zip(*found, strict=True))
    return source, target, seconds + PULLING_AWAY
