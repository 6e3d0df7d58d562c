"""The lane graph's tables. Distances along a lane are called `s`, in metres from its start."""

from bisect import bisect_left
from typing import Any

import numpy as np

from lanelife.kernel.arrays import Array, ranges
from lanelife.kernel.graph.vectors import GRID
from lanelife.kernel.jit import decoded, fixed_point

ROAD, RAIL, PATH, WATER = range(4)
WAY_CLASSES = {"road": ROAD, "rail": RAIL, "path": PATH, "water": WATER}

STRAIGHT, NEAR_TURN, FAR_TURN, U_TURN = range(4)  # a near turn is towards the kerb
NO_CONTROL, LIGHT, STOP_SIGN, YIELD_SIGN = range(4)
STATION_KINDS = {"rail": 1, "bus": 2, "ferry": 3}

# Flags of a lane.
CONNECTOR = 1  # crosses a junction, from the lane `before` to the lane `after`
ENTRY = 2  # starts at the map's edge
EXIT = 4  # ends at the map's edge
CLOSED = 8  # leads only into a trap
LARGE = 16  # open to buses and lorries
YIELDS = 32  # a connector that gives way
NO_STANDING = 64  # on a roundabout, or between the nodes of one set of lights
LEFT_HAND = 128
LIGHT_RAIL = 256
ROLLING_MERGE = 512  # a connector that joins at speed
MERGE_AHEAD = 1024  # a kerb lane that such a connector is about to join
ROUNDABOUT = 2048  # a lane of the ring, or a connector between two
MARKS = 16384  # a connector that marks those who come from `not_from`, and does not bar them
SHUT = 32768  # by a closure, in a world's own copy: only those who have no other way drive in

# Modes of road traffic. A lane's `barred` has the bit of each that may not use it.
CAR, LORRY, BUS, OVERSIZE = 1, 2, 4, 8
ALL_BUT_BUSES = CAR | LORRY | OVERSIZE

# Flags of a point, for the segment that starts there.
BRIDGE, TUNNEL = 1, 2
# Two bits for each side of the way, as the lane's traffic sees it, say how cars park there.
PARKING_RIGHT_SHIFT, PARKING_LEFT_SHIFT, PARKING_MASK = 2, 4, 3

PARKING_STYLES = ("no", "parallel", "diagonal", "perpendicular")
NO_PARKING, PARALLEL, DIAGONAL, PERPENDICULAR = range(len(PARKING_STYLES))
PARKING_DEPTHS = (0.0, 2.3, 5.5, 5.7)  # metres beyond the lane's side, by style
PARKING_SETBACK = 5.0  # from a lane's ends

# Kinds of conflict.
CROSSES = 0
CROSSES_IF_LARGE = 1  # only a large vehicle sweeps wide enough
SHARES = 2  # a tram track that runs in a road lane, the same way: the two queue together

NONE = -1


def _rows(table: str) -> list[tuple[str, str]]:
    return [(f"first_{table}", "i4"), (f"{table}_count", "i4")]


LANE = np.dtype(
    [
        ("length", "f8"),
        ("flags", "u2"),
        ("subclass", "u2"),
        ("way_class", "u1"),
        ("turn", "u1"),
        ("barred", "u1"),
        *_rows("next"),
        *_rows("conflict"),
        *_rows("stretch"),
        *_rows("limit"),
        *_rows("point"),
        *_rows("stop"),
        ("link", "i4"),  # the kerb lane of the carriageway that it is on, or that a connector leads to
        ("before", "i4"),
        ("after", "i4"),
        ("inner", "i4"),  # the neighbour away from the kerb
        ("outer", "i4"),
        ("oncoming", "i4"),  # the neighbour across the centre line
        ("twin", "i4"),  # the same track or path, the other way
        ("link_key", "i4"),  # a short stable key for `link`
        # The key of a link whose traffic may not go on to take this connector. Its complement names only
        # those who were marked as they left that link, which is how a restriction spans several.
        ("not_from", "i4"),
        ("junction", "i4"),  # the one that it ends at or crosses
        ("weight", "f4"),  # how likely it is to be chosen
        ("spawn_weight", "f4"),
        ("width", "f4"),
        ("speed", "f4"),
        ("key", "u8"),
    ],
    align=True,
)

# Points are most of a graph. NumPy reads them through `decoded`.
POINT = np.dtype([*(fixed_point(name, GRID) for name in "xzs"), ("flags", "u1"), ("y", "f4")], align=True)

# From `start` to `end`, this lane's traffic would touch the other's between `other_start` and `other_end`.
CONFLICT = np.dtype(
    [
        ("start", "f4"),
        ("end", "f4"),
        ("other", "i4"),
        ("other_start", "f4"),
        ("other_end", "f4"),
        ("signal", "i4"),  # on a path, the stretch whose light holds the other lane's traffic back
        ("kind", "u1"),
    ],
    align=True,
)

# A piece of lane where standing is in nobody's way. A control applies at its end. Times are seconds.
STRETCH = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("lane", "i4"),
        ("cycle", "f4"),
        ("offset", "f4"),
        ("green", "f4"),
        ("group", "u4"),  # a key of the lights that keep time with this one
        ("control", "u1"),
        ("phase", "u1"),  # 1 or 2, at a junction's own lights
    ],
    align=True,
)
AMBER_SECONDS = 3.0
ALL_RED_SECONDS = 2.0

SPEED_LIMIT = np.dtype(
    [("end", "f4"), ("speed", "f4")]
)  # the speed that the way and its bends allow, up to `end`
STOP = np.dtype([("s", "f4"), ("dwell", "f4"), ("kind", "u1")], align=True)  # a dwell of 0 is drawn
JUNCTION = np.dtype([("key", "u8"), ("x", "f8"), ("y", "f8"), ("z", "f8"), ("arms", "i4")], align=True)


def count_driven(lanes: Array) -> int:
    """Counts the lanes that are not paths. In a graph as it is built, these come first."""
    return bisect_left(lanes["way_class"], True, key=lambda way_class: way_class == PATH)


def rows_of(lanes: Array, table: str) -> tuple[Array, Array]:
    """For each row that these lanes own in a table: which of them owns it, and where it is."""
    counts = lanes[f"{table}_count"].copy()
    return np.repeat(np.arange(len(lanes)), counts), ranges(lanes[f"first_{table}"], counts)


def points_of(lane: Any, points: Array) -> Array:
    """One lane's points, decoded."""
    return decoded(points[lane["first_point"] :][: lane["point_count"]])


def lane_steps(lanes: Array, following: Array) -> tuple[Array, Array]:
    """Every pair of a lane and one that follows it."""
    lane, row = rows_of(lanes, "next")
    return lane, following[row]
