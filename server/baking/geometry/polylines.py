"""Holds many polylines as one array, so that work on them is a few NumPy or GEOS calls."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from lanelife.kernel.arrays import expand
from lanelife.server.baking.geometry.bounds import Floats

Indices = NDArray[np.intp]
RING_POINTS = 4  # the fewest, with the first repeated at the end


def flatten(lines: Sequence[Floats]) -> tuple[Floats, Indices]:
    """Joins lines into one array of points, and gives the line that each point belongs to."""
    owners = np.repeat(np.arange(len(lines)), list(map(len, lines)) or 0)
    return (np.concatenate(lines) if len(lines) else np.empty((0, 2))), owners


def unflatten(points: Floats, owners: Indices, count: int) -> list[Floats]:
    edges = np.searchsorted(owners, np.arange(count + 1)).tolist()
    return list(map(points.__getitem__, map(slice, edges, edges[1:])))


def extents(points: Floats, owners: Indices) -> tuple[Floats, Floats]:
    """The least and the greatest coordinates of each line."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    return np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)


def without_repeats(points: Floats, owners: Indices) -> tuple[Floats, Indices]:
    fresh = np.ones(len(points), bool)
    fresh[1:] = np.any([column[1:] != column[:-1] for column in (*points.T, owners)], axis=0)
    return points.compress(fresh, axis=0), owners[fresh]


def segment_starts(owners: Indices) -> Indices:
    """The points that have a next point on the same line."""
    return np.flatnonzero(owners[1:] == owners[:-1])


def vertex_numbers(points: Floats) -> Indices:
    """Numbers points from zero up, with one number for each distinct place."""
    return np.unique(points[:, 0] + 1j * points[:, -1], return_inverse=True)[1]


def to_geometries(lines: Sequence[Floats]) -> Any:
    points, owners = flatten(lines)
    return shapely.linestrings(points, indices=owners) if len(lines) else np.empty(0, object)


def to_polygons(outlines: Sequence[Floats]) -> Any:
    corners, owners = flatten(outlines)
    return shapely.polygons(shapely.linearrings(corners, indices=owners)) if outlines else np.empty(0, object)


def from_geometries(geometries: Any) -> list[Floats]:
    points, owners = shapely.get_coordinates(geometries, return_index=True)
    return unflatten(points, owners, len(geometries))


def clip(lines: Sequence[Floats], bounds: Sequence[float]) -> list[tuple[int, Floats]]:
    """The pieces inside a rectangle, each with the index of its line. They keep their direction."""
    clipped = shapely.clip_by_rect(to_geometries(lines), *bounds)
    pieces, owners = shapely.get_parts(clipped, return_index=True)
    pairs = zip(owners.tolist(), from_geometries(pieces), strict=True)
    return [(owner, piece) for owner, piece in pairs if len(piece) > 1]


def line_ends(owners: Indices) -> NDArray[np.bool_]:
    edges = np.diff(owners, prepend=-1, append=-1) != 0
    return edges[:-1] | edges[1:]


def to_segments(points: Floats, starts: Indices) -> Any:
    return shapely.linestrings(np.stack([points[starts], points[starts + 1]], axis=1))


def fractions_along(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """Where each point falls along its segment: 0 at the start, 1 at the end, and beyond."""
    along = ends - starts
    return ((points - starts) * along).sum(axis=1) / (along * along).sum(axis=1)


def cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def crossings(points: Floats, owners: Indices) -> tuple[Indices, Indices, Floats]:
    """The segments of different lines that meet without sharing a vertex, by their starts, and where."""
    starts = segment_starts(owners)
    segments = to_segments(points, starts)
    first, second = starts[shapely.STRtree(segments).query(segments)]
    first, second = (side[owners[first] < owners[second]] for side in (first, second))
    a, b, gap = (
        points[first + 1] - points[first],
        points[second + 1] - points[second],
        points[second] - points[first],
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        along_a, along_b = cross(gap, b) / cross(a, b), cross(gap, a) / cross(a, b)
    meet = (np.abs(along_a - 0.5) <= 0.5) & (np.abs(along_b - 0.5) <= 0.5)
    for mine, other in product((first, first + 1), (second, second + 1)):
        meet &= (points[mine] != points[other]).any(axis=1)
    return first[meet], second[meet], points[first[meet]] + a[meet] * along_a[meet, None]


def is_near(points: Any, others: Any, reach: float) -> NDArray[np.bool_]:
    """Which of some GEOS points are within reach of any of the other geometries."""
    found = shapely.STRtree(points).query(others, "dwithin", distance=reach)[1]
    return np.isin(np.arange(len(points)), found)


def groups(keys: NDArray[Any]) -> list[Indices]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def subdivide(points: Floats, owners: Indices, longest: float) -> tuple[Floats, Indices, NDArray[np.bool_]]:
    """Adds points so that no segment is longer than `longest`, and says which are new."""
    steps, starts = np.zeros_like(points), segment_starts(owners)
    steps[starts] = points[starts + 1] - points[starts]
    counts = np.maximum(1, np.ceil(np.hypot(steps[:, 0], steps[:, -1]) / longest)).astype(int)
    source, place = expand(counts)
    shares = place / counts[source]
    return points[source] + steps[source] * shares[:, None], owners[source], shares > 0
