"""One trial: connect the players, let the rings fill, then measure."""

import gc
import json
import math
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import zmq
from attrs import frozen

from lanelife.clients.library import Client, RefusedError, View
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.open_files import allow_open_files
from lanelife.server.hosting.pacing import Metronome
from lanelife.server.hosting.spawn import ServerProcess, server_process
from lanelife.server.load.players import Player, Shared, Tally
from lanelife.server.monitoring.figures import MS
from lanelife.server.priority import starting_patient_threads

AUDITORS = 4
GROUPS = 5  # of players, which take turns within a report's period
SETTLE_SECONDS, MOST_SETTLE_SECONDS = 3.0, 60.0
SETTLED_GROWTH = 1.01  # of the population, over SETTLE_SECONDS
JOIN_SECONDS, ANSWER_SECONDS = 300.0, 60.0
PROBE_SECONDS = 0.1  # at most, between two timed commands
SPARE_SOCKETS = 64
SOCKETS_PER_PLAYER = 3  # ZeroMQ frees a closed one in its own time
FILES_PER_SOCKET = 2
NOTHING = View(range=0, map_reach=0)


@frozen
class Trial:
    world: Path
    players: int
    seconds: float
    policy: str | None = None
    mods: tuple[str, ...] = ()
    curve: bool = False
    one_spot: bool = False
    churn: float = 0.0
    thin: bool = False


class Crowd:
    def __init__(self, server: ServerProcess, spots: list[list[float]]) -> None:
        self.shared, self._server, self._spots = Shared(), server, spots
        self.players = [self._new_player(number) for number in range(len(spots))]
        self._replaced = 0

    def run(self, seconds: float, churn: float = 0.0) -> None:
        if self._server.process.poll() is not None:
            raise InputError(f"the server stopped (exit status {self._server.process.returncode})")
        began = time.monotonic()
        metronome, replaced = Metronome(round(GROUPS / REPORT_SECONDS), began), self._replaced
        while (now := time.monotonic()) < began + seconds:
            for player in self.players[metronome.number % GROUPS :: GROUPS]:
                player.update(REPORT_SECONDS)
            if self._replaced - replaced < (now - began) * churn:
                self._replace_one()
            metronome.advance(time.monotonic())
            time.sleep(max(0.0, metronome.due - time.monotonic()))

    def close(self) -> None:
        for player in self.players:
            player.client.close()

    def _replace_one(self) -> None:
        number = self._replaced % len(self.players)
        self.players[number].client.close()
        self.players[number] = self._new_player(number)
        self._replaced += 1

    def _new_player(self, number: int) -> Player:
        audits, (x, y, z) = number % math.ceil(len(self._spots) / AUDITORS) == 0, self._spots[number]
        invite = self._server.invite if audits else self._server.guest_invite
        return Player(invite, number, (x, y, z), self.shared, audits)


def run_trial(trial: Trial, progress: Callable[[str], None]) -> dict[str, Any]:
    allow_open_files(FILES_PER_SOCKET * SOCKETS_PER_PLAYER * trial.players)
    zmq.Context.instance().set(zmq.MAX_SOCKETS, SOCKETS_PER_PLAYER * trial.players + SPARE_SOCKETS)
    try:
        with (
            _server_for(trial) as server,
            starting_patient_threads(),  # the players are elsewhere, and would not interrupt a tick
            Client(server.invite, spectate=True, view=NOTHING) as admin,
            ExitStack() as cleanup,
        ):
            spots = admin.wait(admin.query("road_spots", {"count": trial.players}))
            progress(f"connecting {trial.players} players")
            began = time.monotonic()
            crowd = Crowd(server, spots[:1] * trial.players if trial.one_spot else spots)
            cleanup.callback(crowd.close)
            _join(crowd, admin)
            joining = {"join_seconds": round(time.monotonic() - began, 1)}
            progress("letting the rings fill")
            _settle(crowd, admin)
            progress(f"measuring for {trial.seconds:g} s")
            return _measure(trial, crowd, admin, server) | joining
    except (RefusedError, TimeoutError) as error:
        raise InputError(str(error)) from None


