"""Where along its lanes each station is served."""

from collections.abc import Sequence

import numpy as np

from lanelife.kernel.documents.network import Station
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, group_max, lifted
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.nearby import feet

# For each kind: the class of way, how far a station reaches, and how much further than its nearest lane.
SERVED = {"rail": (r.RAIL, 25.0, 8.0), "bus": (r.ROAD, 12.0, 0.5), "ferry": (r.WATER, 65.0, 45.0)}


def find_stops(stations: Sequence[Station], lanes: Array, lines: Lines) -> tuple[Array, Array]:
    """Each lane's stops in order, and the lane of each."""
    tables, owners = [], []
    for kind, (way_class, reach, spread) in SERVED.items():
        some = [station for station in stations if station.kind == kind]
        at_kerb = (
            (lanes["way_class"] == way_class)
            & (lanes["outer"] == r.NONE)
            & (lanes["flags"] & r.CONNECTOR == 0)
        )
        lane = np.flatnonzero(at_kerb & bool(some))
        near = feet(lines.take(lane), lifted([station.at for station in some]), reach)
        nearest = -group_max(near.point, -near.distance, len(some), -np.inf)
        served = near.distance <= nearest[near.point] + spread
        table = np.zeros(served.sum(), r.STOP)
        table["s"], table["kind"] = near.s[served], r.STATION_KINDS[kind]
        table["dwell"] = np.array([station.dwell or 0.0 for station in some])[near.point[served]]
        tables.append(table)
        owners.append(lane[near.line[served]])
    table, owner = np.concatenate(tables), np.concatenate(owners)
    order = np.lexsort((table["s"], owner))
    return table[order], owner[order]
