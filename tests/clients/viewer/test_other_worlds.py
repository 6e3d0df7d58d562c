"""The real window, against servers that are lost, modded or run as a lab."""

import math

import numpy as np
import pytest

from lanelife.clients.library import Link
from lanelife.clients.meshes.primitives import places, rgb, unit
from lanelife.clients.play.camera import Camera, Mode
from lanelife.server.hosting.config import bundled_town
from support.display import desk, need_display, share_near
from support.models import write_cart_mod
from support.serving import admin_of, ask, do, joined, serving, snapshots, write_scene


def test_it_says_when_the_server_is_lost_and_finds_it_again(tmp_path):
    need_display()
    with serving(tmp_path) as server, desk(server.guest_invite) as window:
        connected = window.settle()
        server.process.kill()
        lost = window.until(lambda: window.session.client.link is Link.RECONNECTING)
        assert lost.mean() < connected.mean() * 0.7
        assert share_near(lost, (255, 176, 64), 30) > 0  # the warning's title
        with serving(tmp_path, port=server.invite.port):
            window.wait(lambda: window.session.client.link is Link.CONNECTED)
            assert window.settle().mean() == pytest.approx(connected.mean(), rel=0.1)
            window.wait(window.session.scene.agent_batches.drawn)


def test_a_mods_model_and_sound_arrive_from_the_server(tmp_path, monkeypatch):
    need_display()
    from lanelife.clients.viewer.rendering.agent_batches import Detail

    monkeypatch.setattr("lanelife.clients.library.assets.user_cache_path", lambda name: tmp_path)
    mod = write_cart_mod(tmp_path, weight=1000)
    with (
        serving(tmp_path, world=write_scene(tmp_path), arguments=["--mod", mod]) as server,
        desk(server.guest_invite, spectate=True) as window,
    ):
        window.settle()
        cart = int(window.a_car()["id"])
        window.session.camera_controller.follow(cart)
        window.wait(
            lambda: (
                window.session.scene.agent_batches.drawn(Detail.MODEL) and cart in window.session.sound.voices
            )
        )
        pixels = window.until(
            lambda: (
                math.dist(window.session.camera.target, places(window.session.camera_controller.find(cart)))
                < 2.5
            )
        )
        assert window.session.scene.agent_batches.drawn(Detail.MODEL) <= window.session.settings.tier.models
        assert share_near(pixels, (255, 0, 255), 60) > 0.002
        offset = places(window.session.camera_controller.find(cart)) - window.session.frustum.eye
        assert window.session.sound.voices[cart].position == pytest.approx(offset)


def test_an_admin_closes_a_street_for_everyone_and_runs_an_experiment(tmp_path):
    need_display()
    from lanelife.clients.viewer.rendering.markers import ACCENT

    with (
        serving(tmp_path, world=bundled_town().with_name("grid-5x5.json")) as server,
        admin_of(server) as admin,
        joined(server.guest_invite, spectate=True) as guest,
        desk(server.invite, spectate=True) as window,
    ):
        window.others += [admin, guest]
        do(admin, "server.step", ticks=400)
        do(admin, "server.pause", paused=True)
        window.settle()

        car = window.a_car()
        window.look_down_on(places(car), 150)
        window.click(*window.pixel_of(places(car)))
        lit = window.until(lambda: len(window.session.settings.markers) == 2)
        ahead = np.array(ask(guest, "lab.route", agent=int(car["id"]))["points"])
        spot = ahead[0] + unit(ahead[1] - ahead[0]) * min(math.dist(*ahead[:2]) / 2, 9)
        assert window.color_at(lit, spot) == pytest.approx(rgb(ACCENT), abs=60)

        def on_the_street():
            agents = guest.replica.agents_at(guest.replica.tick)
            return np.count_nonzero((abs(agents["x"] - 45) < 35) & (abs(agents["z"]) < 3))

        window.session.toggle_class("car")
        window.wait(lambda: not len(window.session.agents))
        window.session.camera_controller.camera = Camera(np.array([45.0, 0, 0]), distance=150, mode=Mode.MAP)
        window.frame()
        window.click(*window.pixel_of((45, 0, 0)))
        window.press("Close road")
        window.wait(lambda: window.session.lab_state["interventions"])
        do(admin, "server.step", ticks=400)
        for _ in range(5):
            do(admin, "server.step", ticks=50)
            snapshots(2, guest)
            assert on_the_street() == 0
        assert len(guest.replica) > 20

        window.xdotool("key", "Escape", "l")
        window.press("A/B what is staged")
        window.press("Cancel")
        window.wait(lambda: ask(admin, "lab.job")["state"] == "cancelled")
        window.press("Undo")
        window.wait(lambda: not window.session.lab_state["interventions"])

        def flows_again():
            do(admin, "server.step", ticks=25)
            return on_the_street()

        window.wait(flows_again)
