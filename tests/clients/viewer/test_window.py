"""The real window under Xvfb, against a real server."""

import json
import math
import wave

import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.library import Link
from lanelife.clients.protocol.chunks import Light, MarkKind, lights
from lanelife.clients.protocol.records import Show
from lanelife.clients.viewer.camera import Camera, Mode
from lanelife.clients.viewer.heat import SCALE
from lanelife.clients.viewer.mesh import UP, forward, places, rgb, unit
from lanelife.clients.viewer.scenery.furniture import LENSES
from lanelife.server.hosting.config import bundled_town
from support.display import SIZE, desk, need_display, share_near
from support.models import VISUAL, cart_glb
from support.serving import admin_of, ask, do, joined, serving, snapshots, write_scene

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
    _window.session.camera = Camera.arriving(np.array(_window.session.replica.welcome.start), math.pi / 2)
    _window.others.clear()
    _window.point_at(SIZE[0] / 2, SIZE[1] / 3)
    _window.xdotool("key", "Escape")
    _window.until(lambda: not _window.session.look.spotlight and not _window.session.look.thermal)
    return _window


@pytest.fixture
def paused(town, window):
    with admin_of(town) as admin:
        do(admin, "server.pause", paused=True)
        window.others.append(admin)
        window.until(lambda: window.session.replica.pace == 0)
        yield admin
        do(admin, "server.pause", paused=False)
    window.until(lambda: window.session.replica.pace == 1)


def look_down_on(window, point, distance=40):
    window.session.camera = Camera(np.array(point, float), distance=distance, mode=Mode.MAP)
    return window.settle()


def color_at(window, pixels, point):
    x, y = window.pixel_of(point)
    return pixels[y, x]


def a_car(window):
    """The nearest one that is in the open, on the ground."""
    agents, types = window.session.agents, window.session.replica.catalog.types
    is_car = np.array([kind.role == "car" for kind in types])[agents["type"]]
    cars = agents[is_car & (agents["y"] == 0) & (agents["owner"] == 0) & (agents["alpha"] == 1)]
    return cars[np.argmin(np.linalg.norm(places(cars) - window.session.camera.target, axis=1))]


