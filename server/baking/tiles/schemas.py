"""Translates the attributes of Protomaps (old and new) and OpenMapTiles into OpenStreetMap tags."""

from collections.abc import Mapping
from typing import Any

from lanelife.server.baking.tags.places import AIRFIELD, AREA_TAGS, Appearance, ParsedScenery, read_scenery
from lanelife.server.baking.tags.values import TagReader, as_text

LINE_LAYERS = frozenset(
    {"roads", "transportation", "transit", "aeroway", "water", "waterway", "physical_line"}
)
PLACE_LAYERS = frozenset({"pois", "poi"})
SCENERY_LAYERS = frozenset({"buildings", "building", "water", "landuse", "landcover", "natural"})

_KIND = ("kind", "pmap:kind", "class", "highway")
_DETAIL = ("kind_detail", "pmap:kind_detail", "subclass", "highway")
_COPIED = (
    *("lanes", "width", "layer", "service", "indoor", "maxspeed", "junction", "sidewalk"),
    *("access", "foot", "motor_vehicle", "bus", "psv"),
)
_ROAD_KINDS = {
    "highway": "motorway",
    "major_road": "primary",
    "medium_road": "tertiary",
    "minor_road": "residential",
    "minor": "residential",
}
_LINKED = frozenset({"motorway", "trunk", "primary", "secondary", "tertiary"})
_TRACKS = frozenset({"rail", "transit", "tram", "subway", "light_rail", "monorail", "narrow_gauge"})
_PLACES = {
    "station": "rail_station",
    "halt": "rail_station",
    "subway": "rail_station",
    "tram_stop": "tram_stop",
    "bus_stop": "bus",
    "ferry_terminal": "ferry",
    "traffic_signals": "light",
    "stop": "stop",
    "give_way": "yield",
    "mini_roundabout": "mini_roundabout",
    **dict.fromkeys(("bollard", "cycle_barrier", "stile"), "barrier"),
    "aerodrome": AIRFIELD,
}
PLACE_WORDS = frozenset(_PLACES)
_LAND: dict[str, Any] = {value: kind for (_, value), kind in AREA_TAGS.items() if kind != "water"} | {
    "pedestrian": "square"
}
_NO_HEIGHT = "5"  # what OpenMapTiles gives a building that has none
_SMALL_WATER = frozenset({"swimming_pool", "fountain"})


def _reader(attributes: Mapping[str, Any]) -> TagReader:
    return TagReader({key: as_text(value) for key, value in attributes.items()})


def line_tags(layer: str, attributes: Mapping[str, Any]) -> dict[str, str]:
    given = _reader(attributes)
    kind, detail = given.first_word(*_KIND), given.first_word(*_DETAIL)
    tags = {key: given.tags[key] for key in _COPIED if key in given.tags} | _use(layer, kind, detail)
    if tags.get("highway") in _LINKED and any(map(given.flag, ("is_link", "link", "pmap:link", "ramp"))):
        tags["highway"] += "_link"
    level = given.word("pmap:level")
    for span, old_level in (("bridge", "1"), ("tunnel", "-1")):
        if (
            given.flag(f"is_{span}")
            or given.flag(span)
            or given.word("brunnel") == span
            or level == old_level
        ):
            tags[span] = "yes"
    oneway = given.first_word("oneway", "is_oneway")
    if oneway not in ("", "0"):  # OpenMapTiles writes 0 on a motorway that was one-way by default
        tags["oneway"] = oneway
    return tags


def _use(layer: str, kind: str, detail: str) -> dict[str, str]:
    if layer in ("water", "waterway", "physical_line"):
        # Tiles do not say what is navigable, and most of their canals are ditches.
        return {"waterway": "river", "boat": "yes"} if "river" in (kind, detail) else {}
    if "runway" in (kind, detail):
        return {"aeroway": "runway"}
    if "ferry" in (kind, detail):
        return {"route": "ferry"}
    if kind in _TRACKS:
        return {"railway": detail or kind}
    if detail in ("sidewalk", "crossing"):
        return {"highway": "footway", "footway": detail}
    if detail == "cycleway":  # tiles do not say which ones walkers may use
        return {"highway": "cycleway", "foot": "no"}
    return {"highway": detail or _ROAD_KINDS.get(kind, kind)}


def place_kind(attributes: Mapping[str, Any]) -> str | None:
    if attributes.get("class") == "aerialway":
        return None
    return _PLACES.get(
        attributes.get("subclass") or attributes.get("kind") or attributes.get("pmap:kind") or ""
    )


def scenery(layer: str, attributes: Mapping[str, Any]) -> ParsedScenery:
    given = _reader(attributes)
    kind = given.first_word(*_KIND)
    if layer == "water":
        unseen = kind in _SMALL_WATER or given.word("brunnel") == "tunnel"
        return ParsedScenery(None if unseen else Appearance("water"))
    if not layer.startswith("building"):
        return ParsedScenery(Appearance(_LAND[kind]) if kind in _LAND else None)
    if kind == "building_part":
        return ParsedScenery(None)
    heights = {key: given.first_word(key, f"render_{key}") for key in ("height", "min_height")}
    if given.word("render_height") == _NO_HEIGHT:
        del heights["height"]
    return read_scenery(
        {"building": "yes", "layer": given.word("layer"), "colour": given.word("colour"), **heights}
    )
