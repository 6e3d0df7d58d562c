"""Players and spectators that are cheap enough for hundreds to share a core with the server."""

import struct
import time
from typing import Any

import numpy as np
import zmq
from attrs import Factory, define

from lanelife.clients.bots.bot import car_types
from lanelife.clients.bots.roads import Roads, Tour
from lanelife.clients.library import Client, Invite, Link, Pending, Replica
from lanelife.clients.protocol import records
from lanelife.clients.protocol.chunks import Chunk
from lanelife.clients.protocol.messages import Event, Position
from lanelife.kernel.errors import InputError
from lanelife.server.load.streams import ZmtpClient
from lanelife.server.load.websockets import WebSocketClient

SPEED = 10.0
SPECTATOR_REPORT_SECONDS = 0.4  # every eighth snapshot
_SNAPSHOT, _FOOTING, _LENT = int(records.Kind.SNAPSHOT), int(records.Extra.FOOTING), int(records.Footing.LENT)
_EXTRA = struct.Struct("<HHI")  # for so few records, NumPy would take several times as long


@define
class Tally:
    snapshots: int = 0
    visible: int = 0  # summed over the snapshots
    bytes: int = 0  # all but the map
    map_bytes: int = 0
    error: float = 0.0
    compared: int = 0
    ticks: list[int] = Factory(list)  # of the snapshots
    arrivals: list[float] = Factory(list)  # when each was read
    tick_ends: dict[int, float] = Factory(dict)


@define
class Shared:
    context: zmq.SyncContext
    web: str | None = None  # the address to join by WebSocket, in place of ZeroMQ
    roads: Roads = Factory(Roads)
    chunks: set[int] = Factory(set)  # hashes of the messages that are in `roads`
    tally: Tally = Factory(Tally)  # the players'
    spectators_tally: Tally = Factory(Tally)

    def take_tallies(self) -> tuple[Tally, Tally]:
        taken, self.tally, self.spectators_tally = (self.tally, self.spectators_tally), Tally(), Tally()
        return taken

    def client(self, invite: Invite, *, by_libzmq: bool = False, **options: Any) -> Client:
        if self.web:
            return WebSocketClient(self.web, invite.token, **options)
        if by_libzmq or invite.key:
            return Client(invite, context=self.context, **options)
        return ZmtpClient(invite, **options)


class Skimmer(Replica):
    """Reads a snapshot's header alone, and a chunk only if no other player has."""

    def __init__(self, shared: Shared, *, is_spectator: bool = False) -> None:
        super().__init__()
        self._shared, self._is_spectator, self._visible = shared, is_spectator, 0
        self._props: set[int] = set()  # handles, of parked cars too, which do not count as visible

    def feed(self, data: bytes, now: float) -> Any:
        shared = self._shared
        tally = shared.spectators_tally if self._is_spectator else shared.tally
        if data[0] == _SNAPSHOT:
            header = self._take_snapshot(data, now)
            self._visible = (0 if header.reset else self._visible) + header.enters - header.leaves
            tally.snapshots += 1
            tally.visible += self._visible - self._count_props(data, header)
            tally.bytes += len(data)
            tally.ticks.append(header.tick)
            tally.arrivals.append(time.perf_counter())
            return header
        message = None if hash(data) in shared.chunks else super().feed(data, now)
        if isinstance(message, Chunk):
            shared.chunks.add(hash(data))
            shared.roads.add(self.chunks.pop(message.key))
        if isinstance(message, Chunk | None):
            tally.map_bytes += len(data)
        elif not _is_truth(message):
            tally.bytes += len(data)
        return message

    def _count_props(self, data: bytes, header: records.Header) -> int:
        if header.reset:
            self._props.clear()
        if self._props and header.leaves:
            self._props.difference_update(
                struct.unpack_from(f"<{header.leaves}H", data, records.HEADER.itemsize)
            )
        if header.enters:
            for handle, kind, value in _EXTRA.iter_unpack(data[records.extras_at(header) :]):
                if kind == _FOOTING and value != _LENT:
                    self._props.add(handle)
        return len(self._props)

    def _take_snapshot(self, data: bytes, now: float) -> records.Header:
        header = records.read_header(data)
        self.sequence = header.sequence
        return header


