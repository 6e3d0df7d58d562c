from contextlib import closing

import numpy as np

from lanelife.clients.library import Replica
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.picking import Selection
from lanelife.clients.protocol.chunks import StripKind
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.graphics.context import open_window
from support.chunks import chunk, strip
from support.display import need_display

SIZE, CAMERA = (200, 120), Camera.looking(np.array([22.0, 8, -9]), np.array([6.0, 0, 0]))


def test_a_gap_in_a_cuttings_wall_is_no_black_slit():
    need_display()
    stairs, pavement, replica = [(0, 0, 0), (12, -4, 0)], [(-5, 0, 2), (20, 0, 2)], Replica()
    replica.chunks[0, 0] = chunk([strip(each, kind=StripKind.PATH) for each in (stairs, pavement)])
    replica.map_revision = 1
    with closing(open_window(SIZE, windowless=False)):
        from lanelife.clients.viewer.graphics.gpu import read_pixels
        from lanelife.clients.viewer.rendering.renderer import FrameSettings
        from lanelife.clients.viewer.rendering.scene import Scene

        scene, settings = Scene(replica, {}.get, print), FrameSettings(TIERS["minimum"])
        scene.update(CAMERA.focus, np.inf)
        scene.draw(CAMERA, CAMERA.frustum(SIZE), settings, replica.agents_at(0), Selection(), framebuffer=0)
        assert read_pixels(SIZE).max(axis=2).min() > 60
