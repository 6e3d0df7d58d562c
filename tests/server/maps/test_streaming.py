from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
import shapely
import shapely.affinity
from attrs import evolve
from scipy.spatial import KDTree

from lanelife.clients.library import View
from lanelife.kernel.commands import AddObserver, MoveObservers, RemoveObserver, SetTile
from lanelife.kernel.documents.network import Barrier, Network, Restriction, Way
from lanelife.kernel.views import OBSERVER_POSE
from lanelife.kernel.world import World
from lanelife.server.baking.pipeline.report import summarise
from lanelife.server.maps import BakeOptions, bake_map
from lanelife.server.maps.streaming.opening import Streaming, load_streamed
from lanelife.server.maps.streaming.partition import NetworkTiles
from lanelife.server.maps.streaming.streamer import Streamer
from lanelife.server.streaming.local import replica_of
from support.maps import (
    HOME,
    UNITS,
    block,
    cut_tiles,
    street_grid,
    write_crossroads,
    write_package,
    write_pmtiles,
)
from support.serving import admin_of, ask, ids, joined, serving, snapshots, until, verify

COLUMNS = 14  # 10.4 km
CARS_ONLY = {name: {"enabled": False} for name in ("pedestrian", "train", "aircraft")}


@pytest.fixture(scope="module")
def strip_tiles():
    runway = (shapely.LineString([(6.5 * UNITS, 90), (8.2 * UNITS, 90)]), {"kind_detail": "runway"})
    return cut_tiles([*street_grid(COLUMNS, 1, step=2048), runway], block(COLUMNS, 1))


@pytest.fixture
def strip(tmp_path, strip_tiles):
    return write_pmtiles(tmp_path / "strip.pmtiles", strip_tiles)


def catch_up(world, streamer):
    commands = []
    for command in streamer.catch_up(world):
        commands.append(command)
        world.submit(command)
        assert world.step(0)[-1].refusal is None
    return commands


def move(world, x):
    pose = np.zeros(1, OBSERVER_POSE)
    pose["observer"], pose["x"] = 1, x
    world.submit(MoveObservers(pose))


def span(world):
    xs = np.concatenate([way.points[:, 0] for way in world.network.ways])
    return xs.min(), xs.max()


def test_tiles_baked_apart_make_the_same_streets_as_one_bake(strip):
    setup, source = load_streamed(strip)
    with closing(source):
        tiles = [source.fetch(name).result() for name in source.near(np.zeros((1, 2)), 9000)]
    ways = tuple(way for tile in tiles for way in tile.ways)
    streamed, whole = (
        summarise(evolve(setup.network, ways=ways), {}),
        summarise(network := bake_map(strip), {}),
    )
    assert all(streamed[key] == whole[key] for key in ("km", "junctions", "round_trip_share", "origin"))
    assert len({way.id for way in ways}) == len(ways)
    assert [(a.at, a.length) for tile in tiles for a in tile.aerodromes] == [
        (a.at, a.length) for a in network.aerodromes
    ]


def test_roads_load_ahead_of_a_traveller_and_drop_behind(strip):
    setup, source = load_streamed(strip, policy=CARS_ONLY)
    world, streamer = World(setup), Streamer(source)
    world.submit(SetTile("the game's own", Network(())))
    world.submit(AddObserver(1, (-4000, 0, 0)))
    world.step(0)
    with closing(source):
        assert not streamer.covers(world, (-4000, 0))
        assert len(catch_up(world, streamer)) <= 2
        assert streamer.covers(world, (-4000, 0))
        for x in range(-4000, 2000, 400):  # at 100 m/s
            move(world, x)
            world.step(4 * world.tick_rate)
            catch_up(world, streamer)
            assert len(world.tiles) < 10
        west, east = span(world)
        assert x - 2400 < west < x - 1200 and east > x + 2700
        assert world.stats()["agents"]["car"] > 10
        assert world.stats()["removed"]["road_removed"] == 0
        world.submit(RemoveObserver(1))
        world.step(0)
        catch_up(world, streamer)
    assert world.tiles == ("the game's own",)


def test_a_damaged_tile_is_reported_once_and_the_rest_load(tmp_path, strip_tiles):
    path = write_pmtiles(tmp_path / "a.pmtiles", strip_tiles | {HOME: b"not a tile"})
    (setup, source), reports = load_streamed(path, policy=CARS_ONLY), []
    world, streamer = (
        World(evolve(setup, observers=(AddObserver(0, (-4500, 0, 0)),))),
        Streamer(source, reports.append),
    )
    with closing(source):
        catch_up(world, streamer)
        catch_up(world, streamer)
    assert world.network.ways and streamer.covers(world, (-4500, 0))
    assert len(set(reports)) == len(reports) > 0
    assert all(f"tile {HOME} is cut short" in report for report in reports)


