"""Makes a network's doors from a map's entrances and shops."""

from collections.abc import Sequence

import numpy as np
import shapely

from lanelife.kernel.documents.network import Building, Door, Point, Way
from lanelife.server.baking.geometry.polylines import flatten, to_geometries
from lanelife.server.baking.geometry.projection import Projection
from lanelife.server.baking.tags.doors import DoorKind

_ON_THE_WALL = 1.0  # metres


def make_doors(
    mapped: Sequence[tuple[DoorKind, Point]],
    buildings: Sequence[Building],
    ways: Sequence[Way],
    projection: Projection,
) -> tuple[Door, ...]:
    """The entrances that lie on an outline, and a door for each shop in a building, on its street side."""
    streets = [way.points for way in ways if way.way_class in ("road", "path") and not way.tunnel]
    if not (mapped and buildings and streets):
        return ()
    points = shapely.points(projection.place(np.array([at for _, at in mapped])))
    corners, owners = flatten([building.outline for building in buildings])
    outlines = shapely.linearrings(corners, indices=owners)
    door, building = shapely.STRtree(shapely.polygons(outlines)).query(points, "dwithin", _ON_THE_WALL)
    is_shop = np.array([kind == "shop" for kind, _ in mapped])[door]
    points, outlines = points[door], outlines[building]
    is_on_wall = shapely.dwithin(points, outlines, _ON_THE_WALL)
    if len(inside := np.flatnonzero(is_shop & ~is_on_wall)):
        tree = shapely.STRtree(to_geometries(streets))
        points[inside] = _nearest_on(tree.geometries[tree.nearest(points[inside])], points[inside])
    places = shapely.get_coordinates(_nearest_on(outlines, points)).round(2).tolist()
    kept = np.flatnonzero(is_shop | is_on_wall)
    kept = kept[np.unique(door[kept], return_index=True)[1]].tolist()
    return tuple(dict.fromkeys(Door((places[row][0], places[row][1]), mapped[door[row]][0]) for row in kept))


def _nearest_on(lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    return shapely.get_point(shapely.shortest_line(lines, points), 0)
