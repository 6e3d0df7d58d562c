"""Interprets speed limits: by direction, with their units, and as the zones that the law gives a limit."""

import re
from typing import Any

from lanelife.server.baking.tags.access import SIDES
from lanelife.server.baking.tags.values import TagReader, quantity

_KMH = 1 / 3.6
_UNITS = {"": _KMH, "km/h": _KMH, "kmh": _KMH, "kph": _KMH, "mph": 0.44704, "knots": 0.514444}
_LIMITS = (1.0, 100.0)
_ZONE_KEYS = ("zone:maxspeed", "maxspeed:type", "source:maxspeed", "zone:traffic")
KEYS = frozenset({*_ZONE_KEYS, *("maxspeed" + side for side in ("", *SIDES))})

_ZONE = re.compile(r"(?:([a-z]{2})(-[a-z]+)?:)?(?:(?:zone:?)?(\d{1,3})|([a-z_]+))", re.ASCII)
_IN_MPH = frozenset({"gb", "uk", "us"})
# An unlimited road is driven at its advisory speed.
_USUAL_ZONES = {
    **{"none": "130", "walk": "7", "living_street": "10", "bicycle_road": "30", "urban": "50", "rural": "90"},
    **{"trunk": "100", "expressway": "110", "motorway": "120", "national": "60 mph"},
    **{"nsl_restricted": "30 mph", "nsl_single": "60 mph", "nsl_dual": "70 mph"},
}
_COUNTRIES_BY_LIMIT = {
    "living_street": {"7": "at de", "15": "nl", "20": "be ch cz es fi fr lv pl pt ru ua"},
    "urban": {"30": "be-bru", "40": "ar ph", "60": "by ru za", "30 mph": "gb uk"},
    "rural": {"70": "be-bru be-vlg se", "80": "ch dk fi fr nl no ph", "100": "at de za", "60 mph": "gb uk"},
    "motorway": {
        **{"110": "by no ru se", "130": "at cz de dk fr hu it lt nl ro sk ua", "140": "bg pl"},
        "70 mph": "gb uk",
    },
}
_NATIONAL_ZONES = {
    (country, zone): limit
    for zone, limits in _COUNTRIES_BY_LIMIT.items()
    for limit, countries in limits.items()
    for country in countries.split()
}


def metres_per_second(text: str) -> float | None:
    """Reads a speed such as `50`, `30 mph`, `de:rural` or `de:zone30`."""
    if found := _ZONE.fullmatch(text):
        country, region, number, zone = found.groups("")
        national = _NATIONAL_ZONES.get((country + region, zone)) or _NATIONAL_ZONES.get((country, zone))
        text = number + " mph" * (country in _IN_MPH) if number else national or _USUAL_ZONES.get(zone, "")
    return quantity(text, _UNITS)


def read_speeds(tags: TagReader, sides: tuple[str, ...]) -> dict[str, Any]:
    """A way's speed fields. `sides` are the tags' names for its forward direction, and any backward one."""
    both = tags.number("maxspeed", metres_per_second, *_LIMITS) or _zone_limit(tags)
    speeds = [tags.number("maxspeed" + side, metres_per_second, *_LIMITS) or both for side in sides]
    if len(set(speeds)) == 1:
        return {"speed": speeds[0]}
    forward, backward = (None if speed == both else speed for speed in speeds)
    return {"speed": both, "speed_forward": forward, "speed_backward": backward}


def _zone_limit(tags: TagReader) -> float | None:
    """The limit of the zone that a way is said to lie in. These keys also hold sources, such as `sign`."""
    words = (word for key in _ZONE_KEYS if ":" in (word := tags.word(key)) or key == "zone:maxspeed")
    return next(
        (speed for speed in map(metres_per_second, words) if speed and _LIMITS[0] <= speed <= _LIMITS[1]),
        None,
    )
