"""Threads that share compiled work, such as a world's tick."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 64
USUAL_THREADS = min(os.cpu_count() or 1, 4)  # beyond this the memory is the limit


class Threads:
    """Calls some work, which releases the GIL, once for each of its parts, on up to `count` cores.

    Each thread takes the next part, so the caller does them all if no other gets a core in time. A thread is
    woken only for `parts_each` parts.
    """

    def __init__(self, count: int = USUAL_THREADS, parts_each: int = 2) -> None:
        self._parts_each = parts_each
        self._count, self._helpers = count, ThreadPoolExecutor(count, "helper")

    def __call__(self, work: Callable[[int], None], parts: int) -> None:
        left = iter(range(parts))

        def take_parts() -> None:
            for part in left:
                work(part)

        helping = [
            self._helpers.submit(take_parts) for _ in range(min(self._count, parts // self._parts_each) - 1)
        ]
        try:
            take_parts()
        finally:
            for each in helping:
                if not each.cancel():
                    each.result()
