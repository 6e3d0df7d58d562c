"""Lays out the bays of an area. They follow from the map alone, so they are worked out when wanted."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.bands import cell_of, pieces_in_band
from lanelife.kernel.agents.draws import draw
from lanelife.kernel.agents.parking_records import (
    FIRST_BAY_KEY,
    KEY_BIAS,
    KEY_BITS,
    KEY_GRID,
    KEY_MASK,
    PLOT_CELL,
)
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.lane_geometry import point_on
from lanelife.kernel.graph.records import (
    CONNECTOR,
    DIAGONAL,
    LEFT_HAND,
    NO_PARKING,
    NONE,
    PARALLEL,
    PARKING_DEPTHS,
    PARKING_LEFT_SHIFT,
    PARKING_MASK,
    PARKING_RIGHT_SHIFT,
    PERPENDICULAR,
    ROAD,
)
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.plots import plot_cell, plots_in

Box = tuple[float, float, float, float]  # west, north, east and south; the last two are outside it

PITCHES = (0.0, 6.3, 3.6, 2.7)  # metres from one bay to the next, by style
FURTHEST_ASIDE = 7.0  # of a bay's middle from its lane's
SHORT_STAY_SHARE, SHORT_STAY_PLACES = 0.25, 3
AISLE, SHALLOWEST_ROW = 6.0, 4.5
HALF_ROOT = 0.7071067811865476


@jit.inner
def grid_place(key: int) -> tuple[float, float]:
    """The north-west corner of the grid square that has a bay's middle."""
    return ((key >> KEY_BITS & KEY_MASK) - KEY_BIAS) * KEY_GRID, ((key & KEY_MASK) - KEY_BIAS) * KEY_GRID


@jit.inner
def style_beside(lane: Row, flags: int, side: float) -> int:
    """How cars park on the right of a segment of a road's lane, or with a negative side on its left."""
    style = flags >> (PARKING_RIGHT_SHIFT if side > 0 else PARKING_LEFT_SHIFT) & PARKING_MASK
    is_kerb_side = (side < 0) == bool(lane.flags & LEFT_HAND)
    beside = lane.outer if is_kerb_side else max(lane.inner, lane.oncoming)
    return style if beside == NONE and not lane.flags & CONNECTOR else NO_PARKING


@jit.inner
def aside_of(lane: Row, style: int, side: float) -> float:
    return side * (lane.width + PARKING_DEPTHS[style]) / 2


@jit.inner
def _keep_if_within(sim: Sim, box: Box, count: int) -> int:
    bay = sim.bays[count]
    column, row = int(np.floor(bay.x / KEY_GRID)) + KEY_BIAS, int(np.floor(bay.z / KEY_GRID)) + KEY_BIAS
    bay.key = FIRST_BAY_KEY | column << KEY_BITS | row
    return count + (box[0] <= bay.x < box[2] and box[1] <= bay.z < box[3] and count + 1 < len(sim.bays))


@jit.inner
def put_at_kerb(sim: Sim, bay: Row, segment: int, s: float) -> None:
    """Gives a bay, which has its style and `aside`, its pose at a distance along its lane."""
    x, y, z, dx, dz = point_on(sim.points, segment, s)
    a, b = sim.points[segment], sim.points[segment + 1]
    along = 1.0 if bay.style == PARALLEL else HALF_ROOT if bay.style == DIAGONAL else 0.0
    right = np.sign(bay.aside) * (
        0.0 if bay.style == PARALLEL else HALF_ROOT if bay.style == DIAGONAL else 1.0
    )
    bay.x, bay.y, bay.z, bay.s = x - dz * bay.aside, y, z + dx * bay.aside, s
    bay.dx, bay.dz = dx * along - dz * right, dz * along + dx * right
    bay.grade = (b.y - a.y) / (b.s - a.s) * along


@jit.inner
def _along_piece(sim: Sim, piece: Row, side: float, box: Box, count: int) -> int:
    lane, a, b = sim.lanes[piece.lane], sim.points[piece.point], sim.points[piece.point + 1]
    style = style_beside(lane, a.flags, side)
    if style == NO_PARKING:
        return count
    pitch = PITCHES[style]
    for number in range(int(np.ceil(a.s / pitch - 0.5)), int(np.ceil(b.s / pitch - 0.5))):
        group, place = divmod(number, SHORT_STAY_PLACES)
        is_short_stay = (
            style == PARALLEL and draw(lane.key, draws.BAY, 2 * group + (side > 0)) < SHORT_STAY_SHARE
        )
        if place == 1 or not is_short_stay:
            bay = sim.bays[count]
            bay.lane, bay.plot, bay.style, bay.is_short_stay = piece.lane, NONE, style, is_short_stay
            bay.aside = aside_of(lane, style, side)
            put_at_kerb(sim, bay, piece.point, (number + 0.5) * pitch)
            count = _keep_if_within(sim, box, count)
    return count


