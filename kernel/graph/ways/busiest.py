"""Finds where a network is busiest: the street with the most traffic and walkers around it."""

from collections.abc import Sequence

import numpy as np

from lanelife.kernel.arrays import Array, expand, starts
from lanelife.kernel.documents.network import Network, Point, Way
from lanelife.kernel.graph.grouping import numbered
from lanelife.kernel.graph.ways.profiles import MAJOR_RANK, MOTORWAY_RANK, PRIMARY_RANK, road_defaults

CELL, CELLS_IN_SIGHT = 100.0, 3
PATH_WEIGHT, MAIN_ROAD_WEIGHT, RAMP_WEIGHT = 0.3, 1.5, 0.3  # against a lane of a side street
MARK_WEIGHT = 150.0  # metres of such a lane that a light or a stop counts for, as a sign of a town's centre
ROW = 1 << 32
MOST_PIECES = 64  # of a segment; one so long is in no town
AS_BUSY = 0.85  # a network whose middle has this share of the most is even, and keeps its middle


def busiest_place(network: Network) -> tuple[Point, float]:
    """The middle of the busiest few blocks, and their weighted metres of lane."""
    start, step, way = _segments(network.ways)
    length = np.sqrt((step * step).sum(axis=1))
    counts = np.minimum(length // (CELL / 2), MOST_PIECES).astype(np.int64) + 1
    row, piece = expand(counts)
    places = start[row] + step[row] * ((piece + 0.5) / counts[row])[:, None]
    weight = (length / counts * np.array(list(map(_weight, network.ways)))[way])[row]
    marks = [each.at for each in network.signals if each.kind == "light"] + [
        each.at for each in network.stations
    ]
    places, weight = (
        np.r_[places, np.reshape(marks, (-1, 2))],
        np.r_[weight, np.full(len(marks), MARK_WEIGHT)],
    )
    middle = (start.min(axis=0) + start.max(axis=0)) / 2
    cells = np.rint((places - middle) / CELL).astype(np.int64)
    codes, cell = numbered(cells[:, 0] * ROW + cells[:, 1])
    order = np.argsort(codes)
    codes, own = codes[order], np.bincount(cell, weight)[order]

    around = np.zeros(len(codes))
    near = range(-CELLS_IN_SIGHT, CELLS_IN_SIGHT + 1)
    for x in near:
        at = np.searchsorted(codes, codes + x * ROW - CELLS_IN_SIGHT).clip(max=len(codes) - 1)
        for z in near:
            fading = (CELLS_IN_SIGHT + 1 - abs(x)) * (CELLS_IN_SIGHT + 1 - abs(z)) / (CELLS_IN_SIGHT + 1) ** 2
            is_there = codes[at] == codes + x * ROW + z
            around += own[at] * is_there * fading
            at = np.minimum(at + is_there, len(codes) - 1)
    cells = np.column_stack(np.divmod(codes + ROW // 2, ROW)) - (0, ROW // 2)
    central = (cells * cells).sum(axis=1).argmin()
    best = central if around[central] >= AS_BUSY * around.max() else around.argmax()
    x, z = (middle + cells[best] * CELL).tolist()
    return (x, z), float(around.max())


def nearest_street(ways: Sequence[Way], place: Point) -> tuple[float, float, float]:
    """The nearest x, y, z to a place on a street in the open, or failing that on any road, or any way."""
    roads = [way for way in ways if way.way_class == "road"]
    ways = [way for way in roads if _is_street(way)] or roads or ways
    start, step, way = _segments(ways)
    squares = (step * step).sum(axis=1)
    along = np.clip(((place - start) * step).sum(axis=1) / np.where(squares, squares, 1), 0, 1)
    nearest = start + step * along[:, None]
    best = int(((nearest - place) ** 2).sum(axis=1).argmin())
    _, *height, _ = ways[way[best]].points[best - np.searchsorted(way, way[best])].tolist()
    x, z = nearest[best].tolist()
    return x, height[0] if height else 0.0, z


def _segments(ways: Sequence[Way]) -> tuple[Array, Array, Array]:
    """Every point as x, z, the step to the next on its way, which is zero at the end, and the way."""
    points = np.concatenate([way.points[:, :: way.points.shape[1] - 1] for way in ways])
    counts = np.array([len(way.points) for way in ways])
    step = np.diff(points, axis=0, append=points[-1:])
    step[starts(counts)[1:] - 1] = 0
    return points, step, expand(counts)[0]


def _weight(way: Way) -> float:
    """How much traffic a metre of a way has, as seen from the street."""
    if way.tunnel or way.way_class not in ("road", "path"):
        return 0.0
    if way.way_class == "path":
        return PATH_WEIGHT
    road = road_defaults(way.subclass)
    lanes = way.lanes or (1 if way.oneway and road.rank < PRIMARY_RANK else 2)
    if way.bridge or road.rank > PRIMARY_RANK or (way.subclass or "").endswith("_link"):
        return lanes * RAMP_WEIGHT
    return lanes * (MAIN_ROAD_WEIGHT if road.rank >= MAJOR_RANK else road.spawn_weight)


def _is_street(way: Way) -> bool:
    is_level = not (way.tunnel or way.bridge or way.layer)
    return is_level and way.buses != "only" and 0 < road_defaults(way.subclass).rank < MOTORWAY_RANK
