"""Handing freed memory back between the stages of a build."""

import ctypes
import sys

MANY_POINTS = 1_000_000  # with fewer, the next build is better off reusing the memory

# glibc keeps the gaps that a stage's temporaries leave: 600 MB for a large city. Other allocators do not.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_memory(points: int) -> None:
    if _trim is not None and points > MANY_POINTS:
        _trim(0)
