"""Handing freed memory back between the stages of a build."""

import ctypes
import sys

# glibc keeps the gaps that a stage's temporaries leave: 600 MB for a large city. Other allocators do not.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_memory() -> None:
    if _trim is not None:
        _trim(0)
