"""The unit that costs are given in, so that they can be compared across machines."""

import subprocess
import sys
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"


def yard_ns() -> float:
    """CPU nanoseconds for one bare car-following update on this machine."""
    tool = SHARED / "tools" / "yardstick.py"
    return float(subprocess.run([sys.executable, tool], capture_output=True, text=True, check=True).stdout)
