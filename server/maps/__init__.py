"""Map data to networks. Names load on first use, so asking `is_map` of a scene costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lanelife.server.maps.formats import is_map

if TYPE_CHECKING:
    from lanelife.server.maps.baking import bake, bake_map
    from lanelife.server.maps.heights.lifting import with_ground
    from lanelife.server.maps.options import BakeOptions, Box
    from lanelife.server.maps.projection import Projection

__all__ = ["BakeOptions", "Box", "Projection", "bake", "bake_map", "is_map", "with_ground"]
_HOMES = {
    "BakeOptions": "options",
    "Box": "options",
    "Projection": "projection",
    "bake": "baking",
    "bake_map": "baking",
    "with_ground": "heights.lifting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
