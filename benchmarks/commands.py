"""Runs a command as a user would, and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

LANELIFE = [sys.executable, "-m", "lanelife.server.cli"]


def measured(*command: object, reads: bool = False, env: dict[str, str] | None = None) -> dict[str, Any]:
    """Its times and memory; and if it `reads`, the JSON that the command printed."""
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
