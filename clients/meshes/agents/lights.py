"""Builds what shines on a vehicle, from its proxy: its lamps' glow, its beam, and its line's signs."""

from enum import IntEnum

import numpy as np

from lanelife.clients.meshes.agents.parts import HEADLAMP, TAIL_LAMP, Finish
from lanelife.clients.meshes.primitives import SQUARE, Array, faces, joined, rgb, sprites

BEAM_LENGTH, BEAM_HALF_WIDTH, BEAM_LIFT = 26.0, 5.5, 0.08  # m
FAN = np.array([(-0.16, -1), (0.16, -1), (0.83, 0.6), (-0.83, 0.6)])  # the part of that which is lit
SIGN_HALF = np.array([0.6, 0.24])  # m across and up
PROUD = 0.04  # m from the body
QUAD = 6  # vertices


class Shine(IntEnum):
    """What a quad of a vehicle's lights is."""

    HEAD = 0
    TAIL = 1
    BEAM = 2


def lights(coarse: Array) -> Array:
    """A sprite at each lamp of a coarse proxy, and a beam on the road. Most that are no vehicle have none."""
    heads, tails = (
        coarse["position"][
            (coarse["uv"][:, 0] == finish) & (coarse["color"][:, :3] == rgb(color)).all(axis=1)
        ]
        .reshape(-1, QUAD, 3)
        .mean(axis=1)
        for finish, color in ((Finish.LAMP, HEADLAMP), (Finish.BRAKE, TAIL_LAMP))
    )
    parts = [
        sprites(heads, HEADLAMP, (Shine.HEAD, 0, 0, 0)),
        sprites(tails, TAIL_LAMP, (Shine.TAIL, 0, 0, 0)),
    ]
    if len(heads):
        flat = FAN * [BEAM_HALF_WIDTH, BEAM_LENGTH / 2] + [0, heads[0, 2] + BEAM_LENGTH / 2]
        parts.append(faces([np.insert(flat, 1, BEAM_LIFT, axis=1)], HEADLAMP, FAN, (Shine.BEAM, 0, 0, 0)))
    return joined(parts)


def signs(coarse: Array) -> Array:
    """A board on each side of a proxy that has passengers' windows, along their top. Others have none."""
    windows = coarse["position"][coarse["uv"][:, 0] == Finish.SALOON]
    if not len(windows):
        return joined([])
    half, top, end = windows.max(axis=0) + PROUD
    across, up = (SQUARE * SIGN_HALF + [0, top - PROUD - SIGN_HALF[1]]).T
    boards = [np.c_[across * side, up, np.full(4, end * side)] for side in (-1, 1)]
    boards += [np.c_[np.full(4, (half + PROUD) * side), up, end * 0.55 - across * side] for side in (-1, 1)]
    return faces(boards, 0, SQUARE)
