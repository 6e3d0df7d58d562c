"""The real window under Xvfb, against a real server of the town."""

import math

import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.meshes.primitives import UP, forward, places, rgb
from lanelife.clients.meshes.scenery.street_furniture import LENSES
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.heat import SCALE
from lanelife.clients.protocol.chunks import Light, MarkKind, lights
from lanelife.clients.protocol.records import Show
from lanelife.server.hosting.config import bundled_town
from support.display import SIZE, desk, need_display, share_near
from support.serving import admin_of, do, joined, serving

TOWN = bundled_town()
BARE = (-500, 0, -100)  # open grass, west of the town


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    need_display()
    with serving(tmp_path_factory.mktemp("town"), world=TOWN) as server:
        yield server


@pytest.fixture(scope="module")
def _window(town):
    with desk(town.guest_invite, name="Ada") as window:
        window.start = window.settle()
        yield window


@pytest.fixture
def window(_window):
    _window.session.set_mode(Mode.ORBIT)
    _window.session.camera_controller.camera = Camera.arriving(
        np.array(_window.session.replica.welcome.start), math.pi / 2
    )
    _window.others.clear()
    _window.point_at(SIZE[0] / 2, SIZE[1] / 3)
    _window.xdotool("key", "Escape")
    _window.wait(lambda: not _window.session.settings.spotlight and not _window.session.settings.thermal)
    return _window


@pytest.fixture
def paused(town, window):
    with admin_of(town) as admin:
        do(admin, "server.pause", paused=True)
        window.others.append(admin)
        window.wait(lambda: window.session.replica.pace == 0)
        yield admin
        do(admin, "server.pause", paused=False)
    window.wait(lambda: window.session.replica.pace == 1)


