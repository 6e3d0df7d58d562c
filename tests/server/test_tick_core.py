"""A busy loop is left a core, and a calm one is not."""

import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from lanelife.server.monitoring import tick_core
from support.serving import until

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


@pytest.fixture
def loop_and_other(monkeypatch):
    # Any work counts as busy, so that it makes no difference what else the machine does.
    for name, value in {"BUSY_SHARE": 0.01, "CALM_SHARE": 0.01, "LOOK_SECONDS": 0.2}.items():
        monkeypatch.setattr(tick_core, name, value)
    with ExitStack() as stack:
        processes = []
        for code in ("while True: pass", "input()"):
            child = stack.enter_context(subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE))
            stack.callback(child.kill)
            processes.append(psutil.Process(child.pid))
        yield processes


@pytest.mark.parametrize("ending", ["calm", "death"])
def test_others_keep_off_one_core_until_the_loop_is_calm_or_gone(loop_and_other, ending):
    (loop, other), cores = loop_and_other, os.sched_getaffinity(0)
    core = tick_core.TickCore(loop.pid, lambda: loop_and_other)
    until(lambda: core.look() or len(other.cpu_affinity()) == len(cores) - 1)
    assert set(loop.cpu_affinity()) == cores
    if ending == "calm":
        loop.suspend()
        until(lambda: core.look() or set(other.cpu_affinity()) == cores)
    else:
        loop.kill()
        core.release()
        assert set(other.cpu_affinity()) == cores
