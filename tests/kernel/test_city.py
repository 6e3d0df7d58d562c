import json

import pytest

from lanelife.kernel.commands import AddObserver
from lanelife.kernel.policy import City, Policy, observer_rings
from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import load_content
from lanelife.server.hosting.config import bundled_town
from lanelife.server.worlds import load_setup
from support.documents import problems_of
from support.worlds import road, setup_of

ON, OFF = City().switched(True), City()
DEFAULT = Policy.default(load_content().catalog)
WAYS = [road((0, 0), (200, 0))]


@pytest.mark.parametrize(("format", "city"), [("lanelife/network@1", ON), ("molen/transport-network@1", OFF)])
def test_a_bare_network_of_ours_has_the_city_and_a_patch_keeps_it(tmp_path, format, city):
    (file := tmp_path / "net.json").write_text(json.dumps({"format": format, "ways": WAYS}))
    assert load_setup(file, policy='{"car": {"max": 9}, "tier": "low"}').policy.city == city


def test_the_bundled_town_has_the_city_and_another_scene_only_what_it_names():
    assert load_setup(bundled_town()).policy.city == ON
    assert setup_of(WAYS).policy.city == OFF
    city = setup_of(WAYS, classes=("car", "parked"), policy={"freight": {"enabled": True}}).policy.city
    assert (city.parked.enabled, city.freight.enabled, city.people.enabled) == (True, True, False)


def test_the_switch_goes_under_the_blocks_and_a_full_patch_undoes_it():
    policy = DEFAULT.patched({"parked": {"enabled": False}, "city": True})
    assert (policy.city.parked.enabled, policy.city.transit.enabled) == (False, True)
    assert policy.patched(DEFAULT.as_patch()) == DEFAULT


def test_wrong_blocks_are_named():
    patch = {"city": "yes", "parked": {"enable": True}, "freight": 3}
    assert set(problems_of(DEFAULT.patched, patch)) == {"city", "parked.enable", "freight"}
    assert list(problems_of(observer_rings, DEFAULT, AddObserver(1, (0, 0, 0), policy={"city": True}))) == [
        "city"
    ]


def test_a_keyframe_that_names_no_part_opens_with_none():
    world = World(setup_of(WAYS, policy={"city": True}))
    with_city = world.keyframe()
    world.restore(World(setup_of(WAYS)).keyframe())
    assert world.policy.city == OFF
    world.restore(with_city)
    assert world.policy.city == ON
