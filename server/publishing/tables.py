"""The arrays that track publishing keeps for each agent."""

from pathlib import Path

import numpy as np

from lanelife.clients.protocol import records, tracks
from lanelife.kernel import views
from lanelife.kernel.jit import Compiler, Table, Tables
from lanelife.kernel.lowlevel import KERNEL_SOURCES
from lanelife.server.link import frames

compiler = Compiler(
    Path(__file__).parent,
    *(str(module.__file__) for module in (records, tracks, views, frames)),
    *KERNEL_SOURCES,
)

# How an agent stood when its pose was last worked out, in one cache line. See pose_checks.py.
CHECK = np.dtype(
    [
        ("id", "i8"),
        ("odometer", "f8"),
        ("refresh_tick", "u4"),  # its low bits
        ("lead", "i4"),  # the slot whose odometer moves it: its own, or its tractor's
        ("tracked", "f4"),  # how far along its track it should have been
        ("reach", "f4"),  # metres of its lane that have been compared with the track
        # How far it was ahead of its track and to the side, and the most that those grow by in a metre.
        *((name, "f4") for name in ("along", "across", "along_growth", "across_growth")),
        ("knee", "f4"),  # metres before `across` starts to grow
        ("shift", "f4"),
        ("signs", "i4"),
        ("rounding", "f4"),  # metres that its track has been moved by, in being timed anew
    ]
)

PATH_POINT = np.dtype([(name, "f8") for name in ("x", "y", "z", "dx", "dz", "metres")])
PUBLICATION = np.dtype([(name, "i8") for name in ("tick", "tick_rate", "body_layer", "refresh_tick")])
# Where a range of slots writes its next row of each kind. Each starts at the range's first slot.
CURSOR = np.dtype(
    {"names": ["removals", "arrivals", "updates"], "formats": ["i8"] * 3, "itemsize": 128}
)  # threads share no cache line

BY_SLOT = ("occupied", "occupants", "published", "checks", "removals", "arrivals", "updated", "updates")


class TrackTables(Tables):
    now = Table(PUBLICATION, single=True)
    # By slot: what every gateway has been told.
    occupied = Table("?")
    occupants = Table(frames.ARRIVAL)
    published = Table(records.TRACK)
    checks = Table(CHECK)
    # The next frame's rows.
    removals = Table("i4")
    arrivals = Table(frames.ARRIVAL)
    updated = Table("i4")
    updates = Table(frames.UPDATE)
