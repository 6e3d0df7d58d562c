"""Builds traffic lights, signs and stops."""

from functools import cache

import numpy as np

from lanelife.clients.meshes.primitives import (
    UP,
    Array,
    box,
    column,
    faces,
    forward,
    joined,
    lathe,
    places,
    rightward,
    scattered,
    sprites,
)
from lanelife.clients.meshes.scenery import street_lamps
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext, once
from lanelife.clients.meshes.scenery.roads import ROADWAYS, marks_in_the_open
from lanelife.clients.protocol.chunks import Light, MarkKind, StationKind, StripKind

METAL, HOUSING, WHITE, RED, CONCRETE, CANOPY = 0x666C72, 0x1C1E20, 0xF0F0EC, 0xC8281E, 0xC2BDB2, 0x3F6F78
# Each with its colour and height.
LENSES = {
    Light.RED: (0xFF2E20, 6.3),
    Light.AMBER: (0xFFB81C, 5.85),
    Light.GREEN: (0x2CFF8E, 5.4),
}
ARM_HEIGHT = 6.7
HEAD = faces(box((-0.27, 0.27), (5.1, ARM_HEIGHT), (-0.14, 0.14)), HOUSING)
LOW_HEAD = (0.55, 0.5, 1.0)  # the scale of the head on the pole, which a driver at the line can see
HINGE_HEIGHT, HINGE_AHEAD = 1.0, 0.25  # m from the foot of a level crossing's sign
KERB_GAP = 0.55  # m from the lane's edge to a pole
STATION_REACH = 25.0
HEAVY_SPEED = 14.0  # m/s; faster track has long platforms


@cache
def _pole(height: float, radius: float = 0.07) -> Array:
    return faces(column((-radius, radius), (-0.5, height), (-radius, radius)), METAL)


def _plate(sides: int, radius: float, color: int, front: float) -> Array:
    angles = np.pi + (np.arange(sides) + 0.5 * (sides % 2 == 0)) * 2 * np.pi / sides
    corners = np.c_[np.sin(angles) * radius, 2.4 + np.cos(angles) * radius, np.full(sides, front)]
    fan = np.stack(
        [np.broadcast_to([0, 2.4, front], corners.shape), corners, np.roll(corners, -1, axis=0)], axis=1
    )
    return joined([faces(fan, color), faces(fan[:, ::-1], METAL)])


@cache
def _signs() -> dict[MarkKind, Array]:
    """The mesh of each kind of sign, facing -Z towards the traffic that meets it."""
    drive = faces(box((-0.2, 0.2), (0, HINGE_HEIGHT + 0.2), (0.08, 2 * HINGE_AHEAD)), WHITE)
    cross = [_plate(4, 0.5, RED, -0.08), _plate(4, 0.33, WHITE, -0.1)]
    return {
        MarkKind.STOP: joined([_pole(2.4, 0.04), _plate(8, 0.42, WHITE, -0.05), _plate(8, 0.37, RED, -0.07)]),
        MarkKind.YIELD: joined(
            [_pole(2.4, 0.04), _plate(3, 0.55, RED, -0.05), _plate(3, 0.33, WHITE, -0.07)]
        ),
        MarkKind.LEVEL_CROSSING: joined([_pole(2.6), *cross, drive]),
    }


def _visible_marks(context: ChunkContext, kind: MarkKind) -> Array:
    return (marks := marks_in_the_open(context))[marks["kind"] == kind]


def _kerbside(context: ChunkContext, marks: Array, side: int) -> tuple[Array, Array, Array]:
    """The place beside each mark, the way that traffic goes there, and whether the place is off the road."""
    ahead = forward(marks["heading"].astype(float))
    at = places(marks) + rightward(ahead) * side * (marks["width"][:, None] / 2 + KERB_GAP)
    return at, ahead, ~context.on_lanes(at, kinds=ROADWAYS)


def street_furniture(context: ChunkContext) -> Array:
    parts = [
        _gantries(context),
        street_lamps.posts(context),
        *(_stop(context, station) for station in context.geometry.chunk.stations),
    ]
    for kind, sign in _signs().items():
        marks = _visible_marks(context, kind)
        for side in (-1, 1):
            at, ahead, free = _kerbside(context, marks, side)
            parts.append(scattered(sign, at[free], ahead[free]).ravel())
    return joined(parts)


def booms(context: ChunkContext) -> Array:
    """The hinge in the world of each level crossing's boom, and its heading across the road."""
    marks, rows = _visible_marks(context, MarkKind.LEVEL_CROSSING), []
    for side in (-1, 1):
        at, ahead, free = _kerbside(context, marks, side)
        hinge = context.geometry.corner + at + ahead * HINGE_AHEAD + UP * HINGE_HEIGHT
        rows.append(np.c_[hinge, marks["heading"] + side * np.pi / 2][free])
    return np.concatenate(rows)


@once
def _signal_poles(context: ChunkContext) -> dict[int, tuple[Array, Array, Array]]:
    return {side: _kerbside(context, _visible_marks(context, MarkKind.LIGHT), side) for side in (-1, 1)}


