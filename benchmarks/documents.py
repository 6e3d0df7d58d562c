"""CPU time to write, read and validate a large network document: `python benchmarks/documents.py [WAYS]`."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.documents.network_io import dump_network, read_network
from lanelife.server.validation import validate

WAYS = 150_000
POINTS = 8  # to a way, about as in a city's map


def city(count: int) -> Network:
    random = np.random.default_rng(1)
    lines = random.uniform(-2e4, 2e4, (count, 1, 2)) + random.uniform(-40, 40, (count, POINTS, 2)).cumsum(
        axis=1
    )
    ways = (
        Way("road", points, f"w{index}", "residential", f"Street {index}", lanes=2, speed=13.9)
        for index, points in enumerate(lines.round(2))
    )
    return Network(tuple(ways))


def timed(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(count: int, path: Path) -> str:
    network = city(count)
    write = timed(lambda: path.write_bytes(dump_network(network)))
    read, check = timed(lambda: read_network(path)), timed(lambda: validate(path))
    size = path.stat().st_size / 1e6
    return f"{count:,} ways, {size:.1f} MB: write {write:.2f} s, read {read:.2f} s, validate {check:.2f} s"


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else WAYS
    with tempfile.TemporaryDirectory() as folder:
        for count in (most // 10, most):
            print(measure(count, Path(folder) / "city.json"))
