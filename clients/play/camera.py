"""The camera, and the projection that it gives each frame."""

import math
from enum import Enum

import numpy as np
from attrs import define, field

from lanelife.clients.meshes.primitives import UP, Array, forward

FIELD_OF_VIEW = math.radians(45)  # vertical
NEAR, FAR = 0.3, 40_000.0
NEAR_SHARE = 0.06  # of the height: a farther near plane keeps depth precise from the air
NEAREST, FARTHEST = 4.0, 3500.0  # m from the target
STEEPEST = math.radians(89.9)
SHALLOWEST = math.radians(2)
NORTH = math.pi
ARRIVAL_SKEW = math.radians(7)  # a street looks deeper from a little to one side
EYE_HEIGHT = 1.6
LOOK_AHEAD = 400.0  # m: the most by which a flying camera's focus leads it
RING_LAG = 50.0  # m: the most by which the ring's centre trails the target


class Mode(Enum):
    """How the camera moves."""

    ORBIT = "orbit"
    FLY = "fly"
    FOLLOW = "follow"
    MAP = "map"


def axes(ahead: Array) -> Array:
    """The right, up and backward directions of a view along `ahead`, as rows."""
    x, y, z = ahead.tolist()
    level = math.hypot(x, z)
    return np.array([[-z / level, 0, x / level], [-x * y / level, level, -z * y / level], [-x, -y, -z]])


class Frustum:
    """One frame's view: it culls, and converts between the world and the screen.

    It works on offsets from the eye.
    """

    def __init__(self, eye: Array, ahead: Array, size: tuple[int, int], near: float, scale: float) -> None:
        self.eye, self.ahead, self.size = eye, ahead, size
        tall = math.tan(FIELD_OF_VIEW / 2)
        wide = tall * size[0] / size[1]
        # The metres across a pixel, and across a point of `scale` pixels, at a depth of one metre.
        self.pixel, self.point = 2 * tall / size[1], 2 * tall / size[1] * scale
        right, up, back = axes(ahead)
        self.matrix = np.zeros((4, 4))
        self.matrix[:, :3] = right / wide, up / tall, -back * (FAR + near) / (FAR - near), -back
        self.matrix[2, 3] = -2 * FAR * near / (FAR - near)
        self.to_ray = np.array([right * wide, up * tall, ahead]).T
        sides = np.array([ahead * wide + right, ahead * wide - right, ahead * tall + up, ahead * tall - up])
        self._inward = (sides / np.linalg.norm(sides, axis=1, keepdims=True)).astype(np.float32)

    def sees(self, offsets: Array, radii: Array) -> Array:
        """Whether each sphere is in view. `offsets` has a row for each of x, y and z."""
        return np.einsum("ij,jk->ik", self._inward, offsets).min(axis=0) > -radii

    def sees_boxes(self, boxes: Array) -> Array:
        """Whether each box is in view. Boxes are in world space, as a least and a greatest corner."""
        middle, half = boxes.mean(axis=1) - self.eye, (boxes[:, 1] - boxes[:, 0]) / 2
        return (middle @ self._inward.T + half @ abs(self._inward.T) > 0).all(axis=1)

    def to_screen(self, points: Array) -> tuple[Array, Array]:
        """Each world point as shares of the picture's width and height from its top left, and its depth."""
        clip = (points - self.eye) @ self.matrix[:, :3].T
        return clip[:, :2] / np.maximum(clip[:, 3:], 1e-6) * [0.5, -0.5] + 0.5, clip[:, 3]

    def ray(self, across: float, down: float) -> Array:
        """The ray through a place in the picture, scaled to one metre of depth."""
        return self.to_ray @ [across * 2 - 1, 1 - down * 2, 1]


