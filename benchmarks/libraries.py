"""Measures the libraries for JavaScript and C# on Node and Mono, and `lanelife export`.

uv run python benchmarks/libraries.py [javascript csharp export]
"""

import base64
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from inputs import CITIES
from measuring import Figures, run_named

from lanelife.clients.protocol import records

HERE = Path(__file__).parent
AGENTS, SNAPSHOTS = 2000, 400
CORRECTED, REPLACED = 0.05, 0.002  # shares of the agents, in each snapshot


def steps() -> Iterator[dict[str, Any]]:
    """A stream of moving agents, in the form of the test vectors' steps."""
    yield {"now": 0, "text": json.dumps({"type": "welcome", "tick": 0, "tick_rate": 30})}
    dice, handles = np.random.default_rng(1), np.arange(AGENTS)
    for number in range(SNAPSHOTS):
        luck, tick = dice.random(AGENTS) * bool(number), number * 3 // 2
        enters = np.zeros((luck < REPLACED).sum(), records.ENTER)
        tracks = np.zeros((luck < CORRECTED).sum(), records.TRACK)
        enters["handle"], tracks["handle"] = handles[luck < REPLACED], handles[luck < CORRECTED]
        enters["id"], tracks["tick"] = handles[luck < REPLACED] + 1 + number * AGENTS, tick
        for name, most in {"x": 300, "z": 300, "heading": 32767, "speed": 300, "curvature": 900}.items():
            tracks[name] = dice.integers(-most, most, len(tracks))
        leaves = enters["handle"][: len(enters) * bool(number)]
        counts = len(leaves), len(enters), len(tracks), 0
        header = records.HEADER_STRUCT.pack(1, not number, 256, *counts, number + 1, tick)
        data = header + leaves.tobytes() + enters.tobytes() + tracks.tobytes()
        yield {"now": number / 20, "binary": base64.b64encode(data).decode()}


def replayed(*command: str | Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "steps.json").write_text(json.dumps(list(steps())))
        return json.loads(subprocess.check_output([*command, file]))


def csharp() -> Figures:
    sources = [HERE / "Libraries.cs", *(HERE.parent / "clients/csharp").glob("*.cs")]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "libraries.exe"
        subprocess.run(["mcs", "-optimize", "-r:System.Net.Http", f"-out:{program}", *sources], check=True)
        return replayed("mono", program)


def export() -> Figures:
    figures = {}
    worlds = {"town": HERE.parent / "configs/town.json"} | {it: CITIES[it] for it in ("helsinki", "portland")}
    for name, world in worlds.items():
        with tempfile.TemporaryDirectory() as folder:
            out, began = Path(folder) / "map.glb", time.monotonic()
            subprocess.run(
                [sys.executable, "-m", "lanelife.server.cli", "export", world, "--out", out], check=True
            )
            figures[name] = {
                "seconds": round(time.monotonic() - began, 1),
                "mb": round(out.stat().st_size / 1e6),
            }
    return figures


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "javascript": lambda: replayed("node", HERE / "libraries.js"),
    "csharp": csharp,
    "export": export,
}

if __name__ == "__main__":
    run_named(BENCHMARKS)
