"""A player acts only where they are, and cannot hurt another."""

import json
import math
import time

import pytest

from support.serving import FAR, admin_of, ask, do, idle, joined, refusal, serving, snapshots, until

EAST = math.pi / 2


def body_of(admin, player):
    number = player.replica.welcome.player
    return ask(
        admin, "agent", id=next(each["body"] for each in ask(admin, "observers") if each["id"] == number)
    )


def corrections(player, count=8):
    return [event.data["pos"] for event in snapshots(count, player) if event.name == "body.corrected"]


def parked_van(admin, x, z):
    van = do(admin, "agent.spawn", type="base.van", at=[x, z])
    do(admin, "agent.steer", agents=[van], speed=[0])
    return van


def logged(folder, event, name):
    lines = [json.loads(line) for line in (folder / "log").read_text().splitlines() if line.startswith("{")]
    return [line for line in lines if (line["event"], line.get("name")) == (event, name)]


def test_a_take_needs_the_camera_near_and_then_the_body_and_is_logged(server, admin, folder):
    with (
        joined(server.guest_invite, pos=(FAR, 0, 0)),
        joined(server.guest_invite, name="Taker", pos=(220, 300, 150)) as player,
    ):
        here, there = parked_van(admin, 220, 150), parked_van(admin, FAR + 220, 150)
        assert "reach is 150 m" in refusal(player, "observer.take", agent=there)
        assert do(player, "observer.take", agent=here) == here
        player.move((FAR + 220, 0, 150))
        snapshots(3, player)
        assert "reach is 150 m" in refusal(player, "observer.take", agent=there), "the body is where it was"
        with joined(server.guest_invite, pos=(220, 0, 150)) as thief:
            assert refusal(thief, "observer.take", agent=here)
        do(player, "observer.body")
        do(player, "observer.take", agent=there)
        do(admin, "server.kick", who="Taker")
    until(lambda: logged(folder, "kick", "Taker"))
    until(lambda: len(logged(folder, "teleport", "Taker")) == 1)
    assert [line["agent"] for line in logged(folder, "take", "Taker")] == [here, there]


def test_rejoining_does_not_renew_a_tokens_teleports(server, admin):
    invite, refusals = do(admin, "server.invite")["invite"], []
    for _ in range(3):
        with joined(invite, pos=(0, 0, 900)) as player:
            refusals += [refusal(player, "observer.body", type="base.van") for _ in range(3)]
    assert refusals[:3] == [None] * 3 and sum("too soon" in (each or "") for each in refusals) == 6


def test_a_body_is_placed_clear_of_anothers_and_cannot_be_moved_onto_it(server, admin):
    spot = {"pos": (0, 0, 1200), "heading": EAST}
    with joined(server.guest_invite, **spot) as first, joined(server.guest_invite, **spot) as second:
        asked = [
            each.command("observer.body", {"type": "base.sedan", "heading": EAST}) for each in (first, second)
        ]
        until(lambda: all(each.done for each in asked), first, second)
        stands, mover = sorted((first, second), key=lambda each: abs(body_of(admin, each)["x"]))
        x = body_of(admin, mover)["x"]
        assert body_of(admin, stands)["x"] == 0 and 4.6 < abs(x) < 8
        corrected = []
        for share in 0, 0.8, 0.6, 0.4, 0.2, 0:  # a jump, and then a creep
            mover.move_body((x * share, 0, 1200), EAST, 1)
            corrected += corrections(mover, 2)
            stands.poll()
        assert corrected + corrections(mover) and abs(body_of(admin, mover)["x"]) > 2.2


@pytest.mark.parametrize(("kind", "fair", "unfair"), [("base.adult", 8, 60), ("base.bus", 40, 130)])
def test_a_body_is_as_fast_as_its_type(server, kind, fair, unfair):
    with joined(server.guest_invite, pos=(0, 0, 1500)) as player:
        do(player, "observer.body", type=kind)
        player.move_body((fair, 0, 1500), EAST, 0)
        assert not corrections(player)
        player.move_body((fair + unfair, 0, 1500), EAST, 0)
        assert corrections(player)[0] == [fair, 0, 1500]


def test_two_players_never_have_one_name(server):
    with (
        joined(server.guest_invite, name="Twin") as first,
        joined(server.guest_invite, name="twin\u3164") as second,
    ):
        assert second.replica.players[second.replica.welcome.player] == "twin 2"
        first.close()
        until(lambda: "Twin" not in second.replica.players.values(), second)
        with joined(server.guest_invite, name="Twin") as third:
            assert third.replica.players[third.replica.welcome.player] == "Twin"


def test_with_teleports_forbidden_a_camera_must_wait_for_the_time_that_its_journey_takes(tmp_path):
    config = "limits.teleports = false\nlimits.bodySpeed = 200\nlimits.teleportSeconds = 0.01\n"
    with (
        serving(tmp_path, config) as server,
        admin_of(server) as admin,
        joined(server.guest_invite, pos=(0, 0, 0)) as player,
    ):

        def is_refused_at(z):
            player.move((0, 0, z))
            until(lambda: ask(admin, "observers")[-1]["pos"][2] == z, player)
            return refusal(player, "observer.body", type="base.van")

        began = time.monotonic()
        assert "no teleports" in is_refused_at(100_000)
        until(lambda: idle(0.1, player) or not is_refused_at(550))
        assert time.monotonic() - began > 1.5
        assert "no teleports" in refusal(player, "player.teleport", pos=[0, 0, 560])
        assert "no teleports" in refusal(player, "observer.body", type="base.van", pos=[0, 0, 0])


def test_a_body_that_is_refused_past_the_edge_of_the_world_spoils_nobodys_moves(server, admin):
    edge = {"type": "base.sedan", "pos": (1e7, 0, 1e7), "heading": -3 * math.pi / 4}
    with joined(server.guest_invite) as first, joined(server.guest_invite, pos=(0, 0, 2100)) as second:
        do(first, "observer.body", **edge)
        do(second, "observer.body", type="base.sedan")
        assert "pos" in refusal(second, "observer.body", **edge)
        second.move((7, 0, 2100))
        until(lambda: [7, 0, 2100] in [each["pos"] for each in ask(admin, "observers")], second)
