"""Animates the booms at level crossings."""

import numpy as np

from lanelife.clients.meshes import fixtures
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.crossings import closed
from lanelife.clients.protocol.messages import Catalog
from lanelife.clients.shading import tuning
from lanelife.clients.viewer.graphics.gpu import Mesh, Program
from lanelife.clients.viewer.rendering.agent_batches import INSTANCE


class Barriers:
    """The booms of the loaded map, and how far each has swung."""

    def __init__(self) -> None:
        self._mesh = Mesh(fixtures.boom(), INSTANCE)
        self._booms, self._time = np.zeros((0, 4)), 0.0
        self.pitch = np.zeros(0)

    def fill(self, booms: Array, agents: Array, catalog: Catalog, eye: Array, time: float) -> None:
        """Swings the booms, which are rows of x, y, z and heading.

        A new table starts with every boom at rest.
        """
        if not len(booms) and not len(self.pitch):
            return
        wanted = np.where(closed(booms[:, :3], agents, catalog), 0.0, tuning.BOOM_UPRIGHT)
        step = (time - self._time) * tuning.BOOM_UPRIGHT / tuning.BOOM_SECONDS
        known = booms is self._booms
        self.pitch = np.clip(wanted, self.pitch - step, self.pitch + step) if known else wanted
        self._booms, self._time = booms, time
        rows = np.zeros(len(booms), INSTANCE)
        rows["place"], rows["motion"][:, 0], rows["status"][:, 0] = booms - [*eye, 0], self.pitch, 255
        self._mesh.buffers[1].fill(rows)

    def draw(self, program: Program) -> None:
        """Draws the booms with the agents' program."""
        if len(self.pitch):
            program.place(1, 0, 0)
            self._mesh.draw_copies(len(self.pitch))
