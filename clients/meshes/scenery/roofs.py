"""Builds the roofs of buildings: in the shape that the map gives, or else one that suits the outline."""

from typing import NamedTuple

import numpy as np
import shapely

from lanelife.clients.meshes.primitives import UP, Array, box, faces, joined, quads, scattered, unit
from lanelife.clients.meshes.scenery.chunk_geometry import triangulated, upward
from lanelife.clients.protocol.chunks import NO_COLOR, Roof

TILES = np.array([0xA85A42, 0x964C3C, 0xB56E4C, 0x5E646E, 0x6F6660, 0xA85A42])
MANSARDS = np.array([0x666B74, 0x995A48, 0x7A736A, 0x565B64, 0x6A8C7E, 0xA66C50])
FLAT_ROOFS = np.array([0x7A7E84, 0x93675A, 0x8C867C, 0x666A72, 0x7A9088, 0x9C7866])  # to match them
PLANT_ROOM = faces(box((-1, 1), (0, 1), (-1, 1)), 0xB5B5B0)
PLANT_ROOM_SIZE = (2.2, 2.4, 3.0)
COTTAGE_AREA = 260.0  # m²; anything larger has shops and a forecourt
SHED_AREA = 50.0
TOWER = 26.0  # m
MANSARD_RUN, MANSARD_RISE = 4.5, 2.8
PITCHED_SPAN, PITCH, EAVES = 24.0, 0.55, 1.04  # the widest pitched roof, its rise per metre, its overhang
BOXLIKE, CONVEX = 0.9, 0.85  # the share of its box, or of its hull, that an outline fills
HIGHEST_PEAK = 12.0  # m, of a roof whose height the map does not give
# From the eaves up: each ring's share of the outline's size, and of the roof's height.
PROFILES = {
    Roof.PYRAMIDAL: np.array([(1.0, 0.0), (0.0, 1.0)]),
    Roof.DOME: np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi / 2, 6)]),
}


class Houses(NamedTuple):
    """Some buildings, by column."""

    outline: Array
    street: Array  # the height of its foot
    height: Array
    seed: Array
    color: Array  # of its walls
    look: Array

    def where(self, which: Array) -> "Houses":
        return Houses(*(column[which] for column in self))

    @property
    def eaves(self) -> Array:
        return self.street + self.height

    def roof_color(self, palette: Array) -> Array:
        given = self.look["roof_color"]
        return np.where(given == NO_COLOR, chosen(palette, self.seed * 9 % 1), given)

    def rise(self, usual: Array | float) -> Array:
        return np.where(self.look["roof_height"] > 0, self.look["roof_height"], usual)


def chosen(palette: Array, seed: Array) -> Array:
    return palette[(seed * len(palette)).astype(int)]


def roofs(houses: Houses) -> Array:
    shape, outlines = houses.look["roof"], houses.outline
    area = shapely.area(outlines)
    is_free = ((shape == Roof.ANY) | (shape > max(Roof))) & (houses.height < TOWER)
    is_ridged, is_peaked = np.isin(shape, (Roof.GABLED, Roof.HIPPED)), np.isin(shape, list(PROFILES))
    is_sloped = is_ridged | is_peaked | (shape == Roof.MANSARD) | (is_free & (area > SHED_AREA))
    is_peaked[is_peaked] = area[is_peaked] > CONVEX * shapely.area(shapely.convex_hull(outlines[is_peaked]))

    plans, is_four_sided = outlines.copy(), shapely.get_num_coordinates(outlines) == 5
    is_simple = is_ridged | (is_free & (area < COTTAGE_AREA))
    odd = is_simple & ~is_four_sided
    plans[odd] = shapely.orient_polygons(shapely.oriented_envelope(outlines[odd]), exterior_cw=True)
    boxes = np.flatnonzero((is_simple & (area > BOXLIKE * shapely.area(plans))) | (is_free & is_four_sided))
    corners = np.insert(shapely.get_coordinates(plans[boxes]).reshape(-1, 5, 2)[:, :4], 1, 0, axis=2)
    spans = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
    fits = is_ridged[boxes] | (spans.min(axis=1) < PITCHED_SPAN)
    rest = ~np.isin(np.arange(len(shape)), boxes[fits]) & ~is_peaked
    return joined(
        [
            _pitched(houses.where(boxes[fits]), corners[fits], spans[fits]),
            *(_peaked(houses.where(is_peaked & (shape == kind)), rings) for kind, rings in PROFILES.items()),
            _mansards(houses.where(rest & is_sloped)),
            _flat(houses.where(rest & ~is_sloped)),
        ]
    )


def _roofed(corners: Array, color: Array, street: Array) -> Array:
    uv = np.stack([np.zeros(corners.shape[:2]), corners[..., 1] - street[:, None]], axis=-1)
    return faces(corners, color, uv)


