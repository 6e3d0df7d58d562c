"""The offences, each raised once, and never for a lawful driver."""

import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.bots import Bots
from lanelife.kernel.views import MarkKind
from support.worlds import (
    EAST,
    crossroads,
    do,
    drive,
    empty_world,
    grid,
    heard,
    join,
    light,
    put,
    report,
    road,
    world_of,
)

OFFENCES = ("ran_red", "speeding", "wrong_way")
SIDES = pytest.mark.parametrize(("side", "kerb"), [("right", 1.5), ("left", -1.5)])


def offences(world):
    return [event.kind for event in heard(world, *OFFENCES)]


def until_phase(world, seconds_after_green):
    """Steps until the light for eastbound traffic is this long past its green. Returns its line."""
    marks = world.drawing().marks
    (mark,) = marks[(marks["kind"] == MarkKind.LIGHT) & (marks["x"] < -3)]
    wanted = mark["green"] + round(seconds_after_green * world.tick_rate)
    world.step(int((wanted - world.tick - mark["offset"]) % mark["cycle"]))
    return float(mark["x"])


@SIDES
@pytest.mark.parametrize(
    ("after_green", "expected"), [(-6, []), (2.8, []), (4, ["ran_red"]), (12, ["ran_red"])]
)
def test_only_crossing_the_line_on_red_is_running_it(side, kerb, after_green, expected):
    world = empty_world(crossroads(), signals=[light(0, 0)], drivingSide=side)
    line = until_phase(world, after_green - 2)
    join(world, line - 2.3 - 16, kerb)
    drive(world, (40, kerb), speed=8)
    assert offences(world) == expected


def test_overshooting_the_line_is_no_offence_but_driving_on_is():
    world = empty_world(crossroads(), signals=[light(0, 0)])
    line = until_phase(world, 4)
    join(world, line - 15, 1.5)
    drive(world, (line - 1, 1.5), speed=6)
    report(world, 1, line - 1, 1.5, EAST)
    world.step(90)
    assert offences(world) == []
    drive(world, (30, 1.5), speed=5)
    (event,) = heard(world, *OFFENCES)
    assert (event.kind, event.player) == ("ran_red", 1) and event.pos == pytest.approx((line, 0, 1.5), abs=3)


def test_one_who_entered_on_green_may_clear_the_junction_on_red():
    world = empty_world(crossroads(), signals=[light(0, 0)])
    line = until_phase(world, -5)
    join(world, line - 15, 1.5)
    drive(world, (line - 0.5, 1.5), speed=6)
    report(world, 1, line - 0.5, 1.5, EAST)
    until_phase(world, 6)
    drive(world, (30, 1.5), speed=5)
    assert offences(world) == []


def test_a_teleport_over_the_line_and_a_walker_run_no_light():
    world = empty_world(crossroads(), signals=[light(0, 0)])
    line = until_phase(world, 4)
    join(world, line - 10, 1.5)
    join(world, line - 5, 2, kind="adult", player=2)
    world.step(10)
    report(world, 1, 30, 1.5, EAST)
    drive(world, (0, 2), speed=3, player=2)
    assert offences(world) == []


def test_speeding_is_one_offence_until_the_driver_has_slowed():
    world = empty_world([road((-900, 0), (900, 0), speed=13.9)])
    join(world, -880, 1.5)
    drive(world, (-780, 1.5), speed=15)
    drive(world, (-760, 1.5), speed=20)  # too briefly
    drive(world, (-700, 1.5), speed=13)
    assert offences(world) == []
    drive(world, (-400, 1.5), speed=22)
    (event,) = heard(world, *OFFENCES)
    assert (event.kind, event.speed, event.limit) == (
        "speeding",
        pytest.approx(22, abs=0.3),
        pytest.approx(13.9),
    )
    drive(world, (-350, 1.5), speed=12)
    drive(world, (-250, 1.5), (-250, 30), (0, 30), speed=22)
    assert offences(world) == ["speeding"]


