"""Takes the network's jitter out of the poses that players report.

A report says when its pose held, by the client's own clock. The quickest of a client's reports shows how that
clock stands to ours. Any other is late by a known time, and its pose is carried forward by that much.
"""

import math

import numpy as np

from lanelife.clients.protocol.records import CLOCK_UNIT, CLOCK_WRAP
from lanelife.kernel.jit import Compiler, Row

MOST_LEAD = 0.25  # seconds that a pose is carried forward
DRIFT = 0.002  # seconds a second by which the quickest delay is forgotten
SHORTEST_GAP, LONGEST_GAP = 0.01, 0.5  # seconds between two reports from which rates are worked out
MOST_ACCEL, MOST_TURN_RATE = 12.0, 3.0  # m/s², rad/s
_PERIOD = CLOCK_WRAP * CLOCK_UNIT

TIMING = np.dtype(
    [
        ("clock", "f8"),  # the client's, in the last timed report
        ("arrived", "f8"),  # ours, then
        ("lead", "f8"),  # how much later than the quickest it was
        ("accel", "f8"),
        ("turn_rate", "f8"),
        ("is_timed", "?"),  # whether the last report was
    ],
    align=True,
)


@Compiler.inner
def time_report(timing: Row, clock: int, now: float, turned: float, sped_up: float) -> None:
    """Times a body's new report, since whose last its heading and speed have changed so much."""
    gap, waited = (clock * CLOCK_UNIT - timing.clock) % _PERIOD, now - timing.arrived
    follows = timing.is_timed and gap < LONGEST_GAP + waited
    timing.clock, timing.arrived, timing.is_timed = clock * CLOCK_UNIT, now, True
    timing.lead = max(0.0, min(timing.lead + waited * (1 - DRIFT) - gap, MOST_LEAD)) if follows else 0.0
    per_second = 1 / gap if follows and SHORTEST_GAP <= gap <= LONGEST_GAP else 0.0
    timing.accel = max(-MOST_ACCEL, min(sped_up * per_second, MOST_ACCEL))
    timing.turn_rate = max(-MOST_TURN_RATE, min(turned * per_second, MOST_TURN_RATE))


@Compiler.inner
def forget_timing(timing: Row) -> None:
    timing.is_timed, timing.lead = False, 0.0


@Compiler.inner
def carry_forward(
    timing: Row, x: float, z: float, heading: float, speed: float
) -> tuple[float, float, float, float]:
    """A body's x, z, heading and speed, as they would be if its report had been the quickest."""
    if timing.lead == 0 or speed == 0:
        return x, z, heading, speed
    faster = speed + timing.accel * timing.lead
    faster *= faster * speed > 0
    distance, half_turn = (speed + faster) / 2 * timing.lead, timing.turn_rate * timing.lead / 2
    bearing = heading + half_turn
    return x + distance * math.sin(bearing), z + distance * math.cos(bearing), bearing + half_turn, faster