@jit.inner
def list_kerb_bays(sim: Sim, box: Box) -> int:
    """Lists in `sim.bays` the kerbside bays in a box, and counts them. Some may lack the room for a car."""
    count, reach = 0, LONGEST_SEGMENT / 2 + FURTHEST_ASIDE
    for row in range(cell_of(box[1] - reach), cell_of(box[3] + reach) + 1):
        first, end = pieces_in_band(sim, ROAD, row, box[0] - reach, box[2] + reach)
        for index in range(first, end):
            piece = sim.pieces[index]
            a, b = sim.points[piece.point], sim.points[piece.point + 1]
            is_near = min(a.x, b.x) - FURTHEST_ASIDE < box[2] and max(a.x, b.x) + FURTHEST_ASIDE > box[0]
            is_near &= min(a.z, b.z) - FURTHEST_ASIDE < box[3] and max(a.z, b.z) + FURTHEST_ASIDE > box[1]
            if is_near and a.flags >> PARKING_RIGHT_SHIFT:
                for side in (1.0, -1.0):
                    count = _along_piece(sim, piece, side, box, count)
    return count


@jit.inner
def _in_car_park(sim: Sim, index: int, box: Box, count: int) -> int:
    """Lists a car park's bays: rows that face each other across aisles, or in a narrow one a single file."""
    plot, depth = sim.plots[index], PARKING_DEPTHS[PERPENDICULAR]
    style = PARALLEL if plot.far - plot.near < SHALLOWEST_ROW else PERPENDICULAR
    x, z, reach = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, (box[2] - box[0] + box[3] - box[1]) / 2
    along, across, period = (
        x * plot.ux + z * plot.uz,
        z * plot.ux - x * plot.uz - plot.near,
        2 * depth + AISLE,
    )
    inset, pitch = min(depth, plot.far - plot.near) / 2, PITCHES[style]
    for row in range(2 * max(int((across - reach) / period), 0), 2 * int((across + reach) / period) + 2):
        right = plot.near + inset + row // 2 * period + row % 2 * (depth + AISLE)
        if right > plot.far:
            break
        facing = 1.0 if row % 2 else -1.0
        for number in range(
            int(np.floor((along - reach) / pitch)), int(np.floor((along + reach) / pitch)) + 2
        ):
            bay, ahead = sim.bays[count], number * pitch
            bay.x, bay.z = plot.ux * ahead - plot.uz * right, plot.uz * ahead + plot.ux * right
            bay.dx, bay.dz = (
                (plot.ux, plot.uz) if style == PARALLEL else (-plot.uz * facing, plot.ux * facing)
            )
            bay.y = plot.y + plot.slope_x * bay.x + plot.slope_z * bay.z
            bay.grade = plot.slope_x * bay.dx + plot.slope_z * bay.dz
            bay.lane, bay.plot, bay.style, bay.is_short_stay = NONE, index, style, False
            count = _keep_if_within(sim, box, count)
    return count


@jit.inner
def list_bays(sim: Sim, box: Box) -> int:
    """Like `list_kerb_bays`, with those of car parks too."""
    count = list_kerb_bays(sim, box)
    for row in range(plot_cell(box[1]), plot_cell(box[3]) + 1):
        for column in range(plot_cell(box[0]), plot_cell(box[2]) + 1):
            first, end = plots_in(sim, column, row)
            for entry in range(first, end):
                plot = sim.plots[sim.plot_entries[entry].plot]
                west, north = (
                    max(box[0], column * PLOT_CELL, plot.west),
                    max(box[1], row * PLOT_CELL, plot.north),
                )
                east = min(box[2], (column + 1) * PLOT_CELL, plot.east)
                south = min(box[3], (row + 1) * PLOT_CELL, plot.south)
                if plot.is_car_park and west < east and north < south:
                    count = _in_car_park(sim, sim.plot_entries[entry].plot, (west, north, east, south), count)
    return count
