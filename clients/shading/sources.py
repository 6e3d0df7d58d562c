"""The shaders' text, and the constants and the uniform block that they share with Python."""

from enum import IntEnum, IntFlag
from functools import cache
from importlib.resources import files

import numpy as np

from lanelife.clients.meshes.agents.lights import Shine
from lanelife.clients.meshes.agents.parts import Finish, Lamps, Motion
from lanelife.clients.meshes.primitives import Array, rgb
from lanelife.clients.meshes.scenery.buildings import (
    BAY,
    DOOR_FRAME,
    DOOR_HEIGHT,
    DOOR_WIDTH,
    LOWEST_SILL,
    SILL_STEP,
    STOREY,
)
from lanelife.clients.meshes.scenery.land import FEATHER
from lanelife.clients.meshes.scenery.roads import GAUGE, RAIL_WIDTH, Style
from lanelife.clients.meshes.scenery.roofs import TOWER
from lanelife.clients.play import heat
from lanelife.clients.protocol.chunks import Line
from lanelife.clients.protocol.records import Show
from lanelife.clients.shading.font import GLYPHS
from lanelife.clients.shading.tuning import NOISE_SIDE

# The uniform block of common.glsl.
FRAME = np.dtype(
    [(name, "f4", (4, 4)) for name in ("projection", "to_shadow", "to_ray")]
    + [
        ("eye", "f4", 3),
        ("time", "f4"),
        ("focus", "f4", 2),
        ("reach", "f4"),
        ("haze", "f4"),
        ("cover_corner", "f4", 2),
    ]
    + [(name, "f4") for name in ("cover_scale", "shadow_texel", "thermal", "spotlight", "screen_point")]
    + [("tick", "i4"), ("plain", "f4"), ("rain", "f4"), ("fog", "f4"), ("padding", "f4")]
    + [("light", "f4", 24), ("beam_from", "f4", 4), ("beam_ahead", "f4", 4)]
)
_ENUMS: tuple[type[IntEnum] | type[IntFlag], ...] = (Line, Show, Finish, Motion, Style, Lamps, Shine)


def _vec3(values: Array) -> str:
    return "vec3({:.4f}, {:.4f}, {:.4f})".format(*values)


CONSTANTS = {
    **{
        f"{kind.__name__.upper()}_{name}": int(value)
        for kind in _ENUMS
        for name, value in kind.__members__.items()
    },
    "FONT": f"int[]({', '.join(map(str, GLYPHS))})",
    "BAY": BAY,
    "STOREY": STOREY,
    "DOOR_HALF": f"vec2({DOOR_WIDTH / 2}, {DOOR_HEIGHT / 2})",
    "DOOR_FRAME": DOOR_FRAME,
    "LOWEST_SILL": LOWEST_SILL,
    "SILL_STEP": SILL_STEP,
    "NOISE_SIDE": float(NOISE_SIDE),
    "HEAT_SCALE": f"vec3[]({', '.join(_vec3(color / 255) for color in rgb(heat.SCALE))})",
    "CRITICAL_HEAT": heat.CRITICAL,
    "TABLE_WIDTH": heat.TABLE_WIDTH,
    "GAUGE": GAUGE,
    "RAIL_WIDTH": RAIL_WIDTH,
    "TOWER": TOWER,
    "FEATHER": FEATHER,
}


@cache
def shader_sources() -> dict[str, str]:
    """The text of each file of GLSL, by name. It must compile as version 330 core and as 300 es."""
    folder = files(__package__) / "shaders"
    return {each.name.removesuffix(".glsl"): each.read_text(encoding="utf-8") for each in folder.iterdir()}
