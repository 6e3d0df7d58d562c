"""What a load's clients make of the messages that they must read, and for a few of them an audit."""

from collections import deque
from typing import Any

import numpy as np
from attrs import Factory, define

from lanelife.clients.library import Replica
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.chunks import Chunk
from lanelife.clients.protocol.messages import Catalog, Event, Welcome
from lanelife.server.load.courses import Courses
from lanelife.server.load.skimming import SNAPSHOT, Seats

MOST_BACKLOG = 20_000  # messages: two minutes' worth, from four auditors
_TRUTH = b"".join(codec.encode(Event("truth", 0)).partition(b"truth")[:2])  # how that event starts


@define
class Audit:
    """Rebuilds some clients' agents at every snapshot, and compares them with the kernel's poses.

    That is put off until `catch_up`, so that it takes no core from the server while that is measured.
    Only a long run has it done on the way, since its backlog would fill the memory.
    """

    error: float = 0.0
    compared: int = 0
    tick_ends: dict[int, float] = Factory(dict)
    backlog: deque[tuple[Replica, bytes, float]] = Factory(deque)

    def add(self, replica: Replica, message: bytes, now: float) -> None:
        self.backlog.append((replica, message, now))
        self.catch_up(len(self.backlog) - MOST_BACKLOG)

    def catch_up(self, messages: int) -> None:
        for _ in range(min(messages, len(self.backlog))):
            replica, message, now = self.backlog.popleft()
            if isinstance(decoded := replica.feed(message, now), Event):
                self._compare(replica, decoded)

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


class Skimmer(Replica):
    """Has a seat, where its messages are counted. It reads a chunk only if no other client has."""

    def __init__(self, seats: Seats, number: int, courses: Courses) -> None:
        self.seats, self.number, self._courses = seats, number, courses
        seats.open(number)
        super().__init__()

    @property
    def seat(self) -> np.void:
        return self.seats.tables.seats[self.number]

    @property
    def sequence(self) -> int:
        return int(self.seat["sequence"])

    @sequence.setter
    def sequence(self, sequence: int) -> None:
        self.seat["sequence"] = sequence

    def feed(self, data: bytes, now: float) -> Any:
        if self.seats.skim(self.number, data):
            return None
        if isinstance(message := super().feed(data, now), Chunk):
            self._courses.add_roads(self.chunks.pop(message.key))
        self.seats.count(data, is_chunk=isinstance(message, Chunk))
        return message


class Auditor(Skimmer):
    """Also keeps its snapshots for an audit, with the kernel's poses that come beside each."""

    def __init__(self, seats: Seats, number: int, courses: Courses, audit: Audit) -> None:
        super().__init__(seats, number, courses)
        self._audit, self._whole, self.has_truth = audit, Replica(), False

    def feed(self, data: bytes, now: float) -> Any:
        is_truth = data.startswith(_TRUTH)
        message = None if is_truth else super().feed(data, now)
        if is_truth or data[0] == SNAPSHOT or isinstance(message, Welcome | Catalog):
            self._audit.add(self._whole, data, now)
        self.has_truth |= is_truth
        return message
