"""Decides whether a bay has room: a car in it must be clear of all traffic, of walls and of other bays."""

from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.catalog import CAR_SIZE
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lane_geometry import HEADROOM, lane_point, segment_at, within
from lanelife.kernel.graph.records import (
    CONNECTOR,
    LARGE,
    NO_PARKING,
    NONE,
    PARALLEL,
    PARKING_DEPTHS,
    PARKING_RIGHT_SHIFT,
    PARKING_SETBACK,
    PATH,
    RAIL,
    ROAD,
)
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import PITCHES, aside_of, put_at_kerb, style_beside
from lanelife.kernel.parking.plots import locate, plot_cell, plots_in

HALF_AXIS, HALF_WIDTH = 1.9, CAR_SIZE[1] / 2  # of a capsule that stands for the largest car
# How far from its lane's middle traffic reaches, and how much further where the lane bends.
CAR_REACH, LARGE_REACH, RAIL_REACH, WALKERS_REACH = 1.1, 1.35, 2.2, 0.95
CAR_CUT, LARGE_CUT = 0.8, 2.2
FURTHEST_REACH = 12.0
FROM_WALLS, FROM_CROSSINGS, FROM_STOPS, LARGE_SETBACK = 0.3, 1.0, 20.0, 3.0
# The sine of the most that a lane may turn by a bay. Cars would touch, or a bus cut the corner.
PARALLEL_BEND, ANGLED_BEND, LARGE_BEND, LARGE_LOOK = 0.15, 0.04, 0.1, 9.0
OWN_STRETCH = 12.0  # of a bay's own lane, which the test of its bend covers
IN_CAR_PARK, IN_CAR_PARK_AXIS = 0.7, 1.4  # outlines are rough, so a car may stick out a little


@jit.inner
def aim_axis(sim: Sim, bay: Row, half: float) -> Row:
    axis = sim.bay_axis
    axis.x, axis.z, axis.dx, axis.dz, axis.span = (
        bay.x - bay.dx * half,
        bay.z - bay.dz * half,
        bay.dx,
        bay.dz,
        2 * half,
    )
    return axis


@jit.inner
def _suits_its_lane(sim: Sim, bay: Row) -> bool:
    lane, s, pitch = sim.lanes[bay.lane], bay.s, PITCHES[bay.style]
    is_large, half = bool(lane.flags & LARGE), max(pitch, CAR_SIZE[0]) / 2
    setback = half + PARKING_SETBACK + is_large * LARGE_SETBACK
    if s < setback or s > lane.length - setback:
        return False
    if stretch_around(sim, lane, s - half - FROM_CROSSINGS, s + half + FROM_CROSSINGS) == NONE:
        return False
    for row in range(lane.first_stop, lane.first_stop + lane.stop_count):
        if abs(sim.stops[row].s - s) < FROM_STOPS:
            return False
    _, _, _, dx, dz = lane_point(lane, sim.points, s)
    for way in (-1.0, 1.0):
        if (
            style_beside(lane, sim.points[segment_at(lane, sim.points, s + way * half)].flags, bay.aside)
            != bay.style
        ):
            return False
        for look, most in (
            (pitch, PARALLEL_BEND if bay.style == PARALLEL else ANGLED_BEND),
            (LARGE_LOOK * is_large, LARGE_BEND),
        ):
            _, _, _, ux, uz = lane_point(lane, sim.points, s + way * look)
            if abs(dx * uz - dz * ux) > most or dx * ux + dz * uz < 0:
                return False
    return True


@jit.inner
def _traffic_reach(lane: Row) -> float:
    if lane.way_class != ROAD:
        return WALKERS_REACH if lane.way_class == PATH else RAIL_REACH
    cuts = 1.0 if lane.flags & CONNECTOR and lane.turn else 0.15 if lane.point_count > 2 else 0.0
    reach = LARGE_REACH + cuts * LARGE_CUT if lane.flags & LARGE else CAR_REACH + cuts * CAR_CUT
    return max(reach, lane.width / 2)


