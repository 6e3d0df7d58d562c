"""The bundled game `taxi`, played by made-up players."""

import math

import pytest

from lanelife.server.hosting.config import bundled_town
from lanelife.server.playtest import Playtest, RefusedError
from support.serving import write_scene
from support.shared import shared_file


def drive_to_goal(player):
    goal = player.shown["taxi.goal"]
    player.drive_to(*goal.get("route", [goal["at"]]), speed=25)


def wait_for(game, player, words, seconds=30):
    for _ in range(seconds * 2):
        if words in player.shown["taxi.job"]["text"]:
            return
        game.step(0.5)
    raise AssertionError(player.shown["taxi.job"])


def pick_up(game, player):
    assert player.press("J") == "Someone wants a taxi"
    wait_for(game, player, "Stop by your fare", 1)
    drive_to_goal(player)
    wait_for(game, player, "Take your fare")
    return game.state("taxi")["jobs"][str(player.id)]["fare"]


def deliver(game, player):
    drive_to_goal(player)
    wait_for(game, player, "press J to be paid", 1)
    return player.press("J")


def test_a_fare_hails_gets_in_pays_and_walks_off_and_the_score_outlives_a_restart():
    game = Playtest("taxi")
    ada, bo = game.join("Ada"), game.join("Bo")
    fare = pick_up(game, ada)
    assert game.world.agent(ada.body)["type"] == "taxi.cab" and game.world.agent(fare)["riding"]
    assert fare not in ada.agents()["id"]
    with pytest.raises(RefusedError, match="green marker"):
        ada.press("J")
    assert deliver(game, ada).startswith("Paid $") and "taxi.goal" not in ada.shown
    [paid] = ada.received("taxi.paid")
    assert bo.shown["taxi.ranking"]["text"] == f"1. Ada: ${paid['price'] + paid['tip']}"
    speeds = []
    for _ in range(12):
        game.step(1)
        speeds.append((walker := game.world.agent(fare))["speed"])
    assert sum(speeds) > 4 and not walker["kept"] and fare in ada.agents()["id"]
    assert math.dist((walker["x"], walker["z"]), ada.pos[::2]) < 30

    game.restart()
    ada = game.join("Ada")
    pick_up(game, ada)
    deliver(game, ada)
    assert ada.received("taxi.paid")[0]["fares"] == 2


def test_a_waiting_fare_cannot_be_taken_over_and_goes_when_its_driver_is_late_or_leaves():
    game = Playtest("taxi")
    ada, bo = game.join("Ada"), game.join("Bo")
    for player in ada, bo:
        player.press("J")
    game.step(1)
    assert math.dist(ada.pos, bo.pos) > 8
    fares = [job["fare"] for job in game.state("taxi")["jobs"].values()]
    bo.place(ada.shown["taxi.goal"]["at"])
    with pytest.raises(RefusedError, match="belongs to the game"):
        bo.command("observer.take", {"agent": fares[0]})
    bo.leave()
    game.step(181)
    assert "Too slow" in ada.shown["taxi.job"]["text"] and not game.world.agents()["kept"].any()


@pytest.mark.parametrize("world", ["town", "no pavements", "maps/manchester-kingsway.osm"])
def test_it_can_be_played_on_any_map(world, tmp_path):
    files = {"town": bundled_town(), "no pavements": write_scene(tmp_path, xs=[0])}
    game = Playtest("taxi", world=files.get(world) or shared_file(world))
    ada = game.join("Ada")
    pick_up(game, ada)
    assert deliver(game, ada).startswith("Paid $")
