import json
import os
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import trio

from lanelife.clients.library import Client, Link, RefusedError, View, connect
from support import trials
from support.serving import (
    FAR,
    PATIENCE,
    Raw,
    admin_of,
    ask,
    cli,
    do,
    ids,
    joined,
    refusal,
    serving,
    snapshots,
    until,
    verify,
    write_scene,
)

GUIDE = Path(__file__).parents[3] / "docs/clients.md"
EXAMPLE = GUIDE.parent / "examples/client.py"


def own_body(client):
    agents = client.replica.agents_at(client.replica.tick)
    return agents[agents["owner"] == client.replica.welcome.player]


def test_neighbours_share_cars_and_a_distant_player_gets_none_of_them(server, admin):
    invite, here = server.guest_invite, (30, 0, 30)
    with joined(invite, pos=here, name="Ann") as ann, joined(invite, pos=(FAR, 0, 30)) as far:
        assert len(ids(far)) > 5, "a ring is filled before the first snapshot"
        do(admin, "server.pause")
        with joined(invite, pos=here) as bob:
            snapshots(8, ann, bob, far)
            assert len(ids(bob)) > 5 and ids(bob) <= ids(ann) and not ids(ann) & ids(far)
            assert bob.replica.players[ann.replica.welcome.player] == "Ann"
            assert all(abs(chunk.corner[0] - FAR) < 1000 for chunk in far.replica.chunks.values())
            assert sum(len(chunk.strips) for chunk in far.replica.chunks.values()) > 20
        do(admin, "server.pause", paused=False)
        until(lambda: bob.replica.welcome.player not in ann.replica.players, ann)


def test_a_client_sees_what_the_kernel_has(server, admin):
    with joined(server.guest_invite, spectate=True) as client:
        snapshots(10, client)
        do(admin, "server.pause")
        snapshots(3, client)
        seen = client.replica.agents_at(client.replica.tick)
        truth = [ask(admin, "agent", id=int(number)) for number in seen["id"][:10]]
        do(admin, "server.pause", paused=False)
    assert (
        np.hypot(seen["x"][:10] - [t["x"] for t in truth], seen["z"][:10] - [t["z"] for t in truth]).max()
        <= 0.25
    )


def test_a_body_moves_within_the_speed_limit_and_teleports_now_and_then(server):
    with joined(server.guest_invite) as driver, joined(server.guest_invite, spectate=True) as spectator:
        do(driver, "observer.body", type="base.van", pos=[50, 0, 50])
        driver.move_body((55, 0, 50), 1.0, 0.0)
        until(lambda: 55 in spectator.replica.agents_at(spectator.replica.tick)["x"], driver, spectator)
        driver.move_body((900, 0, 50), 1.0, 0.0)
        corrections = []
        until(
            lambda: corrections.extend(e for e in driver.poll() if e.name == "body.corrected") or corrections
        )
        snapshots(2, driver)
        assert corrections[0].data["pos"] == [55, 0, 50] and own_body(driver)["x"].tolist() == [55]
        do(driver, "player.teleport", pos=[80, 0, 80])
        until(lambda: own_body(driver)["x"].tolist() == [80], driver)
        assert any(
            "too soon" in (refusal(driver, "player.teleport", pos=[80, 0, 80]) or "") for _ in range(5)
        )
        assert "own observer" in refusal(driver, "observer.body", observer=0, type="base.van")
        assert "player's body" in refusal(driver, "observer.body", type="base.airliner")
        assert "spectator" in refusal(spectator, "observer.body", type="base.van")


def test_a_player_can_shrink_their_ring_but_not_enlarge_it(server):
    with joined(server.guest_invite, pos=(FAR, 0, 0)) as player:
        huge = {"car": {"far": 5000, "keep": 6000, "max": 10**4, "perLaneKm": 99}, "train": {"enabled": True}}
        assert do(player, "player.ring", policy=huge, density=50) == {"policy": {}, "density": 1}
        assert do(player, "player.ring", policy={"car": {"max": 3}})["policy"] == {"car": {"max": 3}}


def test_a_command_that_is_sent_again_is_applied_once(server, admin):
    with Raw(server.invite) as first, Raw(server.invite, first.session) as second:
        player = first.hello()["player"]
        first.command(1, "observer.add", observer=-50, pos=[0, 0, 0])
        reply = first.expect("reply")
        welcome = second.hello()
        second.command(1, "observer.add", observer=-50, pos=[0, 0, 0])
        assert (welcome["resumed"], welcome["player"], reply["refusal"]) == (True, player, None)
        assert second.expect("reply") == reply
        second.command(2, "observer.add", observer=-50, pos=[0, 0, 0])
        assert second.expect("reply")["refusal"]
        second.send("goodbye", session=second.session)
        do(admin, "observer.remove", observer=-50)


def test_a_new_road_reaches_the_clients(server, admin):
    with joined(server.guest_invite, spectate=True, pos=(0, 0, 2000), view=View(map_reach=200)) as client:
        snapshots(3, client)
        assert not client.replica.chunks
        do(admin, "network.edit", add=[{"id": "new", "class": "road", "points": [[0, 2000], [90, 2000]]}])
        until(lambda: client.replica.chunks, client)
        do(admin, "network.edit", remove=["new"])
        until(lambda: not client.replica.chunks, client)


