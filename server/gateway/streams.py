"""What goes out to each client: its welcome, snapshots and events, within its allowance of bytes."""

import heapq
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Event, Roster, View, Welcome
from lanelife.kernel.arrays import among
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.hosting.config import RESERVED_SEATS, Limits
from lanelife.server.link.frames import Description, Eyes, Frame, LocalEvent
from lanelife.server.streaming.huds import Huds
from lanelife.server.streaming.snapshots import Snapshots
from lanelife.server.transports.fast_path import FastPath

BURST_SECONDS = 0.25  # of a client's bytes
HUD_SHARE = 0.75  # of a burst; the rest is kept for snapshots and replies
MARKED_EVERY = 5  # snapshots
FAST_BYTES = 1 << 16  # in a message that takes the fast path


class Streams:
    """The open streams, each of which has a row in the snapshots' tables."""

    def __init__(self, clients: Clients, limits: Limits) -> None:
        self._clients, self._limits = clients, limits
        rows = limits.clients + RESERVED_SEATS
        self._snapshots = Snapshots(rows, limits.visible_agents)
        self._snapshots.warm_up()
        self.viewpoints = self._snapshots.viewpoints
        self.by_row: dict[int, Client] = {}
        self.accounts = np.zeros(rows, np.intp)  # by row
        self.fast_path = FastPath(rows, FAST_BYTES)
        self.audited: set[int] = set()  # rows that are sent the truth beside each snapshot
        self.burst = int(limits.bytes_per_second * BURST_SECONDS)
        self.snapshots_sent = self.tick = 0
        self._by_player: dict[int, Client] = {}
        self._free_rows = list(range(rows))
        self._welcome: Welcome | None = None
        self._catalog = b""
        self._roster: dict[int, str] = {}
        self._whole_roster: bytes | None = None  # encoded, until it changes
        self._joined: list[tuple[int, str]] = []  # since the clients were last told
        self._left: list[int] = []
        self._huds, self._rounds = Huds(), 0
        self._standing: dict[str, bytes] = {}
        self._eyes: Eyes | None = None
        self._credited: float | None = None

    @property
    def has_room(self) -> bool:
        return bool(self._free_rows)

    def forget_world(self) -> None:
        """Makes ready for a whole frame, once every stream is closed."""
        self._snapshots.clear()
        self._roster, self._whole_roster, self._joined, self._left = {}, None, [], []
        self._huds.clear()
        self._standing = {}

    def follow(self, frame: Frame) -> None:
        self.tick = frame.tick
        if frame.description:
            self._describe(frame.description)
        if frame.tracks:
            self._snapshots.apply(frame.tracks, frame.tick)
        if frame.joined and self._left:  # in a replay, one who has left can be back after a seek
            self._left = [player for player in self._left if player not in dict(frame.joined)]
        if frame.joined or frame.left:
            self._whole_roster = None
        self._joined += frame.joined or ()
        self._left += frame.left or ()
        self._roster.update(frame.joined or ())
        for player in frame.left or ():
            self._roster.pop(player, None)
        if frame.eyes or self._eyes:
            self._eyes = frame.eyes
            self._hold_viewpoints(self.by_row)
        self._huds.follow(frame.shown or ())
        for name, event in (frame.standing_events or {}).items():
            self._standing[name] = event
            self._broadcast(event)
        for local in frame.local_events or ():
            self._send_nearby(local)
        for to, event in frame.events or ():
            if to is None:
                self._broadcast(event)
            elif client := self._by_player.get(to):
                self.send_bytes(client, event)

    def open(self, client: Client, bounds: tuple[float, ...], *, resumed: bool) -> int:
        """Welcomes a client, and returns its row."""
        assert self._welcome is not None
        x, _, z = client.start or self._welcome.start
        client.row = row = heapq.heappop(self._free_rows)
        self.by_row[row], self.accounts[row] = client, client.account
        client.connection.use_fast_path(self.fast_path, row)
        if client.player is not None:
            self._by_player[client.player] = client
        self._snapshots.open(row, x, z, tolerant=client.is_tolerant)
        self._hold_viewpoints({row: client})
        self._huds.open(row, client.player)
        self.viewpoints["credit"][row] = self.burst
        self.set_view(client, client.view)
        own: dict[str, Any] = {
            "role": client.role,
            "player": client.player,
            "resumed": resumed,
            "bounds": bounds,
            "body_speed": self._limits.body_speed if client.is_tolerant else None,
        }
        self.send(
            client,
            evolve(self._welcome, tick=self.tick, message_bytes=client.connection.message_bytes, **own),
        )
        self.send_bytes(client, self._catalog)
        self._whole_roster = self._whole_roster or codec.encode(Roster(tuple(self._roster.items())))
        self.send_bytes(client, self._whole_roster)
        for event in self._standing.values():
            self.send_bytes(client, event)
        return row

    def close(self, client: Client) -> None:
        if (row := client.row) is not None:
            client.connection.leave_fast_path()
            self._snapshots.close(row)
            self._huds.close(row)
            self.audited.discard(row)
            heapq.heappush(self._free_rows, row)
            del self.by_row[row]
            if self._by_player.get(client.player or 0) is client:
                del self._by_player[client.player or 0]
            client.row = None

    def set_view(self, client: Client, view: View) -> None:
        reach, most = min(max(view.map_reach, 0), self._limits.map_reach), self._limits.range
        client.view = View(min(max(view.range, 0), most), reach, view.hide)
        if client.row is not None:
            self._snapshots.set_view(client.row, client.view)

    def send(self, client: Client, message: Any) -> None:
        self.send_bytes(client, codec.encode(message))

    def send_bytes(self, client: Client, data: bytes) -> None:
        if client.row is not None:
            self.viewpoints["credit"][client.row] -= len(data)
            self._clients.bytes_out += len(data)
            client.connection.send(data)

    def renew_credit(self, now: float, congested: Iterable[Client]) -> None:
        """Gives each client its bytes for the time that has passed, unless its connection is backed up."""
        credit, seconds, self._credited = self.viewpoints["credit"], now - (self._credited or now), now
        np.minimum(credit + int(self._limits.bytes_per_second * seconds), self.burst, out=credit)
        for client in congested:
            if client.row is not None:
                credit[client.row] = min(0, credit[client.row])

    def send_roster(self) -> None:
        if self._joined or self._left:
            self._broadcast(codec.encode(Roster(tuple(self._joined), tuple(self._left))))
            self._joined, self._left = [], []

    def send_snapshots(self, frame: Frame) -> None:
        """Sends each client a snapshot as of the last frame that was followed, which is this one."""
        if self._eyes:
            self._snapshots.follow_bodies()
        for rows, data, bounds in self._snapshots.write_batches(frame.pace, frame.far_every):
            self._send_each(rows, data, bounds[:-1], bounds[1:])
            self.snapshots_sent += len(rows)
            self._clients.bytes_out += int(bounds[-1])
        for row in self.audited:
            if frame.truth is not None and self._snapshots.was_written(row):
                self._send_truth(row, frame.truth, frame.tick_ended)
        self._send_huds()

    def _send_huds(self) -> None:
        huds, credit, least = self._huds, self.viewpoints["credit"], self.burst * (1 - HUD_SHARE)
        for row, event in huds.write(self.tick, lambda row: credit[row] > least):
            self.send_bytes(self.by_row[row], event)
        self._rounds += 1
        if self._rounds % MARKED_EVERY == 0:
            places = self._snapshots.places_of(agents) if (agents := huds.marked_agents) else {}
            for row, event in huds.write_marked(self.tick, places):
                self.send_bytes(self.by_row[row], event)

    def _hold_viewpoints(self, clients: dict[int, Client]) -> None:
        """While players are hidden, a player looks from where they are, and a spectator from the start."""
        self.viewpoints["sight"][list(clients)] = math.inf
        held = (
            {row: each.player for row, each in clients.items() if each.role != "admin"} if self._eyes else {}
        )
        if held and self._eyes and self._welcome:
            places = dict(zip(self._eyes.players.tolist(), self._eyes.places.tolist(), strict=True))
            rows, start, sight = list(held), self._welcome.start[::2], self._eyes.sight
            self.viewpoints["sight"][rows] = [sight if player in places else 0 for player in held.values()]
            x, z = np.transpose([places.get(player, start) for player in held.values()])
            self.viewpoints["x"][rows], self.viewpoints["z"][rows] = x, z

    def _send_nearby(self, local: LocalEvent) -> None:
        (x, z, radius, event), viewpoints = local, self.viewpoints
        near = np.hypot(viewpoints["x"] - x, viewpoints["z"] - z) < np.minimum(radius, viewpoints["sight"])
        for row in np.flatnonzero(near & viewpoints["active"]).tolist():
            self.send_bytes(self.by_row[row], event)

    def _broadcast(self, data: bytes) -> None:
        self.viewpoints["credit"] -= len(data)
        self._clients.bytes_out += len(data) * len(self.by_row)
        rows = np.flatnonzero(self.viewpoints["active"])
        starts = np.zeros(len(rows), np.intp)
        self._send_each(rows, np.frombuffer(bytearray(data), np.uint8), starts, starts + len(data))

    def _send_each(
        self,
        rows: NDArray[np.intp],
        data: NDArray[np.uint8],
        starts: NDArray[np.intp],
        ends: NDArray[np.intp],
    ) -> None:
        """Sends each row the message between two offsets."""
        if slow := self.fast_path.send(rows, data, starts, ends):
            view = data.data
            for row, start, end in np.column_stack([rows, starts, ends])[slow].tolist():
                self.by_row[row].connection.send(view[start:end].tobytes())

    def _describe(self, description: Description) -> None:
        self._welcome = welcome = codec.decode(description.welcome, codec.FROM_SERVER)
        self._snapshots.describe(description.radii, welcome.tick_rate)
        self._catalog = description.catalog
        self._broadcast(self._catalog)

    def _send_truth(self, row: int, truth: NDArray[np.void], tick_ended: float) -> None:
        slots, ids = self._snapshots.known_by(row)
        if among(slots, truth["slot"]).all():  # or else the camera has jumped since the world last heard
            poses = truth[truth["slot"].searchsorted(slots)]
            data = {"id": ids.tobytes()} | {name: poses[name].tobytes() for name in "xyz"}
            self.send(
                self.by_row[row],
                Event("truth", self.tick, data | {"tick_ended": np.float64(tick_ended).tobytes()}),
            )
