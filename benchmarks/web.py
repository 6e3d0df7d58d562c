"""Measures the page in Chromium: what a first visit loads, and its script's CPU time a frame in a crowd.

uv run python benchmarks/web.py [--agents 2000]
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright
from viewer import crowded_scene

from lanelife.server.hosting.config import bundled_town
from lanelife.server.hosting.spawn import server_process

SIZE = {"width": 1280, "height": 720}
WARM_UP_FRAMES, FRAMES = 300, 600
BYTES = """performance.getEntries()
    .reduce((sum, each) => sum + (each.transferSize ?? 0), session.client.bytesReceived)"""
# Every call is still made, but draws nothing, or a software driver would set the pace.
WITHOUT_PIXELS = """
const gl = WebGL2RenderingContext.prototype;
const {drawArrays, drawArraysInstanced} = gl;
gl.drawArrays = function (mode, first) { drawArrays.call(this, mode, first, 0); };
gl.drawArraysInstanced = function (mode, first, count, copies) { drawArraysInstanced.call(this, mode, first,
0, copies); }; gl.clear = gl.blitFramebuffer = () => {}; window.frames_ = 0; requestAnimationFrame(function
count() { frames_++; requestAnimationFrame(count); });
"""


def read(page: Page, expression: str) -> Any:
    return page.evaluate(f"import('./main.js').then(({{ session }}) => session && ({expression}))")


def until(page: Page, expression: str, milliseconds: int = 20) -> None:
    while not read(page, expression):
        page.wait_for_timeout(milliseconds)


def first_visit(browser: Browser) -> None:
    with server_process(bundled_town()) as server:
        for visitor in ("first", "second"):
            with browser.new_context(viewport=SIZE) as context:
                context.add_init_script(WITHOUT_PIXELS)
                page, start = context.new_page(), time.perf_counter()
                page.goto(f"{server.web}#quality=balanced")
                for goal, condition in (
                    ("traffic", "session.renderer.agents.drawn"),
                    (
                        "the whole town",
                        "!session.renderer.map.scenery.pending && session.renderer.map.chunks.length",
                    ),
                ):
                    until(page, condition)
                    megabytes, seconds = read(page, BYTES) / 1e6, time.perf_counter() - start
                    print(f"the server's {visitor} visitor has {goal}: {megabytes:.2f} MB, {seconds:.1f} s")


def crowd(browser: Browser, agents: int) -> None:
    scene = crowded_scene()
    scene["ambient"]["policy"]["car"]["max"] = round(agents * 1.05)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "crowd.json")).write_text(json.dumps(scene))
        with (
            server_process(file) as server,
            browser.new_context(viewport=SIZE, device_scale_factor=0.25) as context,
        ):
            context.add_init_script(WITHOUT_PIXELS)
            devtools = context.new_cdp_session(page := context.new_page())
            devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(f"{server.web}#quality=high&spectate")
            until(page, "session.renderer.map.chunks.length && !session.renderer.map.scenery.pending", 500)
            read(page, "Object.assign(session.camera, {mode: 'map', distance: 2600}) && 0")
            until(page, f"session.renderer.agents.drawn >= {agents}", 500)

            def after(frames: int) -> dict[str, float]:
                until(page, f"frames_ >= {read(page, 'frames_') + frames}", 500)
                metrics = devtools.send("Performance.getMetrics")["metrics"]
                return {each["name"]: each["value"] for each in metrics} | {"frames": read(page, "frames_")}

            for thermal in ("false", "true"):
                read(page, f"session.thermal = {thermal}")
                start, end = after(WARM_UP_FRAMES), after(FRAMES)
                script, whole, frame = (
                    (end[name] - start[name]) / (end["frames"] - start["frames"]) * 1e3
                    for name in ("ScriptDuration", "TaskDuration", "Timestamp")
                )
                print(
                    f"thermal {thermal}, {read(page, 'session.renderer.agents.drawn'):,} agents drawn: "
                    f"{script:.2f} ms of script a frame, and {whole:.2f} ms on the page's thread in all, "
                    f"at {1e3 / frame:.0f} frames a second"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=2000)
    wanted = parser.parse_args().agents
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--enable-unsafe-swiftshader"]
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        first_visit(chromium)
        crowd(chromium, wanted)
