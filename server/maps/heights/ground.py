"""The grid of ground heights: sampled, mended, and then cut and filled to carry the ways."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import cKDTree

from lanelife.kernel.documents.network import Ground, Way
from lanelife.server.maps.options import Floats
from lanelife.server.maps.polylines import flatten, segment_starts, subdivide

_FINEST_SPACING = 4.0
_MOST_CELLS = 2_500_000
_MARGIN = 150.0
_SEAM = 40.0  # metres over which a filled void blends into what surrounds it
_BLUR = 6.0
_EMBANKMENT = 12.0  # metres from a way's edge to undisturbed ground
_BED = 0.15  # the ground lies this far below a way's surface
_DEEPEST_PATH = 6.0
_LANE = 3.3
_VERGE = 2.5
_HALF_WIDTHS = {"path": 1.5, "rail": 2.2}
_USUAL_LANES = {"motorway": 5, "trunk": 4, "primary": 4}


def flat_grid(points: Floats) -> Ground:
    """Around the points, as fine as the limit on its size allows."""
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    spacing = max(_FINEST_SPACING, math.ceil(math.sqrt(np.prod(high - low) / _MOST_CELLS)))
    x, z = (np.floor(low / spacing) * spacing).tolist()
    columns, rows = np.ceil((high - (x, z)) / spacing).astype(int) + 1
    return Ground((x, z), float(spacing), np.zeros((rows, columns), np.float32))


def nodes_of(ground: Ground) -> Floats:
    rows, columns = np.indices(ground.heights.shape).reshape(2, -1)
    return np.column_stack([columns, rows]) * ground.spacing + ground.corner


def height_at(ground: Ground, points: Floats) -> Floats:
    columns, rows = ((points - ground.corner) / ground.spacing).T
    return ndimage.map_coordinates(ground.heights, [rows, columns], float, order=1, mode="nearest")


def with_heights(ground: Ground, heights: Floats) -> Ground:
    """NaN marks a void, which takes the nearest known height, smoothed."""
    grid = heights.reshape(ground.heights.shape)
    if (void := np.isnan(grid)).any():
        depth, nearest = ndimage.distance_transform_edt(void, return_indices=True)
        filled = grid[tuple(nearest)]
        smooth = ndimage.gaussian_filter(filled, _SEAM / ground.spacing, mode="nearest")
        grid = filled + (smooth - filled) * np.minimum(1, depth * ground.spacing / _SEAM)
    return evolve(ground, heights=grid.astype(np.float32))


def blurred(ground: Ground) -> Ground:
    """Without the bumps that fall between the points of a way."""
    return evolve(ground, heights=ndimage.gaussian_filter(ground.heights, _BLUR / ground.spacing))


def carve(ground: Ground, ways: Sequence[Way]) -> Ground:
    """Brings the ground to the ways that lie on it, and keeps it from rising through any that is seen."""
    seen = [way for way in ways if not way.tunnel and way.way_class != "water"]
    if not seen:
        return ground
    points, owners, _ = subdivide(*flatten([way.points for way in seen]), ground.spacing / 2)
    half_widths = np.array([_half_width(way) for way in seen])[owners]
    # Stairs down to a deep station are seldom tagged as tunnels, and must not open a crater.
    exposed = np.array([way.way_class != "path" for way in seen])[owners]
    exposed |= height_at(ground, points[:, ::2]) - points[:, 1] < _DEEPEST_PATH
    grounded = np.array([not way.bridge for way in seen])[owners] & exposed
    heights = _levelled(ground, points[grounded], half_widths[grounded]) if grounded.any() else ground.heights
    ground = evolve(ground, heights=heights.astype(float))
    starts = segment_starts(owners)
    starts = starts[exposed[starts]]
    along = (points[starts + 1] - points[starts])[:, ::2]
    across = along[:, ::-1] * (1, -1) * (half_widths[starts] / np.hypot(*along.T))[:, None]
    for ends in (starts, starts + 1):
        for share in (0, -0.5, 0.5, -1, 1):
            _press_below(ground, points[ends, ::2] + across * share, points[ends, 1] - _BED)
    return evolve(ground, heights=np.round(ground.heights, 2).astype(np.float32))


def _half_width(way: Way) -> float:
    if way.way_class != "road":
        return max(_HALF_WIDTHS[way.way_class], (way.width or 0) / 2)
    lanes = way.lanes or _USUAL_LANES.get(way.subclass or "", 2) / (1 + way.oneway)
    return max(way.width or 0, lanes * _LANE) / 2 + _VERGE


def _levelled(ground: Ground, points: Floats, half_widths: Floats) -> NDArray[np.floating]:
    flat = half_widths + ground.spacing / 2
    reach = flat.max() + _EMBANKMENT
    distance, nearest = cKDTree(points[:, ::2]).query(nodes_of(ground), distance_upper_bound=reach)
    near = np.flatnonzero(np.isfinite(distance))
    share = np.clip(1 - (distance[near] - flat[nearest[near]]) / _EMBANKMENT, 0, 1)
    heights = ground.heights.flatten()
    heights[near] += (points[nearest[near], 1] - _BED - heights[near]) * share * share * (3 - 2 * share)
    return heights.reshape(ground.heights.shape)


def _press_below(ground: Ground, points: Floats, ceilings: Floats) -> None:
    """Lowers the corners of each point's cell, the high ones most, until it is at its ceiling."""
    excess = height_at(ground, points) - ceilings
    points, ceilings, excess = (column[excess > 0] for column in (points, ceilings, excess))
    within, cells = np.modf((points - ground.corner) / ground.spacing)
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])[:, None]
    columns, rows = np.moveaxis(cells.astype(int) + corners, -1, 0)
    weights = np.abs(1 - corners - within).prod(axis=-1)
    above = np.maximum(0, ground.heights[rows, columns] - ceilings)
    drop = above * excess / np.maximum((weights * above).sum(axis=0), excess)
    np.minimum.at(ground.heights, (rows, columns), ground.heights[rows, columns] - drop)
