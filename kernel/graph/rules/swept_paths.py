"""Swept paths: the ground that each lane's traffic covers, as chains of capsules.

A body is drawn with its nose and tail on the lane, so in a bend its middle cuts the inside.
"""

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.catalog import CAR_SIZE
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.design_vehicles import WALKERS_WIDTH, DesignVehicles
from lanelife.kernel.graph.geometry.nearby import BOX, enclose
from lanelife.kernel.graph.lane_geometry import CAPSULE, point_on
from lanelife.kernel.graph.records import CLOSED, CONNECTOR, LARGE, LIGHT_RAIL, NONE, OVERSIZE, PATH, ROAD
from lanelife.kernel.jit import Row, Table, Tables

Section = tuple[float, float, float, float]  # its middle x, y, z, and how far the body cuts in

NOTICEABLE_CUT = 0.12
TIGHT_CHORD, LARGE_TIGHT_CHORD = 0.87, 0.8  # of a body's length
FINEST_PIECE = 3.0
MOST_LENGTHS = 3  # of a body, from its lane. Spill, cut and overhang come to about two
# These bodies come after the usual one of each class of way.
_BUS, _TRAM, _OVERSIZE = range(len(r.WAY_CLASSES), len(r.WAY_CLASSES) + 3)


class _Sweep(Tables):
    lanes = Table(r.LANE)
    points = Table(r.POINT)
    bodies = Table([("length", "f8"), ("width", "f8"), ("large", "i8")])
    near = Table("i8")  # as in Districts
    capsules = Table(CAPSULE)
    boxes = Table(BOX)


@jit.inner
def _path_point(sweep: _Sweep, lane: Row, near: int, s: float) -> tuple[float, float, float, float, float]:
    """The place at a distance along a lane, searched from a segment near it.

    Beyond a connector's ends lie the lanes that it joins.
    """
    points = sweep.points
    if s < 0 and lane.before != NONE:
        lane = sweep.lanes[lane.before]
        s, near = s + lane.length, lane.first_point + lane.point_count - 2
    elif s > lane.length and lane.after != NONE:
        s, lane = s - lane.length, sweep.lanes[lane.after]
        near = lane.first_point
    while near > lane.first_point and points[near].s > s:
        near -= 1
    while near < lane.first_point + lane.point_count - 2 and points[near + 1].s <= s:
        near += 1
    return point_on(points, near, s)


@jit.inner
def _section(sweep: _Sweep, lane: Row, body: Row, near: int, s: float) -> Section:
    """The ground covered across the lane at `s`."""
    x, y, z, dx, dz = _path_point(sweep, lane, near, s)
    if body.length == 0 or (lane.point_count == 2 and not lane.flags & CONNECTOR):
        return x, y, z, 0.0
    left = right = overhang = 0.0
    tight = body.length * (LARGE_TIGHT_CHORD if body.large else TIGHT_CHORD)
    for quarter in range(2 - body.large, 3 + body.large):
        share = quarter / 4
        tail_x, _, tail_z, _, _ = _path_point(sweep, lane, near, s - body.length * share)
        nose_x, _, nose_z, _, _ = _path_point(sweep, lane, near, s + body.length * (1 - share))
        aside = (tail_z + (nose_z - tail_z) * share - z) * dx - (tail_x + (nose_x - tail_x) * share - x) * dz
        left, right = min(left, aside), max(right, aside)
        chord_squared = (nose_x - tail_x) * (nose_x - tail_x) + (nose_z - tail_z) * (nose_z - tail_z)
        if chord_squared < tight * tight:  # its ends reach beyond the points that it rests on
            overhang = max(overhang, (tight - np.sqrt(chord_squared)) / 2 + NOTICEABLE_CUT)
    middle = (left + right) / 2
    return x - dz * middle, y, z + dx * middle, right - left + 2 * overhang


@jit.inner
def _shape(capsule: Row, box: Row, start: Section, end: Section, width: float) -> None:
    dx, dz = end[0] - start[0], end[2] - start[2]
    span = max(np.sqrt(dx * dx + dz * dz), 1e-6)
    capsule.x, capsule.z, capsule.dx, capsule.dz = start[0], start[2], dx / span, dz / span
    capsule.span, capsule.radius, capsule.y0, capsule.y1 = span, width / 2, start[1], end[1]
    enclose(box, start[0], start[2], end[0], end[2], width / 2)


