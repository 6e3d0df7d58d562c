"""Reads where cars park along a street, in OSM's present scheme and in the older `parking:lane` one."""

from lanelife.server.baking.tags.values import NO, YES, TagReader

_ORIENTATIONS = {
    "parallel": "parallel",
    "inline": "parallel",
    "marked": "parallel",
    "diagonal": "diagonal",
    "perpendicular": "perpendicular",
    "orthogonal": "perpendicular",
}
_POSITIONS = YES | {"lane", "street_side", "on_kerb", "half_on_kerb", "shoulder"}
_FORBIDDEN = NO | {"no_parking", "no_stopping", "no_standing", "fire_lane", "loading_only", "loading"}
_ELSEWHERE = frozenset({"none", "separate", "drawn_separately"})  # a car park of its own, if any
_TEMPLATES = (
    "parking:{}",
    "parking:{}:orientation",
    "parking:{}:restriction",
    "parking:lane:{}",
    "parking:condition:{}",
    "parking:condition:{}:default",
)

KEYS = frozenset(template.format(side) for template in _TEMPLATES for side in ("left", "right", "both"))


def read_parking(tags: TagReader, backwards: bool) -> dict[str, str | None]:
    """A way's `parking_left` and `parking_right`. The tags' sides look along the line as it was drawn."""
    left, right = (_side(tags, side) for side in (("right", "left") if backwards else ("left", "right")))
    return {"parking_left": left, "parking_right": right}


def _side(tags: TagReader, side: str) -> str | None:
    position, orientation, restriction, lane, condition, otherwise = (
        tags.first_word(template.format(side), template.format("both")) for template in _TEMPLATES
    )
    # A ban with a default beside it holds only at some hours.
    if {position or lane, restriction, otherwise or condition} & _FORBIDDEN or (
        position or lane
    ) in _ELSEWHERE:
        return "no"
    if position in _POSITIONS or lane in YES:
        return _ORIENTATIONS.get(orientation, "parallel")
    return _ORIENTATIONS.get(orientation or lane or position)
