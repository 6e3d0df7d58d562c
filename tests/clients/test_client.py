"""The client on players' machines: their clocks, their resolvers and their caches."""

import hashlib
import socket
import threading
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from attrs import evolve

from lanelife.clients.library import Client, Event, Invite, InviteError, Link
from lanelife.clients.library.client import MAX_UNREAD_EVENTS
from lanelife.clients.library.clock import interpolated
from lanelife.clients.protocol import messages, records
from support.scripted_server import CATALOG, WELCOME, scripted_server, snapshot
from support.serving import until

STEP = 1 / 64  # of time.monotonic on Windows
NAME = "server.test"
V4, V6 = "127.0.0.1", "::1"


@pytest.mark.parametrize("drift", [0, 1e-4, -1e-4])
def test_a_coarse_clock_is_made_smooth_and_stays_comparable(drift):
    true = 1000.004
    clock = interpolated(lambda: true // STEP * STEP, STEP, lambda: true * (1 + drift) - 555)
    readings = []
    for frame in range(144 * 600):
        true = 1000.004 + frame / 144
        readings.append(clock())
        assert abs(readings[-1] - true) <= 2 * STEP
    frames = [later - earlier for earlier, later in pairwise(readings[144:])]
    assert (min(frames), max(frames)) == pytest.approx((1 / 144, 1 / 144), rel=0.02)


@pytest.fixture
def resolver(monkeypatch):
    """It answers for NAME with `hosts`, once `answers` is set, and knows no other name."""
    real, state = socket.getaddrinfo, SimpleNamespace(hosts=[], answers=threading.Event())

    def look_up(host, port, family=0, type=0, proto=0, flags=0):
        if not flags & socket.AI_NUMERICHOST and host in (NAME, NAME.encode()):
            state.answers.wait()
            if found := [each for numeric in state.hosts for each in real(numeric, port, family, type)]:
                return found
        return real(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    state.answers.set()
    yield state
    state.answers.set()


def need_ipv6():
    try:
        socket.create_server((V6, 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")


@pytest.mark.parametrize(("hosts", "listening"), [([V6], V6), ([V6, V4], V4), ([V4, V6], V6), ([V4], V4)])
def test_a_name_leads_to_whichever_of_its_addresses_has_the_server(resolver, hosts, listening):
    if V6 in hosts:
        need_ipv6()
    resolver.hosts = hosts
    with scripted_server(listening) as server, Client(evolve(server.invite, host=NAME)) as client:
        server.admit(client, snapshot())
        assert client.wait().name == "World"


def test_a_slow_resolver_holds_up_no_poll_and_a_name_may_come_later(resolver):
    resolver.answers.clear()
    with scripted_server() as server, Client(evolve(server.invite, host=NAME)) as client:
        pending = client.query("status")
        assert (client.poll(), client.link) == ([], Link.CONNECTING)
        resolver.answers.set()
        until(lambda: client._search.unknown_host)
        with pytest.raises(TimeoutError, match="no host has that name"):
            client.wait(timeout=0.3)
        resolver.hosts = [V4]
        server.admit(client)
        server.send(messages.Reply(server.expect(messages.Query, client.poll).id, 0, "fine"))
        assert client.wait(pending) == "fine"


def test_closing_ends_the_search_and_a_bad_name_is_refused(resolver):
    Client(Invite(NAME, 1)).close()
    until(lambda: all(thread.name != "address search" for thread in threading.enumerate()))
    with pytest.raises(InviteError, match="not a host name"):
        Client(Invite("my server", 1))


def test_wait_keeps_events_and_a_corrected_pose_is_not_reported_again():
    with scripted_server() as server, Client(server.invite) as client:
        client.move_body((1, 0, 1), 0, 0)
        server.admit(client, Event("body.corrected", 0, {"pos": [5, 0, 1], "heading": 0}), snapshot())
        client.wait()
        assert [event.name for event in client.poll()] == ["body.corrected"]
        until(lambda: server.read() or any(report["acknowledged"] for report in server.reports), client)
        assert not server.reports[-1]["has"] & records.Has.BODY
        for first in range(0, 1200, 400):  # in turns, so that the socket's queue holds them
            pending = client.query("status")
            number = server.expect(messages.Query, lambda: None).id
            server.send(*(Event("horn", first + tick) for tick in range(400)), messages.Reply(number, 0))
            client.wait(pending)
        assert client.missed_events == 1200 - MAX_UNREAD_EVENTS
        assert [event.tick for event in client.poll()] == list(range(client.missed_events, 1200))


@pytest.mark.parametrize("loss", ["release", "session"])
def test_the_pose_of_a_body_that_is_gone_is_not_reported_for_the_next(loss):
    with scripted_server() as server, Client(server.invite) as client:
        server.admit(client, snapshot())
        client.wait()
        client.move_body((1, 0, 1), 0, 0)
        if loss == "release":
            client.command("observer.release")
        else:
            server.send(messages.Rejoin())
            server.admit(client)
        server.send(snapshot(sequence=2))
        until(lambda: server.read() or any(report["acknowledged"] == 2 for report in server.reports), client)
        assert not server.reports[-1]["has"] & records.Has.BODY


def fetched(content, size=None):
    """The file and the events, for an asset that should hold b"model"."""
    name = f"{hashlib.sha256(b'model').hexdigest()}.glb"
    with scripted_server() as server, Client(server.invite) as client:
        server.admit(client)
        client.asset(name)
        number = server.expect(messages.Query, client.poll).id
        server.send(messages.Reply(number, 0, {"size": size or len(content), "data": content}))
        events = []
        until(lambda: events.extend(client.poll()) or events or client.asset(name))
        return client.asset(name), [event.data["reason"] for event in events]


def test_an_asset_that_cannot_be_kept_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("LANELIFE_CACHE", str(tmp_path))
    assert fetched(b"other") == (None, ["its content does not match its name"])
    assert fetched(b"m", 1 << 30) == (None, ["it has 1,073,741,824 bytes, and the limit is 268,435,456"])
    (tmp_path / "assets").touch()
    assert fetched(b"model")[1][0].startswith(f"cannot write to {tmp_path / 'assets'}")


def test_an_asset_that_another_viewer_has_open_is_used(tmp_path, monkeypatch):
    def replace_on_windows(draft, target):
        target.write_bytes(b"model")
        raise PermissionError(13, "Access is denied")

    monkeypatch.setenv("LANELIFE_CACHE", str(tmp_path))
    monkeypatch.setattr(Path, "replace", replace_on_windows)
    file, problems = fetched(b"model")
    assert (list(file.parent.iterdir()), problems) == ([file], [])


def test_a_place_in_the_queue_is_no_timeout():
    with scripted_server() as server, Client(server.invite) as client:
        server.expect(messages.Hello, client.poll)
        server.send(Event("queued", 0, {"place": 400}))
        until(client.poll)
        (later := threading.Timer(0.3, server.send, [WELCOME, CATALOG, snapshot()])).start()
        assert client.wait(timeout=0.1) == WELCOME
        later.join()
