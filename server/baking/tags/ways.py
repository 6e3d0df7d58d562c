"""Interprets a line's tags: whether it carries traffic, and the fields of the ways that it becomes."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from attrs import field, frozen

from lanelife.kernel.documents.network import WayClass
from lanelife.server.baking.tags import access, lanes, parking, speeds
from lanelife.server.baking.tags.access import BUSWAYS, FOOT, SIDES, Traffic, allows, allows_buses
from lanelife.server.baking.tags.unused import unused_notes
from lanelife.server.baking.tags.values import NO, YES, TagReader, Tags, count, metres

_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")
_ROADS = frozenset(
    {*_LINKED, *(f"{road}_link" for road in _LINKED)}
    | {"unclassified", "residential", "living_street", "service", "road", *BUSWAYS}
)
_PATHS = frozenset({"footway", "path", "pedestrian", "steps", "cycleway"})
_RAILS = frozenset({"rail", "light_rail", "subway", "tram", "monorail", "narrow_gauge"})
_SIDE_ROADS = frozenset(
    {"parking_aisle", "parking", "driveway", "drive-through", "emergency_access", "slipway"}
)
_SIDE_TRACKS = frozenset({"siding", "yard", "spur"})
_NOT_TUNNELS = frozenset({"building_passage", "passage", "avalanche_protector", "covered"})
_ONEWAY_BY_DEFAULT = frozenset({"motorway", "motorway_link"})
_ALLOWED = YES | {"designated", "permissive"}
_STREETS = frozenset({*_LINKED[2:], "unclassified", "residential", "living_street", "road"})  # with sidewalks
_RINGS = frozenset({"roundabout", "circular"})
_NO_SIDEWALK = NO | {"none", "separate"}
_SIDEWALKS = {(True, True): "both", (True, False): "left", (False, True): "right", (False, False): "no"}

_MAX_LAYER = 5
_WIDTHS = {"road": (2.0, 80.0), "path": (0.5, 30.0), "water": (1.0, 5000.0)}
_WIDEST_CHANNEL = 80.0
_NAVIGABLE_WIDTH = 20.0

# All that the rules below read. Lines that agree on these share one answer.
_KEYS = frozenset(
    {"highway", "railway", "waterway", "route", "aeroway", "footway", "cycleway", "path", "service"}
    | {"area", "indoor", "disused", "abandoned", "intermittent", "junction", "bridge", "tunnel", "layer"}
    | {"boat", "motorboat", "ship", "CEMT", "cemt"}
    | {"railway:preferred_direction", "width", "motorroad"}
    | {"sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right"}
    | access.KEYS
    | lanes.KEYS
    | parking.KEYS
    | speeds.KEYS
)
_READ_ON_ROADS = _KEYS - {"cycleway"}


@frozen(eq=False, slots=False)
class Style:
    """A way's fields apart from its id, name and points."""

    fields: dict[str, Any]
    backwards: bool = False  # traffic runs against the order of the points
    on_the_left: dict[str, Any] = field(factory=dict)  # the fields that differ where traffic keeps left

    @cached_property
    def way_class(self) -> WayClass:
        return self.fields["way_class"]

    @cached_property
    def is_for_buses(self) -> bool:
        return self.fields.get("buses") == "only"


class ParsedWay(NamedTuple):
    """What a line's tags say, with notes on why it was skipped or what was repaired."""

    styles: tuple[Style, ...]  # two where one line is both a street and a tram track
    notes: tuple[str, ...]


def read_way(tags: Tags) -> ParsedWay:
    keys, unused = _sorted_out(tuple(tags))
    return _read(keys, tuple(map(tags.__getitem__, keys)), unused)


