"""Draws the speedometer and the minimap."""

import math
from typing import Any

import numpy as np
from imgui_bundle import imgui

from lanelife.clients.meshes.primitives import Array, forward, places
from lanelife.clients.play.car import Car
from lanelife.clients.play.placement import minimap_offsets, on_minimap
from lanelife.clients.shading.tuning import PLAN_METRES
from lanelife.clients.viewer.panels.game import arrow
from lanelife.clients.viewer.panels.stats import KMH
from lanelife.clients.viewer.panels.style import ACCENT, GLASS, INK, LARGE, MARGIN, MUTED, SMALL, packed
from lanelife.clients.viewer.rendering import plan
from lanelife.clients.viewer.session.session import Session

DIAL, SWEEP = 54.0, math.radians(250)  # points of radius
MAP_METRES, MAP_SHARE, MAP_SIDES = 440.0, 0.27, (110.0, 230.0)  # across; of the window's height; points
MAP_MARGIN = 8.0
NORTH = np.array([[0.0, 0.0, -1e6]])
BEACON = 0x4C84FF


def speedometer(car: Car, inset: float) -> None:
    size, canvas = imgui.get_io().display_size, imgui.get_background_draw_list()
    x, y = size.x - MARGIN - DIAL, size.y - MARGIN - inset - DIAL
    speed, first = math.hypot(car.speed, car.drift), 1.5 * math.pi - SWEEP / 2
    canvas.add_circle_filled((x, y), DIAL, packed(GLASS, 0.84))
    for share, color in (1.0, packed(INK, 0.15)), (min(speed / car.handling.top_speed, 1), packed(ACCENT)):
        canvas.path_arc_to((x, y), DIAL - 9, first, first + SWEEP * share)
        canvas.path_stroke(color, thickness=6)
    unit = "reverse" if car.speed < -0.5 else "km/h"
    for words, font_size, down, color in (
        (f"{speed * KMH:.0f}", LARGE * 1.6, -4, INK),
        (unit, SMALL, 24, MUTED),
    ):
        _centred(canvas, words, font_size, x, y + down, color)


def minimap(session: Session, inset: float) -> float:
    """Draws the streets around the player, with the way that they look upward. Returns its width."""
    height, canvas = imgui.get_io().display_size.y, imgui.get_background_draw_list()
    side = min(max(height * MAP_SHARE, MAP_SIDES[0]), MAP_SIDES[1])
    corner = np.array([MARGIN, height - MARGIN - inset - side])
    centre, facing = session.here, session.camera.facing

    def place(points: Array, margin: float = MAP_MARGIN) -> tuple[Array, Array]:
        placed = on_minimap(points, centre, facing, MAP_METRES, side, margin)
        return placed.spots + corner, placed.is_outside

    low, high = imgui.ImVec2(*corner), imgui.ImVec2(*corner + side)
    canvas.push_clip_rect(low, high)
    _streets(canvas, session.scene.plan, centre, facing, corner, side)
    for points, color in session.game.routes.values():
        _route(
            canvas,
            minimap_offsets(points, centre, facing) * side / MAP_METRES,
            corner + side / 2,
            side,
            color,
        )
    agents = session.agents[np.flatnonzero((session.agents["owner"] != 0) | session.agents["beacon"])]
    agents = agents[agents["id"] != session.player_body.agent]
    for spot, is_outside, owner in zip(*place(places(agents)), agents["owner"], strict=True):
        if not is_outside:
            _dot(canvas, spot, 3.0, INK if owner else BEACON)
    pins = session.game.pins
    for spot, pin in zip(place(np.array([pin.pos for pin in pins]).reshape(-1, 3))[0], pins, strict=True):
        _dot(canvas, spot, 4.5, pin.color)
    heading = car.heading if (car := session.player_body.car) else facing
    arrow(
        canvas, corner + side / 2, minimap_offsets(forward(heading)[None], np.zeros(3), facing)[0], 8, ACCENT
    )
    x, y = place(centre + NORTH)[0][0]
    _centred(canvas, "N", SMALL, x, y, INK)
    canvas.pop_clip_rect()
    canvas.add_rect(low, high, packed(GLASS, 0.9), 2, thickness=2)
    return side


def _streets(
    canvas: imgui.ImDrawList, painted: plan.Plan, centre: Array, facing: float, corner: Array, side: float
) -> None:
    shares = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    right_and_down = np.array([forward(facing - math.pi / 2), -forward(facing)])
    uvs = (centre + (shares - 0.5) * MAP_METRES @ right_and_down - painted.middle)[:, ::2] / PLAN_METRES + 0.5
    corners: list[Any] = [imgui.ImVec2(*each) for each in (*(corner + shares * side), *uvs)]
    canvas.add_image_quad(imgui.ImTextureRef(painted.texture.id), *corners)


def _route(canvas: imgui.ImDrawList, offsets: Array, middle: Array, side: float, color: int) -> None:
    """Draws the segments that may cross the map, without those too short to see."""
    keep = np.r_[True, np.diff((offsets / 2).round(), axis=0).any(axis=1)]
    starts, ends = offsets[keep][:-1], offsets[keep][1:]
    near = ((np.minimum(starts, ends) < side / 2) & (np.maximum(starts, ends) > -side / 2)).all(axis=1)
    paint = packed(color)
    for start, end in zip((starts[near] + middle).tolist(), (ends[near] + middle).tolist(), strict=True):
        canvas.add_line(start, end, paint, 3.0)


def _dot(canvas: imgui.ImDrawList, spot: Array, radius: float, color: int) -> None:
    for grow, paint in (1.2, GLASS), (0, color):
        canvas.add_circle_filled(spot.tolist(), radius + grow, packed(paint))


def _centred(canvas: imgui.ImDrawList, words: str, size: float, x: float, y: float, color: int) -> None:
    imgui.push_font(None, size)
    extent = imgui.calc_text_size(words)
    canvas.add_text((round(x - extent.x / 2), round(y - extent.y / 2)), packed(color), words)
    imgui.pop_font()
