"""The records behind walkers' errands and transit: walls, the links of lines, and platforms."""

import numpy as np

from lanelife.kernel.agents.columns import fields

# What a walker is about. From TO_DOOR on it is off the lanes, and has the kind FLY.
NO_ERRAND, WAITING, TO_DOOR, TO_VEHICLE, TO_GATHERING, LINGERING, RETURNING = range(7)
# What a piece of wall has. A SQUARE is a piece of a square's rim, which is in nobody's way.
BLANK, INFERRED_DOOR, ENTRANCE, SHOP, SQUARE = range(5)
LONGEST_WALL = 16.0
FIRST_LINE_LINK = -2  # a vehicle whose `goal` is this or less is on the row `FIRST_LINE_LINK - goal`
BUS_LINES, TRAM_LINES = 1, 2


# It runs from x, z by dx, dz, and the outside is towards -dz, dx. Its door is that share of the way along.
WALL = np.dtype([*fields("f8", "x z"), *fields("f4", "dx dz low high door"), ("kind", "u1")], align=True)
# One link of a line. Its first three fields are as in an itinerary.
LINE_LINK = np.dtype(
    [
        *fields("i4", "key link"),
        ("delays", "u1", 8),
        ("line", "i4"),  # in the network's lines, or NONE on the way to a stop that no line serves
        *fields("i4", "before next"),
        *fields("i4", "first_stop stop_count"),  # in `Sim.line_stops`
    ],
    align=True,
)
HALT = np.dtype([*fields("f4", "s dwell"), ("row", "i4")], align=True)  # a line's stop, as it is found
# Where a type halts on a link, and the place on a path where people wait for it.
PLATFORM = np.dtype([*fields("f8", "x y z s path_s"), *fields("i4", "link path type")], align=True)
PEOPLE = np.dtype(
    [
        *fields("i8", "walkers stroll_ticks headway_ticks max_trams"),  # the first is a class, or NONE
        *fields("i8", "callers line_links halts"),  # rows written
        ("mapped", "u1"),  # which of BUS_LINES and TRAM_LINES the network has
        *fields("?", "on has_errands has_lines"),
    ],
    align=True,
)
