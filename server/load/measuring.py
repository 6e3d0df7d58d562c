"""The figures of a running server and its crowd."""

import gc
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lanelife.clients.library import Client
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.spawn import ServerProcess
from lanelife.server.load.cores import CoreMeter
from lanelife.server.load.crowd import GROUPS, Crowd
from lanelife.server.load.replicas import Audit
from lanelife.server.load.skimming import Tally
from lanelife.server.monitoring.metrics import MS

SETTLE_SECONDS, MOST_SETTLE_SECONDS = 3.0, 60.0
SETTLED_GROWTH = 1.01  # of the population, over SETTLE_SECONDS
JOIN_SECONDS, ANSWER_SECONDS = 300.0, 60.0
AUDITED_AT_ONCE = 32  # messages, between the players' turns
PROBE_SECONDS = 0.1  # at most, between two timed commands

Figures = dict[str, Any]


class Bench:
    """The players keep driving during each of its calls, and only then."""

    def __init__(self, server: ServerProcess, admin: Client, crowd: Crowd) -> None:
        self.server, self.admin, self.crowd = server, admin, crowd

    def join(self, players: int, spectators: int = 0) -> Figures:
        """Those who are missing all connect at once."""
        first, began = self.status(), time.monotonic()
        self.crowd.grow_to(players, spectators)
        while waiting := self.crowd.waiting:
            if time.monotonic() - began > JOIN_SECONDS:
                raise InputError(f"{waiting} clients had not joined after {JOIN_SECONDS:g} s")
            self._drive_a_moment()
        seconds = time.monotonic() - began
        late = _late_share(first, self.status())
        return {"join_seconds": round(seconds, 1), "join_late_tick_share": late}

    def settle(self) -> None:
        deadline, before = time.monotonic() + MOST_SETTLE_SECONDS, -1
        while time.monotonic() < deadline:
            agents = sum(self.status()["agents"].values())
            if agents <= before * SETTLED_GROWTH:
                break
            before = agents
            self.crowd.run(SETTLE_SECONDS)
        gc.freeze()

    def measure(self, seconds: float, churn: float = 0.0) -> Figures:
        shared, audit = self.crowd.shared, self.crowd.shared.audit
        self._catch_up()
        audit.error, audit.compared, audit.tick_ends = 0.0, 0, {}
        first, meter = self.status(), CoreMeter(self.server.process.pid)
        shared.players.take_tally(), shared.spectators.take_tally()
        began = time.monotonic()
        with _timing_commands(self.admin) as delays:
            self.crowd.run(seconds, churn)
            tally, watched, seconds = (
                shared.players.take_tally(),
                shared.spectators.take_tally(),
                time.monotonic() - began,
            )
        cores, served = meter.read(), _served(first, self.status(seconds))
        self._catch_up()
        confirming = {"command_ms_p99": round(float(np.percentile(delays, 99)) * MS, 1) if delays else None}
        received = _received(tally, len(self.crowd.players) * seconds)
        received |= _watched(watched, len(self.crowd.spectators), seconds) | _audited(audit, tally, watched)
        return served | received | confirming | cores

    def _catch_up(self) -> None:
        """Audits all that has come since the last time."""
        audit = self.crowd.shared.audit
        for _ in range(0, len(audit.backlog), AUDITED_AT_ONCE):
            audit.catch_up(AUDITED_AT_ONCE)
            self.crowd.run(REPORT_SECONDS / GROUPS)

    def status(self, seconds: float = 1.0) -> Figures:
        """The `server` query."""
        pending, deadline = (
            self.admin.query("server", {"seconds": seconds}),
            time.monotonic() + ANSWER_SECONDS,
        )
        while not pending.done:
            if time.monotonic() > deadline:
                raise InputError("the server stopped answering")
            self._drive_a_moment()
        return pending.unwrap()

    def _drive_a_moment(self) -> None:
        self.crowd.run(REPORT_SECONDS)
        self.admin.poll()


def _late_share(first: Figures, last: Figures) -> float:
    return round((last["late_beats"] - first["late_beats"]) / max(1, last["beats"] - first["beats"]), 4)


def _served(first: Figures, last: Figures) -> Figures:
    beats = max(1, last["beats"] - first["beats"])
    return {
        "players": last["players"],
        "agents": sum(last["agents"].values()),
        "tick_rate": round((last["tick"] - first["tick"]) / (last["uptime"] - first["uptime"]), 2),
        "late_tick_share": _late_share(first, last),
        "tick_ms_mean": last["tick_ms"],
        "tick_ms_p99": last["tick_ms_p99"],
        "phase_ms": {
            phase: round((total - first["phase_seconds"][phase]) / beats * MS, 2)
            for phase, total in last["phase_seconds"].items()
        },
        "overload": last["overload"],
        "server_rss_mb": last["rss_mb"],
        "server_rss_mb_at_start": first["rss_mb"],
    }


def _received(tally: Tally, player_seconds: float) -> Figures:
    visible = tally.visible / max(1, len(tally.ticks))
    return {
        "snapshot_rate": round(len(tally.ticks) / player_seconds, 2),
        "visible_agents": round(visible, 1),
        "bytes_per_agent_second": round(tally.bytes / (visible * player_seconds), 2) if visible else None,
        "map_bytes_per_player_second": round(tally.map_bytes / player_seconds),
    }


def _watched(tally: Tally, spectators: int, seconds: float) -> Figures:
    received = _received(tally, spectators * seconds) if spectators else {}
    return {
        "spectators": spectators,
        "spectator_snapshot_rate": received.get("snapshot_rate"),
        "spectator_visible_agents": received.get("visible_agents"),
    }


def _audited(audit: Audit, players: Tally, spectators: Tally) -> Figures:
    """The worst error, and the time from the end of a tick until its snapshot is read.

    A client reads only once in a report's period.
    """
    arrivals = zip(players.ticks + spectators.ticks, players.arrivals + spectators.arrivals, strict=True)
    ages = [arrived - audit.tick_ends[tick] for tick, arrived in arrivals if tick in audit.tick_ends]
    return {
        "position_error_max": round(audit.error, 4) if audit.compared else None,
        "snapshot_age_ms_p99": round(float(np.percentile(ages, 99)) * MS, 1) if ages else None,
    }


@contextmanager
def _timing_commands(admin: Client) -> Iterator[list[float]]:
    """Times a kernel command that changes nothing, up to its confirmation, which waits for the disk."""
    delays: list[float] = []
    stop = threading.Event()

    def probe() -> None:
        while not stop.wait(random.uniform(0, PROBE_SECONDS)):
            sent = time.monotonic()
            admin.wait(admin.command("zone.set", {"zone": "load", "at": [0, 0], "radius": 0}))
            delays.append(time.monotonic() - sent)

    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    try:
        yield delays
    finally:
        stop.set()
        thread.join()
