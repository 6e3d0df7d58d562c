import copy
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve

from lanelife.kernel import commands
from lanelife.kernel.agents.state import FAR
from lanelife.kernel.errors import InputError
from lanelife.kernel.world import RULES_VERSION, World
from support.pinned_city import play_city
from support.pinned_town import play_town
from support.watcher import Watcher
from support.worlds import EAST, do, grid, light, path, rail, report, road, setup_of

# The hashes of the two scenarios below under each version of the rules. Another processor type, or another
# release of NumPy or Numba, must give them too. When the rules change, raise RULES_VERSION and add a line.
PINS = {
    1: ("bf3bcce163cff0f831f1844a69288589", "bd36b9d7cc14e0e80aaeb7120e6ddfdf"),
    2: ("bf3bcce163cff0f831f1844a69288589", "bd36b9d7cc14e0e80aaeb7120e6ddfdf"),
    3: ("bf3bcce163cff0f831f1844a69288589", "bd36b9d7cc14e0e80aaeb7120e6ddfdf"),
    4: ("0d5245e1175c718a100d70a03451d2f5", "0e626d454a2cacf49407dd7660e6f06d"),
    5: ("b2deba7371f65f35b6f717503b0ebc9b", "31f43588a6fb2c520c9a3c35f0d192bf"),
    6: ("b262db41f702c824ddbf71dcbec56e6f", "e297db6bc4c5e813977261bcb9d9da74"),
    7: ("b262db41f702c824ddbf71dcbec56e6f", "8ce4e670f507d953573858d63a0a6dea"),
    8: ("b7886c6214b258b30a7bb4a19a2fdf37", "bd5d2973fcd4f39fedfcfd2fd2221261"),
    9: ("c3bbb80ede01e6b0ab5155d1111e3bac", "c037af62105efc3d8e7db49aa5e20745"),
    10: ("ffaec14cf9819b6c11db438ba6f4160c", "248b8e8665a7ecf7f3ff03b022a02e1c"),
    11: ("78e872a333d07ba69fb7ab191db73b15", "ef5d23c700839327435f6086d1c77d2c"),
    12: ("78e872a333d07ba69fb7ab191db73b15", "ef5d23c700839327435f6086d1c77d2c"),
    13: ("78e872a333d07ba69fb7ab191db73b15", "ef5d23c700839327435f6086d1c77d2c"),
    14: ("78e872a333d07ba69fb7ab191db73b15", "ef5d23c700839327435f6086d1c77d2c"),
    15: ("713fd736d354ae1d76ab386c9a7f4c4c", "ea812ed9857f558f8fa38db4a0cc6976"),
    16: ("8e7fcdc001d226e694ba4dd3a69f344f", "29a0123015f179096cfe726b0dd7dafc"),
    17: ("8e7fcdc001d226e694ba4dd3a69f344f", "29a0123015f179096cfe726b0dd7dafc"),
}
PIN = re.compile(r'^\+? +(\d+): \("([0-9a-f]{32})", "([0-9a-f]{32})"\),$', re.MULTILINE)
# The city's hash, from each version of the rules that changed it.
CITY_PINS = {
    15: "6b8ef58606ca8a742fa1c8d4e5779541",
    16: "1760438a57ee9b0c583e47fbc9650f4e",
}
CITY_PIN = re.compile(r'^\+? +(\d+): "([0-9a-f]{32})",$', re.MULTILINE)


def busy_setup(seed=7):
    ways = [
        *grid(4),
        road((-400, 10), (-135, 45), (135, 45), (400, -80), subclass="primary"),
        rail((-700, -100), (700, -80)),
        rail((-45, -300), (-45, 300), subclass="tram"),
        path((-150, -150), (150, 140)),
    ]
    return setup_of(
        ways,
        classes=("car", "pedestrian", "train", "aircraft"),
        sidewalks=True,
        seed=seed,
        signals=[light(45, 45), light(45, -35, "stop")],
        stations=[{"id": "halt", "at": [100, -88], "kind": "rail"}],
        aerodromes=[{"id": "field", "at": [0, 900], "heading": 1.0}],
    )


def play(world, until, at_once=True):
    """The same commands at the same ticks, whenever it is called."""
    script = {
        30: lambda: world.submit(commands.AddObserver(1, (100, 0, -50), 2.0)),
        60: lambda: world.submit(commands.SetBody(1, "base.sedan", (90, 0, -43.5), EAST)),
        90: lambda: report(world, 1, 92, -43.5, EAST, 3),
        400: lambda: world.set_policy({"car": {"perLaneKm": 16}, "driver": {"headway": 1.1}}),
        500: lambda: world.submit(commands.SteerAgents(world.agents(role="car")["id"][:5], kerb=True)),
        700: lambda: world.add_road([[-135, -135], [-300, -300]]),
        900: lambda: world.submit(
            commands.SteerAgents(world.agents(role="car")["id"][5:9], destination=(0, 135))
        ),
    }
    while world.tick < until:
        script.get(world.tick, lambda: None)()
        following = min([until, *(tick for tick in script if tick > world.tick)])
        world.step(following - world.tick if at_once else 1)
    return world


