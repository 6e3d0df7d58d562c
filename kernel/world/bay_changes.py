"""Loads the parking policy, and keeps the bays' changes across keyframes and catalogs."""

from typing import Any

import numpy as np

from lanelife.kernel.agents.parking_records import BAY_CHANGE, MOST_CHANGES
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.parking.occupants import index_changes
from lanelife.kernel.policy import Policy
from lanelife.kernel.traffic.obstacles import LOOKS_A_SECOND
from lanelife.kernel.world.plots import plots_of
from lanelife.kernel.world.road_network import RoadNetwork

MINUTE = 60


def load_parking(sim: Sim, policy: Policy, road_network: RoadNetwork) -> None:
    parking, own, rate = sim.parking, policy.city.parked, sim.clock["rate"].item()
    looks_a_minute = MINUTE * rate / max(rate // LOOKS_A_SECOND, 1)
    turns_over = policy.has_parked_cars and own.turnover > 0
    parking["enabled"], parking["occupancy"] = policy.has_parked_cars, own.occupancy
    parking["total_weight"], parking["tow_ticks"] = sum(sim.types["parked"].tolist()), own.tow_seconds * rate
    parking["turnover_looks"] = min(max(looks_a_minute / own.turnover, 1), 2**31) if turns_over else 0
    if policy.has_parked_cars:
        for name, table in plots_of(road_network)._asdict().items():
            setattr(sim, name, table)
        if len(sim.bay_changes) < MOST_CHANGES:
            _install(sim, changes_of(sim))


def changes_of(sim: Sim) -> Array:
    return sim.bay_changes[: sim.parking["changes"][0]]


def _install(sim: Sim, changes: Array) -> None:
    sim.bay_changes, sim.bay_buckets = (
        np.zeros(MOST_CHANGES, BAY_CHANGE),
        np.zeros(2 * MOST_CHANGES, np.int32),
    )
    sim.bay_changes[: len(changes)], sim.parking["changes"] = changes, len(changes)
    if len(changes):
        index_changes(sim)


def export_changes(sim: Sim) -> dict[str, Any]:
    changes = changes_of(sim)
    return {"bays": {name: changes[name].copy() for name in BAY_CHANGE.names or ()}} if len(changes) else {}


def import_changes(sim: Sim, saved: dict[str, Array] | None) -> None:
    changes = np.zeros(len(saved["key"]) if saved else 0, BAY_CHANGE)
    for name, column in (saved or {}).items():
        changes[name] = column
    if len(changes) or len(changes_of(sim)):
        _install(sim, changes)


def retype_changes(sim: Sim, numbers: Array) -> None:
    """Gives the cars that have pulled in their types' new numbers. One whose type has gone goes too."""
    changes = changes_of(sim)
    types = np.where(changes["car"] != 0, numbers[changes["type"]], NONE)
    changes["type"] = np.maximum(types, 0)
    for name in ("car", "color", "centimetres"):
        changes[name] *= types != NONE
