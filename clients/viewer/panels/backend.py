"""Draws Dear ImGui with pyglet.

The bundled backend needs PyOpenGL, which cannot share a windowless context.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from imgui_bundle import imgui
from pyglet import gl
from pyglet.window import mouse

from lanelife.clients.viewer.graphics.gpu import Buffer, Mesh, Program, Texture
from lanelife.clients.viewer.panels import style
from lanelife.clients.viewer.panels.fonts import load_fonts

_VERTEX = np.dtype([("position", "f4", 2), ("uv", "f4", 2), ("color", "u1", 4)])
_INDEX_TYPE = {2: gl.GL_UNSIGNED_SHORT, 4: gl.GL_UNSIGNED_INT}[imgui.INDEX_SIZE]
_BUTTONS = {mouse.LEFT: 0, mouse.RIGHT: 1, mouse.MIDDLE: 2}


class Backend:
    """Draws Dear ImGui's widgets, and passes it the pointer. Places are in points from the top left."""

    def __init__(self) -> None:
        self._context = imgui.create_context()
        imgui.set_current_context(self._context)
        self._io = imgui.get_io()
        self._io.set_ini_filename("")
        self._io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
        load_fonts(style.TEXT)
        style.apply()
        self._mesh = Mesh(np.zeros(0, _VERTEX))
        self._indices = Buffer(gl.GL_ELEMENT_ARRAY_BUFFER)
        self._textures: dict[int, Texture] = {}

    @contextmanager
    def frame(
        self, program: Program, pixels: tuple[int, int], scale: float, seconds: float
    ) -> Iterator[None]:
        """Draws the widgets that are made inside it."""
        imgui.set_current_context(self._context)
        points = pixels[0] / scale, pixels[1] / scale
        self._io.display_size = imgui.ImVec2(*points)
        self._io.display_framebuffer_scale = imgui.ImVec2(scale, scale)
        self._io.delta_time = max(seconds, 1e-4)
        imgui.new_frame()
        yield
        imgui.render()
        self._update_textures()
        program.use()
        program.place(*points, 0)
        gl.glEnable(gl.GL_BLEND)
        gl.glEnable(gl.GL_SCISSOR_TEST)
        self._mesh.bind()
        for commands in imgui.get_draw_data().cmd_lists:
            self._draw(commands, scale, pixels[1])
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glDisable(gl.GL_BLEND)

    def _draw(self, commands: imgui.ImDrawList, scale: float, height: int) -> None:
        vertices, indices = commands.vtx_buffer, commands.idx_buffer
        self._mesh.buffers[0].fill_from(vertices.data_address(), vertices.size() * imgui.VERTEX_SIZE)
        self._indices.fill_from(indices.data_address(), indices.size() * imgui.INDEX_SIZE)
        for command in commands.cmd_buffer:
            clip = command.clip_rect
            left, top, right, bottom = (int(edge * scale) for edge in (clip.x, clip.y, clip.z, clip.w))
            gl.glScissor(left, height - bottom, max(right - left, 0), max(bottom - top, 0))
            self._textures[command.get_tex_id()].bind()
            gl.glDrawElements(
                gl.GL_TRIANGLES,
                command.elem_count,
                _INDEX_TYPE,
                ctypes.c_void_p(command.idx_offset * imgui.INDEX_SIZE),
            )

    def _update_textures(self) -> None:
        status = imgui.ImTextureStatus
        for image in imgui.get_platform_io().textures:
            if image.status == status.want_create:
                texture = Texture("image")
                self._textures[texture.id] = texture
                image.set_tex_id(texture.id)
            if image.status in (status.want_create, status.want_updates):
                self._textures[image.tex_id].fill(
                    image.get_pixels_array().reshape(image.height, image.width, 4)
                )
                image.status = status.ok
            elif image.status == status.want_destroy:
                self._textures.pop(image.tex_id).delete()
                image.set_tex_id(0)
                image.status = status.destroyed

    def allow(self, texture: Texture) -> None:
        """Lets widgets draw a texture that is not Dear ImGui's own, by its id."""
        self._textures[texture.id] = texture

    def close(self) -> None:
        imgui.destroy_context(self._context)

    @property
    def has_pointer(self) -> bool:
        """Whether the pointer is on a panel, or is dragging something there."""
        return self._io.want_capture_mouse

    def point_at(self, x: float, y: float) -> None:
        self._io.add_mouse_pos_event(x, y)

    def set_button(self, button: int, down: bool) -> None:
        if button in _BUTTONS:
            self._io.add_mouse_button_event(_BUTTONS[button], down)

    def scroll(self, notches: float) -> None:
        self._io.add_mouse_wheel_event(0, notches)
