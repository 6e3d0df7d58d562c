"""Bounds how far an agent can drift from its track, so that its pose is seldom needed.

The lane ahead is known, and so is the track's arc. They are compared once, metre for metre. After that only
the agent's speed is unknown, and its odometer gives that.
"""

import math

import numpy as np

from lanelife.clients.protocol.records import ANGLE_UNIT, CURVATURE_UNIT
from lanelife.kernel.jit import Row
from lanelife.kernel.lowlevel import (
    CONNECTOR,
    DRIVE,
    SIGNAL_AHEAD,
    Sim,
    body_span,
    leg_at,
    segment_at,
    shift_at,
)
from lanelife.server.publishing.tables import compiler
from lanelife.server.publishing.tracks import TOLERANCE

LOOK_SECONDS, LOOK_METRES, MOST_STEPS = 3.0, 2.0, 24
SAGITTA = 0.008  # metres by which an arc may bulge within one step
LONGEST_STEP = 8.0
LONGEST_ARC = 2.0  # radians, beyond which a track's series is no longer a circle
AT_A_PORTAL = 1.0  # metres between two poses while its ends are on different kinds of way
SHIFT_BEND = 6.0  # the most curvature in a sideways move of one metre over one metre
JOINT = 0.002  # metres within which one lane starts where another ends
TINY = 1e-9


@compiler.inner
def is_within(check: Row, driven: float, tracked: float, tolerance: float) -> bool:
    """Whether an agent is surely this near its track, now that each has come so much further."""
    lag = driven - tracked
    along = abs(check.along + lag) + driven * check.along_growth
    across = check.across + driven * check.across_growth + abs(lag) * check.veer
    is_near = along * along + across * across < max(tolerance - SAGITTA - check.rounding, 0.0) ** 2
    return is_near & (driven >= 0) & (driven <= check.reach)


@compiler.inner
def bound_line(agent: Row, check: Row, track: Row, heading: float, x: float, y: float, z: float) -> None:
    """Does what `bound_drift` does for a walker who is off the lanes, and so goes straight."""
    sin, cos = 1.0 * np.sin(np.float32(heading)), 1.0 * np.cos(np.float32(heading))
    pitch = track.pitch * ANGLE_UNIT
    check.along, check.across = _resolved(x, y, z, sin, cos)
    along_growth, check.across_growth = _resolved(agent.dx - sin, -pitch, agent.dz - cos, sin, cos)
    check.along_growth, check.veer = abs(along_growth), abs(pitch)
    check.reach = math.inf if track.curvature == 0 and agent.slope == 0 else 0.0


