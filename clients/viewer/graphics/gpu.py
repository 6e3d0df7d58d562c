"""Wraps OpenGL's programs, vertex buffers, textures and render targets, for NumPy arrays."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from pyglet import gl
from pyglet.graphics.shader import Shader

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.shading.sources import shader_sources
from lanelife.clients.shading.tuning import UNITS

LOG_BYTES = 4096
_TYPES = {"f4": gl.GL_FLOAT, "i1": gl.GL_BYTE, "u1": gl.GL_UNSIGNED_BYTE}


def _new(generate: Callable[..., None]) -> int:
    name = gl.GLuint()
    generate(1, ctypes.byref(name))
    return name.value


class Program:
    """A shader program, whose two stages are shaders/NAME.glsl after common.glsl."""

    def __init__(self, name: str, defines: dict[str, Any]) -> None:
        header = "#version 330 core\n" + "".join(f"#define {key} {value}\n" for key, value in defines.items())
        body = shader_sources()["common"] + shader_sources()[name]
        stages = (
            Shader(f"{header}#define VERTEX\n#define varying out\n{body}", "vertex"),
            Shader(f"{header}#define varying in\n{body}", "fragment"),
        )
        # pyglet's ShaderProgram refuses a shadow sampler.
        self.id = gl.glCreateProgram()
        for stage in stages:
            gl.glAttachShader(self.id, stage.id)
        gl.glLinkProgram(self.id)
        linked, log = gl.GLint(), ctypes.create_string_buffer(LOG_BYTES)
        gl.glGetProgramiv(self.id, gl.GL_LINK_STATUS, linked)
        if not linked:
            gl.glGetProgramInfoLog(self.id, LOG_BYTES, None, log)
            raise RuntimeError(f"{name}.glsl does not link: {log.value.decode(errors='replace')}")
        self.use()
        block = gl.glGetUniformBlockIndex(self.id, b"Frame")
        if block != gl.GL_INVALID_INDEX:
            gl.glUniformBlockBinding(self.id, block, 0)
        for sampler, texture_unit in UNITS.items():
            gl.glUniform1i(gl.glGetUniformLocation(self.id, sampler.encode()), texture_unit)
        self._placement = gl.glGetUniformLocation(self.id, b"placement")

    def use(self) -> None:
        gl.glUseProgram(self.id)

    def place(self, x: float, y: float, z: float, w: float = 0.0) -> None:
        gl.glUniform4f(self._placement, x, y, z, w)


class Buffer:
    """A buffer of vertices, indices or uniforms."""

    def __init__(self, target: int = gl.GL_ARRAY_BUFFER) -> None:
        self.id, self._target = _new(gl.glGenBuffers), target
        gl.glBindBuffer(target, self.id)

    def fill(self, data: Array, usage: int = gl.GL_STREAM_DRAW) -> None:
        self.fill_from(data.ctypes.data, data.nbytes, usage)

    def fill_from(self, address: int, size: int, usage: int = gl.GL_STREAM_DRAW) -> None:
        gl.glBindBuffer(self._target, self.id)
        gl.glBufferData(self._target, size, address, usage)


class Mesh:
    """Triangles on the GPU.

    Their attributes are the fields of a record type in order, then those of an instance.
    """

    def __init__(self, vertices: Array, instance: np.dtype | None = None) -> None:
        self.count = len(vertices)
        self._array = _new(gl.glGenVertexArrays)
        self._locations = 0
        self.bind()
        self.buffers = [self._attach(vertices.dtype, divisor=0)]
        self.buffers[0].fill(vertices, gl.GL_STATIC_DRAW)
        if instance is not None:
            self.buffers.append(self._attach(instance, divisor=1))

    def _attach(self, record: np.dtype, divisor: int) -> Buffer:
        buffer = Buffer()
        for field, offset, *_ in (record.fields or {}).values():
            kind, location = _TYPES[field.base.str[1:]], self._locations
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribPointer(
                location, field.shape[0], kind, kind != gl.GL_FLOAT, record.itemsize, offset
            )
            gl.glVertexAttribDivisor(location, divisor)
            self._locations += 1
        return buffer

    def bind(self) -> None:
        gl.glBindVertexArray(self._array)

    def draw(self, share: float = 1.0) -> None:
        gl.glBindVertexArray(self._array)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, int(self.count * share))

    def draw_copies(self, copies: int) -> None:
        gl.glBindVertexArray(self._array)
        gl.glDrawArraysInstanced(gl.GL_TRIANGLES, 0, self.count, copies)

    def delete(self) -> None:
        gl.glDeleteVertexArrays(1, gl.GLuint(self._array))
        for buffer in self.buffers:
            gl.glDeleteBuffers(1, gl.GLuint(buffer.id))


class Texture:
    """An RGBA or depth texture, which stays bound to its sampler's unit."""

    def __init__(self, sampler: str, wrap: int = gl.GL_CLAMP_TO_EDGE) -> None:
        self.id, self._unit = _new(gl.glGenTextures), UNITS[sampler]
        self.bind()
        self._set(gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR)
        self._set(gl.GL_TEXTURE_WRAP_S, wrap)
        self._set(gl.GL_TEXTURE_WRAP_T, wrap)

    @staticmethod
    def _set(parameter: int, value: int) -> None:
        gl.glTexParameteri(gl.GL_TEXTURE_2D, parameter, value)

    def bind(self) -> None:
        gl.glActiveTexture(gl.GL_TEXTURE0 + self._unit)
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.id)

    def fill(self, pixels: Array) -> None:
        self.bind()
        height, width, _ = pixels.shape
        layout = gl.GL_RGBA, gl.GL_UNSIGNED_BYTE
        gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA8, width, height, 0, *layout, pixels.ctypes.data)

    def make_depth(self, side: int) -> None:
        self.bind()
        layout = gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT
        gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_DEPTH_COMPONENT24, side, side, 0, *layout, None)
        self._set(gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_REF_TO_TEXTURE)

    def make_mipmaps(self) -> None:
        self.bind()
        gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
        self._set(gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)

    def delete(self) -> None:
        gl.glDeleteTextures(1, gl.GLuint(self.id))


