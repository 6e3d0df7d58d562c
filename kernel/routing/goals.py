"""Goals: the places that agents are bound for.

Each has a table of the seconds from every lane to it, which all who go there share.
"""

import numpy as np

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.state import FREE, Sim
from lanelife.kernel.arrays import Array
from lanelife.kernel.documents.network import Point
from lanelife.kernel.engine.queries import nearest_lane
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.routing.routes import BY_BUS, TABLES_KEPT, Routes, abreast, remembered

MAX_GOALS = TABLES_KEPT
REACH = 200.0

Goal = tuple[float, float, int]  # x, z, and whom it is for
FOR_ANYONE, FOR_TRIPS, FOR_BUSES = False, True, 2  # a keyframe stores these. A trip's is on a road


class Goals:
    """A world's goals, which it numbers, and whose tables it keeps in `sim.costs`."""

    def __init__(self, sim: Sim, graph: LaneGraph) -> None:
        self._sim = sim
        self.places: list[Goal] = []
        self._held: set[int] = set()
        self._use(graph)

    def _use(self, graph: LaneGraph) -> None:
        self.open_routes = self.routes = self._detours = Routes(graph)
        self._links_by_goal: dict[Goal, tuple[int, ...]] = {}
        self._links: list[tuple[int, ...]] = []
        self._shut = self._blocked = self._walled = np.zeros(0, np.int64)

    def index(self, place: Point, with_buses: bool) -> tuple[int, int]:
        """The numbers of the goal at a place, for all but buses and for them. A new one is added."""
        differ = with_buses and (self._sim.lanes["barred"] & (r.CAR | r.BUS)).any()
        general, buses = self._indices([(*place, FOR_ANYONE), (*place, FOR_BUSES if differ else FOR_ANYONE)])
        return general, buses

    def hold(self, places: list[Point]) -> list[int]:
        """Numbers the demand's destinations.

        They stay until the next call, even while nobody is bound for them.
        """
        before, self._held = self._held, set()
        indices = self._indices([(*place, FOR_TRIPS) for place in places])
        self._held = set(indices)
        if released := before - self._held:
            released -= self._busy()
            while len(self.places) - 1 in released:  # so that undoing a change leaves no trace
                self.places.pop()
            self._write()
        return indices

    def make_room(self, places: list[Point]) -> None:
        """Frees goals, so that `hold` cannot fail for these places.

        Agents that are bound for a goal that must go roam on.
        """
        needed: set[Goal] = {(*place, FOR_TRIPS) for place in places}
        if len(needed | set(self.places)) <= MAX_GOALS:
            return
        others = [
            index for index in sorted(self._busy()) if index > r.NONE and self.places[index] not in needed
        ]
        others.sort(
            key=lambda index: self.places[index][2] == FOR_TRIPS
        )  # former exits go before what a script chose
        agents = self._sim.agents[: self._sim.clock["slots"][0]]
        agents["goal"][np.isin(agents["goal"], others[MAX_GOALS - len(needed) :])] = r.NONE

    def _busy(self) -> set[int]:
        agents = self._sim.agents[: self._sim.clock["slots"][0]]
        return self._held | set(
            agents["goal"][(agents["kind"] != FREE) & (agents["goal"] < FIRST_GUIDE)].tolist()
        )

    def _indices(self, goals: list[Goal]) -> list[int]:
        if new := [goal for goal in dict.fromkeys(goals) if goal not in self.places]:
            busy = self._busy() | {self.places.index(goal) for goal in goals if goal in self.places}
            free = [index for index in range(MAX_GOALS) if index not in busy]
            if len(new) > len(free):
                raise CommandError(f"agents can be bound for at most {MAX_GOALS} places at once")
            for index, goal in zip(free, new, strict=False):
                self.places[index : index + 1] = [goal]
            self._write()
        return [self.places.index(goal) for goal in goals]

    def load(self, places: list[Goal], graph: LaneGraph, precomputed: "Goals | None") -> None:
        if graph is not self.routes.graph:
            self._use(graph)
        if precomputed:
            self.open_routes, self._detours = precomputed.open_routes, precomputed._detours
            self._links_by_goal = precomputed._links_by_goal
        self.places, self.routes, self._held = places, self.open_routes, set()
        self._write()

    def avoid(self, shut: Array, blocked: Array) -> None:
        """Routes everyone round these shut and blocked lanes."""
        self._shut, self._blocked, blocked = shut, blocked, np.union1d(blocked, self._walled)
        if not self.routes.avoids(shut, blocked):
            self.routes = self._avoiding(shut, blocked)
            self._write()

    def avoid_props(self, walled: Array) -> None:
        """Routes everyone round the lanes that props bar too."""
        self._walled = walled
        self.avoid(self._shut, self._blocked)

    def prepare(self, shut: Array, blocked: Array, exits: list[int]) -> None:
        """Works out the tables that `avoid` will need, and `hold` for the places on these links."""
        links, blocked = self._links, np.union1d(blocked, self._walled)
        self._avoiding(shut, blocked).to_each(links + [(end,) for end in exits if (end,) not in links])

    def _avoiding(self, shut: Array, blocked: Array) -> Routes:
        for routes in (self.open_routes, self.routes, self._detours):
            if routes.graph is self.open_routes.graph and routes.avoids(shut, blocked):
                return routes
        self._detours = routes = Routes(self.open_routes.graph, shut, blocked)
        return routes

    def _write(self) -> None:
        self._links = [self.links_of(place) for place in self.places]
        self._sim.costs = self.routes.to_each(self._links)

    def links_of(self, goal: Goal) -> tuple[int, ...]:
        return remembered(self._links_by_goal, goal, self._links_of)

    def _links_of(self, goal: Goal) -> tuple[int, ...]:
        x, z, whom = goal
        roads_alone = whom == FOR_TRIPS
        classes = [r.ROAD] if roads_alone else r.WAY_CLASSES.values()
        found = [nearest_lane(self._sim, kind, r.NONE, x, z, 0.0, 0.0, REACH)[0] for kind in classes]
        lanes = self._sim.lanes
        links = [int(lanes["link"][lane]) for lane in found if lane != r.NONE]
        if not roads_alone:  # a place on a street is reached on either side of it
            beside = lanes[[lane for link in sorted(set(links)) for lane in abreast(lanes, link)]]
            across = np.r_[beside["oncoming"], beside["twin"]]
            links += lanes["link"][across[across != r.NONE]].tolist()
        return (*links, BY_BUS) if whom == FOR_BUSES else tuple(links)
