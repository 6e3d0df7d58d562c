"""Opens an OpenGL context, or says what to install. Nothing may import `pyglet.gl` before `prepare`."""

import os
import sys
from typing import Any

import pyglet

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
    pyglet.options.dpi_scaling = "scaled"
    pyglet.options.headless = windowless and sys.platform == "linux"  # EGL; elsewhere, a hidden window


def open_window(size: tuple[int, int], *, windowless: bool) -> Any:
    if not windowless and not has_display():
        raise NoGraphicsError("there is no display: DISPLAY is not set. `lanelife shot` draws without one.")
    prepare(windowless=windowless)
    try:
        config = pyglet.gl.Config(  # type: ignore[abstract]  # pyglet picks the subclass
            major_version=3, minor_version=3, forward_compatible=True, double_buffer=True
        )
        return pyglet.window.Window(*size, "Lanelife", resizable=True, visible=not windowless, config=config)
    except Exception as error:  # pyglet's failures share no base class, and differ by platform
        advice = _ADVICE.get(sys.platform, _ADVICE["win32"])
        cause = str(error).rstrip(".") or type(error).__name__
        raise NoGraphicsError(f"OpenGL 3.3 is not available ({cause}). {advice}") from error
