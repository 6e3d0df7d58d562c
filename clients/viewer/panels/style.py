"""The panels' colours and sizes, and the few widgets that they share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from imgui_bundle import imgui

from lanelife.clients.meshes.primitives import Array

TEXT, SMALL, LARGE = 16.0, 14.0, 22.0
MARGIN = 12.0
INK, MUTED, ACCENT, WARNING, GLASS = 0xF2F5F8, 0xAEB9C6, 0x50D8FF, 0xFFB040, 0x10151C
_FLAGS = imgui.WindowFlags_
_PINNED = (
    _FLAGS.no_title_bar
    | _FLAGS.no_resize
    | _FLAGS.no_move
    | _FLAGS.always_auto_resize
    | _FLAGS.no_nav
    | _FLAGS.no_focus_on_appearing
)


def rgba(color: int, opacity: float = 1.0) -> imgui.ImVec4:
    return imgui.ImVec4((color >> 16) / 255, (color >> 8 & 0xFF) / 255, (color & 0xFF) / 255, opacity)


def packed(color: int, opacity: float = 1.0) -> int:
    return imgui.color_convert_float4_to_u32(rgba(color, opacity))


def apply() -> None:
    look, role = imgui.get_style(), imgui.Col_
    look.window_rounding, look.frame_rounding, look.popup_rounding, look.grab_rounding = 8, 5, 6, 4
    look.window_border_size, look.window_min_size = 1, imgui.ImVec2(1, 1)
    look.window_padding = imgui.ImVec2(12, 9)
    look.frame_padding = imgui.ImVec2(8, 4)
    look.item_spacing = imgui.ImVec2(6, 5)
    for roles, color in (
        ((role.text,), rgba(INK)),
        ((role.text_disabled,), rgba(MUTED)),
        ((role.window_bg,), rgba(GLASS, 0.84)),
        ((role.popup_bg,), rgba(GLASS, 0.96)),
        ((role.button, role.frame_bg, role.header), rgba(INK, 0.09)),
        ((role.button_hovered, role.frame_bg_hovered, role.header_hovered), rgba(INK, 0.22)),
        ((role.button_active, role.frame_bg_active, role.header_active), rgba(ACCENT, 0.45)),
        ((role.plot_lines, role.plot_histogram, role.check_mark), rgba(ACCENT)),
        ((role.slider_grab, role.slider_grab_active), rgba(ACCENT, 0.4)),
        ((role.border, role.separator), rgba(INK, 0.12)),
    ):
        for each in roles:
            look.set_color_(each, color)


@contextmanager
def panel(name: str, across: float, down: float, inset: float = 0.0, indent: float = 0.0) -> Iterator[None]:
    """Opens a panel that is pinned to the window, from 0, 0 at its top left to 1, 1.

    `inset` moves it off the top or bottom, and `indent` to the right.
    """
    size, edge = imgui.get_io().display_size, MARGIN + inset
    at = imgui.ImVec2(indent + MARGIN + (size.x - 2 * MARGIN) * across, edge + (size.y - 2 * edge) * down)
    imgui.set_next_window_pos(at, imgui.Cond_.always, imgui.ImVec2(across, down))
    imgui.set_next_window_size_constraints(
        imgui.ImVec2(0, 0), imgui.ImVec2(size.x - 2 * MARGIN, size.y - MARGIN - edge)
    )
    imgui.begin(name, None, _PINNED)
    yield
    imgui.end()


def text(words: str, color: int = INK, size: float = TEXT, wrap: float = -1.0) -> None:
    """Shows text as it is. It is never a format string, since names come from a server."""
    imgui.push_font(None, size)
    imgui.push_style_color(imgui.Col_.text, rgba(color))
    imgui.push_text_wrap_pos(wrap)
    imgui.text_unformatted(words)
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()
    imgui.pop_font()


def tag(words: str, spot: Array, color: int = INK, opacity: float = 1.0) -> None:
    """A label that floats over a spot, given as shares of the picture, behind the panels."""
    x, y = spot * tuple(imgui.get_io().display_size)
    canvas, size = imgui.get_background_draw_list(), imgui.calc_text_size(words)
    left, top = round(x - size.x / 2), round(y - size.y - 8)
    canvas.add_rect_filled(
        (left - 7, top - 2), (left + size.x + 7, top + size.y + 3), packed(GLASS, 0.8 * opacity), 9
    )
    canvas.add_text((left, top), packed(color, opacity), words)


def switch(label: str, on: bool) -> bool:
    """A button that is lit while `on`. Returns whether it was clicked."""
    if not on:
        return imgui.button(label)
    imgui.push_style_color(imgui.Col_.button, rgba(ACCENT, 0.36))
    clicked = imgui.button(label)
    imgui.pop_style_color()
    return clicked


def figures(rows: Iterable[tuple[str, str]], column: float) -> None:
    for name, value in rows:
        text(name, MUTED)
        imgui.same_line(column)
        imgui.text_unformatted(value)