class Target:
    """A framebuffer that draws into a texture, or into storage of its own."""

    def __init__(self) -> None:
        self.id = _new(gl.glGenFramebuffers)
        self.size = (0, 0)
        self._storage: dict[int, int] = {}

    def bind(self) -> None:
        draw_into(self.id, self.size)

    def into(self, texture: Texture, side: int, attachment: int) -> None:
        self.size = (side, side)
        self.bind()
        gl.glFramebufferTexture2D(gl.GL_FRAMEBUFFER, attachment, gl.GL_TEXTURE_2D, texture.id, 0)
        if attachment == gl.GL_DEPTH_ATTACHMENT:
            gl.glDrawBuffer(gl.GL_NONE)
            gl.glReadBuffer(gl.GL_NONE)

    def allocate(self, size: tuple[int, int], samples: int = 0) -> None:
        self.size = size
        self.bind()
        kinds = {gl.GL_COLOR_ATTACHMENT0: gl.GL_RGBA8, gl.GL_DEPTH_ATTACHMENT: gl.GL_DEPTH_COMPONENT24}
        for attachment, kind in kinds.items():
            storage = self._storage[attachment] = self._storage.get(attachment) or _new(gl.glGenRenderbuffers)
            gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, storage)
            gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, samples, kind, *size)
            gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, attachment, gl.GL_RENDERBUFFER, storage)

    def copy_to(self, framebuffer: int, size: tuple[int, int]) -> None:
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self.id)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer)
        smoothing = gl.GL_NEAREST if size == self.size else gl.GL_LINEAR
        gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *size, gl.GL_COLOR_BUFFER_BIT, smoothing)
        draw_into(framebuffer, size)


def draw_into(framebuffer: int, size: tuple[int, int]) -> None:
    gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
    gl.glViewport(0, 0, *size)


def read_pixels(size: tuple[int, int]) -> Array:
    """Reads the bound framebuffer as RGB rows, top first."""
    pixels = np.empty((size[1], size[0], 4), np.uint8)
    gl.glReadPixels(0, 0, *size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
    return pixels[::-1, :, :3]
