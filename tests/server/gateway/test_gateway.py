import pytest

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.chunks import Chunk
from lanelife.clients.protocol.messages import Catalog, Event, Refused, Rejoin, Reply, Roster, Welcome
from lanelife.clients.protocol.records import Header
from lanelife.server.gateway.requests import UNDER_WAY
from lanelife.server.link import messages as m
from lanelife.server.link.frames import Frame
from lanelife.server.streaming.snapshots import WINDOW


async def test_a_hello_becomes_a_join_and_the_stream_opens_with_the_next_frame(rig, mock_clock):
    await rig.start(cars=[(1, 30), (2, 9000)])
    (peer := rig.connect()).hello(name=" A\u200bda ")
    (join,) = rig.take(m.Join)
    assert (join.name, join.role, join.token_id) == ("Ada", "player", None)
    rig.gateway.handle(m.Admitted(join.client, "Ada", 4, False, (0, 0, 0)))
    rig.gateway.serve()
    assert not peer.take(), "its ring is in the next frame"
    rig.frame(rig.tracks([(3, -50)]), joined=[(4, "Ada")])
    rig.gateway.poll()
    assert [type(each) for each in peer.take()] == [Welcome, Catalog, Roster, Header, Chunk]
    assert (peer.replica.welcome.player, peer.replica.welcome.bounds) == (4, (0, 0, 50, 0))
    assert (peer.ids(), peer.replica.players) == ([101, 103], {4: "Ada"})


async def test_a_view_follows_removals_and_the_camera_and_only_a_players_report_goes_on(rig, mock_clock):
    await rig.start(cars=[(1, 30), (2, 9000), (3, 60)])
    player, spectator = rig.joined(player=4), rig.joined(spectate=True)
    player.report(x=9000)
    spectator.report(x=10)
    (reports,) = rig.take(m.Reports)
    assert (reports.rows["player"].tolist(), reports.rows["pose"][0, 0]) == ([4], 9000)
    rig.frame(rig.tracks(removed=[3]))
    assert (player.ids(), spectator.ids()) == ([102], [101])
    player.report(x=float("nan"))
    assert not rig.take(m.Reports) and "finite" in player.take(Refused)[0].reason


async def test_events_go_to_their_player_or_to_everyone(rig, mock_clock):
    await rig.start()
    first, second = rig.joined(player=1), rig.joined(player=2)
    rig.frame(
        events=[(to, codec.encode(Event(name, 0))) for to, name in ((2, "yours"), (None, "all"), (9, "lost"))]
    )
    assert [[each.name for each in peer.take(Event)] for peer in (first, second)] == [
        ["all"],
        ["yours", "all"],
    ]


async def test_a_silent_client_is_skipped_and_then_cut(rig, mock_clock):
    await rig.start(silence_seconds=3)
    silent, steady = rig.joined(player=1), rig.joined(player=2)
    rig.run(2.5, steady)
    assert len(silent.take(Header)) == WINDOW and not rig.take(m.Detach)
    rig.run(1, steady)
    assert rig.take(m.Detach) == [m.Detach(silent.join.client)]
    assert (silent.connection.is_open, steady.connection.is_open) == (False, True)


async def test_connections_that_say_no_hello_are_cut_oldest_first_and_in_time(rig, mock_clock):
    await rig.start(half_open=2, handshake_seconds=1)
    strangers = [rig.connect().connection for _ in range(3)]
    rig.frame()
    assert [each.is_open for each in strangers] == [False, True, True]
    rig.run(1.3)
    assert not any(each.is_open for each in strangers)


async def test_a_flood_ends_its_session(rig, mock_clock):
    await rig.start()
    peer = rig.joined(player=1)
    for _ in range(2000):
        peer.report()
    for _ in range(100):
        rig.gateway.poll()
    assert rig.take(m.End) == [m.End(peer.join.key, "too many messages: the limit is 200 a second")]
    assert peer.take(Refused)[0].final


async def test_requests_keep_their_order_across_the_world_and_the_gateway(rig, mock_clock):
    await rig.start()
    peer = rig.joined(player=1)
    peer.request("command", 1, "observer.body")
    peer.request("query", 2, "asset", name="a.glb")
    peer.request("query", 3, "policy")
    assert [each.id for each in rig.take(m.Request)] == [1] and not peer.take(Reply)
    rig.gateway.handle(m.Answer(peer.join.client, 1, codec.encode(Reply(1, 0))))
    assert [each.id for each in rig.take(m.Request)] == [3]
    assert [each.result for each in peer.take(Reply)] == [None, {"size": 5, "data": b"model"}]


async def test_the_world_gets_only_a_few_of_a_clients_requests_and_none_while_it_is_backed_up(
    rig, mock_clock
):
    await rig.start()
    peer = rig.joined(player=1)
    for number in range(12):
        peer.request("query", number, "policy")
    assert len(rig.take(m.Request)) == UNDER_WAY
    rig.transport.congested.add(peer.connection)
    rig.gateway.handle(m.Answer(peer.join.client, 0, codec.encode(Reply(0, 0))))
    assert not rig.take(m.Request)
    rig.transport.congested.clear()
    rig.frame()
    assert len(rig.take(m.Request)) == 1


async def test_the_public_status_keeps_back_what_is_for_admins(rig, mock_clock):
    await rig.start()
    (peer := rig.joined()).request("query", 1, "status")
    rig.frame()
    (reply,) = peer.take(Reply)
    assert "half_open" in reply.result and not {"save", "processes"} & reply.result.keys()


