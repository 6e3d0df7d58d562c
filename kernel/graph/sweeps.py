"""The ground that each lane's traffic covers, as chains of capsules.

A body is drawn with its nose and tail on the lane, so in a bend its middle cuts the inside.
"""

import numpy as np

from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.nearby import jit
from lanelife.kernel.graph.records import CONNECTOR, NONE
from lanelife.kernel.jit import Row

CAPSULE = np.dtype(
    [
        *[(name, "f8") for name in ("x", "z", "dx", "dz")],  # dx, dz is a unit vector
        *[(name, "f4") for name in ("span", "radius", "s0", "s1", "y0", "y1")],
        ("lane", "i4"),
        ("large", "?"),
    ],
    align=True,
)
BODY = np.dtype([("lane", "i4"), ("length", "f8"), ("width", "f8"), ("large", "?")], align=True)

NOTICEABLE_CUT = 0.12
FINEST_PIECE = 3.0


@jit.inner
def segment_at(lane: Row, points: Array, s: float) -> int:
    low, high = lane.first_point, lane.first_point + lane.point_count - 2
    while low < high:
        middle = (low + high + 1) >> 1
        if points[middle].s <= s:
            low = middle
        else:
            high = middle - 1
    return low


@jit.inner
def lane_point(lane: Row, points: Array, s: float) -> tuple[float, float, float, float, float]:
    """The place x, y, z and the direction dx, dz. Beyond its ends a lane runs straight on."""
    segment = segment_at(lane, points, s)
    a, b = points[segment], points[segment + 1]
    per_metre = 1.0 / (b.s - a.s)
    dx, dz, along = (b.x - a.x) * per_metre, (b.z - a.z) * per_metre, s - a.s
    return a.x + dx * along, a.y + (b.y - a.y) * per_metre * along, a.z + dz * along, dx, dz


@jit.inner
def _path_point(
    lanes: Array, points: Array, index: int, s: float
) -> tuple[float, float, float, float, float]:
    lane = lanes[index]
    if s < 0 and lane.before != NONE:
        lane = lanes[lane.before]
        s += lane.length
    elif s > lane.length and lane.after != NONE:
        s -= lane.length
        lane = lanes[lane.after]
    return lane_point(lane, points, s)


@jit.inner
def _section(lanes: Array, points: Array, body: Row, s: float) -> tuple[float, float, float, float]:
    """The middle x, y, z of the ground covered across the lane at `s`, and how far the body cuts in."""
    x, y, z, dx, dz = _path_point(lanes, points, body.lane, s)
    lane = lanes[body.lane]
    if body.length == 0 or (lane.point_count == 2 and not lane.flags & CONNECTOR):
        return x, y, z, 0.0
    left = right = 0.0
    for quarter in range(1, 4):
        if quarter == 2 or body.large:
            share = quarter / 4
            tail_x, _, tail_z, _, _ = _path_point(lanes, points, body.lane, s - body.length * share)
            nose_x, _, nose_z, _, _ = _path_point(lanes, points, body.lane, s + body.length * (1 - share))
            aside = (tail_z + (nose_z - tail_z) * share - z) * dx - (
                tail_x + (nose_x - tail_x) * share - x
            ) * dz
            left, right = min(left, aside), max(right, aside)
    middle = (left + right) / 2
    return x - dz * middle, y, z + dx * middle, right - left


@jit.inner
def _sweep_piece(
    lanes: Array, points: Array, body: Row, start: float, end: float, out: Array, count: int
) -> int:
    x0, y0, z0, cut0 = _section(lanes, points, body, start)
    last = _section(lanes, points, body, end)
    pieces = int(np.ceil((end - start) / FINEST_PIECE)) if abs(last[3] - cut0) > NOTICEABLE_CUT else 1
    s0, length = start, lanes[body.lane].length
    for piece in range(1, pieces + 1):
        s1 = start + (end - start) * piece / pieces
        x1, y1, z1, cut1 = last if piece == pieces else _section(lanes, points, body, s1)
        cut = max(cut0, cut1)
        if count < len(out) and (cut > NOTICEABLE_CUT or (s1 > 0 and s0 < length)):
            capsule = out[count]
            span = max(np.sqrt((x1 - x0) * (x1 - x0) + (z1 - z0) * (z1 - z0)), 1e-6)
            capsule.x, capsule.z, capsule.dx, capsule.dz = x0, z0, (x1 - x0) / span, (z1 - z0) / span
            capsule.span, capsule.radius = span, (body.width + cut) / 2
            capsule.s0, capsule.s1 = min(max(s0, 0.0), length), min(max(s1, 0.0), length)
            capsule.y0, capsule.y1, capsule.lane, capsule.large = y0, y1, body.lane, body.large
            count += 1
        x0, y0, z0, cut0, s0 = x1, y1, z1, cut1, s1
    return count


@jit.entry
def _sweep(lanes: Array, points: Array, bodies: Array, out: Array) -> int:
    count = 0
    for body in bodies:
        lane = lanes[body.lane]
        # A long body still cuts the corner while part of it is on the lanes either side.
        spill = body.length / 3 if body.large and lane.flags & CONNECTOR else 0.0
        start, extra = -spill, int(spill > 0)
        for point in range(1 - extra, lane.point_count + extra):
            end = points[lane.first_point + point].s if point < lane.point_count else lane.length + spill
            count = _sweep_piece(lanes, points, body, start, end, out, count)
            start = end
    return count


def swept(lanes: Array, points: Array, bodies: Array) -> Array:
    """The capsules of `bodies`, which are in order of lane."""
    room = 2 * len(points) + 16
    while True:
        out = np.zeros(room, CAPSULE)
        count = _sweep(lanes, points, bodies, out)
        if count < room:
            return out[:count]
        room *= 2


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
