"""Holds the page's JavaScript to clients/play: both are given the same seeded cases."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from attrs import asdict, astuple, evolve

from lanelife.clients.library import AGENT, View
from lanelife.clients.meshes.primitives import forward, places
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.boarding import door_place, nearest_vehicle
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.car import Car, Pedals
from lanelife.clients.play.chase import Chase
from lanelife.clients.play.crossings import closed
from lanelife.clients.play.handling import handling_of
from lanelife.clients.play.heat import Heat
from lanelife.clients.play.picking import pick
from lanelife.clients.play.placement import on_minimap, on_screen
from lanelife.clients.play.sight import look_over_roofs
from lanelife.clients.play.street_names import street_names
from lanelife.clients.play.towing import find_tow
from lanelife.clients.play.walker import Walker
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.json_frames import to_json
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.streaming.local import replica_of
from lanelife.server.worlds import load_setup
from support.chunks import chunk
from support.display import unavailable

STATE = ("pos", "heading", "speed", "drift", "swing", "curvature", "pitch", "odometer", "braking")


class Town:
    """The bundled town's map, with agents of every type strewn over its lanes."""

    def __init__(self):
        replica, random = (
            replica_of(World(load_setup(bundled_town())), view=View(0, 1500)),
            np.random.default_rng(1),
        )
        self.catalog, self.chunks, self.map = replica.catalog, replica.chunks, MapIndex()
        self.sizes = np.array([(kind.length, kind.width, kind.height) for kind in self.catalog.types])
        self.map.set_chunks(self.chunks)
        lanes = [each.lanes for each in self.map.geometries.values()]
        rows = np.concatenate(
            [np.c_[each.start + each.corner, each.ahead][each.every(each.half > 1, 30)[0]] for each in lanes]
        )
        x, y, z, east, self.slopes, south = random.choice(rows, 300, replace=False).T
        self.agents = agents = np.zeros(len(x), AGENT)
        agents["x"], agents["y"], agents["z"], agents["heading"] = x, y, z, np.arctan2(east, south)
        agents["id"], agents["speed"] = np.arange(len(x)) + 1, random.uniform(-2, 12, len(x)).round()
        agents["type"] = random.choice(np.flatnonzero(self.sizes[:, 1] < 4), len(x))
        agents["consist"] = agents["id"] * (agents["id"] % 2)
        agents["pitch"] = np.arcsin(self.slopes)
        agents["heading"] += random.normal(0, 0.01, len(x))  # half a turn exactly may be taken either way

    def car(self, kind, pos, heading, speed=0.0):
        return (Walker if self.catalog.types[kind].role == "walker" else Car)(
            np.array(pos, float), heading, self.sizes[kind], handling_of(self.catalog.types[kind], 40), speed
        )

    def agrees(self, name, cases, expected, chunks=None):
        if not shutil.which("node"):
            unavailable("the page's tests need Node")
        agents = [dict(zip(self.agents.dtype.names, row, strict=True)) for row in self.agents.tolist()]
        agents = [each | {"line": each["line"].decode()} for each in agents]
        given = {
            "name": name,
            "messages": [
                to_json(codec.encode(each)) for each in (self.catalog, *(chunks or self.chunks).values())
            ],
            "agents": agents,
            "cases": cases,
        }
        command, text = ["node", Path(__file__).with_name("play.js")], json.dumps(given, default=codec.plain)
        found = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
        np.testing.assert_allclose(json.loads(found), np.array(expected, float), rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def town():
    return Town()


@pytest.fixture
def random():
    return np.random.default_rng(19)


def state_of(car):
    return {name: np.copy(getattr(car, name)).tolist() for name in STATE}


def test_handling(town):
    odd = [{"topSpeed": 900, "grip": 3}, {"accel": "fast", "brake": -1, "turnRadius": 0.01}, None, [1]]
    types = [
        *town.catalog.types,
        *(evolve(town.catalog.types[0], components={"handling": each}) for each in odd),
    ]
    town.agrees("handling", list(map(asdict, types)), [astuple(handling_of(each, 40)) for each in types])


def test_driving_into_walls_and_traffic_and_over_bridges(town, random):
    agents, cases, expected, jolts = town.agents, [], [], []
    for start in (*agents[:20], *agents[np.argsort(-abs(town.slopes))[:4]]):
        heading, kind = float(start["heading"]), int(start["type"])
        car = town.car(kind, places(start) - forward(heading) * 12, heading + random.normal(0, 0.6), 14.0)
        for frame in range(30):
            if frame % 10 == 0:
                pedals = Pedals(
                    float(random.choice([1, 1, 0.4, 0, -1])), random.uniform(-1, 1), random.random() < 0.2
                )
            seconds, before = random.uniform(0.01, 0.1), car.velocity
            cases.append({"type": kind, "state": state_of(car), "pedals": asdict(pedals), "seconds": seconds})
            car.drive(pedals, seconds, agents, town.sizes, town.map)
            expected.append(np.hstack(list(state_of(car).values())))
            jolts.append(math.dist(before, car.velocity) > 2)
    assert sum(jolts) > 4 and any(abs(case["state"]["pitch"]) > 0.02 for case in cases)
    town.agrees("driving", cases, expected)


def test_getting_in_and_out(town, random):
    cases, expected = [], []
    for row in town.agents[:120]:
        pos, heading = places(row) + random.normal(0, 5, 3) * (1, 0.2, 1), random.uniform(-3, 3)
        side = str(random.choice(["left", "right"]))
        agents = town.agents.copy()
        agents["left"] = np.inf
        found = nearest_vehicle(pos, agents, town.sizes, town.catalog)
        cases.append({"pos": pos, "heading": heading, "side": side})
        expected.append([0 if found is None else found["id"], *door_place(pos, heading, 9, side, town.map)])
    assert 20 < sum(bool(each[0]) for each in expected) < 120
    town.agrees("boarding", cases, expected)


def test_towing(town, random):
    cars = [town.car(0, [x, 0, z], x) for x, z in random.uniform(-250, 250, (15, 2)).tolist()]
    tows = [find_tow(car, town.agents, town.sizes, town.map) for car in cars]
    cases = [{"type": 0, "state": state_of(car)} for car in cars]
    town.agrees("towing", cases, [[*tow.pos, tow.heading] for tow in tows])


def test_the_ground_and_tunnels(town, random):
    grid = {"ground_columns": 10, "ground_spacing": 30.0}
    hills = {
        (column, 0): chunk(
            key=(column, 0),
            ground=random.uniform(5, 40, 100).astype("f4"),
            ground_corner=(corner, 7.0),
            **grid,
        )
        for column, corner in ((-1, 3.0), (0, 17.0))
    }
    tunnels = [each.lanes.start[~each.lanes.open_air] + each.corner for each in town.map.geometries.values()]
    for chunks, points in (
        (hills, random.uniform(-300, 300, (300, 3))),
        (town.chunks, np.concatenate(tunnels)),
    ):
        (index := MapIndex()).set_chunks(chunks)
        expected = np.c_[index.ground(points), [index.is_in_tunnel(point) for point in points]]
        assert expected.any()
        town.agrees("ground", points.tolist(), expected, chunks)


def test_the_camera_and_where_markers_go(town, random):
    cases, expected = [], []
    for index in range(100):
        start, point, (heading, *turn), move = (random.normal(0, size, 3) for size in (20, 200, 1, 30))
        mode, zoom, ground = (Mode.ORBIT, Mode.MAP)[index % 2], random.lognormal(0, 2), random.normal(0, 20)
        size, camera = (1280, int(random.integers(300, 1280))), Camera.arriving(start, float(heading))
        camera.set_mode(mode)
        camera.turn(*map(float, turn))
        camera.move(move[0], 0, move[1])
        camera.zoom(zoom)
        camera.keep_above(ground)
        frustum = camera.frustum(size)
        placed = (
            on_screen(frustum, point[None], size, (30, 90)),
            on_minimap(point[None], camera.target, camera.facing, 440, 200, 8),
        )
        spots = [part.ravel() for each in placed for part in astuple(each)]
        expected.append(
            np.hstack([camera.eye, camera.standpoint, frustum.ray(0.2, 0.7), *frustum.matrix, *spots])
        )
        moves = {"turn": turn, "move": move[:2], "zoom": zoom, "ground": ground}
        cases.append(
            {"start": start, "heading": heading, "mode": mode.value, "size": size, "point": point} | moves
        )
    town.agrees("camera", cases, expected)


def test_the_chase(town, random):
    cases, expected = random.integers(len(town.agents), size=(60, 8)).tolist(), []
    dodged = 0
    for rows in cases:
        chase = Chase(camera := Camera(), town.agents[rows[0]], town.sizes[0])
        for row in rows:
            chase.move(camera, town.agents[row], town.sizes[0], 0.1, town.map)
        expected.append(camera.eye)
        dodged += camera.room < camera.distance - 1
    assert dodged
    town.agrees("chase", cases, expected)


def test_looking_over_roofs(town, random):
    cases, expected = [], []
    for target in places(random.choice(town.agents, 60)):
        cases.append({"target": target, "heading": random.uniform(-3, 3)})
        look_over_roofs(camera := Camera.arriving(target, cases[-1]["heading"]), town.map)
        expected.append([camera.tilt])
    assert len(np.unique(expected)) > 3
    town.agrees("sight", cases, expected)


def test_picking(town, random):
    cases, expected = [], []
    for target in places(random.choice(town.agents, 80)):
        frustum, spot = Camera(target, tilt=0.9, distance=40).frustum((800, 600)), random.normal(0.5, 0.06, 2)
        found = pick(frustum, frustum.ray(*spot), town.agents, town.sizes, town.map)
        cases.append({"target": target, "spot": spot})
        expected.append([found.agent, found.junction % 9973, bool(found.lane)])
    assert np.any(expected, axis=0).all()
    town.agrees("picking", cases, expected)


def test_heat(town, random):
    heat = Heat(list(town.map.geometries.values()))
    keys = random.choice(np.unique(heat.strips["key"]), 600, replace=False).tolist()
    traffic = {name: random.integers(9, size=600) for name in ("cars", "speed", "queue")}
    heat.measure(traffic | {"key": keys})
    halos = len(heat.halos()[0]) // 6
    assert halos
    town.agrees("heat", [traffic | {"key": list(map(str, keys))}], [[*heat.heat, halos]])


def test_level_crossings(town, random):
    hinges = places(town.agents) + random.normal(0, (30, 2, 30), (300, 3))
    expected = closed(hinges, town.agents, town.catalog)
    assert expected.any()
    town.agrees("crossings", hinges.tolist(), expected[:, None])


def test_street_names(town):
    cases, expected = [], []
    for index, distance in enumerate((90, 250, 400, 600, 800, 1100, 2000)):
        target, heading = places(town.agents[index]), index + 0.3
        names = street_names(town.map, Camera(target, heading, 1.4, distance).frustum((800, 600)), (800, 600))
        cases.append({"target": target, "distance": distance, "heading": heading})
        expected.append([value for text, *place in names for value in (len(text), *place)])
    assert sum(map(len, expected)) > 80
    town.agrees("streets", [cases], [np.concatenate(expected)])
