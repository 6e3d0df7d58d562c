"""What a load's clients make of their messages: counts, and for a few of them an audit."""

import struct
import time
from collections import deque
from typing import Any

import numpy as np
from attrs import Factory, define, evolve

from lanelife.clients.bots.roads import Roads
from lanelife.clients.library import Replica
from lanelife.clients.protocol import records
from lanelife.clients.protocol.chunks import Chunk
from lanelife.clients.protocol.messages import Event

SNAPSHOT = int(records.Kind.SNAPSHOT)
MOST_BACKLOG = 20_000  # messages: two minutes' worth, from four auditors
_FOOTING, _LENT = int(records.Extra.FOOTING), int(records.Footing.LENT)
_EXTRA = struct.Struct("<HHI")  # for so few records, NumPy would take several times as long
_HEADER_BYTES, _read_header = records.HEADER.itemsize, records.HEADER_STRUCT.unpack_from
_LEAVE, _ENTER, _TRACK, _LOOK = (each.itemsize for each in records.SECTIONS)
_BEFORE_EXTRAS = _HEADER_BYTES + records.EXTRA_COUNT.itemsize
_LEAVES = [struct.Struct(f"<{count}H") for count in range(64)]


@define
class Tally:
    """What some clients have received."""

    visible: int = 0  # summed over the snapshots
    bytes: int = 0  # all but the map
    map_bytes: int = 0
    ticks: list[int] = Factory(list)  # of the snapshots
    arrivals: list[float] = Factory(list)  # when each was read

    def take(self) -> "Tally":
        """Returns the counts, and starts afresh."""
        taken = evolve(self)
        self.visible, self.bytes, self.map_bytes, self.ticks, self.arrivals = 0, 0, 0, [], []
        return taken


@define
class Audit:
    """Rebuilds some clients' agents at every snapshot, and compares them with the kernel's poses.

    That is put off until `catch_up`, so that it takes no core from the server while that is measured.
    Only a long run has it done on the way, since its backlog would fill the memory.
    """

    error: float = 0.0
    compared: int = 0
    tick_ends: dict[int, float] = Factory(dict)
    backlog: deque[tuple[Replica, bytes | Event, float]] = Factory(deque)

    def add(self, replica: Replica, message: bytes | Event, now: float) -> None:
        self.backlog.append((replica, message, now))
        self.catch_up(len(self.backlog) - MOST_BACKLOG)

    def catch_up(self, messages: int) -> None:
        for _ in range(min(messages, len(self.backlog))):
            replica, message, now = self.backlog.popleft()
            if isinstance(message, Event):
                self._compare(replica, message)
            else:
                replica.feed(message, now)

    def _compare(self, replica: Replica, truth: Event) -> None:
        agents, ids = replica.agents_at(truth.tick), np.frombuffer(truth.data["id"], "<i8")
        agents, order = agents[np.argsort(agents["id"])], np.argsort(ids)
        if truth.tick != replica.tick or not np.array_equal(agents["id"], ids[order]):
            raise AssertionError(f"a client and the server disagree on who is visible at tick {truth.tick}")
        misses = np.sqrt(
            sum((agents[axis] - np.frombuffer(truth.data[axis], "<f8")[order]) ** 2 for axis in "xyz")
        )
        on_ground = np.array([each.motion != "fly" for each in replica.catalog.classes])[
            agents["agent_class"]
        ]
        self.error = max(self.error, float(misses[on_ground].max(initial=0)))
        self.tick_ends[truth.tick] = np.frombuffer(truth.data["tick_ended"], "<f8").item()
        self.compared += int(on_ground.sum())


@define
class SharedMap:
    """The roads that any of the clients has been sent."""

    roads: Roads = Factory(Roads)
    chunks: set[int] = Factory(set)  # hashes of the messages that are in `roads`


class Skimmer(Replica):
    """Reads little more of a snapshot than its header, and a chunk only if no other client has."""

    def __init__(self, known: SharedMap, tally: Tally) -> None:
        super().__init__()
        self._known, self._tally, self._handles = known, tally, 0
        self._props: set[int] = set()  # handles, of parked cars too, which do not count as visible

    def feed(self, data: bytes, now: float) -> Any:
        if data[0] == SNAPSHOT:
            self.skim(data, 0, len(data))
            return records.read_header(data)
        known = self._known
        message = None if hash(data) in known.chunks else super().feed(data, now)
        if isinstance(message, Chunk):
            known.chunks.add(hash(data))
            known.roads.add(self.chunks.pop(message.key))
        if isinstance(message, Chunk | None):
            self._tally.map_bytes += len(data)
        elif not _is_truth(message):
            self._tally.bytes += len(data)
        return message

    def skim(self, data: bytes, start: int, end: int) -> None:
        """Counts the snapshot that lies between two offsets."""
        _, reset, _, leaves, enters, tracks, looks, self.sequence, tick = _read_header(data, start)
        props, tally = self._props, self._tally
        if reset:
            self._handles = 0
            props.clear()
        if leaves:
            gone = _LEAVES[leaves] if leaves < len(_LEAVES) else struct.Struct(f"<{leaves}H")
            props.difference_update(gone.unpack_from(data, start + _HEADER_BYTES))
        if enters:
            extras = _BEFORE_EXTRAS + leaves * _LEAVE + enters * _ENTER + tracks * _TRACK + looks * _LOOK
            for handle, kind, value in _EXTRA.iter_unpack(data[start + extras : end]):
                if kind == _FOOTING and value != _LENT:
                    props.add(handle)
        self._handles += enters - leaves
        tally.visible += self._handles - len(props)
        tally.bytes += end - start
        tally.ticks.append(tick)
        tally.arrivals.append(time.perf_counter())


def _is_truth(message: Any) -> bool:
    return isinstance(message, Event) and message.name == "truth"


class Auditor(Skimmer):
    """Also keeps its snapshots for an audit, with the kernel's poses that come beside each."""

    def __init__(self, known: SharedMap, tally: Tally, audit: Audit) -> None:
        super().__init__(known, tally)
        self._audit, self._whole, self.has_truth = audit, Replica(), False

    def feed(self, data: bytes, now: float) -> Any:
        message = super().feed(data, now)
        if _is_truth(message):
            self.has_truth = True
            self._audit.add(self._whole, message, now)
        elif not isinstance(message, Chunk | None):
            self._audit.add(self._whole, data, now)
        return message
