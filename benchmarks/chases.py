"""Counts the chases in which police come within 10 m of a player who keeps to the limit, in two minutes.

uv run python benchmarks/chases.py [town helsinki]

The police start out of sight, 300 m away by road. A "lawful" player is a bot of `run --bodies`, which
stops at red lights and gives way to everyone. A "restless" one takes random streets at the limit, and stops
only for what is in its way.
"""

import math
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from inputs import CITIES, bundled
from measuring import Figures, run_named

from lanelife.kernel import commands as c
from lanelife.kernel.bots import Bots
from lanelife.kernel.views import OBSERVER_POSE, RoadPlace, Show
from lanelife.kernel.world import World
from lanelife.server.worlds import load_setup

CHASES, HEAD_START, CAUGHT = 50, 300, 10.0  # metres
SETTLING_SECONDS, LONGEST_CHASE, STEP_SECONDS = 20, 120, 0.2
SIGHT, CLOSE_SIGHT, CONE_COS = 150.0, 60.0, 0.82
FIRST_SEED = 20_261_231
MARK = 0.05  # metres between the poses that are worked out ahead
PLAYER = 2  # the bot that tours
ACCEL, BRAKING, SIDEWAYS, LEG = 2.5, 5.0, 3.5, 200  # m/s², and metres


class Restless:
    """Takes over the touring bot's body. It `is_stranded` if its road is too short for a chase."""

    def __init__(self, world: World, chance: np.random.Generator) -> None:
        player = world.player(PLAYER)
        assert player is not None
        self._world, self._s, self._speed, self.period = world, 0.0, player.speed, world.tick_rate // 10
        points, heading = [np.array([player.pos])], player.heading
        for _ in range(12):
            here = points[-1][-1]
            places = [
                each
                for each in world.road_places(here, LEG, heading)
                if world.road_places(each.pos, 3 * LEG, each.heading)
            ]
            if places and (
                route := world.route(here, (place := places[chance.integers(len(places))]).pos, heading)
            ):
                points, heading = [*points, route.points[1:]], place.heading
        points = np.concatenate(points)
        along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        self.is_stranded, marks = along[-1] < 8 * LEG, np.arange(0, along[-1] + 3 * LEG, MARK)
        back, front = (
            np.column_stack([np.interp(marks + off, along, axis) for axis in points.T]) for off in (-2, 2)
        )
        self._places, self._headings = (
            ((back + front) / 2).tolist(),
            np.arctan2(*(front - back).T[::2]).tolist(),
        )

    def _pose(self, s: float) -> tuple[list[float], float]:
        return self._places[round(s / MARK)], self._headings[round(s / MARK)]

    def report(self) -> None:
        world, speed, seconds = self._world, self._speed, self.period / self._world.tick_rate
        (pos, heading), ahead = self._pose(self._s), 4 + speed * speed / (2 * BRAKING) + speed / 2
        wanted = max((each.speed_limit for each in world.road_places(pos, 0.1, heading)[:1]), default=speed)
        for metres in range(3, math.ceil(ahead + 3), 4):
            there, facing = self._pose(self._s + metres)
            turn = abs(math.remainder(self._pose(self._s + metres + 4)[1] - facing, math.tau)) + 1e-6
            wanted = min(wanted, math.sqrt(SIDEWAYS * 4 / turn + BRAKING * metres))
            wanted = wanted and wanted * (not world.blocks(tuple(there), facing, 4, 1.6))
        self._speed = min(max(wanted, speed - BRAKING * seconds), speed + ACCEL * seconds)
        self._s += self._speed * seconds
        pos, heading = self._pose(self._s)
        world.submit(
            c.MoveObservers(np.array([(PLAYER, *pos, heading, *pos, heading, self._speed)], OBSERVER_POSE))
        )


def run(world: World, driver: Bots | Restless, seconds: float) -> None:
    for _ in range(round(seconds * world.tick_rate / driver.period)):
        driver.report()
        world.step(driver.period)


