"""Interprets the tags of entrances and shops."""

from typing import Literal

from lanelife.server.baking.tags.values import TagReader, Tags

DoorKind = Literal["entrance", "shop"]

DOOR_KEYS = ("entrance", "shop", "amenity")
_NOT_FOR_WALKERS = frozenset({"emergency", "garage", "service"})
_LIKE_SHOPS = frozenset(
    {"cafe", "restaurant", "fast_food", "ice_cream", "bar", "pub", "pharmacy", "bank", "post_office"}
    | {"cinema", "theatre", "library"}
)


def read_door(tags: Tags) -> DoorKind | None:
    reader = TagReader(tags)
    is_shop = reader.flag("shop") and reader.word("shop") != "vacant"
    if is_shop or reader.word("amenity") in _LIKE_SHOPS or reader.word("entrance") == "shop":
        return "shop"
    return "entrance" if reader.flag("entrance") and reader.word("entrance") not in _NOT_FOR_WALKERS else None
