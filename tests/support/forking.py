"""Starts servers from a template process, which has done the imports that are most of a start's cost.

Each is still the whole program, in three processes of its own. A child that is restarted starts from nothing.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

is_wanted = False  # by the tests, and not by the benchmarks


@cache
def _template():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["support.template"])
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        multiprocessing.forkserver.ensure_running()
    return context


class _Forked:
    """What `command_process` needs of a Popen."""

    def __init__(self, command, stdin, stdout, stderr, env):
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb")
        streams = [
            Connection(each) for each in (their_input, their_output, os.dup(stderr.fileno() if stderr else 2))
        ]
        arguments = command[command.index("lanelife.server.cli") + 1 :]
        self._process = _template().Process(target=_run, args=(arguments, streams, env))
        self._process.start()
        for stream in streams:
            stream.close()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdin.close()
        self.stdout.close()
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("lanelife", timeout)
        return self.returncode


def _run(arguments, streams, environment):
    assert "support.template" in sys.modules, "it failed to import"
    from lanelife.server import workers
    from lanelife.server.cli.app import main

    def new_process(**options):
        is_safe = os.getpid() == supervisor and threading.active_count() == 1
        return (multiprocessing.context.ForkProcess if is_safe else spawned)(**options)

    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, closefd=False) for number in (1, 2))
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    supervisor, spawned, workers.spawning.Process = os.getpid(), workers.spawning.Process, new_process
    sys.argv[1:] = arguments
    main()


@contextmanager
def forked(manager, fresh=False):
    """Enters `server_process` or `command_process`. A `fresh` server starts just as a user's does."""

    with ExitStack() as cleanup:
        popen = _Forked if is_wanted and not fresh and sys.platform == "linux" else subprocess.Popen
        with patch("lanelife.server.hosting.spawn.subprocess", Popen=popen, PIPE=subprocess.PIPE):
            server = cleanup.enter_context(manager)
        yield server
