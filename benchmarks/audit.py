"""Runs `lanelife run --trace` on scenes and maps, and counts the faults in each with the outside audit.

uv run python benchmarks/audit.py [--dense] [--bodies] [--seconds S] [--seed S] [NAME...]
"""

import argparse
import tempfile
from pathlib import Path

from inputs import MAPS
from measuring import LANELIFE, audited, output_of

WHOLE_MAPS = ("*.osm*", "*.geojson", "*.pmtiles")  # `maps.py borders` audits the loose tiles
SMALLEST = ("helsinki", "scottsdale", "manchester")
SATURATED = '{"car": {"perLaneKm": 30, "max": 600}}'
FAULTS = (
    "overlaps",
    "jumps",
    "reversals",
    "hard_brakes",
    "long_stands",
    "appeared_in_sight",
    "vanished_in_sight",
)


def audit(world: Path, *options: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.csv"
        result = output_of(*LANELIFE, "run", world, "--trace", trace, "--json", *options)
        found = audited(trace)
    faults = {name: found[name] for name in FAULTS if found[name]}
    figures = f"{found['agent_hours']:.0f} agent-hours, cars at {found['mean_car_speed']} m/s"
    figures += f", {found['car_hours']} car-hours, the longest stand {found['longest_car_stand']} s"
    figures += f", {result['removed']['stuck']} stuck"
    return f"{found['agents']}, {figures}, faults {faults} {found['examples']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scenes, or the starts of maps' names")
    parser.add_argument("--bodies", action="store_true")
    parser.add_argument("--dense", action="store_true", help="two bots, in 30 cars a lane-km")
    parser.add_argument("--seconds", default="600")
    parser.add_argument("--seed", default="0")
    arguments = parser.parse_args()
    maps = sorted(file for kind in WHOLE_MAPS for file in MAPS.glob(kind))
    for name in arguments.names or [file.name for file in maps]:
        options = ["--seconds", arguments.seconds, "--seed", arguments.seed]
        world = Path(name) if Path(name).exists() else next(iter(sorted(MAPS.glob(f"{name}*"))))
        if world.suffix != ".json":
            options += [
                "--bots",
                2 if arguments.dense or world.name.startswith(SMALLEST) else 8,
                *["--bodies"] * arguments.bodies,
            ]
        options += ["--policy", SATURATED] * arguments.dense
        print(f"{world.name}: {audit(world, *options)}", flush=True)


if __name__ == "__main__":
    main()
