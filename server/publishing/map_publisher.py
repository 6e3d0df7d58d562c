"""Turns a world's map into the updates that one gateway needs."""

import itertools
from copy import copy

from lanelife.kernel.documents.network import Network
from lanelife.kernel.views import Drawing
from lanelife.kernel.world import MapSnapshot
from lanelife.server.link.frames import Lanes, MapUpdate
from lanelife.server.publishing.scenery import scenery_of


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
    return Lanes(drawing.strips, drawing.points, drawing.marks)
