"""Draws the thermal map's legend and the map's credit, for the window and for `shot`."""

from itertools import pairwise

from imgui_bundle import imgui

from lanelife.clients.play.heat import SCALE
from lanelife.clients.viewer.panels.style import GLASS, INK, MUTED, SMALL, packed, panel, text

BAR = imgui.ImVec2(220, 10)
CREDIT_PADDING = 3.0


def legend(inset: float = 0.0) -> None:
    with panel("legend", 0, 1, inset):
        at = imgui.get_cursor_screen_pos()
        step = BAR.x / (len(SCALE) - 1)
        canvas = imgui.get_window_draw_list()
        for index, (cool, warm) in enumerate(pairwise(map(packed, SCALE))):
            left = at.x + step * index
            canvas.add_rect_filled_multi_color(
                (left, at.y), (left + step, at.y + BAR.y), cool, warm, warm, cool
            )
        imgui.dummy(BAR)
        text("flowing", INK, SMALL)
        imgui.same_line(BAR.x - 50)
        text("congested", INK, SMALL)
        text("A halo marks a critical junction.\nArrows show the way on empty streets.", MUTED, SMALL)


def credit(attribution: str | None) -> None:
    if not attribution:
        return
    imgui.push_font(None, SMALL)
    corner, canvas = imgui.get_io().display_size, imgui.get_foreground_draw_list()
    size = imgui.calc_text_size(attribution, wrap_width=corner.x)
    left, top = corner.x - size.x - 4 * CREDIT_PADDING, corner.y - size.y - 2 * CREDIT_PADDING
    canvas.add_rect_filled((left, top), corner, packed(GLASS, 0.7))
    canvas.add_text(
        imgui.get_font(),
        SMALL,
        (left + 2 * CREDIT_PADDING, top + CREDIT_PADDING),
        packed(INK),
        attribution,
        wrap_width=corner.x,
    )
    imgui.pop_font()
