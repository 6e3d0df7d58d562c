"""Roads carry about what the Highway Capacity Manual says, whatever their size, side or tick rate."""

import pytest

from support.capacity import cars_an_hour, junction, motorway, queued_world, roundabout
from support.watcher import Watcher

CASES = {
    "motorway": (motorway(2, 2, 28), 3800, 4800),
    "lane drop": (motorway(2, 1, 22), 1750, 2400),
    "small roundabout": (roundabout(12), 2100, 2900),
    "large roundabout": (roundabout(60, side="left"), 2100, 2900),
    "six-armed roundabout": (roundabout(30, arms=6), 2100, 2900),
    "two-lane roundabout": (roundabout(35, 2, side="left"), 3300, 4700),
    "three-lane roundabout": (roundabout(45, 3), 3500, 6000),
    "all-way stop": (junction("stop", arms=3), 1500, 2300),
    "lights, straight on": (junction("light", turning=False), 2900, 3900),
    "lights": (junction("light", side="left"), 1500, 2600),
    "two-lane lights": (junction("light", 2, side="left"), 3400, 4800),
}


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize("name", CASES)
def test_capacity(name, rate):
    case, least, most = CASES[name]
    world = queued_world(*case, rate)
    assert least <= cars_an_hour(world) <= most
    assert world.stats()["trips"] >= 0.98 * world.stats()["removed"]["exit"]
    assert set(Watcher(world).run(10).counts()) == set()


def test_a_network_in_molens_format_keeps_molens_drivers():
    network, entries = motorway(1, 1)
    molens = queued_world(network | {"format": "molen/transport-network@1"}, entries)
    driver = molens.policy.drivers["car"]
    assert (driver.accel, driver.brake, driver.gap, driver.headway) == (1.6, 2.8, 2, 1.3)
    assert cars_an_hour(molens) < 1750 < 2000 < cars_an_hour(queued_world(network, entries))
