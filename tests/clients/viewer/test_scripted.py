"""The real window on other screens and clocks, against a server that says what the test wants."""

import math
from contextlib import contextmanager

import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.library import Event
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.protocol import messages, records
from lanelife.clients.protocol.chunks import MARK, STATION
from support.chunks import chunk, strip
from support.display import SIZE, desk, need_display
from support.scripted_server import CATALOG, PLAYER, WALKER, scripted_server, snapshot

STREET = [strip([(0, 0, 10), (250, 0, 10)])]


@contextmanager
def scripted(*items):
    need_display()
    with scripted_server() as server, desk(server.invite) as window:
        server.admit(window.session.client, chunk(STREET), *items)
        window.settle()
        yield server, window


def test_on_a_dense_screen_the_panels_keep_their_size_and_the_pointer_finds_things(monkeypatch):
    need_display()
    from imgui_bundle import imgui
    from pyglet import gl

    monkeypatch.setattr("pyglet.display.xlib.XlibScreen.get_dpi", lambda screen: 144)
    with scripted(snapshot({"id": 5, "x": 60, "z": 10})) as (_, window):
        assert window.frame().shape[:2] == (SIZE[1] * 1.5, SIZE[0] * 1.5)
        assert tuple(imgui.get_io().display_size) == SIZE
        window.press("Thermal")
        window.wait(lambda: window.session.thermal)
        window.look_down_on((50, 0, 20), 80)
        window.click(*window.pixel_of((60, 0, 10)))
        window.wait(lambda: window.session.selection.agent == 5)
        held = window.pixel_of((50, 0, 20))
        window.point_at(*held)
        window.xdotool("mousedown", 3, "mousemove_relative", 90, 60, "mouseup", 3)
        window.wait(lambda: window.session.camera.target[0] != 50)
        assert window.pixel_of((50, 0, 20)) - held == pytest.approx([90, 60], abs=2)
        assert gl.glGetError() == gl.GL_NO_ERROR


def test_a_walker_stays_under_its_limit_takes_a_correction_and_survives_a_stopped_clock(monkeypatch):
    with scripted(snapshot({"id": 5, "z": 10, "type": WALKER, "owner": PLAYER})) as (server, window):
        body = window.session.player_body.car
        with window.holding("w"), window.holding("space"):
            window.wait(lambda: body.odometer > 15)
            with monkeypatch.context() as patch, np.errstate(all="raise"):
                patch.setattr("lanelife.clients.viewer.window.monotonic", lambda: window.viewer._last_frame)
                window.frame()
        assert np.isfinite([body.pitch, *body.pos, *window.session.camera.eye]).all()
        server.read()
        assert 5 < max(report["body_speed"] for report in server.reports) < 10
        server.send(Event("body.corrected", 0, {"pos": [40, 0, 10], "heading": 1.0}))
        window.wait(lambda: server.read() or server.reports[-1]["body_x"] == 40)
        assert server.reports[-1][["body_z", "body_heading", "body_speed"]].item() == (10, 1, 0)


def test_it_asks_only_for_what_is_within_reach_of_the_camera_that_it_reports():
    with scripted(snapshot({"id": 5, "x": 125, "z": 10})) as (server, window):
        window.session.camera_controller.camera = Camera(np.array([0.0, 0, 10]), math.pi / 2, mode=Mode.ORBIT)
        window.wait(lambda: server.read() or server.reports[-1]["x"] < -40)
        window.session.toggle_driving()
        asked = server.expect(messages.Command, window.frame)
        assert (asked.name, asked.payload["pos"]) == ("observer.body", [0, 0, 10])


def test_it_draws_a_later_servers_world_and_names_in_other_scripts():
    need_display()
    from imgui_bundle import imgui

    from lanelife.clients.play.picking import Selection
    from lanelife.clients.viewer.panels.inspector import describe

    marks, stations = np.zeros(1, MARK), np.zeros(1, STATION)
    marks["kind"] = stations["kind"] = 99
    later = chunk([*STREET, strip([(0, 5, 0), (9, 5, 9)], kind=99)], marks=marks, stations=stations)
    catalog = evolve(CATALOG, classes=tuple(evolve(each, motion="hover") for each in CATALOG.classes))
    agent = {"id": 5, "z": 10, "owner": 3, "look": 255 - records.Show.HIDDEN}
    with scripted(later, catalog, messages.Roster(((3, "שלום"),)), snapshot(agent)) as (_, window):
        window.session.selection = Selection(agent=5)
        window.wait(lambda: window.hud.tags and window.session.scene.agent_batches.drawn())
        assert dict(describe(window.session)[1])["State"] == "idle"
        assert imgui.get_font().is_glyph_in_font(ord("ש"))
