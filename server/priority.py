"""Keeps the server's other threads out of the tick's way. Only Linux schedules threads one by one."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import zmq

SPARE_TIME_NICENESS, SOCKETS_NICENESS = 10, 6


@contextmanager
def not_interrupting() -> Iterator[None]:
    """The calling thread, and any that it starts in the block, wait for a core when they wake."""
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


def use_spare_time(niceness: int = SPARE_TIME_NICENESS) -> None:
    """For the rest of the calling thread's life."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(niceness)


def start_patiently(context: zmq.SyncContext) -> None:
    """Starts a context's I/O thread so that a beat's sends do not hand it the loop's core.

    The first socket starts it, and it inherits the priority of the thread that makes that socket.
    """

    def start() -> None:
        use_spare_time(SOCKETS_NICENESS)
        with not_interrupting():
            context.socket(zmq.PAIR).close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(start).result()
