import numpy as np
import pytest

from lanelife.clients.library import AGENT
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import EYE_HEIGHT, Camera, Mode
from lanelife.clients.play.chase import Chase
from lanelife.clients.play.sight import look_over_roofs
from lanelife.clients.protocol.chunks import ShapeKind
from support.chunks import chunk

SIZE = (800, 600)


@pytest.mark.parametrize("seed", range(10))
def test_a_ray_leads_back_to_its_pixel_far_from_the_origin(seed):
    rng = np.random.default_rng(seed)
    eye, spot = rng.uniform(-9e5, 9e5, 3), rng.random(2)
    frustum = Camera.looking(eye, eye + rng.uniform(-50, 50, 3)).frustum(SIZE)
    offset = frustum.ray(*spot) * 80
    screen, depth = frustum.to_screen((eye + offset)[None])
    assert (*screen[0], depth[0]) == pytest.approx((*spot, 80), abs=1e-3)
    assert frustum.sees(np.array([offset, -offset]).T, np.ones(2)).tolist() == [True, False]


def test_the_map_has_north_up_and_east_to_the_right():
    camera = Camera(heading=1.0, mode=Mode.MAP)
    (north, east), _ = camera.frustum(SIZE).to_screen(np.array([[0, 0, -10], [10, 0, 0]]))
    assert north[1] < 0.45 < 0.55 < east[0]
    assert (north[0], east[1]) == pytest.approx((0.5, 0.5), abs=1e-3)


def test_orbiting_keeps_the_target_and_flying_keeps_the_eye():
    orbit, fly = Camera(), Camera(mode=Mode.FLY)
    eye = fly.eye
    orbit.turn(0.5, 0.2)
    fly.turn(0.5, 0.2)
    assert orbit.target == pytest.approx([0, 0, 0])
    assert orbit.eye != pytest.approx(eye)
    assert fly.eye == pytest.approx(eye)


@pytest.mark.parametrize("mode", [Mode.ORBIT, Mode.FLY])
def test_the_eye_stays_out_of_a_hill(mode):
    camera = Camera(mode=mode)
    camera.keep_above(60)
    assert camera.eye[1] == pytest.approx(60 + EYE_HEIGHT)


def town_of(*outlines):
    map_index = MapIndex()
    map_index.set_chunks({(0, 0): chunk(shapes=[(each, ShapeKind.BUILDING, 30) for each in outlines])})
    return map_index


@pytest.mark.parametrize("z", [21, 23, 28, 45, 10])
def test_no_wall_comes_between_a_walker_and_the_camera_behind(z):
    """At z = 10 the walker is in a passage, where the camera stays too."""
    town, size, walker = (
        town_of([(0, 5), (90, 5), (90, 20), (0, 20)]),
        np.array([0.5, 0.5, 1.8]),
        np.zeros((), AGENT),
    )
    walker["x"], walker["z"] = 50, z + 0.3
    chase = Chase(camera := Camera(np.array([50.0, 0, z])), walker, size)
    for _ in range(30):
        chase.move(camera, walker, size, 0.1, town)
    wall = 20 if z > 20 else 5
    assert wall < camera.eye[2] < max(wall + 1.5, z - 8.5)


def test_a_newcomer_looks_over_the_roofs_only_where_they_are_in_the_way():
    town, start = town_of([(0, 5), (90, 5), (90, 20), (0, 20)]), np.array([50.0, 0, 50])
    along, across = Camera.arriving(start, np.pi / 2), Camera.arriving(start, 0)
    look_over_roofs(along, town)
    look_over_roofs(across, town)
    assert along.tilt == Camera().tilt and np.degrees(across.tilt) == pytest.approx(48, abs=5)


def test_the_camera_stays_above_the_stairs_that_a_walker_goes_down():
    size, walker = np.array([0.5, 0.5, 1.8]), np.zeros((), AGENT)
    chase = Chase(camera := Camera(), walker, size)
    for pitch in (-0.6, 0):
        walker["pitch"] = pitch
        chase.move(camera, walker, size, 5, town_of())
        assert camera.tilt == pytest.approx(np.radians(15) - pitch, abs=0.01)


@pytest.mark.parametrize(("consist", "heading"), [(0, 0), (5, np.pi)])
def test_the_camera_swings_behind_a_train_that_reverses_but_not_a_car_that_backs_into_a_bay(consist, heading):
    size, agent = np.array([4.5, 1.8, 1.5]), np.zeros((), AGENT)
    chase = Chase(camera := Camera(), agent, size)
    agent["speed"], agent["consist"] = -1.7, consist
    chase.move(camera, agent, size, 9, town_of())
    assert abs(camera.heading) == pytest.approx(heading, abs=0.01)
