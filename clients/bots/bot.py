"""A bot tours the roads in a car, and stops for red lights and for whatever is in its way."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from lanelife.clients.bots.roads import Roads, Tour
from lanelife.clients.library import Client, Invite, Link, Pending, View
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.protocol.chunks import Light, MarkKind, lights
from lanelife.clients.protocol.messages import Catalog

ACCEL, BRAKE, HARD_BRAKE = 1.8, 2.5, 8.0  # m/s²
TOP_SPEED = 12.0
LOOK_AHEAD = [float(metres) for metres in range(2, 40)]
HALF_WIDTH = 1.0
STANDING_GAP = 5.0  # from its centre
MAX_HEIGHT_APART = 3.0
MAX_STEP_SECONDS = 0.25
TAKE_AGAIN_SECONDS = 2.0
VIEW = View(range=0.4, map_reach=400)


def car_types(catalog: Catalog) -> list[str]:
    return [each.name for each in catalog.types if each.role == "car"]


class Bot:
    """It takes over a car near where it joins. Call `update` about twenty times a second."""

    def __init__(self, invite: str | Invite | None, number: int) -> None:
        self.client = Client(invite, name=f"Bot {number}", view=VIEW)
        self._number, self._roads, self._map_revision = number, Roads(), -1
        self._tour: Tour | None = None
        self._taking: tuple[Pending, np.void] | None = None
        self._speed = self._next_take = 0.0
        self._time = time.monotonic()

    def update(self) -> None:
        corrected = any(event.name == "body.corrected" for event in self.client.poll())
        seconds, self._time = min(time.monotonic() - self._time, MAX_STEP_SECONDS), time.monotonic()
        if self.client.link is not Link.CONNECTED or corrected:
            self._tour = None
        elif self._tour is None:
            self._take_a_car()
        else:
            self._drive(self._tour, seconds)

    def _take_a_car(self) -> None:
        replica = self.client.replica
        if self._taking is None and self._time >= self._next_take:
            agents, names = replica.agents_at(replica.tick), car_types(replica.catalog)
            is_car = np.array([each.name in names for each in replica.catalog.types] or [False])
            if len(cars := agents[is_car[agents["type"]] & (agents["owner"] == 0)]):
                car = cars[self._number * len(names) % len(cars)]
                self._taking = self.client.command("observer.take", {"agent": int(car["id"])}), car
                self._next_take = self._time + TAKE_AGAIN_SECONDS
        elif self._taking is not None and self._taking[0].done:
            (taken, car), self._taking = self._taking, None
            if taken.refusal is None:
                self._read_map()
                pos = float(car["x"]), float(car["y"]), float(car["z"])
                self._tour, self._speed = Tour(self._roads, pos, self._number), float(car["speed"])
                self._tour.join_lane(float(car["heading"]))

    def _read_map(self) -> None:
        replica = self.client.replica
        if replica.map_revision != self._map_revision:
            self._map_revision = replica.map_revision
            for chunk in replica.chunks.values():
                self._roads.add(chunk)

    def _drive(self, tour: Tour, seconds: float) -> None:
        self._read_map()
        safe = math.sqrt(2 * BRAKE * max(0.0, self._free_metres(tour) - STANDING_GAP))
        wanted = min(TOP_SPEED, safe, tour.legs[0].speed if tour.legs else 0.0)
        self._speed = min(max(wanted, self._speed - HARD_BRAKE * seconds), self._speed + ACCEL * seconds)
        tour.advance(self._speed * seconds)
        self.client.move(tour.pos, tour.heading)
        self.client.move_body(tour.pos, tour.heading, self._speed)

    def _free_metres(self, tour: Tour) -> float:
        path = np.array(tour.ahead(LOOK_AHEAD)).reshape(-1, 3)
        blocked = self._in_agents(path) | self._at_red_lights(path, {leg.lane for leg in tour.legs})
        return LOOK_AHEAD[blocked.argmax()] if blocked.any() else math.inf

    def _in_agents(self, path: np.ndarray) -> np.ndarray:
        replica = self.client.replica
        agents = replica.agents_at(replica.tick_at(self._time))
        agents = agents[agents["owner"] != (replica.welcome and replica.welcome.player)]
        length, width = np.array([(t.length, t.width) for t in replica.catalog.types])[agents["type"]].T
        dx, dy, dz = (path[:, [axis]] - agents[name] for axis, name in enumerate("xyz"))
        sin, cos = np.sin(agents["heading"]), np.cos(agents["heading"])
        inside = (abs(dx * sin + dz * cos) < length / 2 + HALF_WIDTH) & (
            abs(dx * cos - dz * sin) < width / 2 + HALF_WIDTH
        )
        return (inside & (abs(dy) < MAX_HEIGHT_APART)).any(axis=1)

    def _at_red_lights(self, path: np.ndarray, lanes: set[int]) -> np.ndarray:
        replica, blocked = self.client.replica, np.zeros(len(path), bool)
        keys = np.fromiter(lanes, np.uint64)
        for chunk in replica.chunks.values():
            marks = chunk.marks[chunk.marks["kind"] == MarkKind.LIGHT]
            if len(marks):
                red = marks[
                    (marks["lane"][:, None] == keys).any(axis=1)
                    & (lights(marks, replica.tick) != Light.GREEN)
                ]
                gaps = np.hypot(
                    path[:, [0]] - chunk.corner[0] - red["x"], path[:, [2]] - chunk.corner[1] - red["z"]
                )
                blocked |= (gaps < HALF_WIDTH).any(axis=1)
        # Too close to stop: it clears the junction instead.
        blocked[: np.searchsorted(LOOK_AHEAD, self._speed**2 / (2 * HARD_BRAKE))] = False
        return blocked


@contextmanager
def bots_in_background(invite: str | Invite | None, count: int) -> Iterator[list[Bot]]:
    """Drives them from a thread until the block ends."""
    stop = threading.Event()

    def drive() -> None:
        while not stop.wait(REPORT_SECONDS):
            for bot in bots:
                bot.update()

    with ExitStack() as cleanup:
        bots = [Bot(invite, number + 1) for number in range(count)]
        for bot in bots:
            cleanup.enter_context(bot.client)
        thread = threading.Thread(target=drive, name="bots", daemon=True)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(stop.set)
        yield bots
