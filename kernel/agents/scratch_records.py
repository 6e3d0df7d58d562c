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
        ("is_paused", "?"),  # the tick is, while the host's threads move the agents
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
PART_SLOTS = 4096  # that one thread moves at a time
# The agents that are being moved, by column, so that the processor can work on several at once.
BATCH_SIZE = 16  # few, so that rows arrive from memory while a batch is worked on
_DRIVER = "speed wish_squared bend_squared max_accel brake gap headway closing standoff"
_AHEAD = "distance speed_ahead blocked bend_budget authority wait"
BATCH = np.dtype(
    [(name, "f4", BATCH_SIZE) for name in f"{_DRIVER} {_AHEAD} accel step".split()]
    + [("leader", "i4", BATCH_SIZE)]
    # How many of the two passes its part has had, and how many of the part are then due to think.
    + [("passes", "i8"), ("due", "i8"), ("spare", "i8", 6)]
    # For each batch of the part, a bit for each agent that was blocked at the last tick. It only prefetches.
    + [("were_blocked", "u2", PART_SLOTS // BATCH_SIZE)]
)
SIGHTING = np.dtype([("x", "f4"), ("z", "f4"), ("holds", "?")], align=True)
MOTION = np.dtype([("odometer", "f8"), ("speed", "f4")])
