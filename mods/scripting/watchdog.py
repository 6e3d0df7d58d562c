"""Runs a mod's code so that it can neither end the process, nor hold it, nor swallow Ctrl-C."""

import _signal  # type: ignore[import-not-found]  # `signal` adds 15 us a step, for its enums
import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")
OnCall = Callable[[str | None], None]
SignalHandler = Callable[[int, FrameType | None], Any]

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
CHECKS_PER_LIMIT = 6
MAX_CHECK_SECONDS = 0.5
EXIT_GRACE_SECONDS = 2.0  # for code to return, once it is interrupted and the process is told to stop
SIGNAL_EXIT_BASE = 128  # as shells report a death by a signal


class Hung(BaseException):
    """Interrupts code that has run too long. It is no Exception, so `except Exception` lets it through."""

    def __str__(self) -> str:
        return "interrupted, as it did not return"


class ScriptError(Exception):
    """Wraps whatever a mod's code raised, be it KeyboardInterrupt or SystemExit."""

    def __init__(self, error: BaseException) -> None:
        self.error = error
        try:
            super().__init__(error.msg if isinstance(error, SyntaxError) else str(error))
        except BaseException:  # `__str__` is the mod's code too
            super().__init__("")


class Watchdog:
    """Calls a mod's code under a time limit. Use it as a context manager around one or more calls.

    A thread watches only while calls are being made, so an idle or dropped runner leaves none. From the first
    call to the end of the block, the process's handlers of SIGINT and SIGTERM are wrapped: that is how a
    user's Ctrl-C is told from a script's `raise KeyboardInterrupt`, and seen even if the script catches it.
    """

    def __init__(self, seconds: float, report: Callable[[str], None], on_call: OnCall | None = None) -> None:
        self._limit, self._report, self._on_call = seconds, report, on_call
        self._lock = threading.Lock()
        self._watching = False
        self._host_handlers: dict[int, SignalHandler] | None = None
        self._calls = 0
        # Of the call that is running:
        self._name = ""
        self._thread: int | None = None
        self._hung = False
        self._received: int | None = None
        self._interrupt: BaseException | None = None  # what the host's signal handler raised

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *_: object) -> None:
        handlers, self._host_handlers = self._host_handlers, None
        for number, handler in (handlers or {}).items():
            _signal.signal(number, handler)

    def run(self, name: str, function: Callable[..., T], *arguments: Any) -> T:
        """Returns the function's result, or raises ScriptError. A real interrupt is raised as it is."""
        if self._host_handlers is None:
            self._wrap_signal_handlers()
        try:
            try:
                self._begin(name)
                result = _call(function, arguments)
            finally:
                self._end()
        except Hung as error:  # it came just as the call was ending
            self._end()
            raise ScriptError(error) from None
        finally:
            if self._interrupt is not None:
                interrupt, self._interrupt = self._interrupt, None
                raise interrupt from None
        if self._hung:  # the code caught it
            raise ScriptError(Hung())
        return result

    @property
    def hung(self) -> bool:
        """Whether the last call had to be interrupted."""
        return self._hung

    def _begin(self, name: str) -> None:
        with self._lock:
            self._calls += 1
            self._name, self._thread, self._hung, self._received = name, threading.get_ident(), False, None
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, name="mod watchdog", daemon=True).start()
        if self._on_call:
            self._on_call(name)

    def _end(self) -> None:
        with self._lock:
            self._thread = None
        if self._on_call:
            self._on_call(None)

    def _wrap_signal_handlers(self) -> None:
        self._host_handlers = {}
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in STOP_SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    self._host_handlers[number] = handler
                    _signal.signal(number, self._noting(handler))

    def _noting(self, handler: SignalHandler) -> SignalHandler:
        def note(number: int, frame: FrameType | None) -> None:
            if self._thread is None:
                handler(number, frame)
                return
            self._received = number
            try:
                handler(number, frame)
            except BaseException as error:
                self._interrupt = error
                raise

        return note

    def _watch(self) -> None:
        """Interrupts a call that runs too long.

        It counts its own checks and not the clock, so that a suspended process is not taken for hung.
        """
        period = min(self._limit / CHECKS_PER_LIMIT, MAX_CHECK_SECONDS)
        call, running, stopping = 0, 0.0, 0.0
        while True:
            time.sleep(period)
            with self._lock:
                if self._calls != call:
                    call, running, stopping = self._calls, 0.0, 0.0
                elif self._thread is None:
                    self._watching = False
                    return
                elif _is_compiling(self._thread):
                    running = 0.0
                    if self._on_call:
                        self._on_call(self._name)
                else:
                    running += period
                    if self._received is not None and (self._hung or self._interrupt is not None):
                        stopping += period
                        if stopping >= EXIT_GRACE_SECONDS:
                            self._report(f"{self._name} does not return, so the process ends here")
                            os._exit(SIGNAL_EXIT_BASE + self._received)
                    if running >= self._limit:
                        running = 0.0
                        self._break_in(self._thread)

    def _break_in(self, thread: int) -> None:
        if self._hung:
            self._report(f"{self._name} was interrupted, and still does not return")
        self._hung = True
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Hung))


def _call(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    try:
        return function(*arguments)
    except BaseException as error:
        raise ScriptError(error) from None


def _is_compiling(thread: int) -> bool:
    """Whether a call is waiting for Numba, as a first query of the world may. That is not its fault."""
    stack = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_globals.get("__name__", "").startswith("numba.core.") for frame, _ in stack)