@jit.inner
def _sweep_lane(sweep: _Sweep, index: int, body: Row, count: int) -> int:
    lane = sweep.lanes[index]
    # A long body still cuts the corner while part of it is on the lanes either side.
    spill = body.length / 3 if body.large and lane.flags & CONNECTOR else 0.0
    # A train's car is in sight until its middle is over the map's edge.
    beyond = body.length / 2 if lane.way_class == r.RAIL and lane.flags & r.EXIT else 0.0
    extra, last = int(spill > 0), lane.first_point + lane.point_count - 1
    s0, behind = -spill, _section(sweep, lane, body, lane.first_point, -spill)
    for point in range(lane.first_point + 1 - extra, last + 1 + int(spill + beyond > 0)):
        near, start = min(point, last - 1), s0
        end = sweep.points[point].s if point <= last else lane.length + spill + beyond
        at_end = _section(sweep, lane, body, near, end)
        pieces = (
            int(np.ceil((end - start) / FINEST_PIECE)) if abs(at_end[3] - behind[3]) > NOTICEABLE_CUT else 1
        )
        for piece in range(1, pieces + 1):
            s1 = end if piece == pieces else start + (end - start) * piece / pieces
            ahead = at_end if piece == pieces else _section(sweep, lane, body, near, s1)
            cut = max(behind[3], ahead[3])
            if count < len(sweep.capsules) and (
                cut > NOTICEABLE_CUT or (s1 > 0 and s0 < lane.length + beyond)
            ):
                capsule = sweep.capsules[count]
                _shape(capsule, sweep.boxes[count], behind, ahead, body.width + cut)
                capsule.s0, capsule.s1 = min(max(s0, 0.0), lane.length), min(max(s1, 0.0), lane.length)
                capsule.lane, capsule.large = index, body.large
                count += 1
            s0, behind = s1, ahead
    return count


@jit.entry
def _sweep(sweep: _Sweep, district: int) -> int:
    count = 0
    for index in range(len(sweep.lanes)):
        if not sweep.near[index] >> district & 1:
            continue
        lane = sweep.lanes[index]
        if lane.flags & CLOSED or (lane.way_class == PATH and lane.twin < index):
            continue
        usual = _TRAM if lane.flags & LIGHT_RAIL else lane.way_class
        largest = _BUS if lane.barred & OVERSIZE else _OVERSIZE
        for second in range(2 if lane.way_class == ROAD and lane.flags & LARGE else 1):
            count = _sweep_lane(sweep, index, sweep.bodies[largest if second else usual], count)
    return count


def _bodies(design_vehicles: DesignVehicles) -> list[tuple[float, float, bool]]:
    bodies = {
        r.ROAD: (*CAR_SIZE, False),
        r.RAIL: (*design_vehicles.heavy_rail, True),
        r.PATH: (0.0, WALKERS_WIDTH, False),
        r.WATER: (*design_vehicles.water, True),
        _BUS: (*design_vehicles.road, True),
        _OVERSIZE: (*(design_vehicles.oversize or design_vehicles.road), True),
        _TRAM: (*design_vehicles.light_rail, True),
    }
    return [bodies[kind] for kind in sorted(bodies)]


def reaches(lanes: Array, design_vehicles: DesignVehicles) -> Array:
    """For each lane, a distance from its centre line that its swept path surely stays within."""
    reach = np.array([MOST_LENGTHS * length + width for length, width, _ in _bodies(design_vehicles)])
    reach[r.RAIL], large = reach[[r.RAIL, _TRAM]].max(), reach[[r.ROAD, _BUS, _OVERSIZE]].max()
    way_class = lanes["way_class"].copy()
    return np.where((way_class == ROAD) & (lanes["flags"] & LARGE != 0), large, reach[way_class])


class Sweeper:
    """Sweeps one district after another, into the same memory. `room` is a guess at the capsules of one."""

    def __init__(
        self, lanes: Array, points: Array, design_vehicles: DesignVehicles, near: Array, room: int
    ) -> None:
        self._tables = _Sweep(lanes=lanes, points=points, bodies=_bodies(design_vehicles), near=near)
        self._make_room(room)

    def _make_room(self, room: int) -> None:
        self._tables.capsules, self._tables.boxes = np.empty(room, CAPSULE), np.empty(room, BOX)

    def swept(self, district: int) -> tuple[Array, Array]:
        """The capsules of the lanes near a district, in order of lane, and their boxes.

        Each open lane has its usual body, and a road for large vehicles has one of those too.
        A path is swept one way only.
        """
        while (count := _sweep(self._tables, district)) == len(self._tables.capsules):
            self._make_room(4 * count)
        return self._tables.capsules[:count], self._tables.boxes[:count]
