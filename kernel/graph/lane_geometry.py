"""The geometry that the builder and the tick share: places along lanes, and where capsules touch."""

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.jit import Row

HEADROOM = 3.2  # bodies further apart in height than this pass over each other

CAPSULE = np.dtype(
    [
        *[(name, "f8") for name in ("x", "z", "dx", "dz")],  # dx, dz is a unit vector
        *[(name, "f4") for name in ("span", "radius", "s0", "s1", "y0", "y1")],
        ("lane", "i4"),
        ("large", "?"),
    ],
    align=True,
)


@jit.inner
def likely_segment(lane: Row, s: float) -> int:
    """The segment that a distance along a lane would fall on, if all were equally long."""
    last = lane.point_count - 2
    even = s * (last + 1) / lane.length
    return lane.first_point + (int(even) if 0 < even < last else last if even > 0 else 0)


@jit.inner
def segment_at(lane: Row, points: Array, s: float) -> int:
    """The point that starts the segment of a lane at a distance along it."""
    return segment_from(lane, points, s, likely_segment(lane, s))


@jit.inner
def segment_from(lane: Row, points: Array, s: float, near: int) -> int:
    """Does what `segment_at` does, striding out from a guess. A bisection would read many cache lines."""
    low, high, stride = lane.first_point, lane.first_point + lane.point_count - 2, 1
    if points[near].s <= s:
        while near + stride <= high and points[near + stride].s <= s:
            near, stride = near + stride, 2 * stride
        low, high = near, min(near + stride - 1, high)
    else:
        while near - stride >= low and points[near - stride].s > s:
            near, stride = near - stride, 2 * stride
        low, high = max(near - stride, low), max(near - 1, low)
    while low < high:
        middle = (low + high + 1) >> 1
        if points[middle].s <= s:
            low = middle
        else:
            high = middle - 1
    return low


@jit.inner
def point_on(points: Array, segment: int, s: float) -> tuple[float, float, float, float, float]:
    a, b = points[segment], points[segment + 1]
    per_metre = 1.0 / (b.s - a.s)
    dx, dz, along = (b.x - a.x) * per_metre, (b.z - a.z) * per_metre, s - a.s
    return a.x + dx * along, a.y + (b.y - a.y) * per_metre * along, a.z + dz * along, dx, dz


@jit.inner
def lane_point(lane: Row, points: Array, s: float) -> tuple[float, float, float, float, float]:
    """The place x, y, z and the direction dx, dz at a distance along a lane.

    Beyond its ends a lane runs straight on.
    """
    return point_on(points, segment_at(lane, points, s), s)


@jit.inner
def _clip(
    low: float, high: float, start: float, rate: float, least: float, most: float
) -> tuple[float, float]:
    """Narrows low..high to where start + rate * t lies between `least` and `most`."""
    if abs(rate) < 1e-9:
        return (low, high) if least <= start <= most else (np.inf, -np.inf)
    a, b = (least - start) / rate, (most - start) / rate
    return max(low, min(a, b)), min(high, max(a, b))


@jit.inner
def within(
    x: float, z: float, dx: float, dz: float, span: float, other: Row, reach: float
) -> tuple[float, float]:
    """The part of a segment that is within `reach` of a capsule's axis. It is empty if low > high."""
    x, z = x - other.x, z - other.z
    along, across = x * other.dx + z * other.dz, z * other.dx - x * other.dz
    cos, sin = dx * other.dx + dz * other.dz, dz * other.dx - dx * other.dz
    near_low, near_high = _clip(0.0, span, across, sin, -reach, reach)
    if near_low > near_high:
        return np.inf, -np.inf
    low, high = _clip(near_low, near_high, along, cos, 0.0, other.span)
    if low > high:
        low, high = np.inf, -np.inf
    for end in range(2):
        ahead = along - end * other.span
        nearest, miss = -(ahead * cos + across * sin), ahead * sin - across * cos
        if abs(miss) < reach:
            half = np.sqrt(reach * reach - miss * miss)
            if nearest + half >= 0 and nearest - half <= span:
                low, high = min(low, max(nearest - half, 0.0)), max(high, min(nearest + half, span))
    return low, high
