import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from lanelife.clients.library import AGENT
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play import handling
from lanelife.clients.play.car import Car, Pedals
from lanelife.clients.play.handling import handling_of
from lanelife.clients.play.obstacles import outline, overlaps, walled
from lanelife.clients.play.towing import find_tow
from lanelife.clients.protocol.chunks import ShapeKind
from lanelife.clients.protocol.messages import TypeInfo
from lanelife.mods.loading.warnings import HANDLING_KEYS
from support.chunks import chunk, strip
from support.documents import QUICK

SEDAN, BUS = (
    TypeInfo("sedan", 0, "car", 4, 2, 1.5),
    TypeInfo("bus", 0, "bus", 12, 2.55, 3.2, {"ambientRole": {"max": 22}}),
)
SIZES = np.array([[4.0, 2.0, 1.5]])
EAST = math.pi / 2
WALL = chunk(shapes=[([(0, 105), (250, 105), (250, 130), (0, 130)], ShapeKind.BUILDING, 9)])


def car_of(kind=SEDAN, heading=EAST, speed=0.0, limit=56.0):
    size = np.array([kind.length, kind.width, kind.height], float)
    return Car(np.array([10.0, 0, 100]), heading, size, handling_of(kind, limit), speed)


def surroundings(others=(), land=None):
    """`others` are rows of x, y, z and heading."""
    map_index, agents = MapIndex(), np.zeros(len(others), AGENT)
    map_index.set_chunks({(0, 0): land or chunk()})
    agents["x"], agents["y"], agents["z"], agents["heading"] = np.reshape(others, (-1, 4)).T
    return agents, SIZES, map_index


def drive(seconds, throttle=1.0, steer=0.0, others=(), land=None, car=None, frame=0.1, handbrake=False):
    """From (10, 0, 100), eastward."""
    car, around = car or car_of(), surroundings(others, land)
    for _ in range(round(seconds / frame)):
        car.drive(Pedals(throttle, steer, handbrake), frame, *around)
    return car


def test_the_frame_rate_does_not_change_the_drive():
    slow, fast = (drive(3, steer=0.5, frame=frame) for frame in (0.25, 1 / 120))
    assert slow.pos == pytest.approx(fast.pos, abs=0.7)
    assert drive(1, steer=1).pos[2] < 100  # left of east is north


def test_it_stops_against_a_car_at_any_speed_and_can_back_away():
    parked = [(150, 0, 100.5, 0)]
    car = drive(12, others=parked, frame=0.5)
    assert car.pos[0] == pytest.approx(147) and car.speed == pytest.approx(0)
    assert drive(2, throttle=-1, others=parked, car=car).pos[0] < 142


def test_it_passes_under_a_car_on_a_bridge_and_beside_one_in_the_next_lane():
    assert drive(5, others=[(30, 6, 100, 0), (40, 0, 103, EAST)]).pos[0] > 60


def test_it_stops_at_a_wall_unless_a_road_leads_through():
    house = ([(40, 90), (60, 90), (60, 110), (40, 110)], ShapeKind.BUILDING, 9)
    assert 37 < drive(6, land=chunk(shapes=[house])).pos[0] < 38.3
    assert drive(6, land=chunk([strip([(0, 0, 100), (200, 0, 100)])], [house])).pos[0] > 60


def test_it_climbs_a_bridge_and_cannot_drive_off_it():
    land = chunk([strip([(0, 0, 100), (20, 0, 100), (80, 6, 100), (250, 6, 100)], width=7)])
    car = drive(5.5, land=land)
    assert car.pos[1] == pytest.approx(6)
    assert drive(3, steer=1, land=land, car=car).pos[1] == pytest.approx(6) and car.pos[0] > 130


def test_a_frame_of_no_length_changes_nothing():
    car = drive(1)
    before = (car.pos.tolist(), car.pitch, car.speed)
    car.drive(Pedals(1, 1), 0.0, np.zeros(0, AGENT), SIZES, MapIndex())
    assert (car.pos.tolist(), car.pitch, car.speed) == before


@pytest.mark.parametrize(("degrees", "kept"), [(10, 0.85), (30, 0.65), (45, 0.45)])
@pytest.mark.parametrize("against", ["a wall", "parked cars"])
def test_it_slides_along_what_it_hits_and_straightens(against, degrees, kept):
    row = (
        {"others": [(x, 0, 106, EAST) for x in range(0, 90, 4)]}
        if against == "parked cars"
        else {"land": WALL}
    )
    car = drive(1.6, throttle=0, car=car_of(heading=EAST - math.radians(degrees), speed=20), **row)
    assert car.speed > (20 - 1.6 * 1.2) * kept and car.pos[2] < 104.3
    assert car.heading == pytest.approx(EAST, abs=0.1)


