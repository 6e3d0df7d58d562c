"""Networks that would cost far more than their size: a crowded place is repaired, and the rest refused."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.documents.network import Network, Restriction, Signal, Station, Way
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.graph import limits
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.jit import decoded
from lanelife.kernel.world import World
from support.worlds import crossroads, do, grid, setup_of, world_of

RANDOM = np.random.default_rng(5)
ANGLES = np.linspace(0, 2 * np.pi, 100, endpoint=False)
SPOKES = 300 * np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
MAIN = Way("road", np.array([[-400.0, 3], [0, 0], [400, 3]]), id="main", subclass="primary")
FAR_AWAY = Way("road", np.array([[5000.0, 0], [5400, 0]]))
CROWDS = {
    "stack": [[[0, -200], [0, 200]]] * 100,
    "near duplicates": RANDOM.uniform(-1.5, 1.5, (300, 2, 2)) + np.array([[0, -200], [0, 200]]),
    "star": [[[0, 0], tip] for tip in SPOKES],
    "through one point": [[-tip, tip] for tip in SPOKES[:50]],
    "mesh": [line for at in range(40) for line in ([[at, -5], [at, 45]], [[-5, at], [45, at]])],
    "scribbles": RANDOM.uniform(-15, 15, (30, 10, 2)),
    "one long scribble": RANDOM.uniform(-5, 5, (1, 20_000, 2)),
}


def ways_of(lines, way_class="road", **fields):
    return tuple(Way(way_class, np.array(line, float), **fields) for line in lines)


def built(*ways, **fields):
    return build_graph(Network(ways, **fields), DesignVehicles())


@pytest.mark.parametrize("way_class", ["road", "rail", "path"])
@pytest.mark.parametrize("crowd", CROWDS)
def test_a_crowded_place_is_thinned_out_and_the_main_road_stays(crowd, way_class):
    graph = built(*ways_of(CROWDS[crowd], way_class), MAIN, FAR_AWAY, sidewalks=True)
    assert graph.repairs and all(line.startswith("too many ways meet near (") for line in graph.repairs)
    assert len(graph.lanes) < 10_000 and len(graph.conflicts) < 5_000_000
    assert graph.junctions["arms"].max() <= limits.MAX_ARMS
    assert "primary" in graph.subclasses and decoded(graph.points)["x"].max() > 5390


@pytest.mark.parametrize("joins", ["geometry", "shared-points"])
def test_a_junction_of_wide_roads_is_bounded_too(joins):
    graph = built(*ways_of(CROWDS["star"], lanes=32), joins=joins)
    assert graph.repairs and len(graph.conflicts) < 500_000


def test_duplicates_become_one_way_and_crowd_out_no_other():
    stack = ways_of(CROWDS["stack"])
    side_street = Way("road", np.array([[-90.0, -200], [0, -200]]), subclass="service")
    graph = built(*stack, side_street)
    assert graph.digest == built(stack[0], side_street).digest
    assert "merged 99 ways" in graph.repairs[0]


def test_a_way_with_a_point_every_millimetre_keeps_its_shape_and_its_junction():
    fine = np.stack([np.arange(-50_000, 50_001) / 1000, np.zeros(100_001)], axis=1)
    graph = built(Way("road", fine, id="fine"), *ways_of([[[7.5, 0], [7.5, 90]]]), joins="shared-points")
    assert graph.repairs[0].endswith('kept only a point a metre of 1 way ("fine")')
    assert sorted(graph.junctions["arms"]) == [1, 1, 1, 3] and len(graph.points) < 1000


def test_piles_of_signals_stations_and_restrictions_are_cut_down():
    cross = Way("road", np.array([[0.0, -200], [0, 0], [0, 200]]), id="cross")
    graph = built(
        MAIN,
        cross,
        signals=(Signal((0, 0), "light"),) * 5000,
        stations=(Station("stop", (100, 5), "bus"),) * 5000,
        restrictions=(Restriction("no", "main", "cross", (0, 0)),) * 5000,
    )
    assert len(graph.stops) == limits.MAX_FEATURES
    assert [line.split()[2] for line in graph.repairs] == ["signals", "stations", "restrictions"]


def test_a_lane_with_a_thousand_crossings_has_its_conflicts_in_order():
    zigzag = [[10 * step, 20 * (-1) ** step] for step in range(1000)]
    graph = built(*ways_of([[[-50, 0], [10_050, 0]]]), *ways_of([zigzag], "path"))
    assert graph.lanes["conflict_count"].max() > 1000 and not graph.repairs
    for lane in graph.lanes:
        assert (
            np.diff(graph.conflicts["start"][lane["first_conflict"] :][: lane["conflict_count"]]) >= 0
        ).all()


VAST = ways_of([[[-9e6, at], [9e6, at]] for at in range(0, 4000, 100)])
LATTICE = ways_of(
    line for at in range(0, 10_000, 10) for line in ([[at, 0], [at, 1e4]], [[0, at], [1e4, at]])
)


@pytest.mark.parametrize(
    ("ways", "cause"),
    [
        (VAST, "km of lane"),
        (LATTICE, "segments that touch"),
        (tuple(Way("road", FAR_AWAY.points, subclass=str(n)) for n in range(10_001)), "subclasses"),
    ],
    ids=["long", "many crossings", "subclasses"],
)
def test_a_small_file_that_asks_for_too_much_is_refused(ways, cause):
    with pytest.raises(InputError, match=cause):
        built(*ways)


@pytest.mark.parametrize("as_tile", [False, True])
def test_edits_and_tiles_have_the_same_limits(as_tile):
    def edit(ways):
        return commands.SetTile("tile", Network(ways)) if as_tile else commands.EditWays(add=ways)

    world = world_of(grid(12, 150))
    before = world.hash()
    with pytest.raises(CommandError, match="km of lane"):
        world.prepare(edit(VAST))
    world.submit(edit(VAST))
    assert "km of lane" in world.step(0)[0].refusal and world.hash() == before
    result = do(world, edit(ways_of([[[0, 0], tip / 6] for tip in SPOKES])))
    assert "too many ways meet near (0, 0): left out" in result["notices"][0]
    world.step(60)
    twin = World(world.setup)
    twin.restore(world.keyframe())
    assert twin.hash() == world.hash()


def test_traffic_crosses_a_repaired_junction():
    star = [{"class": "road", "points": [[0, 0], tip]} for tip in SPOKES.round().tolist()]
    world = World(setup_of([*crossroads(subclass="primary"), *star], rate=10))
    world.step(900)
    assert "left out" in world.notices[0] and world.agents()["hops"].max() >= 2
