"""Runs the viewer in a window, frame by frame."""

from typing import Any

import numpy as np
import pyglet
from pyglet import gl

from lanelife.clients.library import Client, monotonic
from lanelife.clients.shading.tiers import TIERS, Tier
from lanelife.clients.viewer.controls import Controls
from lanelife.clients.viewer.panels.backend import Backend
from lanelife.clients.viewer.panels.hud import Hud
from lanelife.clients.viewer.resolution import Resolution
from lanelife.clients.viewer.session.session import Session

FASTEST, FASTEST_IN_SOFTWARE = 144, 30  # frames a second, where the display does not pace it
LONGEST_FRAME = 0.5  # s that the camera and the car move after a stall
SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


class Viewer:
    """A session with its panels and controls, in a window from `graphics.context.open_window`."""

    def __init__(
        self, window: Any, client: Client, tier: Tier | None = None, at: tuple[float, float] | None = None
    ) -> None:
        self.window = window
        self._in_software = any(word in gl.gl_info.get_renderer().lower() for word in SOFTWARE_RENDERERS)
        self.session = Session(
            client, tier or TIERS["minimum" if self._in_software else "high"], self._pixels(), at
        )
        self.hud, self._backend = Hud(self.session), Backend()
        self.controls = Controls(self.session, self.hud, self._backend, window)
        self._chosen_tier, self._resolution = tier, Resolution()
        self.frames, self._last_frame = 0, monotonic()
        self._backend.allow(self.session.scene.plan.texture)
        window.push_handlers(self.controls, on_close=self._on_close)

    def _pixels(self) -> tuple[int, int]:
        width, height = self.window.get_framebuffer_size()
        return max(width, 1), max(height, 1)

    def _on_close(self) -> bool:
        pyglet.app.exit()
        return pyglet.event.EVENT_HANDLED

    def draw(self) -> None:
        """Advances and draws one frame, into the back buffer."""
        now, session, pixels = monotonic(), self.session, self._pixels()
        seconds, self._last_frame = now - self._last_frame, now
        scale = self.window.scale
        self.window.switch_to()
        step = min(seconds, LONGEST_FRAME)
        self.controls.look_round(step)
        session.update(self.controls.move_input(), self.controls.pedals(), step, now, pixels, scale)
        session.settings.plan_centre = session.here if self.hud.has_minimap else None
        if self._chosen_tier and session.replica.welcome:
            session.set_tier(self._chosen_tier)
            self._chosen_tier = None
        if session.scene.map_meshes.complete:
            session.settings.tier = self._resolution.after_frame(session.settings.tier, step)
        session.draw()
        program = session.scene.renderer.programs.use("panel", session.settings.tier)
        with self._backend.frame(program, pixels, scale, seconds):
            self.hud.show(seconds)
        self.frames += 1

    def run(self, seconds: float | None = None) -> None:
        """Draws frames until the window is closed, or for this long."""

        def frame(_: float) -> None:
            self.draw()
            self.window.flip()

        def stop(_: float) -> None:
            pyglet.app.exit()

        pyglet.clock.tick()
        pyglet.clock.schedule_interval(frame, 1 / (FASTEST_IN_SOFTWARE if self._in_software else FASTEST))
        if seconds is not None:
            pyglet.clock.schedule_once(stop, seconds)
        pyglet.app.run(None)

    def report(self) -> dict[str, Any]:
        """Describes what is in view now, for `view --json`."""
        session = self.session
        agents = session.agents[np.isinf(session.agents["left"])]
        classes = session.replica.catalog.classes
        return {
            "link": session.client.link.value,
            "tick": session.replica.tick,
            "frames": self.frames,
            "tier": session.settings.tier.name,
            "at": session.camera.focus[::2].round(2).tolist(),
            "chunks": len(session.replica.chunks),
            "drawn": session.scene.agent_batches.drawn(),
            "bytes_received": session.client.bytes_received,
            "agents": {
                kind.name: np.sort(agents["id"][agents["agent_class"] == index]).tolist()
                for index, kind in enumerate(classes)
            },
        }

    def close(self) -> None:
        self.session.sound.close()
        self.controls.gamepad.close()
        self._backend.close()
        self.window.close()