@lru_cache(maxsize=1 << 14)
def _sorted_out(keys: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys that are read, and notes on the others that bear on traffic."""
    return tuple(sorted(_KEYS.intersection(keys))), unused_notes(
        key for key in keys if key not in _READ_ON_ROADS
    )


@lru_cache(maxsize=1 << 14)
def _read(keys: tuple[str, ...], values: tuple[str, ...], unused: tuple[str, ...]) -> ParsedWay:
    styles, notes = _parse(keys, values)
    return ParsedWay(styles, notes + unused if styles and styles[0].way_class in ("road", "rail") else notes)


@lru_cache(maxsize=1 << 14)
def _parse(keys: tuple[str, ...], values: tuple[str, ...]) -> ParsedWay:
    tags = TagReader(dict(zip(keys, values, strict=True)))
    styles, skipped = [], []
    for way_class, subclass in _uses(tags):
        if reason := _reason_to_skip(tags, way_class):
            skipped.append(f"skipped {reason}")
        else:
            styles.append(_style(tags, way_class, subclass))
    if not styles and not skipped and tags.first_word("highway", "railway"):
        skipped.append("skipped other kinds (tracks, platforms, building sites)")
    return ParsedWay(tuple(styles), tuple(tags.oddities if styles else skipped))


def _uses(tags: TagReader) -> list[tuple[str, str]]:
    highway, railway = tags.word("highway"), tags.word("railway")
    uses = []
    if highway in _ROADS:
        uses.append(("road", highway))
    elif highway == "pedestrian" and any(_traffic(tags).buses) and not tags.flag("area"):
        uses.append(("road", "living_street"))
    elif highway in _PATHS and railway != "platform":
        crossing = "crossing" in map(tags.word, ("footway", "cycleway", "path"))
        uses.append(("path", "crossing" if crossing else highway))
    if railway in _RAILS:
        uses.append(("rail", railway))
    if tags.word("route") == "ferry":
        uses.append(("water", "ferry"))
    elif _is_navigable(tags):
        uses.append(("water", tags.word("waterway")))
    if tags.word("aeroway") == "runway":
        uses.append(("air", "runway"))
    return uses


def _is_navigable(tags: TagReader) -> bool:
    waterway = tags.word("waterway")
    if waterway not in {"river", "canal", "tidal_channel"} or tags.flag("intermittent"):
        return waterway == "fairway"
    if boats := tags.first_word("ship", "motorboat", "boat"):
        return boats in _ALLOWED or tags.word("motorboat") in _ALLOWED
    return bool(tags.first_word("CEMT", "cemt")) or (metres(tags.word("width")) or 0) >= _NAVIGABLE_WIDTH


def _reason_to_skip(tags: TagReader, way_class: str) -> str | None:
    if tags.flag("area"):
        return "areas"
    if tags.flag("indoor"):
        return "indoor ways"
    if tags.flag("disused") or tags.flag("abandoned"):
        return "disused ways"
    if way_class == "road" and tags.word("service") in _SIDE_ROADS:
        return "driveways and parking aisles"
    if way_class == "rail" and tags.word("service") in _SIDE_TRACKS:
        return "sidings and yards"
    if way_class == "road" and not any(_traffic(tags).anyone):
        return "roads closed to cars and buses"
    if way_class == "path" and allows(tags, FOOT) is False:
        return "paths closed to walkers"
    return None


def _style(tags: TagReader, way_class: str, subclass: str) -> Style:
    fields: dict[str, Any] = {"way_class": way_class, "subclass": subclass, **_level(tags)}
    if way_class in _WIDTHS and (width := tags.number("width", metres, *_WIDTHS[way_class])):
        fields["width"] = min(width, _WIDEST_CHANNEL)
        if width > _WIDEST_CHANNEL:
            tags.odd("width", f"kept boats to the middle {_WIDEST_CHANNEL:g} m of a greater")
    if way_class == "road":
        return _road_style(tags, fields)
    if way_class != "rail":
        return Style(fields)
    direction = access.direction(tags, ("oneway:tram", "oneway"))
    if direction is None:
        direction = {"forward": 1, "backward": -1}.get(tags.word("railway:preferred_direction"), 0)
    sides = SIDES[direction < 0 :][:1] if direction else SIDES
    return Style(fields | {"oneway": direction != 0} | speeds.read_speeds(tags, sides), direction < 0)


def _traffic(tags: TagReader) -> Traffic:
    return access.read_traffic(
        tags, tags.word("junction") in _RINGS or tags.word("highway") in _ONEWAY_BY_DEFAULT
    )


def _road_style(tags: TagReader, fields: dict[str, Any]) -> Style:
    traffic = _traffic(tags)
    main = traffic.cars if any(traffic.cars) else traffic.buses
    backwards, fields["oneway"] = not main[0], not all(traffic.anyone)
    fields |= speeds.read_speeds(tags, (SIDES[::-1] if backwards else SIDES)[: 2 - fields["oneway"]])
    # The ring of a circular junction has no priority, so it is a one-way street like any other.
    if (junction := tags.word("junction")) in _RINGS:
        fields["roundabout"] = junction == "roundabout"
    if not any(traffic.cars):
        fields["buses"] = "only"
    elif (named := allows_buses(tags)) is not None:
        fields["buses"] = "yes" if named or any(traffic.buses) else "no"
    fields |= lanes.read_lanes(tags, traffic, backwards, left_hand=False)
    fields |= parking.read_parking(tags, backwards)
    fields["sidewalk"] = _sidewalk(tags, backwards, left_hand=False)
    left = {"sidewalk": _sidewalk(tags, backwards, left_hand=True)} if junction == "circular" else {}
    if lanes.may_have_bus_lanes(tags, traffic):
        left |= lanes.read_lanes(tags, traffic, backwards, left_hand=True)
    return Style(fields, backwards, {key: value for key, value in left.items() if value != fields[key]})


def _sidewalk(tags: TagReader, backwards: bool, left_hand: bool) -> str | None:
    """The sides of a road with a sidewalk that is not mapped apart. None leaves it to the road's class."""
    whole = tags.word("sidewalk")
    sides: list[bool | None] = []
    for side, other in (("left", "right"), ("right", "left")):
        word = tags.first_word(f"sidewalk:{side}", "sidewalk:both") or whole
        sides.append(None if not word else word not in _NO_SIDEWALK and word != other)
    sides = sides[::-1] if backwards else sides
    if tags.word("foot") in access.CLOSED:
        return "no"
    is_street = tags.word("highway") in _STREETS | {"pedestrian"}
    if sides != [None, None]:
        left, right = (is_street if side is None else side for side in sides)
        return _SIDEWALKS[left, right]
    is_for_motors = tags.flag("motorroad") or tags.word("highway") in BUSWAYS
    if tags.word("foot") == "use_sidepath" or (is_for_motors and not tags.word("foot")):
        return "no"
    if tags.word("junction") == "circular" and is_street:
        return "left" if left_hand else "right"  # nobody walks round the island
    return None


def _level(tags: TagReader) -> dict[str, Any]:
    bridge = tags.flag("bridge")
    tunnel = tags.flag("tunnel") and tags.word("tunnel") not in _NOT_TUNNELS
    if bridge and tunnel:
        tags.odd("tunnel", "ignored, on a bridge,")
        tunnel = False
    layer = tags.number("layer", count, -_MAX_LAYER, _MAX_LAYER)
    return {"bridge": bridge, "tunnel": tunnel, "layer": bridge - tunnel if layer is None else layer}