def hideout(world: World, chance: np.random.Generator) -> RoadPlace | None:
    """A place out of the player's sight, from which the road to them is 300 m long or a little more."""
    player = world.player(PLAYER)
    assert player is not None
    facing = np.array([math.sin(player.heading), math.cos(player.heading)])
    places = [each for metres in range(100, 500, 20) for each in world.road_places(player.pos, metres)]
    for place in (places[each] for each in chance.permutation(len(places))):
        distance, offset = player.distance_to(*place.at), np.subtract(place.at, player.pos[::2])
        if distance > (SIGHT if offset @ facing > CONE_COS * distance else CLOSE_SIGHT):
            route = world.route(place.pos, player.pos, place.heading)
            if route and HEAD_START <= route.length < HEAD_START * 1.1:
                return place
    return None


def touches_traffic(world: World, car: int) -> bool:
    own = world.agents(ids=[car])[0]
    if not (ids := [each for each in world.agents_near(own["x"], own["z"], 12) if each != car]):
        return False
    near = world.agents(ids=ids)
    near = near[(np.abs(near["y"] - own["y"]) < 2.5) & ((near["show"] ^ own["show"]) & Show.HIDDEN == 0)]
    return bool(shapely.intersects(outlines(np.array([own])), outlines(near)).any())


def outlines(rows: np.ndarray) -> np.ndarray:
    ahead = np.c_[np.sin(rows["heading"]), np.cos(rows["heading"])]
    along, across = ahead * rows["length"][:, None] / 2, ahead[:, ::-1] * (1, -1) * rows["width"][:, None] / 2
    corners = np.stack([along + across, along - across, -along - across, across - along], axis=1)
    return shapely.polygons(corners + np.c_[rows["x"], rows["z"]][:, None])


def send_police(world: World, body: int, chance: np.random.Generator) -> int | None:
    if (place := hideout(world, chance)) is None:
        return None
    world.submit(c.SpawnAgent("base.sedan", place.at, place.heading))
    if (car := world.step(0)[-1].result) is not None:
        world.submit(c.MarkAgents(np.array([car]), keep=True, beacon=True, ignore_rules=True))
        world.submit(c.Chase(np.array([car]), body))
    return car


def chase(world: World, seed: int, is_restless: bool, count: int) -> tuple[float, bool, float] | None:
    """The seconds that it took, whether the police touched traffic, and the player's mean speed."""
    bots, chance = Bots(world, PLAYER, True, 0.0), np.random.default_rng(seed)
    run(world, bots, SETTLING_SECONDS)
    driver, body = Restless(world, chance) if is_restless else bots, world.bodies()[PLAYER][0]
    police = [car for _ in range(count) if (car := send_police(world, body, chance))]
    if len(police) < count or (isinstance(driver, Restless) and driver.is_stranded):
        return None
    touched, speeds = False, []
    for step in range(round(LONGEST_CHASE / STEP_SECONDS)):
        run(world, driver, STEP_SECONDS)
        if (player := world.player(PLAYER)) is None or player.body != body:
            return None  # the bot has run out of road, and been put somewhere else
        cars = world.agents(ids=police)
        touched |= any(touches_traffic(world, car) for car in cars["id"].tolist())
        speeds.append(player.speed)
        if any(player.distance_to(car["x"], car["z"]) < CAUGHT for car in cars):
            return step * STEP_SECONDS, touched, float(np.mean(speeds))
    return math.inf, touched, float(np.mean(speeds))


def chases(world: World, is_restless: bool, count: int) -> Figures:
    empty, results, seed = world.keyframe(), [], FIRST_SEED
    while len(results) < CHASES:
        seed += 0x9E3779B97F4A7
        world.restore(empty | {"state": empty["state"] | {"clock": empty["state"]["clock"] | {"seed": seed}}})
        results += filter(None, [chase(world, seed, is_restless, count)])
    world.restore(empty)
    seconds, touched, speeds = np.array(results).T
    return {
        "caught": f"{np.isfinite(seconds).sum()} of {CHASES}",
        "median_seconds": round(float(np.median(seconds)), 1),
        "touched_traffic": int(touched.sum()),
        "players_speed": round(float(speeds.mean()), 1),
    }


def on_map(file: Path) -> Figures:
    world = World(load_setup(file))
    return {player: chases(world, player == "restless", 1) for player in ("lawful", "restless")}


if __name__ == "__main__":
    run_named({"town": partial(on_map, bundled("town")), "helsinki": partial(on_map, CITIES["helsinki"])})