@jit.inner
def _meets_piece(sim: Sim, bay: Row, piece: Row) -> bool:
    """Whether a bay is in the way of a piece's traffic, or in the parking lane beside it at any height."""
    a, b, lane = sim.points[piece.point], sim.points[piece.point + 1], sim.lanes[piece.lane]
    if piece.lane == bay.lane and a.s < bay.s + OWN_STRETCH and b.s > bay.s - OWN_STRETCH:
        return False
    span = b.s - a.s
    dx, dz = (b.x - a.x) / span, (b.z - a.z) / span
    low, high = within(a.x, a.z, dx, dz, span, sim.bay_axis, HALF_WIDTH + _traffic_reach(lane))
    if low <= high and abs(a.y + (b.y - a.y) * low / span - bay.y) < HEADROOM:
        return True
    if lane.way_class == ROAD and a.flags >> PARKING_RIGHT_SHIFT:
        for side in (1.0, -1.0):
            style = style_beside(lane, a.flags, side)
            if style != NO_PARKING:
                aside, reach = aside_of(lane, style, side), HALF_WIDTH + PARKING_DEPTHS[style] / 2
                low, high = within(a.x - dz * aside, a.z + dx * aside, dx, dz, span, sim.bay_axis, reach)
                if low <= high:
                    return True
    return False


@jit.inner
def _meets_a_lane(sim: Sim, bay: Row) -> bool:
    for way_class in (PATH, ROAD, RAIL):
        near = FURTHEST_REACH if way_class == ROAD else HALF_AXIS + HALF_WIDTH + RAIL_REACH
        reach = near + LONGEST_SEGMENT / 2
        for row in range(cell_of(bay.z - reach), cell_of(bay.z + reach) + 1):
            first, end = pieces_in_band(sim, way_class, row, bay.x - reach, bay.x + reach)
            for index in range(first, end):
                piece = sim.pieces[index]
                a, b = sim.points[piece.point], sim.points[piece.point + 1]
                is_near = (min(a.x, b.x) - near < bay.x) & (max(a.x, b.x) + near > bay.x)
                is_near &= (min(a.z, b.z) - near < bay.z) & (max(a.z, b.z) + near > bay.z)
                if is_near and _meets_piece(sim, bay, piece):
                    return True
    return False


@jit.inner
def _meets_a_plot(sim: Sim, bay: Row) -> bool:
    """Whether a bay touches a building or, where car parks overlap, an earlier one than its own."""
    reach = HALF_WIDTH + FROM_WALLS
    near = HALF_AXIS + reach
    for row in range(plot_cell(bay.z - near), plot_cell(bay.z + near) + 1):
        for column in range(plot_cell(bay.x - near), plot_cell(bay.x + near) + 1):
            first, end = plots_in(sim, column, row)
            for entry in range(first, end):
                index = sim.plot_entries[entry].plot
                plot = sim.plots[index]
                is_near = (
                    plot.west - near < bay.x < plot.east + near
                    and plot.north - near < bay.z < plot.south + near
                )
                if is_near and (not plot.is_car_park or index < bay.plot):
                    is_inside, touches = locate(
                        sim, plot, sim.bay_axis, reach + plot.is_car_park * HALF_WIDTH
                    )
                    if is_inside or touches:
                        return True
    return False


@jit.inner
def has_clearance(sim: Sim, bay: Row) -> bool:
    if bay.lane == NONE:
        is_inside, touches = locate(
            sim, sim.plots[bay.plot], aim_axis(sim, bay, IN_CAR_PARK_AXIS), IN_CAR_PARK
        )
        if touches or not is_inside:
            return False
    elif not _suits_its_lane(sim, bay):
        return False
    aim_axis(sim, bay, HALF_AXIS)
    return not (_meets_a_lane(sim, bay) or _meets_a_plot(sim, bay))


@jit.inner
def has_room_to_steer(sim: Sim, bay: Row) -> bool:
    """Whether a short-stay bay has clearance, and so have the places before and after it."""
    lane, s, is_clear = sim.lanes[bay.lane], bay.s, True
    for place in (-1.0, 1.0, 0.0):  # which leaves the bay as it was
        at = s + place * PITCHES[PARALLEL]
        put_at_kerb(sim, bay, segment_at(lane, sim.points, at), at)
        is_clear = is_clear and has_clearance(sim, bay)
    return is_clear
