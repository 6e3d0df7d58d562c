"""Interprets the tags that say what a building looks like: its colours, its materials and its roof."""

import re
from functools import lru_cache
from typing import NamedTuple

from PIL import ImageColor

from lanelife.kernel.documents.network import Roof
from lanelife.server.baking.tags.values import TagReader, metres, plain_number

STOREY, HIGHEST_ROOF = 3.0, 100.0
_DARKEST = 32  # of 255. Anything darker would show no shape
_ROOFS: dict[str, Roof] = {
    **dict.fromkeys(("flat", "skillion"), "flat"),
    **dict.fromkeys(("gabled", "pitched", "saltbox", "gambrel", "round"), "gabled"),
    **dict.fromkeys(("hipped", "half-hipped", "half_hipped", "side_hipped"), "hipped"),
    **dict.fromkeys(("mansard", "double_saltbox", "quadruple_saltbox"), "mansard"),
    **dict.fromkeys(("pyramidal", "cone"), "pyramidal"),
    **dict.fromkeys(("dome", "onion"), "dome"),
}
_MATERIALS = {
    **{"brick": "#a5644e", "stone": "#b3aca0", "sandstone": "#d2bc92", "granite": "#9c908a"},
    **{"concrete": "#b8b6b0", "glass": "#8fa8b6", "wood": "#a07e58", "metal": "#8a9096"},
    **{"roof_tiles": "#a85a42", "tile": "#a85a42", "slate": "#565b64", "copper": "#6a9c88"},
    **{"tar_paper": "#55565a", "thatch": "#9c8a62", "grass": "#6e8a4c"},
}
# A mapper's "red" is a red house, and not the screen's brightest red.
_PAINTS = {
    **{"red": "#a8493c", "yellow": "#e6cf8a", "orange": "#dda064", "green": "#6f9a80", "blue": "#7695b8"},
    **{"brown": "#86624c", "black": "#3c3d40", "white": "#efede8", "pink": "#e0b4ae", "maroon": "#7a3a36"},
    **{"grey": "#98999a", "gray": "#98999a"},
}


class Look(NamedTuple):
    """The fields of a Building that are None where the map says nothing."""

    color: str | None = None
    roof: Roof | None = None
    roof_color: str | None = None
    roof_height: float | None = None


def read_look(tags: TagReader) -> Look:
    if not any(key.startswith(("roof:", "building:c", "building:ma", "colo")) for key in tags.tags):
        return Look()
    levels = tags.number("roof:levels", plain_number, 0, HIGHEST_ROOF / STOREY)
    return Look(
        _color(tags, "building:colour", "building:color", "colour")
        or _MATERIALS.get(tags.word("building:material")),
        _ROOFS.get(tags.word("roof:shape")),
        _color(tags, "roof:colour", "roof:color") or _MATERIALS.get(tags.word("roof:material")),
        tags.number("roof:height", metres, 0, HIGHEST_ROOF) or (STOREY * levels if levels else None),
    )


def _color(tags: TagReader, *keys: str) -> str | None:
    key = next(filter(tags.tags.__contains__, keys), "")
    if (text := tags.word(key)) and not _parsed(text):
        tags.odd(key, "ignored an unreadable or impossible")
    return _parsed(text)


@lru_cache(maxsize=1 << 10)
def _parsed(text: str) -> str | None:
    word = re.sub("[ _-]", "", text)
    if re.fullmatch("#?[0-9a-f]{6}|#[0-9a-f]{3}", word):
        word = "#" + word.lstrip("#")
    elif word not in ImageColor.colormap:
        return _MATERIALS.get(word)
    color = ImageColor.getrgb(word)
    return _PAINTS.get("black" if max(color) < _DARKEST else word) or "#{:02x}{:02x}{:02x}".format(*color)
