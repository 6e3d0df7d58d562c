from contextlib import closing

import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.library.sky import Sky
from lanelife.clients.meshes.primitives import UP, places
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.picking import Selection
from lanelife.clients.protocol.records import Footing
from lanelife.clients.shading.tiers import TIERS
from lanelife.clients.viewer.graphics.context import open_window
from lanelife.kernel.documents.network import Building, Door
from lanelife.kernel.world import World
from lanelife.server.streaming.local import replica_of
from support.display import need_display
from support.worlds import EAST, put, road, setup_of

SIZE = (320, 200)
STREET = Camera.looking(np.array([45.0, 4, 0]), np.array([0.0, 4, 0]))


class Street:
    """One car that comes towards the camera, under lamps and beside a block of flats."""

    def __init__(self):
        from lanelife.clients.viewer.rendering.scene import Scene

        setup = setup_of([road((-200, 0), (200, 0))], density={"car": 0})
        block = Building(np.array([[-60.0, -30], [20, -30], [20, -9], [-60, -9]]), 20)
        world = World(
            evolve(setup, network=evolve(setup.network, buildings=(block,), doors=(Door((3, -9)),)))
        )
        put(world, "sedan", 15, 1.5, EAST, 0)
        self.scene = Scene(replica_of(world), {}.get, print)
        self.scene.update(np.zeros(3), np.inf)
        self.agents, self.time = self.scene.replica.agents_at(world.tick), 0

    def picture(self, sky, camera=STREET, agents=None, tier="minimum", **settings):
        from lanelife.clients.viewer.graphics.gpu import read_pixels
        from lanelife.clients.viewer.rendering.renderer import FrameSettings

        self.scene.replica.sky, self.time = sky, self.time + 10
        frame = FrameSettings(TIERS[tier], time=self.time, **settings)
        agents = self.agents if agents is None else agents
        self.scene.draw(camera, camera.frustum(SIZE), frame, agents, Selection(), framebuffer=0)
        return read_pixels(SIZE).astype(int)

    def parked(self):
        agents = self.agents.copy()
        agents["footing"] = Footing.PARKED
        return agents


@pytest.fixture(scope="module")
def street():
    need_display()
    with closing(open_window(SIZE, windowless=False)):
        yield Street()


def at(pixels, point, camera=STREET):
    x, y = (camera.frustum(SIZE).to_screen(np.array([point], float))[0][0] * SIZE).astype(int)
    return pixels[y, x]


def test_night_is_dark_but_for_lamps_and_windows(street):
    noon, night = street.picture(Sky()), street.picture(Sky(22))
    assert night[:20, :100].mean() < 40 < 150 < noon[:20, :100].mean()
    assert (
        at(night, (17, 0, -2)).sum() > 1.5 * at(night, (-10, 0, 28)).sum()
    )  # under a lamp, and in the field
    lit_windows = (night[..., 0] > noon[..., 0] + 40)[:90, 200:].mean()
    assert 0.02 < lit_windows < 0.3
    assert (street.picture(Sky(22), thermal=1) == street.picture(Sky(), thermal=1)).mean() > 0.95


def test_a_car_has_headlights_at_night_unless_it_is_parked(street):
    lamp, road_ahead = np.add(places(street.agents[0]), (2.3, 0.6, 0.5)), (25, 0, 1.5)
    driven, parked = (street.picture(Sky(23), agents=each) for each in (None, street.parked()))
    other, followed = (
        street.picture(Sky(23), tier="low", followed=each) for each in (None, street.agents[0])
    )
    assert at(driven, lamp).min() > 200 > at(parked, lamp).max()
    assert at(followed, road_ahead).sum() > at(other, road_ahead).sum()
    assert at(driven, road_ahead).sum() > at(parked, road_ahead).sum() + 30


def test_fog_hides_what_is_far_and_rain_falls(street):
    clear, fog = street.picture(Sky()), street.picture(Sky(fog=1))
    far, near = (
        [abs(at(each, (x, 0, z)) - each[0, 0]).max() for each in (clear, fog)]
        for x, z in ((-170, 90), (28, -1))
    )
    assert far[1] < 12 < 30 < min(far[0], *near)
    first, second = (street.picture(Sky(rain=1)) for _ in range(2))
    assert 0.002 < (abs(first - second).max(axis=2) > 5).mean() < 0.2


def test_the_sun_crosses_the_sky_from_east_to_west(street):
    above = Camera.looking(UP * 300, np.array([0.0, 0, -1]))
    shade = [
        [at(pixels, (x, 0, -25), above)[1] for x in (-70, 30)]
        for pixels in (street.picture(Sky(hour), above, tier="medium") for hour in (7, 16))
    ]
    (west_early, east_early), (west_late, east_late) = shade
    assert west_early < east_early - 10
    assert east_late < west_late - 10


def test_a_parked_car_is_no_congestion_on_the_thermal_map(street):
    roof = places(street.agents[0]) + UP * 1.3
    above = Camera.looking(roof + np.array([1, 30, 0]), roof)
    queued, parked = (street.picture(Sky(), above, each, thermal=1) for each in (None, street.parked()))
    assert at(parked, roof, above).max() < 60 < 200 < at(queued, roof, above).max()


def test_a_bus_shows_its_line(street):
    bus, close = street.agents.copy(), Camera.looking(np.array([25.0, 2, 1.5]), np.array([15.0, 2, 1.5]))
    bus["type"] = [each.name for each in street.scene.replica.catalog.types].index("base.bus")
    lit = []
    for line in ("", "紅", "1", "8", "紅8", "8B"):
        bus["line"] = line.encode()
        lit.append((abs(street.picture(Sky(), close, bus) - (255, 198, 72)).max(axis=2) < 10).sum())
    assert 0 == lit[0] == lit[1] < lit[2] < lit[3] == lit[4] < lit[5]


@pytest.mark.parametrize("tier", ["minimum", "low"])
def test_a_wall_has_its_door_where_the_map_has_its_entrance_and_nowhere_else(street, tier):
    front = Camera.looking(np.array([-8.0, 2, 20]), np.array([-8.0, 2, -9]))
    pixels, xs = street.picture(Sky(), front, street.agents[:0], tier), np.arange(-25, 10, 0.25)
    doors = [x for x in xs if at(pixels, (x, 0.25, -9), front).sum() < 200]
    assert 2.3 < min(doors) < max(doors) < 3.7


def test_a_lower_tier_draws_less(street):
    far, drawn = Camera.looking(np.array([200.0, 30, 0]), np.zeros(3)), []
    for tier in ("minimum", "medium"):
        street.picture(Sky(), far, street.parked(), tier)
        drawn.append(street.scene.agent_batches.drawn())
    assert drawn == [0, 1]
