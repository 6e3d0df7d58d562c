"""The meshes that every world has: the sky, the plain, a level crossing's boom, a glow and rain."""

import numpy as np

from lanelife.clients.meshes.agents.parts import WHITE, part
from lanelife.clients.meshes.primitives import Array, box, faces, joined, sprites
from lanelife.clients.meshes.scenery.terrain import plain

RED, STRIPES, STRIPE, THICKNESS = 0xC8281E, 5, 0.75, 0.06  # m
RAINDROPS = 5000


def sky() -> Array:
    return faces([[(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]], 0)


def boom() -> Array:
    across = (-THICKNESS, THICKNESS)
    return joined(
        part(box(across, across, (at * STRIPE, (at + 1) * STRIPE)), (RED, WHITE)[at % 2])
        for at in range(STRIPES)
    )


def glow() -> Array:
    return sprites(np.zeros((1, 3)), 0)


def rain() -> Array:
    drops = np.random.default_rng(0).random((RAINDROPS, 4))
    return sprites(drops[:, :3], 0, drops[:, None, 3:])


FIXTURES = {"sky": sky, "plain": plain, "boom": boom, "glow": glow, "rain": rain}
