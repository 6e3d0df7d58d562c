"""Measures each command of the program from start to end, on a small world and on a city.

uv run python benchmarks/command_line.py [town portland]
"""

import os
import tempfile
from functools import partial
from pathlib import Path

from inputs import CITIES, bundled
from measuring import LANELIFE, Figures, measured, run_named

from lanelife.server.hosting.spawn import server_process

WORLDS = {"town": bundled("town"), "portland": CITIES["portland"]}


def seconds(*line: object, env: dict[str, str] | None = None) -> list[float]:
    """Seconds by the clock and of CPU."""
    figures = measured(*LANELIFE, *line, env=env)
    return [figures["seconds"], figures["cpu_seconds"]]


def measure(world: Path) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save, minute = folder / "run.lanelife", ("run", world, "--seconds", 60, "--bots", 4)
        seconds(*minute)  # which compiles
        lines = {
            "--help": ("--help",),
            "validate": ("validate", world),
            "run, one tick": ("run", world, "--ticks", 1),
            "run, a minute": minute,
            "with a trace": (*minute, "--trace", folder / "trace.csv"),
            "with a save": (*minute, "--save", save),
            "replay --verify": ("replay", save, "--verify"),
            "mod new": ("mod", "new", folder / "cabs"),
            "mod check": ("mod", "check", folder / "cabs"),
        }
        found = {name: seconds(*line) for name, line in lines.items()}
        with server_process(world) as server:
            env = os.environ | {"LANELIFE_INVITE": str(server.invite)}
            found["ctl status"] = seconds("ctl", "status", env=env)
    return found


if __name__ == "__main__":
    run_named({name: partial(measure, world) for name, world in WORLDS.items()})
