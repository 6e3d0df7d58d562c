"""Writes streets' names along them, for the window and for `shot`."""

import ctypes

import numpy as np
from imgui_bundle import imgui

from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Frustum
from lanelife.clients.play.street_names import Name, street_names
from lanelife.clients.viewer.panels.style import GLASS, INK, SMALL, packed


class StreetNames:
    """Lays the names out again only when the view or the map has changed."""

    def __init__(self) -> None:
        self.shown: list[Name] = []
        self._view: object = None

    def show(self, map_index: MapIndex, frustum: Frustum) -> None:
        size = imgui.get_io().display_size
        view = (
            frustum.eye.tolist(),
            frustum.ahead.tolist(),
            size.x,
            size.y,
            list(map_index.geometries.values()),
        )
        if view != self._view:
            self._view, self.shown = view, street_names(map_index, frustum, (size.x, size.y))
        if self.shown:
            _write(self.shown, size.x // 2, size.y // 2)


def _write(names: list[Name], x: float, y: float) -> None:
    """Dear ImGui writes only level text. So each is written about x, y, where none is clipped, and moved."""
    canvas, plate, ink = imgui.get_background_draw_list(), packed(GLASS, 0.6), packed(INK)
    ends = [canvas.vtx_buffer.size()]
    imgui.push_font(None, SMALL)
    for name in names:
        width, height = imgui.calc_text_size(name.text)
        left, top = x - width // 2, y - height // 2
        canvas.add_rect_filled((left - 5, top - 1), (left + width + 5, top + height + 1), plate, 6)
        canvas.add_text((left, top), ink, name.text)
        ends.append(canvas.vtx_buffer.size())
    imgui.pop_font()
    memory = (ctypes.c_char * (ends[-1] * imgui.VERTEX_SIZE)).from_address(canvas.vtx_buffer.data_address())
    spots = np.ndarray(ends[-1], np.complex64, memoryview(memory), strides=(imgui.VERTEX_SIZE,))[ends[0] :]
    across, down, angle = np.repeat([name[1:] for name in names], np.diff(ends), axis=0).T
    spots[:] = (spots - complex(x, y)) * np.exp(1j * angle) + across + 1j * down
