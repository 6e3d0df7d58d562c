"""Counts the life in ten minutes of each real town, and the faults that the outside audit finds in it.

uv run python benchmarks/city.py [helsinki karlsruhe ...]
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from audit import FAULTS
from inputs import MAPS
from measuring import LANELIFE, Figures, audited, output_of, run_in_scratch

TOWNS = (
    "bayreuth",
    "harrisburg",
    "helsinki",
    "karlsruhe",
    "manchester",
    "monaco",
    "portland",
    "porto",
    "taipei",
)


def _life(trace: Path) -> Figures:
    rows = pd.read_csv(trace, usecols=["id", "class", "type", "state"], dtype="category").drop_duplicates()

    def ids(column: str, value: str) -> set[str]:
        return set(rows["id"][rows[column] == value])

    parked = ids("class", "parked")
    return {
        "parked": len(parked),
        "pulled_in_or_out": len(parked & ids("class", "car")),
        "backed_in": len(parked & ids("state", "parking")),
        "at_doors": len(ids("state", "door")),
        "got_on_or_off": len(ids("state", "board")),
        "trailers": len(ids("type", "base.trailer")),
    }


def town(name: str, scratch: Path) -> Iterator[Figures]:
    source, network, trace = next(MAPS.glob(f"{name}*.osm*")), scratch / "network.json", scratch / "trace.csv"
    output_of(*LANELIFE, "bake", source, "--out", network, "--json")
    result = output_of(*LANELIFE, "run", source, "--seconds", 600, "--bots", 4, "--trace", trace, "--json")
    found = audited(trace, network)
    yield {"map": name, **_life(trace), "boarded": result["removed"]["board"]} | {
        "longest_car_stand": found["longest_car_stand"],
        "faults": {fault: found["examples"][fault] for fault in FAULTS if found[fault]},
    }


if __name__ == "__main__":
    run_in_scratch({name: partial(town, name) for name in TOWNS})