def _gantries(context: ChunkContext) -> Array:
    """Traffic lights: a head over each lane, on an arm that runs out to a pole at the kerb."""
    marks = _visible_marks(context, MarkKind.LIGHT)
    middle, ahead = places(marks), forward(marks["heading"].astype(float))
    parts = [_on_signals(context, HEAD)]
    for side, (at, _, free) in _signal_poles(context).items():
        shared = (np.linalg.norm(at[:, None] - middle, axis=2) < marks["width"] / 2).any(axis=1)
        reach = np.c_[marks["width"] / 2 + KERB_GAP * free, np.ones((len(marks), 2))]
        arm = faces(box((0, -side), (ARM_HEIGHT - 0.14, ARM_HEIGHT), (-0.06, 0.06)), METAL)
        held = free | shared
        parts.append(scattered(arm, middle[held], ahead[held], reach[held, None]).ravel())
        parts.append(scattered(_pole(ARM_HEIGHT, 0.09), at[free], ahead[free]).ravel())
    return joined(parts)


def lenses(context: ChunkContext) -> Array:
    discs = (
        faces(lathe(2, (0, y, 0), [(-0.28, 0.13), (-0.14, 0.21)], 8), color, (light, 0))
        for light, (color, y) in LENSES.items()
    )
    return _on_signals(context, joined(discs))


def glows(context: ChunkContext) -> Array:
    """The sprites that shine at night. A signal's has its lens as its layer, and faces the traffic."""
    halos = joined(sprites(np.array([[0, y, -0.3]]), color, 0, light) for light, (color, y) in LENSES.items())
    halos["normal"][:, 2] = -127
    return joined([street_lamps.glows(context), _on_signals(context, halos)])


def _on_signals(context: ChunkContext, shape: Array) -> Array:
    """A copy of a shape over each signalled lane, and a lower one on each pole, with that signal's plan."""
    marks = _visible_marks(context, MarkKind.LIGHT)
    if not len(marks):
        return joined([])
    ahead, cycle = forward(marks["heading"].astype(float)), np.maximum(marks["cycle"], 1)
    plans = np.c_[cycle, marks["offset"] % cycle, marks["green"], marks["amber"]]
    spots = [(places(marks), np.ones(len(marks), bool), (1.0, 1.0, 1.0))]
    spots += [(at, free, LOW_HEAD) for at, _, free in _signal_poles(context).values()]
    parts = []
    for at, which, scale in spots:
        parts.append(heads := scattered(shape, at[which], ahead[which], scale))
        heads["extra"] = plans[which, None]
    return joined(each.ravel() for each in parts)


@cache
def _shelter(length: float, width: float, floor: float, roof: float) -> Array:
    """A platform along Z, with a canopy over its middle."""
    cover = min(length * 0.4, max(length * 0.25, 2.0))
    posts = [
        box((-0.05, 0.05), (floor, roof), (z - 0.05, z + 0.05))
        for z in np.linspace(-cover, cover, 2 + int(cover / 4)) * 0.9
    ]
    return joined(
        [
            faces(box((-width / 2, width / 2), (-0.5, floor), (-length / 2, length / 2)), CONCRETE),
            faces(box((-width / 2, width / 2), (roof, roof + 0.12), (-cover, cover)), CANOPY),
            faces(np.concatenate(posts), METAL),
        ]
    )


def _stop(context: ChunkContext, station: Array) -> Array:
    """A platform beside the nearest way that the station serves, on the side that has room for it."""
    served = {
        StationKind.RAIL: StripKind.RAIL,
        StationKind.BUS: StripKind.ROAD,
        StationKind.FERRY: StripKind.WATER,
    }
    spot = np.array([[station["x"], 0, station["z"]]], float) + context.geometry.corner
    kind, options = StationKind(int(station["kind"])), []
    for lanes in (geometry.lanes for geometry in context.around.values()):
        _, segment, _ = lanes.under(spot, STATION_REACH)
        segment = segment[lanes.strip["kind"][segment] == served[kind]]
        projections = lanes.nearest(segment, spot - lanes.corner) + lanes.corner
        options += [
            (np.hypot(*(foot - spot[0])[::2]), foot, lanes, one)
            for foot, one in zip(projections, segment, strict=True)
        ]
    if not options:
        return joined([])
    _, foot, lanes, segment = min(options, key=lambda option: option[0])
    if not lanes.open_air[segment]:
        return joined([])
    size, gap = _platform(kind, lanes.strip["speed"][segment]), lanes.half[segment]
    if kind == StationKind.BUS:
        gap += 2.4  # behind the pavement
    elif kind == StationKind.FERRY:
        gap = min(gap, 7.0)
    ahead = lanes.ahead[segment] * (1 - UP)
    for side in (1, -1):
        at = foot - context.geometry.corner + lanes.right[segment] * side * (gap + size[1] / 2)
        if not context.on_lanes(
            at + ahead * np.linspace(-0.5, 0.5, 7)[:, None] * size[0], size[1] * 0.4, kinds=ROADWAYS
        ).any():
            return scattered(_shelter(*size), at[None], ahead[None]).ravel()
    return joined([])


def _platform(kind: int, speed: float) -> tuple[float, float, float, float]:
    """A stop's length, width, floor height and roof height."""
    if kind == StationKind.BUS:
        return 5.0, 1.5, 0.05, 2.5
    if kind == StationKind.FERRY:
        return 26.0, 5.0, 0.9, 3.8
    return (90.0, 4.0, 0.8, 4.4) if speed >= HEAVY_SPEED else (30.0, 1.3, 0.25, 3.0)
