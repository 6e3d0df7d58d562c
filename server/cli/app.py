"""The entry point. Every child process imports this module again, so it imports nothing slow at the top."""

import atexit
import gc
import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext


def main() -> None:
    from lanelife.kernel.errors import InputError
    from lanelife.server.cli.signals import repeat_lost_interrupts
    from lanelife.server.workers import OBJECTS_PER_COLLECTION

    # Or else a child process would import from the working folder, which may be a stranger's.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Nothing multiplies large matrices, and NumPy would start a spinning thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    repeat_lost_interrupts()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # saves searching them all once more, on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _head_start(sys.argv[1:]) as launch:
            from lanelife.server.cli.commands import app

            app(obj=launch)
    except InputError as error:
        sys.exit(f"lanelife: {error}")


def _head_start(arguments: list[str]) -> AbstractContextManager[object]:
    """Launches a server's world process before the flags are read, as that takes a sixth of the start."""
    if arguments[:1] != ["serve"] or {"-h", "--help"} & set(arguments):
        return nullcontext()
    from lanelife.server.cli.launching import UNTIL_STDIN_CLOSES, launched

    return launched(is_owned=UNTIL_STDIN_CLOSES in arguments)
