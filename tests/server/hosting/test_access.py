import json
import socket
import stat
import time
import urllib.request

import pytest
from attrs import evolve

from lanelife.clients.library import Client, Invite, Link, RefusedError
from lanelife.kernel.commands import command_types
from lanelife.kernel.errors import InputError
from lanelife.server.gateway import moderation
from lanelife.server.gateway import queries as gateway_queries
from lanelife.server.world_process.operations import admin as admin_commands
from lanelife.server.world_process.operations import lab, player
from lanelife.server.world_process.operations import queries as world_queries
from support import trials
from support.serving import (
    PATIENCE,
    Raw,
    admin_of,
    ask,
    cli,
    do,
    joined,
    refusal,
    serving,
    snapshots,
    until,
    verify,
)

FOR_PLAYERS = {"observer.body", "observer.take", "player.teleport", "player.ring", "chat.say", "player.horn"}
FOR_PLAYERS |= {"observer.release", "agent.detach", "agent.move", "agent.attach"}
OPEN_QUERIES = {"status", "policy", "observers", "inspect", "agent", "lane_traffic", "asset"}


def invite_for(admin, role, **more):
    return Invite.parse(do(admin, "server.invite", role=role, **more)["invite"])


def refused_with(invite, **options):
    with Client(invite, **options) as client, pytest.raises(RefusedError) as error:
        client.wait(timeout=PATIENCE)
    return str(error.value)


@pytest.mark.parametrize("role", ["spectator", "player"])
def test_every_command_is_refused_to_every_role_that_must_not_have_it(server, admin, role):
    modules = moderation, gateway_queries, admin_commands, lab, player, world_queries
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    marks = [each.operation for kind in classes for each in vars(kind).values() if hasattr(each, "operation")]
    commands = (set(command_types()) | {name for is_command, name, _ in marks if is_command}) - (
        FOR_PLAYERS if role == "player" else set()
    )
    queries = {name for is_command, name, least in marks if not is_command and least != "spectator"}
    assert (
        len(commands) > 20
        and {"server", "players", "access", "hash"} <= queries
        and not queries & OPEN_QUERIES
    )
    with joined(invite_for(admin, role)) as client:
        assert (client.replica.welcome.player is None) == (role == "spectator")
        asked = [*map(client.command, commands), *map(client.query, queries)]
        until(lambda: all(each.done for each in asked), client)
    for each in asked:
        assert "needs the role" in each.refusal or "unknown command" in each.refusal, each


def test_tokens_are_private_hashed_unlogged_and_revocable(server, admin, folder):
    invite = invite_for(admin, "admin", name="Ann")
    with joined(invite, name="Someone else") as ann:
        assert ann.replica.players[ann.replica.welcome.player] == "Ann"
        (token,) = (each for each in ask(admin, "access")["tokens"] if each["name"] == "Ann")
        do(admin, "server.revoke", id=token["id"])
        until(lambda: ann.link is Link.REFUSED, ann)
    assert "revoked" in refused_with(invite)
    do(admin, "server.save")
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if invite.token.encode() in file.read_bytes()]
    holders = [file for file in files if server.invite.token.encode() in file.read_bytes()]
    assert sorted(file.suffix for file in holders) == [".invite", ".token"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in holders} == {0o600}


def test_kick_and_ban(server, admin):
    with joined(server.guest_invite, name="Mal") as first:
        do(admin, "server.kick", who="mal", reason="manners")
        until(lambda: first.link is Link.REFUSED, first)
    with joined(server.guest_invite, name="Mal") as second:
        do(admin, "server.ban", who=second.replica.welcome.player, reason="again")
        assert "banned" in refused_with(server.guest_invite, name=" MAL ")
    assert first.refusal == "you were kicked: manners"
    do(admin, "server.unban", who="Mal")
    with joined(server.guest_invite, name="Mal"):
        assert "no client" in refusal(admin, "server.kick", who="Nobody")


def test_wrong_hellos_are_told_why(server):
    for fields, reason in [
        ({"version": 99, "novel": 1}, "client speaks protocol version 99 and the server version 1"),
        ({"session": b"short"}, "at least 16"),
        ({"name": "\x1b[2J"}, "printable"),
        ({"pos": [1e30, 0, 0]}, "of the origin"),
        ({"pos": [float("nan"), 0, 0]}, "finite"),
        ({"name": "x" * 20_000}, "the limit is 16,384"),
    ]:
        with Raw(server.guest_invite) as raw:
            assert reason in raw.hello(**fields)["reason"]


