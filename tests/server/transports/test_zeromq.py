"""The transport against libzmq, and against peers that break its rules."""

import errno
import itertools
import random
import socket
import threading
import time
from contextlib import suppress

import pytest
import trio
import zmq
from attrs import evolve
from nacl.bindings import crypto_box_keypair

from lanelife.clients.library import Invite
from lanelife.server.transports import tcp
from lanelife.server.transports.zeromq import MAX_PARTS, zeromq_transport
from lanelife.server.transports.zmtp import greeting
from support.serving import open_dealer
from support.wire import WireClient

LIMIT = 100_000


class Echo:
    """Runs a transport in a thread, sends every message back, and notes the rest."""

    def __init__(self, encrypted):
        public, secret = crypto_box_keypair() if encrypted else (None, None)
        server = socket.create_server(("127.0.0.1", 0))
        self.invite, self.notes = Invite("127.0.0.1", server.getsockname()[1], public), []
        self.transport, self.stop, self.copies = zeromq_transport(server, secret), threading.Event(), 1

    async def run(self):
        while not self.stop.is_set():
            self.transport.poll(self, trio.current_time() + 1)
            await trio.sleep(0.001)
        self.transport.close()

    def opened(self, connection):
        connection.message_bytes, connection.turn = LIMIT, 4

    def received(self, connection, data):
        for _ in range(self.copies):
            connection.send(data)

    def skipped(self, connection, size, reason):
        connection.send(reason.encode())

    def closed(self, connection):
        self.notes.append("closed")

    def wait_for_a_close(self):
        deadline = time.monotonic() + 10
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
    client.rcvtimeo = 10_000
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
    with zmq.Context.instance().socket(zmq.DEALER) as client:
        client.heartbeat_ivl, client.heartbeat_timeout, client.linger, client.rcvtimeo = 20, 300, 0, 10_000
        if echo.invite.key:
            client.curve_publickey, client.curve_secretkey = zmq.curve_keypair()
            client.curve_serverkey = echo.invite.key
        client.connect(f"tcp://{echo.invite.address}")
        time.sleep(0.6)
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
