"""The streets as mods and players' clients have them."""

import math

import pytest

from lanelife.clients.protocol.records import Footing, Show
from lanelife.kernel import commands
from lanelife.server.playtest import ModError, Playtest, RefusedError
from support.documents import write_mod
from support.worlds import EAST, do, path, put, road, setup_of

LISTENING = """
@mod.on("start")
def start(ctx, event):
    ctx.add_zone("gate", (X, 30), 5)

for kind in ("zone_enter", "zone_leave"):
    @mod.on(kind)
    def note(ctx, event):
        ctx.state["heard"] = [*ctx.state.get("heard", []), [event.kind, event.zone, event.player]]

@mod.command(role="player")
def cone(ctx):
    return ctx.place("base.cone", (0, 30))

@mod.command(role="player")
def blunder(ctx):
    ctx.hold_lights((0, 0), "long")
"""


@pytest.fixture
def street():
    """Ada's car stands by an empty road."""
    setup = setup_of([road((-400, 0), (400, 0)), path((-200, 40), (200, 40))], classes=(), watch=None)
    game = Playtest(world=setup)
    return game, game.join("Ada", (0, 10), heading=EAST, body="base.sedan")


def row_of(player, agent):
    rows = player.agents()
    return rows[rows["id"] == agent][0]


def test_a_mod_hears_of_its_own_zones_and_places_props_that_clients_can_tell_from_traffic(tmp_path):
    mods = [
        write_mod(tmp_path, name, script=LISTENING.replace("X", x)) for name, x in (("a", "20"), ("b", "90"))
    ]
    game = Playtest(*mods)
    ada = game.join("Ada", (10, 30), body="base.sedan")
    ada.drive_to((40, 30))
    game.step(0.3)
    assert game.state("a")["heard"] == [["zone_enter", "gate", ada.id], ["zone_leave", "gate", ada.id]]
    assert game.state("b") == {} and not ada.received("zone_enter")
    cone = ada.command("a.cone")
    game.restart()
    assert game.world.props() == [cone]
    bo = game.join("Bo", (10, 30))
    assert row_of(bo, cone)["footing"] == Footing.PROP
    for name in ("observer.take", "agent.detach"):
        with pytest.raises(RefusedError, match=r"not one that a player can|kept by the game"):
            bo.command(name, {"agent": cone})
    with pytest.raises(ModError, match=r"(?s)mod a.*script.py.*seconds: expected a number"):
        bo.command("a.blunder")


def test_a_client_is_told_of_its_offences_and_contacts_and_sees_the_reactions(street):
    game, ada = street
    car = put(game.world, "van", -100, -1.5, -EAST)
    do(game.world, commands.SteerAgents([car], speed=[0.0]))
    ada.place((-170, -1.5))
    ada.drive_to((-104.5, -1.5), speed=20)
    game.step(0.5)
    (contact,) = ada.received("contact")
    assert (
        contact | {"agent": car, "type": "base.van", "body": ada.body, "speed": pytest.approx(20)} == contact
    )
    assert contact["normal"] == pytest.approx([1, 0, 0]) and contact["point"][0] == pytest.approx(
        -102.6, abs=0.5
    )
    offences = ada.received("speeding") + ada.received("wrong_way")
    assert [each["speed"] for each in offences] == pytest.approx([20, 20], abs=0.1)  # by how far it moved
    assert row_of(ada, car)["show"] & (Show.LEFT | Show.RIGHT) == Show.LEFT | Show.RIGHT
    ada.place((-20, 40.6))
    walker = put(game.world, "adult", 20, 40, EAST)
    ada.drive_to((30, 40.6), speed=45)
    game.step(1)
    assert row_of(ada, walker)["pitch"] == pytest.approx(-math.pi / 2, abs=0.2)
    game.step(4)
    assert row_of(ada, walker)["pitch"] == pytest.approx(0, abs=0.1)  # by how far it moved


def test_a_released_body_parks_and_its_player_is_free_of_it(street):
    _, ada = street
    body = ada.body
    assert ada.command("observer.release") == "parked" and ada.body is None
    ada.drive_to((30, 30))
    parked = row_of(ada, body)
    assert (parked["footing"], parked["owner"], parked["z"]) == (Footing.PARKED, 0, 10)
    with pytest.raises(RefusedError, match="no body to release"):
        ada.command("observer.release")
    assert ada.command("observer.take", {"agent": body}) == body


def test_a_lent_agent_moves_only_within_its_players_reach_and_limits(street):
    game, ada = street
    bo = game.join("Bo", (20, 20), body="base.van")
    near, far = (put(game.world, "sedan", x, 1.5, EAST) for x in (20, 200))
    assert ada.command("agent.detach", {"agent": near})["pos"] == pytest.approx([20, 0, 1.5])
    game.step(1)
    for who, name, payload, reason in (
        (ada, "agent.detach", {"agent": far}, "reach is 150 m"),
        (ada, "agent.detach", {"agent": bo.body}, "a player's body"),
        (bo, "agent.detach", {"agent": near}, "lent already"),
        (bo, "observer.take", {"agent": near}, "not one that a player can"),
        (bo, "agent.move", {"agent": near, "pos": [21, 0, 2]}, "not lent to this player"),
        (bo, "agent.attach", {"agent": near}, "not lent to this player"),
        (bo, "agent.attach", {"agent": near, "observer": ada.id}, "only their own"),
        (ada, "agent.move", {"agent": far, "pos": [21, 0, 2]}, "not lent to this player"),
        (ada, "agent.move", {"agent": near, "pos": [170, 0, 2]}, "reach is 150 m"),
        (ada, "agent.move", {"agent": near, "pos": [20, 200, 2]}, "reach is 150 m"),
        (ada, "agent.move", {"agent": near, "pos": [120, 0, 2]}, "faster than 70 m/s"),
        (ada, "agent.move", {"agent": near, "pos": [20, 0, 20]}, "another player's body"),
    ):
        with pytest.raises(RefusedError, match=reason):
            who.command(name, payload)
    ada.command("agent.move", {"agent": near, "pos": [80, 0, 1.5], "heading": EAST})
    with pytest.raises(RefusedError, match="faster than"):  # many small steps are no faster than one
        for x in range(82, 140, 2):
            ada.command("agent.move", {"agent": near, "pos": [x, 0, 1.5], "heading": EAST})
    game.step(0.2)
    assert row_of(bo, near)["footing"] == Footing.LENT and 80 < row_of(bo, near)["x"] < 100
    bo.place((80, 20))
    ada.leave()
    game.step(3)
    assert row_of(bo, near)["footing"] == Footing.TRAFFIC and row_of(bo, near)["speed"] > 2


def test_a_player_holds_only_a_few_agents_and_none_that_is_kept(street):
    game, ada = street
    kept = do(game.world, commands.SpawnAgent("base.van", (0, -1.5), keep=True))
    with pytest.raises(RefusedError, match="belongs to the game"):
        ada.command("agent.detach", {"agent": kept})
    cars = [put(game.world, "sedan", x, 1.5, EAST) for x in range(-40, 60, 20)]
    for car in cars[:4]:
        ada.command("agent.detach", {"agent": car})
    with pytest.raises(RefusedError, match="at most 4"):
        ada.command("agent.detach", {"agent": cars[4]})
    assert ada.command("agent.attach", {"agent": cars[0]}) == "traffic"
    assert ada.received("returned") == [{"agent": cars[0]}]
    with pytest.raises(RefusedError, match="too soon"):
        for _ in range(8):
            ada.command("agent.detach", {"agent": cars[4]})
            ada.command("agent.attach", {"agent": cars[4]})
