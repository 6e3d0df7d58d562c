"""A real X server, and a real viewer in it that is worked with real keys and clicks."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from lanelife.clients.library import Client
from lanelife.clients.meshes.primitives import places
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.graphics.context import open_window
from support.serving import PATIENCE

SIZE = (720, 450)
PAUSE = 0.03
LONGEST_FRAME = 0.1  # or a car would overshoot its mark whenever the machine is slow
PROBE = "from lanelife.clients.viewer.graphics.context import open_window; open_window((9, 9), windowless={})"


def unavailable(reason):
    (pytest.fail if os.environ.get("LANELIFE_REQUIRE_GL") == "1" else pytest.skip)(reason)


@cache
def _failure(windowless):
    done = subprocess.run([sys.executable, "-c", PROBE.format(windowless)], capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] if done.returncode else None


def need_opengl(*, windowless):
    if reason := _failure(windowless):
        unavailable(reason)


@cache
def _display():
    """One for the whole run, because pyglet keeps its connection. It ends when its last client does."""
    options = ["-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-terminate"]
    server = subprocess.Popen(
        ["Xvfb", *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
    import pyglet.display

    return server, pyglet.display.get_display()


def need_display():
    if sys.platform != "linux" or not (shutil.which("Xvfb") and shutil.which("xdotool")):
        unavailable("window tests need Linux with Xvfb and xdotool")
    _display()
    need_opengl(windowless=False)


def _nothing(*_):
    pass


class Desk:
    """Draws frames until something holds. `others` are clients to keep polled meanwhile."""

    def __init__(self, viewer):
        self.viewer, self.session, self.hud, self.others = viewer, viewer.session, viewer.hud, []

    def frame(self):
        """Its pixels."""
        from lanelife.clients.viewer.graphics.gpu import read_pixels

        self._draw()
        pixels = read_pixels(self.session.frustum.size).astype(np.int16)
        self.viewer.window.flip()
        return pixels

    def _draw(self):
        for client in self.others:
            client.poll()
        self.viewer.window.dispatch_events()
        self.viewer.draw()

    def _unseen_frame(self):
        """A frame with no triangles, which are most of its cost in software."""
        with (
            patch.multiple(self.session.scene.renderer, _draw_scene=_nothing, _draw_lights_and_rain=_nothing),
            patch.object(self.viewer._backend, "_draw", _nothing),
        ):
            self._draw()

    def until(self, condition):
        """Like `wait`, and then gives a frame's pixels."""
        self.wait(condition)
        return self.frame()

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        self._unseen_frame()
        while not condition():
            assert time.monotonic() < deadline, f"it never held; notices: {list(self.session.notices)}"
            time.sleep(PAUSE * self.session.scene.map_meshes.complete)
            self._unseen_frame()

    def settle(self):
        session = self.session
        return self.until(
            lambda: (
                session.replica.chunks
                and session.scene.map_meshes.complete
                and session.scene.map_meshes.chunks
                and session.agents["alpha"].max(initial=0) == 1
            )
        )

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)

    def point_at(self, x, y):
        self.xdotool("mousemove", "--window", self.viewer.window._window, round(x), round(y))
        self._unseen_frame()
        self._unseen_frame()

    def click(self, x, y):
        self.point_at(x, y)
        self.xdotool("click", 1)

    def press(self, label):
        """Clicks the button or the checkbox with this label, once there is one."""
        from imgui_bundle import imgui

        found = []

        def spying(widget):
            def spy(name, *arguments):
                result = widget(name, *arguments)
                if name.partition("#")[0] == label:
                    found.append((imgui.get_item_rect_min() + imgui.get_item_rect_max()) / 2)
                return result

            return spy

        with patch.multiple(imgui, button=spying(imgui.button), checkbox=spying(imgui.checkbox)):
            self.wait(lambda: len(found) > 2)  # a new panel finds its place in its second frame
        self.click(*found[-1] * self.viewer.window.scale)
        self._unseen_frame()
        self._unseen_frame()

    def look_down_on(self, point, distance=40):
        self.session.camera_controller.camera = Camera(
            np.array(point, float), distance=distance, mode=Mode.MAP
        )
        return self.settle()

    def color_at(self, pixels, point):
        x, y = self.pixel_of(point)
        return pixels[y, x]

    def a_car(self):
        """The nearest one that is in the open, on the ground."""
        agents, types = self.session.agents, self.session.replica.catalog.types
        is_car = np.array([kind.role == "car" for kind in types])[agents["type"]]
        cars = agents[is_car & (agents["y"] == 0) & (agents["owner"] == 0) & (agents["alpha"] == 1)]
        return cars[np.argmin(np.linalg.norm(places(cars) - self.session.camera.target, axis=1))]

    def pixel_of(self, point):
        """Where a place in the world is in the window: x, then y."""
        spots, _ = self.session.frustum.to_screen(np.array([point], float))
        return (spots[0] * self.session.frustum.size).astype(int)

    @contextmanager
    def holding(self, key):
        self.xdotool("keydown", key)
        try:
            yield
        finally:
            self.xdotool("keyup", key)


@contextmanager
def desk(invite, tier=None, **options):
    need_display()
    window = open_window(SIZE, windowless=False)
    from lanelife.clients.viewer.window import Viewer

    short_frames = patch("lanelife.clients.viewer.window.LONGEST_FRAME", LONGEST_FRAME)
    with short_frames, Client(invite, **options) as client:
        viewer = Viewer(window, client, TIERS.get(tier))
        try:
            made = Desk(viewer)
            made.point_at(SIZE[0] / 2, SIZE[1] / 3)  # with no window manager, keys go to the window under it
            yield made
        finally:
            viewer.close()


def share_near(pixels, color, within=40):
    return (abs(pixels - color).max(axis=-1) <= within).mean()
