"""One picture of a replica, with no window to show it in."""

import math
from collections.abc import Callable

from lanelife.clients.library import Replica
from lanelife.clients.viewer.agents.fleet import Assets
from lanelife.clients.viewer.camera import Camera
from lanelife.clients.viewer.graphics.gpu import Target, read_pixels
from lanelife.clients.viewer.graphics.renderer import Look
from lanelife.clients.viewer.heat import Traffic
from lanelife.clients.viewer.mesh import Array
from lanelife.clients.viewer.panels import captions
from lanelife.clients.viewer.panels.backend import Backend
from lanelife.clients.viewer.selection import Selection
from lanelife.clients.viewer.stage import Stage
from lanelife.clients.viewer.tiers import Tier

LAYOUT_FRAMES = 2  # a panel is measured in its first frame, and shown in its second


def take_picture(
    replica: Replica,
    camera: Camera,
    size: tuple[int, int],
    tier: Tier,
    traffic: Traffic | None,
    assets: Assets,
    notify: Callable[[str], None],
) -> Array:
    """RGB rows, top first. With `traffic` it is the thermal map. It needs a current context."""
    stage, target, backend = Stage(replica, assets, notify), Target(), Backend()
    stage.traffic = traffic
    stage.catch_up(camera.focus, math.inf)
    camera.ground = float(stage.survey.ground(camera.eye[None])[0])
    if camera.eye[1] < camera.ground:
        notify(f"the camera is under the ground, which is at y = {camera.ground:.0f} there")
    target.allocate(size)
    look = Look(tier, thermal=float(traffic is not None), tick=replica.tick)
    stage.draw(camera, camera.lens(size), look, replica.agents_at(replica.tick), Selection(), target.id)
    for frame in range(LAYOUT_FRAMES):
        with backend.frame(stage.renderer.programs.use("panel", tier), size, size, 1.0):
            if look.thermal:
                captions.legend()
            if replica.welcome and frame:
                captions.credit(replica.welcome.attribution)
    backend.close()
    return read_pixels(size)
