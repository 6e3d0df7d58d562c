"""The figures behind `ctl status`, the viewer's HUD, the metrics and the health check."""

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

import psutil

from lanelife.server.hosting.stage import ReplayStage
from lanelife.server.saves.recorder import MEGABYTE

if TYPE_CHECKING:
    from lanelife.server.hosting.server import Server

RECENT_SECONDS = 10.0
STALLED_SECONDS = 5.0


def gather_status(server: "Server", seconds: float = RECENT_SECONDS) -> dict[str, Any]:
    """Tick times are over the last `seconds`."""
    world, figures, stage = server.world, server.figures, server.stage
    clients = Counter(
        "away" if each.peer is None else "spectator" if each.player is None else "player"
        for each in server.sessions
    )
    stats = world.stats()
    return {
        "name": world.setup.name,
        "id": stage.world_id,
        "tick": world.tick,
        "tick_rate": world.tick_rate,
        "paused": server.pace.paused,
        "speed": server.pace.speed,
        "uptime": round(time.monotonic() - figures.started, 3),
        **figures.recent(round(seconds * server.beat_rate)),
        "load": round(server.overload.load, 3),
        "overload": server.overload.number,
        "players": clients["player"],
        "spectators": clients["spectator"],
        "clients": {kind: clients[kind] for kind in ("player", "spectator", "away")},
        "half_open": server.transport.half_open,
        "agents": stats["agents"],
        "world": stats,
        "beats": figures.beats,
        "late_beats": figures.late_beats,
        "skipped_beats": figures.skipped_beats,
        "lateness_seconds": figures.lateness,
        "phase_seconds": dict(figures.phase_seconds),
        "snapshots": figures.snapshots,
        "bytes": {"in": server.transport.bytes_in, "out": server.transport.bytes_out},
        "refusals": dict(figures.refusals),
        "mod_seconds": dict(stage.runner.seconds) if stage.runner else {},
        "mods_switched_off": list(stage.runner.switched_off) if stage.runner else [],
        "saved_tick": stage.recorder.saved_tick if stage.recorder else None,
        "replay": _replay_span(stage) if isinstance(stage, ReplayStage) else None,
    }


def _replay_span(stage: ReplayStage) -> dict[str, int]:
    return {"first": stage.playback.keyframes[0].tick, "last": stage.playback.last_tick}


def health_problems(server: "Server") -> list[str]:
    """Safe to call from another thread, so that it can tell of a loop that hangs."""
    problems = []
    if (silence := time.monotonic() - server.figures.last_beat) > STALLED_SECONDS:
        problems.append(f"the loop has not turned for {silence:.0f} s")
    if server.stage.recorder and (failure := server.stage.recorder.failure):
        problems.append(failure)
    return problems


def memory_megabytes() -> float:
    return round(psutil.Process().memory_info().rss / MEGABYTE, 1)
