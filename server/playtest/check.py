"""Plays a mod twice and replays it, to see that it works and always does the same."""

import multiprocessing
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

from attrs import frozen

from lanelife.clients.library import RefusedError
from lanelife.kernel.commands import Outcome, command_from_data, command_to_data
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup, starting_observer
from lanelife.kernel.world import World
from lanelife.server.playtest.game import Playtest
from lanelife.server.playtest.players import PlaytestPlayer

SPEED = 15.0  # m/s
APART, ROAM = 20.0, 150.0  # metres
ACT_SECONDS, ROAM_SECONDS = 5, 15


@frozen
class Run:
    """What one run of a mod gave."""

    hashes: list[str]  # after each second
    most: dict[str, int]  # of each type at once
    reports: list[str]
    failed: bool
    seconds: dict[str, float]
    commands: dict[str, str]
    keys: list[dict[str, str]]
    shown: list[str]  # the keys of the items
    replayed_hash: str


@frozen
class Check:
    """Two runs of one mod, which should be alike."""

    first: Run
    second: Run

    @property
    def faults(self) -> list[str]:
        faults = ["a handler failed or was switched off"] if self.first.failed else []
        pairs = zip(self.first.hashes, self.second.hashes, strict=True)
        if differing := [second for second, (a, b) in enumerate(pairs, start=1) if a != b]:
            faults.append(
                f"two runs differ after {differing[0]} s: use ctx.random and ctx.time, and sort any set"
            )
        if self.first.replayed_hash != self.first.hashes[-1]:
            faults.append("a replay of the run ends differently: change the world only through ctx")
        return faults


def run_twice(setup: Setup, seconds: int) -> Check:
    """Runs a world with its scripts here, and again in another process."""
    first = _run(setup, seconds)
    # Another process has other addresses and another order of sets, and none of the first run's globals.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return Check(first, pool.submit(_run, setup, seconds).result())


def _run(setup: Setup, seconds: int) -> Run:
    game = Playtest(world=setup, strict=False)
    world, runner, cast = game.world, game.runner, _Cast(game, seconds)
    hashes: list[str] = []
    most: Counter[str] = Counter()
    for second in range(seconds):
        cast.play_until((second + 1) * world.tick_rate, second)
        hashes.append(world.hash())
        most |= Counter(world.stats()["types"])
    failed = bool(runner.faults or runner.switched_off)
    replayed = replay(setup, game.history, world.tick).hash()
    commands: dict[str, str] = dict(runner.commands)
    used = runner.seconds, commands, runner.keys, sorted(cast.shown)
    return Run(hashes, dict(most), game.log, failed, *used, replayed)


class _Cast:
    """The players of a check. Ada drives to her markers. Bo has no body at first, and leaves early."""

    def __init__(self, game: Playtest, seconds: int) -> None:
        self._game, self._leaving = game, seconds * 3 // 4 or seconds
        setup = game.world.setup
        x, y, z = self._start = (setup.observers or (starting_observer(setup.network),))[0].pos
        self._car = next(each.name for each in setup.catalog.types if each.role == "car")
        self._ada, self._bo = game.join("Ada", (x, y, z)), game.join("Bo", (x + APART, y, z))
        self.shown: set[str] = set()

    def play_until(self, tick: int, second: int) -> None:
        if second == self._leaving:
            self._bo.leave()
        for player, gets_in in (self._ada, 0), (self._bo, self._leaving // 2):
            if player.is_present:
                self._act(player, second, gets_in)
                self.shown.update(player.shown)
        with suppress(InputError):  # a mod has removed her
            self._ada.head_for(self._goal(second), SPEED)
        self._game.step(ticks=tick - self._game.world.tick)

    def _act(self, player: PlaytestPlayer, second: int, gets_in: int) -> None:
        """Tries, every few seconds, all that a viewer's keys can do."""
        actions: list[Callable[[], object]] = [partial(player.get_in, self._car)] if second == gets_in else []
        if second % ACT_SECONDS == 0:
            actions += [partial(player.press, each["key"]) for each in self._game.runner.keys]
            actions += [partial(player.say, "Hello"), player.horn]
        for action in actions:
            with suppress(RefusedError, InputError):
                action()

    def _goal(self, second: int) -> Sequence[float]:
        for item in self._ada.shown.values():
            if "at" in item or "route" in item:
                return item.get("at") or item["route"][-1]
            if agent := self._game.world.agent(item.get("agent", 0)):
                return agent["x"], agent["y"], agent["z"]
        x, y, z = self._start
        return x, y, z + (ROAM if second // ROAM_SECONDS % 2 else -ROAM)


def replay(setup: Setup, history: list[Outcome], until: int) -> World:
    """Returns the world that these outcomes lead to with no script running, as from a save."""
    world = World(setup)
    for outcome in history:
        if outcome.refusal is None:
            if outcome.tick > world.tick:
                world.step(outcome.tick - world.tick)
            world.submit(command_from_data(command_to_data(outcome.command)))
            world.step(0)
    world.step(until - world.tick)
    return world