def test_the_first_picture_is_a_busy_town_under_a_sky(window):
    assert window.session.settings.tier.name == "minimum"  # chosen for software rendering
    assert window.session.scene.agent_batches.drawn() > 30
    red, _, blue = window.start[2, SIZE[0] // 2 :].mean(axis=0)
    assert blue > red + 10
    assert share_near(window.start, (90, 90, 95), 25) > 0.02  # asphalt
    window.wait(lambda: len(window.hud.stats.speed) and window.hud.stats.status)
    assert window.hud.stats.counts["car"] > 100
    assert window.hud.stats.bandwidth > 0


def test_keys_the_wheel_and_a_drag_move_the_camera_and_the_ring_follows(window):
    camera = window.session.camera
    with window.holding("w"):
        window.wait(lambda: camera.target[0] > 120)
    distance, heading = camera.distance, camera.heading
    window.xdotool("click", 4, "mousedown", 1, "mousemove_relative", 60, 0, "mouseup", 1)
    window.wait(lambda: camera.distance < distance and camera.heading < heading - 0.2)
    assert not window.session.selection  # a drag is no click

    def ring():
        return next(
            (each["pos"] for each in window.session.camera_controller.observers() if each["name"] == "Ada"),
            (0, 0, 0),
        )

    window.wait(lambda: math.dist(ring(), camera.standpoint) < 1)
    window.xdotool("key", "2")
    with window.holding("space"):
        window.wait(lambda: camera.mode is Mode.FLY and camera.target[1] > 10)


def test_a_click_spotlights_a_car_and_f_follows_it(window, paused):
    from lanelife.clients.viewer.panels.inspector import describe

    car = window.a_car()
    before = window.look_down_on(places(car))
    window.click(*window.pixel_of(places(car)))
    after = window.until(lambda: window.session.settings.spotlight == 1)
    assert window.session.selection.agent == car["id"]
    assert describe(window.session)[0].endswith(f" {car['id']}")
    roof = places(car) + UP * 1.4
    assert window.color_at(after, roof) == pytest.approx(window.color_at(before, roof), abs=2)
    assert after[-140:-90].mean() < 0.8 * before[-140:-90].mean()

    window.xdotool("key", "f")
    do(paused, "server.pause", paused=False)
    window.wait(lambda: window.session.camera.mode is Mode.FOLLOW)
    window.wait(
        lambda: (
            math.dist(
                window.session.camera.target[::2],
                places(window.session.camera_controller.find(car["id"]))[::2],
            )
            < 0.1
        )
    )
    assert window.session.camera_controller.followed == car["id"]


def test_a_click_reads_a_road_or_a_junction(window, paused):
    from lanelife.clients.viewer.panels.inspector import describe

    window.xdotool("key", "u")  # no panel in the way
    view = window.session.client.view
    window.session.client.set_view(evolve(view, range=0))
    window.wait(lambda: not len(window.session.agents))
    window.session.camera_controller.camera = Camera(np.array([75.0, 0, 0]), distance=80, mode=Mode.MAP)
    window.frame()
    window.click(*window.pixel_of((100, 0, 9.6)))
    pixels = window.until(lambda: window.session.settings.spotlight == 1 and window.session.scene.traffic)
    title, rows = describe(window.session)
    assert (title, dict(rows)["Limit"]) == ("Road", "50 km/h")
    red, _, blue = window.color_at(pixels, (110, 0, 9.6))
    assert blue > red + 50
    window.click(*window.pixel_of((60, 0, 8)))
    window.wait(lambda: window.session.selection.junction)
    title, rows = describe(window.session)
    assert title == "Junction"
    assert dict(rows)["From west"].split()[0] in ("red", "amber", "green")
    window.xdotool("key", "u")
    window.session.client.set_view(view)
    window.settle()


def test_signal_heads_show_the_colour_of_their_plan(window, paused):
    chunk = window.session.replica.chunks[0, 0]
    marks = chunk.marks[chunk.marks["kind"] == MarkKind.LIGHT]
    showing = lights(marks, window.session.settings.tick)
    assert len(set(showing)) > 1
    for light, index in zip(*np.unique(showing, return_index=True), strict=True):
        head = places(marks[index]) + UP * 6 - forward(marks[index]["heading"]) * 0.3
        window.session.camera_controller.camera = Camera.looking(
            head - forward(marks[index]["heading"]) * 3, head
        )
        window.session.camera.mode = Mode.FLY
        pixels = window.frame()
        lit = [
            each
            for each, (_, y) in LENSES.items()
            if window.color_at(pixels, head + UP * (y - 6)).max() > 200
        ]
        assert lit == [Light(light)]


def test_you_drive_and_others_see_it_and_you_see_their_name(town, window):
    with joined(town.guest_invite, name="%s Bo", pos=BARE) as other:
        window.others.append(other)
        window.look_down_on((-640, 0, -100))  # out of reach of any car, so that she is given a new one
        window.xdotool("key", "e")
        window.wait(lambda: window.session.player_body.car)
        car, mine = window.session.player_body.car, window.session.player_body.agent
        assert window.session.camera_controller.followed == mine
        start = car.pos.copy()
        assert start == pytest.approx([-640, 0, -100], abs=1)
        with window.holding("w"), window.holding("a"):
            window.wait(lambda: math.dist(car.pos, start) > 4)

        def seen():
            agents = other.agents()
            return places(agents[agents["id"] == mine]).reshape(-1, 3)

        window.wait(lambda: not car.speed and len(seen()) and math.dist(seen()[0], car.pos) < 0.5)
        window.xdotool("key", "e")
        window.wait(lambda: not window.session.player_body.car and not len(seen()))

        do(other, "observer.body", type="base.van", pos=BARE)
        window.xdotool("key", "Tab")
        window.wait(
            lambda: window.hud.tags == ["%s Bo"] and math.dist(window.session.camera.target, BARE) < 3
        )


def test_tunnel_traffic_shows_only_to_someone_who_follows_it(window, paused):
    spot = (-301.75, -6, -350)
    window.look_down_on(spot, 30)
    agents = window.session.agents
    for each in agents["id"][np.hypot(agents["x"] - spot[0], agents["z"] - spot[2]) < 100].tolist():
        paused.command("agent.remove", {"agent": each})  # or there may be no room
    bus = do(paused, "agent.spawn", type="base.bus", at=[-301.75, -350])
    do(paused, "server.step", ticks=1)
    above = window.until(
        lambda: (row := window.session.camera_controller.find(bus)) is not None and row["alpha"] == 1
    )
    assert window.session.camera_controller.find(bus)["show"] & Show.HIDDEN
    window.session.camera_controller.follow(bus)
    inside = window.until(
        lambda: window.session.settings.underground and window.session.scene.agent_batches.drawn()
    )
    assert share_near(above, (0, 0, 0), 5) < 0.01 < share_near(inside, (0, 0, 0), 5)
    assert window.color_at(inside, places(window.session.camera_controller.find(bus)) + UP * 3).max() > 60


def test_the_thermal_map_has_a_legend_and_rings_can_be_shown(window):
    plain = window.look_down_on((0, 0, 0), 500)
    window.xdotool("key", "t")
    thermal = window.until(lambda: window.session.settings.thermal == 1 and window.session.scene.traffic)
    assert thermal.mean() < plain.mean() / 2
    assert all(share_near(thermal[SIZE[1] // 2 :, :260], color, 12) for color in rgb(SCALE))
    assert window.session.scene.heat.heat.max() > 0
    window.xdotool("key", "r")
    ringed = window.until(lambda: window.session.settings.markers)
    assert share_near(ringed, (255, 255, 255), 30) > share_near(thermal, (255, 255, 255), 30) + 0.002
    window.xdotool("key", "r", "t")


def test_a_class_can_be_switched_off_with_the_mouse(window):
    for expected in (("car",), ()):
        window.press("Car")
        window.wait(lambda expected=expected: window.session.client.view.hide == expected)
        window.wait(
            lambda expected=expected: (window.session.agents["agent_class"] == 0).any() != bool(expected)
        )
    assert not window.session.selection  # the panel took the clicks


def test_help_opens_and_escape_closes_it_but_not_the_window(window):
    plain = window.frame()
    window.xdotool("key", "h")
    middle = np.s_[100:350, 260:460]
    assert window.until(lambda: window.hud.show_help)[middle].mean() < plain[middle].mean() * 0.7
    window.xdotool("key", "Escape")
    window.wait(lambda: not window.hud.show_help)
    assert not window.viewer.window.has_exit


def test_the_picture_follows_a_resize(window):
    for size in ((1100, 700), SIZE):
        window.xdotool("windowsize", window.viewer.window._window, *size)
        window.until(lambda size=size: window.session.frustum.size == size)
        pixels = window.frame()  # the driver resizes its buffer after a flip
        assert pixels.shape == (size[1], size[0], 3)
        assert pixels[:4, -4:].min() > 30
        assert pixels[-4:, -4:].min() > 30
