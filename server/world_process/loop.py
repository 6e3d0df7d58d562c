"""The world's loop.

A beat takes the inputs, steps the world, records that, and publishes a frame if one is due.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import trio
from attrs import define, field

from lanelife.server.link.frames import SNAPSHOT_RATE
from lanelife.server.monitoring.logs import log
from lanelife.server.world_process.framing import Framing
from lanelife.server.world_process.gateways import Gateways
from lanelife.server.world_process.inbound import Inbound
from lanelife.server.world_process.overload import Overload
from lanelife.server.world_process.pacing import Pace, TickClock
from lanelife.server.world_process.players import Players
from lanelife.server.world_process.requests import Requests
from lanelife.server.world_process.resting import Resting
from lanelife.server.world_process.sources import ReplaySource, Source
from lanelife.server.world_process.status import Status

# Shares of a beat, by which each phase must stop taking on more.
REQUEST_SHARE, SIMULATE_SHARE, SPARE_SHARE = 0.06, 0.7, 0.85
MOST_BACKLOG_SECONDS = 1.0
TRIO_ROUNDING = 0.001  # seconds by which its sleep may end late
DISK_POLL_SECONDS = 0.002  # between beats, while a confirmation waits for the save
CHORE_SECONDS = 0.5
STATUS_SHARE, STATUS_SECONDS = 0.004, (0.25, 2.0)  # counting a large world is slow, so it is done less often
FEWEST_JOINS, MOST_JOINS = 3, 12  # in a beat; more while a crowd waits and the beats leave time
WAITING_PER_JOIN = 150  # or a crowd of a thousand, whose beats are seldom calm, would wait 11 s
CALM_SHARE = 0.75


@define(eq=False, kw_only=True)
class Loop:
    """Calls the world process's parts in turn, once a beat."""

    source: Source
    pace: Pace
    gateways: Gateways
    inbound: Inbound
    players: Players
    requests: Requests
    framing: Framing
    overload: Overload
    resting: Resting
    status: Status
    latest_status: dict[str, Any] = field(init=False, factory=dict)
    _frame_number: int = -1
    _frame_phase: int = 0
    _joins: int = FEWEST_JOINS
    _chores_due: float = 0.0
    _status_due: float = 0.0
    _last_duration: float = 0.0
    _save_failure: str | None = None

    async def run(self, goes_on: Callable[[], bool]) -> None:
        """Beats for as long as `goes_on()` holds, and then closes the save."""
        clock = TickClock(self.pace.beat_rate, time.perf_counter())
        self.latest_status = self.status.gather()
        while goes_on():
            self._beat(clock)
            await self._rest(clock.due)
        log("stopping", tick=self.source.world.tick)
        try:
            if runner := self.source.runner:
                runner.wind_up()
            self.source.step(0)
            if self.source.recorder:
                self.source.recorder.close()
        finally:
            self.gateways.flush()

    async def _rest(self, until: float) -> None:
        recorder = self.source.recorder
        while recorder and recorder.is_awaited and time.perf_counter() + DISK_POLL_SECONDS < until:
            await trio.sleep(DISK_POLL_SECONDS)
            self._save()
        await trio.sleep(max(0.0, until - time.perf_counter() - TRIO_ROUNDING))
        time.sleep(max(0.0, until - time.perf_counter()))  # noqa: ASYNC251

    def _beat(self, clock: TickClock) -> None:
        phases, period = self.status.phases, 1 / clock.rate
        began = phases.begin()
        self.gateways.receive(self.inbound.handle, self.players.sessions.detach)
        self.resting.observe(began)
        self.players.move(began, clock.due)
        # Requests pile up during a slow beat, so the next one gives them longer.
        self._answer(
            phases.end("receive")
            + REQUEST_SHARE * min(max(period, self._last_duration), MOST_BACKLOG_SECONDS)
        )
        self._simulate(began + SIMULATE_SHARE * period)
        phases.end("simulate")
        self._save()
        phases.end("save")
        self._publish(clock)
        self._do_chores(phases.end("publish"))
        served = phases.end("chores")
        if served < (deadline := clock.due + SPARE_SHARE * period):
            self._answer(deadline)
        ended = time.perf_counter()
        self._last_duration = ended - began
        self.status.beats.add(self._last_duration, ended - (clock.due + period))
        self.status.beats.skipped_beats += clock.advance(ended)
        # Spare time can always be filled, so it is no load.
        self.overload.observe(served - began, max((each.load for each in self.gateways), default=0.0))

    def _answer(self, deadline: float) -> None:
        submitted = more = self.requests.work(deadline)
        while more:
            # Applied at once, so that the replies and the save need not wait for the tick.
            self._step(0)
            more = time.perf_counter() < deadline and self.requests.work(deadline)
        if submitted:
            self._save()
        self.gateways.flush()
        self.status.phases.end("requests")

    def _simulate(self, deadline: float) -> None:
        pace, calm = self.pace, self._last_duration * self.pace.beat_rate < CALM_SHARE
        due = pace.ticks_due()
        if due or pace.rate < 1:  # it takes a tick to fill a ring, but no one waits long for that
            waiting = self.players.joins.open_rings(self._joins)
            fewest = FEWEST_JOINS + waiting // WAITING_PER_JOIN
            self._joins = min(max(self._joins + (1 if calm and waiting else -1), fewest), MOST_JOINS)
        if not due and not pace.steps:
            self._step(0)
        for count in range(due + pace.steps):
            if count and time.perf_counter() > deadline:
                break
            self._step(1)
            pace.steps -= count >= due

    def _step(self, ticks: int) -> None:
        self.players.step(ticks)
        if isinstance(source := self.source, ReplaySource) and source.world.tick >= source.playback.last_tick:
            self.pace.paused = True

    def _save(self) -> None:
        if recorder := self.source.recorder:
            recorder.poll()
            self.gateways.flush()
            if recorder.failure != self._save_failure:
                self._save_failure = recorder.failure
                if recorder.failure:
                    log("cannot save", logging.ERROR, reason=recorder.failure, saved_tick=recorder.saved_tick)
                else:
                    log("saving again", tick=recorder.saved_tick)

    def _publish(self, clock: TickClock) -> None:
        level = self.overload.level
        if self.pace.rate == 1:
            # At 30 Hz every third beat has no frame. It is made the one whose tick looks at the players'
            # bodies.
            cycle = clock.rate // math.gcd(clock.rate, SNAPSHOT_RATE)
            self._frame_phase = (self.source.world.tick + 1 - clock.number) % cycle
        number = (clock.number + self._frame_phase) * (SNAPSHOT_RATE // level.snapshot_every) // clock.rate
        if number != self._frame_number:
            self._frame_number = number
            self.framing.send(self.pace.rate, level.far_every, self.latest_status)
        self.gateways.flush()

    def _do_chores(self, now: float) -> None:
        if now >= self._chores_due:
            self._chores_due = now + CHORE_SECONDS
            self.players.sessions.expire(now)
            self.players.joins.tell_the_queue()
            self.players.poses.follow_bodies()
        elif now >= self._status_due:
            self.latest_status = self.status.gather()
            least, most = STATUS_SECONDS
            self._status_due = now + min(max((time.perf_counter() - now) / STATUS_SHARE, least), most)
