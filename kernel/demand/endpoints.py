"""Where trips start and end: the roads at the map's edge, or with none of those a spread of streets."""

from functools import cached_property

import numpy as np

from lanelife.kernel.arrays import Array, group_any, group_argmin
from lanelife.kernel.catalog import CAR_SIZE
from lanelife.kernel.documents.demand import MAX_DESTINATIONS
from lanelife.kernel.documents.network import Point
from lanelife.kernel.errors import CommandError, shown_place
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.connectivity import components, strong_components
from lanelife.kernel.graph.records import lane_steps
from lanelife.kernel.graph.vectors import norm
from lanelife.kernel.routing.streets import Streets, as_place

REACH = 50.0
ROOM_TO_START = CAR_SIZE[0] + 2
AT_THE_BOUNDARY = 2.0  # metres along its lane, within which a car is seen to come from outside
INSIDE_ENDPOINTS, ROOM_INSIDE = 8, 30.0
BACK_STREET_SPEED = 6.0
# Each destination has a table of all lanes, so a very large map gets fewer.
TABLE_ROWS, FEWEST_EXITS = 4_000_000, 12


class Endpoints:
    """The links of a graph that serve as entries and exits, and finding one by place."""

    def __init__(self, streets: Streets) -> None:
        self.streets = streets

    @cached_property
    def start_of(self) -> Array:
        """For each lane, the first place with room for a car to stand, or infinity."""
        stretches = self.streets.graph.stretches
        roomy = stretches[stretches["end"] - stretches["start"] >= ROOM_TO_START]
        first = roomy[group_argmin(roomy["lane"], roomy["start"])]
        starts = np.full(len(self.streets.lanes), np.inf)
        starts[first["lane"]] = first["start"]
        return starts

    def is_at_boundary(self, link: int) -> bool:
        return bool(self.streets.lanes["flags"][link] & r.ENTRY) and self.start_of[link] <= AT_THE_BOUNDARY

    @cached_property
    def entries(self) -> list[int]:
        outer = self._flagged(r.ENTRY)
        return self._choose(outer[self.start_of[outer] <= AT_THE_BOUNDARY], MAX_DESTINATIONS)

    @cached_property
    def exits(self) -> list[int]:
        most = min(max(TABLE_ROWS // max(len(self.streets.lanes), 1), FEWEST_EXITS), MAX_DESTINATIONS)
        return self._choose(self._flagged(r.EXIT), most)

    @cached_property
    def _links(self) -> Array:
        """The links that have a lane for cars."""
        lanes, roads, links = self.streets.lanes, self.streets.roads, self.streets.links
        return links[group_any(lanes["link"][roads], lanes["barred"][roads] & r.CAR == 0, len(lanes))[links]]

    def _flagged(self, flag: int) -> Array:
        """The links with a flag, without the scraps of road that the map's edge has cut off from the rest."""
        lanes, links = self.streets.lanes, self._links
        links = links[lanes["flags"][links] & flag != 0]
        return links[self._in_main(False)[links]]

    def _in_main(self, strong: bool) -> Array:
        lanes, roads = self.streets.lanes, self.streets.roads
        a, b = lane_steps(lanes, self.streets.graph.following)
        beside = roads[lanes["link"][roads] != roads]
        kerb = lanes["link"][beside]
        part = (strong_components if strong else components)(
            np.r_[a, beside, kerb], np.r_[b, kerb, beside], len(lanes)
        )
        return part == np.bincount(part[roads], lanes["length"][roads], 1).argmax()

    def _choose(self, outer: Array, most: int) -> list[int]:
        lanes = self.streets.lanes
        streets = outer[lanes["speed"][outer] > BACK_STREET_SPEED]
        outer = streets if len(streets) else outer
        if len(outer) < 2 and len(inside := self._inside):
            outer = np.unique(np.r_[outer, inside])
        return outer[np.lexsort((lanes["key"][outer], -lanes["speed"][outer]))][:most].tolist()

    @cached_property
    def _inside(self) -> Array:
        """Long streets that can all reach each other, each as far as can be from those before it."""
        lanes, links = self.streets.lanes, self._links
        links = links[
            self._in_main(True)[links] & (lanes["length"][links] - self.start_of[links] > ROOM_INSIDE)
        ]
        if len(links) < 2:
            return links[:0]
        links = links[np.argsort(lanes["key"][links])]
        places = self.streets.lines.at(links, lanes["length"][links] / 2)
        apart, chosen = np.full(len(links), np.inf), []
        for _ in range(min(INSIDE_ENDPOINTS, len(links))):
            chosen.append(int(apart.argmax()))
            apart = np.minimum(apart, norm(places - places[chosen[-1]]))
        return links[chosen]

    def entry_place(self, link: int) -> Point:
        return self.streets.spot(link, 0.0 if self.is_at_boundary(link) else None)[0]

    def exit_place(self, link: int) -> Point:
        lines = self.streets.lines
        leaves = self.streets.lanes["flags"][link] & r.EXIT
        return as_place(lines.xyz[lines.last[link]]) if leaves else self.streets.spot(link)[0]

    def entry_at(self, at: Point, reach: float = REACH) -> int:
        link = self._link_at(at, reach, r.ENTRY)
        if np.isinf(self.start_of[link]):
            raise CommandError(f"the road at {shown_place(at)} is too short for cars to start on")
        return link

    def exit_at(self, at: Point) -> int:
        return self._link_at(at, REACH, r.EXIT)

    def _link_at(self, at: Point, reach: float, flag: int) -> int:
        """The link at a place. Of a two-way road it picks the direction that has the flag, ENTRY or EXIT."""
        link = self.streets.link_at(at, None, reach)
        opposite, flags = self.streets.opposite(link), self.streets.lanes["flags"]
        return opposite if opposite != r.NONE and flags[opposite] & flag and not flags[link] & flag else link
