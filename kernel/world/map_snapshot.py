"""A world's map at one moment, for those who draw it."""

from functools import cached_property

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, distinct
from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph.drawing import draw_lanes
from lanelife.kernel.views import Drawing
from lanelife.kernel.world.road_network import RoadNetwork

_SHOWN_OF_A_STRETCH = ("control", "cycle", "offset", "green")


@frozen(eq=False, slots=False)
class MapSnapshot:
    """A world's networks and lanes as they were at one revision.

    It never changes, so any thread may read it.
    """

    _road_network: RoadNetwork
    _stretches: Array  # the world's own, with its lights and signs as interventions have left them
    _tick_rate: int

    @property
    def networks(self) -> list[Network]:
        """The network that the world began with, then its tiles.

        Each stays the same object while it is there.
        """
        return [part.network for part in self._road_network.edited.parts[:-1]]

    @cached_property
    def drawing(self) -> Drawing:
        return self._draw(np.arange(len(self._road_network.graph.lanes)))

    def changes_since(self, earlier: "MapSnapshot") -> tuple[Drawing, Drawing] | None:
        """Draws the lanes that may differ from an earlier snapshot, as they were and as they are.

        Gives None if any lane may.
        """
        touched = self._road_network.touched_since(earlier._road_network)
        if touched is None:
            return None
        lanes = distinct(np.concatenate([touched, self._overlaid(), earlier._overlaid()]))
        return earlier._draw(lanes[lanes < len(earlier._road_network.graph.lanes)]), self._draw(lanes)

    def _overlaid(self) -> Array:
        own, plain = self._stretches, self._road_network.graph.stretches
        if np.may_share_memory(own, plain):
            return np.zeros(0, np.int64)
        return own["lane"][np.any([own[name] != plain[name] for name in _SHOWN_OF_A_STRETCH], axis=0)]

    def _draw(self, lanes: Array) -> Drawing:
        parking = self._road_network.edited.base.network.parking_lanes
        return draw_lanes(self._road_network.graph, lanes, self._stretches, self._tick_rate, parking)
