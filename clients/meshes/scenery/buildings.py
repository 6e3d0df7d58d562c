"""Builds walls on buildings' outlines and round their courtyards. The shader paints windows and doors."""

import numpy as np
import shapely

from lanelife.clients.meshes.primitives import UP, Array, faces, joined, quads, unit
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, once, position_hash, triangulated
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
BAY, STOREY = 3.2, 3.2  # m of wall to a window, across and up
DOOR_WIDTH, DOOR_HEIGHT, DOOR_FRAME = 1.2, 2.3, 0.1  # m
ON_THE_WALL, NO_DOOR = 0.05, 1000.0  # m: from a door to its wall; before a wall that has none
LOWEST_SILL, SILL_STEP = -4.0, 0.1  # m above a building's base, for a door on a hillside
FOOTING = 8.0  # m that walls reach into a hillside, which roads cut away


def walls(context: ChunkContext) -> Array:
    return _buildings(context)[0]


def tops(context: ChunkContext) -> Array:
    """Roofs, and the undersides of skyways.

    They need only the plain shader, and hide walls from the dear one.
    """
    return _buildings(context)[1]


@once
def _buildings(context: ChunkContext) -> tuple[Array, Array]:
    geometry = context.geometry
    built = geometry.shapes["kind"] == ShapeKind.BUILDING
    parts, source = shapely.get_parts(geometry.polygons[built], return_index=True)
    whole = ~shapely.is_empty(parts)
    if not whole.any():
        return joined([]), joined([])
    outlines = shapely.orient_polygons(parts[whole], exterior_cw=True)
    shapes = geometry.shapes[built][source[whole]]
    rings, owner = shapely.get_rings(outlines, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points, house = np.insert(points, 1, 0, axis=1), owner[ring]
    first = np.flatnonzero(np.diff(house, prepend=-1))
    seed = position_hash(*(points[first] + geometry.corner).T)
    street = shapes["base"]
    height = shapes["height"]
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
    sides = _walls(
        context, points[edge], points[edge + 1], houses.where(own), foot[own], on_street, has_shops[own]
    )
    corners, raised = triangulated(outlines[~standing])
    corners[..., 1] = street[~standing][raised, None]
    return sides, joined([roofs(houses), faces(corners[:, ::-1], SOFFIT)])


def door_frames(walls: Array) -> Array:
    """The corners of the doors that the shader paints on these walls, with their frames."""
    start, end = walls[::6], walls[1::6]
    has_door = start["extra"][:, 3] <= 0
    start, end = start[has_door], end[has_door]
    ahead = unit(end["position"] - start["position"])
    sill = start["color"][:, 3] * SILL_STEP + LOWEST_SILL - start["uv"][:, 1]
    middle = start["position"] + UP * sill[:, None]
    left, right = (
        middle + ahead * (side.clip(start["extra"][:, 3], end["extra"][:, 3]) - start["extra"][:, 3])[:, None]
        for side in np.array([-1, 1]) * (DOOR_WIDTH / 2 + DOOR_FRAME)
    )
    up = UP * (DOOR_HEIGHT + DOOR_FRAME)
    return quads(left, right, right + up, left + up)


def _looks(given: Array, firsts: Array) -> Array:
    given = np.concatenate([given[np.argsort(given["first"])], ANY_LOOK])
    rows = given["first"].searchsorted(firsts)
    return given[np.where(given["first"][rows] == firsts, rows, -1)]


def _walls(
    context: ChunkContext, a: Array, b: Array, houses: Houses, foot: Array, on_street: Array, has_shops: Array
) -> Array:
    """A quad for each wall from `a` to `b`, or for each of its doors."""
    ahead, length = unit(b - a), np.linalg.norm(b - a, axis=1)
    bays = length / BAY
    # A wall has whole windows, but on a curve they run on from one short wall to the next.
    gentle = (ahead * np.roll(ahead, 1, axis=0)).sum(axis=1) > CURVE
    curved = gentle & np.roll(gentle, -1) & (bays < 1)
    before, windows = (np.cumsum(bays) - bays) % 1 * curved, np.where(curved, bays, np.floor(bays + 0.2))

    wall, door = _doors(context.geometry.chunk.doors, a, b, on_street)
    a, ahead, foot, top = a[wall], ahead[wall], foot[wall], houses.height[wall]
    start = np.where(np.diff(wall, prepend=-1) == 0, (door + np.roll(door, 1)) / 2, 0)
    end = np.where(np.diff(wall, append=-1) == 0, np.roll(start, -1), length[wall])
    along, up = np.c_[start, end, end, start], np.c_[foot, foot, top, top]
    across = before[wall, None] + along * (windows / np.maximum(length, ON_THE_WALL))[wall, None]
    shops = (on_street & has_shops)[wall]
    extra = np.broadcast_arrays(houses.seed[wall, None], top[:, None], shops[:, None], along - door[:, None])
    sill = (context.ground(a + ahead * door.clip(0)[:, None]) - a[:, 1]) * context.hilly
    return faces(
        a[:, None] + ahead[:, None] * along[..., None] + UP * up[..., None],
        houses.color[wall],
        np.stack([across, up], axis=-1),
        np.stack(extra, axis=-1),
        ((sill[:, None] - LOWEST_SILL) / SILL_STEP).round().clip(0, 255),
    )


def _doors(doors: Array, a: Array, b: Array, on_street: Array) -> tuple[Array, Array]:
    """In order, each door's wall and its metres along it. A wall with none has one row, of -NO_DOOR."""
    fronts = np.flatnonzero(on_street)
    lines = shapely.linestrings(np.stack([a[fronts], b[fronts]], axis=1)[..., ::2])
    spots = shapely.points(doors)
    door, front = shapely.STRtree(lines).query(spots, "dwithin", ON_THE_WALL)
    blank = np.setdiff1d(np.arange(len(a)), fronts[front])
    wall = np.r_[fronts[front], blank]
    along = np.r_[shapely.line_locate_point(lines[front], spots[door]), np.full(len(blank), -NO_DOOR)]
    order = np.lexsort((along, wall))
    return wall[order], along[order]
