import sys
import zipfile

import numpy as np
import pytest

from lanelife.kernel.documents.network import Aerodrome, Building, Network, Way
from lanelife.kernel.errors import InputError
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import build_graph
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.drawing import lane_lines
from lanelife.kernel.graph.geometry.shaping import densified
from lanelife.server.baking.heights.ground import height_at
from lanelife.server.maps import BakeOptions, Box, bake, bake_map, with_ground
from support.maps import write_crossroads
from support.shared import shared_file


def road(*points, **fields):
    return Way("road", np.array(points, float), **fields)


def lift(ground, *ways, **parts):
    return with_ground(Network(ways, **parts), ground)


def height(way, x):
    return np.interp(x, way.points[:, 0], way.points[:, 1])


def grades(way):
    steps = np.diff(way.points, axis=0)
    return steps[:, 1] / np.hypot(steps[:, 0], steps[:, 2])


def test_roads_lie_on_an_even_slope_and_share_heights_at_a_junction():
    ways = road((-200, 0), (0, 0), (200, 0)), road((0, 0), (0, 200))
    house = Building(np.array([(100, 100), (120, 100), (120, 120), (100, 120)], float), 10)
    network = lift(
        lambda x, z: 50 + 0.1 * x, *ways, buildings=(house,), aerodromes=(Aerodrome("a", (-100, 90)),)
    )
    main, side = network.ways
    assert main.points[:, 1] == pytest.approx(50 + 0.1 * main.points[:, 0], abs=0.3)
    assert side.points[0].tolist() in main.points.tolist()
    assert (network.buildings[0].base, network.buildings[0].height) == (60, 11)
    assert network.aerodromes[0].elevation == 40


@pytest.mark.parametrize("points", [[(0, 0), (0, 40)], [(0, 40), (0, 0)]])
def test_steps_start_to_climb_only_past_the_kerb(points):
    steps = Way("path", np.array(points, float), subclass="steps")
    _, y, z = lift(lambda x, z: 0.5 * z, road((-200, 0), (0, 0), (200, 0)), steps).ways[1].points.T
    middle, kerb, top = np.interp([0, 3.3, 40], np.sort(z), y[np.argsort(z)])
    assert kerb == middle < top - 15


def test_a_road_irons_out_noise_and_the_ground_never_rises_through_it():
    def rough(x, z):
        return 1.5 * np.sin(x / 4) + 0.4 * z

    network = lift(rough, road((0, 0), (500, 0)))
    [way] = network.ways
    assert np.abs(np.diff(grades(way))).max() < 0.03
    for across in (-3, 0, 3):
        places = np.column_stack([np.arange(500), np.full(500, across)])
        gaps = height(way, places[:, 0]) - height_at(network.ground, places)
        assert gaps.min() > 0 and gaps.max() < 0.6


@pytest.mark.parametrize(("span", "depth"), [("bridge", -30), ("tunnel", 30)])
def test_a_bridge_spans_a_valley_and_a_tunnel_passes_under_a_hill(span, depth):
    ways = road((-400, 0), (-200, 0)), road((-200, 0), (200, 0), **{span: True}), road((200, 0), (400, 0))
    network = lift(lambda x, z: depth * np.maximum(0, 1 - np.abs(x) / 200), *ways)
    assert np.abs(network.ways[1].points[:, 1]).max() < 1
    assert height_at(network.ground, np.zeros((1, 2))) == pytest.approx(depth, abs=1)


@pytest.mark.parametrize(("span", "layer"), [("bridge", 1), ("tunnel", -1)])
def test_a_flyover_on_flat_ground_gets_headroom_on_gentle_ramps(span, layer):
    crossing = road((-25, 0), (25, 0), layer=layer, **{span: True})
    ways = road((-300, 0), (-25, 0)), crossing, road((25, 0), (300, 0)), road((1, -300), (1, 300))
    ramp, crossing, _, other = lift(lambda x, z: 0, *ways).ways
    assert (height(crossing, 1) - np.interp(0, other.points[:, 2], other.points[:, 1])) * layer > 5
    assert np.abs(grades(ramp)).max() < 0.15
    assert height(ramp, -300) == pytest.approx(0, abs=0.05)


