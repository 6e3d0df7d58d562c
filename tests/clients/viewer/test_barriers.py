from contextlib import closing

import numpy as np
import pytest

from lanelife.clients.play.camera import Camera
from lanelife.clients.play.picking import Selection
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.shading.tuning import BOOM_UPRIGHT
from lanelife.clients.viewer.graphics.context import open_window
from lanelife.server.streaming.local import replica_of
from support.display import need_display, share_near
from support.worlds import SOUTH, put, rail, road, world_of

SIZE, CAMERA = (480, 300), Camera.looking(np.array([-16.0, 2, 1]), np.array([0.0, 2, 1]))


@pytest.fixture(autouse=True)
def context():
    need_display()
    with closing(open_window(SIZE, windowless=False)):
        yield


def crossing(cars):
    ways = [road((-300, 0), (300, 0)), rail((0, -900), (0, 900))]
    world = world_of(ways, density={"car": cars}, policy={"train": {"enabled": False}})
    return world, put(world, "train", 0, -300, SOUTH, 15)


def test_the_booms_are_down_before_the_train_comes_and_fall_on_no_car():
    from lanelife.clients.viewer.rendering.renderer import FrameSettings
    from lanelife.clients.viewer.rendering.scene import Scene

    world, train = crossing(cars=30)
    scene, rows = Scene(replica_of(world), {}.get, print), []
    scene.update(CAMERA.focus, np.inf)
    assert len(scene.map_meshes.booms) == 2
    while (z := world.agent(train)["z"]) < 120:
        world.step(world.tick_rate // 2)
        agents, settings = replica_of(world).agents_at(world.tick), FrameSettings(TIERS["minimum"])
        settings.time = world.tick / world.tick_rate
        scene.draw(CAMERA, CAMERA.frustum(SIZE), settings, agents, Selection(), framebuffer=0)
        rows.append((z, scene.barriers.pitch.max(), (abs(world.agents(agent_class="car")["x"]) < 3).any()))
    z, pitch, crossed = np.array(rows).T
    assert pitch[0] == pitch[-1] == BOOM_UPRIGHT
    assert (pitch[abs(z) < 40] == 0).all()
    assert ((pitch > 0) & (pitch < BOOM_UPRIGHT)).sum() >= 6
    assert not crossed[(pitch < BOOM_UPRIGHT) & (z < 0)].any()


def test_a_picture_shows_a_lowered_boom_across_its_lane():
    from lanelife.clients.viewer.screenshot import take_screenshot

    def red_over_the_lane():
        pixels = take_screenshot(replica_of(world), CAMERA, SIZE, TIERS["minimum"], None, {}.get, print)
        return share_near(pixels[150:200, 225:290].astype(int), (165, 35, 30))

    world, train = crossing(cars=0)
    assert red_over_the_lane() == 0
    while world.agent(train)["z"] < -70:
        world.step(10)
    assert red_over_the_lane() > 0.01
