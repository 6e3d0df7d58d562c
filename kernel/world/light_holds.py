"""Holds traffic lights red or green for a while, by giving them one long cycle.

So drivers, walkers and clients all read a held light as they read any other.
"""

from typing import Any, NamedTuple

import numpy as np

from lanelife.kernel.agents.state import NEVER, Sim
from lanelife.kernel.arrays import Array
from lanelife.kernel.commands import HoldLights
from lanelife.kernel.engine.fixtures import LIGHT_PLACE, alert_lanes, find_lights
from lanelife.kernel.errors import CommandError, shown_place
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.growable import copied
from lanelife.kernel.graph.records import ALL_RED_SECONDS, AMBER_SECONDS, LIGHT, NONE

REACH, ONE_JUNCTION = 50.0, 80.0  # metres to the nearest light, and from there to the others
SAME_APPROACH_COS = 0.85
LATE_SECONDS = 2  # of red after a hold, for a client that has yet to hear of its end
MOST_LIGHTS = 1024  # around one place


class Held(NamedTuple):
    """One light's plan, in ticks."""

    since: int
    green_from: int
    green_until: int
    until: int  # when it goes back to its own plan


Light = tuple[int, float]  # its lane's key, as a signed number, and how far along that it is


class LightHolds:
    """The lights that are held, laid over a world's table of stretches."""

    def __init__(self, sim: Sim) -> None:
        self._sim = sim
        self.held: dict[Light, Held] = {}
        self.next_end = NEVER
        self._graph: Any = None
        self._rows: dict[Light, int] = {}  # of their stretches
        self._plain: Array = sim.stretches  # as the interventions left them
        self._written: Array | None = None

    def hold(self, command: HoldLights, graph: LaneGraph) -> None:
        sim, tick, rate = self._sim, self._sim.clock["tick"].item(), self._sim.clock["rate"].item()
        lights = self._junction_at((command.at[0], command.at[-1]))
        stretches = sim.stretches[lights["stretch"]]
        keys = sim.lanes["key"][stretches["lane"]].view(np.int64).tolist()
        names = list(zip(keys, stretches["end"].tolist(), strict=True))
        if not (command.seconds or self.held.keys() & names):
            return
        amber, change = round(AMBER_SECONDS * rate), round((AMBER_SECONDS + ALL_RED_SECONDS) * rate)
        cycle, offset, green = (_ticks(stretches[name], rate) for name in ("cycle", "offset", "green"))
        green_until = tick + np.minimum(green - (tick + offset) % cycle, 0)
        favoured = _favoured(lights, command.green_from) & (command.seconds > 0)
        # Nobody gets green, from the hold or from the plan that follows it, until the others have cleared.
        cleared = max(tick, int(green_until[~favoured].max(initial=tick - change)) + change)
        is_going = green_until + amber > tick
        if favoured.any():
            begins = tick if is_going[favoured].all() else cleared
            ends = max(tick + round(command.seconds * rate), begins + rate)
            until = max(ends + change, cleared)
        else:
            begins = ends = until = max(tick + round(command.seconds * rate), cleared, tick + 1)
        for row, light in enumerate(names):
            own = (begins, ends) if favoured[row] else (int(green_until[row]) - rate, int(green_until[row]))
            self.held[light] = Held(tick, own[0], own[1], until)
        self.lay_over(graph)
        alert_lanes(sim, stretches["lane"].astype(np.int64), True)

    def lapse(self) -> bool:
        """Ends the holds that are over, and returns whether there were any."""
        tick = self._sim.clock["tick"].item()
        if tick < self.next_end:
            return False
        over = [light for light, held in self.held.items() if held.until <= tick]
        self.held = {light: held for light, held in self.held.items() if held.until > tick}
        self.lay_over(self._graph)
        lanes = self._graph.find(np.array([key for key, _ in over]).view(np.uint64))
        alert_lanes(self._sim, lanes[lanes != NONE].astype(np.int64), True)
        return True

    def lay_over(self, graph: LaneGraph) -> None:
        """Writes the holds into a copy of the world's stretches. Call it whenever those are replaced."""
        sim, rate = self._sim, self._sim.clock["rate"].item()
        if sim.stretches is not self._written:
            self._plain = sim.stretches
        if graph is not self._graph:
            self._graph, self._rows = graph, {}
        self.next_end = min((each.until for each in self.held.values()), default=NEVER)
        sim.stretches = copied(self._plain) if self.held else self._plain
        self._written = stretches = sim.stretches
        self._rows = {light: self._rows.get(light) or self._row_of(light) for light in self.held}
        plans = np.array([(self._rows[light], *held) for light, held in self.held.items()], np.int64)
        plans = plans.reshape(-1, 1 + len(Held._fields))
        plans = plans[plans[:, 0] != NONE]
        rows, since, green_from, green_until, until = plans[stretches["control"][plans[:, 0]] == LIGHT].T
        if len(rows):
            cycle = until - np.minimum(green_from, since) + LATE_SECONDS * rate
            stretches["cycle"][rows], stretches["offset"][rows] = cycle / rate, -green_from % cycle / rate
            stretches["green"][rows] = (green_until - green_from) / rate

    def _row_of(self, light: Light) -> int:
        """A light's stretch, or NONE if an edit has taken it away."""
        if (lane := self._graph.find(np.array([light[0]]).view(np.uint64))[0]) == NONE:
            return NONE
        first, count = self._graph.lanes[lane][["first_stretch", "stretch_count"]].item()
        found = np.flatnonzero(self._plain["end"][first : first + count] == light[1])
        return first + int(found[0]) if len(found) else NONE

    def dump(self) -> list[list[Any]]:
        return [[*light, *held] for light, held in sorted(self.held.items())]

    def load(self, saved: list[list[Any]]) -> bool:
        """Takes what `dump` gave, and returns whether any light changes. The caller lays them over."""
        before, self.held = self.held, {(key, end): Held(*plan) for key, end, *plan in saved}
        return before != self.held

    def _junction_at(self, at: tuple[float, float]) -> Array:
        """Rows of LIGHT_PLACE for the nearest light, and for those that keep time with it."""
        sim, lights = self._sim, np.empty(MOST_LIGHTS, LIGHT_PLACE)
        lights = lights[: find_lights(sim, *at, REACH + ONE_JUNCTION, lights)]
        if not len(lights) or (apart := _squared_from(lights, *at)).min() > REACH * REACH:
            raise CommandError(f"there are no traffic lights within {REACH:g} m of {shown_place(at)}")
        nearest, stretches = int(apart.argmin()), sim.stretches[lights["stretch"]]
        group, junction = stretches["group"], sim.lanes["junction"][stretches["lane"]]
        # A signal that an intervention has added is in no group.
        together = group == group[nearest] if group[nearest] else junction == junction[nearest]
        return lights[
            together & (_squared_from(lights, *lights[nearest][["x", "z"]].item()) < ONE_JUNCTION**2)
        ]


def _ticks(seconds: Array, rate: int) -> Array:
    return (seconds.astype(np.float64) * rate + 0.5).astype(np.int64)


def _squared_from(lights: Array, x: float, z: float) -> Array:
    return (lights["x"] - x) * (lights["x"] - x) + (lights["z"] - z) * (lights["z"] - z)


def _favoured(lights: Array, place: tuple[float, ...] | None) -> Array:
    """Which lights face the traffic that comes from a place."""
    if place is None:
        return np.zeros(len(lights), bool)
    dx, dz = (
        lights[axis].min() / 2 + lights[axis].max() / 2 - at
        for axis, at in (("x", place[0]), ("z", place[-1]))
    )
    best = lights[np.argmax(lights["dx"] * dx + lights["dz"] * dz)]
    return lights["dx"] * best["dx"] + lights["dz"] * best["dz"] > SAME_APPROACH_COS
