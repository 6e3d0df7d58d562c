"""Estimates how much roaming traffic each road will carry, for the timing of its lights."""

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.graph import records as r

JUNCTIONS = 12  # that the traffic is followed through
TRIP = 600.0  # metres that a car drives in a ring, on average
FROM_BEYOND = 300.0  # metres of lane that feed an entry


def roaming_flows(lanes: Array) -> Array:
    """For each link, the flow in one of its lanes, as the metres of lane whose cars come that way.

    Cars start evenly along the lanes, and take each turn by its weight.
    """
    flags, link, count = lanes["flags"].copy(), lanes["link"].copy(), len(lanes)
    for_cars = (lanes["way_class"] == r.ROAD) & (flags & r.CLOSED == 0) & (lanes["barred"] & r.CAR == 0)
    turn, lane = (np.flatnonzero(for_cars & (flags & r.CONNECTOR == kind)) for kind in (r.CONNECTOR, 0))
    links, number = np.unique(link[lane], return_inverse=True)
    of_link = np.zeros(count, np.int64)
    of_link[links] = np.arange(len(links))
    source, target, weight = of_link[link[lanes["before"][turn]]], of_link[link[turn]], lanes["weight"][turn]
    length = lanes["length"][links]
    share = weight / np.bincount(source, weight)[source] * (TRIP / (TRIP + length[target]))
    metres = (lanes["length"][lane] + FROM_BEYOND * (flags[lane] & r.ENTRY != 0)) * lanes["spawn_weight"][
        lane
    ]
    flow = own = np.bincount(number, metres)
    for _ in range(JUNCTIONS):
        flow = own + np.bincount(target, flow[source] * share, len(links))
    flows = np.zeros(count)
    flows[links] = np.rint(flow / np.bincount(number))
    return flows
