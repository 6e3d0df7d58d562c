"""How the benchmarks measure a call, a command or a trace, and print what they find. It needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from inputs import SHARED

LANELIFE = [sys.executable, "-m", "lanelife.server.cli"]

Figures = dict[str, Any]


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measured(*command: object, reads: bool = False, env: dict[str, str] | None = None) -> Figures:
    """Runs a command, and gives its times and memory; and if it `reads`, the JSON that it printed."""
    with tempfile.TemporaryFile() as printed:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=printed, stderr=subprocess.DEVNULL, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {command}")
        printed.seek(0)
        output = {"output": json.load(printed)} if reads else {}
    cpu = usage.ru_utime + usage.ru_stime
    return {
        "seconds": round(wall, 2),
        "cpu_seconds": round(cpu, 2),
        "peak_mb": usage.ru_maxrss >> 10,
    } | output


def output_of(*command: object) -> Any:
    """The JSON that a command prints."""
    return measured(*command, reads=True)["output"]


def audited(trace: Path, *network: Path) -> Figures:
    """The faults that the outside audit counts in a trace."""
    return output_of(sys.executable, SHARED / "tools" / "audit_trace.py", trace, *network)


@cache
def yard_ns() -> float:
    """CPU nanoseconds for one bare car-following update here: a unit of cost that holds across machines."""
    return output_of(sys.executable, SHARED / "tools" / "yardstick.py")


def run_named(parts: dict[str, Callable[[], object]]) -> None:
    """Runs the parts that the command line names, or all, and prints each name with its figures."""
    for name in sys.argv[1:] or parts:
        print(name, json.dumps(parts[name]()), flush=True)


def run_in_scratch(parts: dict[str, Callable[[Path], Iterable[object]]]) -> None:
    """Like `run_named`, for parts that need a temporary folder and yield their figures as they come."""
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for figures in parts[name](Path(scratch)):
                print(json.dumps(figures), flush=True)
