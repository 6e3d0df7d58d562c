"""A game in the real window, played by key presses."""

import math

import numpy as np
import pytest

from lanelife.clients.meshes.primitives import UP, places, rgb
from lanelife.clients.play.items import COLOR
from lanelife.clients.protocol.messages import MAX_CHAT
from lanelife.kernel.commands import games
from lanelife.mods.authoring.starter import starter_files
from support.display import SIZE, desk, need_display, share_near
from support.serving import admin_of, do, joined, serving, write_scene

LANE = 1.65  # z of the eastbound lane on the middle street
MINIMAP = np.s_[250:370, 14:130]
NO_TRAFFIC = {"car": {"max": 0}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    need_display()
    (mod := (folder := tmp_path_factory.mktemp("game")) / "race").mkdir()
    for path, text in starter_files(mod, game=True).items():
        path.write_text(text)
    world = write_scene(folder, xs=[0], policy=NO_TRAFFIC)
    with serving(folder, world=world, arguments=["--mod", mod]) as server:
        yield server


@pytest.fixture(scope="module")
def _table(server):
    with desk(server.guest_invite, name="Ada") as window, admin_of(server) as admin:
        window.others.append(admin)
        window.wait(lambda: window.session.replica.chunks and window.session.scene.map_meshes.complete)
        yield window, admin


@pytest.fixture
def table(_table):
    """Ada is in a new car, which stands on an empty street and faces east."""
    window, admin = _table
    del window.others[1:]
    player = window.session.replica.welcome.player
    # Or a late report of the last car, a few metres off, would pass for the new one's.
    do(admin, "observer.body", observer=player, type=None)
    window.wait(lambda: not window.session.player_body.agent)
    window.session.client.wait(window.session.client.query("status"))
    do(admin, "agent.clear")
    body = do(
        admin, "observer.body", observer=player, type="base.sedan", pos=[20, 0, LANE], heading=math.pi / 2
    )
    window.wait(
        lambda: (
            window.session.player_body.agent == body
            and window.session.camera.target[0] == pytest.approx(20, abs=0.1)
        )
    )
    return window, admin


def stand(window, admin, x, **orders):
    """Puts a van ahead, and returns its id."""
    van = do(admin, "agent.spawn", type="base.van", at=[x, LANE], heading=math.pi / 2)
    do(admin, "agent.steer", agents=[van], **orders)
    window.wait(lambda: (row := window.session.camera_controller.find(van)) is not None and row["alpha"] == 1)
    return van


def test_a_key_gets_a_checkpoint_and_driving_there_scores(table):
    window, admin = table
    game = window.session.game
    window.xdotool("key", "j")
    window.wait(lambda: any(words == "There is no road near" for _, words in window.session.notices))
    van = stand(window, admin, 110, speed=[0])
    window.xdotool("key", "j")
    pixels = window.until(lambda: game.pins and len(window.hud.marker_spots))
    do(admin, "agent.remove", agent=van)
    x, y = window.hud.marker_spots[0].astype(int)
    assert abs(x - SIZE[0] / 2) < 5 and share_near(pixels[y - 30 : y, x - 8 : x + 8], rgb(COLOR)) > 0.3
    assert share_near(pixels[MINIMAP], rgb(COLOR)) and share_near(pixels[MINIMAP], (173, 184, 199)) > 0.01
    with window.holding("w"):
        window.wait(lambda: not game.pins)
    window.wait(lambda: game.items.get("race.board") == {"text": "Ada: 1"})
    assert not [words for _, words in window.session.notices if "Refused" in words]


def test_a_route_lies_on_the_road_and_a_marker_behind_points_from_the_edge(table):
    window, admin = table
    do(admin, "hud.show", key="way", route=[[25, LANE], [140, LANE]], color="#ff00ff")
    do(admin, "hud.show", key="back", at=[-200, 0], text="%s %n ## back", color="#00ff00")
    pixels = window.until(lambda: window.session.game.routes and len(window.hud.marker_spots))
    red, green, _ = window.color_at(pixels, (35, 0.15, LANE))
    assert red > green + 80 and share_near(pixels[MINIMAP], (255, 0, 255))
    x, y = window.hud.marker_spots[0].astype(int)
    assert y > SIZE[1] * 0.75 and pixels[y, x].tolist() == [0, 255, 0]
    for key in ("way", "back"):
        do(admin, "hud.hide", key=key)
    assert not share_near(window.until(lambda: not window.session.game.pins), (255, 0, 255), 90)


def test_chat_takes_the_keys_while_it_is_open_and_the_horn_is_heard_and_seen(server, table):
    window, _ = table
    session = window.session
    with joined(server.guest_invite, name="Bo", pos=(45, 0, LANE)) as bo:
        window.others.append(bo)
        window.xdotool("key", "Return", "w", "e", "j", "x", "BackSpace", "space", "percent", "s", "Return")
        window.wait(lambda: bo.replica.game.chat and session.game.chat)
        assert bo.replica.game.chat[0]["text"] == "wej %s" and session.player_body.car.pos[0] == 20
        window.xdotool("key", "Return", "n", "o", "Escape", "b")
        window.wait(lambda: session.replica.welcome.player in session.game.horns)
        assert session.game.draft is None and len(session.game.chat) == 1 and MAX_CHAT == games.MAX_CHAT
        do(bo, "observer.body", type="base.van")
        window.wait(lambda: window.hud.tags == ["Bo"] and not session.sound.horns)
        bo.command("player.horn")
        window.wait(lambda: window.hud.tags == ["Bo · Beep!"] and session.sound.horns)


def test_a_beacon_flashes_with_a_siren_and_hazard_lights_blink(table):
    window, admin = table
    van = stand(window, admin, 35, speed=[0], giveWay=True)

    def near(height):
        x, y = window.pixel_of(places(window.session.camera_controller.find(van)) + UP * height)
        return window.frame()[y - 14 : y + 14, x - 45 : x + 45]

    for color in (44, 108, 255), (255, 44, 44):
        window.wait(lambda color=color: share_near(near(2.2), color, 50) > 0.03)
    assert van in window.session.sound.voices
    do(admin, "agent.steer", agents=[van], giveWay=False, kerb=True, speed=[None])
    window.wait(
        lambda: window.session.scene.flashers.count == 4 and share_near(near(0.9), (255, 160, 16), 60)
    )
    window.wait(lambda: not window.session.scene.flashers.count and not window.session.sound.voices)


def test_props_are_drawn_and_a_van_that_is_rammed_is_shoved_and_blinks(table):
    window, admin = table
    session, van = window.session, stand(window, admin, 45, speed=[0])
    cone = do(admin, "prop.place", type="base.cone", at=[26, -1])
    window.wait(lambda: (row := session.camera_controller.find(cone)) is not None and row["alpha"] == 1)
    red, green, blue = window.color_at(window.frame(), (26, 0.2, -1))
    assert red > green + 50 > blue + 50
    do(admin, "agent.remove", agent=cone)
    with window.holding("w"):
        window.wait(lambda: session.scene.flashers.count == 4)
    window.wait(lambda: session.camera_controller.find(van)["x"] > 45.7)


def test_the_handbrake_stops_the_car_and_backspace_puts_it_back_on_the_road(table):
    window, admin = table
    car = window.session.player_body.car
    with window.holding("w"):
        with window.holding("d"):
            window.wait(lambda: car.pos[2] > 4.5)
        with window.holding("space"):
            window.wait(lambda: not car.velocity.any())
    body = window.session.player_body.agent
    window.xdotool("key", "BackSpace")
    window.wait(lambda: abs(abs(car.pos[2]) - LANE) < 0.2 and abs(math.cos(car.heading)) < 0.01)
    window.wait(lambda: abs(admin.wait(admin.query("agent", {"id": body}))["z"] - car.pos[2]) < 0.01)


def test_a_gamepad_drives_and_calls_a_mods_key(table):
    from pyglet.input import AbsoluteAxis, Button, Controller, Device
    from pyglet.input.controller import Relation

    window, _ = table
    controls = stick, trigger, up = AbsoluteAxis("x", -100, 100), AbsoluteAxis("rz", 0, 255), Button("up")
    device = type("Pad", (Device,), {"get_controls": lambda self: controls, "get_guid": lambda self: ""})(
        None, "Pad"
    )
    mapping = {
        "leftx": Relation("axis", 0),
        "righttrigger": Relation("axis", 1),
        "dpup": Relation("button", 0),
    }
    window.viewer.controls.gamepad.connect(pad := Controller(device, mapping))
    car, window.session.notices = window.session.player_body.car, type(window.session.notices)()
    stick.value, trigger.value, up.value = 10, 255, 1
    window.wait(lambda: car.speed > 3 and window.session.notices)
    assert car.curvature == 0  # inside the dead zone
    stick.value = -100
    window.wait(lambda: car.heading > math.pi / 2 + 0.2)
    window.viewer.controls.gamepad.disconnect(pad)
    assert window.viewer.controls.pedals().throttle == 0


def test_a_driver_gets_out_runs_rides_a_bus_and_takes_the_parked_car_again(table):
    window, admin = table
    body, car = window.session.player_body, window.session.player_body.agent
    bus = do(admin, "agent.spawn", type="base.bus", at=[36, LANE], heading=math.pi / 2, speed=0)
    do(admin, "agent.steer", agents=[bus], speed=[0])
    window.xdotool("key", "g")
    window.wait(lambda: body.role == "walker")
    assert body.pos == pytest.approx([20, 0, LANE + 1.7], abs=0.05)  # at the kerb
    with window.holding("w"), window.holding("space"):
        window.wait(lambda: body.car.speed > 5 and body.pos[0] > 27)
    window.xdotool("key", "e")
    window.wait(lambda: body.ride is not None and window.session.camera_controller.followed == bus)
    do(admin, "agent.steer", agents=[bus], speed=[3])
    window.wait(lambda: body.ride["speed"] > 1)
    window.xdotool("key", "e")
    window.wait(lambda: body.wants_off)
    assert body.role is None
    do(admin, "agent.steer", agents=[bus], speed=[0])
    window.wait(lambda: body.role == "walker" and body.ride is None)
    assert body.pos[0] > 36 and body.pos[2] == pytest.approx(LANE + 2, abs=0.2)
    do(
        admin,
        "observer.body",
        observer=window.session.replica.welcome.player,
        type="base.adult",
        pos=[20, 0, 4],
    )
    window.wait(lambda: body.role == "walker" and body.pos[0] == 20)
    window.xdotool("key", "e")
    window.wait(lambda: body.agent == car)
