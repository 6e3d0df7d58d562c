"""Who gets the room where several want it."""

import numpy as np
import pytest

from lanelife.kernel import commands
from support.watcher import Watcher
from support.worlds import EAST, NORTH, do, empty_world, follow, put, road

ONE_WAY = {"oneway": True, "subclass": "primary"}


def feed(world, *places):
    """Adds a car at each place that has room for one."""
    for x, z, heading in places:
        world.submit(commands.SpawnAgent("base.sedan", (x, z), heading, 0.0))


def test_drivers_leave_the_kerb_lane_before_it_becomes_a_short_turning_lane():
    ways = [
        road((-600, 0), (-32, 0), lanes=2, **ONE_WAY),
        road((-32, 0), (0, 0), lanes=2, turnLanesForward=["through", "right"], **ONE_WAY),
        road((0, 0), (400, 0), lanes=1, **ONE_WAY),
        road((-32, -200), (-32, 0), oneway=True),
        road((0, 0), (0, 400), oneway=True, subclass="service"),
    ]
    world, turned = empty_world(ways, joins="shared-points"), set()
    for _ in range(40):
        put(world, "sedan", -300, 1.6, EAST, 12)
        world.step(4 * world.tick_rate)
        turned.update(world.poses()["id"][world.poses()["z"] > 20].tolist())
    assert 0 < len(turned) < 14


@pytest.mark.parametrize("side", ["right", "left"])
def test_no_car_stays_across_two_lanes_of_a_queue(side):
    ways = [road((-300, 0), (0, 0), lanes=3, **ONE_WAY), road((0, 0), (300, 0), lanes=1, **ONE_WAY)]
    world = empty_world(ways, joins="shared-points", drivingSide=side)
    do(world, commands.SteerAgents(np.array([put(world, "sedan", 40, 0, EAST)]), speed=0.0))
    for second in range(90):
        feed(world, (-250, 3.3 * (second % 4 == 0) - 3.3 * (second % 2), EAST))
        world.step(world.tick_rate)
    queue = world.poses()[(world.poses()["speed"] == 0) & (world.poses()["x"] < -20)]
    assert len(queue) > 20
    assert np.abs((queue["z"] + 1.65) % 3.3 - 1.65).max() < 0.1


def test_a_bus_gets_onto_a_short_stretch_though_the_stream_merges_with_it_earlier():
    ways = [
        road((-300, 0), (0, 0), (22, 0), (52, 0), (400, 0), lanes=1, **ONE_WAY),
        road((0, 200), (0, 0), lanes=1, **ONE_WAY),
        *(road((x, -200), (x, 0), (x, 200), lanes=1, oneway=True, subclass="service") for x in (22, 52)),
    ]
    world = empty_world(ways, joins="shared-points", inferLights=False)
    watcher = Watcher(world).run(30, lambda: feed(world, (-120, 0, EAST)))
    bus = put(world, "bus", 0, 30, NORTH, to=(300, 0))
    watcher.run(40, lambda: feed(world, (-120, 0, EAST)))
    assert not watcher.counts()
    assert all(state["x"] > 52 for state in follow(world, bus, 1))
