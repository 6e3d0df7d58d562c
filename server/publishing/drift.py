"""Bounds how far an agent can drift from its track, so that its pose is seldom needed.

The lane ahead is known, and so is the track's arc. They are compared once, metre for metre. After that only
the agent's speed is unknown, and its odometer gives that.
"""

import math

import numpy as np

from lanelife.clients.protocol.records import ANGLE_UNIT, CURVATURE_UNIT
from lanelife.kernel.jit import Row
from lanelife.kernel.lowlevel import SIGNAL_AHEAD, Sim, leg_at, segment_at
from lanelife.server.publishing.tables import compiler
from lanelife.server.publishing.tracks import TOLERANCE

LOOK_SECONDS, LOOK_METRES, MOST_STEPS = 2.5, 2.0, 24
SAGITTA = 0.008  # metres by which an arc may bulge within one step
LONGEST_STEP = 8.0
LONGEST_ARC = 2.0  # radians, beyond which a track's series is no longer a circle
AT_A_PORTAL = 1.0  # metres between two poses while its ends are on different kinds of way
TINY = 1e-9


@compiler.inner
def is_within_tolerance(check: Row, driven: float, tracked: float) -> bool:
    """Whether an agent is surely near its track, now that each has come so much further."""
    lag = driven - tracked
    along = abs(check.along + lag) + driven * check.along_growth
    across = check.across + driven * check.across_growth + abs(lag) * check.veer
    is_near = along * along + across * across < (TOLERANCE - SAGITTA) ** 2
    return is_near & (driven >= 0) & (driven <= check.reach)


@compiler.inner
def bound_drift(
    sim: Sim, agent: Row, check: Row, track: Row, heading: float, x: float, y: float, z: float
) -> None:
    """Follows an agent's lane beside its track, which now has this heading and is this far short of it."""
    sin, cos = 1.0 * np.sin(np.float32(heading)), 1.0 * np.cos(np.float32(heading))
    curvature, pitch = track.curvature * CURVATURE_UNIT, track.pitch * ANGLE_UNIT
    first_along, first_across = _resolved(x, y, z, sin, cos)
    nose, nose_left, nose_room = _piece_at(sim, agent, agent.odometer)
    tail, tail_left, tail_room = _piece_at(sim, agent, agent.odometer - agent.length)
    end = min(nose_room, tail_room, LOOK_METRES + LOOK_SECONDS * agent.speed)
    end = min(
        end,
        LONGEST_ARC / (abs(curvature) + TINY) - check.tracked,
        _until_signs_change(agent, nose_room, tail_room),
    )
    longest = min(math.sqrt(8 * SAGITTA / (abs(curvature) + TINY)), LONGEST_STEP)
    swing = agent.shift_to / agent.length  # an offset from the lane swings round as the body turns
    reach = along_growth = across_growth = 0.0
    nose_x, nose_y, nose_z = _direction(sim, nose)
    tail_x, tail_y, tail_z = _direction(sim, tail)
    for _ in range(MOST_STEPS):
        if sim.points[nose].flags != sim.points[tail].flags:
            end = min(end, reach + AT_A_PORTAL)
        step = max(min(nose_left, tail_left, longest, end - reach), 0.0)
        half_turn = curvature * step / 2
        chord = step * (1 - half_turn * half_turn / 6)
        sin, cos = _turned(sin, cos, half_turn)
        x += step * ((nose_x + tail_x) / 2 - swing * (nose_z - tail_z)) - chord * sin
        z += step * ((nose_z + tail_z) / 2 + swing * (nose_x - tail_x)) - chord * cos
        y += step * ((nose_y + tail_y) / 2 - pitch)
        sin, cos = _turned(sin, cos, half_turn)
        reach, nose_left, tail_left = reach + step, nose_left - step, tail_left - step
        along, across = _resolved(x, y, z, sin, cos)
        per_metre = 1 / (reach + TINY)
        along_growth = max(along_growth, abs(along - first_along) * per_metre)
        across_growth = max(across_growth, (across - first_across) * per_metre)
        if across > TOLERANCE or reach >= end - TINY:
            break
        if nose_left <= 0:
            nose += 1
            nose_left = sim.points[nose + 1].s - sim.points[nose].s
            nose_x, nose_y, nose_z = _direction(sim, nose)
        if tail_left <= 0:
            tail += 1
            tail_left = sim.points[tail + 1].s - sim.points[tail].s
            tail_x, tail_y, tail_z = _direction(sim, tail)
    check.veer = abs(pitch) + abs(curvature) * 2 * TOLERANCE
    check.along, check.along_growth = first_along, along_growth
    check.across, check.across_growth, check.reach = first_across, across_growth, reach


@compiler.inner
def _resolved(x: float, y: float, z: float, sin: float, cos: float) -> tuple[float, float]:
    """An offset's part along a heading, and the length of the rest."""
    aside = x * cos - z * sin
    return x * sin + z * cos, math.sqrt(aside * aside + y * y)


@compiler.inner
def _turned(sin: float, cos: float, angle: float) -> tuple[float, float]:
    """A heading after a small turn."""
    ahead, aside = 1 - angle * angle / 2, angle * (1 - angle * angle / 6)
    return sin * ahead + cos * aside, cos * ahead - sin * aside


@compiler.inner
def _piece_at(sim: Sim, agent: Row, odometer: float) -> tuple[int, float, float]:
    """The point that starts the piece at an odometer reading, and the metres left of it and of its lane."""
    leg = sim.legs[leg_at(sim, agent, odometer)]
    lane, s = sim.lanes[leg.lane], odometer - leg.origin
    point = segment_at(lane, sim.points, s)
    return point, sim.points[point + 1].s - s, lane.length - s


@compiler.inner
def _direction(sim: Sim, point: int) -> tuple[float, float, float]:
    start, end = sim.points[point], sim.points[point + 1]
    per_metre = 1 / (end.s - start.s)
    return (end.x - start.x) * per_metre, (end.y - start.y) * per_metre, (end.z - start.z) * per_metre


@compiler.inner
def _until_signs_change(agent: Row, nose_room: float, tail_room: float) -> float:
    """The metres until it nears a junction or its middle changes lane, where an indicator may switch."""
    until_near, until_over = nose_room - SIGNAL_AHEAD, tail_room - agent.length / 2
    return min(until_near if until_near > 0 else math.inf, until_over if until_over > 0 else math.inf)
