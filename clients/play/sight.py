"""Keeps buildings from coming between the camera and what it looks at."""

import math

import numpy as np
from attrs import evolve

from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Camera

SAMPLES = 32
TILT_STEP, TILT_STEPS = math.radians(8), 7


def clear_share(camera: Camera, map_index: MapIndex) -> float:
    """The share of the camera's distance, from its target back, that passes through no wall or roof."""
    shares = np.arange(SAMPLES + 1) / SAMPLES
    indoors = map_index.indoors(camera.target - camera.ahead * camera.distance * shares[:, None])
    beyond = np.flatnonzero(indoors != indoors[0])  # in a passage it stays inside, where walls are not drawn
    return float(shares[beyond[0] - 1]) if len(beyond) else 1.0


def look_over_roofs(camera: Camera, map_index: MapIndex) -> None:
    """Tilts the camera by the least that brings its target into sight, if anything does."""
    for step in range(TILT_STEPS + 1):
        tilt = camera.tilt + step * TILT_STEP
        if tilt < math.pi / 2 and clear_share(evolve(camera, tilt=tilt), map_index) == 1:
            camera.tilt = tilt
            return
