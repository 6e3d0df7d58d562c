"""Gives a building with no height that of the buildings around it, and stands raised ones on those below."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import shapely
from attrs import evolve

from lanelife.kernel.documents.network import Building
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import extents, flatten
from lanelife.server.baking.tags.looks import STOREY
from lanelife.server.baking.tags.places import Appearance

_CELLS = (120.0, 40.0)  # m. Neighbours are in the nine cells around, and the finest grid that has any decides
_SMALL = 10.0  # m across. Such a building, like a kiosk or a spire, says nothing of a street's height
_TINY = 8.0  # and this one has a single storey
_LOWEST = 4.0  # m, as a shed's
_TOWERING = 1.4  # the most times its district's mean that a building counts for, so a tower raises no block
_ROW_SPAN = 1 << 32


def heights_among_neighbours(appearances: Sequence[Appearance], outlines: Sequence[Floats]) -> list[float]:
    """Each building's height."""
    heights = np.array([each.height + each.base for each in appearances])
    is_guess, is_mapped = (
        np.array([each.height_from == source for each in appearances], bool) for source in ("default", "map")
    )
    if is_guess.any():
        low, high = extents(*flatten(outlines))
        across = np.hypot(*(high - low).T)
        heights[is_guess & (across < _TINY)], is_large = STOREY, across > _SMALL
        takes, gives = np.flatnonzero(is_guess & is_large), is_mapped & is_large & (heights > _LOWEST)
        if gives.any():
            _spread(heights, (low + high) / 2, np.flatnonzero(gives), takes)
    return [
        height if each.height_from == "default" else each.height
        for each, height in zip(appearances, heights.tolist(), strict=True)
    ]


def _spread(heights: Floats, middles: Floats, gives: np.ndarray, takes: np.ndarray) -> None:
    """Sets the heights of some buildings to the geometric mean of the others near them."""
    grids = [(middles // cell).astype(np.int64) @ np.array([_ROW_SPAN, 1]) for cell in _CELLS]
    logs = np.log(heights[gives])
    total, count = _sums_around(grids[0][gives], grids[0][gives], logs)
    logs = np.minimum(logs, total / count + np.log(_TOWERING))
    for codes in grids:
        total, count = _sums_around(codes[takes], codes[gives], logs)
        heights[takes[count > 0]] = np.exp(total[count > 0] / count[count > 0]).round(1)


def _sums_around(wanted: np.ndarray, codes: np.ndarray, values: Floats) -> Floats:
    """The sum and the number of the values in the nine cells around each wanted cell."""
    cells, cell = np.unique(codes, return_inverse=True)
    sums, found = np.array([np.bincount(cell, values), np.bincount(cell)]), np.zeros((2, len(wanted)))
    for east, south in product((-1, 0, 1), repeat=2):
        code = wanted + east * _ROW_SPAN + south
        at = cells.searchsorted(code).clip(max=len(cells) - 1)
        found += sums[:, at] * (cells[at] == code)
    return found


def stacked(buildings: Sequence[Building]) -> tuple[Building, ...]:
    """The buildings, with each that would float over another reaching down to that one's roof."""
    found, raised = list(buildings), [index for index, each in enumerate(buildings) if each.base]
    if raised:
        points, owners = flatten([each.outline for each in buildings])
        outlines = shapely.polygons(shapely.linearrings(points, indices=owners))
        above, below = shapely.STRtree(outlines).query(shapely.centroid(outlines[raised]), "within")
        roofs: dict[int, float] = {}
        for upper, lower in zip(np.take(raised, above).tolist(), below.tolist(), strict=True):
            if buildings[lower].base < buildings[upper].base:
                roofs[upper] = max(roofs.get(upper, 0.0), buildings[lower].base + buildings[lower].height)
        for upper, roof in roofs.items():
            if roof < (old := buildings[upper]).base:
                found[upper] = evolve(old, base=round(roof, 2), height=round(old.height + old.base - roof, 2))
    return tuple(found)
