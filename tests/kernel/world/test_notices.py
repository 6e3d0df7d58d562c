"""Whatever a world changes or leaves out of its input, it says so."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network, Way
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.worlds import load_setup
from support.worlds import crossroads, do, light, path, rail, road, setup_of, way, world_of

LINE = ((0, 0), (300, 0))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (road(*LINE, lanes=40), "lanes: it gets 32, not 40"),
        (road(*LINE, lanes=4, width=6), "lanes: it gets 2, not 4"),
        (road(*LINE, lanes=1), "lanes: it gets 2, not 1, as a two-way road has a lane each way"),
        (road(*LINE, lanes=3, lanesBackward=0), "lanesBackward: it gets 1, not 0"),
        (road(*LINE, width=200), "width: it gets 80 m, not 200"),
        (road(*LINE, width=3), "width: it gets 5 m, not 3"),
        (road(*LINE, lanes=4, turnLanesForward=["left"]), "turnLanesForward: not used"),
        (road(*LINE, lanes=4, turnLanesBackward=["lfet", ""]), 'turnLanesBackward: "lfet" is no turn'),
        (rail(*LINE, lanes=4), "lanes: it gets 2, not 4"),
        (path(*LINE, oneway=True), "oneway: not used"),
        (way("air", LINE, None), "class: left out"),
    ],
)
def test_a_field_that_is_changed_or_not_used_is_named(given, said):
    [notice] = setup_of([road((0, 90), (300, 90)), given]).notices
    assert f"ways[1].{said}" in notice


def test_a_surveyed_road_has_rules_of_its_own_and_a_baked_map_gets_few_notices():
    ways = [road(*LINE, width=20, speed=1)] * 3 + [road(*LINE, lanes=40)]
    notices = setup_of(ways, joins="shared-points").notices
    assert [notice.split(": ")[2] for notice in notices] == [
        "ways[0].width",
        "ways[0].speed",
        "ways[3].lanes",
    ]
    assert notices[0].endswith("(and 2 more ways)")
    assert setup_of(ways, joins="shared-points", projection="+proj=tmerc").notices == notices[2:]


def test_features_that_find_no_lane_are_named():
    world = world_of(
        crossroads(),
        signals=[light(0, 0), light(200, 0, "stop"), light(200, 200), light(-200, 0)],
        stations=[{"id": "a", "at": [100, 5], "kind": "bus"}, {"id": "b", "at": [150, 5], "kind": "rail"}],
        restrictions=[{"kind": "no", "from": "main", "to": "cross", "at": at} for at in ([0, 0], [50, 0])],
    )
    assert [notice.split(" is not used")[0] for notice in world.notices] == [
        "the signal at (200, 0)",
        "the station at (150, 5)",
        "the restriction at (50, 0)",
    ]
    assert world.notices[0].endswith("(and 1 more)")


def test_the_bundled_town_gets_none():
    setup = load_setup(bundled_town())
    assert setup.notices == World(setup).notices == ()


def test_an_edit_has_its_notices_in_its_result():
    world, points = world_of(crossroads()), np.array([[0.0, 900], [300, 900]])
    assert do(world, commands.EditWays(add=(Way("road", points + 500),))) is None
    wide = Way("road", points, lanes=40)
    assert do(world, world.prepare(commands.EditWays(add=(wide,))))["notices"][0].startswith("add[0].lanes:")
    [notice] = do(world, commands.SetTile("a", Network((Way("road", -points),), driving_side="left")))[
        "notices"
    ]
    assert notice.startswith('tile "a": drivingSide: not used')
    do(world, commands.PlaceIncident((0, 200)))
    assert "1 of the interventions lapsed" in do(world, commands.EditWays(remove=("cross",)))["notices"][0]


def test_a_demand_that_is_scaled_past_its_limit_says_so():
    world = world_of(crossroads(subclass="primary"))
    assert "notices" not in do(world, commands.SetDemand(rate=2))
    assert "10 cars a second at most, not 16" in do(world, commands.SetDemand(scale=8))["notices"][0]
    assert {entry["rate"] for entry in world.demand()["entries"]} == {10}
