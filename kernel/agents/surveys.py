"""Lists the pieces of lane along a body's path, and keeps that list while the path stays within it.

A list holds every piece that the path could touch, always in the index's order. So it changes no result.
"""

from lanelife.kernel.agents.bands import aim_band, cell_of, find_bands
from lanelife.kernel.agents.prefetching import fetch_pieces
from lanelife.kernel.agents.scratch_records import SURVEYED_PIECES
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.index import LONGEST_SEGMENT
from lanelife.kernel.graph.records import WATER
from lanelife.kernel.jit import Row

HALF_WIDTHS = (1.25, 1.6, 0.9, 4.0)  # of the traffic, by class of way
SPARE_WIDTH, SPARE_LENGTH = 3.0, 12.0  # round the path of one that moves
ROUNDING = 0.01


@jit.inner
def covers(survey: Row, shape: Row, length: float, reach: float) -> bool:
    """Whether a survey has all that is within `reach` of a path, besides the traffic's own half width."""
    x, z, slack = shape.x - survey.x, shape.z - survey.z, survey.reach - reach
    for end in (0.0, length):
        along = (x + shape.dx * end) * survey.dx + (z + shape.dz * end) * survey.dz
        aside = (z + shape.dz * end) * survey.dx - (x + shape.dx * end) * survey.dz
        if abs(aside) > slack or not -slack <= along <= survey.length + slack:
            return False
    return survey.is_whole


@jit.inner
def begin_survey(survey: Row, shape: Row, length: float, reach: float, is_moving: bool) -> None:
    survey.x, survey.z, survey.dx, survey.dz = shape.x, shape.z, shape.dx, shape.dz
    survey.length = length + SPARE_LENGTH * is_moving
    survey.reach = reach + SPARE_WIDTH * is_moving + ROUNDING
    survey.found, survey.is_whole = 0, False


@jit.inner
def go_on_with_survey(sim: Sim, row: int) -> bool:
    """Lists as many more of a survey's pieces as there is room for, and returns whether any are left."""
    survey, classes = sim.surveys[row], len(HALF_WIDTHS)
    skipped, passed, survey.count = survey.found, 0, 0
    tip_x, tip_z = survey.x + survey.dx * survey.length, survey.z + survey.dz * survey.length
    margin = LONGEST_SEGMENT / 2 + 1.5 * survey.reach + HALF_WIDTHS[WATER]  # to the corners of its box
    west, east = min(survey.x, tip_x) - margin, max(survey.x, tip_x) + margin
    lines_end, at_once = cell_of(max(survey.z, tip_z) + margin) + 1, len(sim.bands) // classes
    for line in range(cell_of(min(survey.z, tip_z) - margin), lines_end, at_once):
        count = min(lines_end - line, at_once) * classes
        for index in range(count):
            aim_band(sim.bands[index], index % classes, line + index // classes, west, east)
        find_bands(sim, count)
        fetch_pieces(sim, count)
        for index in range(count):
            for piece in range(sim.bands[index].first, sim.bands[index].end):
                entry = sim.surveyed[row * SURVEYED_PIECES + survey.count]
                _note_piece(sim, survey, entry, sim.pieces[piece], HALF_WIDTHS[index % classes])
                is_near = is_near_path(entry, 0.0, 0.0, survey.dx, survey.dz, survey.length, survey.reach)
                passed += is_near
                survey.count += is_near & (passed > skipped)
                if survey.count == SURVEYED_PIECES:
                    survey.found = passed
                    return True
    survey.is_whole = skipped == 0
    return False


@jit.inner
def _note_piece(sim: Sim, survey: Row, entry: Row, piece: Row, half_width: float) -> None:
    a, b = sim.points[piece.point], sim.points[piece.point + 1]
    entry.lane, entry.point, entry.half_width = piece.lane, piece.point, half_width + ROUNDING
    entry.ax, entry.az, entry.bx, entry.bz = a.x - survey.x, a.z - survey.z, b.x - survey.x, b.z - survey.z


@jit.inner
def is_near_path(entry: Row, x: float, z: float, dx: float, dz: float, length: float, reach: float) -> bool:
    """Whether a surveyed piece may meet a path, which starts this far from its survey's.

    It cannot if both its ends are on one side of the path's box.
    """
    ax, az, bx, bz, reach = entry.ax - x, entry.az - z, entry.bx - x, entry.bz - z, reach + entry.half_width
    aside_a, aside_b = az * dx - ax * dz, bz * dx - bx * dz
    along_a, along_b = ax * dx + az * dz, bx * dx + bz * dz
    beside = (min(aside_a, aside_b) > reach) | (max(aside_a, aside_b) < -reach)
    return not (beside | (min(along_a, along_b) > length + reach) | (max(along_a, along_b) < -reach))
