"""Builds bridges, embankments, cuttings, and the mouths of tunnels and passages."""

import numpy as np

from lanelife.clients.meshes.primitives import UP, Array, box, faces, joined, loft, quads, scattered
from lanelife.clients.meshes.scenery import roads
from lanelife.clients.meshes.scenery.chunk_geometry import SAME_LEVEL, ChunkContext
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.meshes.scenery.passages import passages
from lanelife.clients.meshes.scenery.roads import KERB_WIDTH, Layer
from lanelife.clients.protocol.chunks import StripKind

CONCRETE, STONE, DARKNESS = 0xBDB9AE, 0xA59E90, 0x08090B
DECK, PARAPET, WALL = 0.9, 0.9, 0.3  # m: depth, height, thickness
PIER_SPACING, PIER_HEIGHT = 24.0, 2.5
NOTICEABLE = 0.25  # m off the ground; less needs no wall
GUARDED = 1.5  # m of drop that gets a parapet on a hillside
FOOTING = 2.0  # m that a wall reaches into sloping ground
HEADROOM, PATH_HEADROOM, MOUTH_DEPTH = 4.8, 2.8, 7.0
BELOW, ABOVE = (-1000.0, -SAME_LEVEL), (SAME_LEVEL, 1000.0)
FLUSH = (-NOTICEABLE, SAME_LEVEL)  # a way this high beside another leaves nothing of it to wall
LAP = 0.6  # m that a wall runs past the end of its strip
SAMPLES = np.linspace(0.08, 0.92, 5)


def _clearances(context: ChunkContext) -> tuple[Array, Array]:
    """How far the start and end of each segment are above the ground."""
    lanes = context.geometry.lanes
    return lanes.start[:, 1] - context.ground(lanes.start), lanes.end[:, 1] - context.ground(lanes.end)


def _on_land(lanes: Lanes) -> Array:
    return lanes.open_air & (lanes.strip["kind"] != StripKind.WATER)


def _paved(lanes: Lanes) -> Array:
    """How far each segment's paving reaches from its middle. A path has no kerb."""
    return lanes.half + KERB_WIDTH * (lanes.strip["kind"] != StripKind.PATH)


def structures(context: ChunkContext) -> Array:
    lanes = context.geometry.lanes
    first, last = _clearances(context)
    if context.hilly:
        walled = _on_land(lanes) & (lanes.strip["bridge"] | (np.minimum(first, last) > GUARDED))
    else:
        walled = _on_land(lanes) & (np.maximum(abs(first), abs(last)) > NOTICEABLE)
    spans = walled & lanes.strip["bridge"]
    sides = (-1, 1) if walled.any() else ()
    return joined(
        [
            faces(_slabs(lanes, spans)[:, ::-1] - UP * DECK, STONE),
            # A floor just under the surfaces closes the gaps between strips that lie side by side.
            faces(_slabs(lanes, spans if context.hilly else walled), STONE, layer=Layer.GROUND - 1),
            *(_walls(context, np.flatnonzero(walled), side, (first, last)) for side in sides),
            _skirts(context, np.maximum(first, last)),
            _piers(context, spans),
            _mouths(context),
            passages(context),
        ]
    )


def _slabs(lanes: Lanes, which: Array) -> Array:
    outer = _paved(lanes) + WALL
    (a, d), (b, c) = lanes.edge(which, -outer), lanes.edge(which, outer)
    return quads(a, b, c, d)


def _meets_a_way(
    context: ChunkContext, ends: tuple[Array, Array], margin: float, *rises: tuple[float, float]
) -> Array:
    """For each rise, whether each of a few points along each segment lies on a way."""
    points = ends[0][:, None] + (ends[1] - ends[0])[:, None] * SAMPLES[:, None]
    return context.on_lanes_at(points.reshape(-1, 3), margin, rises).reshape(len(rises), -1, len(SAMPLES))


def _walls(context: ChunkContext, which: Array, side: int, clearances: tuple[Array, Array]) -> Array:
    """A wall along each segment's open edge, between the way and the ground or the deck's underside."""
    lanes = context.geometry.lanes
    kerb = _paved(lanes)
    outside = lanes.edge(which, side * (kerb + 2 * WALL))
    flush, beside = _meets_a_way(context, outside, WALL, FLUSH, (-SAME_LEVEL, SAME_LEVEL))
    which, joins = which[~flush.all(axis=1)], beside[~flush.all(axis=1)].any(axis=1)
    inner, outer = (lanes.edge(which, side * (kerb + more), LAP) for more in (0, WALL))
    over, under = (each.any(axis=1) for each in _meets_a_way(context, outer, -WALL, BELOW, ABOVE))
    bridge, blocks = lanes.strip["bridge"][which] | (over & (not context.hilly)), joins | under
    rings = []
    for near, far, clearance in zip(inner, outer, (each[which] for each in clearances), strict=True):
        # No parapet stands where it would block another way.
        top = np.where(blocks, -WALL / 3, PARAPET * (1 if context.hilly else np.minimum(abs(clearance), 1)))
        top += np.maximum(-clearance, 0) * (not context.hilly)
        foot = np.where(bridge, DECK, np.maximum(clearance, 0) + (FOOTING if context.hilly else WALL))
        up, down = UP * top[:, None], UP * foot[:, None]
        ring = np.stack([near - down, near + up, far + up, far - down], axis=1)
        rings.append(ring[bridge | ~blocks] if context.hilly else ring)  # there a skirt does for the rest
    return _extruded(*(rings if side > 0 else rings[::-1]))


