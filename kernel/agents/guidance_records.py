"""The records behind orders to go somewhere: an agent's guide, its itinerary, and the search for a route."""

import numpy as np

from lanelife.kernel.agents.columns import fields

FIRST_GUIDE = 1 << 16  # an agent whose `goal` is this or more has the guide in the row `goal - FIRST_GUIDE`
ITINERARY_LINKS = 256  # a longer route is planned again when these run out
LANES_ABREAST = 8
MINOR_ROADS = ("residential", "unclassified", "living_street", "service", "road", "track")
MOST_ENDS, MOST_PLACES = 16, 256

# A change of lane may find no gap, the more so the less room there is. Routes change early, on long lanes.
LANE_CHANGE_SECONDS, LEAST_ROOM, AMPLE_ROOM = 2.0, 30.0, 120.0
INCIDENT_SECONDS = 120.0
RESTRICTED_SECONDS = 60.0  # for a turn that some may not make, where a search cannot say who

# What a guide is to do.
NO_TASK, VISIT, CHASE, FLEE, BOARD = range(5)
# Where its agent is. A walker leaves the lanes for a vehicle, rides in it, and comes back.
ON_LANES, TO_VEHICLE, ABOARD, GETTING_OUT, TO_PATH = range(5)


GUIDE = np.dtype(
    [
        *fields("i8", "due_tick agent"),
        ("slot", "i4"),
        *fields("u1", "task stage"),
        ("loops", "?"),
        ("is_new", "?"),  # its order has had no plan yet
        # An agent's id and, for a player's body, its observer, since a player may change bodies.
        *fields("i8", "target target_owner vehicle vehicle_owner"),
        *fields("i4", "target_slot vehicle_slot"),
        *fields("i4", "first_point point_count next_point"),  # in `Sim.waypoints`
        ("reaches", "i4"),  # the waypoints that are done at the itinerary's end, or NONE if it is cut short
        *fields("i4", "cursor links"),  # the link that the agent is on, and how many there are
        ("end_s", "f8"),  # where the itinerary ends on its last link
        ("ends_at", "f8"),  # the same on the odometer, once that link is claimed
        *fields("f8", "aim_x aim_z"),  # where the target was at the last plan
        ("turn_at", "f8"),  # where a chaser is to turn round, or 0
        ("turn_until", "i8"),  # when it gives that up
    ],
    align=True,
)

# One link of an itinerary. It is named by key, so an edit or a keyframe needs no new numbers.
ITINERARY_LINK = np.dtype(
    [
        ("start_at", "f8"),  # about where it starts on the odometer, which tells two passes apart
        ("key", "i4"),
        ("passed", "i4"),  # the waypoints that are as good as done once the agent is on it
        ("delays", "u1", LANES_ABREAST),  # the seconds lost by entering it in each lane, from the kerb
        ("link", "i4"),  # scratch, while it is planned
    ],
    align=True,
)
WAYPOINT = np.dtype(fields("f8", "x y z"))  # y may be NaN

# How a search came to the start of a lane: from the lane `parent`, changing to `exit`, by a connector.
LABEL = np.dtype(
    [
        ("stamp", "i8"),
        *fields("f4", "seconds metres"),
        *fields("i4", "parent exit connector"),
        ("done", "?"),
    ],
    align=True,
)
# A place on a lane where a search may start or end, and the seconds that its distance counts for.
END = np.dtype([*fields("f8", "s seconds"), ("lane", "i4"), ("link", "i4")], align=True)
SEARCH = np.dtype(
    [
        *fields("i8", "stamp queued starts ends"),
        *fields("i8", "type way_class mode"),  # of the traveller. With no type it is a player's car
        ("work", "i8"),  # lanes expanded in this tick
        *fields("f8", "x z pace"),  # the estimate is the distance to x, z times `pace`
        ("nearest", "f8"),  # the distance from the place that was last looked up to its lane
        ("behind", "f8"),  # an end this far behind the start counts as reached
        ("limit", "f8"),  # metres, at which lanes are listed in `Sim.trail` and not expanded
        # The best way to an end so far: its cost, the labelled lane that it leaves, and the end.
        *fields("f8", "best metres s"),
        *fields("i8", "parent lane"),
        *fields("i8", "closest trail"),
        *fields("?", "large minds_traffic"),
    ],
    align=True,
)
