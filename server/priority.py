"""Keeps the server's other threads out of the tick's way. Only Linux schedules threads one by one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SPARE_TIME_NICENESS = 10


@contextmanager
def starting_patient_threads() -> Iterator[None]:
    """Threads that start in the block get their fair share, but do not interrupt another when they wake."""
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


def use_spare_time() -> None:
    """For the rest of the calling thread's life."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(SPARE_TIME_NICENESS)
