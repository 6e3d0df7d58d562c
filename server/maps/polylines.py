"""Many polylines as one array, so that work on them is a few NumPy or GEOS calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from lanelife.server.maps.options import Floats

Indices = NDArray[np.intp]


def flatten(lines: Sequence[Floats]) -> tuple[Floats, Indices]:
    """All the points, and the line that each belongs to."""
    owners = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    return (np.concatenate(lines) if len(lines) else np.empty((0, 2))), owners


def unflatten(points: Floats, owners: Indices, count: int) -> list[Floats]:
    edges = np.searchsorted(owners, np.arange(count + 1)).tolist()
    return list(map(points.__getitem__, map(slice, edges, edges[1:])))


def without_repeats(points: Floats, owners: Indices) -> tuple[Floats, Indices]:
    fresh = np.ones(len(points), bool)
    fresh[1:] = (points[1:] != points[:-1]).any(axis=1) | (owners[1:] != owners[:-1])
    return points[fresh], owners[fresh]


def segment_starts(owners: Indices) -> Indices:
    """The points that have a next point on the same line."""
    return np.flatnonzero(owners[1:] == owners[:-1])


def vertex_numbers(points: Floats) -> Indices:
    """One number from zero up for each distinct place."""
    return np.unique(points[:, 0] + 1j * points[:, -1], return_inverse=True)[1]


def to_geometries(lines: Sequence[Floats]) -> Any:
    points, owners = flatten(lines)
    return shapely.linestrings(points, indices=owners) if len(lines) else np.empty(0, object)


def from_geometries(geometries: Any) -> list[Floats]:
    points, owners = shapely.get_coordinates(geometries, return_index=True)
    return unflatten(points, owners, len(geometries))


def clip(lines: Sequence[Floats], bounds: Sequence[float]) -> list[tuple[int, Floats]]:
    """The pieces inside a rectangle, each with the index of its line. They keep their direction."""
    clipped = shapely.clip_by_rect(to_geometries(lines), *bounds)
    pieces, owners = shapely.get_parts(clipped, return_index=True)
    pairs = zip(owners.tolist(), from_geometries(pieces), strict=True)
    return [(owner, piece) for owner, piece in pairs if len(piece) > 1]
