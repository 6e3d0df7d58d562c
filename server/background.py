"""Work beside a loop, inside its process: tasks, and threads for what is slow.

A thread is for data that is too large to copy to another process, such as a city's lane graph. That work is
NumPy, compiled code, zlib and SQLite, which all release the GIL.
"""

import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import trio

from lanelife.server.monitoring.logs import log_fault

NICENESS = 10
# How long a loop waits to get the GIL back from such a thread. Python's 5 ms would make ticks late.
SWITCH_SECONDS = 0.0001

Result = TypeVar("Result")
Start = Callable[..., None]
"""Starts an async function, with its arguments, beside a loop."""


def background_thread(name: str) -> ThreadPoolExecutor:
    """One thread that runs calls in order, and gives way to the loop for a core."""
    return ThreadPoolExecutor(1, name, initializer=_give_way)


async def in_background(work: Callable[..., Result], *arguments: Any, abandon: bool = False) -> Result:
    """Runs one call in a new background thread, since a thread cannot get its priority back.

    A cancelled task waits for the call, unless it may `abandon` it.
    """

    def in_new_thread() -> Result:
        with background_thread("background") as thread:
            return thread.submit(work, *arguments).result()

    return await trio.to_thread.run_sync(in_new_thread, abandon_on_cancel=abandon)


def starter(nursery: trio.Nursery) -> Start:
    """Gives a function that runs a task beside a loop.

    A fault in the task is logged, and the loop goes on.
    """

    async def guarded(task: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        try:
            await task(*arguments)
        except Exception:
            log_fault("task failed")

    return lambda task, *arguments: nursery.start_soon(guarded, task, *arguments)


@contextmanager
def not_interrupting() -> Iterator[None]:
    """Makes the calling thread, and any that it starts in the block, wait for a core when they wake.

    Linux would run a thread that the world wakes on the world's own core, in the middle of its tick.
    """
    patient = False
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            patient = True
    try:
        yield
    finally:
        if sys.platform == "linux" and patient:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere, niceness belongs to the whole process
        with suppress(OSError):
            os.nice(NICENESS)
