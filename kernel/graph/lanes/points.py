"""Rounds the lanes' points to the grid, and finds their speed limits: what the way and its bends allow."""

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.geometry.lines import Lines, step_length, unit_vector
from lanelife.kernel.graph.records import CONNECTOR, PATH
from lanelife.kernel.graph.vectors import GRID
from lanelife.kernel.jit import Row, Table, Tables

SIDEWAYS_LIMIT = 2.5  # m/s², what a driver accepts in a bend
SLOWEST_BEND = 2.5
CUSP = 1.2  # a corner of over 70 degrees, which is what is left of a hairpin's inner lane
_SURFACE = np.dtype([("speed", "f8"), ("flags", "i8")])


class _Plan(Tables):
    used = Table([("lanes", "i8"), ("points", "i8"), ("speed_limits", "i8")], single=True)
    ways = Table(_SURFACE)
    lanes = Table(r.LANE)
    points = Table(r.POINT)
    speed_limits = Table(r.SPEED_LIMIT)


@jit.inner
def _kink(points: Array, point: int) -> float:
    """How sharply a lane turns at a point: the length of the change in direction, which is near the angle."""
    before, here, after = points[point - 1], points[point], points[point + 1]
    into_x, into_z = unit_vector(here.x - before.x, here.z - before.z)
    out_x, out_z = unit_vector(after.x - here.x, after.z - here.z)
    return np.sqrt((out_x - into_x) * (out_x - into_x) + (out_z - into_z) * (out_z - into_z))


@jit.inner
def _add_limit(plan: _Plan, lane: Row, end: float, speed: float) -> None:
    if not lane.limit_count or plan.speed_limits[plan.used.speed_limits - 1].speed != np.float32(speed):
        plan.used.speed_limits += 1
        lane.limit_count += 1
    limit = plan.speed_limits[plan.used.speed_limits - 1]
    limit.end, limit.speed = end, speed


@jit.inner
def _set_limits(plan: _Plan, lane: Row, way: Array, first: int) -> None:
    points, curvature, turned = plan.points, 0.0, 0.0
    for segment in range(lane.point_count - 1):
        end, behind = lane.first_point + segment + 1, curvature
        kink = curvature = 0.0
        if segment + 2 < lane.point_count and lane.way_class != PATH:
            kink = _kink(points, end)
            curvature, turned = 2 * kink / (points[end + 1].s - points[end - 1].s), turned + kink
        if not lane.flags & CONNECTOR:
            # A long straight that ends in a bend is not itself a bend.
            bend = 0.0 if kink > CUSP else np.floor(np.sqrt(SIDEWAYS_LIMIT / min(behind, curvature)))
            speed = min(plan.ways[way[first + segment]].speed, max(bend, SLOWEST_BEND))
            _add_limit(plan, lane, points[end].s, speed)
    if lane.flags & CONNECTOR:  # taken at one speed, set by its mean curvature
        bend = max(np.sqrt(SIDEWAYS_LIMIT * lane.length / turned), SLOWEST_BEND)
        _add_limit(plan, lane, lane.length, min(np.float64(lane.speed), bend))


@jit.entry
def _lay(plan: _Plan, xyz: Array, way: Array, first: Array) -> None:
    used = plan.used
    for line in range(len(first) - 1):
        lane, x, z, s = plan.lanes[used.lanes], 0.0, 0.0, 0.0
        lane.first_point, lane.point_count = used.points, first[line + 1] - first[line]
        for source in range(first[line], first[line + 1]):
            point = plan.points[used.points + source - first[line]]
            point.x, point.z = np.rint(xyz[source, 0] * GRID) / GRID, np.rint(xyz[source, 2] * GRID) / GRID
            s += step_length(point.x - x, point.z - z) if source > first[line] else 0.0
            point.y, point.s, x, z = np.rint(xyz[source, 1] * GRID) / GRID, s, point.x, point.z
            point.flags = plan.ways[way[source]].flags
        lane.length, lane.first_limit = s, used.speed_limits
        _set_limits(plan, lane, way, first[line])
        used.lanes, used.points = used.lanes + 1, used.points + lane.point_count


def surfaces_of(profiles: Array) -> Array:
    """For each profile, its speed and the flags of its points."""
    surfaces, parking = np.zeros(len(profiles), _SURFACE), profiles["parking"].copy()
    surfaces["speed"] = profiles["speed"]
    surfaces["flags"] = profiles["bridge"] * r.BRIDGE + profiles["tunnel"] * r.TUNNEL
    surfaces["flags"] |= (
        parking << r.PARKING_RIGHT_SHIFT | parking[profiles["reverse"]] << r.PARKING_LEFT_SHIFT
    )
    return surfaces


def lay_points(lanes: Array, surfaces: Array, lines: Lines, points: Array, first: int) -> Array:
    """Writes the lanes' lines into `points`, from the row `first`, and gives their speed limits.

    It also sets the lanes' lengths.
    """
    plan = _Plan(
        ways=surfaces, lanes=lanes, points=points, speed_limits=np.empty(len(lines.xyz), r.SPEED_LIMIT)
    )
    plan.used["points"] = first
    _lay(plan, lines.xyz, lines.way, lines.first)
    return plan.speed_limits[: plan.used["speed_limits"][0]]
