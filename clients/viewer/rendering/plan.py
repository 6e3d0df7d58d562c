"""Paints the map around a place from above, into a texture for the minimap."""

import math

import numpy as np
from pyglet import gl

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.shading import tuning
from lanelife.clients.viewer.graphics.gpu import Program, Target, Texture
from lanelife.clients.viewer.rendering.map_meshes import MapMeshes


class Plan:
    """The texture's u runs east and its v south, over `PLAN_METRES` about `middle`."""

    def __init__(self, map_meshes: MapMeshes) -> None:
        self._map_meshes, self._target = map_meshes, Target()
        self.texture, self.middle = Texture("image"), np.zeros(3)
        self._revision: object = None
        self._painted = -math.inf

    def is_stale(self, focus: Array, time: float) -> bool:
        outdated = self._revision != self._map_revision() and time - self._painted > tuning.PLAN_SECONDS
        return outdated or abs(focus - self.middle)[::2].max() > tuning.PLAN_SLACK

    def paint(self, program: Program, focus: Array, time: float) -> None:
        if self._revision is None:
            self.texture.fill(np.zeros((tuning.PLAN_SIDE, tuning.PLAN_SIDE, 4), np.uint8))
            self._target.into(self.texture, tuning.PLAN_SIDE, gl.GL_COLOR_ATTACHMENT0)
        self.middle, self._revision, self._painted = focus.round(), self._map_revision(), time
        map_index, scale = self._map_meshes.map_index, 2 / tuning.PLAN_METRES
        near = np.flatnonzero(map_index.distances(self.middle) < tuning.PLAN_METRES / math.sqrt(2)).tolist()
        self._target.bind()
        gl.glClearBufferfv(gl.GL_COLOR, 0, (gl.GLfloat * 4)(*tuning.PLAN_LAND))
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFuncSeparate(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE)
        for number, part in enumerate(tuning.PLAN_PARTS):
            for index in near:
                if mesh := self._map_meshes.chunks[index].meshes.get(part):
                    x, _, z = (map_index.corners[index] - self.middle) * scale
                    program.place(x, z, scale, number)
                    mesh.draw()
        gl.glDisable(gl.GL_BLEND)
        self.texture.make_mipmaps()

    def _map_revision(self) -> object:
        return self._map_meshes.cover_revision, self._map_meshes.revision, self._map_meshes.complete
