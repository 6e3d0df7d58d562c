"""Builds the land's cover (paving, parks, water and lamplight) and its trees."""

import numpy as np
import shapely

from lanelife.clients.meshes.primitives import (
    Array,
    faces,
    forward,
    joined,
    lathe,
    rgb,
    scattered,
)
from lanelife.clients.meshes.scenery import street_lamps
from lanelife.clients.meshes.scenery.chunk_geometry import (
    ChunkContext,
    ChunkGeometry,
    position_hash,
    triangulated,
)
from lanelife.clients.meshes.scenery.lines import Lines
from lanelife.clients.meshes.scenery.roofs import COTTAGE_AREA
from lanelife.clients.protocol.chunks import CHUNK_SIZE, ShapeKind, StripKind

PAVED, PARKING, GREEN, WATER = 0x800000, 0xFF0000, 0x00FF00, 0x0000FF  # in the cover map
FEATHER = 4.0  # m over which cover fades out; its edge is drawn halfway
FORECOURT_SHARE, FORECOURTS = 0.65, (6.0, 55.0)  # paving around a building: of its side; least and most m
VERGE = 0.5  # m more paved beside a town's road
TREE_SPACING = 11.0
TREE_BED, STREET_TREE = 12.0, 0.85  # a green of fewer m² holds one tree, of this scale
CROWN_CLEARANCE = 2.0
LEAVES = np.array([0x5C8A3A, 0x4A7A38, 0x6E9640, 0x3F6E3C, 0x86A044, 0x557F34])
BARK = 0x5E4A38
ANY_HEIGHT = (-1000.0, 1000.0)


def cover(context: ChunkContext) -> Array:
    geometry, lanes = context.geometry, context.geometry.lanes
    kind, polygons = geometry.shapes["kind"], geometry.polygons
    parks = polygons[kind == ShapeKind.GREEN]
    reach, solid = lanes.half + FEATHER, np.repeat(lanes.half[:, None], 4, axis=1)
    street, verge = lanes.of_kind(StripKind.ROAD), np.repeat(lanes.half[:, None] + VERGE, 4, axis=1)
    street[street] = context.is_built_up((lanes.start + lanes.end)[street] / 2)
    return joined(
        [
            lanes.ribbon(street, -reach - VERGE, reach + VERGE, PAVED, verge, 0),
            _feathered(np.concatenate([forecourts(geometry), polygons[kind == ShapeKind.SQUARE]]), PAVED),
            _feathered(polygons[kind == ShapeKind.PARKING], PARKING),
            street_lamps.pools(context),
            _feathered(shapely.buffer(parks, -FEATHER / 2, join_style="mitre"), GREEN),
            _feathered(polygons[kind == ShapeKind.WATER], WATER),
            lanes.ribbon(lanes.of_kind(StripKind.WATER), -reach, reach, WATER, solid, 0),
        ]
    )


def forecourts(geometry: ChunkGeometry, margin: float = 0.0) -> Array:
    """The paving around each large building, out to where it starts to fade, and `margin` beyond."""
    polygons = geometry.polygons
    houses = polygons[
        (geometry.shapes["kind"] == ShapeKind.BUILDING) & (shapely.area(polygons) > COTTAGE_AREA)
    ]
    reach = np.clip(np.sqrt(shapely.area(houses)) * FORECOURT_SHARE - FEATHER, *FORECOURTS)
    return shapely.buffer(shapely.convex_hull(houses), reach + margin, quad_segs=2)


def _feathered(polygons: Array, channel: int) -> Array:
    """Polygons with a rim that fades out, which lets a coarse cover map hold a smooth edge."""
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygons)), return_index=True)
    counts = np.bincount(ring)
    rim = Lines(np.insert(points, 1, 0, axis=1), np.cumsum(counts) - counts, counts)
    whole, no_core = np.ones(len(rim.length), bool), np.zeros((len(rim.length), 4))
    return joined(
        [faces(triangulated(polygons)[0], channel), rim.ribbon(whole, -FEATHER, FEATHER, channel, no_core, 0)]
    )


def trees(context: ChunkContext) -> Array:
    """The trees in a chunk's own square, whichever chunk holds the park."""
    steps = np.arange(0, CHUNK_SIZE - TREE_SPACING / 2, TREE_SPACING)
    x, z = (axis.ravel() for axis in np.meshgrid(steps, steps))
    east, south = x + context.geometry.corner[0], z + context.geometry.corner[2]
    dice = [position_hash(east, south, np.full(len(x), throw)) for throw in range(3)]
    at = np.c_[x + dice[0] * TREE_SPACING * 0.8, np.zeros(len(x)), z + dice[1] * TREE_SPACING * 0.8]
    kept = np.flatnonzero(context.in_shapes(at, [ShapeKind.GREEN]) & (dice[2] < 0.7))
    kept = kept[
        ~context.in_shapes(
            at[kept], [ShapeKind.BUILDING, ShapeKind.WATER, ShapeKind.PARKING], CROWN_CLEARANCE * 1.5
        )
    ]
    kept = kept[~context.on_lanes(at[kept], CROWN_CLEARANCE, ANY_HEIGHT)]
    geometry = context.geometry
    areas = shapely.area(geometry.polygons)
    beds = geometry.polygons[(geometry.shapes["kind"] == ShapeKind.GREEN) & (areas > 0) & (areas < TREE_BED)]
    lone = np.insert(shapely.get_coordinates(shapely.centroid(beds)), 1, 0, axis=1)
    at = np.concatenate([at[kept], lone[~context.on_lanes(lone, 0, ANY_HEIGHT)]])
    at[:, 1] = context.ground(at)
    seed = position_hash(*(at + geometry.corner).T)
    return _planted(
        at, seed, np.where(np.arange(len(at)) < len(kept), 0.75 + 0.6 * (seed * 13 % 1), STREET_TREE)
    )


def _planted(at: Array, seed: Array, scale: Array) -> Array:
    size, ahead = scale[:, None, None], forward(seed * 100)
    trunk = faces(lathe(1, (0, 0, 0), [(-FEATHER, 0.3), (3, 0.2)], 3)[:3], BARK)
    crown = faces(lathe(1, (0, 0, 0), [(2.4, 1.3), (3.9, 3.0), (6.0, 2.7), (7.6, 1.0)], 6), 0)
    crowns = scattered(crown, at, ahead, size)
    crowns["color"][..., :3] = rgb(LEAVES)[(seed * len(LEAVES)).astype(int), None]
    return joined([scattered(trunk, at, ahead, size).ravel(), crowns.ravel()])
