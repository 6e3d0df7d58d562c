"""The pieces that proxies and models are made of. An agent faces +Z, with its left at +X."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from lanelife.clients.meshes.primitives import Array, box, faces, lathe

Parts = Iterator[Array]
Span = tuple[float, float]


class Finish(IntEnum):
    """How the shader colours a part."""

    PLAIN = 0
    PAINT = 1  # times the agent's colour
    GLASS = 2
    LAMP = 3
    BRAKE = 4
    LEFT = 5
    RIGHT = 6
    SKIN = 7  # these two vary from agent to agent
    CLOTH = 8
    SALOON = 9  # glass that is lit from inside at night


class Lamps(IntEnum):
    """Which of an agent's lamps are on after dark."""

    ALL = 0
    TAIL = 1  # a trailer's, or those of a train's later cars
    NONE = 2


class Motion(IntEnum):
    """How the shader animates a part."""

    NONE = 0
    WHEEL = 1
    STEERED = 2
    ROTOR_X = 3
    ROTOR_Y = 4
    ROTOR_Z = 5
    GEAR = 6
    LIMB = 7


WHITE = 0xFFFFFF
CREAM = 0xECECE6
GREY = 0x9A9EA2
TRIM = 0x2A2C30
TYRE = 0x18181A
WINDOW = 0x1E2A34
SHADE = 0x202226
HEADLAMP, TAIL_LAMP, INDICATOR = 0xFFF6DC, 0xFF1810, 0xFFA010
LAMP_DEPTH = 0.05  # m that a lamp stands proud


def part(
    corners: Array,
    color: ArrayLike,
    finish: Finish = Finish.PLAIN,
    motion: Motion = Motion.NONE,
    pivot: ArrayLike = 0,
) -> Array:
    """The vertices of one part of an agent.

    `pivot` is x, y, z, and then a wheel's radius or a limb's swing.
    """
    return faces(corners, color, (finish, motion), pivot)


def painted(corners: Array) -> Array:
    return part(corners, WHITE, Finish.PAINT)


def glazed(corners: Array) -> Array:
    return part(corners, WINDOW, Finish.GLASS)


def about(middle: float, half: float) -> Span:
    return middle - half, middle + half


def mirrored(corners: Array) -> Array:
    """A piece and its twin on the other side."""
    return np.concatenate([corners, (corners * [-1, 1, 1])[:, ::-1]])


def level(y: float, half_width: float, z: Span) -> list[tuple[float, float, float]]:
    return [(-half_width, y, z[0]), (half_width, y, z[0]), (half_width, y, z[1]), (-half_width, y, z[1])]


def section(z: float, half_width: float, y: Span, bevel: float) -> list[tuple[float, float, float]]:
    """A cross-section with its upper corners cut off."""
    side = [(half_width, y[0]), (half_width, y[1] - bevel), (half_width - bevel, y[1])]
    return [(x, at, z) for x, at in side] + [(-x, at, z) for x, at in reversed(side)]


def contact_shadow(length: float, width: float) -> Array:
    """A dark patch under a vehicle, which keeps it on the road where there is no shadow map."""
    return part(np.array([level(0.04, width * 0.47, about(0, length * 0.47))[::-1]]), SHADE)


def wheels(
    axles: Sequence[float],
    offsets: Sequence[float],
    radius: float,
    half_width: float = 0.11,
    *,
    steers: bool = True,
) -> Parts:
    """A wheel at each offset on each axle. The first axle steers."""
    for z in axles:
        for x in offsets:
            motion, hub = Motion.STEERED if steers and z == axles[0] else Motion.WHEEL, (x, radius, z)
            for color, size, proud, sides in ((TYRE, 1.0, 0.0, 10), (GREY, 0.62, 0.015, 5)):
                profile = [(at, radius * size) for at in about(0, half_width + proud)]
                yield part(lathe(0, hub, profile, sides), color, Finish.PLAIN, motion, (*hub, radius))


def lamps(length: float, half_width: float, y: Span, *, fine: bool, head: bool = True) -> Parts:
    front, rear = about(length / 2 - 0.1, 0.1 + LAMP_DEPTH), about(0.1 - length / 2, 0.1 + LAMP_DEPTH)
    inner, corner = (half_width * 0.45, half_width * 0.82), (half_width * 0.82, half_width + 0.03)
    for span, color, finish, face in (
        (front, HEADLAMP, Finish.LAMP, -1),
        (rear, TAIL_LAMP, Finish.BRAKE, -2),
    )[not head :]:
        yield part(mirrored(box(inner, y, span) if fine else box(inner, y, span)[[face]]), color, finish)
        if fine:
            yield part(box(corner, y, span), INDICATOR, Finish.LEFT)
            yield part(box((-corner[0], -corner[1]), y, span), INDICATOR, Finish.RIGHT)