def test_it_takes_the_speed_of_a_car_that_it_runs_into_from_behind():
    car, (agents, *rest) = car_of(speed=25), surroundings([(20, 0, 100, EAST)])
    agents["speed"] = 10
    for _ in range(60):
        agents["x"] += 10 / 60
        car.drive(Pedals(), 1 / 60, agents, *rest)
    assert 8.5 < car.speed <= 10 and car.pos[0] < agents["x"][0] - 3.9


def test_a_car_that_runs_into_it_pushes_it_along():
    car, (agents, *rest) = car_of(), surroundings([(16, 0, 100, -EAST)])
    agents["speed"] = 5
    for _ in range(60):
        agents["x"] -= 5 / 60
        car.drive(Pedals(), 1 / 60, agents, *rest)
    assert car.pos[0] < 8 and car.pos[0] == pytest.approx(agents["x"][0] - 4, abs=0.1)


@settings(QUICK, max_examples=15)
@given(
    st.lists(
        st.builds(Pedals, st.sampled_from([1, 1, -1]), st.floats(-1, 1), st.booleans()),
        min_size=3,
        max_size=3,
    )
)
def test_no_driving_gets_into_a_wall_or_a_car_or_over_the_limit(moves):
    yard = [([(x, 70), (x + 9, 70), (x + 9, 130), (x, 130)], ShapeKind.BUILDING, 9) for x in (-7, 30)]
    car = car_of(heading=1.0, speed=12, limit=12)
    around = agents, sizes, map_index = surroundings([(20, 0, 106, 0.3), (22, 0, 96, 2)], chunk(shapes=yard))
    for pedals in moves:
        for _ in range(4):
            before = car.pos
            car.drive(pedals, 0.25, *around)
            assert math.dist(before, car.pos) < 12 / 0.8 * 0.25
            assert not walled(map_index, outline(car.pos, car.heading, car.size)).any()
            assert overlaps(car.pos, car.heading, car.size, agents, sizes[[0, 0]])[0].max() < 0.4


def test_speed_and_grip_come_from_the_type_and_the_server_caps_the_speed():
    racer = evolve(SEDAN, components={"handling": {"topSpeed": 90, "accel": 20, "grip": 25, "brake": "hard"}})
    bus, sedan, fast = (drive(4, car=car_of(kind)) for kind in (BUS, SEDAN, racer))
    assert bus.speed < 10 < 20 < sedan.speed < 45 < fast.speed < 56
    turns = [abs(drive(0.6, 0, 1, car=car_of(kind, speed=20)).curvature) for kind in (BUS, SEDAN, racer)]
    assert turns == sorted(turns) and turns[0] * 19.3**2 < 8
    assert drive(5, car=car_of(limit=8), frame=0.5).speed == pytest.approx(8, abs=0.05)
    assert tuple(handling.KEYS) == HANDLING_KEYS


def test_the_handbrake_swings_the_tail_out_and_stops_the_car():
    gripping, skidding = (drive(1, 0, 1, car=car_of(speed=18), handbrake=on) for on in (False, True))
    assert abs(gripping.drift) < 0.5 < 4 < abs(skidding.drift)
    assert skidding.heading - EAST > 1.3 * (gripping.heading - EAST)
    assert not drive(4, car=skidding, handbrake=True).velocity.any()


def test_a_tow_takes_it_to_a_free_place_in_the_nearest_lane_at_a_bounded_speed():
    lanes = chunk([strip([(200, 0, 60), (0, 0, 60)]), strip([(0, 0, 20), (200, 0, 20)])])
    car = car_of()
    tow = find_tow(car, *surroundings([(10, 0, 60, EAST)], lanes))
    assert (tow.pos[2], tow.heading) == (60, -EAST) and 6 <= abs(tow.pos[0] - 10) < 9
    assert [tow.pull(car, 15) for _ in range(3)] == [False, False, True] and (car.pos == tow.pos).all()
    assert find_tow(car, *surroundings()) is None


@pytest.mark.parametrize("kind", [SEDAN, BUS])
def test_it_follows_a_steep_ramp_into_a_tunnel(kind):
    ramp = [
        (0, 0, 100),
        (30, 0, 100),
        (36, -1, 100),
        (42, -3, 100),
        (70, -15, 100),
        (76, -17, 100),
        (82, -18, 100),
        (250, -18, 100),
    ]
    car = drive(12, land=chunk([strip(ramp, tunnel=True)]), car=car_of(kind, limit=12))
    assert car.pos[0] > 85 and car.pos[1] == pytest.approx(-18)
