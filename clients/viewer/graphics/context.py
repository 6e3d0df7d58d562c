"""Opens an OpenGL context, or says what to install. Nothing may import `pyglet.gl` before `prepare`."""

import os
import sys
from typing import Any

import pyglet

SMALLEST = (640, 400)  # points
USABLE_HEIGHT = 0.9  # the share of a screen that the title bar and the task bar leave
_ADVICE = {
    "linux": "Install Mesa: `apt install libgl1 libegl1 libglu1-mesa libgl1-mesa-dri` on Debian or Ubuntu, "
    "`dnf install mesa-libGL mesa-libEGL mesa-libGLU mesa-dri-drivers` on Fedora.",
    "win32": "Install the current driver for your graphics card.",
    "darwin": "Run it from a desktop session.",
}


class NoGraphicsError(RuntimeError):
    """This machine cannot draw. The message says why, and what to install."""


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def prepare(*, windowless: bool) -> None:
    pyglet.options.debug_gl = False  # it doubles the cost of every call
    pyglet.options.shadow_window = False
    # A window then opens at its size in points, and gives its size and the pointer's place in pixels.
    pyglet.options.dpi_scaling = "scaled"
    pyglet.options.headless = windowless and sys.platform == "linux"  # EGL; elsewhere, a hidden window


def open_window(size: tuple[int, int], *, windowless: bool) -> Any:
    if not windowless and not has_display():
        raise NoGraphicsError("there is no display: DISPLAY is not set. `lanelife shot` draws without one.")
    prepare(windowless=windowless)
    try:
        config = pyglet.gl.Config(  # type: ignore[abstract]  # pyglet picks the subclass
            major_version=3, minor_version=3, forward_compatible=True, double_buffer=True, depth_size=24
        )
        window = pyglet.window.Window(
            *size, "Lanelife", resizable=True, visible=not windowless, config=config
        )
    except Exception as error:  # pyglet's failures share no base class, and differ by platform
        advice = _ADVICE.get(sys.platform, _ADVICE["win32"])
        cause = str(error).rstrip(".") or type(error).__name__
        raise NoGraphicsError(f"OpenGL 3.3 is not available ({cause}). {advice}") from error
    if not windowless:
        _fit_to_screen(window)
    return window


def _fit_to_screen(window: Any) -> None:
    """Sets the least size, and maximises a window that would not fit, as at 150% on a small laptop."""
    if sys.platform == "darwin":  # it counts in points, and keeps a window on the screen by itself
        window.set_minimum_size(*SMALLEST)
        return
    window.set_minimum_size(*(round(side * window.scale) for side in SMALLEST))
    if window.width > window.screen.width or window.height > window.screen.height * USABLE_HEIGHT:
        window.maximize()
