"""Sharing work that releases the GIL with whichever cores are free."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 4  # beyond this the memory is the limit
LEAST_PARTS_EACH = 2

_THREADS = min(os.cpu_count() or 1, MOST_THREADS)
_helpers = ThreadPoolExecutor(_THREADS, "publish")


def share_out(work: Callable[[int], None], parts: Sequence[int]) -> None:
    """Each thread takes the next part, so the caller does them all if no other gets a core in time."""
    left = iter(parts)

    def take_parts() -> None:
        for part in left:
            work(part)

    helping = [_helpers.submit(take_parts) for _ in range(min(_THREADS, len(parts) // LEAST_PARTS_EACH) - 1)]
    take_parts()
    for each in helping:
        if not each.cancel():
            each.result()