def test_the_hash_is_pinned():
    assert play(World(busy_setup()), 1800).hash() == PINS[RULES_VERSION][0]


def test_the_hash_of_the_other_rules_is_pinned():
    assert play_town().hash() == PINS[RULES_VERSION][1]


def test_the_hash_of_the_city_is_pinned():
    world = play_city()
    assert all(world.stats()["removed"][reason] for reason in ("parked", "door", "board"))
    assert {"base.trailer", "base.bus", "base.tram"} <= {
        world.catalog.types[n].name for n in world.poses()["type"]
    }
    assert world.hash() == CITY_PINS[max(CITY_PINS)]


def test_no_version_of_the_rules_has_ever_had_other_hashes():
    file = Path(__file__)
    if not (file.parents[3] / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs the history")
    log = subprocess.check_output(["git", "log", "-p", "--format=", file.name], cwd=file.parent, text=True)
    log += file.read_text(encoding="utf-8")
    assert {(int(version), tuple(hashes)) for version, *hashes in PIN.findall(log)} == set(PINS.items())
    assert {(int(version), pinned) for version, pinned in CITY_PIN.findall(log)} == set(CITY_PINS.items())
    assert max(CITY_PINS) <= RULES_VERSION
    assert list(PINS) == list(range(1, RULES_VERSION + 1))


def test_another_process_gives_the_same_hash():
    code = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    code += "print(play(World(busy_setup()), 1800).hash())"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "5"}
    printed = subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == play(World(busy_setup()), 1800).hash()


def test_single_steps_give_the_same_hash_as_many_at_once():
    assert play(World(busy_setup()), 1200, at_once=False).hash() == play(World(busy_setup()), 1200).hash()


@pytest.mark.parametrize("tick", [0, 31, 95, 650, 1000, 2500])
def test_a_restored_world_has_the_same_future(tick):
    world, restored = play(World(busy_setup()), tick), World(busy_setup())
    restored.step(50)
    restored.restore(copy.deepcopy(world.keyframe()))
    assert restored.hash() == world.hash()
    assert play(restored, 4000).hash() == play(world, 4000).hash()


def test_captures_keep_their_tick_while_the_world_goes_on():
    world, kept = World(busy_setup()), []
    for tick in (95, 650, 1000):
        world.prepare_capture()
        kept.append((play(world, tick).capture(), world.hash()))
        assert world.capture().hash() == world.hash()  # which leaves its buffers for the next
    play(world, 1200)
    for capture, expected in kept:
        world.restore(capture.keyframe())
        assert capture.hash() == world.hash() == expected


def test_the_hash_follows_the_seed_the_salt_and_every_command():
    hashes = [
        World(setup).hash()
        for setup in (busy_setup(), busy_setup(8), evolve(busy_setup(), seed_salt="other"))
    ]
    world = World(busy_setup())
    for command in (
        commands.SetQuietZone("a", (0, 0), 5),
        commands.SetPolicy({"spawnBudget": 5}),
        commands.RemoveAgent(9),
        commands.EditWays(add=setup_of([road((9000, 0), (9100, 0))]).network.ways),
    ):
        do(world, command)
        hashes.append(world.hash())
    assert len(set(hashes)) == len(hashes)


def test_reading_a_world_does_not_change_it():
    read, unread = World(busy_setup()), World(busy_setup())
    for _ in range(20):
        read.step(15)
        for look in (
            read.poses,
            read.agents,
            read.events,
            read.stats,
            read.keyframe,
            read.drawing,
            read.lane_traffic,
        ):
            look()
        assert read.inspect(45, 45)
    unread.step(300)
    assert read.hash() == unread.hash()


def test_a_keyframe_opens_on_an_edited_network_and_agents_elsewhere_stay_put():
    world = play(World(busy_setup()), 300)
    setup = busy_setup()
    edited = World(evolve(setup, network=evolve(setup.network, ways=setup.network.ways[1:])))
    edited.restore(world.keyframe())
    before, after = (some[some["z"] > 0] for some in (world.poses(), edited.poses()))
    assert np.array_equal(before[["id", "x", "z"]], after[["id", "x", "z"]])
    assert edited.stats()["removed"]["road_removed"] > 0


def test_a_keyframe_of_another_version_is_refused():
    world = World(busy_setup())
    with pytest.raises(InputError, match="version 1, not 99"):
        world.restore(world.keyframe() | {"version": 99})


@pytest.mark.parametrize("tick", [650, 1000, 2500])
def test_claims_from_other_rules_are_put_in_order(tick):
    frame = play(World(busy_setup()), tick).keyframe()
    waits = frame["state"]["waits"]
    frame["state"]["waits"] = {name: column[:0] for name, column in waits.items()}
    for name in ("wait_at", "give_way_at"):
        frame["state"]["agents"][name][waits["waiter"]] = FAR
    world = World(busy_setup())
    world.restore(frame | {"rules": 1})
    assert len(world.keyframe()["state"]["waits"]["at"]) >= len(waits["at"]) / 2 > 0
    assert Watcher(world).run(20).faults == {}
