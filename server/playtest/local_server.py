"""The world process's parts for players and a gateway's streams, in one thread and on simulated time."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np
import trio

from lanelife.clients.library import Replica
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Event, Position, Reply, Role
from lanelife.clients.protocol.records import Has
from lanelife.kernel.errors import InputError
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.access.operations import Operations
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.streams import Streams
from lanelife.server.hosting.config import Limits
from lanelife.server.hosting.endpoints import LOOPBACK
from lanelife.server.link import messages as m
from lanelife.server.transports.memory import MemoryConnection
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.framing import Framing
from lanelife.server.world_process.gateways import Gateways
from lanelife.server.world_process.operations.routing import Router
from lanelife.server.world_process.players import Players
from lanelife.server.world_process.requests import Requests
from lanelife.server.world_process.sessions import Route, Session
from lanelife.server.world_process.sources import LiveSource

ARRIVED = 0.01  # metres
FRAME_TICKS = 10  # between frames within one call


class Seat:
    """One made-up client: its session, and all that it has been sent."""

    def __init__(self, number: int, session: Session, role: Role) -> None:
        self.number, self.session, self.connection = number, session, MemoryConnection(LOOPBACK)
        self.client = Client(self.connection, role=role, player=session.player, is_tolerant=True)
        self.replica, self.request_ids = Replica(), itertools.count(1)
        self.events: list[Event] = []
        self.course: tuple[Position, float] | None = None  # where it is going, and how fast


class LocalServer:
    """Applies each request at once. It has no disk, and its frames are fewer."""

    def __init__(self, runner: ModRunner, limits: Limits) -> None:
        self.world, self._source = runner.world, LiveSource(runner, "playtest", None)
        self._tasks: list[tuple[Any, ...]] = []
        editor = Editor(self._source, self._start)
        runner.prepare_with(None)  # slow commands are built on the tick, so that every run is the same
        self.players = players = Players(self._source, editor, limits, self._now)
        perform = Router(self._source, editor, Operations(*players.operations)).perform
        rate = limits.commands_per_second
        self._requests = Requests(
            self._source, players.sessions, perform, self._start, rate, players.refusals
        )
        gateways = Gateways(self._source, self._start)
        self._framing = Framing(self._source, gateways, players.events, players.poses, players.sight)
        self._streams = Streams(Clients(limits, Counter()), limits)
        self._numbers, self._sessions = itertools.count(1), dict[int, Session]()
        self._told: list[Any] = []  # what the world has sent its gateway
        self._seats: list[Seat] = []
        players.step(0)
        self._streams.follow(self._framing.whole(self._framing.next_frame(1, 1, {})))

    def join(self, name: str, key: str, role: Role, pos: Position | None, heading: float) -> Seat:
        number = next(self._numbers)
        join = m.Join(number, f"{number:08}", name, False, role, None, LOOPBACK, False, pos, heading, key)
        self.players.joins.join(join, Route(self._told.append, self._sessions, number), self._framing.start)
        self.players.joins.open_rings(1)
        self.players.step(0)
        if isinstance(told := self._told.pop(), m.Ended):
            raise InputError(told.reason)
        self._publish()
        self._seats.append(seat := Seat(number, self._sessions[number], role))
        seat.client.start = told.pos
        self._streams.open(seat.client, (0.0, 0.0, 0.0, 0.0), resumed=False)
        return seat

    def leave(self, seat: Seat) -> None:
        self._seats.remove(seat)
        self._streams.close(seat.client)
        self.players.sessions.end(seat.session, "goodbye")

    def request(self, seat: Seat, name: str, payload: dict[str, Any], *, is_command: bool) -> Reply:
        x, _, z = self.players.poses.camera(seat.session.player or 0) or self._framing.start[0]
        area, packed = (x, z, seat.client.view.map_reach), msgpack.packb(payload, default=codec.plain)
        request = m.Request(
            seat.number, next(seat.request_ids), is_command, name, packed, seat.client.role, area
        )
        self._told.clear()
        self._requests.receive(seat.session, request, self._now())
        self._requests.work(math.inf)
        if self._tasks:
            trio.run(self._run_tasks)
        self.players.step(0)
        return codec.decode_from_server(self._told.pop().reply)

    def run(self, ticks: int) -> None:
        """Runs some ticks, or with none just the queued commands, and brings every seat up to date."""
        self.players.step(0)
        for count in range(1, ticks + 1):
            for seat in self._seats:
                self._report(seat)
            self.players.move(now := self._now(), now)
            self.players.step(1)
            if count % FRAME_TICKS == 0 and count < ticks:
                self._publish()
        self._publish()

    def _report(self, seat: Seat) -> None:
        """Reports a player's camera and body one tick further along their course."""
        if seat.course is None or (player := self.world.player(seat.session.player or 0)) is None:
            return
        (goal, speed), here, heading = seat.course, np.array(player.pos), player.heading
        if (distance := math.dist(goal, player.pos)) < ARRIVED:
            seat.course, speed = None, 0.0
        else:
            heading = math.atan2(*(goal - here)[::2])
            here += (goal - here) * min(1.0, speed / self.world.tick_rate / distance)
        report = player.id, Has.CAMERA | Has.BODY, 0, [*here, heading, *here, heading, speed]
        self.players.poses.receive(m.Reports(np.array([report], m.PLAYER_REPORT)))

    def _publish(self) -> None:
        streams, viewpoints = self._streams, self._streams.viewpoints
        for seat in self._seats:
            if camera := self.players.poses.camera(seat.session.player or 0):
                viewpoints["x"][seat.client.row], viewpoints["z"][seat.client.row] = camera[::2]
        viewpoints["credit"], viewpoints["behind"] = np.iinfo(np.int32).max, True
        viewpoints["acknowledged"] = viewpoints["sequence"]
        streams.follow(frame := self._framing.next_frame(1, 1, {}))
        streams.send_roster()
        streams.send_snapshots(frame)
        for seat in self._seats:
            while seat.connection.outbox:
                if isinstance(message := seat.replica.feed(seat.connection.outbox.popleft(), 0), Event):
                    seat.events.append(message)

    def _now(self) -> float:
        return self.world.tick / self.world.tick_rate

    def _start(self, task: Callable[..., Any], *arguments: Any) -> None:
        self._tasks.append((task, *arguments))

    async def _run_tasks(self) -> None:
        """Finishes the requests that a server would work on beside its loop."""
        async with trio.open_nursery() as nursery:
            while self._tasks or nursery.child_tasks:
                while self._tasks:
                    nursery.start_soon(*self._tasks.pop())
                await trio.sleep(0.001)
                self.players.step(0)