def _is_truth(message: Any) -> bool:
    return isinstance(message, Event) and message.name == "truth"


class Auditor(Skimmer):
    """Reconstructs every snapshot, and compares it with the kernel's poses that come beside it."""

    has_compared = False

    def feed(self, data: bytes, now: float) -> Any:
        if _is_truth(message := super().feed(data, now)):
            self._compare(message)
        return message

    def _take_snapshot(self, data: bytes, now: float) -> records.Header:
        return self._apply_snapshot(data, now)

    def _compare(self, truth: Event) -> None:
        agents, ids = self.agents_at(truth.tick), np.frombuffer(truth.data["id"], "<i8")
        agents, order = agents[np.argsort(agents["id"])], np.argsort(ids)
        if truth.tick != self.tick or not np.array_equal(agents["id"], ids[order]):
            raise AssertionError(f"a client and the server disagree on who is visible at tick {truth.tick}")
        misses = np.sqrt(
            sum((agents[axis] - np.frombuffer(truth.data[axis], "<f8")[order]) ** 2 for axis in "xyz")
        )
        on_ground = np.array([each.motion != "fly" for each in self.catalog.classes])[agents["agent_class"]]
        tally = self._shared.tally
        tally.error = max(tally.error, float(misses[on_ground].max(initial=0)))
        tally.tick_ends[truth.tick] = np.frombuffer(truth.data["tick_ended"], "<f8").item()
        self.has_compared = True
        tally.compared += int(on_ground.sum())


class Player:
    def __init__(self, invite: Invite, number: int, start: Position, shared: Shared, audits: bool) -> None:
        self._replica = replica = Auditor(shared) if audits else Skimmer(shared)
        self.client = shared.client(
            invite, by_libzmq=audits, name=f"Load {number}", pos=start, replica=replica
        )
        self.driving, self.audits = False, audits
        self.tour, self._number = Tour(shared.roads, start, number), number
        self._body: Pending | None = None

    def update(self, seconds: float) -> None:
        client, tour = self.client, self.tour
        if self.driving:
            moving = tour.advance(SPEED * seconds)
            client.move(tour.pos, tour.heading)
            client.move_body(tour.pos, tour.heading, SPEED if moving else 0.0)
        elif client.link is Link.CONNECTED:
            self._get_in()
        client.poll()
        if not client.is_open:
            raise InputError(f"the server refused a player: {client.refusal}")

    @property
    def is_ready(self) -> bool:
        """Whether it drives and, if it audits, has begun to."""
        return self.driving and (not isinstance(self._replica, Auditor) or self._replica.has_compared)

    def _get_in(self) -> None:
        if self._body is None and (types := car_types(self.client.replica.catalog)):
            self._body = self.client.command("observer.body", {"type": types[self._number % len(types)]})
            if self.audits:
                self.client.command("server.audit")
        elif self._body is not None and self._body.done:
            if self._body.refusal is not None:
                raise InputError(f"the server refused a player's body: {self._body.refusal}")
            self.driving = True


class Spectator:
    """Follows a player, with the default view."""

    def __init__(self, invite: Invite, start: Position, shared: Shared) -> None:
        replica = Skimmer(shared, is_spectator=True)
        self.client = shared.client(invite, spectate=True, pos=start, replica=replica)
        self.client.report_seconds = SPECTATOR_REPORT_SECONDS

    def update(self, followed: Player) -> None:
        self.client.move(followed.tour.pos)
        self.client.poll()
        if not self.client.is_open:
            raise InputError(f"the server refused a spectator: {self.client.refusal}")
