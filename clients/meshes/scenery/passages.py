"""Builds a dark opening wherever a road, a track or a path goes through a building's wall."""

import numpy as np
import shapely

from lanelife.clients.meshes.primitives import UP, Array, faces, joined, quads, unit
from lanelife.clients.meshes.scenery.chunk_geometry import SAME_LEVEL, ChunkContext, ChunkGeometry
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.protocol.chunks import ShapeKind, StripKind

SHADE = 0x2C2B2A
ROAD_HEIGHT, PATH_HEIGHT, LINTEL, PROUD = 3.9, 2.7, 0.3, 0.04  # m
GLANCING = 0.4  # the sine of the least angle at which a way goes through a wall, and not along it


def passages(context: ChunkContext) -> Array:
    """The openings in a chunk's own buildings, for the ways of any chunk."""
    geometry = context.geometry
    built = np.flatnonzero(geometry.shapes["kind"] == ShapeKind.BUILDING)
    parts, source = shapely.get_parts(geometry.polygons[built], return_index=True)
    rings, part = shapely.get_rings(shapely.orient_polygons(parts, exterior_cw=True), return_index=True)
    if not len(rings):
        return joined([])
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    walls = np.stack([points[edge], points[edge + 1]], axis=1)
    shapes = geometry.shapes[built[source[part[ring[edge]]]]]
    index = shapely.STRtree(shapely.linestrings(walls))
    found = [_crossings(geometry, other.lanes, walls, index) for other in context.around.values()]
    wall, at, half, height = map(np.concatenate, zip(*found, strict=True))
    base, top = shapes["base"][wall], (shapes["base"] + shapes["height"])[wall]
    kept = (at[:, 1] > np.maximum(base, context.ground(at)) - SAME_LEVEL) & (at[:, 1] + PATH_HEIGHT < top)
    a, b = (np.insert(walls[wall, end], 1, at[:, 1], axis=1) for end in (0, 1))
    along = unit(b - a)
    at += np.cross(along, UP) * PROUD
    left = at - along * np.minimum(half, np.linalg.norm(at - a, axis=1))[:, None]
    right = at + along * np.minimum(half, np.linalg.norm(at - b, axis=1))[:, None]
    up = UP * np.minimum(height, top - at[:, 1] - LINTEL)[:, None]
    return faces(quads(left, right, right + up, left + up)[kept], SHADE)


def _crossings(
    geometry: ChunkGeometry, lanes: Lanes, walls: Array, index: shapely.STRtree
) -> tuple[Array, ...]:
    """Where some lanes cross walls: the wall, the place, and the opening's half width and height."""
    start, end = (each + lanes.corner - geometry.corner for each in (lanes.start, lanes.end))
    low, high = np.minimum(start, end)[:, ::2], np.maximum(start, end)[:, ::2]
    is_near = ((high > walls.min(axis=(0, 1))) & (low < walls.max(axis=(0, 1)))).all(axis=1)
    near = np.flatnonzero(is_near & (lanes.strip["kind"] != StripKind.WATER))
    lines = shapely.linestrings(np.stack([start[near], end[near]], axis=1)[..., ::2])
    found, wall = index.query(lines, "intersects")
    segment, along = near[found], unit(walls[wall, 1] - walls[wall, 0])
    normal = along[:, ::-1] * [1, -1]
    step = end[segment] - start[segment]
    sine = (step[:, ::2] * normal).sum(axis=1) / lanes.length[segment]
    square = abs(sine) > GLANCING
    segment, wall, normal, step, sine = (each[square] for each in (segment, wall, normal, step, sine))
    share = ((walls[wall, 0] - start[segment, ::2]) * normal).sum(axis=1) / (sine * lanes.length[segment])
    height = np.where(lanes.strip["kind"][segment] == StripKind.PATH, PATH_HEIGHT, ROAD_HEIGHT)
    return wall, start[segment] + step * share[:, None], lanes.half[segment] / abs(sine), height
