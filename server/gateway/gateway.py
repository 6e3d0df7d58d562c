"""A gateway: its parts, and what it does with each message from the world and at each poll of its clients."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import trio

from lanelife.server.access.operations import Operations
from lanelife.server.background import Start
from lanelife.server.gateway.admission import Admission
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.content import Content
from lanelife.server.gateway.feeds import Feeds
from lanelife.server.gateway.inbound import Inbound
from lanelife.server.gateway.maps import Maps
from lanelife.server.gateway.moderation import Access, Moderation
from lanelife.server.gateway.queries import Queries
from lanelife.server.gateway.reports import ReportBatch
from lanelife.server.gateway.requests import Requests
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.hosting.config import Config
from lanelife.server.link import messages as m
from lanelife.server.link.channel import Channel
from lanelife.server.link.frames import Frame, MapUpdate
from lanelife.server.monitoring.metrics import Phases
from lanelife.server.monitoring.usage import ProcessTree
from lanelife.server.transports.base import Connection, Transport

RECEIVE_SECONDS, MAP_SECONDS = 0.01, 0.004  # the most that one poll spends on each
CHORE_SECONDS, LOAD_SECONDS = 0.25, 1.0


class Gateway:
    """Serves clients from a world's frames.

    Call `poll` many times a second, `handle` with each message from the world, and then `serve`.
    `start` runs an async function beside those calls. `server` is the tree of processes that it belongs to.
    """

    def __init__(
        self,
        config: Config,
        transports: Sequence[Transport],
        access: Access,
        start: Start,
        server: ProcessTree,
    ) -> None:
        limits, guests = config.limits, None if config.guest_role == "none" else config.guest_role
        self._transports, self._phases = list(transports), Phases("receive", "snapshots", "map")
        self._upstream, self._clients = upstream, clients = Upstream(), Clients(limits, Counter())
        self._streams = streams = Streams(clients, limits)
        streams.fast_path.warm_up()
        self._maps, self._reports = maps, reports = Maps(streams), ReportBatch(clients, streams, upstream)
        self._admission = admission = Admission(clients, upstream, access.keyring, guests)
        self.content = Content(maps, admission)
        self._queries = Queries(clients, streams, upstream, self.content, self._phases, server, access.web)
        self._feeds = Feeds(clients)
        self.operations = Operations(
            self._queries, self._feeds, Moderation(clients, streams, reports, upstream, access)
        )
        self._requests = requests = Requests(
            clients, streams, upstream, self.operations, start, limits.commands_per_second
        )
        self._inbound = Inbound(
            clients, admission, streams, maps, reports, requests, upstream, limits.messages_per_second
        )
        clients.on_leave = self._left
        self._has_frame = False
        self._unsent: Frame | None = None  # the last frame, until its snapshots have gone out
        self._admitted: list[m.Admitted] = []
        self._openable = 0  # of those, as a frame has come since
        self._is_auditing = False
        self._chores_due = self._load_due = self._busy = 0.0
        start(maps.build)

    @property
    def is_ready(self) -> bool:
        """Whether it has all that a client needs."""
        return self._has_frame and self._maps.map is not None

    @property
    def is_idle(self) -> bool:
        return all(each.is_idle for each in self._transports)

    def add_transport(self, transport: Transport) -> None:
        self._transports.append(transport)

    def figures(self) -> dict[str, Any]:
        return self._queries.own_figures()

    def link_opened(
        self, send: Callable[[Any], None], open_another: Callable[[], Channel] | None = None
    ) -> None:
        """Takes the link's `send`, and a way to open more links to that world, for relays."""
        self._feeds.open_link = open_another
        self._upstream.connect(send)
        send(m.Attach(list(self.operations.commands), list(self.operations.queries)))
        self._admission.repeat_joins()

    def link_lost(self) -> None:
        """Sends every client back to its hello, which then waits for the next world."""
        self._upstream.connect(None)
        for client in list(self._streams.by_row.values()):
            self._clients.await_hello(client, now := trio.current_time())
            self._clients.ask_to_rejoin(client, now)
        self._streams.forget_world()
        self._maps.forget_world()
        self._has_frame, self._unsent, self._admitted, self._openable = False, None, [], 0

    def handle(self, message: Any) -> None:
        self._phases.begin()
        match message:
            case m.Answer():
                self._requests.answered(message)
            case Frame():
                self._streams.follow(message)
                self._queries.follow(message)
                self.content.follow(message)
                self._has_frame, self._unsent, self._openable = True, message, len(self._admitted)
            case MapUpdate():
                self._maps.follow(message)
            case m.Admitted():
                self._admitted.append(message)
            case m.Queued() if client := self._clients.by_number.get(message.client):
                client.place = message.place
            case m.Ended() if client := self._clients.by_number.get(message.client):
                self._clients.dismiss(client, message.reason)
            case m.Told():
                self._upstream.told(message)
        self._phases.end("snapshots")

    def serve(self) -> None:
        """Sends the snapshots of the newest frame. A gateway that has fallen behind skips the others'."""
        frame, self._unsent = self._unsent, None
        if frame is not None and frame.tracks is not None:
            self._phases.begin()
            self._open_streams()
            self._streams.send_snapshots(frame)
            self._maps.find_moved()
            self._ask_for_truth()
            self._phases.end("snapshots")

    def poll(self) -> None:
        """Takes in what the clients have sent, and spends a little time on their maps."""
        now = self._inbound.now = trio.current_time()
        self._phases.begin()
        by_connection = self._clients.by_connection
        for transport in self._transports:
            transport.poll(self._inbound, now + RECEIVE_SECONDS)
        congested = (each for transport in self._transports for each in transport.congested)
        self._streams.renew_credit(now, filter(None, map(by_connection.get, congested)))
        self._feeds.pump(self._streams.tick, self._is_congested)
        self._reports.apply()  # before the requests, which act where the player now is
        self._requests.work()
        if now >= self._chores_due:
            self._do_chores(now)
        self._phases.end("receive")
        self._maps.send(trio.current_time() + MAP_SECONDS)
        self._phases.end("map")

    def _is_congested(self, connection: Connection) -> bool:
        return any(connection in transport.congested for transport in self._transports)

    def _open_streams(self) -> None:
        if (chunk_map := self._maps.map) is None:
            return
        while self._openable and self._streams.has_room:
            admitted, self._openable = self._admitted.pop(0), self._openable - 1
            if client := self._clients.by_number.get(admitted.client):
                client.name, client.player, client.start = (
                    admitted.name,
                    admitted.player,
                    admitted.pos or client.start,
                )
                row = self._streams.open(client, chunk_map.bounds, resumed=admitted.resumed)
                self._reports.open(row, client.player, client.start[1] if client.start else 0.0)
                self._maps.open(row)

    def _left(self, client: Client) -> None:
        assert client.join is not None
        self._upstream.send(m.Detach(client.join.client))
        self._feeds.close(client)
        if client.row is not None:
            self._reports.arrived.pop(client.row, None)
            self._streams.close(client)

    def _ask_for_truth(self) -> None:
        if self._streams.audited or self._is_auditing:
            self._is_auditing, views = (
                bool(self._streams.audited),
                self._streams.viewpoints[list(self._streams.audited)],
            )
            self._upstream.send(m.Audit(np.column_stack([views["x"], views["z"], views["range"]])))

    def _do_chores(self, now: float) -> None:
        self._chores_due = now + CHORE_SECONDS
        self._admission.tell_the_queue(now, self._streams.tick)
        self._clients.tidy(now)
        self._streams.send_roster()
        if now >= self._load_due:
            # Only snapshots count: they are the work that thinning saves, and no stranger can add to it.
            total = self._phases.seconds["snapshots"]
            busy, self._busy = total - self._busy, total
            self._upstream.send(m.Load(busy / (now - self._load_due + LOAD_SECONDS)))
            self._load_due = now + LOAD_SECONDS
