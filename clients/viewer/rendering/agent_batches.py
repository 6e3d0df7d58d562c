"""Sorts the agents in view by mesh, so that each mesh is one instanced draw."""

import re
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path

import numpy as np

from lanelife.clients.meshes.agents.lights import lights, signs
from lanelife.clients.meshes.agents.models import ModelError, model_of, read_model
from lanelife.clients.meshes.agents.parts import Lamps
from lanelife.clients.meshes.agents.proxies import proxy
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.camera import Frustum
from lanelife.clients.protocol.messages import Catalog, TypeInfo
from lanelife.clients.protocol.records import Footing, Show
from lanelife.clients.shading import tuning
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.graphics.gpu import Mesh, Program

Assets = Callable[[str], Path | None]
"""The file that a name in a type's components stands for, once it has arrived."""

INSTANCE = np.dtype([("place", "f4", 4), ("motion", "f4", 4), ("paint", "u1", 4), ("status", "u1", 4)])
HIDDEN = int(Show.HIDDEN)  # a plain number keeps the test in bytes
PROP, PARKED = int(Footing.PROP), int(Footing.PARKED)


class Detail(IntEnum):
    """A type's meshes: the levels of detail at which an agent is drawn, and what may be added to any."""

    COARSE = 0
    FINE = 1
    MODEL = 2
    LIGHTS = 3
    SIGNS = 4


EXTRAS = {Detail.LIGHTS: lights, Detail.SIGNS: signs}


