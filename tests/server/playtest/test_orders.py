"""A game's orders and routes, as a script and a client meet them."""

import pytest

from lanelife.server.playtest import ModError, Playtest, RefusedError
from support.documents import write_mod

SCRIPT = """
@mod.command(role="player")
def make(ctx):
    ctx.despawn_all("train")
    ids = [ctx.spawn("base.van", (60, z)) for z in (120, 9000)] + [ctx.spawn("base.tram", (0, 60))]
    vans = ctx.agents(ids=[*ids, 10**9], role="car")
    vans.set_speed(0)
    return {"ids": ids, "vans": vans.id, "z": vans.z, "luck": vans.luck()[0]}

@mod.on("remove")
def note(ctx, event):
    if event.reason == "no_room":
        ctx.state["no_room"] = event.agent

@mod.command(role="player")
def luck(ctx):
    vans = ctx.agents(type="base.van")
    return vans[vans.id.argmax()].luck()[0]

@mod.command(role="player")
def wrong(ctx):
    ctx.agents(role="car").chase(ctx.caller.body)
"""


def test_a_script_has_ids_at_once_and_they_are_never_given_twice(tmp_path):
    game = Playtest(write_mod(tmp_path, "x", script=SCRIPT))
    ada = game.join("Ada")
    made = ada.command("x.make")
    van, lost, tram = made["ids"]
    assert (made["vans"], made["z"]) == ([van, lost], [120, 9000])
    game.step(3)
    assert game.world.agent(van)["speed"] == 0 and game.state("x") == {"no_room": lost}
    assert game.world.agent(tram + 1)["consist"] == tram and ada.command("x.luck") == made["luck"]
    game.restart()
    assert min(game.join("Ada").command("x.make")["ids"]) > tram + 1


def test_a_wrong_order_names_the_mod_the_line_and_what_was_expected(tmp_path):
    ada = Playtest(write_mod(tmp_path, "x", script=SCRIPT)).join("Ada")
    with pytest.raises(ModError, match=r"(?s)mod x: .*script\.py.*\d+.*expected an agent's id, got None"):
        ada.command("x.wrong")


def test_a_client_asks_for_routes_within_a_limit():
    ada = Playtest().join("Ada")
    route = ada.query("route", {"start": [-200, 120], "end": [200, 0, 120]})
    assert route["length"] == pytest.approx(400, abs=2) and 20 < route["seconds"] < 60
    assert [route["points"][index][0] for index in (0, -1)] == [-200, 200]
    assert ada.query("route", {"start": [0, 0], "end": [0, 9000]}) is None
    with pytest.raises(RefusedError, match=r"base\.adult"):
        ada.query("route", {"start": [0, 0], "end": [0, 90], "type": "base.adlt"})
    with pytest.raises(RefusedError, match="too many routes"):
        for _ in range(10):
            ada.query("route", {"start": [0, 0], "end": [0, 90]})
