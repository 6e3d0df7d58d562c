"""A game on a real server: lasting keys, restarts, replays, and what only a gateway does."""

import math

import pytest

from lanelife.clients.library import Invite, Link
from lanelife.server.hosting.spawn import command_process
from support.documents import write_mod
from support.forking import forked
from support.serving import (
    FAR,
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

SECRET = b"sixteen or more bytes"
GAME = """
@mod.command(role="player", key="J")
def who(ctx):
    ctx.show("mine", ctx.caller.name, to=ctx.player)
    ctx.show("all", route=[(0, 0), (9, 9)])
    return ctx.caller.key
"""


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    with serving(folder, arguments=["--mod", write_mod(folder, "x", script=GAME)]) as server:
        yield server


def key_of(invite, **options):
    with joined(invite, **options) as client:
        return do(client, "x.who")


def test_a_key_comes_from_a_named_invite_or_else_a_secret_and_never_from_a_name(game):
    with admin_of(game) as admin:
        named, twin, bare = (
            Invite.parse(do(admin, "server.invite", **more)["invite"])
            for more in ({"name": "Cy"},) * 2 + ({},)
        )
    ada = key_of(game.guest_invite, name="Ada", secret=SECRET)
    assert ada == key_of(bare, name="Renamed", secret=SECRET)
    assert (cy := key_of(named, secret=SECRET)) == key_of(named)
    others = [key_of(twin), *(key_of(bare, name="Ada", secret=each) for each in (None, None, SECRET * 2))]
    assert len({ada, cy, *others}) == 6


def test_two_windows_share_a_key_and_a_crashed_one_gives_up_its_place(game):
    with joined(game.guest_invite, name="Di", secret=SECRET) as first, admin_of(game) as admin:
        with joined(game.guest_invite, name="Di", secret=SECRET) as second:
            assert do(first, "x.who") == do(second, "x.who")
        first.socket.close()
        first.is_open = False
        until(lambda: [each["connected"] for each in ask(admin, "players")] == [False])
        with joined(game.guest_invite, name="Di", secret=SECRET) as again:
            until(lambda: list(again.replica.players.values()) == ["Di"], again)


def test_only_a_tolerant_client_is_sent_later_keys_and_a_short_secret_is_refused(game):
    with Raw(game.guest_invite) as old, Raw(game.guest_invite) as new, Raw(game.guest_invite) as weak:
        plain, later = old.hello(spectate=True), new.hello(spectate=True, tolerant=True)
        assert later.keys() - plain.keys() == {"body_speed"} and later["body_speed"] == 70
        assert "at least 16" in weak.hello(secret=b"short")["reason"]


def test_a_marker_follows_an_agent_that_is_far_away_and_a_beacon_comes_with_its_agent(game):
    with (
        admin_of(game) as admin,
        joined(game.guest_invite) as ada,
        joined(game.guest_invite, pos=(FAR, 0, 0)) as bo,
    ):
        car = do(admin, "agent.spawn", type="base.van", at=[FAR + 75, 150])
        do(admin, "hud.show", key="car", agent=car, to=ada.replica.welcome.player)
        marked = ada.replica.game
        until(lambda: car in marked.marked, ada, bo)
        first = marked.marked[car]
        events = until(lambda: math.dist(marked.marked[car], first) > 1, ada, bo)
        do(admin, "server.pause")
        truth = ask(admin, "agent", id=car)
        events += snapshots(2, ada)
        assert math.dist(marked.marked[car], (truth["x"], 0, truth["z"])) < 10
        do(admin, "server.pause", paused=False)
        assert car not in ids(ada) and "car" not in bo.replica.game.shown and not events

        def beacons(client):
            agents = client.agents()
            return agents[["id", "alpha"]][agents["beacon"]].tolist()

        until(lambda: bo.agents()["alpha"][bo.agents()["id"] == car].tolist() == [1], bo)
        do(admin, "agent.steer", agents=[car], giveWay=True)
        until(lambda: beacons(bo), bo)
        assert beacons(bo) == [(car, 1)]
        with joined(game.guest_invite, pos=(FAR, 0, 0)) as late:
            until(lambda: beacons(late), late)
        do(admin, "agent.steer", agents=[car], giveWay=False)
        until(lambda: not beacons(bo), bo)
        do(admin, "agent.remove", agent=car)
        until(lambda: not marked.marked, ada)


def test_a_camera_flown_to_a_hidden_player_is_sent_nothing_from_there(game):
    with (
        admin_of(game) as admin,
        joined(game.guest_invite) as ada,
        joined(game.guest_invite, pos=(FAR, 0, 0)) as bo,
    ):
        own, hidden = (do(each, "observer.body", type="base.van") for each in (ada, bo))
        do(admin, "game.rules", sight=100)
        with joined(game.guest_invite, spectate=True, pos=(FAR, 0, 0)) as watcher:
            ada.move((FAR, 0, 0))
            snapshots(10, ada, watcher, bo)
            for client in ada, watcher:
                assert 0 < client.replica.agents_at(client.replica.tick)["x"].max() < FAR / 2
                assert hidden not in ids(client) and ask(client, "agent", id=hidden) is None
            assert own in ids(ada) and ada.replica.game.sight == 100
            do(admin, "game.rules")
            until(lambda: hidden in ids(ada) & ids(watcher), ada, watcher)


def test_what_is_shown_outlives_both_processes_and_plays_again_in_a_replay(tmp_path):
    arguments = ["--mod", write_mod(tmp_path, "x", script=GAME)]
    route = {"x.all": {"route": [[0, 0], [9, 9]]}}
    shown = route | {"x.mine": {"text": "Ada"}}
    with (
        serving(tmp_path, arguments=arguments, save=tmp_path / "save") as server,
        joined(server.guest_invite, name="Ada", secret=SECRET) as ada,
        admin_of(server) as admin,
    ):
        key, player = do(ada, "x.who"), ada.replica.welcome.player
        for name in "gateway", "world":
            welcome = ada.replica.welcome
            child_of(admin, name).kill()
            until(
                lambda was=welcome: ada.replica.welcome is not was and ada.replica.game.shown == shown,
                ada,
                admin,
            )
            assert ada.link is Link.CONNECTED and ada.replica.players == {player: "Ada"}
            assert [each["command"] for each in ada.replica.game.keys] == ["x.who"]
        assert do(ada, "x.who") == key
        do(ada, "chat.say", text='a "line"\n\x1b')
        said = snapshots(3, ada)[-1].tick
    assert 'event=chat player=1 name=Ada text="a \\"line\\""\n' in (tmp_path / "log").read_text()
    assert verify(tmp_path / "save")["verified"]
    replay = ["replay", tmp_path / "save", "--serve", "--bind", "0"]
    with (
        forked(command_process(replay, tmp_path / "data", None)) as server,
        joined(server.guest_invite) as watcher,
    ):
        do(watcher, "server.pause")
        do(watcher, "server.seek", tick=said + 1)
        until(lambda: watcher.replica.game.chat and watcher.replica.players == {player: "Ada"}, watcher)
        assert watcher.replica.game.shown == route and ask(watcher, "shown", player=player) == shown
        assert "replay" in refusal(watcher, "chat.say", text="hi")
        do(watcher, "server.seek", tick=0)
        until(lambda: not watcher.replica.game.shown and not watcher.replica.players, watcher)


@pytest.mark.parametrize("goes_without", [False, True])
def test_reports_that_were_on_their_way_do_not_pull_a_body_back_from_where_a_game_put_it(game, goes_without):
    with admin_of(game) as admin, joined(game.guest_invite, pos=(20, 0, 40)) as ada:
        do(ada, "observer.body", type="base.van")
        ada.move_body((21, 0, 40), 0, 0)
        snapshots(3, ada)
        if goes_without:
            do(admin, "observer.body", observer=ada.replica.welcome.player, type=None)
            snapshots(25, ada)
        body = do(
            admin, "observer.body", observer=ada.replica.welcome.player, type="base.van", pos=[50, 0, 40]
        )
        corrections = [each.data["pos"] for each in snapshots(6, ada) if each.name == "body.corrected"]
        assert corrections[0] == [50, 0, 40] and ask(admin, "agent", id=body)["x"] == 50
