"""The server: its parts, and the beat that calls them in turn."""

import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import trio

from lanelife.clients.protocol.invites import Invite
from lanelife.kernel.commands import Command, Outcome
from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from lanelife.server.access.keyring import Keyring
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.events import follow_step
from lanelife.server.hosting.gate import Gate
from lanelife.server.hosting.inbound import Inbound
from lanelife.server.hosting.overload import Overload
from lanelife.server.hosting.pacing import Metronome, Pace, Rota, Workload, beat_rate
from lanelife.server.hosting.reports import Reports
from lanelife.server.hosting.requests import Requests
from lanelife.server.hosting.sessions import RESERVED_SEATS, Sessions
from lanelife.server.hosting.stage import LiveStage, Stage
from lanelife.server.hosting.status import gather_status
from lanelife.server.hosting.streams import Streams
from lanelife.server.hosting.transport import Transport
from lanelife.server.lab.jobs import Jobs
from lanelife.server.monitoring.figures import Figures
from lanelife.server.monitoring.logs import log, log_fault
from lanelife.server.spare_time import beating, in_spare_time
from lanelife.server.streaming.descriptions import SNAPSHOT_RATE
from lanelife.server.streaming.snapshots import SHIFTS

# Shares of a beat, by which each phase must stop taking on more.
RECEIVE_SHARE, REQUEST_SHARE, SIMULATE_SHARE, SPARE_SHARE = 0.3, 0.06, 0.7, 0.85
MOST_PUT_OFF_SECONDS, LEAST_SPARE_SHARE = 0.1, 0.1  # for chores and the map, when beats have no time to spare
EARLY_SHARE = 0.09  # before a beat is due, for taking in the messages that have come so far
MOST_BACKLOG_SECONDS = 1.0
DISK_POLL_SECONDS = 0.002  # between beats, while a confirmation waits for the save
CHORE_SECONDS = 0.25
STATUS_SHARE, MOST_STATUS_SECONDS = 0.004, 2.0  # counting a large world is slow, so it is done less often
JOINS_WHEN_CALM, JOINS_WHEN_BUSY = 4, 1  # in a beat
CALM_SHARE = 0.5