class AgentBatches:
    """The meshes of a catalog's types, and this frame's instances of each."""

    def __init__(self, assets: Assets, notify: Callable[[str], None]) -> None:
        self._assets, self._notify = assets, notify
        self._meshes: dict[int, Mesh] = {}  # by type * len(Detail) + detail
        self._batches: list[tuple[int, int]] = []  # mesh and count
        self.set_catalog(Catalog())

    def set_catalog(self, catalog: Catalog) -> None:
        for mesh in self._meshes.values():
            mesh.delete()
        self.catalog, self._meshes, self._batches = catalog, {}, []
        self.sizes = np.array(
            [(kind.length, kind.width, kind.height) for kind in catalog.types] or [(1, 1, 1)]
        )
        self._extents = self.sizes.max(axis=1).astype(np.float32)
        self._modelled = np.zeros(len(self.sizes), bool)
        self._is_vehicle = np.array([self._motion(kind) in ("drive", "rail") for kind in catalog.types])
        self._awaited = {index: ref for index, ref in enumerate(map(model_of, catalog.types)) if ref}

    def drawn(self, detail: Detail | None = None) -> int:
        """How many agents this frame has, or how many copies of one kind of mesh."""
        wanted = set(Detail) - set(EXTRAS) if detail is None else {detail}
        return sum(count for key, count in self._batches if key % len(Detail) in wanted)

    def nose(self, agent: Array) -> float:
        """How far ahead of an agent's middle its headlights are, or 0 if it has none that are on."""
        key = int(agent["type"]) * len(Detail) + Detail.LIGHTS
        is_lit = key in self._meshes and self._meshes[key].count and _lamps(agent) == Lamps.ALL
        return float(self.sizes[agent["type"], 0]) / 2 if is_lit else 0.0

    def fill(
        self,
        agents: Array,
        frustum: Frustum,
        tier: Tier,
        selected: int,
        *,
        underground: bool,
        lit: bool = False,
    ) -> None:
        """Culls the agents and uploads their instances.

        `selected` is an agent's id, or a consist's. With `lit`, vehicles have their lights on.
        """
        self._load_models()
        self._batches = []
        if not self.catalog.types:
            return
        offsets = np.array(
            [agents[axis] - at for axis, at in zip("xyz", frustum.eye, strict=True)], np.float32
        )
        kinds = agents["type"].astype(np.intp)
        extent, distance = self._extents[kinds], np.sqrt(np.einsum("ij,ij->j", offsets, offsets))
        visible = (
            (agents["show"] & HIDDEN != 0) | (offsets[1] < 0) if underground else agents["show"] & HIDDEN == 0
        )
        visible &= (agents["footing"] != PARKED) | (distance < tier.parked_reach)
        shown = np.flatnonzero(frustum.sees(offsets, extent + tuning.SHADOW_MARGIN) & visible)
        fine = extent > distance * (frustum.pixel * tier.fine_pixels)
        keys = (kinds * len(Detail) + fine).astype(np.uint16)  # 16 bits are sorted in linear time
        modelled = shown[(fine & self._modelled[kinds])[shown]]
        keys[modelled[np.argsort(distance[modelled])[: tier.models]]] += Detail.MODEL - Detail.FINE
        keys = keys[shown]
        rows = _instances(agents, offsets, selected)
        self._upload(rows, shown, keys)
        if lit:
            has_lights = self._is_vehicle[kinds] & (rows["status"][:, 3] != int(Lamps.NONE)) & visible
            near = np.flatnonzero(
                has_lights
                & (distance < tier.light_reach)
                & frustum.sees(offsets, extent + tuning.BEAM_MARGIN)
            )
            self._upload(rows, near, kinds[near] * len(Detail) + Detail.LIGHTS)
        signed = shown[np.flatnonzero(agents["line"][shown].view("<u8"))]
        if len(signed := signed[distance[signed] < tuning.SIGN_REACH]):
            rows["paint"][signed] = np.array([*map(_letters, agents["line"][signed])], "S4").view("(4,)u1")
            signed = signed[rows["paint"][signed, 0] > 0]
            self._upload(rows, signed, kinds[signed] * len(Detail) + Detail.SIGNS)

    def _upload(self, rows: Array, chosen: Array, keys: Array) -> None:
        instances = rows.view(f"V{INSTANCE.itemsize}").take(chosen[np.argsort(keys, kind="stable")])
        counts, start = np.bincount(keys), 0
        for key in np.flatnonzero(counts).tolist():
            count = int(counts[key])
            self._mesh(key).buffers[1].fill(instances[start : start + count])
            self._batches.append((key, count))
            start += count

    def draw(self, program: Program, ground: float) -> None:
        program.use()
        for key, count in self._batches:
            if key % len(Detail) in EXTRAS:
                continue
            kind, is_traffic = self.catalog.types[key // len(Detail)], self._is_vehicle[key // len(Detail)]
            program.place(
                kind.length, kind.length * tuning.WHEELBASE_SHARE, ground + tuning.GEAR_HEIGHT, is_traffic
            )
            self._meshes[key].draw_copies(count)

    def draw_extras(self, program: Program, detail: Detail) -> None:
        program.use()
        for key, count in self._batches:
            if key % len(Detail) == detail:
                self._meshes[key].draw_copies(count)

    def _motion(self, kind: TypeInfo) -> str:
        return self.catalog.classes[kind.agent_class].motion

    def _mesh(self, key: int) -> Mesh:
        if key not in self._meshes:
            kind, detail = self.catalog.types[key // len(Detail)], Detail(key % len(Detail))
            vertices = proxy(kind, self._motion(kind), fine=detail == Detail.FINE)
            self._meshes[key] = Mesh(EXTRAS[detail](vertices) if detail in EXTRAS else vertices, INSTANCE)
        return self._meshes[key]

    def _load_models(self) -> None:
        for index, ref in list(self._awaited.items()):
            if file := self._assets(ref):
                del self._awaited[index]
                try:
                    vertices = read_model(file.read_bytes(), self.catalog.types[index])
                except ModelError as error:
                    self._notify(str(error))
                else:
                    self._meshes[index * len(Detail) + Detail.MODEL] = Mesh(vertices, INSTANCE)
                    self._modelled[index] = True


def _letters(line: bytes) -> bytes:
    """What a sign can show of a line's number."""
    return re.sub(rb"[^0-9A-Za-z]", b"", line)


def _lamps(agents: Array) -> Array:
    is_towed = (agents["consist"] != 0) & (agents["consist"] != agents["id"])
    return np.where(
        (agents["footing"] == PROP) | (agents["footing"] == PARKED), Lamps.NONE, is_towed * Lamps.TAIL
    )


def _instances(agents: Array, offsets: Array, selected: int) -> Array:
    rows = np.zeros(len(agents), INSTANCE)
    place, motion, status = rows["place"], rows["motion"], rows["status"]
    place[:, 0], place[:, 1], place[:, 2], place[:, 3] = *offsets, agents["heading"]
    for column, name in enumerate(("pitch", "speed", "curvature", "odometer")):
        motion[:, column] = agents[name]
    rows["paint"].view("<u4")[:, 0] = agents["color"] | agents["id"].astype("u4") * tuning.SEED_MIXER << 24
    status[:, 0], status[:, 1], status[:, 3] = agents["alpha"] * 255, agents["show"], _lamps(agents)
    if selected:
        status[(agents["id"] == selected) | (agents["consist"] == selected), 2] = 255
    return rows
