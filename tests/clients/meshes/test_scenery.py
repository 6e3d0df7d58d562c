import numpy as np
import pytest
import shapely

from lanelife.clients.meshes.exporting.standard import standard_chunk
from lanelife.clients.meshes.scenery import (
    buildings,
    land,
    roads,
    street_furniture,
    street_lamps,
    structures,
    terrain,
)
from lanelife.clients.meshes.scenery.chunk_geometry import ground_heights
from lanelife.clients.meshes.scenery.parts import BUILDERS
from lanelife.clients.protocol.chunks import LOOK, MARK, STATION, ShapeKind, StripKind
from support.chunks import chunk, context_of, strip


def triangles(vertices):
    return vertices["position"].reshape(-1, 3, 3).astype(float)


def from_above(vertices):
    return shapely.union_all(shapely.make_valid(shapely.polygons(triangles(vertices)[..., ::2])))


def random_chunk(seed):
    """With repeated points, hairpins, crossed outlines and stray marks, as real maps have."""
    rng = np.random.default_rng(seed)
    strips = [
        strip(
            rng.integers(0, 4, (rng.integers(2, 6), 3)) * [20, 3, 20] - [0, 3, 0],
            kind=rng.integers(4), junction=rng.integers(3),
            bridge=rng.random() < 0.3, tunnel=rng.random() < 0.2,
        )
        for _ in range(rng.integers(12))
    ]  # fmt: skip
    shapes = [
        (rng.integers(0, 5, (rng.integers(3, 8), 2)) * 15, rng.choice([0, 0, *ShapeKind]), 12)
        for _ in range(rng.integers(8))
    ]
    marks = [
        (rng.integers(5), *rng.integers(0, 4, 3) * [20, 0, 20], 0, 3, 0, 0, 0, 0, kind) for kind in range(5)
    ]
    hills = {"ground": rng.uniform(0, 9, 25).astype("f4"), "ground_columns": 5, "ground_spacing": 64.0}
    stations = np.array([(20, 20, kind) for kind in range(3)], STATION)
    firsts = np.cumsum([0, *(len(outline) for outline, *_ in shapes)])
    looks = np.array([(first, -1, 0xFF, rng.integers(3), rng.integers(9)) for first in firsts], LOOK)
    return chunk(
        strips,
        shapes,
        marks=np.array(marks, MARK),
        stations=stations,
        looks=looks,
        doors=(rng.integers(0, 9, (30, 2)) * 7.5).astype("f4"),
        **(hills if seed % 3 == 1 else {}),
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_chunk_builds_into_finite_triangles(seed):
    context = context_of(random_chunk(seed) if seed else chunk())
    for build in BUILDERS.values():
        vertices = build(context)
        assert len(vertices) % 3 == 0
        assert np.isfinite(vertices["position"]).all()
        assert np.isfinite(vertices["uv"]).all()


def test_a_junction_is_paved_between_its_connectors():
    arms = [(-12, 0), (0, 12), (12, 0), (0, -12)]
    turns = [
        strip([(a[0], 0, a[1]), (b[0], 0, b[1])], junction=7, width=2)
        for a, b in zip(arms, arms[1:] + arms[:1], strict=True)
    ]
    assert from_above(roads.surfaces(context_of(chunk(turns)))).buffer(1e-3).contains(shapely.Polygon(arms))


def asphalt(strips):
    vertices = roads.surfaces(context_of(chunk(strips)))
    return from_above(vertices[np.isin(vertices["color"][:, 3], [roads.Layer.LANE, roads.Layer.JUNCTION])])


@pytest.mark.parametrize(("junction", "bend"), [(7, 0.25), (7, -0.25), (0, 0.08)])
def test_no_wedge_opens_where_a_lane_meets_the_next_strip_at_a_bend(junction, bend):
    line = [(0, 0, 0), (20, 0, 0), (30, 0, 10 * bend)]
    paved = asphalt([strip(line[:2]), strip(line[1:], junction=junction)])
    assert paved.buffer(1e-4).contains(
        shapely.LineString(np.array(line)[:, ::2]).buffer(1.6, cap_style="flat")
    )


def test_no_hairline_shows_between_lanes_whose_points_were_rounded():
    assert asphalt([strip([(0, 0, z), (50, 0, z)]) for z in (0, 3.302)]).geom_type == "Polygon"


def test_a_turning_bulb_is_paved_all_over():
    angles = np.linspace(0.35, 2 * np.pi - 0.35, 14)
    loop = np.c_[-np.cos(angles), 0 * angles, np.sin(angles)] * 4.8
    assert asphalt([strip(loop, junction=7)]).contains(shapely.Polygon(loop[:, ::2]).buffer(-0.05))


@pytest.mark.parametrize(("gap", "rails"), [(1.0, 4), (4.0, 0)])
def test_rails_lie_above_a_bed_that_overlaps_theirs(gap, rails):
    tracks = [strip([(0, 0, z), (50, 0, z)], kind=StripKind.RAIL, width=2.6) for z in (0, gap)]
    assert (roads.surfaces(context_of(chunk(tracks)))["color"][:, 3] == roads.Layer.PAINT).sum() == 6 * rails


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("count", [5, 500])
def test_the_strips_under_points_are_those_within_reach_of_them(seed, count):
    rng, lanes = np.random.default_rng(seed), context_of(random_chunk(seed)).geometry.lanes
    points, margin = rng.uniform(-10, 70, (count, 3)), rng.choice([-0.3, 0, 2, 9])
    lines = shapely.linestrings(np.stack([lanes.start, lanes.end], axis=1)[..., ::2])
    wanted = np.argwhere(shapely.distance(shapely.points(points[:, None, ::2]), lines) <= lanes.half + margin)
    point, segment, height = lanes.under(points, margin)
    assert sorted(np.c_[point, segment].tolist()) == wanted.tolist()
    assert height == pytest.approx(lanes.nearest(segment, points[point])[:, 1])


def test_a_square_in_a_town_has_lamps_and_none_pokes_through_a_bridge():
    house = ([(0, 0), (100, 0), (100, 20), (0, 20)], ShapeKind.BUILDING, 12)
    footway, field = (strip([(0, 0, z), (100, 0, z)], kind=StripKind.PATH) for z in (30, 200))
    street, viaduct = strip([(0, 0, 100), (200, 0, 100)]), strip([(51, 6, 90), (51, 6, 105)], width=9)
    posts = street_lamps.posts(context_of(chunk([footway, field, street, viaduct], [house])))["position"]
    x, _, z = posts[posts[:, 1] < 0].T
    assert set(x[z < 40].round()) == {17, 51, 85} and z.max() < 110
    assert set(x[z > 40].round()) == {17, 85, 119, 153, 187}


def test_surfaces_face_the_sky():
    bend = [(0, 0, 0), (30, 0, 0), (50, 1, 20), (50, 2, 60)]
    lanes = [strip(bend, kind=kind) for kind in (StripKind.ROAD, StripKind.RAIL, StripKind.PATH)]
    assert (roads.surfaces(context_of(chunk(lanes)))["normal"][:, 1] > 120).all()


def test_a_tunnel_has_a_mouth_and_no_surface():
    ramp, tunnel = strip([(0, 0, 0), (80, -6, 0)]), strip([(80, -6, 0), (200, -6, 0)], tunnel=True)
    context = context_of(chunk([ramp, tunnel]))
    assert roads.surfaces(context)["position"][:, 0].max() == pytest.approx(80, abs=roads.LANE_LAP)
    built = structures.structures(context)
    dark = built["position"][built["color"][:, :3].max(axis=1) < 20]
    assert len(dark)
    assert dark[:, 0] == pytest.approx(80, abs=0.5)
    assert from_above(structures.cutting_masks(context)).contains(shapely.Point(70, 0))


def test_a_subway_has_a_floor_for_whoever_walks_in_it():
    subway = strip([(0, -5, 0), (50, -5, 0)], kind=StripKind.PATH, tunnel=True, width=2)
    assert from_above(roads.tunnels(context_of(chunk([subway])))).area == pytest.approx(100)


def test_a_bridge_has_parapets_only_at_its_edges_even_across_chunks():
    near = chunk([strip([(0, 6, 254.35), (100, 6, 254.35)], bridge=True)])
    far = chunk([strip([(0, 6, 1.65), (100, 6, 1.65)], bridge=True)], key=(0, 1))
    raised = structures.structures(context_of(near, far))["position"]
    parapet = raised[raised[:, 1] > 6.5]
    assert len(parapet)
    assert (parapet[:, 2] < 253).all()


def stops_sight(vertices, eye, target):
    """Whether a face that is turned to the eye lies between the two."""
    corners, ray = triangles(vertices) - eye, np.subtract(target, eye)
    inside = (np.cross(corners, np.roll(corners, -1, axis=1)) @ ray <= 0).all(axis=1)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    depth = (normals * corners[:, 0]).sum(axis=1)
    return (inside & (normals @ ray < depth) & (depth < 0)).any()


def test_an_embankment_has_no_gap_where_two_strips_meet_at_a_bend():
    ramps = [strip([(0, 2, 50), (50, 4, 50)]), strip([(50, 4, 50), (100, 6, 75)])]
    walls = structures.structures(context_of(chunk(ramps)))
    assert all(stops_sight(walls, (x + 5, 2, 30), (x, 2, 50)) for x in np.arange(45, 55, 0.1))


def test_a_step_down_to_the_way_beside_is_walled_but_has_no_parapet():
    ways = [strip([(0, 4, 50), (100, 4, 50)]), strip([(0, 3, 54), (100, 3, 54)])]
    walls = structures.structures(context_of(chunk(ways)))
    assert stops_sight(walls, (50, 3.4, 54), (50, 3.4, 50))
    assert not stops_sight(walls, (50, 4.2, 54), (50, 4.2, 50))


@pytest.mark.parametrize("z", [50 - 2.1, 50 + 2.1])
def test_a_wall_is_solid_from_its_ends_and_from_under_a_bridge(z):
    walls = structures.structures(context_of(chunk([strip([(20, 4, 50), (50, 4, 50), (80, 4, 50)])])))
    assert stops_sight(walls, (10, 2, z), (21, 2, z))
    assert stops_sight(walls, (90, 2, z), (79, 2, z))
    assert stops_sight(walls, (90, 2, 50), (70, 2, z))


def test_a_cutting_puts_no_wall_across_the_road_above_it():
    road, underpass = (
        strip([(0, 0, 50), (100, 0, 50)], width=8),
        strip([(50, -3, 40), (50, -3, 60)], kind=StripKind.PATH),
    )
    assert structures.structures(context_of(chunk([road, underpass])))["position"][:, 1].max() < 0


@pytest.mark.parametrize("winding", [1, -1])
def test_walls_face_outward_and_the_roof_covers_the_outline(winding):
    outline = [(0, 0), (40, 0), (40, 20), (20, 20), (20, 40), (0, 40)][::winding]
    context = context_of(chunk(shapes=[(outline, ShapeKind.BUILDING, 12)]))
    walls, vertices = buildings.walls(context), buildings.tops(context)
    beyond = triangles(walls).mean(axis=1) + walls["normal"][::3, :3] / 127
    assert not shapely.contains_xy(shapely.Polygon(outline), beyond[:, 0], beyond[:, 2]).any()
    assert from_above(vertices[vertices["normal"][:, 1] > 0]).area == pytest.approx(1200)


def test_no_sky_shows_under_the_eaves():
    house = ([(0, 0), (40, 0), (40, 20), (0, 20)], ShapeKind.BUILDING, 12)
    assert stops_sight(buildings.tops(context_of(chunk(shapes=[house]))), (20, 2, -5), (20, 13, 0.2))


def test_trees_keep_off_paths():
    park = ([(0, 0), (200, 0), (200, 200), (0, 200)], ShapeKind.GREEN, 0)
    trees = land.trees(
        context_of(chunk([strip([(0, 0, 100), (200, 0, 100)], kind=StripKind.PATH, width=8)], [park]))
    )
    roots = trees["position"][trees["position"][:, 1] < 0]
    assert len(roots) > 100
    assert abs(roots[:, 2] - 100).min() > 4


def ground_under(context, x, z):
    """The height of a chunk's drawn ground at some places."""
    corners = triangles(terrain.hills(context))
    spot, face = shapely.STRtree(shapely.polygons(corners[..., ::2])).query(
        shapely.points(x, z), "intersects"
    )
    a, b, c = corners[face[np.unique(spot, return_index=True)[1]]].transpose(1, 0, 2)
    east, up, south = np.cross(b - a, c - a).T
    return a[:, 1] - (east * (x - a[:, 0]) + south * (z - a[:, 2])) / up


def slope(west, east):
    return {"ground": np.array([west, east] * 2, "f4"), "ground_columns": 2, "ground_spacing": 256.0}


@pytest.mark.parametrize("drift", [0, 37, 140])
def test_a_hill_never_buries_a_road(drift):
    context = context_of(chunk([strip([(0, 7, 101), (256, 7, 101 + drift)])], **slope(10, 10)))
    x = np.linspace(5, 250, 300)
    assert all(ground_under(context, x, 101 + x * drift / 256 + aside).max() < 7 for aside in (-1.6, 0, 1.6))
    assert ground_under(context, x, x * 0 + 80) == pytest.approx(10)


def test_the_ground_stays_close_under_a_steep_street():
    x = np.linspace(0, 256, 65)
    context = context_of(chunk([strip(np.c_[x, x * 0.15, x * 0 + 101])], **slope(0, 256 * 0.15)))
    assert (x * 0.15 - ground_under(context, x, x * 0 + 103))[2:-2] == pytest.approx(0.1, abs=0.05)


def test_a_cut_near_a_border_leaves_no_gap_between_two_chunks():
    west, east = (
        chunk([strip([(250, 7, 0), (262, 4, 200)])], **slope(10, 10)),
        chunk(key=(1, 0), **slope(10, 10)),
    )
    z = np.arange(0, 256, 8.0)
    ours, theirs = (
        ground_under(context_of(west, east), z * 0 + 256, z),
        ground_under(context_of(east, west), z * 0, z),
    )
    assert ours == pytest.approx(theirs) and ours.min() < 6


@pytest.mark.parametrize(("kind", "edge"), [(StripKind.PATH, 1.0), (StripKind.ROAD, 1.3)])
@pytest.mark.parametrize("height", [0.2, 1.0, 4.0])
def test_a_way_on_a_hill_stands_on_its_own_edge_and_has_a_parapet_only_over_a_drop(kind, edge, height):
    way = strip([(0, height, 50), (100, height, 50)], kind=kind, width=2)
    built = structures.structures(context_of(chunk([way], **slope(0, 0))))
    aside, has_parapet = abs(built["position"][:, 2] - 50), height > structures.GUARDED
    assert (aside.min(), aside.max()) == pytest.approx((edge, edge + structures.WALL * has_parapet), abs=1e-4)
    assert built["position"][:, 1].max() == pytest.approx(height + structures.PARAPET * has_parapet)
    assert all(stops_sight(built, (50, height - 0.1, z), (50, height - 0.1, 50)) for z in (40, 60))


def exported(chunk, part):
    [node] = [each for each in standard_chunk(context_of(chunk)).children if each.name == part]
    return {each.material.name: each.vertices["POSITION"] for each in node.primitives}


def test_an_exported_building_has_its_doors_and_none_overhangs_a_corner():
    house = ([(0, 0), (40, 0), (40, 20), (0, 20)], ShapeKind.BUILDING, 12)
    doors = np.array([(10, 0), (30, 0), (40, 19.7)], "f4")
    x, y, z = exported(chunk(shapes=[house], doors=doors), "buildings")["doors"].astype(float).round(2).T
    assert set(zip(x, z, strict=True)) == {
        (9.3, -0.03), (10.7, -0.03), (29.3, -0.03), (30.7, -0.03), (40.03, 19), (40.03, 20)
    }  # fmt: skip
    assert set(y) == {0, 2.4}


def test_an_exported_bridge_has_its_deck_under_its_paving():
    bridge = chunk([strip([(0, 6, 50), (100, 6, 50)], kind=StripKind.PATH, bridge=True)])
    heights = exported(bridge, "structures")["matt"][:, 1]
    assert heights[heights < 6.5].max() < exported(bridge, "roads")["matt"][:, 1].min()


def test_ground_is_continuous_where_the_grid_and_the_chunks_disagree():
    def patch(key, first):
        xs = first + np.arange(4) * 100.0
        heights = np.tile(xs / 10, 2).astype("f4")
        return chunk(
            key=key,
            ground=heights,
            ground_columns=4,
            ground_corner=(first - key[0] * 256, 0.0),
            ground_spacing=100.0,
        )

    x = np.linspace(1, 500, 50)
    geometries = context_of(patch((0, 0), 0), patch((1, 0), 300)).around
    assert ground_heights(geometries, np.c_[x, x * 0, x * 0 + 50]) == pytest.approx(x / 10)


@pytest.mark.parametrize("axis", [0, 2])
def test_a_pole_is_as_thick_from_every_side(axis):
    marks = np.array([(1, 0, 0, 10, 0, 3.3, 0, 0, 0, 0, 0)], MARK)
    corners = triangles(
        street_furniture.street_furniture(context_of(chunk([strip([(0, 0, 0), (0, 0, 12)])], marks=marks)))
    )
    low = corners[(corners[..., 1].min(axis=1) < 0) & (corners[..., 0] > 0).all(axis=1)]
    outline = shapely.union_all(shapely.make_valid(shapely.polygons(low[..., [axis, 1]])))
    assert outline.area > 0.15 * street_furniture.ARM_HEIGHT