class Server:
    def __init__(
        self, config: Config, stage: Stage, keyring: Keyring, transport: Transport, invite: Invite
    ) -> None:
        self.config, self.stage, self.keyring, self.transport = config, stage, keyring, transport
        self.invite = invite  # at the advertised address, with no token
        self.stopping = False
        self.beat_rate = beat_rate(self.world.tick_rate, SNAPSHOT_RATE)
        self.pace = Pace(self.beat_rate // self.world.tick_rate)
        self.figures, self.overload = Figures(), Overload(self, self.beat_rate)
        self.sessions = Sessions(self)
        seats = config.limits.clients + RESERVED_SEATS
        self.reports, self.streams = Reports(self, seats), Streams(self, seats)
        self.gate, self.requests, self._inbound = Gate(self), Requests(self), Inbound(self)
        self.jobs = Jobs()
        self.editing = trio.Lock()  # each slow change is prepared on the result of the last
        self._rota, self._workload = Rota(self.beat_rate, SHIFTS), Workload()
        self._chores_due = self._status_due = self._spared = self._last_duration = 0.0
        self._save_failure: str | None = None
        transport.on_lost = self.sessions.detach
        if stage.runner:
            stage.runner.prepare_with(self._start_preparing)
        self.sessions.restore()
        self.status = gather_status(self)

    @property
    def world(self) -> World:
        return self.stage.world

    async def run(self, *services: Callable[["Server"], Awaitable[None]]) -> None:
        """Beats until `stopping` is set. `services` run beside the loop, between beats."""
        async with trio.open_nursery() as self._nursery:
            for service in services:
                self.start(service, self)
            metronome = Metronome(self.beat_rate, time.monotonic())
            while not self.stopping:
                with beating():
                    self._get_ready(metronome.due)
                    self._beat(metronome)
                await self._rest(metronome.due - EARLY_SHARE / self.beat_rate)
            self._nursery.cancel_scope.cancel()

    def start(self, task: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        """Runs a task beside the loop. A fault in it is logged, and the world goes on."""

        async def guarded() -> None:
            try:
                await task(*arguments)
            except Exception:
                log_fault("task failed")

        self._nursery.start_soon(guarded)

    async def apply(self, command: Command) -> Outcome:
        """Submits a command and waits for its outcome."""
        send, receive = trio.open_memory_channel[Outcome](1)
        self.stage.submit(command, send.send_nowait)
        return await receive.receive()

    async def edit(self, command: Command) -> Outcome:
        """Like `apply`, for a command with slow work to do first, such as building lanes."""
        async with self.editing:
            return await self.apply(await in_spare_time(self.world.prepare, command))

    async def next_step(self) -> None:
        assert isinstance(self.stage, LiveStage)
        self.stage.after_step.append((stepped := trio.Event()).set)
        await stepped.wait()

    def _start_preparing(self, command: Command) -> Future[Command]:
        """For a script's command, which the mod runner submits itself, at the next step after it is ready."""
        prepared: Future[Command] = Future()

        async def prepare() -> None:
            async with self.editing:
                try:
                    prepared.set_result(await in_spare_time(self.world.prepare, command))
                except Exception as error:  # the runner reports it, and lets the mod go on
                    prepared.set_exception(error)
                    if not isinstance(error, InputError):
                        log_fault("a script's command failed")
                await self.next_step()

        if not self.stopping:
            self.start(prepare)
        return prepared

    def submit_quietly(self, command: Command) -> None:
        """For the server's own upkeep, which an admin or a replay may have made moot."""
        with suppress(InputError):
            self.stage.submit(command)

    def refuse_seat(self, seat: int, reason: str) -> None:
        if (session := self.streams.by_seat.get(seat)) and session.peer:
            self._inbound.refuse(session.peer, "malformed", reason)

    async def _rest(self, until: float) -> None:
        recorder = self.stage.recorder
        while recorder and recorder.is_awaited and time.monotonic() + DISK_POLL_SECONDS < until:
            await trio.sleep(DISK_POLL_SECONDS)
            self._save()
        await trio.sleep(max(0.0, until - time.monotonic()))

    def _get_ready(self, due: float) -> None:
        self.figures.begin_beat()
        self._inbound.drain(due)
        self.figures.sleep_until(due, "receive")

    def _beat(self, metronome: Metronome) -> None:
        figures, began, period = self.figures, time.monotonic(), 1 / self.beat_rate
        # Messages pile up during a slow beat. Left unread, they would make every client seem stalled.
        backlog = min(max(period, self._last_duration), MOST_BACKLOG_SECONDS)
        self._receive(began, began + RECEIVE_SHARE * backlog)
        figures.lap("receive")
        self._answer(time.monotonic() + REQUEST_SHARE * backlog)
        self._simulate(began + SIMULATE_SHARE * period)
        figures.lap("simulate")
        self._save()
        figures.lap("save")
        self._send_snapshots(metronome)
        served = time.monotonic()
        self._fill_spare_time(metronome.due + SPARE_SHARE * period)
        ended = time.monotonic()
        lateness = ended - (metronome.due + period)
        figures.skipped_beats += metronome.advance(ended)
        self._last_duration = figures.end_beat(lateness)
        self.overload.observe(self._last_duration - (ended - served))  # spare time can always be filled

    def _receive(self, now: float, deadline: float) -> None:
        self.streams.renew_credit(now)
        self._inbound.drain(deadline)
        self.reports.apply(now)

    def _answer(self, deadline: float) -> None:
        submitted = more = self.requests.work(deadline)
        while more:
            # Applied at once, so that the replies and the save need not wait for the tick.
            follow_step(self, *self.stage.step(0))
            more = time.monotonic() < deadline and self.requests.work(deadline)
        if submitted:
            self._save()
        self.figures.lap("requests")

    def _simulate(self, deadline: float) -> None:
        calm = self._last_duration * self.beat_rate < CALM_SHARE
        due = self.pace.ticks_due()
        if due or self.pace.rate < 1:  # it takes a tick to fill a ring, but no one waits long for that
            self.gate.open_rings(JOINS_WHEN_CALM if calm else JOINS_WHEN_BUSY)
        if not due and not self.pace.steps:
            follow_step(self, *self.stage.step(0))
        for count in range(due + self.pace.steps):
            if count and time.monotonic() > deadline:
                break
            follow_step(self, *self.stage.step(1))
            self.pace.steps -= count >= due

    def _save(self) -> None:
        if recorder := self.stage.recorder:
            recorder.poll()
            if recorder.failure != self._save_failure:
                self._save_failure = recorder.failure
                if recorder.failure:
                    log("cannot save", logging.ERROR, reason=recorder.failure, saved_tick=recorder.saved_tick)
                else:
                    log("saving again", tick=recorder.saved_tick)

    def _send_snapshots(self, metronome: Metronome) -> None:
        level, streams = self.overload.level, self.streams
        heavy = self._workload.is_heavy((time.monotonic() - metronome.due) * self.beat_rate)
        due = self._rota.due(metronome.number, SNAPSHOT_RATE // level.snapshot_every, short_of_time=heavy)
        if shifts := [shift for shift in due if streams.has_audience(shift)]:
            streams.publish()
            self.figures.lap("publish")
            for shift in shifts:
                streams.send_snapshots(shift, self.pace.rate, level.far_every)
            self.figures.lap("snapshots")

    def _fill_spare_time(self, deadline: float) -> None:
        """Chores, the map and leftover requests wait for a beat with time to spare, but not for long."""
        now = time.monotonic()
        if now >= self._spared + MOST_PUT_OFF_SECONDS:
            deadline = max(deadline, now + LEAST_SPARE_SHARE / self.beat_rate)
        if now < deadline:
            self._spared = now
            if now >= self._chores_due:
                self._do_chores(now)
            self.figures.lap("chores")
            self.streams.send_map(deadline)
            self.figures.lap("map")
            if time.monotonic() < deadline:
                self._answer(deadline)

    def _do_chores(self, now: float) -> None:
        self._chores_due = now + CHORE_SECONDS
        self.transport.tidy(now)
        self.sessions.tidy(now)
        self.gate.tell_the_queue(now)
        if now >= self._status_due:
            self.status = gather_status(self)
            self._status_due = now + min((time.monotonic() - now) / STATUS_SHARE, MOST_STATUS_SECONDS)
