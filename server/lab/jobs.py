"""Experiments on a fork of a live world. Each runs in a process of its own, which yields to the server's.

That process reads one pickle from its parent on standard input, and writes lines of JSON to it.
"""

import json
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import trio

from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from lanelife.server.lab.options import Comparison, Search


class Job:
    def __init__(self, number: int, world: World, wanted: Comparison | Search) -> None:
        self._order: Any = (world.setup, wanted, world.keyframe())
        self._scope = trio.CancelScope()
        self.status: dict[str, Any] = {
            "job": number,
            "kind": "ab" if isinstance(wanted, Comparison) else "optimize",
            "state": "running",
            "step": "starting",
            "done": 0,
            "total": 1,
            "notices": [],
            "error": None,
            "result": None,
        }

    @property
    def is_running(self) -> bool:
        return self.status["state"] == "running"

    async def run(self) -> None:
        try:
            with self._scope:
                async with trio.open_nursery() as nursery:
                    await self._converse(await nursery.start(_start_process))
        finally:
            if self.is_running:
                self.status |= {"state": "failed", "error": "the experiment's process ended unexpectedly"}

    async def _converse(self, process: Any) -> None:
        order, self._order = await trio.to_thread.run_sync(pickle.dumps, self._order), None
        with suppress(trio.BrokenResourceError):
            await process.stdin.send_all(order)
        unread = b""
        async for data in process.stdout:
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                self.status |= json.loads(line)

    def cancel(self) -> None:
        if self.is_running:
            self.status["state"] = "cancelled"
            self._scope.cancel()


_start_process = partial(
    trio.run_process,
    [sys.executable, "-m", "lanelife.server.lab.forked"],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    check=False,
)


class Jobs:
    """One at a time. The latest is kept, with its result."""

    def __init__(self) -> None:
        self.latest: Job | None = None

    def add(self, world: World, wanted: Comparison | Search) -> Job:
        if self.latest and self.latest.is_running:
            raise InputError("an experiment is running already: wait for it, or send lab.cancel")
        self.latest = Job(self.latest.status["job"] + 1 if self.latest else 1, world, wanted)
        return self.latest
