"""The process that runs one of a live server's experiments. See `jobs`."""

import json
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

NICENESS = 10


def _tell(**news: Any) -> None:
    print(json.dumps(news), flush=True)


@contextmanager
def _bar(text: str, total: float) -> Iterator[Callable[[float], None]]:
    done = 0

    def advance(amount: float) -> None:
        nonlocal done
        done += int(amount)
        _tell(done=done)

    _tell(step=text, done=0, total=max(total, 1))
    yield advance


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal's Ctrl-C is for the server
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    # Importing takes a second of processor time, so it comes after giving way.
    from lanelife.kernel.errors import InputError
    from lanelife.server.lab.experiments import Means, run_experiment

    setup, wanted, keyframe = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    notices: list[str] = []
    try:
        result = run_experiment(setup, wanted, Means(bar=_bar, notify=notices.append), keyframe)
    except InputError as error:
        _tell(state="failed", error=str(error))
    else:
        _tell(state="done", result=result, notices=notices)


if __name__ == "__main__":
    main()
