"""Saturates seeded random networks, and names those with an overlap, a jump or a lock.

uv run python benchmarks/locks.py [FIRST_SEED END_SEED]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.random_towns import random_town, saturate
from support.watcher import Watcher


def main(first: int = 0, end: int = 500) -> int:
    failed, cars = 0, 0
    for seed in range(first, end):
        world = random_town(seed)
        watcher = Watcher(world)
        locked = saturate(world, watcher)
        faults = {kind: found for kind, found in watcher.faults.items() if kind != "long_stand"}
        cars += len(watcher.cars)
        if locked or faults:
            failed += 1
            print(f"seed {seed}: {len(locked)} locked, {faults}", flush=True)
    print(f"{end - first} networks, {cars:,} cars, {failed} with a fault")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
