"""Builds walls on buildings' outlines and round their courtyards. The shader adds windows and doors."""

import numpy as np
import shapely

from lanelife.clients.meshes.primitives import UP, Array, faces, joined, quads, unit
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, position_hash, triangulated
from lanelife.clients.meshes.scenery.roofs import COTTAGE_AREA, TOWER, Houses, chosen, roofs
from lanelife.clients.protocol.chunks import LOOK, NO_COLOR, Roof, ShapeKind

FACADES = np.array(
    [0xE8DCC4, 0xE3C48E, 0xD9A57C, 0xB9705A, 0xEDE8DE, 0xC9CFC6, 0xA9BCC4, 0xD8B8A4, 0xE6D3A8, 0x9E6653]
)
TOWER_FACADES = np.array([0xD5D8DA, 0x9FADB8, 0xC9C0B0])
SOFFIT = 0x8C8A86
ANY_LOOK = np.array([(np.iinfo(np.int32).max, NO_COLOR, NO_COLOR, 0, Roof.ANY)], LOOK)
STAGGER = 0.05  # m, so that buildings that overlap do not have their roofs in one plane
OVERHEAD = 2.5  # m off the ground from which a building is a roof or a skyway
CURVE = 0.87  # the cosine of the sharpest bend in a curved wall
BAY = 3.2  # m of wall to a window
DOOR_SPACING, SHORTEST_DOOR_WALL = 16.0, 3.0  # m, as where walkers go in
FOOTING = 8.0  # m that walls reach into a hillside, which roads cut away


def buildings(context: ChunkContext) -> Array:
    geometry = context.geometry
    built = geometry.shapes["kind"] == ShapeKind.BUILDING
    parts, source = shapely.get_parts(geometry.polygons[built], return_index=True)
    whole = ~shapely.is_empty(parts)
    if not whole.any():
        return joined([])
    outlines = shapely.orient_polygons(parts[whole], exterior_cw=True)
    shapes = geometry.shapes[built][source[whole]]
    rings, owner = shapely.get_rings(outlines, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points, house = np.insert(points, 1, 0, axis=1), owner[ring]
    first = np.flatnonzero(np.diff(house, prepend=-1))
    seed, street, height = (
        position_hash(*(points[first] + geometry.corner).T),
        shapes["base"],
        shapes["height"],
    )
    height = height + seed * STAGGER
    look = _looks(geometry.chunk.looks, shapes["first"])
    usual = np.where(height < TOWER, chosen(FACADES, seed), chosen(TOWER_FACADES, seed))
    houses = Houses(
        outlines, street, height, seed, np.where(look["color"] == NO_COLOR, usual, look["color"]), look
    )

    standing = street - np.minimum.reduceat(context.ground(points), first) < OVERHEAD
    points[:, 1] = street[house]
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    own = house[edge]
    on_street = standing[own] & (ring[edge] == ring[first][own])
    foot, has_shops = -FOOTING * context.hilly * standing, shapely.area(outlines) > COTTAGE_AREA
    walls = _walls(points[edge], points[edge + 1], houses.where(own), foot[own], on_street, has_shops[own])
    corners, raised = triangulated(outlines[~standing])
    corners[..., 1] = street[~standing][raised, None]
    return joined([walls, roofs(houses), faces(corners[:, ::-1], SOFFIT)])


def _looks(given: Array, firsts: Array) -> Array:
    given = np.concatenate([given[np.argsort(given["first"])], ANY_LOOK])
    rows = given["first"].searchsorted(firsts)
    return given[np.where(given["first"][rows] == firsts, rows, -1)]


def _walls(a: Array, b: Array, houses: Houses, foot: Array, on_street: Array, has_shops: Array) -> Array:
    top, ahead, length = houses.height, unit(b - a), np.linalg.norm(b - a, axis=1)
    bays = length / BAY
    # A wall has whole windows, but on a curve they run on from one short wall to the next.
    gentle = (ahead * np.roll(ahead, 1, axis=0)).sum(axis=1) > CURVE
    curved = gentle & np.roll(gentle, -1) & (bays < 1)
    left = (np.cumsum(bays) - bays) % 1 * curved
    right = left + np.where(curved, bays, np.floor(bays + 0.2))
    has_doors = on_street & ~curved & (length >= SHORTEST_DOOR_WALL)
    windows_a_door = has_doors * right / np.maximum(np.ceil(length / DOOR_SPACING), 1)
    down, up = UP * foot[:, None], UP * top[:, None]
    uv = np.stack([left, foot, right, foot, right, top, left, top], axis=-1).reshape(-1, 4, 2)
    extra = np.c_[houses.seed, top, on_street & has_shops, windows_a_door]
    return faces(quads(a + down, b + down, b + up, a + up), houses.color, uv, extra[:, None])
