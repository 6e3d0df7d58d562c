"""What the benchmarks share: their maps, their policy, and a unit of cost that holds across machines."""

import subprocess
import sys
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
DENSE = {"car": {"perLaneKm": 20, "max": 300}}


def yard_ns() -> float:
    """CPU nanoseconds for one bare car-following update on this machine."""
    tool = SHARED / "tools" / "yardstick.py"
    return float(subprocess.run([sys.executable, tool], capture_output=True, text=True, check=True).stdout)
