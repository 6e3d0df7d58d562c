"""The proxies of props: a traffic cone, and a barrier that stands across its heading."""

import numpy as np

from lanelife.clients.meshes.agents.parts import (
    CREAM,
    GREY,
    TRIM,
    Finish,
    Parts,
    about,
    mirrored,
    painted,
    part,
)
from lanelife.clients.meshes.primitives import box, lathe

STRIPES = 5
BEACON = 0xFFB020


def cone(length: float, width: float, height: float, fine: bool) -> Parts:
    foot = height * 0.05
    yield part(box(about(0, width / 2), (0, foot), about(0, length / 2)), TRIM)
    for band, shares in enumerate(((0, 0.4), (0.4, 0.65), (0.65, 1))):
        profile = [(foot + (height - foot) * at, width * (0.38 - 0.32 * at)) for at in shares]
        ring = lathe(1, (0, 0, 0), profile, 10 if fine else 5)
        yield part(ring, CREAM) if band == 1 else painted(ring)


def barrier(length: float, width: float, height: float, fine: bool) -> Parts:
    post, edges = width * 0.42, np.linspace(-width / 2, width / 2, STRIPES + 1).tolist()
    yield part(mirrored(box(about(post, 0.06), (0, 0.08), about(0, length / 2))), TRIM)
    yield part(mirrored(box(about(post, 0.03), (0.08, height * 0.9), about(0, 0.025))), GREY)
    for row, middle in enumerate((0.76, 0.4)):
        for stripe in range(STRIPES):
            board = box(
                (edges[stripe], edges[stripe + 1]), about(height * middle, height * 0.11), about(0, 0.04)
            )
            yield part(board, CREAM) if (stripe + row) % 2 else painted(board)
    if fine:
        yield part(
            mirrored(box(about(post, 0.06), (height * 0.9, height), about(0, 0.04))), BEACON, Finish.LAMP
        )
