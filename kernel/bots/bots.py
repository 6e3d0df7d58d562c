"""Bots for `run`: observers that stand by busy junctions, or tour the roads."""

from collections import deque

import numpy as np

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, hash_rows, ranges
from lanelife.kernel.bots.driving import TOURING_BOT, tour
from lanelife.kernel.commands import AddObserver, MoveObservers, SetBody
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.connectivity import strong_components
from lanelife.kernel.jit import decoded
from lanelife.kernel.views import OBSERVER_POSE, POSE
from lanelife.kernel.world import World
from lanelife.kernel.world.reading import sample_of
from lanelife.kernel.world.road_network import is_large_vehicle

REPORTS_A_SECOND, BODY_REPORTS_A_SECOND = 5, 10
CANDIDATES_PER_BOT = 8
JUNCTION_SEARCH, KERBSIDE = 200.0, 6.0
SHORTEST_START = 15.0
SMALLEST_CIRCUIT = 1000.0  # metres of lane
HEADING_DIGITS = 6
RESTART_TRIES, SIGHT, BODY_ROOM = 24, 90.0, 60.0


class Bots:
    """The bots of one world. Bot n is observer n. The odd ones stand and the even ones tour."""

    def __init__(self, world: World, count: int, bodies: bool, delay: float) -> None:
        self._world = world
        self.period = max(world.tick_rate // (BODY_REPORTS_A_SECOND if bodies else REPORTS_A_SECOND), 1)
        self._late = round(delay * world.tick_rate / self.period + 0.49)
        self._body = _smallest_car(world) if bodies else None
        self._seed = int(world.core.sim.clock["seed"][0] >> np.uint64(1))
        self._survey()
        starts = _spread(world.core.sim, self._starts, count, self._seed)
        self._touring = np.zeros(count // 2, TOURING_BOT)
        self._touring["observer"] = np.arange(2, count + 1, 2)
        self._reports: deque[Array] = deque()
        for index, stretch in enumerate(starts[::2].tolist()):
            world.submit(AddObserver(2 * index + 1, *self._by_busy_junction(stretch)))
        for bot, stretch in zip(self._touring, starts[1::2].tolist(), strict=True):
            self._start(bot, stretch)

    def _survey(self) -> None:
        sim = self._world.core.sim
        lanes, stretches = sim.lanes, sim.stretches
        long_enough = stretches["end"] - stretches["start"] > SHORTEST_START
        way_class = lanes["way_class"][stretches["lane"]]
        if not long_enough.any():
            raise InputError("--bots: this world has no way for a bot to stand by")
        self._starts = np.flatnonzero(long_enough & (way_class == way_class[long_enough].min()))
        # A bot keeps to one class of way, and most of a city's lanes are paths.
        own = np.flatnonzero(lanes["way_class"] == way_class[self._starts[0]])
        counts = lanes["next_count"][own]
        onward = np.searchsorted(own, sim.following[ranges(lanes["first_next"][own], counts)])
        circuit = strong_components(np.repeat(np.arange(len(own)), counts), onward, len(own))
        is_long = (np.bincount(circuit, lanes["length"][own]) > SMALLEST_CIRCUIT) & (np.bincount(circuit) > 1)
        self._on_circuit = np.zeros(len(lanes), bool)
        self._on_circuit[own] = is_long[circuit]
        self._roads = self._world.core.road_network
        self._appeal = np.zeros(len(self._world.core.road_network.graph.junctions))
        approach = (lanes["flags"] & (r.CONNECTOR | r.CLOSED) == 0) & (lanes["way_class"] == r.ROAD)
        np.add.at(self._appeal, lanes["junction"][approach], lanes["speed"][approach])
        self._appeal *= self._world.core.road_network.graph.junctions["arms"] >= 3

    def _place(self, stretch: int, share: float) -> tuple[tuple[float, float, float], float, float]:
        sim = self._world.core.sim
        row = sim.stretches[stretch]
        s = float(row["start"] + (row["end"] - row["start"]) * share)
        sample = sample_of(r.points_of(sim.lanes[row["lane"]], sim.points), s)
        return sample["pos"], round(float(np.arctan2(*sample["direction"])), HEADING_DIGITS), s

    def _by_busy_junction(self, stretch: int) -> tuple[tuple[float, float, float], float]:
        """A place a few steps off the busiest junction near a stretch, and the heading that faces it."""
        (x, y, z), heading, _ = self._place(stretch, 0.5)
        junctions, busy = self._world.core.road_network.graph.junctions, np.flatnonzero(self._appeal)
        if not len(busy):
            return (x, y, z), heading
        dx, dz = junctions["x"][busy] - x, junctions["z"][busy] - z
        distance = np.sqrt(dx * dx + dz * dz)
        near = busy[distance <= max(JUNCTION_SEARCH, distance.min())]
        chosen = junctions[near[self._appeal[near].argmax()]]
        pos = (float(chosen["x"]) + 2 * KERBSIDE, float(chosen["y"]), float(chosen["z"]) + 2 * KERBSIDE)
        return pos, round(-0.75 * np.pi, HEADING_DIGITS)

    def _start(self, bot: np.void, stretch: int) -> None:
        world, observer = self._world, int(bot["observer"])
        pos, heading, s = self._place(stretch, 0.5)
        row = world.core.sim.stretches[stretch]
        bot["busy_to"] = 0.0
        bot["route"], bot["s"], bot["speed"], bot["lost"] = r.NONE, s, 0.0, False
        bot["route"][0], bot["behind"], bot["cleared"] = row["lane"], r.NONE, row["end"]
        if observer not in world.core.observers.requests:
            world.submit(AddObserver(observer, pos, heading))
        if self._body:
            world.submit(SetBody(observer, self._body, pos, heading))

    def _fresh_start(self, index: int) -> int:
        """Picks a stretch to restart on, if possible with room for a body and out of the others' sight."""
        world, tries = self._world, np.arange(RESTART_TRIES)
        draws = hash_rows(tries, tries * 0 + self._seed, tries * 0 + world.tick, tries * 0 + index)
        options, eyes = self._starts[draws % np.uint64(len(self._starts))].tolist(), world.observers()

        def drawbacks(stretch: int) -> tuple[bool, bool]:
            (x, y, z), heading, _ = self._place(stretch, 0.5)
            seen = (np.maximum(np.abs(eyes["x"] - x), np.abs(eyes["z"] - z)) < SIGHT).any()
            return world.blocks((x, y, z), heading, BODY_ROOM, 3.0), bool(seen)

        return min(options, key=drawbacks) if self._body else options[0]

    def report(self) -> None:
        """Moves the touring bots on by one `period`, and submits their poses."""
        world, bots = self._world, self._touring
        if world.core.road_network is not self._roads:
            self._survey()
            bots["lost"] = True
        for index in np.flatnonzero(bots["lost"]).tolist():
            self._start(bots[index], self._fresh_start(index))
            for report in self._reports:
                report["observer"][index] = -(2**62)  # nobody: it is not where these say any more
        poses = np.zeros(len(bots), OBSERVER_POSE)
        others = world.poses() if self._body else np.zeros(0, POSE)
        seconds = self.period / world.tick_rate
        tour(world.core.sim, bots, self._on_circuit, others, self._body is not None, seconds, poses)
        for name in ("heading", "body_heading"):
            poses[name] = poses[name].round(HEADING_DIGITS)
        self._reports.append(poses)
        if len(self._reports) > self._late:
            world.submit(MoveObservers(self._reports.popleft()))


def _smallest_car(world: World) -> str:
    cars = [
        kind
        for kind in world.catalog.types
        if kind.role == "car" and not is_large_vehicle(kind.length, kind.width)
    ]
    if not cars:
        raise InputError("--bodies: this world has no type of car for a bot to drive")
    return min(cars, key=lambda kind: kind.length).name


def _spread(sim: Sim, starts: Array, count: int, seed: int) -> Array:
    """Draws starting stretches by length of road, each as far as it can be from those before it."""
    stretches, lanes, points = sim.stretches, sim.lanes, sim.points
    total = np.cumsum((stretches["end"] - stretches["start"])[starts])
    draws = hash_rows(np.full(count * CANDIDATES_PER_BOT, seed), np.arange(count * CANDIDATES_PER_BOT))
    options = starts[np.searchsorted(total, (draws >> np.uint64(11)) * 2.0**-53 * total[-1])]
    lane = lanes[stretches["lane"][options]]
    middle = decoded(points[lane["first_point"] + lane["point_count"] // 2])
    chosen, room = [], np.full(len(options), np.inf)
    for bot in range(count):
        best = bot * CANDIDATES_PER_BOT + int(room[bot * CANDIDATES_PER_BOT :][:CANDIDATES_PER_BOT].argmax())
        dx, dz = middle["x"] - middle["x"][best], middle["z"] - middle["z"][best]
        room = np.minimum(room, dx * dx + dz * dz)
        chosen.append(options[best])
    return np.array(chosen)