@compiler.inner
def bound_drift(
    sim: Sim, own: Row, agent: Row, check: Row, track: Row, heading: float, x: float, y: float, z: float
) -> None:
    """Follows a body's lane beside its track, which now has this heading and is this far short of it.

    The body is `own`, and `agent` moves it: itself, or its tractor.
    """
    sin, cos = 1.0 * np.sin(np.float32(heading)), 1.0 * np.cos(np.float32(heading))
    curvature, pitch = track.curvature * CURVATURE_UNIT, track.pitch * ANGLE_UNIT
    first_along, first_across = _resolved(x, y, z, sin, cos)
    front, length = body_span(sim, own)
    nose, nose_left, nose_room, _ = _piece_at(sim, agent, front)
    tail, tail_left, tail_room, is_turning = _piece_at(sim, agent, front - length)
    end = min(nose_room, LOOK_METRES + LOOK_SECONDS * agent.speed)
    end = min(end, LONGEST_ARC / (abs(curvature) + TINY) - check.tracked)
    if agent.kind == DRIVE:  # an indicator may switch at each of these
        end = min(end, _ahead(nose_room - SIGNAL_AHEAD), _ahead(agent.shift_end - agent.odometer))
        end = min(end, _ahead(tail_room - length / 2) if is_turning else end)
    bend = abs(curvature) + TINY
    if front - length < agent.shift_end:
        bend += (
            SHIFT_BEND * abs(agent.shift_to - agent.shift_from) / (agent.shift_end - agent.shift_start) ** 2
        )
    longest = min(math.sqrt(8 * SAGITTA / bend), LONGEST_STEP)
    nose_x, nose_y, nose_z = _direction(sim, nose)
    tail_x, tail_y, tail_z = _direction(sim, tail)
    # From tail to nose. An offset from the lane is square to this, and so swings round as the body turns.
    body_x = sim.points[nose + 1].x - nose_x * nose_left - sim.points[tail + 1].x + tail_x * tail_left
    body_z = sim.points[nose + 1].z - nose_z * nose_left - sim.points[tail + 1].z + tail_z * tail_left
    offset = _offset(agent, front, length)
    x, z = x + body_z * offset, z - body_x * offset
    reach = along_growth = across_growth = 0.0
    for _ in range(MOST_STEPS):
        if sim.points[nose].flags != sim.points[tail].flags:
            end = min(end, reach + AT_A_PORTAL)
        step = max(min(nose_left, tail_left, longest, end - reach), 0.0)
        half_turn = curvature * step / 2
        chord = step * (1 - half_turn * half_turn / 6)
        sin, cos = _turned(sin, cos, half_turn)
        x += step * (nose_x + tail_x) / 2 - chord * sin
        z += step * (nose_z + tail_z) / 2 - chord * cos
        y += step * ((nose_y + tail_y) / 2 - pitch)
        body_x, body_z = body_x + step * (nose_x - tail_x), body_z + step * (nose_z - tail_z)
        sin, cos = _turned(sin, cos, half_turn)
        reach, nose_left, tail_left = reach + step, nose_left - step, tail_left - step
        if front - length < agent.shift_end:
            offset = _offset(agent, front + reach, length)
        along, across = _resolved(x - body_z * offset, y, z + body_x * offset, sin, cos)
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
            if reach < tail_room - TINY:
                tail += 1
                tail_left = sim.points[tail + 1].s - sim.points[tail].s
            else:
                behind = tail + 1
                tail, tail_left, tail_room, _ = _piece_at(sim, agent, front - length + reach + JOINT)
                if _is_apart(sim.points[behind], sim.points[tail]):
                    break
                tail_left, tail_room = tail_left + JOINT, tail_room + JOINT + reach
            tail_x, tail_y, tail_z = _direction(sim, tail)
    check.veer = abs(pitch) + abs(curvature) * 2 * TOLERANCE
    check.along, check.along_growth = first_along, along_growth
    check.across, check.across_growth, check.reach = first_across, across_growth, reach


@compiler.inner
def _offset(agent: Row, nose: float, length: float) -> float:
    """How far a body's middle is to the right of its lane, as a share of its length."""
    return (shift_at(agent, nose) + shift_at(agent, nose - length)) / (2 * length)


@compiler.inner
def _is_apart(one: Row, other: Row) -> bool:
    return abs(one.x - other.x) + abs(one.y - other.y) + abs(one.z - other.z) > JOINT


@compiler.inner
def _ahead(metres: float) -> float:
    return metres if metres > 0 else math.inf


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
def _piece_at(sim: Sim, agent: Row, odometer: float) -> tuple[int, float, float, bool]:
    """The point that starts the piece at an odometer reading, and the metres left of it and of its lane.

    The last is whether that lane is a connector.
    """
    leg = sim.legs[leg_at(sim, agent, odometer)]
    lane, s = sim.lanes[leg.lane], odometer - leg.origin
    point = segment_at(lane, sim.points, s)
    return point, sim.points[point + 1].s - s, lane.length - s, lane.flags & CONNECTOR != 0


@compiler.inner
def _direction(sim: Sim, point: int) -> tuple[float, float, float]:
    start, end = sim.points[point], sim.points[point + 1]
    per_metre = 1 / (end.s - start.s)
    return (end.x - start.x) * per_metre, (end.y - start.y) * per_metre, (end.z - start.z) * per_metre