@define
class Camera:
    """A camera that looks at `target` from `distance` away, `tilt` below the horizon."""

    target: Array = field(factory=lambda: np.zeros(3))
    heading: float = NORTH
    tilt: float = math.radians(20)
    distance: float = 110.0
    mode: Mode = Mode.ORBIT
    ground: float = 0.0  # the land's height under the eye
    room: float = math.inf  # m that it can get from an agent that it follows, before a wall

    @classmethod
    def arriving(cls, start: Array, heading: float) -> "Camera":
        return cls(start, heading + ARRIVAL_SKEW)

    @classmethod
    def looking(cls, eye: Array, target: Array) -> "Camera":
        x, y, z = target - eye
        level = math.hypot(x, z)
        tilt = float(np.clip(math.atan2(-y, level), -STEEPEST, STEEPEST))
        return cls(target, math.atan2(x, z) if level else NORTH, tilt, math.hypot(level, y))

    @property
    def facing(self) -> float:
        return NORTH if self.mode is Mode.MAP else self.heading

    @property
    def ahead(self) -> Array:
        tilt = STEEPEST if self.mode is Mode.MAP else self.tilt
        level = math.cos(tilt)
        return np.array([math.sin(self.facing) * level, -math.sin(tilt), math.cos(self.facing) * level])

    @property
    def eye(self) -> Array:
        return self.target - self.ahead * min(
            self.distance, self.room if self.mode is Mode.FOLLOW else math.inf
        )

    @property
    def height(self) -> float:
        return max(float(self.eye[1]) - self.ground, EYE_HEIGHT)

    @property
    def focus(self) -> Array:
        """The place on the ground that matters most to the picture."""
        if self.mode is not Mode.FLY:
            return self.target
        lead = min(self.height / math.tan(max(self.tilt, SHALLOWEST)), self.height * 3, LOOK_AHEAD)
        return self.eye + forward(self.heading) * lead - UP * self.height

    @property
    def standpoint(self) -> Array:
        """The place that is reported as the player's camera.

        It is behind the focus, so that the ring's view cone covers the picture.
        """
        return self.focus - forward(self.facing) * min(math.hypot(*(self.focus - self.eye)[::2]), RING_LAG)

    def frustum(self, size: tuple[int, int], scale: float = 1.0) -> Frustum:
        """The view for a picture of this many pixels, on a screen with `scale` pixels to a point."""
        near = max(min(self.height, self.distance) * NEAR_SHARE, NEAR)
        return Frustum(self.eye, self.ahead, size, near, scale)

    def turn(self, right: float, down: float) -> None:
        if self.mode is Mode.MAP:
            return
        eye, flying = self.eye, self.mode is Mode.FLY
        self.heading -= right
        self.tilt = float(np.clip(self.tilt + down, -STEEPEST if flying else SHALLOWEST, STEEPEST))
        if flying:
            self.target = eye + self.ahead * self.distance

    def move(self, right: float, up: float, ahead: float) -> None:
        """Moves the camera by these metres. Only a flying camera leaves the ground."""
        step = self.ahead * ahead + UP * up if self.mode is Mode.FLY else forward(self.facing) * ahead
        self.target = self.target + forward(self.facing - math.pi / 2) * right + step

    def zoom(self, factor: float) -> None:
        if self.mode is Mode.FLY:
            self.move(0, 0, (1 - factor) * self.scale)
        else:
            self.distance = float(np.clip(self.distance * factor, NEAREST, FARTHEST))

    @property
    def scale(self) -> float:
        """The length in metres that sets how fast the camera moves."""
        return max(self.height if self.mode is Mode.FLY else self.distance, 20.0)

    def set_mode(self, mode: Mode) -> None:
        if self.mode is Mode.FLY and mode is not Mode.FLY:
            eye, self.target = self.eye, self.focus
            seen = Camera.looking(eye, self.target)
            self.tilt, self.distance = max(seen.tilt, SHALLOWEST), max(seen.distance, NEAREST)
        self.mode = mode

    def keep_above(self, ground: float) -> None:
        self.ground = ground
        shortfall = ground + EYE_HEIGHT - float(self.eye[1])
        if shortfall > 0 and self.mode is Mode.FLY:
            self.target = self.target + UP * shortfall
        elif shortfall > 0:
            self.tilt = math.asin(min(math.sin(self.tilt) + shortfall / self.distance, math.sin(STEEPEST)))
