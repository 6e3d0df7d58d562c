"""Makes a network's buildings and areas."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import shapely

from lanelife.kernel.documents.network import Area, Building
from lanelife.server.baking.assembly.skyline import heights_among_neighbours, stacked
from lanelife.server.baking.features import Shape
from lanelife.server.baking.geometry.bounds import Box, Floats
from lanelife.server.baking.geometry.polylines import (
    RING_POINTS,
    clip,
    flatten,
    from_geometries,
    segment_starts,
    to_geometries,
    unflatten,
    without_repeats,
)
from lanelife.server.baking.geometry.projection import Projection
from lanelife.server.baking.tags.places import Appearance

_SHORE_PROBE = 1e-7  # degrees: about a centimetre
_STRAY_PROBES = 0.1


def make_scenery(
    shapes: Sequence[Shape], area: Box, projection: Projection
) -> tuple[tuple[Building, ...], tuple[Area, ...]]:
    polygons = list(_polygons(shapes, area))
    degrees, owners = flatten([ring for _, rings in polygons for ring in rings])
    count = sum(len(rings) for _, rings in polygons)
    inside = (np.bincount(owners, area.holds(degrees), count) > 0).tolist()
    placed = zip(unflatten(*without_repeats(projection.place(degrees), owners), count), inside, strict=True)
    built, areas = [], []
    for appearance, rings in polygons:
        (ring, is_inside), *holes = islice(placed, len(rings))
        if len(ring) < RING_POINTS:
            continue
        if appearance.kind != "building":
            areas.append(Area(appearance.kind, ring[:-1]))
        elif is_inside:
            built.append(
                (appearance, ring[:-1], tuple(hole[:-1] for hole, _ in holes if len(hole) >= RING_POINTS))
            )
    heights = heights_among_neighbours([each[0] for each in built], [each[1] for each in built])
    buildings = (
        Building(outline, height, appearance.base, courtyards, *appearance.look)
        for (appearance, outline, courtyards), height in zip(built, heights, strict=True)
    )
    return stacked(list(buildings)), tuple(areas)


def _polygons(shapes: Sequence[Shape], area: Box) -> Iterator[tuple[Appearance, list[Floats]]]:
    """The rings of each part of each shape. Only a building's have holes."""
    grounds = _valid([shape for shape in shapes if shape.appearance.kind != "building"])
    grounds = shapely.intersection(grounds, shapely.box(*area))
    exteriors = shapely.get_exterior_ring(grounds)
    is_plain = shapely.is_geometry(exteriors) & (shapely.get_num_interior_rings(grounds) == 0)
    cut = zip(grounds, from_geometries(exteriors), is_plain & ~shapely.is_empty(grounds), strict=True)
    for shape in shapes:
        if shape.appearance.kind != "building":
            ground, ring, is_whole = next(cut)
            rings = (
                [ring] if is_whole else from_geometries([each.exterior for each in _without_holes(ground)])
            )
            yield from ((shape.appearance, [ring]) for ring in rings)
        elif len(shape.rings) == 1:
            yield shape.appearance, shape.rings
        else:
            for part in shapely.get_parts(_valid([shape])):
                if isinstance(part, shapely.Polygon) and not part.is_empty:
                    yield shape.appearance, from_geometries(shapely.get_rings(part))


def _valid(shapes: Sequence[Shape]) -> Any:
    if not shapes:
        return np.empty(0, object)
    points, owners = flatten([ring for shape in shapes for ring in shape.rings])
    shape_of = np.repeat(np.arange(len(shapes)), [len(shape.rings) for shape in shapes])
    polygons = shapely.polygons(shapely.linearrings(points, indices=owners), indices=shape_of)
    return shapely.make_valid(polygons, method="structure")


def _without_holes(geometry: Any) -> Iterator[Any]:
    """Cuts polygons through their holes until none is left, so that islands stay open."""
    for part in shapely.get_parts(geometry):
        if not isinstance(part, shapely.Polygon) or part.is_empty:
            continue
        if not part.interiors:
            yield part
            continue
        west, south, east, north = part.bounds
        middles = sorted((hole.bounds[0] + hole.bounds[2]) / 2 for hole in part.interiors)
        cut = middles[len(middles) // 2]
        for half in (shapely.box(west, south, cut, north), shapely.box(cut, south, east, north)):
            yield from _without_holes(shapely.intersection(part, half))


def sea(coast: Sequence[Floats], area: Box) -> list[Shape]:
    """The sea in an area: the parts that lie to the right of the coastline."""
    pieces = [piece for _, piece in clip(_extended(coast, area), area)]
    if not pieces:
        return []
    edges = shapely.union_all([*to_geometries(pieces), shapely.box(*area).exterior])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    points, owners = without_repeats(*flatten(pieces))
    first = segment_starts(owners)
    middles, along = (points[first] + points[first + 1]) / 2, points[first + 1] - points[first]
    right = along[:, ::-1] * (1, -1) * (_SHORE_PROBE / np.hypot(*along.T))[:, None]
    wet, dry = (
        np.bincount(shapely.STRtree(shapely.points(probes)).query(faces, "contains")[0], None, len(faces))
        for probes in (middles + right, middles - right)
    )
    # Where the coastline has a gap, land and sea are one face, with probes of both kinds.
    seas = faces[(wet > 0) & (dry < wet * _STRAY_PROBES)]
    return [Shape(Appearance("water"), from_geometries(shapely.get_rings(face))) for face in seas]


def _extended(coast: Sequence[Floats], area: Box) -> list[Floats]:
    """The coastline with its loose ends, where an extract cut it, run on past the nearest edge."""
    if not coast:
        return []
    chains = shapely.line_merge(shapely.multilinestrings(to_geometries(coast)), directed=True)
    size = np.subtract(area[2:], area[:2])

    def beyond(end: Floats) -> Floats:
        side = int(np.argmin(np.abs(np.tile(end, 2) - area)))
        return end + size * np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])[side] * area.holds(end)

    return [
        chain if (chain[0] == chain[-1]).all() else np.vstack([beyond(chain[0]), chain, beyond(chain[-1])])
        for chain in from_geometries(shapely.get_parts(chains))
    ]
