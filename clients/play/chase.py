"""Keeps a camera behind an agent, and on its side of any wall."""

import math

from lanelife.clients.meshes.primitives import UP, Array, places
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.sight import clear_share

TURN_SECONDS, GLIDE_SECONDS = 0.45, 0.25
TILT, LENGTHS, GAP = math.radians(15), 1.8, 6.0
CLOSE = 40.0  # m; from further off it looks over the roofs, and is left there
WALL_GAP, LEAST_ROOM = 0.8, 1.2  # m
DODGE_SECONDS, RETURN_SECONDS = 0.05, 0.5


def eased(seconds: float, lag: float) -> float:
    """The share of a gap that closes in this time."""
    return -math.expm1(-seconds / lag)


class Chase:
    """Moves a camera after an agent, gliding from where it was.

    `agent` is a row of AGENT, and `size` its type's.
    """

    def __init__(self, camera: Camera, agent: Array, size: Array) -> None:
        camera.set_mode(Mode.FOLLOW)
        self._glide = camera.target - places(agent)
        camera.tilt, camera.distance = TILT, size.max() * LENGTHS + GAP
        camera.room, self._share, self._descent = math.inf, 1.0, 0.0
        camera.heading = self._heading = _course(agent)

    def move(self, camera: Camera, agent: Array, size: Array, seconds: float, map_index: MapIndex) -> None:
        self._glide *= 1 - eased(seconds, GLIDE_SECONDS)
        camera.target = places(agent) + UP * size[2] + self._glide
        if agent["speed"] or agent["owner"]:
            # Only the change in heading is passed on, so a view that the player has dragged round stays so.
            turn = math.remainder(_course(agent) - self._heading, math.tau) * eased(seconds, TURN_SECONDS)
            self._heading += turn
            camera.heading += turn
        # Going down, it rises with the slope, or it would be inside the stairs or the hill.
        steeper = (max(-float(agent["pitch"]), 0) - self._descent) * eased(seconds, TURN_SECONDS)
        self._descent += steeper
        camera.turn(0, steeper)
        clear = clear_share(camera, map_index) if camera.distance < CLOSE else 1.0
        wanted = 1.0 if clear == 1 else max(clear * camera.distance - WALL_GAP, LEAST_ROOM) / camera.distance
        lag = DODGE_SECONDS if wanted < self._share else RETURN_SECONDS
        self._share += (wanted - self._share) * eased(seconds, lag)
        camera.room = camera.distance * self._share


def _course(agent: Array) -> float:
    """The way to look from behind it. A train runs either way, but a car that reverses still faces ahead."""
    return float(agent["heading"]) + (math.pi if agent["speed"] < 0 and agent["consist"] else 0)