def test_a_streamed_package_has_the_heights_of_a_whole_bake_and_no_seams(tmp_path):
    hills = (1 + np.sin(np.linspace(0, 2 * np.pi, 257))) / 2
    path = write_package(tmp_path, cut_tiles(street_grid(2, 1, step=2048), block(2, 1)), slope=hills)
    setup, source = load_streamed(path, policy=CARS_ONLY, standing_observer=True)
    world = World(setup)
    with closing(source):
        catch_up(world, Streamer(source))
    whole = bake_map(path, BakeOptions(heights=True))
    streamed, baked = (np.concatenate([way.points for way in each.ways]) for each in (world.network, whole))
    apart, nearest = KDTree(baked[:, ::2]).query(streamed[:, ::2])
    assert np.ptp(streamed[:, 1]) > 30 and setup.observers[0].pos[1] > 100
    assert np.abs(streamed[:, 1] - baked[nearest, 1])[apart < 1].max() < 0.25
    a, b = KDTree(streamed[:, ::2]).query_pairs(0.01, output_type="ndarray").T
    assert np.abs(streamed[a, 1] - streamed[b, 1]).max() < 0.03
    chunks = replica_of(world, view=View(map_reach=2000)).chunks
    grounds = {key: c.ground.reshape(-1, c.ground_columns) for key, c in chunks.items() if len(c.ground)}
    seams = [
        np.abs(west[:, -1] - grounds[x + 1, z][:, 0]).max()
        for (x, z), west in grounds.items()
        if (x + 1, z) in grounds
    ]
    assert len(seams) >= 8 and max(seams) < 0.05


def test_a_network_is_dealt_out_whole_with_restricted_ways_together():
    ends = [0, 900, 1800, 2700, 30_000]
    ways = [Way("road", np.array([[a, 0], [b, 0]], float), id=str(a)) for a, b in pairwise(ends)]
    rule = Restriction("no", "0", "900", (900, 0))
    source = NetworkTiles(
        Network(tuple(ways), restrictions=(rule,), barriers=(barrier := Barrier((500, 0)),))
    )

    def around(x, reach):
        return [source.fetch(name).result() for name in source.near(np.array([[x, 0.0]]), reach)]

    [first], [long] = around(0, 10), around(29_000, 10)
    assert ([way.id for way in first.ways], first.restrictions) == (["0", "900"], (rule,))
    assert first.barriers == (barrier,)
    assert [way.id for way in long.ways] == ["2700"]
    assert sum(len(tile.ways) for tile in around(0, 5000)) == len(ways)


def test_a_small_map_streams_only_when_asked_and_an_archive_unless_told(tmp_path, strip):
    town = write_crossroads(tmp_path / "town.osm")
    assert load_streamed(town)[1] is None and load_streamed(strip, Streaming("off"))[1] is None
    setup, source = load_streamed(town, Streaming("on"), standing_observer=True)
    catch_up(world := World(setup), Streamer(source))
    assert (len(setup.network.ways), len(world.network.ways), len(world.network.signals)) == (0, 2, 1)


def test_a_served_archive_meets_a_far_player_with_traffic_then_replays_and_resumes(tmp_path, strip):
    save = tmp_path / "save.lanelife"
    with (
        serving(tmp_path, world=strip, save=save) as server,
        joined(server.invite, pos=(4500, 0, 0)) as player,
    ):
        snapshots(2, player)
        assert len(ids(player)) > 10
        until(
            lambda: any(
                chunk.corner[0] > 4000 and len(chunk.strips) for chunk in player.replica.chunks.values()
            ),
            player,
        )
    assert verify(save)["verified"]
    with serving(tmp_path, world="", save=save) as server, joined(server.invite, pos=(-4500, 0, 0)) as player:
        snapshots(2, player)
        assert len(ids(player)) > 10
    with serving(tmp_path, 'stream.mode = "off"', strip, save=save) as server, admin_of(server) as admin:
        assert (
            ask(admin, "status")["world"]["lanes"]
            == World(load_streamed(strip, Streaming("off"))[0]).stats()["lanes"]
        )


def test_a_world_that_needs_more_roads_than_it_may_hold_says_so_once(strip, monkeypatch):
    monkeypatch.setattr("lanelife.server.maps.streaming.streamer.MAX_TILES", 3)
    setup, source = load_streamed(strip, standing_observer=True, policy={"car": {"keep": 5000}})
    with closing(source):
        world, streamer = World(setup), Streamer(source, (reports := []).append)
        for _ in range(2):
            streamer.plan(world)
    assert reports == [
        "a ring is wider than the 4,000 m around an observer that have roads",
        "observers need more than 3 tiles, so the farthest are left out",
    ]


def test_an_archive_starts_its_players_where_it_is_busiest_unless_given_a_centre(tmp_path):
    town = [(shapely.affinity.translate(line, 5 * UNITS), tags) for line, tags in street_grid(1, 1, step=400)]
    path = write_pmtiles(tmp_path / "a.pmtiles", cut_tiles(street_grid(6, 1, step=2048) + town, block(6, 1)))
    for streaming, low, high in (
        (Streaming(), 1500, 2200),
        (Streaming(centre=HOME.box().centre[::-1]), -200, 200),
    ):
        setup, source = load_streamed(path, streaming, standing_observer=True)
        source.close()
        assert low < setup.observers[0].pos[0] < high and setup.network.levels == "clearance"
