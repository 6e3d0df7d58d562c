"""Loads or compiles the kernel's code before the first live tick, which would otherwise wait for it."""

import numpy as np

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.selections import Selector
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World

_STREET = Way("road", np.array([[-200.0, 0.0], [200.0, 0.0]]))


def warm_up(setup: Setup) -> None:
    """Does to a world of one street what players will do to the real one."""
    network = Network((_STREET,), driving_side="right")
    world = World(Setup("warm-up", network, setup.catalog, setup.policy))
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
