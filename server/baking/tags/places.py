"""Interprets the tags of points, buildings and areas."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

from lanelife.server.baking.tags.controls import CONTROL_STEMS, CONTROL_TAGS, Controls, read_controls
from lanelife.server.baking.tags.looks import STOREY, Look, read_look
from lanelife.server.baking.tags.values import TagReader, Tags, count, metres, plain_number

STATION_TAGS = {
    ("railway", "stop"): "rail_stop",
    ("railway", "tram_stop"): "tram_stop",
    ("railway", "station"): "rail_station",
    ("railway", "halt"): "rail_station",
    ("highway", "bus_stop"): "bus",
    ("amenity", "ferry_terminal"): "ferry",
}
PLACE_TAGS = (*CONTROL_TAGS, *STATION_TAGS)
_PLACE_STEMS = CONTROL_STEMS | {key for key, _ in STATION_TAGS} | {"disused"}
AIRFIELD = "airfield"  # a place that only tiles have, which may lack its runways
AreaKind = Literal["water", "green", "square", "parking"]
AREA_TAGS: dict[tuple[str, str], AreaKind] = {
    ("natural", "water"): "water",
    ("waterway", "riverbank"): "water",
    ("waterway", "dock"): "water",
    ("landuse", "reservoir"): "water",
    ("landuse", "basin"): "water",
    **{("natural", kind): "green" for kind in ("wood", "scrub", "grassland", "heath")},
    **{("leisure", kind): "green" for kind in ("park", "garden", "pitch", "golf_course")},
    **{("landuse", kind): "green" for kind in ("grass", "forest", "meadow", "cemetery", "village_green")},
    **{("landuse", kind): "green" for kind in ("recreation_ground", "orchard", "vineyard", "allotments")},
    ("place", "square"): "square",
    ("amenity", "marketplace"): "square",
    ("amenity", "bus_station"): "square",
    ("amenity", "parking"): "parking",
}
SCENERY_KEYS = frozenset({"building", "area", *(key for key, _ in AREA_TAGS)})
_WALKED = frozenset({"pedestrian", "footway"})
_IN_THE_OPEN = frozenset({"", "surface", "street_side", "lane", "layby", "yes"})  # values of `parking`

_DEFAULT_HEIGHT = 9.0
_LOW_BUILDINGS = frozenset({"garage", "garages", "shed", "hut", "kiosk", "carport", "service", "cabin"})
_HOUSES = frozenset({"house", "detached", "semidetached_house", "bungalow", "terrace"})
_TALLEST = 1000.0
_MOST_STOREYS = 200
_MOST_ROOF = 0.9  # of a building's height


class Appearance(NamedTuple):
    """What a shape is drawn as. A building's `height` counts from its `base`."""

    kind: Literal["building"] | AreaKind
    height: float = 0.0
    base: float = 0.0
    look: Look = Look()
    height_from: Literal["map", "kind", "default"] = "map"  # its neighbours' replaces a default


def read_place(tags: Tags) -> Controls:
    """All that a point is to traffic: a light, a sign, a barrier or a stop, or several of them."""
    return _read_place(tuple([item for item in tags.items() if item[0].partition(":")[0] in _PLACE_STEMS]))


@lru_cache(maxsize=1 << 10)
def _read_place(items: tuple[tuple[str, str], ...]) -> Controls:
    reader = TagReader(dict(items))
    if reader.flag("disused"):
        return Controls((), None, ())
    controls = read_controls(reader)
    stations = [kind for (key, value), kind in STATION_TAGS.items() if reader.word(key) == value]
    return controls._replace(kinds=(*controls.kinds, *stations[:1]))


class ParsedScenery(NamedTuple):
    """What a shape's tags say, with notes on those that were repaired or ignored."""

    appearance: Appearance | None  # None for what is not drawn
    notes: tuple[str, ...] = ()


def read_scenery(tags: Tags) -> ParsedScenery:
    reader = TagReader(tags)
    appearance = _appearance(reader)
    return ParsedScenery(appearance, tuple(reader.oddities) if appearance else ())


def _appearance(reader: TagReader) -> Appearance | None:
    tags = reader.tags
    if reader.word("location") == "underground" or reader.flag("tunnel"):
        return None
    if "building" in tags and reader.flag("building"):
        return _building(reader)
    kinds = (AREA_TAGS.get((key, reader.word(key))) for key in sorted(SCENERY_KEYS.intersection(tags)))
    is_area = reader.flag("area") or reader.word("type") == "multipolygon"
    kind = next(filter(None, kinds), "square" if is_area and reader.word("highway") in _WALKED else None)
    if kind in ("square", "parking") and not _is_on_the_ground(reader):
        return None
    return kind and Appearance(kind)


def _is_on_the_ground(tags: TagReader) -> bool:
    levels = (count(tags.word(key)) for key in ("layer", "level"))
    return (
        not (any(levels) or tags.flag("indoor") or tags.flag("bridge"))
        and tags.word("parking") in _IN_THE_OPEN
    )


def _building(tags: TagReader) -> Appearance | None:
    kind = tags.word("building")
    if kind == "roof" or (count(tags.word("layer")) or 0) < 0:  # drawn solid, these would wall off streets
        return None
    usual = STOREY if kind in _LOW_BUILDINGS else 2 * STOREY if kind in _HOUSES else _DEFAULT_HEIGHT
    look, mapped = read_look(tags), _height(tags, "height", "building:levels")
    height = mapped or usual
    base = _height(tags, "min_height", "building:min_level")
    if base >= height:
        tags.odd("min_height", "ignored, as it is not below the roof,")
        base = 0.0
    if (
        look.roof_height and look.roof != "flat" and tags.number("height", metres, 0, _TALLEST)
    ):  # which counts the roof
        look = look._replace(roof_height=min(look.roof_height, round((height - base) * _MOST_ROOF, 2)))
        height -= look.roof_height or 0.0
    source: Any = "map" if mapped else "kind" if base or usual != _DEFAULT_HEIGHT else "default"
    return Appearance("building", round(height - base, 2), base, look, source)


def _height(tags: TagReader, metres_key: str, storeys_key: str) -> float:
    exact = tags.number(metres_key, metres, 0, _TALLEST)
    return exact or STOREY * (tags.number(storeys_key, plain_number, 0, _MOST_STOREYS) or 0)