async def test_clients_wait_out_a_restart_of_the_world_and_get_none_of_the_old_one(rig, mock_clock):
    await rig.start(cars=[(1, 30)], silence_seconds=2)
    peer = rig.joined(player=1)
    rig.gateway.link_lost()
    assert peer.take(Rejoin)
    peer.hello()
    for _ in range(20):
        rig.clock.jump(0.3)
        rig.gateway.poll()
    assert len([each for each in peer.take(Event) if each.name == "queued"]) >= 4
    rig.upstream.clear()
    await rig.link(cars=[(2, 40)])
    (join,) = rig.take(m.Join)
    rig.gateway.handle(m.Admitted(join.client, "", 1, True, (0, 0, 0)))
    rig.frame()
    assert peer.ids() == [102] and peer.replica.welcome.resumed and join.key == peer.join.key


async def test_a_gateway_that_is_behind_sends_one_snapshot_with_every_change(rig, mock_clock):
    await rig.start()
    (peer := rig.joined()).take()
    for slot in range(4):
        rig.gateway.handle(Frame(50 + slot, tracks=rig.tracks([(slot, 10)])))
    rig.gateway.serve()
    assert [each.tick for each in peer.take(Header)] == [53]
    rig.run(0.2, peer)
    assert peer.ids() == [100, 101, 102, 103]


async def test_a_guest_cannot_have_an_invites_name(rig, mock_clock):
    await rig.start()
    _, secret = rig.keyring.issue("player", "Ada")
    holder, guest = rig.joined(token=secret, name="Other"), rig.joined(name="\u0410da")
    assert (holder.join.name, holder.join.name_is_reserved, guest.join.name_is_reserved) == (
        "Ada",
        False,
        True,
    )


async def test_a_command_of_the_gateways_own_is_performed_once(rig, mock_clock):
    await rig.start()
    admin, replies = rig.joined(token=rig.keyring.owner_token), []
    for count in 1, 2:
        admin.request("command", 1, "server.invite")
        rig.gateway.poll()
        await rig.settle(lambda count=count: replies.extend(admin.take(Reply)) or len(replies) == count)
    assert replies[0] == replies[1] and len(rig.keyring.tokens) == 2


async def test_a_client_that_keeps_reporting_is_asked_for_one_hello_and_told_its_place(rig, mock_clock):
    await rig.start()
    peer = rig.joined(player=1)
    rig.gateway.link_lost()
    for _ in range(15):
        peer.report()
    rig.gateway.poll()
    assert len(peer.take(Rejoin)) == 1
    peer.hello()
    for _ in range(30):
        peer.report()
        rig.clock.jump(0.1)
        rig.gateway.poll()
    assert len([each for each in peer.take(Event) if each.name == "queued"]) >= 2


async def test_hellos_do_not_pile_up_while_the_world_is_away_and_an_admin_still_gets_in(rig, mock_clock):
    await rig.start(clients=2, half_open=3)
    rig.gateway.link_lost()
    for token in [None] * 9 + [rig.keyring.owner_token]:
        rig.connect().hello(token=token)
        rig.gateway.poll()
    await rig.link()
    assert [each.role for each in rig.take(m.Join)] == ["player"] * 5 + ["admin"]


async def test_a_strangers_goodbyes_hardly_reach_the_world(rig, mock_clock):
    await rig.start()
    peer = rig.connect()
    for _ in range(200):
        peer.send("goodbye", session=peer.session)
        rig.gateway.poll()
    assert len(rig.take(m.End)) == 10 and peer.take(Refused)[0].final


async def test_the_deepest_payload_that_can_be_read_is_passed_on_or_refused(rig, mock_clock):
    await rig.start()
    peer = rig.joined(player=1)
    peer.request("command", 1, "player.ring", policy=None)
    peer.connection.inbox.append(peer.connection.inbox.pop()[:-1] + b"\x91" * 1000 + b"\0")
    assert len(rig.take(m.Request) + peer.take(Reply)) == 1


@pytest.mark.parametrize("name", ["server.kick", "server.ban", "server.revoke"])
async def test_a_removal_takes_effect_though_the_world_never_confirms_it(rig, mock_clock, name):
    await rig.start()
    token, secret = rig.keyring.issue("admin", "Mal")
    admin, known = rig.joined(token=rig.keyring.owner_token), rig.joined(player=1, token=secret)
    admin.request("command", 1, name, **({"id": token.id} if name == "server.revoke" else {"who": "Mal"}))
    rig.gateway.poll()
    await rig.settle(lambda: any(isinstance(each, m.Ask) for each in rig.upstream))
    (asked,) = rig.take(m.Ask)
    (joining := rig.connect()).hello(token=secret)
    rig.gateway.poll()
    session = {"key": known.join.key, "player": 1, "name": "Mal", "address": "", "token": token.id}
    rig.gateway.handle(m.Told(asked.number, [session]))
    await rig.settle(lambda: admin.take(Reply))
    assert known.take(Refused)[0].final and not known.connection.is_open
    assert joining.connection.is_open == (name == "server.kick")


async def test_a_client_that_hangs_up_starts_its_grace_period(rig, mock_clock):
    await rig.start()
    (peer := rig.joined(player=1)).connection.hang_up()
    assert rig.take(m.Detach) == [m.Detach(peer.join.client)]
