"""Real relays, in a chain behind a real server."""

import time
from contextlib import ExitStack, contextmanager

import pytest

from lanelife.clients.library import Link
from lanelife.clients.library.sky import Sky
from lanelife.clients.protocol.records import Footing
from lanelife.server.hosting.spawn import command_process
from support.forking import forked
from support.serving import (
    admin_of,
    ask,
    do,
    ids,
    joined,
    kill_child,
    lanelife,
    refusal,
    serving,
    snapshots,
    until,
    write_config,
)

HERE = (20, 0, 20)
ROAD = {"id": "new", "class": "road", "subclass": "residential", "points": [[-300, 75], [300, 75]]}


@contextmanager
def relaying(folder, admin, *flags, fresh=False):
    invite = do(admin, "server.invite", role="relay")["invite"]
    folder.mkdir()
    with (folder / "log").open("ab") as log:
        flags = ["--bind", "127.0.0.1:0", "--config", write_config(folder), *flags]
        with forked(command_process(["relay", invite, *flags], folder, log), fresh) as relay:
            yield relay
        assert relay.process.returncode == 0
    assert "Traceback" not in (text := (folder / "log").read_text()), text


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origin")
    with serving(folder, save=folder / "save") as server:
        yield server


@pytest.fixture
def admin(origin):
    with admin_of(origin) as admin:
        yield admin


def lanes(client):
    return sorted(key for chunk in client.replica.chunks.values() for key in chunk.strips["key"].tolist())


def is_same(direct, relayed):
    ours, theirs = (each.replica.agents_at(direct.replica.tick) for each in (direct, relayed))
    return (
        sorted(ours[["id", "x", "z"]].tolist()) == sorted(theirs[["id", "x", "z"]].tolist())
        and lanes(direct) == lanes(relayed)
        and direct.replica.players == relayed.replica.players
    )


def test_a_chain_of_relays_shows_what_the_server_does_through_edits_and_a_restart(origin, admin, tmp_path):
    with ExitStack() as stack:
        ada = stack.enter_context(joined(origin.guest_invite, name="Ada", pos=HERE))
        body = do(ada, "observer.body", type="base.van")
        first = stack.enter_context(relaying(tmp_path / "first", admin))
        first_admin = stack.enter_context(admin_of(first))
        do(admin, "ambient.policy", timeOfDay={"hour": 21}, parked={"enabled": True})
        do(admin, "network.edit", add=[ROAD])  # which the second relay gets merged into the whole map
        second = stack.enter_context(relaying(tmp_path / "second", first_admin, fresh=True))
        do(admin, "server.pause")
        stack.callback(do, admin, "server.pause", paused=False)
        direct, far = (
            stack.enter_context(joined(each.guest_invite, spectate=each is origin, pos=HERE))
            for each in (origin, second)
        )
        everyone = ada, admin, first_admin, direct, far
        until(lambda: lanes(far) and is_same(direct, far), *everyone)
        assert body in ids(far) and (far.replica.welcome.role, far.replica.welcome.player) == (
            "spectator",
            None,
        )
        assert (far.replica.agents_at(far.replica.tick)["footing"] == Footing.PARKED).sum() > 10
        assert far.replica.sky == direct.replica.sky != Sky()
        assert "Ada" in {each["name"] for each in ask(far, "observers")}
        assert ask(far, "agent", id=body)["id"] == body
        assert ask(far, "lane_traffic")["key"] == ask(direct, "lane_traffic")["key"] != []
        greedy = [far.query("agent", {"id": body}) for _ in range(80)]
        until(lambda: all(each.done for each in greedy), *everyone)
        assert {each.refusal for each in greedy} == {
            None,
            "too many queries: a relay passes on 5 a second for each",
        }
        ada.command("chat.say", {"text": "hello"})
        until(lambda: far.replica.game.chat, *everyone)
        status = ask(first_admin, "server")
        assert "changes nothing" in refusal(first_admin, "server.pause")
        assert (status["spectators"], status["save"], status["relay"]["delay"]) == (2, None, 0)

        welcome = far.replica.welcome
        kill_child(admin, "world")
        until(lambda: far.replica.welcome is not welcome and body in ids(far), *everyone)
        snapshots(5, far)


def test_a_delayed_relay_shows_only_the_past(origin, admin, tmp_path):
    with relaying(tmp_path / "late", admin, "--delay", "2") as relay, joined(relay.guest_invite) as late:
        began = time.monotonic()
        with joined(origin.guest_invite, name="Bo", pos=HERE):
            until(lambda: "Bo" in {each["name"] for each in ask(late, "observers")}, admin, late)
            assert time.monotonic() - began > 1.5
        lag = 1.5 * late.replica.welcome.tick_rate  # a world that is kept waiting skips ticks, for a while
        snapshots(1, admin, late)
        until(lambda: admin.replica.tick - late.replica.tick > lag, admin, late)
        assert "shows the past" in refusal(late, "inspect", query=True, x=0, z=0)


def test_a_relay_hides_what_its_origin_hides(origin, admin, tmp_path):
    with joined(origin.guest_invite, name="Cy", pos=HERE) as player:
        body = do(player, "observer.body", type="base.van")
        do(admin, "game.rules", sight=100, mod="test")
        with relaying(tmp_path / "relay", admin) as relay, joined(relay.guest_invite, pos=HERE) as watcher:
            snapshots(3, watcher)
            assert ids(watcher) and body not in ids(watcher) and not ask(watcher, "agent", id=body)
            assert [each["name"] for each in ask(watcher, "observers")] == [None]
            do(admin, "game.rules", mod="test")
            until(lambda: body in ids(watcher), watcher, player)


def test_only_a_relays_invite_gets_a_feed_and_it_can_change_nothing(origin, admin, tmp_path):
    done = lanelife("relay", origin.guest_invite, "--bind", "127.0.0.1:0", data=tmp_path)
    assert done.returncode == 1 and "ctl invite --role relay" in done.stderr
    token = do(admin, "server.invite", role="relay")
    with joined(token["invite"]) as client:
        assert client.replica.welcome.player is None
        assert refusal(client, "chat.say", text="hi") == "a relay can change nothing"
        spent = [client.query("status") for _ in range(199)]
        assert "different releases" in refusal(client, "relay.feed", query=True, link="0")
        assert any("too many" in (each.refusal or "") for each in spent)
        do(admin, "server.revoke", id=token["id"])
        until(lambda: client.link is Link.REFUSED, client)