def clearances(network):
    """Of every metre of the open air's roads and rails, above the ground."""
    graph = build_graph(network, DesignVehicles())
    lines = densified(lane_lines(graph, graph.lanes[graph.lanes["way_class"] <= r.RAIL]), 1.0)
    xyz = lines.xyz[lines.segments[lines.way[lines.segments] & r.TUNNEL == 0]]
    return xyz[:, 1] - height_at(network.ground, xyz[:, ::2])


def test_the_ground_lies_just_under_a_crest_a_fork_and_a_turning_bulb():
    ways = [
        road((-300, 0), (0, 0), (300, 0)),
        road((0, 0), (150, 14), (300, 200)),
        road((-300, -200), (-300, 0), (-300, 200), (300, 200), (300, 0), (300, -200), (-300, -200)),
        road((-300, -100), (-150, -100)),
    ]
    gaps = clearances(lift(lambda x, z: -0.15 * np.hypot(x - 20, 15), *ways, sidewalks=True))
    assert gaps.min() > 0 and np.quantile(gaps, 0.9) < 0.3 and gaps.max() < 1.5


def test_connectors_follow_their_roads_over_a_crest_and_into_a_tunnel():
    crest = road((-100, 0, 0), (0, 10, 0)), road((0, 10, 0), (100, 0, 0), tunnel=True)
    graph = build_graph(Network((*crest, road((0, 10, 0), (0, 10, 100), width=20))), DesignVehicles())
    straight = graph.lanes[(graph.lanes["flags"] & r.CONNECTOR != 0) & (graph.lanes["turn"] == r.STRAIGHT)]
    lines = lane_lines(graph, straight)
    x, y, _ = lines.xyz.T
    assert len(straight) == 2 and lines.length.min() > 20
    assert y == pytest.approx(10 - np.abs(x) / 10, abs=0.03)
    assert np.array_equal(lines.way[lines.segments] == r.TUNNEL, x[lines.segments] > 0)


def test_no_lane_of_monaco_is_buried():
    area, heights = Box(7.41, 43.725, 7.43, 43.74), (shared_file("maps/monaco-srtm-n43e007.hgt.zip"),)
    options = BakeOptions(area=area, heights=heights, scenery=False)
    gaps = clearances(bake_map(shared_file("maps/monaco.osm.pbf"), options))
    assert len(gaps) > 50_000 and gaps.min() > 0


def test_srtm_with_a_void_over_the_town(tmp_path):
    grid = np.repeat(np.arange(1201, 0, -1), 1201).reshape(1201, 1201)  # a metre up for each row northwards
    grid[576, 480] = -32768
    with zipfile.ZipFile(tmp_path / "ground.zip", "w") as archive:
        archive.writestr("N52E013.hgt", grid.astype(">i2").tobytes())
    baked = bake(write_crossroads(tmp_path / "town.osm"), BakeOptions(heights=(tmp_path / "ground.zip",)))
    assert baked.network.ways[1].points[[0, -1], 1] == pytest.approx([625 + 2.2, 625 - 2.2], abs=0.6)
    assert any(note.startswith("filled in heights") for note in baked.notes)
    with pytest.raises(InputError, match=r"ground\.zip: no heights for the map"):
        bake_map(
            write_crossroads(tmp_path / "far.osm", anchor=(9, 9)),
            BakeOptions(heights=(tmp_path / "ground.zip",)),
        )


def test_a_geotiff_in_another_coordinate_system(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    shape = {"width": 200, "height": 200, "count": 1, "dtype": "float32"}
    transform = rasterio.Affine(10, 0, -1000, 0, -10, 1000)
    crs = "+proj=aeqd +lat_0=52.52 +lon_0=13.4 +datum=WGS84"
    with rasterio.open(tmp_path / "dem.tif", "w", "GTiff", crs=crs, transform=transform, **shape) as image:
        image.write(np.tile(np.arange(200) / 2 + 0.25, (200, 1)), 1)
    network = bake_map(write_crossroads(tmp_path / "town.osm"), BakeOptions(heights=(tmp_path / "dem.tif",)))
    assert network.ways[0].points[[0, -1], 1] == pytest.approx([40, 60], abs=0.1)


def test_a_geotiff_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    (tmp_path / "dem.tif").touch()
    with pytest.raises(InputError, match=r"lanelife\[terrain\]"):
        bake_map(write_crossroads(tmp_path / "town.osm"), BakeOptions(heights=(tmp_path / "dem.tif",)))
