import pytest

from support.watcher import Watcher
from support.worlds import road, world_of


@pytest.mark.parametrize("section", [{"lanes": 4}, {"width": 5}, {"lanes": 3, "oneway": True}])
def test_cars_use_lanes_that_are_too_narrow_for_a_bus(section):
    world = world_of([road((-300, 0), (300, 0), **section)], density={"car": 3})
    watcher = Watcher(world).run(30)
    assert watcher.faults == {} and len(watcher.cars) > 5 and min(watcher.car_speeds) > 2
    assert not len(world.agents(role="bus"))
