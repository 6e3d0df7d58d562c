"""Keeps a path that climbs away from a road level until it has reached the kerb."""

from collections.abc import Sequence

import numpy as np

from lanelife.kernel.documents.network import Way
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import flatten, segment_starts, unflatten, vertex_numbers
from lanelife.server.baking.geometry.projection import centimetres

_LANDING = 4.5  # m from the road's middle
_MOST_OF_A_SEGMENT = 0.6
_NOTICEABLE = 0.05  # a grade


def with_landings(ways: Sequence[Way], lines: list[Floats]) -> list[Floats]:
    """The ways' lines of [x, y, z], with one more point wherever a path would rise out of a carriageway."""
    points, owners = flatten(lines)
    is_road, is_path = (
        np.array([way.way_class == kind for way in ways])[owners] for kind in ("road", "path")
    )
    nodes, starts = vertex_numbers(points[:, ::2]), segment_starts(owners)
    on_road, starts = np.bincount(nodes, is_road)[nodes] > 0, starts[is_path[starts]]
    rises = points[starts + 1, 1] > points[starts, 1]
    foot, head = starts + ~rises, starts + rises
    step = points[head] - points[foot]
    length = np.hypot(*step[:, ::2].T)
    climbs = on_road[foot] & ~on_road[head] & (step[:, 1] > _NOTICEABLE * length) & (length > 1)
    share = np.minimum(_LANDING / length[climbs], _MOST_OF_A_SEGMENT)
    landings = centimetres(points[foot[climbs]] + step[climbs] * share[:, None] * [1, 0, 1])
    at = starts[climbs] + 1
    return unflatten(np.insert(points, at, landings, axis=0), np.insert(owners, at, owners[at]), len(lines))
