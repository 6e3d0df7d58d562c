"""What a map says of buildings, squares and streets, from its tags to the triangles that a viewer draws."""

import numpy as np
import pytest
import shapely

from lanelife.clients.meshes.primitives import rgb
from lanelife.clients.meshes.scenery import buildings, land, passages
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.street_names import street_names
from lanelife.kernel.documents.network import dump_network, read_network
from lanelife.kernel.world import World
from lanelife.server.baking.tags.places import read_scenery
from lanelife.server.baking.tiles import schemas
from lanelife.server.maps import bake_map
from lanelife.server.streaming.local import replica_of
from lanelife.server.worlds import load_setup
from support.maps import CROSS_NODES, CROSS_WAYS, write_osm

HOUSE = {"building": "yes"}


def baked(folder, boxes, relations=(), ways=CROSS_WAYS):
    """A crossroads, and a closed way for each (x, z, width, depth, tags).

    Their ids are 100, 110 and so on.
    """
    nodes, ways = dict(CROSS_NODES), dict(ways)
    for index, (x, z, width, depth, tags) in enumerate(boxes):
        ids = range(100 + 10 * index, 104 + 10 * index)
        nodes |= zip(ids, [(x, z), (x + width, z), (x + width, z + depth), (x, z + depth)], strict=True)
        ways[ids[0]] = ([*ids, ids[0]], tags)
    (folder / "town.json").write_bytes(
        dump_network(bake_map(write_osm(folder / "town.osm", nodes, ways, relations)))
    )
    return read_network(folder / "town.json")


def streamed(folder):
    index = MapIndex()
    index.set_chunks(replica_of(World(load_setup(folder / "town.json", policy={"city": False}))).chunks)
    return index


def built(index, builder):
    """The triangles of the chunk south-east of the crossroads."""
    return builder(ChunkContext(index.geometries[0, 0], index.geometries)).reshape(-1, 3)


def from_above(triangles):
    return shapely.union_all(
        shapely.make_valid(shapely.polygons(triangles["position"][..., ::2].astype(float)))
    )


@pytest.mark.parametrize(
    ("tags", "look", "height"),
    [
        ({"building:colour": " #C80"}, ("#cc8800", None, None, None), 9),
        ({"building:colour": "Light Blue", "roof:colour": "A0522D"}, ("#add8e6", None, "#a0522d", None), 9),
        ({"building:colour": "red;white", "roof:material": "copper"}, ("#a8493c", None, "#6a9c88", None), 9),
        ({"building:colour": "rgb(9", "building:material": "brick"}, ("#a5644e", None, None, None), 9),
        ({"roof:shape": "Onion", "roof:height": "5 m", "height": "20"}, (None, "dome", None, 5), 15),
        ({"roof:shape": "gabled", "roof:levels": "1", "building:levels": "2"}, (None, "gabled", None, 3), 6),
        ({"roof:shape": "many", "roof:height": "50", "height": "10"}, (None, None, None, 9), 1),
    ],
)
def test_a_buildings_tags(tags, look, height):
    appearance = read_scenery(HOUSE | tags).appearance
    assert (appearance.look, appearance.height) == (look, height)


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ({"place": "square"}, "square"),
        ({"highway": "pedestrian", "area": "yes"}, "square"),
        ({"highway": "pedestrian", "type": "multipolygon"}, "square"),
        ({"highway": "pedestrian", "area": "no"}, None),
        ({"highway": "footway", "area": "yes", "level": "-1"}, None),
        ({"amenity": "parking"}, "parking"),
        ({"amenity": "parking", "parking": "underground"}, None),
        ({"amenity": "parking", "building": "parking"}, "building"),
    ],
)
def test_squares_and_car_parks_are_those_on_the_ground(tags, kind):
    assert getattr(read_scenery(tags).appearance, "kind", None) == kind


def test_a_building_with_no_height_takes_its_neighbours(tmp_path):
    row = [{"height": "24"}, {}, {"building:levels": "8"}, {"building": "garage"}]
    boxes = [(10 + 20 * index, 10, 18, 18, HOUSE | tags) for index, tags in enumerate(row)]
    network = baked(tmp_path, [*boxes, (12, 32, 4, 4, HOUSE), (-330, -330, 18, 18, HOUSE)])
    assert [each.height for each in network.buildings] == [24, 24, 24, 3, 3, 9]  # a kiosk, and one far away
    assert schemas.scenery("building", {"render_height": 5}).appearance.height_from == "default"


