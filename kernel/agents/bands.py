"""Finds the lane segments in an area, by bands: runs of cells along one row of the spatial index."""

import numpy as np

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.index import CELL, CELL_BIAS, CELL_BITS, LONGEST_SEGMENT
from lanelife.kernel.jit import Row, prefetch_line

HINT_SPREAD = 40_508  # rows from one column's hints to the next's


@jit.inner
def cell_of(metres: float) -> int:
    return int(np.floor(metres / CELL))


@jit.inner
def _code(way_class: int, row: int, x: float) -> int:
    return ((way_class << CELL_BITS | (row + CELL_BIAS)) << CELL_BITS) + CELL_BIAS + cell_of(x)


@jit.inner
def band_codes(row: int, west: float, east: float) -> tuple[int, int]:
    """The codes of a band's first and last cells, as `cell_codes` gives them."""
    return _code(0, row, west), _code(0, row, east)


@jit.inner
def _narrowed(sim: Sim, cell: int, left: int, code: int) -> int:
    """One step of a binary search among `left` cells from `cell`, after which half are left."""
    return cell + (left - (left >> 1)) * (sim.cells[cell + (left >> 1)] < code)


@jit.inner
def _pieces(sim: Sim, cell: int, last_code: int) -> tuple[int, int]:
    end = cell
    while end < len(sim.cells) and sim.cells[end] <= last_code:
        end += 1
    return sim.first_piece[cell], sim.first_piece[end]


@jit.inner
def pieces_in_band(sim: Sim, way_class: int, row: int, west: float, east: float) -> tuple[int, int]:
    """The range of `sim.pieces` whose middles are in a band.

    It uses no scratch, so any thread may call it.
    """
    cell, left, code = 0, len(sim.cells), _code(way_class, row, west)
    while left:
        cell, left = _narrowed(sim, cell, left, code), left >> 1
    return _pieces(sim, cell, _code(way_class, row, east))


@jit.inner
def aim_band(band: Row, way_class: int, row: int, west: float, east: float) -> None:
    """Sets which cells a band covers, for `find_bands` to look up."""
    band.west, band.east = _code(way_class, row, west), _code(way_class, row, east)


@jit.inner
def _hint_row(sim: Sim, band: Row) -> int:
    """A band's row of `sim.band_hints`. Those round one place are next to each other."""
    way_class, row = band.west >> 2 * CELL_BITS, band.west >> CELL_BITS & 2 * CELL_BIAS - 1
    return ((band.west & 2 * CELL_BIAS - 1) * HINT_SPREAD + row * 4 + way_class) & len(sim.band_hints) - 1


@jit.inner
def _starts_at(sim: Sim, code: int, cell: int) -> bool:
    return (cell == 0 or sim.cells[cell - 1] < code) and (cell == len(sim.cells) or sim.cells[cell] >= code)


@jit.inner
def find_bands(sim: Sim, count: int) -> None:
    """Looks up the pieces of the first `count` of `sim.bands`.

    Where each was last found is tried first. The other searches keep in step, so their cache misses overlap.
    """
    for index in range(count):
        band = sim.bands[index]
        band.first = min(sim.band_hints[_hint_row(sim, band)], len(sim.cells))
        prefetch_line(sim.cells, band.first, 0)
        prefetch_line(sim.first_piece, band.first, 0)
    left = 0
    for index in range(count):
        band = sim.bands[index]
        band.is_sought = not _starts_at(sim, band.west, band.first)
        if band.is_sought:
            band.first, left = 0, len(sim.cells)
    while left:
        for index in range(count):
            band = sim.bands[index]
            if band.is_sought:
                band.first = _narrowed(sim, band.first, left, band.west)
        left >>= 1
    for index in range(count):
        band = sim.bands[index]
        sim.band_hints[_hint_row(sim, band)] = band.first
        prefetch_line(sim.first_piece, band.first, 0)
    for index in range(count):
        band = sim.bands[index]
        band.first, band.end = _pieces(sim, band.first, band.east)


@jit.inner
def bands_around(sim: Sim, way_class: int, x: float, z: float, reach: float) -> int:
    """Fills `sim.bands` with the pieces that may be within `reach` of a place, and counts the bands."""
    reach += LONGEST_SEGMENT / 2
    first = cell_of(z - reach)
    count = min(cell_of(z + reach) + 1 - first, len(sim.bands))
    for index in range(count):
        aim_band(sim.bands[index], way_class, first + index, x - reach, x + reach)
    find_bands(sim, count)
    return count
