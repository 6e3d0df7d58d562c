"""A game that hides players, and forbids teleports."""

import math

import numpy as np
import pytest

from lanelife.kernel.commands import DespawnAll, SpawnAgent
from lanelife.server.hosting.config import Limits
from lanelife.server.playtest import Playtest, RefusedError
from lanelife.server.world_process.moves import LEASH
from support.documents import write_mod
from support.worlds import do

SIGHT = 100
HIDING = f"""
@mod.on("start")
def start(ctx, event):
    ctx.set_rules(sight={SIGHT}, teleports=False)

@mod.command(role="player")
def reveal(ctx):
    ctx.set_rules()
"""


@pytest.fixture
def cast(tmp_path):
    game = Playtest(write_mod(tmp_path, "x", script=HIDING))
    players = [game.join(name, body="base.van") for name in ("Ada", "Near", "Far")]
    for player, x in zip(players, (0, 80, 120), strict=True):
        player.place((x, 30))
    return game, *players


def owners(player):
    return set(player.agents()["owner"].tolist()) - {0}


def listed(player):
    return {each["id"] for each in player.query("observers")} - {0}


def test_a_player_beyond_sight_is_in_no_stream_query_refusal_or_event(cast):
    game, ada, near, far = cast
    assert owners(ada) == listed(ada) == {ada.id, near.id}
    assert owners(near) == listed(near) == {ada.id, near.id, far.id}
    for player, is_seen in (near, True), (far, False):
        x, _, z = player.pos
        assert bool(ada.query("agent", {"id": player.body})) == is_seen
        assert bool(ada.query("inspect", {"x": x, "z": z})) == is_seen
        player.horn()
    assert [each["player"] for each in ada.received("horn")] == [near.id]
    with pytest.raises(RefusedError, match=f"^there is no agent {far.body}$"):
        ada.command("observer.take", {"agent": far.body})
    assert ada.query("lane_traffic")["key"] == game.world.lane_traffic((0, 30, SIGHT))["key"].tolist()
    ada.command("x.reveal")
    assert owners(ada) == listed(ada) == {ada.id, near.id, far.id}
    assert [each["sight"] for each in ada.received("rules")] == [SIGHT, None]


def test_a_spectator_sees_no_player_and_an_admin_sees_all(cast):
    game, *players = cast
    watcher, admin = game.join("W", role="spectator"), game.join("Op", role="admin")
    assert owners(watcher) == listed(watcher) == set() and len(watcher.agents())
    assert not watcher.query("lane_traffic")["key"] and not watcher.query("agent", {"id": players[0].body})
    assert owners(admin) == {each.id for each in players} < listed(admin)


def test_neither_a_teleport_nor_joining_again_nor_a_camera_goes_looking(cast):
    game, ada, _, far = cast
    far.place((550, 550))
    with pytest.raises(RefusedError, match="allows no teleports"):
        ada.command("player.teleport", {"pos": [540, 0, 540]})
    scout = game.join("Scout", (550, 550))
    assert scout.pos == (15, 0, 15)
    scout.head_for((550, 550), speed=1e6)
    game.step(1)
    assert math.dist(scout.pos, (15, 0, 15)) == pytest.approx(Limits().body_speed + LEASH, abs=5)
    agents = scout.agents()
    cars = agents[agents["agent_class"] == 0]
    assert (
        far.id not in owners(scout) | listed(scout) and np.hypot(cars["x"] - 550, cars["z"] - 550).min() > 250
    )


@pytest.mark.parametrize(("away", "start"), [(0, (0, 0, 30)), (8, (500, 0, 30))])
def test_a_player_who_comes_back_starts_no_further_than_they_could_have_come(tmp_path, away, start):
    game = Playtest(write_mod(tmp_path, "x", script=HIDING.replace(f"sight={SIGHT}, ", "")))
    game.step()
    game.join("Ada", (0, 30)).leave()
    game.step(away)
    assert game.join("Ada", (500, 30)).pos == start


def test_the_config_hides_players_too_and_no_mod_lifts_that(tmp_path):
    game = Playtest(write_mod(tmp_path, "x", script=HIDING), limits=Limits(sight=50))
    ada, bo = game.join("Ada", body="base.van"), game.join("Bo", body="base.van")
    ada.command("x.reveal")
    bo.place((15, 80))
    assert owners(ada) == listed(ada) == {ada.id}


def test_a_lent_agent_cannot_be_sent_to_feel_for_a_hidden_player(cast):
    game, ada, _, far = cast
    do(game.world, DespawnAll())  # to be sure of room
    car = do(game.world, SpawnAgent("base.sedan", (80, 0)))
    ada.command("agent.detach", {"agent": car})
    game.step(1)
    for pos in (far.pos, (120, 0, 20)):
        with pytest.raises(RefusedError, match="reach is 100 m"):
            ada.command("agent.move", {"agent": car, "pos": pos})
