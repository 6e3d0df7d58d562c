"""Pictures that stand in for what our shaders paint: windows, doors, zebra stripes and the land's cover."""

import io
from functools import cache

import numpy as np
import shapely
from PIL import Image, ImageDraw

from lanelife.clients.meshes.primitives import Array, rgb
from lanelife.clients.meshes.scenery import land, roads, structures
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.protocol.chunks import CHUNK_SIZE, ShapeKind, StripKind

TILE, LAND_SIDE = 32, 512  # texels
GLASS = (84, 100, 122)  # times the wall's colour
DOOR, TRIM, DOOR_GLASS = (81, 60, 44), (219, 216, 207), (70, 84, 104)
GRASS, PAVING, LAWN, TARMAC, WATER, CUTTING = range(6)
LAND_COLORS = (0x7B9259, 0xA19E97, 0x6A8E4C, 0x6A6B6E, 0x386C86, 0x7B9259)
AREAS = {ShapeKind.SQUARE: PAVING, ShapeKind.GREEN: LAWN, ShapeKind.PARKING: TARMAC, ShapeKind.WATER: WATER}


def _png(image: Image.Image, **options: int) -> bytes:
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


@cache
def window() -> bytes:
    image = Image.new("RGB", (TILE, TILE), "white")
    ImageDraw.Draw(image).rectangle([share * TILE for share in (0.28, 0.25, 0.7, 0.72)], GLASS)
    return _png(image)


@cache
def door() -> bytes:
    """A door in its frame, at about 5 cm to a texel."""
    image = Image.new("RGB", (TILE, TILE * 2), TRIM)
    pen = ImageDraw.Draw(image)
    pen.rectangle((2, 3, TILE - 3, TILE * 2), DOOR)
    pen.rectangle((7, 9, TILE - 8, TILE), DOOR_GLASS)
    return _png(image)


@cache
def zebra() -> bytes:
    image = Image.new("RGB", (TILE, TILE), tuple(rgb(roads.ASPHALT).tolist()))
    ImageDraw.Draw(image).rectangle((TILE / 4, 0, TILE * 3 / 4 - 1, TILE), tuple(rgb(roads.PAINT).tolist()))
    return _png(image)


def land_cover(context: ChunkContext) -> tuple[bytes, bool]:
    """A chunk's square from above, and whether a cutting has left a hole in it."""
    image = Image.new("P", (LAND_SIDE, LAND_SIDE), GRASS)
    image.putpalette(rgb(LAND_COLORS).astype(np.uint8).tobytes())
    pen, shapes = ImageDraw.Draw(image), []
    for geometry in context.around.values():
        offset = (geometry.corner - context.geometry.corner)[::2]
        shapes += [(cover, outline + offset) for cover, outline in _outlines(ChunkContext(geometry, {}))]
    for cover, outline in sorted(shapes, key=lambda shape: shape[0]):
        if len(outline) > 2 and (outline.max(axis=0) > 0).all() and (outline.min(axis=0) < CHUNK_SIZE).all():
            pen.polygon((outline * LAND_SIDE / CHUNK_SIZE - 0.5).ravel().tolist(), cover)
    has_holes = bool(image.histogram()[CUTTING])
    return _png(image, transparency=CUTTING) if has_holes else _png(image), has_holes


def _outlines(context: ChunkContext) -> list[tuple[int, Array]]:
    geometry, lanes = context.geometry, context.geometry.lanes
    found = [(PAVING, shapely.get_coordinates(each)) for each in land.forecourts(geometry, land.FEATHER / 2)]
    for kind, cover in AREAS.items():
        runs = geometry.shapes[geometry.shapes["kind"] == kind][["first", "count"]].tolist()
        found += [(cover, geometry.chunk.outlines[first : first + count]) for first, count in runs]
    river = lanes.of_kind(StripKind.WATER)
    (a, d), (b, c) = (lanes.edge(river, side * (lanes.half + land.FEATHER / 2)) for side in (-1, 1))
    found += [(WATER, quad) for quad in np.stack([a, b, c, d], axis=1)[..., ::2]]
    masks = structures.cutting_masks(context)["position"].reshape(-1, 3, 3)[..., ::2]
    return found + [(CUTTING, triangle) for triangle in masks]
