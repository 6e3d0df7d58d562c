"""Runs a world and photographs it with the viewer's renderer."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from attrs import frozen
from PIL import Image

from lanelife.clients.library import View
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.sight import look_over_roofs
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.context import NoGraphicsError, open_window
from lanelife.kernel.commands import AddObserver
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup, starting_observer
from lanelife.kernel.world import World
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.files import atomic_write
from lanelife.server.publishing.descriptions import start_heading
from lanelife.server.streaming.local import replica_of

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
JPEG_QUALITY = 88
TICKS_PER_STEP = 50  # between reports of progress
PHOTOGRAPHER = 1  # the observer that keeps the pictured place alive


@frozen
class Framing:
    """The camera and the quality of a picture. With no `eye` or `target`, it is a new player's view."""

    eye: tuple[float, ...] | None
    target: tuple[float, ...] | None
    size: tuple[int, int]
    tier: Tier
    thermal: bool = False


def take_shot(
    setup: Setup, ticks: int, framing: Framing, advance: Callable[[int], None], notify: Callable[[str], None]
) -> Array:
    """Runs a world for some ticks, and returns a picture of it as RGB rows, top first."""
    world = World(setup)
    camera = _camera(world, framing)
    try:
        window = open_window((1, 1), windowless=True)
    except NoGraphicsError as error:
        raise InputError(str(error)) from None
    from lanelife.clients.viewer.screenshot import take_screenshot  # only once there is a context

    for text in world.notices:
        notify(text)
    runner = ModRunner(world, report=notify)
    world.submit(AddObserver(PHOTOGRAPHER, tuple(camera.standpoint.tolist()), camera.facing))
    for done in range(0, ticks, TICKS_PER_STEP):
        runner.step(step := min(TICKS_PER_STEP, ticks - done))
        advance(step)
    replica = replica_of(
        world, tuple(camera.focus.tolist()), View(framing.tier.agent_range, framing.tier.reach)
    )
    if framing.eye is None:
        (map_index := MapIndex()).set_chunks(replica.chunks)
        look_over_roofs(camera, map_index)
    traffic = world.lane_traffic() if framing.thermal else None
    with tempfile.TemporaryDirectory() as folder, closing(window):
        for name, content in setup.assets.items():
            Path(folder, name).write_bytes(content)
        assets = {name: Path(folder, name) for name in setup.assets}
        return take_screenshot(replica, camera, framing.size, framing.tier, traffic, assets.get, notify)


def _camera(world: World, framing: Framing) -> Camera:
    start = world.setup.observers[0] if world.setup.observers else starting_observer(world.setup.network)
    heading = start_heading(world, start.pos, start.heading)
    camera = Camera.arriving(np.array(framing.target or start.pos, float), heading)
    if framing.eye is None:
        return camera
    if np.array_equal(framing.eye, camera.target):
        raise InputError("--camera and --look are the same point")
    return Camera.looking(np.array(framing.eye, float), camera.target)


def picture_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a picture's name must end in {' or '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def save_picture(pixels: Array, path: Path) -> None:
    with atomic_write(path) as file:
        Image.fromarray(pixels).save(file, picture_format(path), quality=JPEG_QUALITY, subsampling=0)