def test_queries(server):
    with joined(server.guest_invite, name="Ann") as client:
        until(lambda: (client.watch("status", every=0.05) or {}).get("players"), client)
        names = {each["id"]: each["name"] for each in ask(client, "observers")}
        assert (names[0], names[client.replica.welcome.player]) == (None, "Ann")
        lanes = {key for chunk in client.replica.chunks.values() for key in chunk.strips["key"].tolist()}
        assert set() < set(ask(client, "lane_traffic")["key"]) <= lanes
        assert ask(client, "inspect", x=75, z=2)
        assert "status" in refusal(client, "staus", query=True)


def test_the_clock_can_be_paused_stepped_and_sped_up(admin):
    tick = do(admin, "server.pause")["tick"]
    assert do(admin, "server.step", ticks=45)["tick"] == tick + 45
    snapshots(3, admin)
    assert (admin.replica.tick, admin.replica.pace) == (tick + 45, 0)
    do(admin, "server.speed", speed=4)
    do(admin, "server.pause", paused=False)

    def ticks_a_beat():
        before = ask(admin, "server")
        snapshots(10, admin)
        after = ask(admin, "server")
        ratio = (after["tick"] - before["tick"]) / (after["beats"] - before["beats"])
        assert ratio <= 4
        return ratio

    until(lambda: ticks_a_beat() > 3)  # a beat that is out of time does fewer
    do(admin, "server.speed", speed=1)


async def test_the_trio_client(server):
    with trio.fail_after(PATIENCE):
        async with connect(server.guest_invite, name="Async") as client:
            assert await client.next_snapshot() < await client.next_snapshot()
            await client.command("observer.body", {"type": "base.sedan"})
            await client.until(lambda: client.agents()["owner"].any())
        with pytest.raises(RefusedError, match="needs the role admin"):
            async with connect(server.guest_invite) as client:
                await client.command("agent.clear")
    assert client.client.link is Link.CLOSED


def test_the_example_client_agrees_with_the_kernel(server, admin):
    do(admin, "server.pause")
    seen = runpy.run_path(str(EXAMPLE))["play"](str(server.guest_invite), 3)
    truth = {number: ask(admin, "agent", id=number) for number in list(seen)[:20]}
    do(admin, "server.pause", paused=False)
    assert sum(map(bool, truth.values())) > 5
    for number, agent in truth.items():
        name, x, _, z = seen[number]
        assert agent is None or (name == agent["type"] and np.hypot(x - agent["x"], z - agent["z"]) <= 0.25)


def test_a_frozen_client_catches_up(server):
    assert trials.frozen(server, 1)["others_rate"] > 0


def test_a_delayed_client_misses_no_snapshot(server):
    # A gateway that is kept waiting merges frames, for any client. Delay would hold the rate down for good.
    until(lambda: trials.delayed(server, 1.5)["per_30_ticks"] > 16)


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL), ids=["loop", "trio", "own"]
)
def test_the_guides_examples_run(example, server, folder, monkeypatch, capsys):
    monkeypatch.setenv("LANELIFE_DATA", str(folder / "data"))
    exec(example, {})
    assert re.search(r"[1-9]\d* (of \d+ )?agents|^[A-Z]", capsys.readouterr().out)


def test_a_player_is_told_of_a_contact(server, admin):
    with joined(server.guest_invite, pos=(FAR, 0, 0)) as player:
        van = do(admin, "agent.spawn", type="base.van", at=[FAR + 75, 150])
        do(admin, "agent.steer", agents=[van], speed=[0])
        place = ask(admin, "agent", id=van)
        do(player, "observer.body", type="base.sedan", pos=[place["x"], place["y"], place["z"] + 9])
        events, first = [], player.snapshots
        while not events:
            place = ask(admin, "agent", id=van)
            player.move_body((place["x"], place["y"], place["z"]), 0, 1)
            events = [event for event in snapshots(5, player) if event.name == "contact"]
            assert player.snapshots < first + 20 * PATIENCE
    assert set(events[0].data) == {"agent", "type", "body", "speed", "point", "normal"}
    assert (events[0].data["agent"], events[0].data["type"]) == (van, "base.van")


def test_a_client_that_follows_straight_on_another_joins_at_its_first_try(server):
    trials.churn(server.guest_invite, 20)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [("base.sedan", "expected a map"), ({1: 2}, "not valid msgpack"), ({"type": "x" * 20_000}, "is 16,384")],
)
def test_a_request_that_the_server_could_not_read_is_refused_and_not_left_waiting(server, payload, reason):
    with Client(server.guest_invite) as client, pytest.raises(RefusedError, match=reason):
        client.wait(client.command("observer.body", payload))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_world_whose_file_name_is_not_utf8_is_served_and_saved(tmp_path):
    network = json.loads(write_scene(tmp_path).read_text())["ambient"]["network"]
    (world := tmp_path / os.fsdecode(b"caf\xe9.json")).write_text(json.dumps(network))
    save = world.with_suffix(".lanelife")
    cli("run", world, "--seconds", 1, "--save", save)
    with serving(tmp_path, world=world, save=save) as server, admin_of(server) as admin:
        assert ask(admin, "server")["save"].endswith("caf?.lanelife")
    assert verify(save)["verified"]
