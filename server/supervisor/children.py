"""The supervisor's children, and whether each is still making progress. This module is quick to import."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lanelife.server.hosting.heartbeat import Heartbeat
from lanelife.server.workers import Worker

WORLD, GATEWAY = "world", "gateway"
ENTRIES = {WORLD: "lanelife.server.world_process.process:run", GATEWAY: "lanelife.server.gateway.process:run"}
RELAY_ENTRIES = ENTRIES | {WORLD: "lanelife.server.relay.process:run"}
GATEWAY_NICENESS = 3  # where the two share a core, the tick goes first
CHECK_SECONDS = 0.25
# How long a loop may stand still. One that is busy outside any mod may be building a large map.
STUCK_SECONDS, BUSY_SECONDS = 5.0, 60.0
BUSY_SHARE = 0.05  # of a core


class Child:
    """The world process or the gateway, as the supervisor sees it."""

    def __init__(self, name: str, entry: str) -> None:
        self.name, self.entry, self.heartbeat = name, entry, Heartbeat()
        self.worker = Worker(entry, self.heartbeat, niceness=GATEWAY_NICENESS * (name == GATEWAY))
        self.is_ready = False
        self.figures: dict[str, Any] = {}
        self.still_seconds = 0.0
        self._count, self._cpu_before = 0, 0.0
        self._checked = time.perf_counter()

    def is_hung(self, *, is_stopping: bool) -> bool:
        """Whether its loop has stood still for too long. Call it often.

        It counts its own checks, so that a suspended machine is not taken for a hung child.
        """
        if (now := time.perf_counter()) - self._checked >= CHECK_SECONDS:
            self._checked, count = now, self.heartbeat.count
            if count != self._count or not self.is_ready:
                self._count, self.still_seconds = count, 0.0
            else:
                self._cpu_before = self._cpu_before if self.still_seconds else self._cpu_seconds()
                self.still_seconds += CHECK_SECONDS
        if self.still_seconds < STUCK_SECONDS:
            return False
        is_busy = is_stopping or self._cpu_seconds() - self._cpu_before > BUSY_SHARE * self.still_seconds
        return bool(self.heartbeat.handler) or not is_busy or self.still_seconds >= BUSY_SECONDS

    def _cpu_seconds(self) -> float:
        import psutil

        with suppress(psutil.Error):
            return sum(psutil.Process(self.worker.pid).cpu_times()[:2])
        return 0.0


@contextmanager
def started_children(entries: dict[str, str]) -> Iterator[dict[str, Child]]:
    """Starts children, which wait for their settings. At the end it kills those in the dict."""
    children: dict[str, Child] = {}
    try:
        for name, entry in entries.items():
            children[name] = Child(name, entry)
        yield children
    finally:
        while children:
            children.popitem()[1].worker.kill()