def _skirts(context: ChunkContext, clearance: Array) -> Array:
    """Faces from the edge of the paving down into a hillside, whose ground is cut to pass under every way."""
    if not context.hilly:
        return joined([])
    lanes, sides = context.geometry.lanes, []
    grounded = _on_land(lanes) & ~lanes.strip["bridge"]
    for side in (-1, 1):
        which = np.flatnonzero(grounded & roads.outer_edges(context)[side])
        a, b = lanes.edge(which, side * _paved(lanes))[::side]
        down = UP * (np.maximum(clearance[which], 0) + FOOTING)[:, None]
        sides.append(quads(a - down, b - down, b, a))
    return faces(np.concatenate(sides), STONE, layer=Layer.GROUND - 1)


def _extruded(start: Array, end: Array) -> Array:
    """Walls between cross-sections of four corners, closed wherever the next does not carry on the same."""
    sides = (
        faces(quads(start[:, at], start[:, at + 1], end[:, at + 1], end[:, at]), color)
        for at, color in enumerate((CONCRETE, CONCRETE, STONE))
    )
    caps = []
    for ring, other in ((start[:, ::-1], end[:, ::-1]), (end, start)):
        shared = [np.isclose(ring, np.roll(other, step, axis=0)).all(axis=(1, 2)) for step in (-1, 1)]
        caps.append(faces(ring[~np.any(shared, axis=0)], STONE))
    return joined([*sides, *caps])


def _piers(context: ChunkContext, spans: Array) -> Array:
    lanes = context.geometry.lanes
    segment, at = lanes.every(spans, PIER_SPACING)
    height = at[:, 1] - context.ground(at)
    free = (height > PIER_HEIGHT) & ~context.on_lanes(at, 1.5, BELOW)
    size = np.c_[lanes.half[segment], height + FOOTING, np.ones(len(at))][free]
    pier = faces(box((-0.8, 0.8), (-1, 0), (-0.6, 0.6)), STONE)
    return scattered(pier, at[free] - UP * DECK, lanes.ahead[segment[free]], size[:, None]).ravel()


def _mouths(context: ChunkContext) -> Array:
    """A dark opening under a lintel, wherever a tunnel meets a way in the open."""
    lanes = context.geometry.lanes
    lintel = loft(
        [
            [(-1, 1, z), (1, 1, z), (1, top, z), (-1, top, z)]
            for z, top in ((0, 1.42), (0.1, 1.42), (0.11, 1.2), (1, 1.2))
        ]
    )
    mouth = joined(
        [faces(box((-1, 1), (-0.5, 1), (0.02, 1)), [STONE] * 4 + [DARKNESS, STONE]), faces(lintel, CONCRETE)]
    )
    parts = []
    for ends, tip, sign in ((lanes.opens, lanes.start, 1), (lanes.closes, lanes.end, -1)):
        which = np.flatnonzero(ends & lanes.strip["tunnel"] & (lanes.strip["kind"] != StripKind.WATER))
        which = which[context.on_lanes(tip[which] - lanes.ahead[which] * sign, -WALL)]
        walked = lanes.strip["kind"][which] == StripKind.PATH
        sunk = tip[which, 1] < context.ground(tip[which]) - PATH_HEADROOM
        size = np.c_[
            lanes.half[which] + KERB_WIDTH + WALL,
            np.where(walked & ~sunk, PATH_HEADROOM, HEADROOM),
            np.full(len(which), MOUTH_DEPTH),
        ]
        parts.append(
            scattered(mouth, tip[which], lanes.ahead[which] * sign, size[:, None]).ravel()[
                np.repeat(~walked | sunk, len(mouth))
            ]
        )
    return joined(parts)


def cutting_masks(context: ChunkContext) -> Array:
    """Covers over cuttings, which keep the flat ground from being drawn across them.

    They show only where a cutting's walls have a gap, with nothing behind it.
    """
    lanes = context.geometry.lanes
    sunk = _on_land(lanes) & (np.minimum(lanes.start, lanes.end)[:, 1] < 0) & (not context.hilly)
    return faces(_slabs(lanes, sunk) * [1, 0, 1], STONE)
