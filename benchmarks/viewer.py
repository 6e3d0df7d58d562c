"""Measures the viewer's CPU time a frame with 5,000 cars in view, and each tier's frame rate.

xvfb-run -s "-screen 0 1280x720x24" uv run python benchmarks/viewer.py
"""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measuring import yard_ns

from lanelife.clients.library import Client
from lanelife.clients.library.sky import Sky
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.graphics.context import open_window
from lanelife.server.hosting.config import bundled_town
from lanelife.server.hosting.spawn import server_process

SIZE = (1280, 720)
CARS, STREETS, BLOCK = 5100, 21, 100
FRAMES, FRAME_SECONDS = 600, 1 / 60
CLEAR, WET_NIGHT = Sky(), Sky(22, rain=1)
WARM_UP_SECONDS, RATE_SECONDS = 8, 5


def crowded_scene() -> dict[str, Any]:
    edge = (STREETS - 1) * BLOCK / 2
    places = [index * BLOCK - edge for index in range(STREETS)]
    lines = [line for at in places for line in ([[-edge, at], [edge, at]], [[at, -edge], [at, edge]])]
    ways = [{"class": "road", "subclass": "primary", "lanes": 4, "points": line} for line in lines]
    ambient = {
        "network": {"format": "molen/transport-network@1", "ways": ways},
        "policy": {"car": {"near": 0, "far": 1500, "keep": 1700, "perLaneKm": 40, "max": CARS}},
    }
    eye = {"id": "eye", "components": {"transform": {"pos": [0, 0, 0]}, "ambientObserver": {}}}
    return {"format": "molen/scene@3", "name": "crowd", "entities": [eye], "ambient": ambient}


def frame(viewer: Any) -> float:
    """Draws a frame, and returns the CPU seconds that this thread spent on it."""
    start = time.thread_time()
    viewer.window.dispatch_events()
    viewer.draw()
    used = time.thread_time() - start
    viewer.window.flip()
    return used


def run_for(viewer: Any, seconds: float) -> float:
    """Draws for this long and until the scenery is built, and returns the frames a second."""
    start, frames = time.perf_counter(), 0
    while time.perf_counter() < start + seconds or not viewer.session.scene.map_meshes.complete:
        frame(viewer)
        frames += 1
    return frames / (time.perf_counter() - start)


def without_pixels(stack: ExitStack) -> None:
    """Makes every draw call draw nothing, since a software driver shades vertices on the caller's thread."""
    from pyglet import gl

    for name, count_at in (("glDrawArrays", 2), ("glDrawArraysInstanced", 2), ("glDrawElements", 1)):
        real = getattr(gl, name)
        stack.enter_context(
            patch.object(gl, name, lambda *a, real=real, at=count_at: real(*a[:at], 0, *a[at + 1 :]))
        )
    stack.enter_context(patch.object(gl, "glBlitFramebuffer", lambda *arguments: None))
    stack.enter_context(patch.object(gl, "glClear", lambda mask: None))


def own_work(yard: float) -> None:
    with ExitStack() as stack:
        scene = Path(stack.enter_context(tempfile.TemporaryDirectory()), "crowd.json")
        scene.write_text(json.dumps(crowded_scene()))
        viewer = open_viewer(stack, scene, "high")
        without_pixels(stack)
        run_for(viewer, 1)
        viewer.session.camera_controller.camera = Camera(distance=2600, mode=Mode.MAP)
        for thermal in (False, True):
            viewer.session.thermal = thermal
            run_for(viewer, WARM_UP_SECONDS)
            costs = []
            for _ in range(FRAMES):
                costs.append(frame(viewer))
                time.sleep(max(FRAME_SECONDS - costs[-1], 0))
            mean, worst = statistics.mean(costs), statistics.quantiles(costs, n=100)[-1]
            print(
                f"thermal {thermal}, {viewer.session.scene.agent_batches.drawn():,} agents drawn: "
                f"{mean * 1e3:.2f} ms a frame ({mean * 1e9 / yard:,.0f} yards), p99 {worst * 1e3:.2f} ms"
            )


def frame_rates() -> None:
    with ExitStack() as stack:
        viewer = open_viewer(stack, bundled_town(), "minimum")
        for tier, sky in [*((each, CLEAR) for each in TIERS.values()), (TIERS["minimum"], WET_NIGHT)]:
            viewer.session.set_tier(tier)
            viewer.session.replica.sky = sky
            run_for(viewer, 3)
            start, frames = time.process_time(), viewer.frames
            rate = run_for(viewer, RATE_SECONDS)
            cost = (time.process_time() - start) / (viewer.frames - frames)
            is_coarse = viewer.session.settings.tier != tier
            name = f"{tier.name} at {sky.start_hour:.0f} h{' with fewer pixels' * is_coarse}"
            print(f"town, {name}: {rate:.1f} frames a second, {cost * 1e3:.0f} ms of CPU each")


def open_viewer(stack: ExitStack, world: str | Path, tier: str) -> Any:
    server, window = stack.enter_context(server_process(world)), open_window(SIZE, windowless=False)
    from lanelife.clients.viewer.window import Viewer

    viewer = Viewer(window, stack.enter_context(Client(server.invite, spectate=True)), TIERS[tier])
    stack.callback(viewer.close)
    return viewer


if __name__ == "__main__":
    own_work(yard_ns())
    frame_rates()
