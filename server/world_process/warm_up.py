"""Loads or compiles the kernel's code before the first live tick, which would otherwise wait for it."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.jit import sharing_work
from lanelife.kernel.lowlevel import help_with_tick, load_tick
from lanelife.kernel.selections import Selector
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World, one_by_one
from lanelife.server.hosting.config import bundled_town
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.terminal import compile_notice
from lanelife.server.workers import Worker
from lanelife.server.world_process import moves
from lanelife.server.worlds import load_setup

_STREET = Way("road", np.array([[-200.0, 0.0], [200.0, 0.0]]))
_OBSERVER = commands.AddObserver(1, (0.0, 0.0, 0.0))


class _Unticking(World):
    """A world that does all but tick."""

    def _advance(self, ticks: int) -> None:
        pass


def compile_on_two_cores(setup: Setup, cleanup: ExitStack) -> None:
    """Loads the tick. If it has to be compiled, a second process helps, and then starts on the rest.

    Nothing waits for that process: whatever it has not put in the cache is compiled here when it is needed.
    """
    helpers: list[Worker] = []

    def start_second(_: str) -> None:
        if (os.cpu_count() or 1) > 1:
            folder = cleanup.enter_context(sharing_work())
            helpers.append(Worker(f"{__name__}:{_help.__name__}", folder))
            cleanup.callback(helpers[0].kill)

    with compile_notice(start_second):
        load_tick()
    if helpers:  # it has yet to come to these
        world = World(evolve(_one_street(setup), observers=(_OBSERVER,)))
        TrackPublisher().publish(world)
        world.lend_cores(one_by_one)
        moves.warm_up(moves.PoseTables())
        world.navigator().warm_up()


def _help(_: Any, folder: Path) -> None:
    with sharing_work(folder):
        help_with_tick()
        _compile_the_rest()


def _compile_the_rest() -> None:
    world = _Unticking(load_setup(bundled_town()))
    world.warm_up()
    warm_up(world.setup, _Unticking)
    TrackPublisher().warm_up_audit(world)


def _one_street(setup: Setup) -> Setup:
    return Setup("warm-up", Network((_STREET,), driving_side="right"), setup.catalog, setup.policy)


def warm_up(setup: Setup, make_world: type[World] = World) -> None:
    """Does to a world of one street what players will do to the real one."""
    world = make_world(_one_street(setup))
    kind = setup.catalog.types[0].name
    for command in (
        _OBSERVER,
        commands.SpawnAgent(kind, (0.0, 0.0)),
        commands.SetBody(1, kind),
        commands.SoundHorn(1),
        commands.ReleaseBody(1),
        commands.PlaceProp(kind, (100.0, 0.0)),
        commands.AddZone("zone", (0.0, 0.0), 10.0, 5.0),
        commands.HoldLights((0.0, 0.0), 1.0),
        commands.SetBody(1),
    ):
        world.submit(command)
    world.step()
    world.agent(1)
    world.inspect(0.0, 0.0)
    world.lane_at(0.0, 0.0)
    Selector(world).warm_up()
    world.hash()