def test_a_tower_does_not_raise_its_block(tmp_path):
    district = [(-110 + 20 * index, -30, 18, 18, HOUSE | {"height": "15"}) for index in range(4)]
    network = baked(
        tmp_path, [(10, 10, 18, 18, HOUSE | {"height": "90"}), (30, 10, 18, 18, HOUSE), *district]
    )
    assert 15 < network.buildings[1].height < 40


def test_no_building_floats_over_another(tmp_path):
    raised = HOUSE | {"min_height": "20", "height": "26"}
    network = baked(
        tmp_path,
        [(10, 10, 30, 30, HOUSE | {"height": "12"}), (15, 15, 9, 9, raised), (60, -9, 9, 18, raised)],
    )
    assert [(each.base, each.height) for each in network.buildings] == [(0, 12), (12, 14), (20, 6)]


def test_a_courtyard_stays_open_in_one_building_of_the_maps_colours(tmp_path):
    tags = HOUSE | {"type": "multipolygon", "building:colour": "#112233", "roof:colour": "#445566"}
    members = [("way", 100, "outer"), ("way", 110, "inner"), ("way", 120, "inner")]
    yards = [(20, 20, 15, 20, {}), (45, 20, 15, 20, {})]
    network = baked(tmp_path, [(10, 10, 60, 40, {}), *yards], [(1, members, tags | {"roof:shape": "flat"})])
    assert [(len(each.outline), len(each.courtyards)) for each in network.buildings] == [(4, 2)]
    triangles = np.concatenate(
        [built(index := streamed(tmp_path), buildings.walls), built(index, buildings.tops)]
    )
    walls, roof = (
        triangles[(triangles["color"][:, 0, :3] == rgb(each)).all(axis=1)] for each in (0x112233, 0x445566)
    )
    assert from_above(roof).area == pytest.approx(60 * 40 - 2 * 15 * 20, rel=0.01)
    assert len(walls) == 2 * (12 + 10)  # a long wall is cut between its doors
    outside = walls["position"].mean(axis=1) + walls["normal"][:, 0, :3] / 127
    assert not index.obstructed(outside).any()
    assert index.obstructed(np.array([[15.0, 0, 30], [27, 0, 30]])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("shape", "volume"), [("flat", 0), ("gabled", 1 / 2), ("pyramidal", 1 / 3), ("dome", 0.65)]
)
def test_a_roof_has_the_maps_shape_and_height(tmp_path, shape, volume):
    baked(
        tmp_path, [(10, 10, 12, 8, HOUSE | {"building:levels": "2", "roof:shape": shape, "roof:height": "4"})]
    )
    a, b, c = built(streamed(tmp_path), buildings.tops)["position"].transpose(1, 0, 2)
    under = np.cross(b - a, c - a)[:, 1] / 2 * ((a + b + c)[:, 1] / 3 - 6)
    assert under.sum() / (12 * 8 * 4) == pytest.approx(volume, abs=0.02)


def test_a_street_through_a_building_has_an_opening_at_each_end(tmp_path):
    baked(tmp_path, [(40, -10, 20, 30, HOUSE)])
    triangles = built(streamed(tmp_path), passages.passages)
    x, y, z = triangles["position"].reshape(-1, 3).T
    assert sorted(set(x.round())) == [40, 60]
    assert (y.min(), abs(z).max()) == (0, pytest.approx(6, abs=0.5))  # with the sidewalks
    assert ((triangles["normal"][..., 0] > 0) == (triangles["position"][..., 0] > 50)).all()


def test_a_square_and_a_car_park_are_painted(tmp_path):
    baked(tmp_path, [(20, 20, 40, 40, {"place": "square"}), (100, 20, 30, 30, {"amenity": "parking"})])
    triangles = built(streamed(tmp_path), land.cover)
    for color, inside, outside in (land.PAVED, 40, 115), (land.PARKING, 115, 40):
        painted = from_above(triangles[(triangles["color"][:, 0, :3] == rgb(color)).all(axis=1)])
        assert shapely.contains_xy(painted, [inside, outside], [35, 35]).tolist() == [True, False]


def test_the_map_view_has_names_along_their_streets(tmp_path):
    named = {10: "Åsas  gata\n", 11: "中山路"}
    baked(
        tmp_path,
        [],
        ways={way: (nodes, tags | {"name": named[way]}) for way, (nodes, tags) in CROSS_WAYS.items()},
    )
    index, size = streamed(tmp_path), (800, 600)
    names = street_names(index, Camera(distance=500, mode=Mode.MAP).frustum(size), size)
    assert {(each.text, round(abs(each.angle), 1)) for each in names} == {("Åsas gata", 0), ("中山路", 1.6)}
    assert all(abs(each.x - 400 if each.angle**2 > 1 else each.y - 300) < 2 for each in names)
    assert not street_names(index, Camera().frustum(size), size)
