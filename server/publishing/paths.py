"""Traces the path that an agent's middle will take along its lanes, and fits an arc to it."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.kernel.jit import Row
from lanelife.kernel.lowlevel import (
    CONNECTOR,
    DRIVE,
    SIGNAL_AHEAD,
    Sim,
    body_span,
    leg_at,
    point_on,
    segment_on,
    shifted,
)
from lanelife.server.publishing.tables import compiler

LOOK_SECONDS, LOOK_METRES = 3.0, 2.0
SAGITTA = 0.004  # metres by which a curve may bulge between two points
FIT = 0.09  # metres that an arc may be from the path that it is fitted to
STEPS_PAST_THE_FIT = 2
AT_A_PORTAL = 1.0  # metres between two poses while its ends are on different kinds of way
SHIFT_BEND = 6.0  # the most curvature in a sideways move of one metre over one metre
JOINT = 1e-4  # metres past the end of a piece, at which the next is looked for
TINY = 1e-9

End = tuple[int, float, float]
"""Where a body's nose or tail is: its piece's first point, and the odometer readings at its lane's ends."""


@compiler.inner
def trace_path(sim: Sim, own: Row, agent: Row, pose: Row, path: NDArray[np.void]) -> tuple[int, float, float]:
    """Fills `path` with places ahead of a pose, measured from it. `agent` moves `own`: it may be its tractor.

    Returns their count, the curvature that fits them, and the metres before something else may change.
    """
    front, length = body_span(sim, own)
    nose, tail = _end_at(sim, agent, front), _end_at(sim, agent, front - length)
    sure = _metres_to_a_change(sim, agent, nose[2] - front, tail[2] - front + length, front - length, length)
    end = LOOK_METRES + LOOK_SECONDS * (agent.speed + max(agent.accel, 0.0))
    longest = _longest_step(agent) if front - length < agent.shift_end else end
    sin, cos = 1.0 * np.sin(np.float32(pose.heading)), 1.0 * np.cos(np.float32(pose.heading))
    count, misfits, metres, least, most, curvature = 0, 0, 0.0, -math.inf, math.inf, 0.0
    while count < len(path) and misfits < STEPS_PAST_THE_FIT:
        if sim.points[nose[0]].flags != sim.points[tail[0]].flags:
            sure = min(sure, metres + AT_A_PORTAL)
        piece_end = min(_piece_end(sim, nose), _piece_end(sim, tail) + length) - front
        further = min(piece_end, metres + longest, end)
        if further < metres + TINY:
            break
        metres = further
        point = path[count]
        _place(sim, agent, nose, tail, front + metres, length, point)
        x, z = point.x - pose.x, point.z - pose.z
        point.x, point.y, point.z, point.metres = x, point.y - pose.y, z, metres
        aside, scale = x * cos - z * sin, 2 / (x * x + z * z + TINY)
        least, most = max(least, (aside - FIT) * scale), min(most, (aside + FIT) * scale)
        curvature = min(max(aside * scale, least), most) if least <= most else curvature
        count, misfits = count + 1, misfits + (least > most)
        nose = _moved_on(sim, agent, nose, front + metres)
        tail = _moved_on(sim, agent, tail, front + metres - length)
    return count, curvature, sure


@compiler.inner
def trace_line(agent: Row, point: Row) -> float:
    """Gives the one point that a walker off the lanes goes straight to, and returns how far that is."""
    point.metres = LOOK_METRES + LOOK_SECONDS * agent.speed
    point.x, point.y, point.z = agent.dx * point.metres, 0.0, agent.dz * point.metres
    point.dx, point.dz = agent.dx, agent.dz
    return point.metres


@compiler.inner
def _end_at(sim: Sim, agent: Row, odometer: float) -> End:
    leg = sim.legs[leg_at(sim, agent, odometer)]
    return segment_on(sim, leg, odometer), leg.origin, leg.origin + sim.lanes[leg.lane].length


@compiler.inner
def _piece_end(sim: Sim, end: End) -> float:
    return end[1] + sim.points[end[0] + 1].s


@compiler.inner
def _moved_on(sim: Sim, agent: Row, end: End, odometer: float) -> End:
    if odometer + JOINT >= end[2]:
        return _end_at(sim, agent, odometer + JOINT)
    return end[0] + (odometer + JOINT >= _piece_end(sim, end)), end[1], end[2]


@compiler.inner
def _place(sim: Sim, agent: Row, nose: End, tail: End, front: float, length: float, point: Row) -> None:
    """Notes where `body_pose` will put a body's middle, and which way it will face."""
    x1, y1, z1, _, _ = point_on(sim.points, nose[0], front - nose[1])
    x0, y0, z0, _, _ = point_on(sim.points, tail[0], front - length - tail[1])
    point.x, point.z, point.dx, point.dz = shifted(agent, front, length, x0, z0, x1, z1)
    point.y = (y0 + y1) / 2


@compiler.inner
def _longest_step(agent: Row) -> float:
    bend = SHIFT_BEND * abs(agent.shift_to - agent.shift_from) + TINY
    return (agent.shift_end - agent.shift_start) * math.sqrt(8 * SAGITTA / bend)


@compiler.inner
def _metres_to_a_change(
    sim: Sim, agent: Row, nose_room: float, tail_room: float, tail: float, length: float
) -> float:
    """The metres to its lane's end, beyond which it may change its mind, or until an indicator switches."""
    if agent.kind != DRIVE:
        return nose_room
    is_turning = sim.lanes[sim.legs[leg_at(sim, agent, tail)].lane].flags & CONNECTOR
    for metres in (
        nose_room - SIGNAL_AHEAD,
        agent.shift_end - agent.odometer,
        tail_room - length / 2 if is_turning else 0.0,
    ):
        nose_room = min(nose_room, metres) if metres > 0 else nose_room
    return nose_room
