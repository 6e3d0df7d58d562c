"""The bundled game `pursuit`, played by made-up players."""

import math

import pytest

from lanelife.server.hosting.config import bundled_town
from lanelife.server.playtest import Playtest, RefusedError
from support.documents import write_json
from support.worlds import EAST, road


def status(player):
    return player.shown["pursuit.status"]["text"]


def play_out(game, player, seconds):
    for _ in range(seconds):
        game.step(1)
        if over := player.received("pursuit.over"):
            return over[0]
    raise AssertionError(status(player))


def test_one_who_stands_is_caught_by_police_who_start_out_of_sight():
    game = Playtest("pursuit", world=bundled_town())
    ada = game.join("Ada")
    ada.press("J")
    game.step(0.6)
    [first, *_] = police = game.world.agents(type="pursuit.police")
    assert math.dist((first["x"], first["z"]), ada.pos[::2]) > 55 and police["kept"].all()
    assert status(ada).startswith("Wanted *  Stole a car") and f"pursuit.police {first['id']}" in ada.shown
    with pytest.raises(RefusedError, match="lose the police"):
        ada.press("J")
    assert play_out(game, ada, 120) == {"escaped": False, "points": 0, "arrests": 1, "name": "Ada"}
    assert status(ada).startswith("Busted") and set(ada.shown) == {"pursuit.status", "pursuit.top"}
    assert not game.world.agents()["kept"].any() and not game.world.agents()["reckless"].any()


def test_offences_bring_more_police_and_a_road_block_and_one_who_outruns_them_scores(tmp_path):
    network = {"format": "lanelife/network@1", "ways": [road((-500, 0), (9000, 0))]}
    game = Playtest("pursuit", world=write_json(tmp_path / "road.json", network))
    game.world.set_policy({"car": {"max": 0}})
    game.world.despawn_all()
    ada, bo = game.join("Ada", body="base.sedan"), game.join("Bo")
    ada.place((0, 1.6), EAST)
    for x in 100, 200, 300:
        ada.drive_to((x - 90, -1.6), (x - 35, -1.6), speed=25)
        ada.drive_to((x - 25, 1.6), (x, 1.6), speed=8)
    game.step(1)
    assert status(ada).startswith("Wanted ***") and len(game.world.agents(type="pursuit.police")) >= 4
    assert ada.shown["pursuit.block"]["at"][0] > ada.pos[0] and len(game.world.props()) == 6
    ada.drive_to((310, 12))
    ada.head_for((8000, 12), speed=45)
    assert play_out(game, ada, 90)["escaped"] and not game.world.props()
    assert bo.shown["pursuit.top"]["text"] in ("1. Ada: 300", "1. Ada: 400", "1. Ada: 500")


def test_the_police_go_home_when_their_suspect_leaves():
    game = Playtest("pursuit")
    ada = game.join("Ada")
    ada.press("J")
    game.step(3)
    assert game.world.agents()["kept"].sum() == 2
    ada.leave()
    game.step(1)
    assert not game.world.agents()["kept"].any() and game.state("pursuit")["cases"] == {}
