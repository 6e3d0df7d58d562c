"""The glow of beacons and hazard lights, which shows on any model and from far away."""

import numpy as np

from lanelife.clients.meshes import fixtures
from lanelife.clients.meshes.primitives import UP, Array, forward, places, rgb, rightward
from lanelife.clients.protocol.records import Show
from lanelife.clients.shading import tuning
from lanelife.clients.viewer.graphics.gpu import Mesh
from lanelife.clients.viewer.rendering.agent_batches import HIDDEN

LAMP = np.dtype([("place", "f4", 4), ("paint", "u1", 4)])
HAZARDS = int(Show.LEFT | Show.RIGHT)


class Flashers:
    def __init__(self) -> None:
        self._mesh = Mesh(fixtures.glow(), LAMP)
        self.count = 0

    def fill(self, agents: Array, sizes: Array, eye: Array, time: float, *, underground: bool) -> None:
        flashing = agents["beacon"] | (agents["show"] & HAZARDS == HAZARDS)
        agents = agents[np.flatnonzero(flashing & ((agents["show"] & HIDDEN != 0) == underground))]
        self.count = 0
        if not len(agents):
            return
        seed = (agents["id"] * tuning.SEED_MIXER & 0xFF) / 0xFF
        blinks, phase = (time * tuning.BLINK_HZ + seed) % 1 < 0.5, (time * tuning.FLASH_HZ + seed) % 1 < 0.5
        warning = blinks & (agents["show"] & HAZARDS == HAZARDS)
        lamps = [_lamps(agents[warning], sizes, eye, *each, 1.0) for each in tuning.HAZARD_LAMPS]
        for side, each in enumerate(tuning.BEACON_LAMPS):
            lamps.append(_lamps(agents[agents["beacon"]], sizes, eye, *each, phase[agents["beacon"]] == side))
        self._mesh.buffers[1].fill(rows := np.concatenate(lamps))
        self.count = len(rows)

    def draw(self) -> None:
        self._mesh.draw_copies(self.count)


def _lamps(
    agents: Array,
    sizes: Array,
    eye: Array,
    at: tuple[float, ...],
    radius: float,
    color: int,
    lit: Array | float,
) -> Array:
    rows, ahead = np.zeros(len(agents), LAMP), forward(agents["heading"].astype(float))
    along, aside, up = (sizes[agents["type"]] * at).T[:, :, None]
    rows["place"][:, :3] = places(agents) - eye + ahead * along + rightward(ahead) * aside + UP * up
    rows["place"][:, 3] = radius
    rows["paint"][:, :3] = rgb(color)
    rows["paint"][:, 3] = agents["alpha"] * lit * 255
    return rows
