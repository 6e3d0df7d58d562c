"""A world's interventions. After any change its tables are written afresh from the graph and the list."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.demand.gates import Gates
from lanelife.kernel.demand.goals import Goals
from lanelife.kernel.demand.plan import Plan, wanted_entries
from lanelife.kernel.documents.demand import Demand
from lanelife.kernel.engine.state import Sim
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.records import SHUT
from lanelife.kernel.interventions import commands as c
from lanelife.kernel.interventions.controls import Controls
from lanelife.kernel.interventions.corridors import Corridors
from lanelife.kernel.interventions.obstructions import incident_row, shut_lanes
from lanelife.kernel.interventions.staging import Staged, Staging
from lanelife.kernel.interventions.streets import Streets

SAME_PLACE = 5.0  # after a network edit, an intervention whose target has moved further lapses
_CONTROLS = (c.SetSignal, c.RemoveSignal, c.SetWave, c.SetPriority)


class Overlay:
    def __init__(
        self, sim: Sim, goals: Goals, demand: Demand | None, graph: LaneGraph, catalog: Catalog
    ) -> None:
        self._sim, self._goals, self._demand = sim, goals, demand or Demand()
        self.items: dict[str, Staged] = {}
        self.controls: list[c.Intervention] = []  # those that show in a drawing
        self._survey(graph)
        self.plan = Plan(sim, goals, self._demand, catalog)
        self._write(strict=True)

    def _survey(self, graph: LaneGraph) -> None:
        self.streets = Streets(graph)
        self.corridors, self.gates = Corridors(self.streets), Gates(self.streets)

    def staged(self, commands: Sequence[c.Intervention]) -> dict[str, Staged]:
        """What would be in force after these commands."""
        staging = Staging(self.streets, self.corridors, self.gates, self.items)
        for command in commands:
            staging.note(command)
        if len(staging.items) > c.MAX_INTERVENTIONS:
            raise CommandError(f"a world holds at most {c.MAX_INTERVENTIONS:,} interventions")
        return staging.items

    def prepare(self, commands: Sequence[c.Intervention]) -> None:
        """Finds the detours ahead of time. It changes no state, so another thread may run it."""
        self._goals.prepare(*self._obstructions(self.staged(commands)))

    def apply(self, commands: Sequence[c.Intervention]) -> dict[str, Any]:
        before, self.items = self.items, self.staged(commands)
        try:
            self._write()
        except CommandError:
            self.items = before
            self._write()
            raise
        if c.RestartDemand() in commands:
            self.plan.restart()
        return {"unreachable": len(self.plan.unreachable)}

    def dump(self) -> dict[str, Any]:
        return {"staged": [c.to_data(each.command) for each in self.items.values()]} | self.plan.dump()

    def load(self, saved: dict[str, Any], graph: LaneGraph, catalog: Catalog) -> None:
        """After the agents have been restored."""
        if graph is not self.streets.graph:
            self._survey(graph)
        staging = Staging(self.streets, self.corridors, self.gates, {})
        staging.reach = SAME_PLACE
        for data in saved["staged"]:
            with suppress(CommandError):
                staging.note(c.from_data(data))
        self.items = staging.items
        self.plan.load(saved, catalog)
        self._write()

    def _obstructions(self, items: dict[str, Staged]) -> tuple[Array, Array]:
        """The lanes that are shut, and those that are blocked."""
        shut = shut_lanes(self.streets.graph, [each.target for each in _of(items, c.CloseRoad)])
        return shut, np.array(sorted(each.target for each in _of(items, c.PlaceIncident)), np.int64)

    def _write(self, strict: bool = False) -> None:
        sim, graph = self._sim, self.streets.graph
        shut, blocked = self._obstructions(self.items)
        self.controls = [each.command for each in _of(self.items, *_CONTROLS)]
        lanes, stretches = graph.lanes, graph.stretches
        if self.controls or len(shut):
            lanes = _copy(lanes)
            lanes["flags"][shut] |= SHUT
        if self.controls:
            stretches = _copy(stretches)
            self._write_controls(Controls(self.streets, lanes, stretches))
        sim.lanes, sim.stretches = lanes, stretches
        sim.incidents = [
            incident_row(graph, each.target, each.s) for each in _of(self.items, c.PlaceIncident)
        ]
        self._goals.avoid(shut, blocked)
        changes = [
            (each.target, each.command)
            for each in self.items.values()
            if isinstance(each.command, c.SetDemand)
        ]
        self.plan.write(self.gates, wanted_entries(self._demand, changes, self.gates, strict))

    def _write_controls(self, controls: Controls) -> None:
        for each in self.items.values():
            if isinstance(each.command, c.SetSignal):
                controls.set_signal(each.target, each.command)
            elif isinstance(each.command, c.SetWave):
                controls.set_wave(self.corridors.by_link[each.target], each.command)
            elif isinstance(each.command, c.RemoveSignal):
                controls.remove_signal(each.target)
        for each in _of(self.items, c.SetPriority):
            controls.flip(each.target)
        controls.match_trams()


def _of(items: dict[str, Staged], *kinds: type) -> list[Staged]:
    return [each for each in items.values() if isinstance(each.command, kinds)]


def _copy(rows: Array) -> Array:
    """As bytes, which is many times quicker than field by field."""
    return rows.view(np.uint8).copy().view(rows.dtype)
