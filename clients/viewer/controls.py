"""Turns keys, the mouse and gamepads into actions on a session."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from pyglet.event import EVENT_HANDLED
from pyglet.window import key, mouse

from lanelife.clients.play.camera import Mode
from lanelife.clients.play.car import Pedals
from lanelife.clients.play.picking import Selection
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.gamepad import Gamepad
from lanelife.clients.viewer.panels.backend import Backend
from lanelife.clients.viewer.panels.hud import Hud
from lanelife.clients.viewer.session.camera_controller import MoveInput
from lanelife.clients.viewer.session.session import Session

TURN_PER_POINT = 0.005
ZOOM_PER_NOTCH = 0.87
BOOST = 4.0
CLICK_SLACK = 4  # points that a click may wander
STICK_TURN = 2.5  # radians a second
ENTER_KEYS = (key.ENTER, key.NUM_ENTER)
BUTTON_KEYS = {
    "b": key.B,
    "x": key.BACKSPACE,
    "y": key.E,
    "leftshoulder": key.G,
    "start": key.H,
    "back": key.V,
}


class Controls:
    """Handles the window's key and mouse events. What lands on a panel does not reach the world."""

    def __init__(self, session: Session, hud: Hud, backend: Backend, window: Any) -> None:
        self._session, self._hud, self._backend, self._window = session, hud, backend, window
        self._held: set[int] = set()
        self._pointer, self._dragged = (0.0, 0.0), math.inf
        self._actions: dict[int, Callable[[], object]] = {
            **{key._1 + index: partial(session.set_mode, mode) for index, mode in enumerate(Mode)},
            key.F: partial(session.set_mode, Mode.FOLLOW),
            key.M: lambda: session.set_mode(Mode.ORBIT if session.camera.mode is Mode.MAP else Mode.MAP),
            key.E: session.toggle_driving,
            key.G: session.toggle_walking,
            key.B: session.sound_horn,
            key.BACKSPACE: session.put_back_on_the_road,
            key.V: hud.toggle_minimap,
            **dict.fromkeys(ENTER_KEYS, self._start_typing),
            key.TAB: lambda: session.camera_controller.watch_next_player(
                -1 if self._any(key.LSHIFT, key.RSHIFT) else 1
            ),
            key.T: partial(_flip, session, "thermal"),
            key.R: partial(_flip, session, "show_rings"),
            key.N: partial(_flip, session.sound, "muted"),
            key.L: partial(_flip, hud.lab, "open"),
            key.Q: self._next_tier,
            key.H: partial(_flip, hud, "show_help"),
            key.F1: partial(_flip, hud, "show_help"),
            key.U: partial(_flip, hud, "visible"),
            key.F11: lambda: window.set_fullscreen(not window.fullscreen),
            key.ESCAPE: self._dismiss,
        }
        self.gamepad = Gamepad(self._press_button, self._press_dpad)

    def move_input(self) -> MoveInput:
        right, ahead = self.gamepad.sticks["leftstick"]
        return MoveInput(
            self._ahead() or ahead,
            self._right() or right,
            self._any(key.SPACE) - self._any(key.C),
            BOOST if self._any(key.LSHIFT, key.RSHIFT) else 1.0,
        )

    def pedals(self) -> Pedals:
        pad = self.gamepad
        stick = pad.sticks["leftstick"][0]
        triggers = pad.triggers["righttrigger"] - pad.triggers["lefttrigger"]
        steer = self._right() or stick * abs(stick)  # finer about the middle
        walks = self._session.player_body.role == "walker"
        held = self._any(key.SPACE) or "a" in pad.held or (walks and self._any(key.LSHIFT, key.RSHIFT))
        return Pedals(self._ahead() or triggers or walks * pad.sticks["leftstick"][1], -steer, held)

    def look_round(self, seconds: float) -> None:
        self._hud.has_gamepad = self.gamepad.is_connected
        if any(stick := self.gamepad.sticks["rightstick"]):
            self._session.camera.turn(stick[0] * STICK_TURN * seconds, -stick[1] * STICK_TURN * seconds / 2)

    def _ahead(self) -> int:
        return self._any(key.W, key.UP) - self._any(key.S, key.DOWN)

    def _right(self) -> int:
        return self._any(key.D, key.RIGHT) - self._any(key.A, key.LEFT)

    def _press_button(self, name: str) -> None:
        if name in BUTTON_KEYS:
            self._actions[BUTTON_KEYS[name]]()

    def _press_dpad(self, index: int) -> None:
        for letter in list(dict.fromkeys(each["key"] for each in self._session.game.keys))[index : index + 1]:
            self._session.game.press(letter)

    def _start_typing(self) -> None:
        if (
            (welcome := self._session.replica.welcome)
            and welcome.player is None
            and not self._session.is_admin
        ):
            self._session.notify("Spectators cannot chat")
        else:
            self._session.game.draft = ""
            self._held.clear()

    def _type_key(self, symbol: int, modifiers: int) -> None:
        game = self._session.game
        if symbol in ENTER_KEYS:
            game.send_draft()
        elif symbol == key.ESCAPE:
            game.draft = None
        elif symbol == key.V and modifiers & key.MOD_ACCEL:
            game.type(self._window.get_clipboard_text())

    def _calls_a_mod(self, symbol: int, modifiers: int) -> bool:
        """A mod's key goes before the viewer's own, which Shift still reaches."""
        is_ours = symbol in self._actions and modifiers & key.MOD_SHIFT
        return symbol <= key.Z and not is_ours and self._session.game.press(chr(symbol).upper())

    def _any(self, *symbols: int) -> bool:
        return not self._held.isdisjoint(symbols)

    def _next_tier(self) -> None:
        names = list(TIERS)
        self._session.set_tier(TIERS[names[(names.index(self._session.settings.tier.name) + 1) % len(names)]])

    def _dismiss(self) -> None:
        if self._hud.show_help:
            self._hud.show_help = False
        else:
            self._session.selection = Selection()

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        if symbol == key.Q and modifiers & key.MOD_ACCEL:
            self._window.dispatch_event("on_close")
        elif self._session.game.draft is not None:
            self._type_key(symbol, modifiers)
        elif not self._calls_a_mod(symbol, modifiers):
            self._held.add(symbol)
            if symbol in self._actions:
                self._actions[symbol]()
        return EVENT_HANDLED  # or Escape would close the window

    def on_text(self, text: str) -> None:
        if text >= " ":  # Enter comes as text too
            self._session.game.type(text)

    def on_text_motion(self, motion: int) -> None:
        if motion == key.MOTION_BACKSPACE and (draft := self._session.game.draft):
            self._session.game.draft = draft[:-1]

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._held.discard(symbol)

    def on_deactivate(self) -> None:
        self._held.clear()

    def _point_at(self, x: float, y: float) -> tuple[float, float]:
        """Takes the pointer's place in pixels, and returns how many points it has moved right and down.

        pyglet's own `dx` and `dy` are in points on macOS, and in pixels elsewhere.
        """
        scale, (was_x, was_y) = self._window.scale, self._pointer
        self._pointer = x / scale, (self._session.frustum.size[1] - y) / scale
        self._backend.point_at(*self._pointer)
        return self._pointer[0] - was_x, self._pointer[1] - was_y

    def on_mouse_motion(self, x: float, y: float, dx: float, dy: float) -> None:
        self._point_at(x, y)

    def on_mouse_press(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._point_at(x, y)
        self._backend.set_button(button, True)
        self._dragged = math.inf if self._backend.has_pointer else 0

    def on_mouse_release(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._backend.set_button(button, False)
        if button == mouse.LEFT and self._dragged < CLICK_SLACK:
            width, height = self._session.frustum.size
            self._session.select_at(x / width, 1 - y / height)
        self._dragged = math.inf

    def on_mouse_drag(self, x: float, y: float, dx: float, dy: float, buttons: int, modifiers: int) -> None:
        (right, down), camera = self._point_at(x, y), self._session.camera
        if self._backend.has_pointer:
            return
        self._dragged += math.hypot(right, down)
        if camera.mode in (Mode.FLY, Mode.FOLLOW) or (buttons & mouse.LEFT and camera.mode is Mode.ORBIT):
            camera.turn(right * TURN_PER_POINT, down * TURN_PER_POINT)
        else:
            metres = camera.distance * self._session.frustum.point
            camera.move(-right * metres, 0, down * metres / max(-camera.ahead[1], 0.3))

    def on_mouse_scroll(self, x: float, y: float, scroll_x: float, scroll_y: float) -> None:
        self._backend.scroll(scroll_y)
        if not self._backend.has_pointer:
            self._session.camera.zoom(ZOOM_PER_NOTCH**scroll_y)


def _flip(owner: object, name: str) -> None:
    setattr(owner, name, not getattr(owner, name))
