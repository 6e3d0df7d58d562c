"""Leaves a busy world's loop a core to itself.

Linux wakes a thread on its waker's core, so the gateway and the loop's helpers would interrupt the tick. The
loop itself is never pinned, so that Linux can still part two servers that share a core.
"""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

BUSY_SHARE, CALM_SHARE = 0.6, 0.4  # of a core, at which the others start and stop keeping off it
LOOK_SECONDS = 1.0


class TickCore:
    """Keeps the threads of some `others` off the core of a world process's main thread, while that is busy.

    It does nothing but on Linux.
    """

    def __init__(self, pid: int, others: Callable[[], Iterable[psutil.Process]]) -> None:
        self._pid, self._others, self._looked, self._spent = pid, others, 0.0, math.inf
        self._all_cores: set[int] = set()  # while one of them is reserved

    def look(self) -> None:
        """Follows the loop's load and its core. Call it at least once a second."""
        if sys.platform != "linux" or (seconds := time.monotonic() - self._looked) < LOOK_SECONDS:
            return
        self._looked += seconds
        with suppress(psutil.Error, OSError):  # it has ended
            world = psutil.Process(self._pid)
            spent = sum(each.user_time + each.system_time for each in world.threads() if each.id == self._pid)
            share, self._spent = (spent - self._spent) / seconds, spent
            if share < (CALM_SHARE if self._all_cores else BUSY_SHARE):
                self.release()
            elif len(cores := os.sched_getaffinity(self._pid)) > 1:
                self._all_cores = cores
                self._confine(cores - {world.cpu_num()})

    def release(self) -> None:
        if self._all_cores:
            self._confine(self._all_cores)
            self._all_cores = set()

    def _confine(self, cores: set[int]) -> None:
        for process in self._others():
            with suppress(psutil.Error, OSError):
                for thread in process.threads():
                    if sys.platform == "linux" and thread.id != self._pid:
                        os.sched_setaffinity(thread.id, cores)
