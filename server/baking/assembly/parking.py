"""Infers where side streets have the room for parked cars, by how near their walls are."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely
from attrs import evolve
from numpy.typing import NDArray

from lanelife.kernel.arrays import blocks, expand
from lanelife.kernel.documents.network import PARKED_STREETS, Building, Way
from lanelife.server.baking.assembly.ways import half_width
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import extents, flatten, segment_starts, to_polygons

NEEDED = 4.2  # metres beyond the kerb, for a parked car and a walker
PROBE_STEP, MOST_PROBES = 12.0, 64  # along a segment
MOST_BLOCKED = 0.3  # of a street's length
STREETS_AT_ONCE = 2048  # as each probe is an object


def _is_side_street(way: Way) -> bool:
    """Whether a way is a side street. A service road with a name is a public lane or an alley."""
    return way.subclass in PARKED_STREETS or (way.subclass == "service" and way.name is not None)


def _may_have_more(way: Way) -> bool:
    """Whether nothing rules out parking on a side street's sides that a world would leave empty."""
    is_for_buses = way.buses in ("only", "yes") or any(way.bus_lanes_forward + way.bus_lanes_backward)
    is_told = way.parking_left or way.parking_right
    return (way.oneway or way.subclass == "service") and not (is_told or is_for_buses or way.roundabout)


def with_parking_where_it_fits(ways: list[Way], buildings: Sequence[Building]) -> list[Way]:
    """Gives "no" to each untagged side of a side street that has walls too near.

    A one-way street or an alley with no tags gets "parallel" on each side that has the room.
    """
    streets = [index for index, way in enumerate(ways) if _is_side_street(way)] if buildings else []
    if not streets:
        return ways
    walls = shapely.STRtree(to_polygons([each.outline for each in buildings]))
    lines = [ways[index].points for index in streets]
    reach = np.array([half_width(ways[index]) for index in streets]) + NEEDED
    low, high = extents(*flatten(lines))
    built_up = np.unique(walls.query(shapely.box(*(low.T - reach - 1), *(high.T + reach + 1)))[0])
    cramped, ways = np.zeros((2, len(streets)), bool), list(ways)
    for some in map(built_up.__getitem__, blocks(len(built_up), STREETS_AT_ONCE)):
        cramped[:, some] = _cramped([lines[row] for row in some.tolist()], reach[some], walls)
    for index, on_left, on_right in zip(streets, *cramped.tolist(), strict=True):
        way = ways[index]
        roomy: Literal["parallel"] | None = "parallel" if _may_have_more(way) else None
        if roomy or on_left or on_right:
            ways[index] = evolve(
                way,
                parking_left=way.parking_left or ("no" if on_left else roomy),
                parking_right=way.parking_right or ("no" if on_right else roomy),
            )
    return ways


def _cramped(streets: list[Floats], reach: Floats, walls: shapely.STRtree) -> list[NDArray[np.bool_]]:
    """Which streets have too many walls at their `reach` to the left, and which to the right."""
    points, owners = flatten(streets)
    first = segment_starts(owners)
    along = points[first + 1] - points[first]
    length = np.sqrt((along * along).sum(axis=1))
    counts = np.minimum(np.ceil(length / PROBE_STEP), MOST_PROBES).astype(int)
    segment, place = expand(counts)
    share = (place + 0.5) / counts[segment]
    at, street = points[first[segment]] + along[segment] * share[:, None], owners[first[segment]]
    right = along[segment, ::-1] * (-1, 1) * (reach[street] / length[segment])[:, None]
    metres = (length / counts)[segment]
    most = MOST_BLOCKED * np.bincount(street, metres, len(streets))
    blocked = (np.unique(walls.query(shapely.points(at + side), "intersects")[0]) for side in (-right, right))
    return [np.bincount(street[each], metres[each], len(streets)) > most for each in blocked]
