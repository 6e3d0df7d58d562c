"""Child processes: the one way in which Lanelife starts, watches and stops them.

A child ignores Ctrl-C and Ctrl-Break, which a terminal sends to the whole group. It ends when its parent
does, however that ends.
"""

import ctypes
import gc
import multiprocessing.connection
import multiprocessing.resource_tracker
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from lanelife.kernel.errors import InputError

# Importing and compiling make millions of objects that all live on. Python's 700 would search them often.
OBJECTS_PER_COLLECTION = 50_000
KEYBOARD_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGBREAK") if hasattr(signal, name)]
_PR_SET_PDEATHSIG = 1

spawning = multiprocessing.get_context("spawn")


class Failed:
    """A child's last message, when it ends on a user's mistake."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Worker:
    """A child process that runs `entry(parent, *arguments)`, where `parent` is its end of a pipe.

    `entry` is named as "module:function", so that the parent need not import what the child does. Large
    values go quicker through `send` than as arguments, which the start waits for.
    """

    def __init__(self, entry: str, *arguments: Any, niceness: int = 0) -> None:
        self.pipe, theirs = spawning.Pipe()
        tied = threading.current_thread() is threading.main_thread()
        self._process = spawning.Process(target=_run, args=(entry, theirs, arguments, niceness, tied))
        with _interrupts_blocked():
            self._process.start()
        theirs.close()

    @property
    def pid(self) -> int:
        assert self._process.pid is not None
        return self._process.pid

    def send(self, message: Any) -> None:
        """Does nothing if the child has ended, which `receive` tells."""
        with suppress(OSError):
            self.pipe.send(message)

    def receive(self) -> Any:
        """Waits for the child's next message. It is None once the child has ended."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return None

    def kill(self, grace: float = 0.0) -> int | None:
        """Ends the child if it still runs after `grace` seconds, and returns its exit status."""
        self._process.join(grace)
        self._process.kill()
        self._process.join()
        return self._process.exitcode


class Pool(ProcessPoolExecutor):
    """Child processes that share out calls. `start(*arguments)` runs first in each."""

    def __init__(
        self, size: int, start: Callable[..., None] | None = None, *arguments: Any, niceness: int = 0
    ) -> None:
        theirs, self._lifeline = spawning.Pipe(duplex=False)
        super().__init__(size, spawning, _join_pool, (theirs, niceness, start, arguments))

    def close(self) -> None:
        """Ends the children without waiting for their calls."""
        self._lifeline.close()
        self.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Holds Ctrl-C back from a child that starts in the block, until it has come far enough to ignore it."""
    if sys.platform == "win32":
        yield
        return
    multiprocessing.resource_tracker.ensure_running()  # starting it would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run(entry: str, parent: Any, arguments: tuple[Any, ...], niceness: int, tied: bool) -> None:
    if tied and sys.platform == "linux":
        # This also ends a child whose threads cannot run. It follows the thread that started the child.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _become_child(getattr(multiprocessing.parent_process(), "sentinel", None), niceness)
    gc.disable()  # all that the imports make lives on
    work = pkgutil.resolve_name(entry)
    gc.freeze()
    gc.enable()
    try:
        work(parent, *arguments)
    except InputError as error:
        parent.send(Failed(str(error)))


def _join_pool(
    lifeline: Any, niceness: int, start: Callable[..., None] | None, arguments: tuple[Any, ...]
) -> None:
    _become_child(lifeline, niceness)
    if start is not None:
        start(*arguments)


def _become_child(lifeline: Any, niceness: int) -> None:
    def end_with_parent() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    for number in KEYBOARD_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=end_with_parent, name="lifeline", daemon=True).start()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
