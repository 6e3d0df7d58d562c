import numpy as np
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network
from lanelife.kernel.world import World
from support.pinned_city import city_setup
from support.watcher import Watcher
from support.worlds import do


def parked(world):
    return sorted(world.parked((0, 0, 600))[["id", "x", "z"]].tolist())


def test_the_city_comes_with_its_tiles_and_goes_on_through_edits():
    setup = city_setup()
    whole = setup.network
    tiles = (
        commands.SetTile("ways", Network(whole.ways, signals=whole.signals)),
        commands.SetTile(
            "houses", Network((), buildings=whole.buildings, doors=whole.doors, areas=whole.areas)
        ),
    )
    world = World(evolve(setup, network=evolve(whole, ways=(), signals=(), buildings=(), doors=(), areas=())))
    do(world, commands.SetTiles(tiles))
    first = parked(world)
    assert first == parked(World(setup))
    do(world, commands.RemoveAgent(first[0][0]))
    do(world, commands.SetTiles(tuple(commands.SetTile(each.tile) for each in tiles)))
    assert not parked(world)
    do(world, commands.SetTiles(tiles))
    assert parked(world) == first[1:]
    lines, watcher = set(), Watcher(world, hz=1)
    for z in (20, 60, 100):
        world.add_road([[130, z], [260, z]])
        watcher.run(50, lambda: lines.update(np.unique(world.agents()["line"]).tolist()))
    assert not watcher.counts()
    assert lines == {-1, 0, 1}
    assert all(world.stats()["removed"][reason] for reason in ("parked", "door", "board"))
