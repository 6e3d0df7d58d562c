"""Keeps inferred parking out of the side streets that are too narrow for it."""

from collections.abc import Sequence

import numpy as np
import shapely
from attrs import evolve

from lanelife.kernel.arrays import blocks
from lanelife.kernel.documents.network import PARKED_STREETS, Building, Way
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import extents, flatten, segment_starts

HALF_LANE = 1.5
NEEDED = 4.2  # metres beyond the kerb, for a parked car and a walker
PROBE_STEP, MOST_PROBES = 12.0, 64  # along a segment
MOST_BLOCKED = 0.3  # of a street's length
STREETS_AT_ONCE = 2048  # as each probe is an object


def without_cramped_parking(ways: list[Way], buildings: Sequence[Building]) -> list[Way]:
    """Gives "no" to each untagged side of a side street that has walls too near."""
    streets = [index for index, way in enumerate(ways) if way.subclass in PARKED_STREETS] if buildings else []
    if not streets:
        return ways
    corners, houses = flatten([each.outline for each in buildings])
    walls = shapely.STRtree(shapely.polygons(shapely.linearrings(corners, indices=houses)))
    lanes = np.array([ways[index].lanes or 2 - ways[index].oneway for index in streets])
    reach = lanes * HALF_LANE + NEEDED
    low, high = extents(*flatten([ways[index].points for index in streets]))
    boxes = shapely.box(*(low.T - reach - 1), *(high.T + reach + 1))
    built_up, ways = np.unique(walls.query(boxes)[0]), list(ways)
    for some in blocks(len(built_up), STREETS_AT_ONCE):
        _forbid_cramped(ways, np.take(streets, built_up[some]).tolist(), reach[built_up[some]], walls)
    return ways


def _forbid_cramped(ways: list[Way], streets: list[int], reach: Floats, walls: shapely.STRtree) -> None:
    """Probes for walls at their `reach` from some of the ways, and changes those that have too many."""
    points, owners = flatten([ways[index].points for index in streets])
    first = segment_starts(owners)
    along = points[first + 1] - points[first]
    length = np.sqrt((along * along).sum(axis=1))
    counts = np.minimum(np.ceil(length / PROBE_STEP), MOST_PROBES).astype(int)
    segment = np.repeat(np.arange(len(first)), counts)
    share = (np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment] + 0.5) / counts[segment]
    at, street = points[first[segment]] + along[segment] * share[:, None], owners[first[segment]]
    right = along[segment, ::-1] * (-1, 1) * (reach[street] / length[segment])[:, None]
    metres = (length / counts)[segment]
    for name, probes in (("parking_left", at - right), ("parking_right", at + right)):
        blocked = np.unique(walls.query(shapely.points(probes), "intersects")[0])
        cramped = np.bincount(street[blocked], metres[blocked], len(streets))
        for row in np.flatnonzero(
            cramped > MOST_BLOCKED * np.bincount(street, metres, len(streets))
        ).tolist():
            if getattr(way := ways[streets[row]], name) is None:
                ways[streets[row]] = evolve(way, **{name: "no"})  # type: ignore[arg-type]
