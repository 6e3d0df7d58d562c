import copy

import numpy as np
import pytest
import shapely
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.errors import DocumentError
from lanelife.kernel.views import Show, State
from lanelife.kernel.world import ParkedWatch, World
from lanelife.mods.loading.scenes import load_content
from support.watcher import Watcher, footprints
from support.worlds import EAST, do, drive, follow, grid, heard, join, path, report, road, setup_of, world_of

STREET = [road((-200, 0), (200, 0))]


def city(ways, *, parked=None, policy=None, **options):
    return world_of(ways, policy={"parked": {"enabled": True, **(parked or {})}, **(policy or {})}, **options)


def quiet(ways=STREET, **options):
    """With full bays, and no traffic."""
    return city(ways, classes=(), watch=None, **{"parked": {"occupancy": 1}} | options)


def cars(world):
    return np.sort(world.parked((0, 0, 600)), order="id")


def boxes(world, poses):
    sizes = np.array([(kind.length + 0.3, kind.width + 0.3) for kind in world.catalog.types])[poses["type"]]
    return footprints(poses, *sizes.T)


def square(west, north, east, south):
    return [[west, north], [east, north], [east, south], [west, south]]


@pytest.mark.parametrize(
    ("fields", "sides"),
    [
        ({}, {-1, 1}),
        ({"oneway": True}, {1}),
        ({"oneway": True, "drivingSide": "left"}, {-1}),
        ({"oneway": True, "parkingLeft": "parallel"}, {-1, 1}),
        ({"parkingRight": "no"}, {-1}),
        ({"parkingRight": "no", "drivingSide": "left"}, {-1}),
        ({"subclass": "primary"}, set()),
        ({"subclass": "primary", "parkingRight": "parallel"}, {1}),
        ({"bridge": True}, set()),
    ],
)
def test_cars_line_the_sides_that_a_way_names_or_else_a_side_street(fields, sides):
    found = cars(quiet([road((-200, 0), (200, 0), **fields)]))
    assert set(np.sign(found["z"]).tolist()) == sides
    assert len(found) > 40 * len(sides) - 1 or not sides


@pytest.mark.parametrize(("style", "degrees"), [("parallel", 90), ("diagonal", 45), ("perpendicular", 0)])
def test_cars_stand_at_the_angle_of_their_style_beside_the_road(style, degrees):
    world = quiet([road((-200, 0), (200, 0), parkingRight=style, parkingLeft="no")], sidewalks=True)
    found = cars(world)
    assert len(found) > 40
    assert np.degrees(found["heading"]) == pytest.approx(degrees, abs=0.01)
    assert shapely.bounds(boxes(world, found))[:, 1].min() >= 3


def test_cars_keep_clear_of_paths_walls_and_stops():
    world = quiet(
        [*STREET, path((-100, -30), (-100, 30)), path((20, 4.5), (90, 4.5))],
        buildings=[{"outline": square(-60, -20, -20, -4.5)}],
        stations=[{"id": "stop", "at": [140, 4], "kind": "bus"}],
    )
    taken = shapely.union_all(boxes(world, cars(world)))
    for clear in (-101, -9, -99, 9), (20, 3, 90, 9), (-60, -9, -20, -3), (123, 3, 157, 9):
        assert not taken.intersects(shapely.box(*clear))
    assert taken.intersects(shapely.box(20, -9, 90, -3))


def test_a_car_park_is_filled_in_rows_on_its_ground_and_overlapping_ones_share_no_place():
    parks = [square(0, 30, 60, 65), square(40, 40, 110, 60), square(-90, 30, -30, 32.4)]
    ground = {"corner": [-300, -300], "spacing": 600, "heights": [[0, 30], [0, 30]]}
    world = quiet(
        [road((-200, 0), (200, 0), subclass="primary")],
        areas=[{"kind": "parking", "outline": each} for each in parks],
        ground=ground,
    )
    found = cars(world)
    shapes, within = boxes(world, found), [shapely.Polygon(each).buffer(1) for each in parks]
    assert [
        shapely.within(shapes, each).sum() > least for each, least in zip(within, (75, 30, 6), strict=True)
    ] == [True] * 3
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum())
    assert found["y"] == pytest.approx(15 + found["x"] / 20)


def test_the_same_cars_stand_there_whoever_comes_and_they_are_no_agents():
    world, other = quiet(parked={}), quiet(parked={}, policy={"maxAgents": 0})
    do(other, commands.AddObserver(1, (0, 0, 0)))
    other.step(300)
    fields = ["id", "x", "z", "type", "color"]
    assert cars(world)[fields].tolist() == np.sort(other.parked(), order="id")[fields].tolist()
    assert 0.6 < len(cars(world)) / len(cars(quiet())) < 0.8
    assert (other.slots, len(world.parked())) == (0, 0)
    assert other.agent(int(cars(world)["id"][0]))["class"] == "parked"
    assert len(cars(world_of(STREET))) == 0


