"""Reads GeoJSON whose properties are OpenStreetMap tags, as Overpass, osmium, QGIS and GDAL export it."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyproj

from lanelife.kernel.documents.files import read_json
from lanelife.kernel.errors import InputError
from lanelife.server.baking.features import OSM_CREDIT, TOO_SHORT, Features, Shape
from lanelife.server.baking.geometry.bounds import WORLD, Floats, to_degrees, to_square
from lanelife.server.baking.geometry.projection import EARTH_RADIUS
from lanelife.server.baking.noding import node
from lanelife.server.baking.tags.places import read_scenery
from lanelife.server.baking.tags.values import as_text
from lanelife.server.baking.tags.ways import read_way

_OSM_ID = re.compile(r"(?:way/|node/|[wn])(-?\d+)")
_OTHER_TAG = re.compile(r'"([^"]*)"=>"((?:[^"\\]|\\.)*)"')  # GDAL folds the rarer tags into one string
_DRAWING_TOLERANCE = 0.6  # metres
_DEPTHS = {"Point": 0, "LineString": 1, "Polygon": 2}
_FEWEST_POINTS = {"Point": 1, "LineString": 2, "Polygon": 4}


def read_geojson(paths: Sequence[Path], features: Features, scenery: bool) -> None:
    reader, first = _Reader(features, scenery), len(features.lines)
    for path in paths:
        reader.read(path)
    lines = features.lines[first:]
    if reader.has_osm_ids:
        features.credit(OSM_CREDIT)
    elif lines:
        equator = 2 * math.pi * EARTH_RADIUS * math.cos(math.radians(lines[0].points[0, 1]))
        square = [line._replace(points=to_square(line.points)) for line in lines]
        joined = node(square, _DRAWING_TOLERANCE / equator)
        for source_id in sorted({line.id for line in lines} - {line.id for line in joined}):
            features.notes[TOO_SHORT].append(source_id)
        features.lines[first:] = [line._replace(points=to_degrees(line.points)) for line in joined]


class _Reader:
    def __init__(self, features: Features, scenery: bool) -> None:
        self.has_osm_ids = False  # features with OSM ids kept their shared nodes
        self._features = features
        self._scenery = scenery
        self._seen: set[tuple[Any, ...]] = set()
        self._count = 0

    def read(self, path: Path) -> None:
        data = read_json(path)
        items = data.get("features", [data]) if isinstance(data, dict) else None
        if not isinstance(items, list) or data.get("type") not in ("FeatureCollection", "Feature"):
            raise InputError(f"{path}: not GeoJSON; expected a FeatureCollection with a list of features")
        transformer = _transformer(path, data.get("crs"))
        for index, item in enumerate(items):
            try:
                self._add(item, transformer)
            except InputError as error:
                raise InputError(f"{path}: features[{index}]: {error}") from None
            except (AttributeError, KeyError, TypeError, ValueError, IndexError, OverflowError):
                self._features.notes["skipped malformed features"].append(f"features[{index}]")

    def _add(self, item: dict[str, Any], transformer: Any) -> None:
        tags = _tags(item.get("properties") or {})
        source_id = self._id(item, tags)
        if item["geometry"] is None:
            self._features.notes["skipped features with no geometry"].append(source_id)
        for kind, coordinates in _parts(item["geometry"]):
            if kind == "LineString" and any(any(position[2:]) for position in coordinates):
                self._features.notes["ignored heights in coordinates (see --heights)"].append(source_id)
            rings = [_degrees(ring, transformer) for ring in _nested(coordinates, _DEPTHS[kind])]
            if min(map(len, rings)) < _FEWEST_POINTS[kind]:
                raise ValueError("too few points")
            key = (rings[0].tobytes(), *sorted(tags.items()))
            if key not in self._seen:  # files may overlap, and osmium exports a closed way twice
                self._seen.add(key)
                self._add_part(source_id, tags, kind, rings)

    def _add_part(self, source_id: str, tags: dict[str, str], kind: str, rings: list[Floats]) -> None:
        features, points = self._features, rings[0]
        if kind == "Point":
            features.add_place(source_id, tags, tuple(points[0]), self.has_osm_ids)
            features.add_door(tags, tuple(points[0]))
        elif (
            self._scenery
            and _is_ring(points)
            and (appearance := features.appearance_for(source_id, read_scenery(tags)))
        ):
            features.shapes.append(Shape(appearance, rings))
        else:
            filled = kind == "Polygon" and "junction" not in tags
            styles = features.styles_for(source_id, {"area": "yes", **tags} if filled else tags)
            features.add_line(source_id, tags.get("name"), styles, points)
            if kind == "LineString" and not styles and not read_way(tags).notes:
                features.notes["skipped lines with no tag for traffic, such as highway"].append(source_id)

    def _id(self, item: dict[str, Any], tags: dict[str, str]) -> str:
        self._count += 1
        own = as_text(item["id"]) if item.get("id") is not None else tags.get("id")
        osm_id = tags.get("@id") or tags.get("osm_id")
        typed = _OSM_ID.fullmatch(osm_id or own or "")
        self.has_osm_ids |= bool(osm_id or (typed and "/" in typed[0]))
        return typed[1] if typed and self.has_osm_ids else osm_id or own or f"feature-{self._count}"


def _is_ring(points: Floats) -> bool:
    return len(points) >= _FEWEST_POINTS["Polygon"] and bool((points[0] == points[-1]).all())


def _tags(properties: dict[str, Any]) -> dict[str, str]:
    nested = properties.get("tags")
    pairs = [
        *_OTHER_TAG.findall(str(properties.get("other_tags"))),
        *properties.items(),
        *(nested.items() if isinstance(nested, dict) else ()),
    ]
    return {key.strip().lower(): as_text(value) for key, value in pairs if value not in (None, "")}


def _parts(geometry: dict[str, Any] | None) -> Iterator[tuple[str, Any]]:
    if geometry is None:
        return
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _parts(member)
    elif kind.startswith("Multi"):
        yield from ((kind.removeprefix("Multi"), part) for part in geometry["coordinates"])
    else:
        yield kind, geometry["coordinates"]


def _nested(coordinates: Any, depth: int) -> Any:
    """Any geometry's coordinates as a list of lists of positions."""
    return ([[coordinates]], [coordinates], coordinates)[depth]


def _degrees(positions: Any, transformer: Any) -> Floats:
    points = np.array([(position[0], position[1]) for position in positions], float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("not a number")
    if transformer:
        points = np.column_stack(transformer.transform(*points.T))
    if not (inside := WORLD.holds(points)).all():
        raise InputError(
            f"{points[~inside][0].tolist()} is not [longitude, latitude] in degrees; export it as EPSG:4326"
        )
    return points


def _transformer(path: Path, crs: Any) -> Any:
    if crs is None:
        return None
    try:
        return pyproj.Transformer.from_crs(str(crs["properties"]["name"]), "EPSG:4326", always_xy=True)
    except (pyproj.exceptions.ProjError, KeyError, TypeError):
        raise InputError(f"{path}: crs: not a known coordinate system; export it as EPSG:4326") from None
