"""Destinations. Each has a table of the seconds from every lane to it, which all who go there share."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from lanelife.kernel.documents.network import Point
from lanelife.kernel.engine.queries import nearest_lane
from lanelife.kernel.engine.state import FREE, Sim
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.reach import steps

MAX_GOALS = 64
REACH = 200.0
LONGEST_TRIP = 1800.0  # seconds
LANE_CHANGE_SECONDS = 3.0


class Goals:
    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self.places: list[Point] = []

    def index(self, place: Point) -> int:
        if place in self.places:
            return self.places.index(place)
        sim = self._sim
        agents = sim.agents[: sim.clock["slots"][0]]
        busy = set(agents["goal"][agents["kind"] != FREE].tolist())
        index = next(index for index in range(len(self.places) + 1) if index not in busy)
        if index >= MAX_GOALS:
            raise CommandError(f"agents can be bound for at most {MAX_GOALS} places at once")
        costs = self._costs(place)
        if index == len(self.places):
            self.places.append(place)
            sim.costs = np.concatenate([sim.costs, costs])
        else:
            self.places[index], sim.costs.reshape(len(self.places), -1)[index] = place, costs
        return index

    def load(self, places: list[Point]) -> None:
        self.places = places
        self._sim.costs = np.concatenate([np.zeros(0), *map(self._costs, places)])

    def _costs(self, place: Point) -> Array:
        sim, lanes = self._sim, self._sim.lanes
        found = [
            nearest_lane(sim, kind, r.NONE, *place, 0.0, 0.0, REACH)[0] for kind in r.WAY_CLASSES.values()
        ]
        goals = np.flatnonzero(
            np.isin(lanes["link"], lanes["link"][[lane for lane in found if lane != r.NONE]])
            & (lanes["after"] == r.NONE)
        )
        if not len(goals):
            return np.full(len(lanes), np.inf, np.float32)
        a, b = steps(lanes, sim.following)
        beside = np.flatnonzero(lanes["inner"] != r.NONE)
        seconds = np.r_[(lanes["length"] / lanes["speed"])[a], np.full(2 * len(beside), LANE_CHANGE_SECONDS)]
        a, b = np.r_[a, beside, lanes["inner"][beside]], np.r_[b, lanes["inner"][beside], beside]
        backwards = coo_array((seconds, (b, a)), shape=(len(lanes), len(lanes))).tocsr()
        return dijkstra(backwards, indices=goals, min_only=True, limit=LONGEST_TRIP).astype(np.float32)
