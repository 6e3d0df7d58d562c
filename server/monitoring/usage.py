"""The memory and processor time of a server, which is several processes."""

from collections.abc import Callable
from contextlib import suppress

import psutil

MEGABYTE = 1 << 20


class ProcessTree:
    """A process and all its descendants."""

    def __init__(self, pid: int | None = None) -> None:
        self._root = psutil.Process(pid)

    def megabytes(self) -> float:
        return round(self._total(lambda each: each.memory_info().rss) / MEGABYTE, 1)

    def cpu_seconds(self) -> float:
        """Their processor time, with that of the children that have ended where the system tells it."""
        return self._total(lambda each: sum(each.cpu_times()[:4]))

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in (self._root, *self._root.children(recursive=True)):
            with suppress(psutil.Error):  # it has just ended
                total += measure(process)
        return total