def test_the_limit_is_the_ways_own_and_a_bend_does_not_lower_it():
    bend = [(40 * np.sin(a), 40 - 40 * np.cos(a)) for a in np.linspace(0, np.pi, 30)]
    one_way = {"oneway": True, "lanes": 1}
    world = empty_world(
        [
            road((-200, 0), *bend, (-100, 80), speed=20, **one_way),
            road((-100, 80), (-300, 80), speed=8, **one_way),
        ]
    )
    join(world, -150, 0)
    drive(world, *bend, (-100, 80), speed=19)
    assert offences(world) == []
    drive(world, (-200, 80), speed=19)
    assert [event.limit for event in heard(world, *OFFENCES)] == [8]


@SIDES
def test_the_wrong_side_is_one_offence_until_the_driver_is_back(side, kerb):
    world = empty_world([road((-600, 0), (600, 0))], drivingSide=side)
    join(world, -500, kerb)
    drive(world, (-400, kerb), (-395, -kerb), (-380, -kerb), (-375, kerb), (-300, kerb), speed=8)
    assert offences(world) == []
    drive(world, (-290, -kerb), (-100, -kerb), (-90, kerb), (0, kerb), speed=8)
    assert offences(world) == ["wrong_way"]
    drive(world, (-100, kerb), speed=8)
    assert offences(world) == ["wrong_way"]


def test_the_wrong_way_up_a_one_way_street_is_one_offence_across_its_junctions():
    world = empty_world(crossroads(oneway=True, lanes=1))
    join(world, 100, 0, -EAST)
    drive(world, (-100, 0), speed=8)
    assert offences(world) == ["wrong_way"]


@SIDES
def test_overtaking_is_no_offence(side, kerb):
    world = empty_world([road((-600, 0), (600, 0), speed=14)], drivingSide=side)
    slow = put(world, "sedan", -470, kerb, EAST, 9)
    do(world, commands.SteerAgents(np.array([slow]), speed=np.array([9.0])))
    join(world, -500, kerb)
    drive(world, (-490, -kerb), (-360, -kerb), (-350, kerb), speed=14)
    assert offences(world) == [] and world.agent(slow)["x"] < -360


@pytest.mark.parametrize("side", ["right", "left"])
def test_bots_that_keep_to_the_rules_commit_none(side):
    ways = [*grid(4, speed=10), road((-135, 0), (135, 0), subclass="secondary", oneway=True)]
    signals = [light(x, z) for x in (-45, 45) for z in (-45, 0, 45)]
    world = world_of(ways, signals=signals, drivingSide=side)
    bots, travelled = Bots(world, 12, True, 0.15), 0.0
    for _ in range(2400):
        bots.report()
        world.step(3)
        travelled += world.observers()["body_speed"].sum() / 10
    assert offences(world) == [] and travelled > 2000


@pytest.mark.parametrize(("claimed", "period"), [(0, 1), (5, 3), (0, 24)])
def test_offences_go_by_how_the_body_moved_whatever_its_client_claims(claimed, period):
    world = empty_world([road((-900, 0), (900, 0), speed=13.9, oneway=True, lanes=1)])
    join(world, 800, 0)
    for tick in range(0, 300, period):
        report(world, 1, 800 - 25 * tick / 30, 0, EAST, claimed)
        world.step(period)
    found = {event.kind: event for event in heard(world, *OFFENCES)}
    assert found.keys() == {"speeding", "wrong_way"} and found["speeding"].speed == pytest.approx(25, abs=2)


def test_uneven_reports_at_the_limit_are_no_speeding():
    world, chance = empty_world([road((-900, 0), (900, 0), speed=13.9)]), np.random.default_rng(0)
    join(world, -800, 1.5)
    while world.tick < 100 * 30:
        report(world, 1, -800 + 13.9 * (world.tick / 30 - chance.uniform(0, 0.15)), 1.5, EAST, 13.9)
        world.step(int(chance.choice([3, 4, 5, 45], p=[0.4, 0.3, 0.28, 0.02])))
    assert offences(world) == []
