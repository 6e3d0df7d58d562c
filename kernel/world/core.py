"""All of a world's state, and how it is saved and loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import evolve

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import AddObserver
from lanelife.kernel.demand.goals import Goals
from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.kernel.documents.setup import Setup
from lanelife.kernel.engine.orders import retune
from lanelife.kernel.engine.queries import find_slots
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.interventions.overlay import Overlay
from lanelife.kernel.mod_state import ModStates
from lanelife.kernel.policy import Policy
from lanelife.kernel.world import tables
from lanelife.kernel.world.capture import KEYFRAME_VERSION, Buffers, Capture, HeldState
from lanelife.kernel.world.layout import Edits, Layout, gauges_for
from lanelife.kernel.world.observers import Observers
from lanelife.kernel.world.snapshots import export_state, import_state, marked_lanes


class Core:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.catalog, self.policy = setup, setup.catalog, setup.policy
        self.layout = Layout(setup.network, gauges_for(setup.catalog))
        self.revision = 0
        self.installs = 0  # of a whole state, after which nothing that was read from the old one holds
        self.sim = tables.new_sim(setup)
        self.observers, self.goals, self.mod_states = (
            Observers(self.sim),
            Goals(self.sim, self.layout.graph),
            ModStates(),
        )
        self.zones: dict[str, list[float]] = {}
        self._spare_buffers: list[Buffers] = []
        self._load_tables()
        self.observers.set_rings(self.observers.rings_under(self.policy))
        self.overlay = Overlay(self.sim, self.goals, setup.demand, self.layout.graph, self.catalog)

    def _load_tables(self) -> None:
        tables.load_layout(self.sim, self.layout)
        tables.load_catalog(self.sim, self.catalog, self.layout.graph)
        tables.load_policy(self.sim, self.policy)

    def slots_of(self, ids: Array) -> Array:
        """NONE for an id that is not in the world."""
        slots = np.empty(len(ids), np.int64)
        find_slots(self.sim, ids, np.full(8 << len(ids).bit_length(), NONE, np.int32), slots)
        return slots

    def set_policy(self, policy: Policy) -> None:
        rings = self.observers.rings_under(policy)
        changed_drivers = policy.drivers != self.policy.drivers
        self.policy = policy
        tables.load_policy(self.sim, policy)
        self.observers.set_rings(rings)
        if changed_drivers:
            retune(self.sim)

    def set_zones(self, zones: dict[str, list[float]]) -> None:
        self.zones, self.sim.zones = zones, [tuple(zone) for zone in zones.values()]

    def rebuild(self, layout: Layout, catalog: Catalog) -> None:
        """A change of network or catalog is a restore of the present onto the new ones."""
        saved = export_state(self.sim, self.catalog, marked_lanes(self.sim))
        self._install(
            layout, catalog, self.policy.for_catalog(catalog), saved, self.goals.places, self.overlay.dump()
        )

    def _install(
        self,
        layout: Layout,
        catalog: Catalog,
        policy: Policy,
        saved: dict[str, Any],
        goals: list[Any],
        overlay: dict[str, Any],
    ) -> None:
        if layout.gauges != gauges_for(catalog):
            layout = evolve(layout, gauges=gauges_for(catalog))
        rings, graph = self.observers.rings_under(policy), layout.graph  # whatever can fail comes first
        self.revision += layout is not self.layout
        self.installs += 1
        self.layout, self.catalog, self.policy = layout, catalog, policy
        self._load_tables()
        self.goals.load(goals, graph)
        import_state(self.sim, saved, graph, catalog)
        self.observers.set_rings(rings)
        with self.watching_controls():
            self.overlay.load(overlay, graph, catalog)

    @contextmanager
    def watching_controls(self) -> Iterator[None]:
        """Lights and signs are part of the drawing."""
        before = self.overlay.controls
        yield
        self.revision += self.overlay.controls != before

    def capture(self, *, lasting: bool) -> Capture:
        """Unless it is `lasting`, it must be read before the world next changes."""
        settings = {
            "zones": dict(self.zones),
            "goals": [list(place) for place in self.goals.places],
            "overlay": self.overlay.dump(),
            "mods": self.mod_states.dump(),
        }
        parts = (self.setup, self.catalog, self.policy, self.layout, dict(self.observers.requests), settings)
        return Capture(*parts, HeldState(self.sim, self.catalog, self._spare_buffers if lasting else None))

    def restore(self, frame: dict[str, Any]) -> None:
        if frame.get("version") != KEYFRAME_VERSION:
            raise InputError(
                f"this release reads keyframes of version {KEYFRAME_VERSION}, not {frame.get('version')}"
            )
        catalog = (
            self.setup.catalog
            if frame["catalog"] is None
            else structure(frame["catalog"], Catalog, "keyframe")
        )
        policy = self.setup.policy.for_catalog(catalog)
        known = policy.as_patch()
        if frame["policy"] != known:
            patch = {key: value for key, value in frame["policy"].items() if key in known}
            policy = policy.patched(patch, "keyframe")
        layout = self.layout
        if frame["edits"] != unstructure(layout.edits):
            layout = evolve(layout, edits=structure(frame["edits"], Edits, "keyframe"))
        requests = structure(frame["requests"], tuple[AddObserver, ...], "keyframe")
        self.observers.requests = {request.observer: request for request in requests}
        goals = [tuple(place) for place in frame["goals"]]
        self._install(layout, catalog, policy, frame["state"], goals, frame["overlay"])
        self.set_zones({name: list(zone) for name, zone in frame["zones"].items()})
        self.mod_states = ModStates.load(frame["mods"])
