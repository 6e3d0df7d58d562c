"""Map chunks as geometry that can be searched, alone and with their neighbours."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import shapely
from attrs import field, frozen

from lanelife.clients.meshes.primitives import Array, ranks
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, ChunkKey, ShapeKind

T = TypeVar("T")
SAME_LEVEL, BUILT_UP, ROUNDING = 1.5, 16.0, 1e-6  # m


class ChunkGeometry:
    """One chunk's lanes, shapes and ground, decoded. They are relative to `corner`."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self.corner = np.array([chunk.corner[0], 0.0, chunk.corner[1]])
        self.shapes = chunk.shapes[chunk.shapes["count"] >= 3]
        ends = [
            np.c_[chunk.runways["x"], chunk.runways["z"]] + side * chunk.runways["length"][:, None] / 2
            for side in (-1, 1)
        ]
        flat = np.concatenate(
            [[[0, 0], [CHUNK_SIZE, CHUNK_SIZE]], chunk.points[:, ::2], chunk.outlines, *ends]
        )
        ground = chunk.ground if len(chunk.ground) else [0.0]
        heights = np.concatenate([chunk.points[:, 1], ground, chunk.shapes["base"] + chunk.shapes["height"]])
        self.box = (
            np.insert([flat.min(axis=0), flat.max(axis=0)], 1, [heights.min(), heights.max()], axis=1)
            + self.corner
        )

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.chunk)

    @cached_property
    def polygons(self) -> Array:
        shape, rank = ranks(self.shapes["count"])
        if not len(shape):
            return np.zeros(0, object)
        rings = shapely.linearrings(self.chunk.outlines[self.shapes["first"][shape] + rank], indices=shape)
        return shapely.make_valid(shapely.polygons(rings), method="structure", keep_collapsed=False)

    @cached_property
    def _index(self) -> shapely.STRtree:
        shapely.prepare(self.polygons)
        return shapely.STRtree(self.polygons)

    def near(self, points: Array, kinds: Sequence[ShapeKind], margin: float) -> tuple[Array, Array]:
        """Pairs of a world point and a shape of these kinds whose box comes within `margin` of it."""
        close = np.flatnonzero(
            ((points > self.box[0] - margin) & (points < self.box[1] + margin))[:, ::2].all(axis=1)
        )
        spots = (points[close] - self.corner)[:, ::2]
        point, shape = self._index.query(shapely.box(*(spots - margin).T, *(spots + margin).T))
        wanted = (self.shapes["kind"][shape, None] == kinds).any(axis=1)
        return close[point[wanted]], shape[wanted]

    def inside(self, points: Array, kinds: Sequence[ShapeKind], margin: float = 0.0) -> Array:
        """The indices of the world points that lie in a shape of these kinds."""
        point, shape = self.near(points, kinds, margin)
        spots = shapely.points((points[point] - self.corner)[:, ::2])
        return point[shapely.dwithin(self.polygons[shape], spots, margin)]

    @cached_property
    def _buildings(self) -> tuple[Array, ...]:
        """The buildings' polygons, and the least and the greatest x, y and z of each."""
        built = self.shapes["kind"] == ShapeKind.BUILDING
        shapes, (west, north, east, south) = self.shapes[built], shapely.bounds(self.polygons[built]).T
        low, high = [west, shapes["base"], north], [east, shapes["base"] + shapes["height"], south]
        return self.polygons[built], np.array(low), np.array(high)

    def indoors(self, points: Array) -> Array:
        """The indices of the world points, which are few, that lie in a building."""
        (polygons, low, high), local = self._buildings, points - self.corner
        point, shape = np.nonzero(((local[..., None] > low) & (local[..., None] < high)).all(axis=1))
        return point[shapely.contains_xy(polygons[shape], local[point, 0], local[point, 2])]

    def ground(self, points: Array) -> Array:
        """The ground's height at world points in this chunk."""
        chunk = self.chunk
        if not len(chunk.ground):
            return np.zeros(len(points))
        heights = chunk.ground.reshape(-1, chunk.ground_columns)
        last = np.array(heights.shape[::-1]) - 1
        at = np.clip(((points - self.corner)[:, ::2] - chunk.ground_corner) / chunk.ground_spacing, 0, last)
        low = at.astype(int)
        (x0, z0), (x1, z1), (u, v) = low.T, np.minimum(low + 1, last).T, (at - low).T
        north, south = (heights[z, x0] * (1 - u) + heights[z, x1] * u for z in (z0, z1))
        return north * (1 - v) + south * v