def test_a_command_needs_its_sessions_secret(server):
    with Raw(server.invite) as raw:
        raw.hello(spectate=True)
        raw.send("command", session=bytes(16), id=1, name="agent.clear")
        assert "not this connection's" in raw.expect("reply", "refused")["reason"]


def test_a_flood_is_slowed_and_then_thrown_out(server):
    with Raw(server.guest_invite) as raw, joined(server.guest_invite) as other:
        raw.hello()
        began = time.monotonic()
        for number in range(300):
            raw.command(number, "nothing")
        refused = sum("30 a second" in raw.expect("reply")["refusal"] for _ in range(300))
        assert 150 - 30 * (time.monotonic() - began) <= refused <= 150
        for _ in range(1500):
            raw.socket.send(b"\2" + bytes(79))
        assert raw.expect("refused") == {
            "type": "refused",
            "reason": "too many messages: the limit is 200 a second",
            "final": True,
        }
        snapshots(2, other)


def test_bad_messages_change_nothing(tmp_path):
    with serving(tmp_path, trials.ROOMY) as server:
        result = trials.bad_input(server, 3000)
    assert (result["accepted"], result["faults"], result["unchanged"]) == ([], 0, True)
    assert result["answered"] > 2100  # a stranger is asked for a hello only once a second


def test_an_advertised_server_is_encrypted_closed_to_guests_and_bounded(tmp_path):
    limits = (
        "limits.clients = 2\nlimits.halfOpen = 4\nlimits.handshakeSeconds = 3\nlimits.graceSeconds = 0.2\n"
    )
    with (
        serving(tmp_path, 'advertise = "play.example.org:9000"\n' + limits) as server,
        admin_of(server) as admin,
    ):
        advertised = invite_for(admin, "player")
        assert (advertised.address, len(advertised.key)) == ("play.example.org:9000", 32)
        invite = evolve(server.invite, token=advertised.token)
        assert "needs an invite" in refused_with(evolve(invite, token=None))
        with Client(evolve(invite, key=None)) as plain, pytest.raises((TimeoutError, RefusedError)):
            plain.wait(timeout=0.3)
        with Raw(invite) as raw:
            raw.hello()
            assert "full (the limit is 2)" in refused_with(invite)
        until(lambda: not ask(admin, "players"))
        silent = [socket.create_connection(("127.0.0.1", invite.port), timeout=PATIENCE) for _ in range(10)]
        for connection in silent:
            with connection:
                while connection.recv(100):
                    assert ask(admin, "server")["half_open"] <= 4


def test_metrics_health_and_logs(server, folder):
    with joined(server.guest_invite, name='a "b" c=d'):
        pass
    until(lambda: "c=d" in (folder / "log").read_text())
    lines = [json.loads(line) for line in (folder / "log").read_text().splitlines() if line.startswith("{")]
    assert 'a "b" c=d' in [line.get("name") for line in lines]
    url, opener = lines[0]["metrics"], urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert url.startswith("http://127.0.0.1:")
    metrics = opener.open(url).read().decode()
    for name in (
        'phase_seconds_total{phase="simulate"}',
        'agents{class="car"}',
        "late_beats_total",
        "bytes_total",
    ):
        assert f"lanelife_{name}" in metrics
    assert json.load(opener.open(url.replace("metrics", "health"))) == {"healthy": True, "problems": []}


def test_ctl(server, folder, monkeypatch):
    monkeypatch.setenv("LANELIFE_DATA", str(folder / "data"))

    def ctl(*arguments):
        return cli("ctl", *arguments)

    assert "world: grids" in ctl("status")
    ctl("policy", '{"car": {"max": 77}}')
    assert json.loads(ctl("--json", "policy"))["car"]["max"] == 77
    with joined(ctl("invite", "--name", "Cat")):
        assert "Cat" in ctl("players")
    spawned = json.loads(ctl("command", "agent.spawn", '{"type": "base.van", "at": [75, 0]}', "--json"))
    assert (
        json.loads(ctl("query", "agent", json.dumps({"id": spawned["result"]}), "--json"))["type"]
        == "base.van"
    )
    ctl("backup", str(folder / "copy"))
    with pytest.raises(InputError, match="replaces nothing"):
        ctl("backup", str(folder / "copy"))
    with pytest.raises(InputError, match="needs the role admin"):
        ctl("stop", "--invite", str(server.guest_invite))
    assert verify(folder / "copy")["verified"]
