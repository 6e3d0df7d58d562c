"""Draws one picture of a replica, with no window to show it in."""

import math
from collections.abc import Callable

from lanelife.clients.library import Replica
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.heat import Traffic
from lanelife.clients.play.picking import Selection
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.gpu import Target, read_pixels
from lanelife.clients.viewer.panels import captions
from lanelife.clients.viewer.panels.backend import Backend
from lanelife.clients.viewer.panels.street_names import StreetNames
from lanelife.clients.viewer.rendering.agent_batches import Assets
from lanelife.clients.viewer.rendering.renderer import FrameSettings
from lanelife.clients.viewer.rendering.scene import Scene

LAYOUT_FRAMES = 2  # a panel is measured in its first frame, and shown in its second


def take_screenshot(
    replica: Replica,
    camera: Camera,
    size: tuple[int, int],
    tier: Tier,
    traffic: Traffic | None,
    assets: Assets,
    notify: Callable[[str], None],
) -> Array:
    """Draws a picture, as RGB rows from the top.

    With `traffic` it is the thermal map. It needs a current context.
    """
    scene, target, backend = Scene(replica, assets, notify), Target(), Backend()
    scene.traffic = traffic
    scene.update(camera.focus, math.inf)
    camera.ground = float(scene.map_index.ground(camera.eye[None])[0])
    if camera.eye[1] < camera.ground:
        notify(f"the camera is under the ground, which is at y = {camera.ground:.0f} there")
    target.allocate(size)
    settings = FrameSettings(tier, thermal=float(traffic is not None), tick=replica.tick)
    scene.draw(
        camera, camera.frustum(size), settings, replica.agents_at(replica.tick), Selection(), target.id
    )
    for frame in range(LAYOUT_FRAMES):
        with backend.frame(scene.renderer.programs.use("panel", tier), size, 1.0, 1.0):
            if settings.thermal:
                captions.legend()
            elif frame:
                StreetNames().show(scene.map_index, camera.frustum(size))
            if replica.welcome and frame:
                captions.credit(replica.welcome.attribution)
    backend.close()
    return read_pixels(size)
