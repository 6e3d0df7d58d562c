"""The vertex format, and the basic solids that meshes are built from.

A face is anticlockwise when seen from its front.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
UP = np.array([0.0, 1.0, 0.0])

# Each shader gives `uv` and `extra` its own meaning. The colour's fourth byte is a depth layer.
VERTEX = np.dtype(
    [("position", "f4", 3), ("normal", "i1", 4), ("color", "u1", 4), ("uv", "f4", 2), ("extra", "f4", 4)]
)
SQUARE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
_QUAD_CORNERS = [0, 1, 2, 0, 2, 3]


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def forward(heading: ArrayLike) -> Array:
    if isinstance(heading, float):  # the camera asks many times a frame
        return np.array([math.sin(heading), 0.0, math.cos(heading)])
    return np.stack([np.sin(heading), np.zeros_like(heading), np.cos(heading)], axis=-1)


def rightward(ahead: Array) -> Array:
    """The level direction to the right of `ahead`."""
    return unit(np.stack([-ahead[..., 2], np.zeros_like(ahead[..., 0]), ahead[..., 0]], axis=-1))


def places(rows: Array) -> Array:
    """Rows of [x, y, z] from records with those fields."""
    return np.stack([rows["x"], rows["y"], rows["z"]], axis=-1).astype(float)


def rgb(color: ArrayLike) -> Array:
    return (np.asarray(color, np.int64)[..., None] >> [16, 8, 0]) & 0xFF


def faces(
    corners: ArrayLike, color: ArrayLike, uv: ArrayLike = 0, extra: ArrayLike = 0, layer: ArrayLike = 0
) -> Array:
    """Vertices for triangles or quads of shape (faces, 3 or 4, 3). `color` is 0xRRGGBB, one or one a face."""
    points = np.asarray(corners, float)
    vertices = np.zeros(points.shape[:2], VERTEX)
    normals = unit(np.cross(points[:, 2] - points[:, 0], points[:, -1] - points[:, 1]))
    vertices["position"] = points
    vertices["normal"][..., :3] = (normals * 127)[:, None]
    vertices["color"][..., :3] = rgb(color).reshape(-1, 1, 3)
    vertices["color"][..., 3] = layer
    vertices["uv"], vertices["extra"] = uv, extra
    return _bytes(vertices).take(_QUAD_CORNERS[: 3 * (points.shape[1] - 2)], axis=1).view(VERTEX).ravel()


def sprites(middles: Array, color: ArrayLike, extra: ArrayLike = 0, layer: int = 0) -> Array:
    """Quads with no size, which a shader spreads towards the camera by their uv."""
    return faces(np.repeat(middles[:, None], len(SQUARE), axis=1), color, SQUARE, extra, layer)


def _bytes(vertices: Array) -> Array:
    # NumPy copies records field by field, and opaque blocks ten times as fast.
    return vertices.view(f"V{VERTEX.itemsize}")


def joined(parts: Iterable[Array]) -> Array:
    return np.concatenate([_bytes(part) for part in (np.zeros(0, VERTEX), *parts)]).view(VERTEX)


def quads(a: Array, b: Array, c: Array, d: Array) -> Array:
    return np.stack([a, b, c, d], axis=-2).reshape(-1, 4, 3)


def loft(rings: ArrayLike) -> Array:
    """The quads of a closed solid through convex rings of shape (rings, corners, 3), facing outward."""
    ring = np.asarray(rings, float)
    following = np.roll(ring, -1, axis=1)
    sides = quads(ring[:-1], following[:-1], following[1:], ring[1:])
    count = ring.shape[1]
    fan = np.minimum([[0, corner, corner + 1, corner + 2] for corner in range(1, count - 1, 2)], count - 1)
    solid = np.concatenate([sides, ring[0][fan[:, ::-1]], ring[-1][fan]])
    areas = np.cross(solid[:, 2] - solid[:, 0], solid[:, 3] - solid[:, 1])
    volume = (areas * solid.mean(axis=1)).sum()
    return solid if volume > 0 else solid[:, ::-1]


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Array:
    return loft([[(x[0], y[0], at), (x[1], y[0], at), (x[1], y[1], at), (x[0], y[1], at)] for at in z])


def column(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Array:
    """The four upright sides of a box."""
    return box(x, y, z)[[1, 3, 4, 5]]


def lathe(axis: int, centre: ArrayLike, profile: Iterable[tuple[float, float]], sides: int) -> Array:
    """A round solid about an axis (0, 1 or 2), from rows of (place along the axis, radius)."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = [np.stack([np.full(sides, at), r * np.cos(angles), r * np.sin(angles)], -1) for at, r in profile]
    return loft(np.roll(rings, axis, axis=-1) + np.asarray(centre))


def scattered(shape: Array, at: Array, ahead: Array, scale: ArrayLike = 1.0) -> Array:
    """A copy of `shape` at each place, with its +Z along `ahead`. The result has one row a copy."""
    copies = np.tile(_bytes(shape), (len(at), 1)).view(VERTEX)
    right = rightward(ahead)
    axes = np.stack([-right, np.broadcast_to(UP, right.shape), np.cross(UP, right)], axis=1)
    copies["position"] = (shape["position"] * np.asarray(scale)) @ axes + at[:, None]
    copies["normal"][..., :3] = np.clip(shape["normal"][:, :3] @ axes, -127, 127)
    return copies


def ranks(counts: Array) -> tuple[Array, Array]:
    """Numbers the items of groups of these sizes: each item's group, and its place in the group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]
