"""The tables of parked cars. A bay is a place for one, at a kerb or in a car park."""

import numpy as np

# A bay's key is its place on a grid that is too fine to hold two, and is also the id of its first car.
FIRST_BAY_KEY, KEY_GRID, KEY_BITS = 1 << 52, 1.5, 24
KEY_BIAS, KEY_MASK = 1 << (KEY_BITS - 1), (1 << KEY_BITS) - 1
PLOT_CELL = 64.0
MOST_BAYS, MOST_CHANGES, CHANGES_LOGGED = 4096, 1 << 18, 4096

PARKING = np.dtype(
    [
        ("occupancy", "f8"),
        ("total_weight", "f8"),  # of the types that park
        ("turnover_looks", "i8"),  # between an observer's tries to have a car pull in or out; 0 for none
        ("tow_ticks", "i8"),
        ("changes", "i8"),  # rows in use
        ("logged", "i8"),
        ("enabled", "?"),
    ],
    align=True,
)

BAY = np.dtype(
    [
        *[(name, "f8") for name in ("x", "y", "z", "dx", "dz", "grade")],
        ("s", "f8"),  # at a kerb: how far along its lane it is, and how far to the right
        ("aside", "f8"),
        ("key", "i8"),
        ("car", "i8"),  # the id of its car, or 0. This and the next four are set by `has_car`
        ("along", "f8"),  # how far ahead of the bay's middle that stands
        ("since_tick", "i8"),
        ("type", "i4"),
        ("color", "u4"),
        ("lane", "i4"),  # NONE in a car park
        ("plot", "i4"),
        ("style", "u1"),
        ("is_short_stay", "?"),  # the places before and after it are kept free, to steer in and out
    ],
    align=True,
)

# A bay that no longer holds what it did at first.
BAY_CHANGE = np.dtype(
    [("key", "i8"), ("car", "i8"), ("tick", "i8"), ("color", "u4"), ("type", "u2"), ("centimetres", "i2")]
)

# The outline of a building or a car park. A car park's rows run along `ux, uz`, from `near` to `far` on the
# right of that, and its ground is the plane y + slope_x * x + slope_z * z.
PLOT = np.dtype(
    [
        *[(name, "f8") for name in ("west", "north", "east", "south", "ux", "uz", "near", "far")],
        *[(name, "f8") for name in ("y", "slope_x", "slope_z")],
        ("first", "i4"),
        ("count", "i4"),
        ("is_car_park", "?"),
    ],
    align=True,
)
CORNER = np.dtype([("x", "f8"), ("z", "f8")])
PLOT_ENTRY = np.dtype([("cell", "i8"), ("plot", "i8")])  # in order of cell

# How a subclass of road differs from the usual one, in its density of cars and in its share of freight.
ROAD_CLASS = np.dtype([("density", "f8"), ("freight", "f8")])