def test_the_first_picture_is_a_busy_town_under_a_sky(window):
    assert window.session.look.tier.name == "minimum"  # chosen for software rendering
    assert window.session.stage.fleet.drawn() > 30
    red, _, blue = window.start[2, SIZE[0] // 2 :].mean(axis=0)
    assert blue > red + 10
    assert share_near(window.start, (90, 90, 95), 25) > 0.02  # asphalt
    window.until(lambda: len(window.hud.meters.speed) and window.hud.meters.status)
    assert window.hud.meters.counts["car"] > 100
    assert window.hud.meters.bandwidth > 0


def test_keys_the_wheel_and_a_drag_move_the_camera_and_the_ring_follows(window):
    camera = window.session.camera
    with window.holding("w"):
        window.until(lambda: camera.target[0] > 120)
    distance, heading = camera.distance, camera.heading
    window.xdotool("click", 4, "mousedown", 1, "mousemove_relative", 60, 0, "mouseup", 1)
    window.until(lambda: camera.distance < distance and camera.heading < heading - 0.2)
    assert not window.session.selection  # a drag is no click

    def ring():
        return next((each["pos"] for each in window.session.observers() if each["name"] == "Ada"), (0, 0, 0))

    window.until(lambda: math.dist(ring(), camera.standpoint) < 1)
    window.xdotool("key", "2")
    with window.holding("space"):
        window.until(lambda: camera.mode is Mode.FLY and camera.target[1] > 10)


def test_a_click_spotlights_a_car_and_f_follows_it(window, paused):
    from lanelife.clients.viewer.panels.inspector import describe

    car = a_car(window)
    before = look_down_on(window, places(car))
    window.click(*window.pixel_of(places(car)))
    after = window.until(lambda: window.session.look.spotlight == 1)
    assert window.session.selection.agent == car["id"]
    assert describe(window.session)[0].endswith(f" {car['id']}")
    roof = places(car) + UP * 1.4
    assert color_at(window, after, roof) == pytest.approx(color_at(window, before, roof), abs=2)
    assert after[-140:-90].mean() < 0.8 * before[-140:-90].mean()

    window.xdotool("key", "f")
    do(paused, "server.pause", paused=False)
    window.until(lambda: window.session.camera.mode is Mode.FOLLOW)
    window.until(
        lambda: (
            math.dist(window.session.camera.target[::2], places(window.session.find(car["id"]))[::2]) < 0.1
        )
    )
    assert window.session.followed == car["id"]


def test_a_click_reads_a_road_or_a_junction(window, paused):
    from lanelife.clients.viewer.panels.inspector import describe

    window.xdotool("key", "u")  # no panel in the way
    view = window.session.client.view
    window.session.client.set_view(evolve(view, range=0))
    window.until(lambda: not len(window.session.agents))
    window.session.camera = Camera(np.array([75.0, 0, 0]), distance=80, mode=Mode.MAP)
    window.frame()
    window.click(*window.pixel_of((100, 0, 9.6)))
    pixels = window.until(lambda: window.session.look.spotlight == 1 and window.session.stage.traffic)
    title, rows = describe(window.session)
    assert (title, dict(rows)["Limit"]) == ("Road", "50 km/h")
    red, _, blue = color_at(window, pixels, (110, 0, 9.6))
    assert blue > red + 50
    window.click(*window.pixel_of((60, 0, 8)))
    window.until(lambda: window.session.selection.junction)
    title, rows = describe(window.session)
    assert title == "Junction"
    assert dict(rows)["From west"].split()[0] in ("red", "amber", "green")
    window.xdotool("key", "u")
    window.session.client.set_view(view)
    window.settle()


def test_signal_heads_show_the_colour_of_their_plan(window, paused):
    chunk = window.session.replica.chunks[0, 0]
    marks = chunk.marks[chunk.marks["kind"] == MarkKind.LIGHT]
    showing = lights(marks, window.session.look.tick)
    assert len(set(showing)) > 1
    for light, index in zip(*np.unique(showing, return_index=True), strict=True):
        head = places(marks[index]) + UP * 6 - forward(marks[index]["heading"]) * 0.3
        window.session.camera = Camera.looking(head - forward(marks[index]["heading"]) * 3, head)
        window.session.camera.mode = Mode.FLY
        pixels = window.frame()
        lit = [
            each
            for each, (_, y) in LENSES.items()
            if color_at(window, pixels, head + UP * (y - 6)).max() > 200
        ]
        assert lit == [Light(light)]


def test_you_drive_and_others_see_it_and_you_see_their_name(town, window):
    with joined(town.guest_invite, name="%s Bo", pos=BARE) as other:
        window.others.append(other)
        look_down_on(window, (-420, 0, -100))
        window.xdotool("key", "e")
        window.until(lambda: window.session.seat.car)
        car, mine = window.session.seat.car, window.session.seat.agent
        assert window.session.followed == mine
        start = car.pos.copy()
        with window.holding("w"), window.holding("a"):
            window.until(lambda: math.dist(car.pos, start) > 4)

        def seen():
            agents = other.agents()
            return places(agents[agents["id"] == mine]).reshape(-1, 3)

        window.until(lambda: not car.speed and len(seen()) and math.dist(seen()[0], car.pos) < 0.5)
        window.xdotool("key", "e")
        window.until(lambda: not window.session.seat.car and not len(seen()))

        do(other, "observer.body", type="base.van", pos=BARE)
        window.xdotool("key", "Tab")
        window.until(
            lambda: window.hud.tags == ["%s Bo"] and math.dist(window.session.camera.target, BARE) < 3
        )


def test_tunnel_traffic_shows_only_to_someone_who_follows_it(window, paused):
    spot = (-301.75, -6, -350)
    look_down_on(window, spot, 30)
    bus = do(paused, "agent.spawn", type="base.bus", at=[-301.75, -350])
    do(paused, "server.step", ticks=1)
    above = window.until(lambda: (row := window.session.find(bus)) is not None and row["alpha"] == 1)
    assert window.session.find(bus)["show"] & Show.HIDDEN
    window.session.follow(bus)
    inside = window.until(lambda: window.session.look.underground and window.session.stage.fleet.drawn())
    assert share_near(above, (0, 0, 0), 5) < 0.01 < share_near(inside, (0, 0, 0), 5)
    assert color_at(window, inside, places(window.session.find(bus)) + UP * 3).max() > 60


def test_the_thermal_map_has_a_legend_and_rings_can_be_shown(window):
    plain = look_down_on(window, (0, 0, 0), 500)
    window.xdotool("key", "t")
    thermal = window.until(lambda: window.session.look.thermal == 1 and window.session.stage.traffic)
    assert thermal.mean() < plain.mean() / 2
    assert all(share_near(thermal[SIZE[1] // 2 :, :260], color, 12) for color in rgb(SCALE))
    assert window.session.stage.heat.heat.max() > 0
    window.xdotool("key", "r")
    ringed = window.until(lambda: window.session.look.markers)
    assert share_near(ringed, (255, 255, 255), 30) > share_near(thermal, (255, 255, 255), 30) + 0.002
    window.xdotool("key", "r", "t")


def test_a_class_can_be_switched_off_with_the_mouse(window):
    for expected in (("car",), ()):
        window.press("Car")
        window.until(lambda expected=expected: window.session.client.view.hide == expected)
        window.until(
            lambda expected=expected: (window.session.agents["agent_class"] == 0).any() != bool(expected)
        )
    assert not window.session.selection  # the panel took the clicks


def test_help_opens_and_escape_closes_it_but_not_the_window(window):
    plain = window.frame()
    window.xdotool("key", "h")
    middle = np.s_[100:350, 260:460]
    assert window.until(lambda: window.hud.show_help)[middle].mean() < plain[middle].mean() * 0.7
    window.xdotool("key", "Escape")
    window.until(lambda: not window.hud.show_help)
    assert not window.viewer.window.has_exit


def test_the_picture_follows_a_resize(window):
    for size in ((1100, 700), SIZE):
        window.xdotool("windowsize", window.viewer.window._window, *size)
        pixels = window.until(lambda size=size: window.session.lens.size == size)
        assert pixels.shape == (size[1], size[0], 3)
        assert pixels[:4, -4:].min() > 30
        assert pixels[-4:, -4:].min() > 30


def test_it_says_when_the_server_is_lost_and_finds_it_again(tmp_path):
    need_display()
    with serving(tmp_path) as server, desk(server.guest_invite) as window:
        connected = window.settle()
        server.process.kill()
        lost = window.until(lambda: window.session.client.link is Link.RECONNECTING)
        assert lost.mean() < connected.mean() * 0.7
        assert share_near(lost, (255, 176, 64), 30) > 0  # the warning's title
        with serving(tmp_path, port=server.invite.port):
            window.until(lambda: window.session.client.link is Link.CONNECTED)
            assert window.settle().mean() == pytest.approx(connected.mean(), rel=0.1)
            window.until(window.session.stage.fleet.drawn)


def test_a_mods_model_and_sound_arrive_from_the_server(tmp_path, monkeypatch):
    need_display()
    from lanelife.clients.viewer.agents.fleet import Detail

    monkeypatch.setattr("lanelife.clients.library.assets.user_cache_path", lambda name: tmp_path)
    (mod := tmp_path / "carts").mkdir()
    (mod / "mod.toml").write_text('name = "carts"\nversion = "1.0.0"\n')
    (mod / "cart.glb").write_bytes(cart_glb())
    with wave.open(str(mod / "hum.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    role = {"role": "car", "length": 4, "width": 1.8, "height": 2, "weight": 1000, "visual": VISUAL}
    components = {
        "renderable": {"kind": "gltf", "ref": "cart.glb"},
        "audioSource": {"sound": "hum.wav"},
        "ambientRole": role,
    }
    pack = {
        "format": "molen/types@1",
        "namespace": "carts",
        "types": {"carts.cart": {"components": components}},
    }
    (mod / "carts.types.json").write_text(json.dumps(pack))
    with (
        serving(tmp_path, world=write_scene(tmp_path), arguments=["--mod", mod]) as server,
        desk(server.guest_invite, spectate=True) as window,
    ):
        window.settle()
        cart = int(a_car(window)["id"])
        window.session.follow(cart)
        window.until(
            lambda: window.session.stage.fleet.drawn(Detail.MODEL) and cart in window.session.sound.voices
        )
        pixels = window.until(
            lambda: math.dist(window.session.camera.target, places(window.session.find(cart))) < 2.5
        )
        assert window.session.stage.fleet.drawn(Detail.MODEL) <= window.session.look.tier.models
        assert share_near(pixels, (255, 0, 255), 60) > 0.002
        offset = places(window.session.find(cart)) - window.session.lens.eye
        assert window.session.sound.voices[cart].position == pytest.approx(offset)


def test_an_admin_closes_a_street_for_everyone_and_runs_an_experiment(tmp_path):
    need_display()
    from lanelife.clients.viewer.markers import ACCENT

    with (
        serving(tmp_path, world=TOWN.with_name("grid-5x5.json")) as server,
        admin_of(server) as admin,
        joined(server.guest_invite, spectate=True) as guest,
        desk(server.invite, spectate=True) as window,
    ):
        window.others += [admin, guest]
        do(admin, "server.step", ticks=400)
        do(admin, "server.pause", paused=True)
        window.settle()

        car = a_car(window)
        look_down_on(window, places(car), 150)
        window.click(*window.pixel_of(places(car)))
        lit = window.until(lambda: len(window.session.look.markers) == 2)
        ahead = np.array(ask(guest, "lab.route", agent=int(car["id"]))["points"])
        spot = ahead[0] + unit(ahead[1] - ahead[0]) * min(math.dist(*ahead[:2]) / 2, 9)
        assert color_at(window, lit, spot) == pytest.approx(rgb(ACCENT), abs=60)

        def on_the_street():
            agents = guest.replica.agents_at(guest.replica.tick)
            return np.count_nonzero((abs(agents["x"] - 45) < 35) & (abs(agents["z"]) < 3))

        window.session.toggle_class("car")
        window.until(lambda: not len(window.session.agents))
        window.session.camera = Camera(np.array([45.0, 0, 0]), distance=150, mode=Mode.MAP)
        window.frame()
        window.click(*window.pixel_of((45, 0, 0)))
        window.press("Close")
        window.until(lambda: window.session.lab_state["interventions"])
        do(admin, "server.step", ticks=400)
        for _ in range(5):
            do(admin, "server.step", ticks=50)
            snapshots(2, guest)
            assert on_the_street() == 0
        assert len(guest.replica) > 20

        window.xdotool("key", "Escape", "l")
        window.press("A/B what is staged")
        window.press("Cancel")
        window.until(lambda: ask(admin, "lab.job")["state"] == "cancelled")
        window.press("Undo")
        window.until(lambda: not window.session.lab_state["interventions"])

        def flows_again():
            do(admin, "server.step", ticks=25)
            return on_the_street()

        window.until(flows_again)