@contextmanager
def _server_for(trial: Trial) -> Iterator[ServerProcess]:
    settings = {
        "guests": "player",
        "thinWhenOverloaded": trial.thin,
        "limits.clients": trial.players + SPARE_SOCKETS,
        "limits.halfOpen": 2 * trial.players + SPARE_SOCKETS,
        "log.level": "warning",
        "metrics.enabled": False,
        "encrypt": trial.curve,
    }
    with tempfile.TemporaryDirectory(prefix="lanelife-") as name:
        config = Path(name) / "load.toml"
        config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        flags = ["--config", str(config), *(f"--mod={mod}" for mod in trial.mods)]
        flags += ["--policy", trial.policy] if trial.policy else []
        with server_process(trial.world, save=Path(name) / "load.lanelife", arguments=flags) as server:
            yield server


def _join(crowd: Crowd, admin: Client) -> None:
    deadline = time.monotonic() + JOIN_SECONDS
    while waiting := sum(not player.driving for player in crowd.players):
        if time.monotonic() > deadline:
            raise InputError(f"{waiting} players had not joined after {JOIN_SECONDS:g} s")
        crowd.run(REPORT_SECONDS * GROUPS)
        admin.poll()


def _settle(crowd: Crowd, admin: Client) -> None:
    deadline, before = time.monotonic() + MOST_SETTLE_SECONDS, -1
    while time.monotonic() < deadline:
        agents = sum(_ask(crowd, admin, 1)["agents"].values())
        if agents <= before * SETTLED_GROWTH:
            break
        before = agents
        crowd.run(SETTLE_SECONDS)
    gc.freeze()


def _ask(crowd: Crowd, admin: Client, seconds: float) -> dict[str, Any]:
    """The players keep driving meanwhile."""
    admin.poll()
    pending = admin.query("server", {"seconds": seconds})
    deadline = time.monotonic() + ANSWER_SECONDS
    while not pending.done:
        if time.monotonic() > deadline:
            raise InputError("the server stopped answering")
        crowd.run(REPORT_SECONDS)
        admin.poll()
    return pending.unwrap()


def _measure(trial: Trial, crowd: Crowd, admin: Client, server: ServerProcess) -> dict[str, Any]:
    processes = {"server": psutil.Process(server.process.pid), "generator": psutil.Process()}
    first = _ask(crowd, admin, 1)
    for process in processes.values():
        process.cpu_percent()
    crowd.shared.tally, began = Tally(), time.monotonic()
    with _timing_commands(admin) as delays:
        crowd.run(trial.seconds, trial.churn)
        tally, seconds, crowd.shared.tally = crowd.shared.tally, time.monotonic() - began, Tally()
    cores = {f"{name}_cores": round(process.cpu_percent() / 100, 2) for name, process in processes.items()}
    last = _ask(crowd, admin, seconds)
    beats, visible = max(1, last["beats"] - first["beats"]), tally.visible / max(1, tally.snapshots)
    return {
        "players": last["players"],
        "agents": sum(last["agents"].values()),
        "tick_rate": round((last["tick"] - first["tick"]) / (last["uptime"] - first["uptime"]), 2),
        "late_tick_share": round((last["late_beats"] - first["late_beats"]) / beats, 4),
        "tick_ms_p99": last["tick_ms_p99"],
        "snapshot_rate": round(tally.snapshots / trial.players / seconds, 2),
        "visible_agents": round(visible, 1),
        "bytes_per_agent_second": round(tally.bytes / (visible * trial.players * seconds), 2)
        if visible
        else None,
        "position_error_max": round(tally.error, 4) if tally.compared else None,
        "server_rss_mb": last["rss_mb"],
        "server_rss_mb_at_start": first["rss_mb"],
        "tick_ms_mean": last["tick_ms"],
        "phase_ms": {
            phase: round((total - first["phase_seconds"][phase]) / beats * MS, 2)
            for phase, total in last["phase_seconds"].items()
        },
        "command_ms_p99": round(float(np.percentile(delays, 99)) * MS, 1) if delays else None,
        "map_bytes_per_player_second": round(tally.map_bytes / trial.players / seconds),
        "overload": last["overload"],
        **cores,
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
