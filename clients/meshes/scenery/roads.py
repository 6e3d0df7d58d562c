"""Builds what lies on the ground: lanes, junctions, kerbs, paths, track, markings and runways."""

import math
from enum import IntEnum

import numpy as np

from lanelife.clients.meshes.primitives import UP, Array, faces, forward, joined, places, quads, rightward
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, ChunkGeometry, once, upward
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.protocol.chunks import Line, MarkKind, StripKind


class Style(IntEnum):
    """The pattern that the shader paints on a surface."""

    PLAIN = 0
    LANE = 1
    JUNCTION = 2
    BALLAST = 3
    ZEBRA = 4
    TRACK = 5


class Layer(IntEnum):
    """The order of surfaces at one height. The lowest number shows."""

    PAINT = 0
    ZEBRA = 1
    LANE = 2
    JUNCTION = 3
    KERB = 4
    PATH = 5
    TRACK_BED = 6
    GROUND = 8


ASPHALT, KERBSTONE, FOOTWAY, PAINT = 0x55575C, 0xC4C0B6, 0xB0A99C, 0xDADAD4
PARKING_LANE = 0x626469
BALLAST, TRAM_BED, STEEL = 0x827A70, 0x8E8D86, 0x3C3A3A
KERB_WIDTH, GAUGE, RAIL_WIDTH = 0.3, 1.435, 0.11
CONNECTOR_LAP, LANE_LAP = 0.5, 0.15  # m that each runs on past its ends
SEAM = 0.005  # m by which lanes overlap, or rounding would leave a hairline between them
PAVED_STEP = 2.0  # m between looks for paving over a track
TRAM_SPEED = 14.0  # m/s; slower track is set in paving, not on sleepers
STOP_LINE, ZEBRA_LENGTH = 0.4, 3.0
RUNWAY_WIDTH = 40.0
RIM_SAMPLES, FLUSH = np.linspace(0, 1, 4), 0.1  # shares of a segment; m between surfaces that are as one
NO_LANE = -1
ROADWAYS = [StripKind.ROAD, StripKind.RAIL]


def _extra(lanes: Lanes, style: Style, lane: Array | int = NO_LANE) -> Array:
    lines = lanes.strip["left_line"] * 4 + lanes.strip["right_line"]
    return np.stack(np.broadcast_arrays(lane, lanes.half, style, lines), axis=-1)


def surfaces(context: ChunkContext) -> Array:
    """All of a chunk's surfaces in the open.

    Upper layers come first, so that the depth test saves shading those beneath.
    """
    geometry = context.geometry
    return joined(
        [
            _markings(context),
            _carriageways(context),
            _paths(geometry.lanes),
            _track(context),
            *map(_runway, geometry.chunk.runways),
        ]
    )


def _carriageways(context: ChunkContext) -> Array:
    lanes = context.geometry.lanes
    road, half, wide = lanes.of_kind(StripKind.ROAD), lanes.half, lanes.half + SEAM
    linking = road & (lanes.strip["junction"] != 0)
    lap = np.where(linking, CONNECTOR_LAP, LANE_LAP)
    plain, junction = _extra(lanes, Style.PLAIN), _extra(lanes, Style.JUNCTION, lanes.line)
    parts = [
        lanes.ribbon(
            road & ~linking, -wide, wide, ASPHALT, _extra(lanes, Style.LANE, lanes.line), Layer.LANE, lap
        ),
        lanes.ribbon(linking, -wide, wide, ASPHALT, junction, Layer.JUNCTION, lap),
        _infill(context, linking, junction),
    ]
    for side, outer in outer_edges(context).items():
        left, right = np.sort([side * half, side * (half + KERB_WIDTH)], axis=0)
        parts.append(lanes.ribbon(outer & road, left, right, KERBSTONE, plain, Layer.KERB, lap))
    return joined(parts)


def _infill(context: ChunkContext, linking: Array, extra: Array) -> Array:
    """A fan from each junction's middle to its rim and its mouths, which leaves no gap between connectors."""
    lanes = context.geometry.lanes
    sides: list[tuple[Array, ...]] = []  # segments, and the two ends of the far side of a triangle for each
    for side, outer in outer_edges(context).items():
        rim = np.flatnonzero(outer & linking)
        sides.append((rim, *lanes.edge(rim, side * lanes.half)))
    for end, (is_tip, tips) in enumerate(((lanes.opens, lanes.start), (lanes.closes, lanes.end))):
        mouth = np.flatnonzero(is_tip & linking)
        mouth = mouth[np.unique(tips[mouth], axis=0, return_index=True)[1]]
        sides.append((mouth, *(lanes.edge(mouth, side * (lanes.half + FLUSH))[end] for side in (-1, 1))))
    first, last = (np.flatnonzero(is_tip & linking) for is_tip in (lanes.opens, lanes.closes))
    u_turn = np.linalg.norm(lanes.start[first] - lanes.end[last], axis=1) < 2 * lanes.half[first] + KERB_WIDTH
    sides.append((first[u_turn], lanes.start[first[u_turn]], lanes.end[last[u_turn]]))
    segment, a, b = map(np.concatenate, zip(*sides, strict=True))
    middle = np.zeros_like(lanes.start)
    middle[linking] = _junction_middles(lanes, linking)
    # Just under the connectors, so that the depth test saves shading it there.
    fan = upward(np.stack([middle[segment], a, b], axis=1)) - UP * SEAM
    return faces(fan, ASPHALT, 0, extra[segment, None], Layer.JUNCTION)


