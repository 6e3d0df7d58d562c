"""Where the town's parts lie, in metres."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

Point = tuple[float, float]
Document = dict[str, Any]

STREETS_X = (-420, -300, -180, -60, 60, 180)  # north-south, on the west bank
STREETS_Z = (-220, -110, 110, 220, 330)  # east-west; the avenue is at z = 0
EAST_ROAD_X, TERMINAL_X, RUNWAY_X = 510, 680, 860
RAIL_Z, SUBURB_Z = -350, -480
TUNNEL_X, LEVEL_CROSSING_X = -300, 60
BRIDGE = (295, 395)
CARRIAGEWAY_Z, TRACK_Z, TREE_LINE, TRAM_LOOP = 8.0, 3.0, 15.0, 20.0
ROUNDABOUT, ROUNDABOUT_RADIUS = (-60.0, 220.0), 20.0
CENTRE = (-20.0, 0.0)
FACING_EAST = [0, 0.7071, 0, 0.7071]
# Rows of (x, z, half width). It widens into a basin for the ferry.
RIVER = (
    (250, -2600, 30), (420, -1500, 32), (310, -700, 30), (345, -350, 32), (325, -170, 34), (345, 0, 36),
    (335, 130, 66), (355, 270, 100), (345, 420, 70), (250, 760, 42), (420, 1500, 46), (300, 2600, 50),
)  # fmt: skip
PIERS = ((282.0, 165.0), (432.0, 300.0))
PARKS = ((-180, 0, -60, 110), (60, -220, 180, -110))
WOODS = (
    (-640, -230, 150), (-620, 230, 130), (-120, 470, 110), (-120, -610, 110), (600, 330, 80),
    (-390, -400, 80), (-220, -290, 50), (-40, -410, 55), (160, -330, 75), (20, -280, 35),
)  # fmt: skip
STREET_CLEARANCE, AVENUE_CLEARANCE = 9.5, 20.0  # from the centre line to the house fronts


def rounded(points: Iterable[Sequence[float]]) -> list[list[float]]:
    return [[int(v) if v == int(v) else v for v in (round(x, 1), round(z, 1))] for x, z in points]


def arc(centre: Point, radius: float, start: float, end: float, steps: int) -> list[Point]:
    """The points of an arc. Angles are degrees anticlockwise from east, as on a map."""
    angles = (math.radians(start + (end - start) * step / steps) for step in range(steps + 1))
    return [(centre[0] + radius * math.cos(a), centre[1] - radius * math.sin(a)) for a in angles]
