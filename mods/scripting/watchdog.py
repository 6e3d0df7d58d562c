"""Breaks into a script that would never return."""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

LOOKS = 6  # within the time allowed


class Hung(BaseException):
    """Not an Exception, so that a script's own `except Exception` cannot swallow it."""

    def __str__(self) -> str:
        return "interrupted, as it did not return"


class Watchdog:
    """Its thread runs only while handlers are being called, so an idle or dropped runner leaves none."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._calls = 0
        self._caller: int | None = None
        self._watching = False

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            self._calls += 1
            self._caller = threading.get_ident()
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, name="mod watchdog", daemon=True).start()
        try:
            return function(*arguments)
        finally:
            with self._lock:
                self._caller = None

    def _watch(self) -> None:
        seen, looks = 0, 0
        while True:
            time.sleep(self._seconds / LOOKS)
            with self._lock:
                if self._caller is None and self._calls == seen:
                    self._watching = False
                    return
                same_call = self._caller is not None and self._calls == seen
                seen, looks = self._calls, looks + 1 if same_call else 0
                if self._caller is not None and looks >= LOOKS and not _compiling(self._caller):
                    looks = 0
                    thread = ctypes.c_ulong(self._caller)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Hung))


def _compiling(thread: int) -> bool:
    """A first query of the world may compile it, which is not the script's fault."""
    stack = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_globals.get("__name__", "").startswith("numba.") for frame, _ in stack)