class WithParked:
    """A world whose poses include the parked cars, for a Watcher."""

    def __init__(self, world):
        self.world = world

    def __getattr__(self, name):
        return getattr(self.world, name)

    def poses(self):
        return np.concatenate([self.world.poses(), cars(self.world)])


@pytest.mark.parametrize("side", ["right", "left"])
def test_traffic_pulls_in_and_out_touching_nothing_and_keeps_its_ids(side):
    ways = [
        *grid(3, 130),
        road(
            (-130, 130),
            (-150, 220),
            (-60, 290),
            (130, 260),
            (130, 130),
            oneway=True,
            parkingLeft="parallel",
            parkingRight="parallel",
        ),
    ]
    options = {"classes": ("car", "pedestrian"), "sidewalks": True, "drivingSide": side, "watch": (10, 80)}
    world = city(ways, parked={"turnover": 60}, policy={"car": {"max": 40}}, **options)
    first, steering, driven = set(cars(world)["id"].tolist()), set(), set()

    def note():
        poses = world.agents(agent_class="car")
        steering.update(poses["id"][poses["state"] == State.PARKING].tolist())
        assert len(poses) <= 40
        driven.update(poses["id"].tolist())

    faults = Watcher(WithParked(world), hz=2, excuses=False).run(120, note).faults
    assert not faults["overlap"] and not faults["jump"] and not faults["reversal"]
    assert not faults["appeared"] and not faults["vanished"]
    assert set(cars(world)["id"].tolist()) - first <= steering
    assert min(world.stats()["removed"]["parked"], len(first & driven)) >= 3


def backing(side="right"):
    """A world in which a car has just begun to back into a bay, and that car."""
    world = city(grid(3, 130), parked={"turnover": 120}, drivingSide=side)
    while not len(found := (poses := world.poses())[poses["speed"] < -1]):
        assert world.tick < 120 * world.tick_rate
        world.step(6)
    return world, found[0]


def ahead_of(car, place):
    return (place["x"] - car["x"]) * np.sin(car["heading"]) + (place["z"] - car["z"]) * np.cos(car["heading"])


@pytest.mark.parametrize(("side", "indicator"), [("right", Show.RIGHT), ("left", Show.LEFT)])
def test_a_car_backs_into_its_bay_in_the_state_parking(side, indicator):
    world, car = backing(side)
    assert car["show"] & (Show.LEFT | Show.RIGHT) == indicator
    states = [state for state in follow(world, int(car["id"]), 10) if state["footing"] != "parked"]
    assert {state["state"] for state in states} == {"parking"}
    assert all(np.diff([ahead_of(car, state) for state in states]) < 0)
    (parked,) = cars(world)[cars(world)["id"] == car["id"]]
    assert -12 < ahead_of(car, parked) < -8
    assert np.cos(parked["heading"] - car["heading"]) > 0.999


@pytest.mark.parametrize("cause", ["player", "order", "edit"])
def test_a_car_that_is_disturbed_as_it_backs_in_drives_on(cause):
    world, car = backing()
    behind = car["x"] - 9 * np.sin(car["heading"]), car["z"] - 9 * np.cos(car["heading"])
    if cause == "player":
        do(world, commands.AddObserver(7, (behind[0], 0, behind[1])))
        do(world, commands.SetBody(7, "base.adult", (behind[0], 0, behind[1]), car["heading"]))
    elif cause == "order":
        do(world, commands.SteerAgents(np.array([car["id"]]), speed=5.0))
    else:
        world.add_road([[-300, -130], [-130, -130]])
        world.set_policy({"parked": {"enabled": False}})
    assert not Watcher(world).run(8).counts()
    state = world.agent(int(car["id"]))
    assert state["state"] != "parking"
    assert ahead_of(car, state) > 0


def test_a_keyframe_carries_a_car_that_is_backing_in():
    world, restored = backing()[0], backing()[0]
    restored.step(400)
    restored.restore(copy.deepcopy(world.keyframe()))
    for each in world, restored:
        each.step(600)
    assert restored.hash() == world.hash()