def ground_heights(
    geometries: Mapping[ChunkKey, ChunkGeometry], points: Array, unknown: float = 0.0
) -> Array:
    heights = np.full(len(points), unknown)
    hilly = {key: geometry for key, geometry in geometries.items() if len(geometry.chunk.ground)}
    if not hilly:
        return heights
    # A cell of the grid is in the chunk that holds its north-west corner, except at the grid's own edge.
    chunk = next(iter(hilly.values())).chunk
    inside_cell = (points[:, ::2] - chunk.corner - chunk.ground_corner) % chunk.ground_spacing
    for spots in (points[:, ::2], points[:, ::2] - inside_cell + ROUNDING):
        keys = np.floor(spots / CHUNK_SIZE).astype(int)
        for key in set(map(tuple, keys.tolist())) & hilly.keys():
            here = (keys == key).all(axis=1)
            heights[here] = hilly[key].ground(points[here])
    return heights


@frozen
class ChunkContext:
    """A chunk whose meshes are being built, with its neighbours.

    `around` holds the chunk and all that reach into it. Points are relative to the chunk's corner.
    """

    geometry: ChunkGeometry
    around: Mapping[ChunkKey, ChunkGeometry]
    results: dict[object, Any] = field(factory=dict, init=False)  # see `once`

    @property
    def hilly(self) -> bool:
        return len(self.geometry.chunk.ground) > 0

    def ground(self, points: Array) -> Array:
        if not self.hilly:
            return np.zeros(len(points))
        return ground_heights(
            self.around, points + self.geometry.corner, float(self.geometry.chunk.ground.mean())
        )

    def on_lanes(
        self,
        points: Array,
        margin: float = 0.0,
        rise: tuple[float, float] = (-SAME_LEVEL, SAME_LEVEL),
        kinds: Sequence[int] | None = None,
    ) -> Array:
        """Whether each point is on a strip in the open, whose height above the point is within `rise`."""
        return self.on_lanes_at(points, margin, [rise], kinds)[0]

    def on_lanes_at(
        self,
        points: Array,
        margin: float,
        rises: Sequence[tuple[float, float]],
        kinds: Sequence[int] | None = None,
    ) -> Array:
        """A row of `on_lanes` for each of several rises, for the cost of one."""
        found, places = np.zeros((len(rises), len(points)), bool), points + self.geometry.corner
        for lanes in (geometry.lanes for geometry in self.around.values() if len(points)):
            point, segment, height = lanes.under(places, margin)
            if not len(point):
                continue
            above, counts = height - points[point, 1], lanes.open_air[segment]
            if kinds is not None:
                counts &= (lanes.strip["kind"][segment, None] == kinds).any(axis=1)
            for row, (least, most) in zip(found, rises, strict=True):
                row[point[counts & (least <= above) & (above <= most)]] = True
        return found

    def is_built_up(self, points: Array) -> Array:
        found = np.zeros(len(points), bool)
        for geometry in self.around.values() if len(points) else ():
            found[geometry.near(points + self.geometry.corner, [ShapeKind.BUILDING], BUILT_UP)[0]] = True
        return found

    def in_shapes(self, points: Array, kinds: Sequence[ShapeKind], margin: float = 0.0) -> Array:
        found = np.zeros(len(points), bool)
        for geometry in self.around.values() if len(points) else ():
            found[geometry.inside(points + self.geometry.corner, kinds, margin)] = True
        return found


def once(work: Callable[[ChunkContext], T]) -> Callable[[ChunkContext], T]:
    """Keeps a function's result with its context, for the other parts of the chunk that need it."""

    @wraps(work)
    def remembered(context: ChunkContext) -> T:
        if work not in context.results:
            context.results[work] = work(context)
        return context.results[work]

    return remembered


def triangulated(polygons: Array) -> tuple[Array, Array]:
    """Upward triangles at height zero, and the polygon that each came from."""
    parts, owner = shapely.get_parts(shapely.constrained_delaunay_triangles(polygons), return_index=True)
    corners = np.insert(shapely.get_coordinates(parts).reshape(-1, 4, 2)[:, :3], 1, 0.0, axis=2)
    return upward(corners), owner


def upward(corners: Array) -> Array:
    """The same faces, turned to face the sky."""
    down = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 1] < 0
    return np.where(down[:, None, None], corners[:, ::-1], corners)


def position_hash(*columns: Array) -> Array:
    """A steady number from 0 to 1 for each row, so that a house keeps its colour from visit to visit."""
    mixed = sum(
        np.round(column, 1) * factor
        for column, factor in zip(columns, (12.9898, 78.233, 37.719), strict=False)
    )
    return np.sin(mixed) * 43758.5453 % 1
