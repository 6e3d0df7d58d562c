"""Ways on a coarse lattice repeat, fold, overlap and have no length, as careless drawings do."""

import numpy as np
import pytest

from lanelife.kernel.documents.network import Barrier, Network, Restriction, Signal, Station, Way
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.records import lane_steps, rows_of
from lanelife.kernel.jit import decoded

KINDS = [("road", "primary"), ("road", "residential"), ("path", None), ("rail", "tram"), ("water", None)]


def odd_network(seed):
    random = np.random.default_rng(seed)
    spacing, offset = random.choice([0.004, 0.3, 7, 60]), random.choice([0, -9.9e6])

    def places(count, columns=2):
        return random.integers(4, size=(count, columns)) * spacing + np.array([offset, *[0] * (columns - 1)])

    def pick(*options):
        return options[random.integers(len(options))]

    def way(number):
        way_class, subclass = KINDS[random.integers(len(KINDS))]
        flags = dict(zip(("oneway", "bridge", "roundabout"), (random.random(3) < 0.2).tolist(), strict=True))
        flags |= {
            "id": str(number),
            "tunnel": pick(False, False, False, True),
            "buses": pick(None, None, None, "only", "no"),
            "bus_lanes_backward": pick((), (), (True,), (False, True)),
            "sidewalk": pick(None, None, "left", "no"),
        }
        return Way(
            way_class, places(random.integers(2, 6), random.choice([2, 2, 3])), subclass=subclass, **flags
        )

    return Network(
        tuple(map(way, range(random.integers(9)))),
        sidewalks=True,
        levels=pick("layers", "clearance"),
        joins=random.choice(["geometry", "shared-points"]),
        signals=tuple(
            Signal(
                tuple(at),
                pick("light", "stop"),
                pick(None, (0, 0)),
                pick(None, 50),
                pick("own", "minor", "all"),
            )
            for at in places(2)
        ),
        barriers=tuple(Barrier(tuple(at), pick(False, True)) for at in places(pick(0, 2))),
        restrictions=tuple(
            Restriction(pick("no", "only"), start, end, tuple(at), tuple(via), pick(False, True))
            for at in places(3)
            for start, end, *via in [random.integers(4, size=pick(2, 3, 4)).astype(str).tolist()]
        ),
        stations=tuple(Station("s", tuple(at), random.choice(["bus", "rail"])) for at in places(2)),
    )


@pytest.mark.parametrize("first_seed", range(0, 100, 25))
def test_the_tables_are_sound(first_seed):
    for seed in range(first_seed, first_seed + 25):
        graph = build_graph(odd_network(seed), DesignVehicles())
        lanes, points, stretches = graph.lanes, decoded(graph.points), graph.stretches
        last = lanes["first_point"] + lanes["point_count"] - 1
        assert all(np.isfinite(points[axis]).all() for axis in "xyzs"), seed
        assert (lanes["point_count"] > 1).all() and np.array_equal(points["s"][last], lanes["length"]), seed
        assert len(np.unique(lanes["key"])) == len(lanes), seed
        a, b = lane_steps(lanes, graph.following)
        assert points["x"][last[a]] == pytest.approx(points["x"][lanes["first_point"][b]], abs=0.02), seed
        assert (graph.speed_limits["speed"] > 0).all() and (lanes["limit_count"] > 0).all(), seed
        lane, row = rows_of(lanes, "conflict")
        conflicts = graph.conflicts[row]
        assert (conflicts["start"] <= conflicts["end"]).all(), seed
        assert (np.diff(conflicts["start"])[np.diff(lane) == 0] >= 0).all(), seed
        assert (stretches["end"] <= lanes["length"][stretches["lane"]]).all(), seed
