"""The examples of the pages on modding, written out and run."""

import re
import runpy

import numpy as np
import pytest

from lanelife.server.playtest import Playtest, RefusedError
from support.documents import network, scene, write_json
from support.mods import running, state_of
from support.pages import write_examples


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    for page in ("content", "scripting", "games", "orders", "streets", "playtests", "running-scripts"):
        list(write_examples(page, tmp_path))
    monkeypatch.chdir(tmp_path)


def after_a_while(*mods, document=None):
    runner, reports = running(*mods, document=document)
    runner.step(900)
    assert reports == []
    return runner


def test_a_new_type():
    assert after_a_while("ices").world.stats()["types"]["ices.van"] > 0


def test_an_override():
    def vans(*mods):
        return after_a_while(*mods).world.stats()["types"]["base.van"]

    assert vans("more_vans") > 1.5 * vans()


def test_a_new_class():
    ways = [way | {"subclass": way.get("subclass", "residential")} for way in network()["ways"]]
    world = after_a_while("farm", document=scene({"network": network(ways=ways)})).world
    tractors = world.agents(agent_class="tractor")
    assert len(tractors) and (abs(tractors["x"]) < 10).all() and tractors["speed"].max() <= 7
    assert world.policy.rings["car"].per_lane_km == 4


def test_a_behaviour():
    def fastest_near_the_school(*mods):
        cars = after_a_while(*mods).world.agents()
        return cars["speed"][np.hypot(cars["x"], cars["z"]) < 140].max()

    assert fastest_near_the_school("school") < 5 < fastest_near_the_school()


def test_events_and_state():
    state = state_of(after_a_while("census"), "census")
    assert state["born"] > 20 and state["last_busy"] > 0


def test_embedding(tmp_path, capsys):
    write_json(tmp_path / "town.json", scene())
    world = runpy.run_path("embed.py")["world"]
    assert re.fullmatch(r"\{'born': [1-9]\d+\}\n", capsys.readouterr().out)
    assert world.policy.rings["car"].per_lane_km == 30


def test_a_game_and_its_playtest(tmp_path):
    runpy.run_path(str(tmp_path / "tag/test_tag.py"))["test_a_tag_needs_a_player_within_reach"]()
    with pytest.raises(RefusedError, match="no links"):
        Playtest("./tag").join("Ada").say("https://example.org")


def test_orders():
    game = Playtest("./escort")
    ada = game.join("Ada", body="base.sedan")
    van = ada.press("J")
    while not ada.chat and game.world.tick < 200 * game.world.tick_rate:
        game.step(5)
    assert ada.chat == ["The van is here"] and game.world.agent(van)["kept"] is False


def test_the_streets_of_a_game():
    game = Playtest("./crossing")
    ada = game.join("Ada", (-100, 1.5), body="base.sedan")
    ada.drive_to((0, 1.5), speed=14)
    assert ada.shown["crossing.sign"] == {"text": "School: 30 km/h"} and "Fined for 50 km/h" in ada.chat
    assert game.world.props() == game.state("crossing")["cones"]
