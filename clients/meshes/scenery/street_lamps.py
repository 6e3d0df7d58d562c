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
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, once
from lanelife.clients.meshes.scenery.roads import ROADWAYS
from lanelife.clients.protocol.chunks import ShapeKind, StripKind

METAL, LIGHT = 0x666C72, 0xFFD9A0
SPACING, HEIGHT, ARM, KERB_GAP = 34.0, 7.5, 1.7, 0.2  # m. It stands on the kerb, clear of walkers
POOL_RADIUS = 19.0
TOWN_SPEEDS = (7.0, 14.5)  # m/s. Such a street has lamps even where the map has no buildings
POST = faces(
    np.concatenate(
        [column((-0.07, 0.07), (-0.5, HEIGHT), (-0.07, 0.07)), box((-0.12, 0.12), (7.4, 7.55), (0, ARM))]
    ),
    METAL,
)


@once
def _places(context: ChunkContext) -> tuple[Array, Array]:
    """The foot of each lamp, and the direction of its arm."""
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
    return scattered(POST, *_places(context)).ravel()


def glows(context: ChunkContext) -> Array:
    """A sprite at each lamp's head, with the plan of a signal that is always on."""
    at, arm = _places(context)
    return sprites(at + arm * ARM * 0.8 + UP * (HEIGHT - 0.2), LIGHT, (1, 0, 1, 0))


def pools(context: ChunkContext) -> Array:
    """A square for the cover map under each lamp. Its fourth colour channel marks it as light."""
    at, arm = _places(context)
    corners = (at + arm * ARM * 2)[:, None] + np.insert(SQUARE, 1, 0, axis=1) * POOL_RADIUS
    return joined([faces(corners, 0, SQUARE, layer=255)])
