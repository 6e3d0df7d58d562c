"""Places street lamps, and builds their posts, their glow and the pools of light under them."""

import numpy as np

from lanelife.clients.meshes.primitives import (
    SQUARE,
    UP,
    Array,
    box,
    column,
    faces,
    joined,
    scattered,
    sprites,
)
from lanelife.clients.meshes.scenery.chunk_geometry import SAME_LEVEL, ChunkContext, once
from lanelife.clients.meshes.scenery.roads import ROADWAYS
from lanelife.clients.meshes.scenery.structures import DECK
from lanelife.clients.protocol.chunks import ShapeKind, StripKind

METAL, LIGHT = 0x666C72, 0xFFD9A0
SPACING, HEIGHT, ARM, KERB_GAP = 34.0, 7.5, 1.7, 0.2  # m. It stands on the kerb, clear of walkers
POOL_RADIUS = 19.0
PATH_SCALE, ROAD_GAP = 0.6, 9.0  # a path's lamp is smaller, and stands only this many m from any road
TOWN_SPEEDS = (7.0, 14.5)  # m/s. Such a street has lamps even where the map has no buildings
POST = faces(
    np.concatenate(
        [column((-0.07, 0.07), (-0.5, HEIGHT), (-0.07, 0.07)), box((-0.12, 0.12), (7.4, 7.55), (0, ARM))]
    ),
    METAL,
)


@once
def _places(context: ChunkContext) -> tuple[Array, Array, Array]:
    """The foot of each lamp, the direction of its arm, and its scale."""
    by_roads, by_paths = _beside_roads(context), _beside_paths(context)
    at, arm = map(np.concatenate, zip(by_roads, by_paths, strict=True))
    scale = np.where(np.arange(len(at)) < len(by_roads[0]), 1.0, PATH_SCALE)
    has_room = ~context.on_lanes(at, ARM, (SAME_LEVEL, HEIGHT + DECK))
    return at[has_room], arm[has_room], scale[has_room, None]


def _beside_paths(context: ChunkContext) -> tuple[Array, Array]:
    """Lamps for the footways and squares of a town that no street's lamps reach."""
    lanes = context.geometry.lanes
    segment, middle = lanes.every(lanes.of_kind(StripKind.PATH) & (lanes.strip["speed"] > 0), SPACING)
    outward = lanes.right[segment]
    at = middle + outward * (lanes.half[segment, None] + KERB_GAP)
    lit = np.sort(
        np.unique(at[:, ::2] // POOL_RADIUS, axis=0, return_index=True)[1]
    )  # paths run side by side
    lit = lit[~context.on_lanes(at[lit], ROAD_GAP, kinds=[StripKind.ROAD])]
    lit = lit[context.is_built_up(at[lit]) | context.in_shapes(at[lit], [ShapeKind.SQUARE])]
    lit = lit[~context.on_lanes(at[lit]) & ~context.in_shapes(at[lit], [ShapeKind.BUILDING], ARM / 2)]
    return at[lit], -outward[lit]


def _beside_roads(context: ChunkContext) -> tuple[Array, Array]:
    lanes = context.geometry.lanes
    segment, middle = lanes.every(lanes.of_kind(StripKind.ROAD) & (lanes.strip["junction"] == 0), SPACING)
    outward = np.concatenate([-lanes.right[segment], lanes.right[segment]])
    strip, half = lanes.strip[np.tile(segment, 2)], np.tile(lanes.half[segment], 2)
    at = np.tile(middle, (2, 1)) + outward * (half[:, None] + KERB_GAP)
    at += outward * _parking_widths(context, at)[:, None]
    on_road = context.on_lanes(np.concatenate([at, at + outward * 2]), kinds=ROADWAYS).reshape(2, -1)
    is_spare = (np.arange(len(at)) < len(segment)) & (
        strip["left_line"] == strip["right_line"]
    )  # one lane, one side
    lit = np.flatnonzero(~on_road.any(axis=0) & ~is_spare)
    in_town = (strip["speed"][lit] > TOWN_SPEEDS[0]) & (strip["speed"][lit] < TOWN_SPEEDS[1])
    lit = lit[in_town | context.is_built_up(at[lit]) | strip["bridge"][lit]]
    lit = lit[strip["bridge"][lit] | ~context.in_shapes(at[lit], [ShapeKind.BUILDING])]
    return at[lit], -outward[lit]


def _parking_widths(context: ChunkContext, points: Array) -> Array:
    """The width of the parking lane that each point is on, or 0."""
    widths = np.zeros(len(points))
    for lanes in (geometry.lanes for geometry in context.around.values() if len(points)):
        if (is_parking := lanes.of_kind(StripKind.PATH) & (lanes.strip["speed"] == 0)).any():
            point, segment, _ = lanes.under(points + context.geometry.corner)
            widths[point[is_parking[segment]]] = 2 * lanes.half[segment[is_parking[segment]]]
    return widths


def posts(context: ChunkContext) -> Array:
    at, arm, scale = _places(context)
    return scattered(POST, at, arm, scale[:, None]).ravel()


def glows(context: ChunkContext) -> Array:
    """A sprite at each lamp's head, with the plan of a signal that is always on."""
    at, arm, scale = _places(context)
    return sprites(at + (arm * ARM * 0.8 + UP * (HEIGHT - 0.2)) * scale, LIGHT, (1, 0, 1, 0))


def pools(context: ChunkContext) -> Array:
    """A square for the cover map under each lamp. Its fourth colour channel marks it as light."""
    at, arm, scale = _places(context)
    corners = (
        at[:, None]
        + (arm[:, None] * ARM * 2 + np.insert(SQUARE, 1, 0, axis=1) * POOL_RADIUS) * scale[:, None]
    )
    return joined([faces(corners, 0, SQUARE, layer=255)])
