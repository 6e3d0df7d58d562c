"""Slow work beside the tick loop.

A beat lets go of the GIL hundreds of times, and must win it back each time from any thread that runs
Python. That makes it several times longer. So such a thread stands still during a beat.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import trio

from lanelife.kernel.documents.files import collector_paused
from lanelife.server.priority import use_spare_time

LEAST_TURN_SECONDS = 0.003  # so that the work goes on even when there is no rest between beats
LONGEST_WAIT_SECONDS = 0.05  # the thread may hold a lock that the beat needs

Result = TypeVar("Result")

_resting = threading.Event()  # one for the process, as the GIL is
_resting.set()


@contextmanager
def beating() -> Iterator[None]:
    _resting.clear()
    try:
        yield
    finally:
        _resting.set()


@contextmanager
def between_beats() -> Iterator[None]:
    """The calling thread waits at its next call whenever a beat is under way."""
    turn_ends, is_resting, profiler = 0.0, _resting.is_set, sys.getprofile()

    def give_way(*_: object) -> None:
        nonlocal turn_ends
        if not is_resting() and time.monotonic() > turn_ends:
            _resting.wait(LONGEST_WAIT_SECONDS)
            turn_ends = time.monotonic() + LEAST_TURN_SECONDS

    sys.setprofile(give_way)
    try:
        yield
    finally:
        sys.setprofile(profiler)


async def in_spare_time(work: Callable[..., Result], *arguments: Any) -> Result:
    """In a thread of its own, since a thread cannot get its priority back."""

    def politely() -> Result:
        with between_beats(), collector_paused():
            return work(*arguments)

    def in_new_thread() -> Result:
        with ThreadPoolExecutor(1, "spare time", initializer=use_spare_time) as thread:
            return thread.submit(politely).result()

    return await trio.to_thread.run_sync(in_new_thread)
