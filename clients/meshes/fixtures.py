"""The meshes that every world has: the sky, the plain, a level crossing's boom and a lamp's glow."""

from lanelife.clients.meshes.agents.parts import WHITE, part
from lanelife.clients.meshes.primitives import Array, box, faces, joined
from lanelife.clients.meshes.scenery.land import plain

RED, STRIPES, STRIPE, THICKNESS = 0xC8281E, 5, 0.75, 0.06  # m
_CORNERS = [(-1, -1), (1, -1), (1, 1), (-1, 1)]


def sky() -> Array:
    return faces([[(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]], 0)


def boom() -> Array:
    across = (-THICKNESS, THICKNESS)
    return joined(
        part(box(across, across, (at * STRIPE, (at + 1) * STRIPE)), (RED, WHITE)[at % 2])
        for at in range(STRIPES)
    )


def glow() -> Array:
    return faces([[(x, y, 0) for x, y in _CORNERS]], 0, _CORNERS)


FIXTURES = {"sky": sky, "plain": plain, "boom": boom, "glow": glow}
