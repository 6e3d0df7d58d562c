"""Places markers on the screen and on the minimap. One that is outside goes to the edge, and points."""

import math

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.camera import Frustum


@frozen(eq=False)
class Placed:
    """Where markers are drawn: each spot, whether it is at the edge, and its direction from the middle.

    On the screen, x runs right and y down.
    """

    spots: Array
    is_outside: Array
    towards: Array


def on_screen(
    frustum: Frustum, points: Array, size: tuple[float, float], margin: tuple[float, float]
) -> Placed:
    """Places world points on a screen of this size, at least `margin` from its sides and its ends."""
    clip, half = (points - frustum.eye) @ frustum.matrix[:, :3].T, np.array(size) / 2
    # Not divided by a negative depth, which would mirror what is behind the camera.
    offsets = clip[:, :2] * half * [1, -1] / np.maximum(clip[:, 3:], 1e-6)
    return _within(offsets, half, np.maximum(half - margin, 1), clip[:, 3] <= 0)


def on_minimap(
    points: Array, centre: Array, facing: float, metres: float, side: float, margin: float
) -> Placed:
    """Places world points on a square map that is `metres` across, with `facing` upward."""
    half = np.full(2, side / 2)
    return _within(minimap_offsets(points, centre, facing) * side / metres, half, half - margin, False)


def minimap_offsets(points: Array, centre: Array, facing: float) -> Array:
    """The metres right and down from a map's centre."""
    sin, cos = math.sin(facing), math.cos(facing)
    return (points - centre)[:, ::2] @ np.array([[-cos, -sin], [sin, -cos]])


def _within(offsets: Array, middle: Array, room: Array, is_behind: Array | bool) -> Placed:
    offsets = np.where(offsets.any(axis=1, keepdims=True), offsets, [0, 1e-9])
    overshoot = (abs(offsets) / room).max(axis=1, keepdims=True)
    is_outside = (overshoot[:, 0] > 1) | is_behind
    spots = middle + offsets / np.where(is_outside[:, None], overshoot, 1)
    return Placed(spots, is_outside, offsets / np.linalg.norm(offsets, axis=1, keepdims=True))
