"""Which players' bodies overlap, and where there is room for another."""

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.arrays import ranges

# A footprint is a row of these.
X, Y, Z, HEADING, LENGTH, WIDTH = range(6)
SAME_LEVEL = 3.0  # metres
GAP = 1.0  # metres that a new body is placed clear of others
SEARCH_METRES, SIDEWAYS_COST = 100.0, 8.0  # a body is moved along its road rather than off it

Footprints = NDArray[np.float64]


def near_pairs(first: Footprints, second: Footprints) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The indices of the pairs that are near enough to touch."""
    reach = max((each[:, LENGTH] + each[:, WIDTH]).max(initial=0) for each in (first, second))
    order = np.argsort(second[:, X])
    low, high = (second[order, X].searchsorted(first[:, X] + side) for side in (-reach, reach))
    ours, theirs = np.repeat(np.arange(len(first)), high - low), order[ranges(low, high - low)]
    near = np.abs(first[ours, Z] - second[theirs, Z]) < reach
    return ours[near], theirs[near]


def overlap(first: Footprints, second: Footprints, scale: float = 1.0) -> NDArray[np.bool_]:
    """Whether each pair of footprints overlaps, with their sizes scaled. This is the separating axis test."""
    offset, turn = second - first, second[:, HEADING] - first[:, HEADING]
    along, across = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    result = np.abs(offset[:, Y]) < SAME_LEVEL
    for own, other in (first, second), (second, first):
        sin, cos = np.sin(own[:, HEADING]), np.cos(own[:, HEADING])
        length = own[:, LENGTH] + other[:, LENGTH] * along + other[:, WIDTH] * across
        width = own[:, WIDTH] + other[:, LENGTH] * across + other[:, WIDTH] * along
        result &= np.abs(offset[:, X] * sin + offset[:, Z] * cos) < length * scale / 2
        result &= np.abs(offset[:, X] * cos - offset[:, Z] * sin) < width * scale / 2
    return result


def clear_place(wanted: Footprints, others: Footprints) -> Footprints | None:
    """The footprint itself if it overlaps no other, or else the nearest that is clear, if any is."""
    if _are_clear(wanted[None], others)[0]:
        return wanted
    steps = [np.arange(-(count := SEARCH_METRES // step), count + 1) * step for step in wanted[LENGTH:] + GAP]
    ahead, aside = (each.ravel() for each in np.meshgrid(*steps))
    order = np.argsort(np.abs(ahead) + SIDEWAYS_COST * np.abs(aside), kind="stable")
    sin, cos = np.sin(wanted[HEADING]), np.cos(wanted[HEADING])
    for some in np.split(order, range(64, len(order), 256)):
        places = np.tile(wanted, (len(some), 1))
        places[:, X] += ahead[some] * sin + aside[some] * cos
        places[:, Z] += ahead[some] * cos - aside[some] * sin
        if (clear := _are_clear(places + np.array([0, 0, 0, 0, GAP, GAP]), others)).any():
            return places[clear.argmax()]
    return None


def _are_clear(places: Footprints, others: Footprints) -> NDArray[np.bool_]:
    ours, theirs = near_pairs(places, others)
    return ~np.isin(np.arange(len(places)), ours[overlap(places[ours], others[theirs])])