def test_a_restored_world_has_the_same_cars_and_the_same_future():
    setup = setup_of(grid(3, 130), policy={"parked": {"enabled": True, "turnover": 120}})
    world, restored = World(setup), World(setup)
    world.step(1800)
    restored.step(900)
    restored.restore(copy.deepcopy(world.capture().keyframe()))
    assert world.stats()["removed"]["parked"] > 0
    for each in world, restored:
        each.step(2400)
    assert restored.hash() == world.hash()
    assert cars(restored)[["id", "x", "z"]].tolist() == cars(world)[["id", "x", "z"]].tolist()


def taken(world):
    car = cars(world)[0]
    do(world, commands.AddObserver(1, (car["x"], 0, car["z"])))
    return do(world, commands.TakeOver(1, int(car["id"])))


@pytest.mark.parametrize("leaving", [commands.ReleaseBody(1, park=True), commands.SetBody(1), None])
def test_a_car_that_a_player_moved_stays_there_with_nobody_near_and_after_a_restore(leaving):
    world = quiet()
    car = taken(world)
    report(world, 1, 20, 40, EAST)
    world.step()
    if leaving:
        do(world, leaving)
    do(world, commands.RemoveObserver(1))
    world.step(700 * world.tick_rate)
    restored = quiet()
    restored.restore(world.keyframe())
    assert car not in cars(restored)["id"]
    assert [restored.agent(car)[name] for name in ("x", "z", "footing")] == [20, 40, "parked"]


def test_a_car_that_is_left_in_a_lane_is_towed_after_a_while():
    world = quiet(parked={"towSeconds": 20})
    car = taken(world)
    report(world, 1, 20, 1.5, EAST)
    world.step()
    do(world, commands.RemoveObserver(1))
    world.step(19 * world.tick_rate)
    assert world.agent(car)
    world.step(3 * world.tick_rate)
    assert world.agent(car) is None


def test_driving_into_a_parked_car_is_a_contact_and_driving_past_is_not():
    world = quiet()
    join(world, -150, 1.5)
    drive(world, (-50, 1.5))
    assert heard(world, "contact") == []
    car = (found := cars(world))[(found["z"] > 0) & (found["x"] > 0)][0]
    drive(world, (car["x"], 1.5))
    drive(world, (car["x"], car["z"]), speed=3)
    assert [event.agent for event in heard(world, "contact")] == [car["id"]]


def test_a_watch_adds_up_to_what_is_parked_through_moves_takes_and_edits():
    world, watch, known = (
        city([road((-900, 0), (900, 0))], watch=None, parked={"turnover": 300}),
        ParkedWatch(),
        {},
    )
    do(world, commands.AddObserver(1, (-600, 0, 0)))
    for step in range(300):
        report(world, 1, -600 + 4 * step, 0)
        if step == 150:
            do(world, commands.RemoveAgent(int(world.parked()["id"][0])))
            world.add_road([[40, -80], [40, 80]])
        world.step(6)
        gone, come = world.parked_changes(watch)
        for car in gone["id"].tolist():
            del known[car]
        assert not known.keys() & come["id"].tolist()
        known |= dict(come[["id", "x"]].tolist())
        if step % 100 == 99:
            found = world.parked()[["id", "x"]].tolist()
            near = [
                {car: x for car, x in each if abs(x + 600 - 4 * step) < 180}
                for each in (known.items(), found)
            ]
            assert near[0] == near[1] != {}
    assert min(known.values()) > -400
    world.set_policy({"parked": {"enabled": False}})
    world.step()
    assert sorted(world.parked_changes(watch)[0]["id"].tolist()) == sorted(known)


def pack(tmp_path, **role):
    (file := tmp_path / "my.types.json").write_text(
        str(
            {
                "format": "molen/types@1",
                "namespace": "my",
                "types": {
                    "my.wreck": {
                        "components": {"ambientRole": {"role": "car", "length": 4, "width": 1.7, **role}}
                    }
                },
            }
        ).replace("'", '"')
    )
    return load_content([file]).catalog


def test_a_mod_adds_a_type_that_only_parks(tmp_path):
    catalog = pack(tmp_path, weight=0, parked=10)
    world = World(evolve(setup_of(grid(3), classes=("car", "parked")), catalog=catalog))
    assert 0.4 < (cars(world)["type"] == len(catalog.types) - 1).mean() < 0.7
    assert "my.wreck" not in world.stats()["types"]


@pytest.mark.parametrize(
    ("role", "message"),
    [({"parked": 1, "length": 9}, "can park"), ({"trailer": "base.trailor"}, "base.trailer")],
)
def test_a_type_that_cannot_park_or_tow_is_refused(tmp_path, role, message):
    with pytest.raises(DocumentError, match=message):
        pack(tmp_path, **role)
