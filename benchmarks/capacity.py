"""Measures the cars an hour that roads and junctions of many shapes carry, at three tick rates.

uv run python benchmarks/capacity.py [NAME...]
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from measuring import run_named

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.capacity import cars_an_hour, junction, motorway, queued_world, roundabout

CASES = {
    **{f"motorway-{lanes}-{speed}": motorway(lanes, lanes, speed) for lanes in (1, 3) for speed in (20, 36)},
    **{
        f"lane-drop-{lanes}-{speed}": motorway(lanes, lanes - 1, speed)
        for lanes in (2, 4)
        for speed in (17, 36)
    },
    **{f"roundabout-1-r{radius}": roundabout(radius) for radius in (10, 14, 30, 50, 100)},
    **{f"roundabout-2-r{radius}": roundabout(radius, 2, side="left") for radius in (20, 35, 60)},
    **{f"roundabout-3-r{radius}": roundabout(radius, 3) for radius in (35, 50)},
    **{
        f"roundabout-{lanes}-arms{arms}": roundabout(20 + 10 * lanes, lanes, arms)
        for lanes in (1, 2)
        for arms in (3, 5, 6)
    },
    **{
        f"{control}-{lanes}-arms{arms}": junction(control, lanes, arms, "left")
        for control in ("stop", "light")
        for lanes, arms in ((1, 3), (1, 4), (1, 5), (1, 6), (2, 3), (2, 4), (2, 6), (3, 4))
    },
}


def capacities(case: Any) -> dict[str, int]:
    return {f"{rate} Hz": cars_an_hour(queued_world(*case, rate), 1800) for rate in (5, 10, 30)}


if __name__ == "__main__":
    run_named({name: partial(capacities, case) for name, case in CASES.items()})
