import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.world import World
from support.watcher import Watcher
from support.worlds import EAST, do, empty_world, grid, join, put, road, world_of

FREIGHT = {"base.lorry", "base.tractor"}
MAIN_AND_SIDE = [
    *grid(3, 240, subclass="secondary", width=7),
    *(road(*ends) for at in (-120, 120) for ends in (((at, -240), (at, 240)), ((-240, at), (240, at)))),
]


def on_main_roads(poses):
    return np.minimum(*(abs((poses[axis] + 120) % 240 - 120) for axis in "xz")) < 8


def test_a_trailer_swings_behind_its_tractor_round_a_corner():
    world = empty_world([road((-150, 0), (0, 0), (0, 150), subclass="primary")])
    tractor, angles, hitches = put(world, "tractor", -100, 4, EAST), [], []
    for _ in range(125):
        world.step(6)
        if len(poses := np.sort(world.poses(), order="id")) == 2:
            assert poses["consist"].tolist() == [tractor, tractor]
            ahead = np.c_[np.sin(poses["heading"]), np.cos(poses["heading"])]
            pins = np.c_[poses["x"], poses["z"]] + ahead * [[5.9 / 2 - 2.4], [11.6 / 2]]
            angles.append(abs(poses["heading"][0] - poses["heading"][1]))
            hitches.append(np.hypot(*(pins[0] - pins[1])))
    assert angles[0] < 0.01 < 0.3 < max(angles) and angles[-1] < 0.01
    assert hitches[0] < 0.01 and max(hitches) < 1


def test_freight_keeps_to_main_roads_and_overlaps_nothing():
    world = world_of(MAIN_AND_SIDE, policy={"freight": {"enabled": True, "share": 6}})
    is_freight, found = np.array([kind.name in FREIGHT for kind in world.catalog.types]), []
    watcher = Watcher(world, hz=2).run(
        90, lambda: found.append((rows := world.poses())[is_freight[rows["type"]]])
    )
    assert watcher.counts() == {}
    assert set(world.stats()["types"]) >= FREIGHT
    assert on_main_roads(np.concatenate(found)).mean() > 0.95
    restored = World(world.setup)
    restored.restore(world.keyframe())
    for each in world, restored:
        each.step(300)
    assert restored.hash() == world.hash()
    assert not FREIGHT & set(world_of(MAIN_AND_SIDE).stats()["types"])


def test_cars_pass_a_lorry_that_has_pulled_in_and_it_passes_a_standing_player():
    world = empty_world([road((-400, 0), (400, 0), subclass="secondary")])
    tractor = put(world, "tractor", -250, 2, EAST)
    do(world, commands.SteerAgents(np.array([tractor]), kerb=True))
    car = put(world, "sedan", -340, 2, EAST)
    watcher = Watcher(world).run(40)
    assert world.agent(car)["x"] > world.agent(tractor)["x"] + 20
    do(world, commands.SteerAgents(np.array([tractor]), kerb=False))
    join(world, -120, 2)
    assert watcher.run(45).counts() == {}
    assert world.agent(tractor)["x"] > -90


def test_a_player_cannot_take_a_tractor_from_its_trailer():
    world = empty_world([road((-150, 0), (150, 0), subclass="primary")])
    tractor = put(world, "tractor", 0, 4, EAST)
    join(world, -60, 20)
    for command in commands.TakeOver(1, tractor + 1), commands.DetachAgent(1, tractor):
        world.submit(command)
        assert "trailer" in world.step(0)[0].refusal


def counted(policy):
    """The mean number of cars, and the share of them that is on the main roads."""
    world, found = (
        world_of(MAIN_AND_SIDE, watch=(0, 0), policy=policy | {"car": {"near": 0, "perLaneKm": 8}}),
        [],
    )
    for _ in range(40):
        world.step(150)
        found.append(world.agents())
    return np.mean([len(each) for each in found]), on_main_roads(np.concatenate(found)).mean()


def test_road_classes_share_a_rings_total_out():
    (total, main), (classed_total, classed_main) = counted({}), counted({"roadClasses": {"enabled": True}})
    assert classed_total == pytest.approx(total, rel=0.07)
    assert classed_main > main + 0.12


def test_a_city_is_quiet_at_night_when_more_of_it_is_freight():
    noon, night, own = (
        world_of(MAIN_AND_SIDE, policy={"city": True, "timeOfDay": day})
        for day in ({}, {"startHour": 3}, {"startHour": 3, "points": [[0, 1]]})
    )
    assert len(night.agents()) < 0.3 * len(noon.agents()) < 0.4 * len(own.agents())
    assert night.policy.freight_at(0) > 2 * noon.policy.freight_at(0) == 2
