"""Loads or compiles the kernel's code before the first live tick, which would otherwise wait for it."""

import os
from contextlib import ExitStack
from typing import Any

import numpy as np

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.lowlevel import load_tick
from lanelife.kernel.selections import Selector
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.terminal import compile_notice
from lanelife.server.workers import Worker
from lanelife.server.worlds import load_setup

_STREET = Way("road", np.array([[-200.0, 0.0], [200.0, 0.0]]))


class _Unticking(World):
    """A world that does all but tick."""

    def _advance(self, ticks: int) -> None:
        pass


def compile_on_two_cores(cleanup: ExitStack) -> None:
    """Loads the tick. If it has to be compiled, a second process meanwhile compiles the rest into the cache.

    Nothing waits for that process: whatever it has not finished is compiled here when it is needed.
    """

    def start_second(_: str) -> None:
        if (os.cpu_count() or 1) > 1:
            cleanup.callback(Worker(f"{__name__}:{_compile_the_rest.__name__}").kill)

    with compile_notice(start_second):
        load_tick()


def _compile_the_rest(_: Any) -> None:
    world = _Unticking(load_setup(bundled_town()))
    world.warm_up()
    warm_up(world.setup, _Unticking)
    TrackPublisher().publish(world)


def warm_up(setup: Setup, make_world: type[World] = World) -> None:
    """Does to a world of one street what players will do to the real one."""
    network = Network((_STREET,), driving_side="right")
    world = make_world(Setup("warm-up", network, setup.catalog, setup.policy))
    kind = setup.catalog.types[0].name
    for command in (
        commands.AddObserver(1, (0.0, 0.0, 0.0)),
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
