"""Copies a world at one tick, to make its keyframe and its hash.

Only the plain copy need hold up the tick.
"""

import hashlib
import json
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from attrs import frozen

from lanelife.kernel.agents.parking_records import BAY_CHANGE
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, aligned_zeros
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import AddObserver
from lanelife.kernel.documents.schema import unstructure
from lanelife.kernel.policy import Policy
from lanelife.kernel.setup import Setup
from lanelife.kernel.world.bay_changes import changes_of
from lanelife.kernel.world.game import GameCapture
from lanelife.kernel.world.keyframes import export_state, marked_lanes
from lanelife.kernel.world.loans import export_loans
from lanelife.kernel.world.road_network import RoadNetwork
from lanelife.kernel.world.rules import RULES_VERSION

KEYFRAME_VERSION = 1
HASH_DIGITS = 32
_SMALL_TABLES = ("clock", "removed", "observers", "conducts", "rings", "runways", "guides", "itineraries")
_ROWS_IN_USE = {"agents": "slots", "legs": "legs_made", "waits": "waits_made"}
_GROWTH = 1.1  # between warming the buffers and using them
_MOST_SLOTS_KEPT = 30_000  # the buffers of a larger world are not worth their memory between keyframes

Buffers = dict[str, Array]


def _buffer(buffers: Buffers, name: str, table: Array) -> Array:
    if len(buffers.get(name, ())) < table.nbytes:
        buffers[name] = aligned_zeros(table.nbytes, np.uint8)
    return buffers[name]


def warm_buffers(sim: Sim, spares: list[Buffers]) -> None:
    """Touches the memory that the next copy will need, so that it causes no page faults then."""
    buffers = _take(spares)
    for name, count in _ROWS_IN_USE.items():
        table = getattr(sim, name)
        size = int(sim.clock[count][0] * table.itemsize * _GROWTH)
        _buffer(buffers, name, table)[: size : mmap.PAGESIZE] = 0
    spares[:] = [buffers]


def _take(spares: list[Buffers] | None) -> Buffers:
    with suppress(IndexError):  # asking first would leave a gap for another thread
        return (spares or []).pop()
    return {}


class HeldState:
    """A world's tables, held until they are exported.

    With `spares` it copies what a tick would change, into buffers from there, since fresh memory would cost
    more than the copy does. A small world's go back there when it is done.
    """

    def __init__(self, sim: Sim, catalog: Catalog, spares: list[Buffers] | None) -> None:
        self._catalog, self._spares, self._marked = catalog, spares, marked_lanes(sim)
        self._loans, self._buffers = export_loans(sim), _take(spares)
        self._source: Sim | dict[str, Any] = sim if spares is None else self._copy(sim)

    def _copy(self, sim: Sim) -> Sim:
        copies = {name: getattr(sim, name).copy() for name in _SMALL_TABLES}
        for name, count in _ROWS_IN_USE.items():
            table = getattr(sim, name)
            used = table[: sim.clock[count][0]].view(np.uint8)
            copy = _buffer(self._buffers, name, table)[: len(used)]
            copy[:], copies[name] = used, copy.view(table.dtype)
        copies |= {
            "parking": sim.parking.copy(),
            "bay_changes": changes_of(sim).view(np.uint8).copy().view(BAY_CHANGE),
        }
        return Sim(**sim.arrays() | copies)

    def exported(self) -> dict[str, Any]:
        if isinstance(self._source, Sim):
            is_small = self._source.clock["slots"][0] <= _MOST_SLOTS_KEPT
            self._source = export_state(self._source, self._catalog, self._marked) | self._loans
            if self._spares == [] and is_small:
                self._spares.append(self._buffers)
            self._buffers = {}
        return self._source


@frozen(eq=False)
class Capture:
    """A world as it was at one tick. One thread may use it at a time, which need not be the world's."""

    _setup: Setup
    _catalog: Catalog
    _policy: Policy
    _road_network: RoadNetwork
    _requests: dict[int, AddObserver]
    _plain: dict[str, Any]
    _game: GameCapture
    _state: HeldState

    def _settings(self) -> dict[str, Any]:
        requests = [unstructure(self._requests[each]) for each in sorted(self._requests)]
        return {"policy": self._policy.as_stored(), "requests": requests} | self._plain

    def keyframe(self) -> dict[str, Any]:
        state = self._state.exported()
        return self._settings() | {
            "version": KEYFRAME_VERSION,
            "rules": RULES_VERSION,
            "tick": state["clock"]["tick"],
            "rate": self._setup.tick_rate,
            "catalog": None if self._catalog is self._setup.catalog else unstructure(self._catalog),
            "edits": self._road_network.history(),
            "edits_digest": self._road_network.digest,
            "state": state,
            **self._game.keyframe(),
        }

    def hash(self) -> str:
        # Processors have instructions for SHA-256, which make it the quickest of hashlib's.
        settings = self._settings() | self._game.fingerprint()
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=float).encode())
        _digest(digest, self._state.exported() | {"graph": self._road_network.graph.digest})
        return digest.hexdigest()[:HASH_DIGITS]


def _digest(digest: Any, value: Any) -> None:
    if isinstance(value, dict):
        for key in sorted(value):
            _digest(digest, value[key])
    else:
        digest.update(
            np.ascontiguousarray(value).data if isinstance(value, np.ndarray) else repr(value).encode()
        )
