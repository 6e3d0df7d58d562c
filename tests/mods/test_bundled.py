"""Each bundled mod, beside the same world without it."""

import ast
import math
import re
import shutil

import numpy as np
import pytest
from attrs import evolve

from lanelife.kernel.views import State
from lanelife.kernel.world import World
from lanelife.mods.loading.finding import bundled_mods
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.worlds import load_setup
from support.documents import network, scene
from support.mods import answer, running
from support.pages import ROOT, text_of
from support.shared import shared_file

RATE = 30
STREET = {"class": "road", "subclass": "secondary", "points": [[-900, 0], [900, 0]]}


def street(ways=(STREET,), **ambient):
    return scene({"network": network(ways=list(ways))} | ambient)


def empty_street(ways=(STREET,)):
    return street(ways, observer=None)


@pytest.fixture
def data_only(tmp_path):
    """A bundled mod's types without its script."""

    def copy(name):
        folder = shutil.copytree(bundled_mods()[name], tmp_path / name)
        (folder / "script.py").write_text("from lanelife.mods import Mod\nmod = Mod()\n")
        return folder

    return copy


def put(runner, type, x):
    runner.world.spawn(type, (x, 2), heading=np.pi / 2, speed=5)
    outcome = runner.step()[0]
    assert outcome.refusal is None
    return outcome.result


def watch(runner, seconds, **selection):
    """The selected agents once a second."""
    for _ in range(seconds):
        runner.step(runner.world.tick_rate)
        yield runner.world.agents(**selection)


def x_of(runner, agent):
    agents = runner.world.agents()
    return agents["x"][agents["id"] == agent].item()


def test_cyclists_ride_slowly_and_keep_off_motorways():
    motorway = STREET | {"subclass": "motorway", "points": [[-900, 120], [900, 120]]}
    document = street([STREET, motorway])
    riders = np.concatenate(list(watch(running("cyclists", document=document)[0], 30, agent_class="cyclist")))
    assert 3 < np.median(riders["speed"]) < 9 and (abs(riders["z"]) < 10).all()
    assert "cyclist" not in running(document=document)[0].world.stats()["agents"]


def test_ferries_dock_and_boats_keep_to_their_canal():
    ways = [
        {"class": "water", "subclass": "ferry", "points": [[-300, 200], [300, 200]]},
        {"class": "water", "subclass": "canal", "points": [[-900, -200], [900, -200]]},
    ]
    stations = [{"id": str(x), "kind": "ferry", "at": [x, 200], "dwell": 8} for x in (-150, 150)]
    document = scene({"network": network(ways=ways, stations=stations), "density": {"boat": 2}})
    runner, _ = running("boats", document=document)
    ferries = np.concatenate(list(watch(runner, 200, role="ferry")))
    docked = ferries[ferries["state"] == State.DWELL]
    assert len(docked) >= 7 and (abs(abs(docked["x"]) - 150) < 30).all() and ferries["speed"].max() > 4
    boats = runner.world.agents(role="boat")
    assert len(boats) and (boats["z"] < 0).all()
    without, _ = running(document=scene({"network": network(ways=ways)}))
    assert not any(len(agents) for agents in watch(without, 5))


def ambulance_gets_past(mod):
    runner, reports = running(mod, document=empty_street())
    bus, ambulance = put(runner, "base.bus", -700), put(runner, "emergency.ambulance", -740)
    runner.step(45 * RATE)
    assert reports == []
    return x_of(runner, ambulance) > x_of(runner, bus)


def test_traffic_pulls_over_for_an_ambulance(data_only):
    assert ambulance_gets_past("emergency")
    assert not ambulance_gets_past(data_only("emergency"))


@pytest.mark.parametrize("place", [(0, 300), (0, -300)])
def test_a_dispatched_ambulance_drives_to_the_place(place):
    runner, _ = running("emergency", document=scene({"observer": None}))
    assert answer(runner, "emergency.dispatch", {"at": place}).refusal == "no ambulance is on the road"
    ambulance = put(runner, "emergency.ambulance", -200)
    assert answer(runner, "emergency.dispatch", {"at": place}, role="player").result == ambulance
    path = np.concatenate(list(watch(runner, 90, role="ambulance")))
    assert np.hypot(path["x"] - place[0], path["z"] - place[1]).min() < 15


def passes_of_a_standing_van(mod):
    runner, _ = running(mod, document=empty_street([STREET | {"points": [[-3000, 0], [3000, 0]]}]))
    van = put(runner, "delivery.van", -2500)
    if not any(vans["speed"].max() < 0.1 for vans in watch(runner, 130, role="delivery")):
        return None
    parked_at = x_of(runner, van)
    car = put(runner, "base.sedan", parked_at - 30)
    passed = any(
        vans["kerb"][0] and x_of(runner, car) > parked_at for vans in watch(runner, 30, role="delivery")
    )
    runner.step(40 * RATE)
    return passed and x_of(runner, van) > parked_at + 50


def test_a_delivery_van_parks_is_passed_and_drives_on(data_only):
    assert passes_of_a_standing_van("delivery") is True
    assert passes_of_a_standing_van(data_only("delivery")) is None


def test_rush_hour_fills_the_streets():
    def cars(*mods):
        runner, _ = running(*mods)
        runner.step(40 * RATE)
        return runner.world.stats()["agents"]["car"]

    assert cars("rush-hour") > 1.4 * cars()


def fastest(world, type, seconds):
    return max(agents["speed"].max(initial=0) for agents in watch(ModRunner(world), seconds, type=type))


@pytest.mark.parametrize(
    ("file", "type"),
    [("bus", "transit.bus"), ("light-rail", "transit.lightrail"), ("airliner", "aircraft.airliner")],
)
def test_the_types_of_molens_packs_move(file, type):
    setup = load_setup(
        shared_file("documents/molen-crossroads.network.json"),
        mods=[shared_file(f"documents/molen-{file}.types.json")],
        policy={"train": {"perLaneKm": 5}},
        standing_observer=True,
    )
    # The one short track holds a tram or two, which one seed may draw from the base's types.
    assert any(
        fastest(World(evolve(setup, seed=seed)), f"molen.entities.{type}", 200) > 5 for seed in range(8)
    )


def test_the_ferry_of_molens_harbor_moves():
    assert fastest(World(load_setup(shared_file("documents/molen-harbor.scene.json"))), "boats.ferry", 60) > 3


@pytest.mark.parametrize("script", sorted(ROOT.glob("mods/*/script.py")), ids=lambda path: path.parent.name)
def test_a_bundled_script_uses_only_what_the_manual_describes(script):
    nodes = list(ast.walk(ast.parse(text := script.read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert imported <= {"lanelife.mods", "attrs", "numpy", "math", "typing"} and len(text.splitlines()) < 250
    own = {node.target.id for node in nodes if isinstance(node, ast.AnnAssign)}
    own |= {name for kind in (np.ndarray, np.random.Generator, dict, list, str, math) for name in dir(kind)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)} - own
    assert used <= set(
        re.findall(
            r"\w+",
            "".join(re.findall(r"`.+?`", "".join(map(text_of, ("scripting", "orders", "streets", "games"))))),
        )
    )
