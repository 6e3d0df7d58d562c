"""The rows of the scratch tables, which no keyframe holds."""

import numpy as np

from lanelife.kernel.agents.columns import fields

# One that is in no lane's queue, with an agent that it may touch or with NONE.
ENCOUNTER = np.dtype(fields("i4", "source agent"))
SPOT = np.dtype([*fields("f8", "x z"), *fields("i4", "slot next")])  # of a spatial hash
STEP = np.dtype([*fields("f8", "origin start end"), *fields("i4", "lane came_from")], align=True)
# The codes of its end cells, and its pieces.
BAND = np.dtype([*fields("i8", "west east first end"), ("is_sought", "?")], align=True)
# A box round a body's path, and a piece of lane in it, with its ends measured from the box's start.
SURVEY = np.dtype(
    [*fields("f8", "x z dx dz length reach"), *fields("i4", "count found"), ("is_whole", "?")], align=True
)
SURVEYED = np.dtype([*fields("i4", "lane point"), *fields("f4", "ax az bx bz half_width")])
SURVEYED_PIECES = 160
RUN = np.dtype(
    [
        *fields("f8", "authority clear_at"),
        *fields("i8", "steps meetings needs swept spans dwell_ticks"),
        ("retry_ticks", "i8"),  # if it is refused, asking again any sooner is of no use
        *fields("i8", "full_lane full_via"),  # the lane with no room, if that refuses it, and its way there
        ("next_green", "i8"),  # ticks, if it starts at a light
        *fields("?", "yields rolling circles"),
        ("obstructed", "?"),  # it was refused for a standing obstacle
        ("cuts_in", "?"),  # it has gone ahead of somebody who claimed earlier
        ("turn", "u1"),
        ("paused_passes", "u1"),  # that the host's threads are to make, while the tick is paused
    ],
    align=True,
)
# A conflict on the planned run, with one of its holders.
MEETING = np.dtype(
    [
        *fields("f8", "enters_at clear_at other_enters_at other_clear_at free_in"),
        *fields("i4", "lane other other_lane"),
        ("goes_first", "?"),
    ],
    align=True,
)
# Part of a lane that an agent would borrow. `origin` is the lane's on the agent's route, and else FAR.
SPAN = np.dtype([*fields("f8", "start end origin"), ("lane", "i8")])
NEED = np.dtype([("place", "f8"), ("agent", "i4"), ("followed", "?")], align=True)
PART_SLOTS = 8192  # that one thread moves at a time
# The agents that are choosing an acceleration, by column, so that the processor takes several at once.
BATCH_SIZE = 16  # few, so that rows arrive from memory while a batch is worked on
_DRIVER = "speed allowed_squared max_accel brake gap headway closing"
_AHEAD = "distance speed_ahead blocked to_line"
BATCH = np.dtype(
    [(name, "f4", BATCH_SIZE) for name in f"{_DRIVER} {_AHEAD} accel".split()]
    # How many passes its part has had, and how many of the part are then due to think.
    + [("passes", "i8"), ("due", "i8"), ("spare", "i8", 6)]
)
SIGHTING = np.dtype([("x", "f4"), ("z", "f4"), ("holds", "?")], align=True)
# A circle that holds all of a ring, or all that its observer sees of its class.
DISC = np.dtype(fields("f8", "x z squared_radius"))
# The lanes in a ring, as they were measured with its observer at a place. Its bands start at `first`.
RING_MEASURE = np.dtype(
    [*fields("f8", "x z lead_x lead_z metres"), *fields("i8", "first count"), ("is_current", "?")], align=True
)
RING_BAND = np.dtype([("metres", "f8"), *fields("i4", "first end")])  # with the metres of those before it
