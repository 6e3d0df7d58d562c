"""Turns a world's map into the updates that one gateway needs."""

import itertools
from copy import copy

import numpy as np

from lanelife.kernel.arrays import blocks
from lanelife.kernel.documents.network import Network
from lanelife.kernel.views import Drawing
from lanelife.kernel.world import MapSnapshot
from lanelife.server.link.frames import LANE_STEP, Lanes, MapUpdate
from lanelife.server.publishing.scenery import scenery_of

_POINTS_AT_ONCE = 1 << 15


class MapPublisher:
    """Remembers what one gateway has of the map. Any one thread may use it."""

    def __init__(self) -> None:
        self._last: MapSnapshot | None = None
        self._sent: dict[Network, int] = {}
        self._numbers = itertools.count()

    def publish(self, chart: MapSnapshot) -> MapUpdate:
        """The next update: the whole map at first, and after an edit only the lanes around it."""
        changes = self._last and chart.changes_since(self._last)
        before, after = changes or (None, copy(chart).drawing)  # a copy, or `_last` would keep the drawing
        known, self._last = self._sent, chart
        self._sent = {each: known[each] if each in known else next(self._numbers) for each in chart.networks}
        scenery = [
            (number, None if each in known else scenery_of(each)) for each, number in self._sent.items()
        ]
        return MapUpdate(_lanes(after), _lanes(before) if before else None, scenery)


def _lanes(drawing: Drawing) -> Lanes:
    furthest = max(drawing.points.max(initial=0), -drawing.points.min(initial=0)) / LANE_STEP
    points = np.empty(drawing.points.shape, np.int32 if furthest < np.iinfo(np.int32).max else np.int64)
    for some in blocks(len(points), _POINTS_AT_ONCE):
        points[some] = np.rint(drawing.points[some] / LANE_STEP)
    return Lanes(drawing.strips, points, drawing.marks)
