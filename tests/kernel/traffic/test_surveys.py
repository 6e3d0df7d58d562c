import numpy as np

from lanelife.kernel import commands
from lanelife.kernel.agents.scratch_records import SURVEYED_PIECES
from support.worlds import do, grid, report, road, world_of


def test_keeping_surveys_changes_nothing_for_a_player_who_weaves_through_a_town():
    tangle = [road(*[(x, z + 0.1 * (x % 2)) for x in range(-150, 50)], lanes=6) for z in (-40, 10)]
    hashes, kept, overflowed = [], 0, False
    for forgets in (False, True):
        world = world_of([*grid(3), *tangle], classes=("car", "pedestrian"), sidewalks=True, watch=(0, 0))
        do(world, commands.AddObserver(7, (0.0, 0.0, 0.0)))
        do(world, commands.SetBody(7, "base.sedan"))
        x, z, heading, rng = -80.0, 0.0, np.pi / 2, np.random.default_rng(1)
        for step in range(250):
            speed, heading = 14 + 12 * np.sin(step / 30), heading + rng.normal(0.02, 0.05)
            x, z = x + np.sin(heading) * speed / 10, z + np.cos(heading) * speed / 10
            report(world, 7, x, z, heading, speed)
            before = world.core.sim.surveys[7].copy()
            if forgets:
                world.core.sim.surveys["is_whole"] = False
            world.step(3)
            kept += not forgets and world.core.sim.surveys[7]["x"] == before["x"]
            overflowed |= world.core.sim.surveys[7]["found"] >= SURVEYED_PIECES
        hashes.append(world.hash())
    assert hashes[0] == hashes[1] and kept > 80 and overflowed
