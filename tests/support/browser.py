"""A real Chromium, and the page in it, worked with real keys, clicks and touches."""

import io
import shutil
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from support.display import unavailable
from support.serving import PATIENCE, admin_of, do

# Few pixels to a point spare the processor, and leave the layout as it is.
DESKTOP = {"viewport": {"width": 1280, "height": 720}, "device_scale_factor": 0.4}
PHONE = {
    "viewport": {"width": 390, "height": 780},
    "device_scale_factor": 0.5,
    "has_touch": True,
    "is_mobile": True,
}
SOFTWARE = ["--disable-gpu", "--enable-unsafe-swiftshader"]
# Or each tab would take a whole core, for frames that nobody looks at.
SLOW_SCREEN = """{
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => setTimeout(() => request(draw), 100);
  // Draws are still checked, but have no triangles unless a picture is being taken or a map is being painted.
  const gl = WebGL2RenderingContext.prototype;
  for (const [name, countAt] of [["drawArrays", 2], ["drawArraysInstanced", 2], ["drawElements", 1]]) {
    const draw = gl[name];
    gl[name] = function (...given) {
      const isMap = !this.isEnabled(this.DEPTH_TEST) && this.getParameter(this.DRAW_FRAMEBUFFER_BINDING);
      if (!window.isWatched && !isMap) given[countAt] = 0;
      draw.apply(this, given);
    };
  }
}"""


@contextmanager
def chromium():
    if (program := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        unavailable("the page's tests need Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=SOFTWARE)
        yield browser
        browser.close()


class Tab:
    """`others` are clients to keep polled while it waits.

    `complaints` has the console's errors and warnings.
    """

    def __init__(self, page):
        self.page, self.others, self.complaints = page, [], []
        self.devtools = page.context.new_cdp_session(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.complaints.append(error.stack))
        page.on("console", self._hear)

    def _hear(self, message):
        # A screenshot makes the driver itself warn of a stall.
        if message.type in ("error", "warning") and "GPU stall" not in message.text:
            self.complaints.append(message.text)

    def read(self, expression, value=None):
        """Evaluates JavaScript that has the page's `session`, and `value`."""
        source = (
            f"async (value) => {{ const {{ session }} = await import('./main.js'); return {expression}; }}"
        )
        return self.page.evaluate(source, value)

    def until(self, condition):
        """Waits for a function, or an expression that `read` takes, to be true."""
        deadline = time.monotonic() + PATIENCE
        while not (found := condition() if callable(condition) else self.read(f"session && ({condition})")):
            assert time.monotonic() < deadline, (condition, self.page.inner_text("body"), self.complaints)
            for client in self.others:
                client.poll()
            self.page.wait_for_timeout(40)
        return found

    def shows(self, selector, text):
        self.until(lambda: text in self.page.inner_text(selector) and self.page.is_visible(selector))

    def settle(self):
        self.until("session.renderer.agents.drawn && session.renderer.map.chunks.length")
        self.until("!session.renderer.map.scenery.pending")

    def picture(self, path=None):
        self.page.evaluate("window.isWatched = true, new Promise(requestAnimationFrame)")
        file = self.page.screenshot(path=path)
        self.page.evaluate("window.isWatched = false")
        return np.array(Image.open(io.BytesIO(file)).convert("RGB"), int)

    def middle_of(self, selector, across=0.5):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] * across, box["y"] + box["height"] / 2

    def touch(self, kind, *points):
        """Starts, moves or ends touches. `points` are those of all the fingers that are then down."""
        fingers = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
        self.devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})


def link_to(server, **invite):
    with admin_of(server) as admin:
        return do(admin, "server.invite", **{"role": "player"} | invite)["link"]


@contextmanager
def tab_at(browser, link, device=DESKTOP, script=""):
    """A first visit, with an empty cache. `script` runs before the page's own."""
    with browser.new_context(ignore_https_errors=True, **device) as context:
        tab = Tab(context.new_page())
        context.add_init_script(SLOW_SCREEN + script)
        tab.page.goto(link)
        yield tab
        assert not tab.complaints
