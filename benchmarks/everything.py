"""Measures the tables of docs/performance.md, and draws its plot. Give it the whole machine.

uv run --group benchmark python benchmarks/everything.py [--long] [--out FOLDER]

It takes about 25 minutes. `--long` adds the audits, the lab, the hardships and a 30-minute soak.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from plot import draw

HERE = Path(__file__).parent
PARTS = (
    "traffic",
    "capacity",
    "load crowd sizing sizing-curve one-spot websocket thousand spectators relays resting",
    "libraries",
    "streaming",
    "parking",
    "answers",
    "smoothness",
    "games",
    "orders",
    "calls",
    "command_line",
    "mods",
    "maps first-tick",
    "maps start-up",
    "maps tile",
    "edits library",
    "edits live",
    "viewer",
    "scenery",
    "web",
)
LONG_PARTS = (
    "load soak",
    "operating",
    "audit",
    "city",
    "chases",
    *(f"audit --dense --seed {seed}" for seed in range(3)),
    "trips",
    "locks",
    "maps every-file",
    "maps borders",
    "edits crossing",
    "lab",
)
VIRTUAL_SCREEN = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x720x24")


def run(part: str, out: Path) -> bool:
    """Shows a part's figures as they come, and keeps them in a file."""
    script, *arguments = part.split()
    print(f"== {part}", flush=True)
    screen = VIRTUAL_SCREEN if script in ("viewer", "scenery") else ()
    command = [*screen, sys.executable, HERE / f"{script}.py", *arguments]
    with (
        (out / f"{'-'.join(part.split()[:2])}.txt").open("w") as kept,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
    ):
        for line in process.stdout or ():
            print(line, end="", flush=True)
            kept.write(line)
    return process.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--out", type=Path, default=HERE / "results")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    failed = [part for part in PARTS + LONG_PARTS * arguments.long if not run(part, arguments.out)]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    draw(arguments.out)


if __name__ == "__main__":
    main()