@once
def outer_edges(context: ChunkContext) -> dict[int, Array]:
    """For each side, -1 or 1, the segments that have no other lane of their road or junction beside them."""
    lanes = context.geometry.lanes
    linking = lanes.of_kind(StripKind.ROAD) & (lanes.strip["junction"] != 0)
    return {
        side: _rim(lanes, linking, side) | (~linking & (line != Line.DASHED) & (line != Line.CENTRE))
        for side, line in ((-1, lanes.strip["left_line"]), (1, lanes.strip["right_line"]))
    }


def _rim(lanes: Lanes, linking: Array, side: int) -> Array:
    """The connectors' segments whose edge on one side is not all paved over by others of their junction."""
    segments = np.flatnonzero(linking)
    start, end = lanes.edge(linking, side * (lanes.half + KERB_WIDTH / 2))
    points = start[:, None] + (end - start)[:, None] * RIM_SAMPLES[:, None]
    point, other, height = lanes.under(points.reshape(-1, 3) + lanes.corner)
    junctions, own = lanes.strip["junction"], segments[point // len(RIM_SAMPLES)]
    covers = (junctions[other] == junctions[own]) & lanes.open_air[other]
    covers &= abs(height - points[..., 1].ravel()[point]) < FLUSH
    covered, rim = np.zeros(points.shape[:2], bool), linking.copy()
    covered.flat[point[covers]] = True
    rim[segments] = ~covered.all(axis=1)
    return rim


def tunnels(context: ChunkContext) -> Array:
    """The surfaces inside a chunk's tunnels, which only someone in one sees."""
    lanes = context.geometry.lanes
    looks = {
        StripKind.ROAD: (ASPHALT, Style.LANE, Layer.LANE),
        StripKind.RAIL: (BALLAST, Style.BALLAST, Layer.TRACK_BED),
        StripKind.PATH: (FOOTWAY, Style.PLAIN, Layer.PATH),
    }
    parts = []
    for kind, (color, style, layer) in looks.items():
        if (which := lanes.strip["tunnel"] & (lanes.strip["kind"] == kind)).any():
            parts.append(
                lanes.ribbon(which, -lanes.half, lanes.half, color, _extra(lanes, style, lanes.line), layer)
            )
    return joined(parts)


def _junction_middles(lanes: Lanes, linking: Array) -> Array:
    _, junction = np.unique(lanes.strip["junction"][linking], return_inverse=True)
    weight, halfway = lanes.length[linking], (lanes.start + lanes.end)[linking] / 2
    sums = np.stack([np.bincount(junction, weight * column) for column in halfway.T], axis=-1)
    return (sums / np.bincount(junction, weight)[:, None])[junction]


def _paths(lanes: Lanes) -> Array:
    path, plain = lanes.of_kind(StripKind.PATH), _extra(lanes, Style.PLAIN)
    path, parking = path & (lanes.strip["speed"] > 0), path & (lanes.strip["speed"] == 0)
    parts = [
        lanes.ribbon(path, -lanes.half, lanes.half, FOOTWAY, plain, Layer.PATH),
        lanes.ribbon(parking, -lanes.half, lanes.half, PARKING_LANE, plain, Layer.TRACK_BED),
    ]
    for ends, tip, sign in ((path & lanes.opens, lanes.start, -1), (path & lanes.closes, lanes.end, 1)):
        at = tip[ends]
        side = (lanes.right * lanes.half[:, None])[ends] * sign
        out = (lanes.ahead * lanes.half[:, None])[ends] * sign
        cap = quads(at + side, at + side / 2 + out * 0.87, at - side / 2 + out * 0.87, at - side)
        parts.append(faces(cap, FOOTWAY, 0, plain[ends, None], Layer.PATH))
    return joined(parts)


def _track(context: ChunkContext) -> Array:
    """Railway and tram track.

    The bed's shader draws the rails; where paving or another bed may hide it, they are strips of their own.
    """
    lanes = context.geometry.lanes
    rail, plain = lanes.of_kind(StripKind.RAIL), _extra(lanes, Style.PLAIN)
    tram, bed = lanes.strip["speed"] < TRAM_SPEED, lanes.half + KERB_WIDTH
    segment, points = lanes.every(rail, PAVED_STEP)
    on_paving = context.on_lanes(
        np.r_[points, lanes.start[rail]], GAUGE / 2, kinds=[StripKind.ROAD, StripKind.PATH]
    )
    point, other, _ = lanes.under(points + lanes.corner, KERB_WIDTH + GAUGE / 2)
    abreast = ((points[point] - lanes.nearest(other, points[point])) * lanes.ahead[other]).sum(axis=1)
    crossed = point[rail[other] & (lanes.line[other] != lanes.line[segment[point]]) & (abs(abreast) < FLUSH)]
    hidden = np.zeros_like(rail)
    hidden[np.r_[segment, np.flatnonzero(rail)][on_paving]] = hidden[segment[crossed]] = True
    return joined(
        [
            *(
                lanes.ribbon(hidden, at - RAIL_WIDTH / 2, at + RAIL_WIDTH / 2, STEEL, plain, Layer.PAINT)
                for at in (-GAUGE / 2, GAUGE / 2)
            ),
            lanes.ribbon(rail & tram, -bed, bed, TRAM_BED, _extra(lanes, Style.TRACK), Layer.TRACK_BED),
            lanes.ribbon(rail & ~tram, -bed, bed, BALLAST, _extra(lanes, Style.BALLAST), Layer.TRACK_BED),
        ]
    )


@once
def marks_in_the_open(context: ChunkContext) -> Array:
    marks = context.geometry.chunk.marks
    return marks[context.on_lanes(places(marks), kinds=[StripKind.ROAD])]


def _markings(context: ChunkContext) -> Array:
    marks = marks_in_the_open(context)
    crossing, giving_way = marks["kind"] == MarkKind.CROSSING, marks["kind"] == MarkKind.YIELD
    return joined(
        [
            _bars(context, marks[~crossing & ~giving_way], STOP_LINE, PAINT, Style.PLAIN, Layer.PAINT),
            _bars(context, marks[giving_way], STOP_LINE, ASPHALT, Style.ZEBRA, Layer.PAINT),
            _bars(context, marks[crossing], ZEBRA_LENGTH, ASPHALT, Style.ZEBRA, Layer.ZEBRA),
        ]
    )


def _bars(
    context: ChunkContext, marks: Array, length: float, color: int, style: Style, layer: Layer
) -> Array:
    at, ahead = places(marks), forward(marks["heading"].astype(float))
    side = rightward(ahead) * marks["width"][:, None] / 2
    near, far = (_settled(context.geometry, marks, at + ahead * sign * length / 2) for sign in (-1, 1))
    uv = np.zeros((len(marks), 4, 2))
    uv[:, 1:3, 0] = np.maximum(np.round(marks["width"]), 1)[:, None]  # whole stripes across each lane
    extra = np.stack(
        np.broadcast_arrays(strip_indices(context.geometry, marks["lane"]), 0, style, 0), axis=-1
    )
    return faces(quads(near - side, near + side, far + side, far - side), color, uv, extra[:, None], layer)


def _settled(geometry: ChunkGeometry, marks: Array, points: Array) -> Array:
    """The points, moved to the height of their mark's lane, which may slope."""
    point, segment, height = geometry.lanes.under(points + geometry.corner)
    own = geometry.lanes.strip["key"][segment] == marks["lane"][point]
    points[point[own], 1] = height[own]
    return points


def strip_indices(geometry: ChunkGeometry, keys: Array) -> Array:
    index = {key: number for number, key in enumerate(geometry.chunk.strips["key"].tolist())}
    return np.array([index.get(key, NO_LANE) for key in keys.tolist()], int)


def _runway(runway: Array) -> Array:
    ahead, end, edge = forward(float(runway["heading"])), float(runway["length"]) / 2, RUNWAY_WIDTH / 2
    # Rows of (offset to the right, offset ahead, half width, half length).
    paint: list[tuple[float, ...]] = [(0, at, 0.45, 15) for at in np.arange(-end + 90, end - 80, 50)]
    # In short slabs, since a long one would sink whole where its end leaves the loaded map.
    half = end / math.ceil(end / RUNWAY_WIDTH)
    slabs = [(0, at, edge, half) for at in np.arange(half - end, end, 2 * half)]
    paint += [(side * (edge - 1), at, 0.4, half) for _, at, _, _ in slabs for side in (-1, 1)]
    for sign, side in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        paint += [(side * key, sign * (end - 25), 0.9, 15) for key in np.linspace(3, edge - 4, 5)]
        paint += [(side * edge / 2, sign * end * 0.6, 2.5, 22)]
    parts = []
    for rows, color, layer in ((paint, PAINT, Layer.PAINT), (slabs, ASPHALT, Layer.JUNCTION)):
        table = np.array(rows, float)
        flat = table[:, None, :2] + table[:, None, 2:] * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
        corners = places(runway) + flat @ np.stack([rightward(ahead), ahead])
        parts.append(faces(corners, color, 0, (NO_LANE, 0, Style.PLAIN, 0), layer))
    return joined(parts)
