"""Bounds how far an agent can drift from its track, so that its pose is seldom needed.

The lane ahead is known, and so is the track's arc. They are compared once, metre for metre. After that only
the agent's speed is unknown, and its odometer gives that.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol.records import ANGLE_UNIT, CURVATURE_UNIT
from lanelife.kernel.jit import Row
from lanelife.server.publishing.paths import SAGITTA, TINY
from lanelife.server.publishing.tables import compiler
from lanelife.server.publishing.tracks import TOLERANCE

LONGEST_STEP = 8.0
LONGEST_ARC = 2.0  # radians, beyond which a track's series is no longer a circle
ASKEW = 0.2  # the tangent of the angle between a body and its track, at which its pose is wanted
LEVEL = 0.04  # metres that it may stray by, before its straying is taken to grow


@compiler.inner
def is_within(check: Row, track: Row, driven: float, tracked: float, tolerance: float) -> bool:
    """Whether an agent is surely this near its track, now that each has come so much further."""
    lag = driven - tracked
    veer = abs(track.pitch) * ANGLE_UNIT + abs(track.curvature) * (CURVATURE_UNIT * 2 * TOLERANCE)
    along = abs(check.along + lag) + driven * check.along_growth
    across = check.across + max(driven - check.knee, 0.0) * check.across_growth + abs(lag) * veer
    is_near = along * along + across * across < max(tolerance - 2 * SAGITTA - check.rounding, 0.0) ** 2
    return is_near & (driven >= 0) & (driven <= check.reach)


@compiler.inner
def bound_drift(
    check: Row, track: Row, path: NDArray[np.void], sure: float, heading: float, x: float, y: float, z: float
) -> None:
    """Follows a path beside its track, which now has this heading and is this far short of the path."""
    sin, cos = 1.0 * np.sin(np.float32(heading)), 1.0 * np.cos(np.float32(heading))
    curvature, pitch = track.curvature * CURVATURE_UNIT, track.pitch * ANGLE_UNIT
    first_along, across = _resolved(x, y, z, sin, cos)
    end = min(sure, LONGEST_ARC / (abs(curvature) + TINY) - check.tracked)
    longest = min(math.sqrt(8 * SAGITTA / (abs(curvature) + TINY)), LONGEST_STEP)
    level, most_level = across, across + LEVEL
    reach = knee = along_growth = across_growth = path_x = path_y = path_z = 0.0
    index = 0
    while index < len(path) and reach < end - TINY and across < TOLERANCE:
        goal = path[index]
        step = min(goal.metres - reach, longest, end - reach)
        share, half_turn = step / (goal.metres - reach), curvature * step / 2
        path_x, path_z = path_x + (goal.x - path_x) * share, path_z + (goal.z - path_z) * share
        path_y += (goal.y - path_y) * share
        chord = step * (1 - half_turn * half_turn / 6)
        sin, cos = _turned(sin, cos, half_turn)
        x, y, z = x - chord * sin, y - step * pitch, z - chord * cos
        sin, cos = _turned(sin, cos, half_turn)
        before, (along, across) = across, _resolved(x + path_x, y + path_y, z + path_z, sin, cos)
        reach += step
        if reach >= goal.metres - TINY:
            index += 1
            if abs(goal.dx * cos - goal.dz * sin) > ASKEW * (goal.dx * sin + goal.dz * cos):
                end = reach
        along_growth = max(along_growth, abs(along - first_along) / reach)
        if across > TOLERANCE:  # between two points it is below the line that joins them
            reach, across = reach - step * (across - TOLERANCE) / (across - before), TOLERANCE
        if across <= most_level and across_growth == 0:
            knee, level = reach, max(level, across)
        else:
            across_growth = max(across_growth, (across - level) / (reach - knee + TINY))
    check.along, check.along_growth = first_along, along_growth
    check.across, check.knee, check.across_growth, check.reach = level, knee, across_growth, reach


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