def _pitched(houses: Houses, corners: Array, spans: Array) -> Array:
    """Hipped and gabled roofs, on four corners."""
    if not len(corners):
        return joined([])
    corners, is_gabled = corners + UP * houses.eaves[:, None, None], houses.look["roof"] == Roof.GABLED
    middle = corners.mean(axis=1, keepdims=True)
    corners = np.where((spans[:, 0] < spans[:, 1])[:, None, None], np.roll(corners, 1, axis=1), corners)
    overhang = np.where(is_gabled, 1.0, EAVES)[:, None, None]
    a, b, c, d = (middle + (corners - middle) * overhang).transpose(1, 0, 2)  # a to b is a long side
    run = spans.min(axis=1) / 2
    inset = unit(b + c - a - d) * (run * 0.7 * ~is_gabled)[:, None]
    rise = UP * houses.rise(np.minimum(run * PITCH, houses.height * 0.6).clip(max=HIGHEST_PEAK))[:, None]
    near, far = (a + d) / 2 + inset + rise, (b + c) / 2 - inset + rise
    tiles = houses.roof_color(TILES)
    ends = np.where(is_gabled, houses.color, tiles)
    slopes = (
        (quads(a, b, far, near), tiles),
        (quads(c, d, near, far), tiles),
        (np.stack([b, c, far], 1), ends),
        (np.stack([d, a, near], 1), ends),
    )
    soffits = _roofed(quads(d, c, b, a)[~is_gabled], houses.color[~is_gabled], houses.street[~is_gabled])
    return joined([*(_roofed(slope, color, houses.street) for slope, color in slopes), soffits])


def _peaked(houses: Houses, profile: Array) -> Array:
    """Pyramids and domes: the outline, drawn in towards its middle as it rises."""
    if not len(houses.outline):
        return joined([])
    points, house = shapely.get_coordinates(shapely.get_exterior_ring(houses.outline), return_index=True)
    middle = np.insert(shapely.get_coordinates(shapely.centroid(houses.outline)), 1, houses.eaves, axis=1)
    rise = houses.rise(np.minimum(np.sqrt(shapely.area(houses.outline)) * 0.45, HIGHEST_PEAK))
    out = np.insert(points, 1, houses.eaves[house], axis=1) - middle[house]
    rings = middle[house] + out * profile[:, :1, None] + UP * (rise[house] * profile[:, 1:])[..., None]
    edge = np.flatnonzero(house[1:] == house[:-1])
    sides = quads(rings[:-1, edge], rings[:-1, edge + 1], rings[1:, edge + 1], rings[1:, edge])
    owner = np.tile(house[edge], len(profile) - 1)
    return _roofed(sides, houses.roof_color(MANSARDS)[owner], houses.street[owner])


def _mansards(houses: Houses) -> Array:
    """Slopes that rise from every wall of any outline, and the flat tops that they leave."""
    outlines, rise = houses.outline, houses.rise(MANSARD_RISE)
    run = np.minimum(MANSARD_RUN, 0.9 * shapely.area(outlines) / shapely.length(outlines))
    tops = shapely.buffer(outlines, -run, join_style="mitre")
    corners, house = triangulated(shapely.difference(outlines, tops))
    inward = shapely.distance(shapely.points(corners[..., ::2]), shapely.boundary(outlines)[house, None])
    corners[..., 1] = houses.eaves[house, None] + rise[house, None] * (inward > run[house, None] / 2)
    slopes = _roofed(upward(corners), houses.roof_color(MANSARDS)[house], houses.street[house])
    return joined([slopes, _flat(houses._replace(outline=tops, height=houses.height + rise))])


def _flat(houses: Houses) -> Array:
    corners, house = triangulated(houses.outline)
    corners[..., 1] = houses.eaves[house, None]
    tops = _roofed(corners, houses.roof_color(FLAT_ROOFS)[house], houses.street[house])
    spots, rims = shapely.point_on_surface(houses.outline), shapely.boundary(houses.outline)
    roomy = shapely.distance(spots, rims) > max(PLANT_ROOM_SIZE) * 1.5
    at = np.insert(shapely.get_coordinates(spots[roomy]), 1, houses.eaves[roomy], axis=1)
    to_wall = np.diff(shapely.get_coordinates(shapely.shortest_line(spots, rims)[roomy]), axis=0)[::2]
    rooms = scattered(PLANT_ROOM, at, np.insert(to_wall, 1, 0, axis=1), PLANT_ROOM_SIZE)
    rooms["uv"][..., 1] = rooms["position"][..., 1] - houses.street[roomy, None]
    return joined([tops, rooms.ravel()])
