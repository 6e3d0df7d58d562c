"""The transport against libzmq, and against peers that break its rules."""

import errno
import itertools
import math
import random
import socket
import threading
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import trio
import zmq
from attrs import evolve
from nacl.bindings import crypto_box_keypair

from lanelife.clients.library import Invite
from lanelife.server.transports import tcp
from lanelife.server.transports.fast_path import MOST_REPORTS, FastPath
from lanelife.server.transports.zeromq import MAX_PARTS, zeromq_transport
from lanelife.server.transports.zmtp import COMMAND, READY, frame, greeting
from support.serving import PATIENCE, open_dealer
from support.wire import WireClient

LIMIT = 100_000
FAST = b"use the fast path"


class Echo:
    """Runs a transport in a thread, sends every message back, and notes the rest."""

    def __init__(self, encrypted):
        public, secret = crypto_box_keypair() if encrypted else (None, None)
        server = socket.create_server(("127.0.0.1", 0))
        self.invite, self.notes = Invite("127.0.0.1", server.getsockname()[1], public), []
        self.transport, self.stop, self.copies = zeromq_transport(server, secret), threading.Event(), 1
        self.path, self.fast, self.reports = FastPath(2, LIMIT // 2), None, []
        self.path.warm_up()

    async def run(self):
        while not self.stop.is_set():
            self.transport.poll(self, trio.current_time() + 1)
            await trio.sleep(0.001)
        self.transport.close()

    def opened(self, connection):
        connection.message_bytes, connection.turn = LIMIT, 4

    def received(self, connection, data):
        if data == FAST:
            connection.use_fast_path(self.path, 1)
            self.fast = connection
        if connection is not self.fast:
            for _ in range(self.copies):
                connection.send(data)
            return
        rows, starts, ends = np.array([[1], [0], [len(data)]], np.intp)
        for _ in range(self.copies):
            if self.path.send(rows, np.frombuffer(bytearray(data), "u1"), starts, ends):
                connection.send(data)

    def reported(self, rows, counts, newest):
        for count in counts.tolist():
            self.reports.append(count)
            self.received(self.fast, b"%d:" % count + newest.tobytes())

    def skipped(self, connection, size, reason):
        connection.send(reason.encode())

    def closed(self, connection):
        self.notes.append("closed")

    def wait_for_a_close(self):
        deadline = time.monotonic() + PATIENCE
        while not self.notes:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        self.notes.clear()


@pytest.fixture(params=[False, True], ids=["plain", "curve"])
def echo(request):
    echo = Echo(request.param)
    thread = threading.Thread(target=trio.run, args=[echo.run])
    thread.start()
    yield echo
    assert thread.is_alive()
    echo.stop.set()
    thread.join()


def dealer(echo):
    client = open_dealer(echo.invite)
    client.rcvtimeo = PATIENCE * 1000
    return client


def test_messages_of_every_size_come_back_whole_and_in_order(echo):
    chooser = random.Random(1)
    sizes = [0, 1, 222, 223, 254, 255, 256, LIMIT, *(chooser.randrange(3000) for _ in range(300))]
    messages = list(map(chooser.randbytes, sizes))
    with dealer(echo) as client:
        for message in messages:
            client.send(message)
        assert [client.recv() for _ in messages] == messages


def test_a_large_message_and_one_of_several_frames_are_refused_and_the_next_gets_through(echo):
    with dealer(echo) as client:
        client.send(bytes(LIMIT + 1))
        client.send_multipart([b"a", b"", b"c"])
        client.send(b"next")
        answers = [client.recv() for _ in range(3)]
    assert answers == [
        b"the message has 100,001 bytes, and the limit is 100,000",
        b"a message is one frame",
        b"next",
    ]


def test_a_message_with_no_end_breaks_the_connection_within_a_few_frames(echo):
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(b"".join(wire.frame(b"", more=True) for _ in range(MAX_PARTS + 1)))
        echo.wait_for_a_close()


def test_a_frame_that_claims_a_huge_size_breaks_the_connection(echo):
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(b"\2" + (1 << 40).to_bytes(8))
        echo.wait_for_a_close()


def test_frames_may_come_a_byte_at_a_time(echo):
    with WireClient(echo.invite) as wire:
        wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in wire.frame(b"\0\1x") + wire.frame(bytes(260)):
            wire.socket.sendall(bytes([byte]))
            time.sleep(0.0005)
        assert len(wire.read_frame()) + 257 == len(wire.read_frame())


def test_heartbeats_are_answered(echo):
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(wire.command(b"\4PING\0\0mine"))
        assert wire.opened(wire.read_frame()) == b"\4PONGmine"
    echo.wait_for_a_close()
    with zmq.Context.instance().socket(zmq.DEALER) as client:
        client.heartbeat_ivl, client.linger = 20, 0
        client.heartbeat_timeout = client.rcvtimeo = PATIENCE * 1000
        if echo.invite.key:
            client.curve_publickey, client.curve_secretkey = zmq.curve_keypair()
            client.curve_serverkey = echo.invite.key
        client.connect(f"tcp://{echo.invite.address}")
        time.sleep(0.2)
        client.send(b"still here")
        assert client.recv() == b"still here" and not echo.notes


def test_a_peer_with_the_wrong_mechanism_or_key_or_protocol_is_cut(echo):
    other_key = crypto_box_keypair()[0]
    for key in {None, other_key} - {echo.invite.key}:
        with suppress(ConnectionError), WireClient(evolve(echo.invite, key=key)):
            pytest.fail("the handshake succeeded")
        echo.wait_for_a_close()
    mechanism, chooser = b"CURVE" if echo.invite.key else b"NULL", random.Random(2)
    for data in (
        b"GET / HTTP/1.1\r\n",
        *(greeting(mechanism) + b"\4\xc8" + chooser.randbytes(200) for _ in range(5)),
    ):
        with socket.create_connection(("127.0.0.1", echo.invite.port)) as stream:
            stream.sendall(data)
            echo.wait_for_a_close()


@pytest.mark.parametrize("echo", [True], indirect=True)
@pytest.mark.parametrize(
    "spoil", [lambda frame: frame * 2, lambda frame: frame[:-1] + bytes([frame[-1] ^ 1])]
)
def test_an_encrypted_frame_cannot_be_repeated_or_changed(echo, spoil):
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(spoil(wire.frame(b"pay")))
        echo.wait_for_a_close()


def test_a_burst_of_large_replies_reaches_a_peer_that_reads_it_late(echo):
    echo.copies = 300
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(wire.frame(bytes(LIMIT)))
        time.sleep(0.2)
        assert all(len(wire.read_frame()) >= LIMIT for _ in range(300)) and not echo.notes


def test_nothing_is_lost_while_the_system_is_short_of_buffers(echo, monkeypatch):
    send, failures = socket.socket.send, itertools.cycle([True, False])

    def sometimes(self, data):
        if self.family == socket.AF_INET and next(failures):
            raise OSError(errno.ENOBUFS, "no buffer space")
        return send(self, data)

    monkeypatch.setattr(socket.socket, "send", sometimes)
    with dealer(echo) as client:
        for number in range(5):
            client.send(bytes([number]))
            assert client.recv() == bytes([number])


@pytest.mark.parametrize(("limit", "value"), [("BACKLOG_SECONDS", 0), ("MAX_BACKLOG_BYTES", 2 << 20)])
def test_a_peer_that_never_reads_is_cut(echo, monkeypatch, limit, value):
    monkeypatch.setattr(tcp, limit, value)
    echo.copies = 300
    with WireClient(echo.invite) as wire:
        wire.socket.sendall(wire.frame(bytes(LIMIT)))
        echo.wait_for_a_close()
    assert not echo.transport.congested


def test_more_connections_than_one_selector_takes_are_all_served(echo, monkeypatch):
    monkeypatch.setattr(tcp, "SOCKETS_PER_SELECTOR", 2)
    clients = [dealer(echo) for _ in range(7)]
    for number, client in enumerate(clients):
        client.send(bytes([number]))
    assert [client.recv()[0] for client in clients] == list(range(7))
    for client in clients:
        client.close()


def report(number):
    return b"\2" + number.to_bytes(79)


def test_the_fast_path_keeps_reports_and_other_messages_whole_and_in_order(echo):
    chooser = random.Random(3)
    sizes = [1, 80, 222, 223, 255, 256, 2000, LIMIT]
    sent = [report(n) if chooser.random() < 0.8 else b"\0" * chooser.choice(sizes) for n in range(600)]
    with dealer(echo) as client:
        client.send(FAST)
        assert client.recv() == FAST
        for message in sent:
            client.send(message)
            time.sleep(0.002 * (chooser.random() < 0.2))
        at = 0
        while at < len(sent):
            count, newest = 1, client.recv()
            if newest[0] > 2:  # several reports, of which only the newest is handed on
                count, newest = int(newest.partition(b":")[0]), newest.partition(b":")[2]
            assert newest == sent[at + count - 1] and all(each[0] == 2 for each in sent[at : at + count - 1])
            at += count
        for number in range(31):  # a busy machine may have run all those together
            client.send(report(number))
            assert client.recv().endswith(report(number))
    assert sum(echo.reports) > 30 and max(echo.reports) <= MOST_REPORTS


def fast_wire(echo):
    wire = WireClient(echo.invite)
    wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    wire.socket.sendall(wire.frame(FAST))
    wire.read_frame()
    return wire


def test_a_reports_bytes_within_a_frame_or_a_longer_message_are_no_report(echo):
    with fast_wire(echo) as wire:
        inner = wire.frame(report(1))
        outer = wire.frame(inner)[: -len(inner)] if not echo.invite.key else b""
        for piece in [outer, inner] * bool(outer) + [wire.frame(b"x", more=True), wire.frame(report(2))]:
            wire.socket.sendall(piece)
            time.sleep(0.02)
        for _ in range(1 + bool(outer)):
            wire.read_frame()
        assert not echo.reports
        wire.socket.sendall(wire.frame(report(3)))
        wire.read_frame()
        assert echo.reports == [1]


@pytest.mark.parametrize("echo", [True], indirect=True)
@pytest.mark.parametrize("spoilt", [None, 3, 12, 20, 34, 35, -1])
def test_an_encrypted_report_cannot_be_repeated_or_changed(echo, spoilt):
    with fast_wire(echo) as wire:
        first, second = wire.frame(report(1)), bytearray(wire.frame(report(2)))
        if spoilt:
            second[spoilt] ^= 1
        wire.socket.sendall(first + (second if spoilt else first))
        echo.wait_for_a_close()
    assert echo.reports == [1] and not echo.path.connections


def test_the_fast_path_leaves_no_hole_for_a_peer_that_reads_late(echo):
    with dealer(echo) as client:
        client.send(FAST)
        client.recv()
        echo.copies, message = 3000, random.Random(4).randbytes(10_001)
        client.send(message)
        time.sleep(0.2)
        assert all(client.recv() == message for _ in range(3000)) and not echo.notes


async def test_rows_that_a_poll_has_no_time_for_come_first_in_the_next(monkeypatch):
    monkeypatch.setattr(tcp, "FAST_BATCH", 1)
    server, path, connections, served = socket.create_server(("127.0.0.1", 0)), FastPath(3, 100), [], []
    transport = zeromq_transport(server, None)
    listener = SimpleNamespace(
        opened=connections.append,
        received=lambda *_: None,
        reported=lambda rows, *_: served.extend(rows.tolist()),
    )
    with ExitStack() as cleanup:
        cleanup.callback(transport.close)
        peers = [cleanup.enter_context(socket.create_connection(server.getsockname())) for _ in range(3)]
        while len(connections) < 3:
            transport.poll(listener, math.inf)
        for row, (connection, peer) in enumerate(zip(connections, peers, strict=True)):
            connection.message_bytes, connection.turn = 100, 4
            connection.use_fast_path(path, row)
            peer.sendall(greeting(b"NULL") + frame(COMMAND, READY))
        while not path.lines["may_read"].all():
            transport.poll(listener, math.inf)
        for peer in peers:
            peer.sendall(frame(0, report(1)) * MOST_REPORTS * 3)
        await trio.sleep(0.05)
        for _ in range(6):
            transport.poll(listener, -math.inf)
    assert sorted(served[:3]) == sorted(served[3:]) == [0, 1, 2]
