import signal
import sys
from contextlib import ExitStack

import psutil
import pytest

from lanelife.clients.library import Invite, Link
from lanelife.server.hosting.spawn import command_process
from support import trials
from support.serving import (
    PATIENCE,
    Raw,
    admin_of,
    ask,
    child_of,
    do,
    ids,
    joined,
    refusal,
    serving,
    snapshots,
    until,
    verify,
)


def test_kills_lose_no_confirmed_command(tmp_path):
    result = trials.kills(tmp_path, 1)
    assert result["confirmed"] > 0 and (result["lost"], result["replays"]) == (0, True)


def test_a_player_and_a_resent_command_survive_a_kill_and_a_signal_saves(tmp_path):
    with serving(tmp_path, save=tmp_path / "save") as first, joined(first.guest_invite) as player:
        body = do(player, "observer.body", type="base.van")
        with Raw(first.invite) as before:
            before.hello(spectate=True)
            before.command(1, "agent.spawn", type="base.bus", at=[75, 0])
            reply = before.expect("reply")
        number = player.replica.welcome.player
        first.process.kill()
        first.process.wait()
        with (
            serving(tmp_path, save=tmp_path / "save", port=first.invite.port) as second,
            Raw(first.invite, before.session) as after,
        ):
            until(
                lambda: (
                    player.link is Link.CONNECTED and player.replica.welcome.resumed and body in ids(player)
                ),
                player,
            )
            assert player.replica.welcome.player == number
            after.hello()
            after.command(1, "agent.spawn", type="base.bus", at=[75, 0])
            assert after.expect("reply") == reply and reply["result"]
            second.process.send_signal(signal.SIGINT)
            assert second.process.wait(PATIENCE) == 0
    assert not list(tmp_path.glob("save-*")) and not list((tmp_path / "data/running").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_is_reported_and_outlived(tmp_path):
    with serving(tmp_path, save=tmp_path / "save") as server, admin_of(server) as admin:
        do(admin, "observer.add", observer=-5, pos=[0, 0, 0])
        process = child_of(admin, "world")
        process.rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))
        assert "disk" in refusal(admin, "observer.add", observer=-6, pos=[0, 0, 0])
        assert "could not be saved" in refusal(admin, "observer.add", observer=-7, pos=[0, 0, 0])
        assert "disk" in ask(admin, "server")["problems"][0]
        snapshots(3, admin)
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        tick = do(admin, "server.stop")["tick"]
        assert server.process.wait(PATIENCE) == 0
    assert "cannot save" in (tmp_path / "log").read_text()
    assert verify(tmp_path / "save")["tick"] >= tick


def test_a_live_game_replays_to_the_same_hash_and_can_be_watched(tmp_path):
    result = trials.game(tmp_path, bots=3, seconds=1.5)
    live, replayed = result["live"], result["replayed"]
    assert result["bodies"] and replayed["verified"] and live == {name: replayed[name] for name in live}
    arguments = ["replay", tmp_path / "game", "--serve", "--bind", "0"]
    with command_process(arguments, tmp_path / "data", None) as server, joined(server.invite) as admin:
        with joined(server.guest_invite) as guest:
            assert guest.replica.welcome.player is None
            do(guest, "server.pause")
            assert "needs the role admin" in refusal(guest, "server.stop")
        assert do(admin, "server.seek", tick=10**6)["tick"] == live["tick"] and ask(admin, "hash") == live
        assert do(admin, "server.seek", tick=2)["tick"] == 2
        until(lambda: admin.replica.tick == 2 and ids(admin), admin)
        assert "replay" in refusal(admin, "agent.clear")


def test_after_a_restart_an_absent_players_invite_is_known_and_sessions_fit_the_seats(tmp_path):
    with serving(tmp_path, save=tmp_path / "save") as server, admin_of(server) as admin:
        invite = Invite.parse(do(admin, "server.invite", name="Mal")["invite"])
        with ExitStack() as together:  # one who is away would give way to the same invite
            for _ in range(12):
                together.enter_context(Raw(invite)).hello()
    with (
        serving(tmp_path, "limits.clients = 1", save=tmp_path / "save", port=invite.port) as server,
        admin_of(server) as admin,
    ):
        players = ask(admin, "players")
        assert {each["role"] for each in players} == {"player"}
        assert sum(each["id"] > 0 for each in ask(admin, "observers")) == len(players) == 8
        do(admin, "server.ban", who=players[0]["player"])
        assert not ask(admin, "players") and len(ask(admin, "access")["tokens"]) == 1
