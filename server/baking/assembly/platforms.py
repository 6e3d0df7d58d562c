"""Infers a platform beside each track at a stop, where there is room and the map has no path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely.ops import substring

from lanelife.kernel.documents.network import Building, Station, Way
from lanelife.server.baking.assembly.ways import half_width, unique_ids
from lanelife.server.baking.geometry.polylines import to_geometries, to_polygons

TRACK_REACH = 12.0  # metres from a stop
HALF_LENGTH, SHORTEST = 16.0, 8.0
ASIDE, WALKERS_ROOM = 3.0, 1.45  # from the middle of its track, and from the edge of any road or track
SERVED_WITHIN = 4.0  # a path this near to its middle does as well


def make_platforms(
    stations: Sequence[Station], ways: Sequence[Way], buildings: Sequence[Building]
) -> list[Way]:
    """Paths on which people can wait for a tram or a train that no sidewalk is beside."""
    stops = [station for station in stations if station.kind == "rail"]
    ways = (
        [way for way in ways if way.way_class != "water" and not (way.tunnel or way.bridge)] if stops else []
    )
    if not ways:
        return []
    lines, points = to_geometries([way.points for way in ways]), shapely.points([stop.at for stop in stops])
    houses = shapely.STRtree(to_polygons([building.outline for building in buildings]))
    tree, found = shapely.STRtree(lines), list[tuple[str, Any]]()
    for stop, point in zip(stops, points, strict=True):
        near = np.sort(tree.query(point, "dwithin", TRACK_REACH + HALF_LENGTH + 4 * ASIDE)).tolist()
        driven = [index for index in near if ways[index].way_class != "path"]
        paths = [lines[index] for index in near if ways[index].way_class == "path"]
        tracks = [lines[index] for index in driven if ways[index].way_class == "rail"]
        taken = shapely.buffer(lines[driven], [half_width(ways[index]) + WALKERS_ROOM for index in driven])
        for side in _sides(tracks, point):
            for obstacle in (*taken, *houses.geometries[np.sort(houses.query(side))]):
                side = side.difference(obstacle)
            part = max(shapely.get_parts(side), key=shapely.length, default=side)
            others = [*paths, *(each for _, each in found)]
            if part.length >= SHORTEST and not shapely.dwithin(part.centroid, others, SERVED_WITHIN).any():
                found.append((f"{stop.id}:platform", part))
    ids = unique_ids([name for name, _ in found])
    return [Way("path", shapely.get_coordinates(part).round(2), next(ids), "platform") for _, part in found]


def _sides(tracks: list[Any], stop: Any) -> list[Any]:
    """Lines along both sides of the tracks at a stop."""
    parts = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(tracks)))
    return [
        substring(track, max(along - HALF_LENGTH, 0), along + HALF_LENGTH).offset_curve(aside)
        for track in parts[shapely.dwithin(parts, stop, TRACK_REACH)]
        for along in [track.project(stop)]
        for aside in (ASIDE, -ASIDE)
    ]
