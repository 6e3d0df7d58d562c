"""The libraries against a socket that sends just what a test tells it to."""

import json
import queue
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.sync.server import serve

from lanelife.clients.library import Invite
from lanelife.clients.library.identity import secret_for
from lanelife.clients.protocol import records
from support.serving import PATIENCE
from support.vectors import WELCOME, snapshot


class Peer:
    def __init__(self, websocket):
        self.websocket = websocket

    def send(self, kind, /, **fields):
        self.websocket.send(json.dumps({"type": kind, **fields}))

    def expect(self, kind):
        """The next map of a type. It skips the others."""
        while isinstance(data := self.websocket.recv(PATIENCE), bytes) or json.loads(data)["type"] != kind:
            pass
        return json.loads(data)

    def report(self, condition):
        for _ in range(PATIENCE * 20):
            data = self.websocket.recv(PATIENCE)
            if isinstance(data, bytes) and condition(report := np.frombuffer(data, records.REPORT)[0]):
                return report
        raise AssertionError("no such report came")

    def admit(self, **changes):
        hello = self.expect("hello")
        self.send("welcome", **WELCOME | changes)
        return hello


@contextmanager
def listening():
    """A link, and a function that waits for the next connection."""
    peers, finished = queue.Queue(), threading.Event()

    def handle(websocket):
        peers.put(Peer(websocket))
        finished.wait()

    with serve(handle, "127.0.0.1", 0, subprotocols=["lanelife.v1.json"], close_timeout=0.2) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.socket.getsockname()[1]}/", lambda: peers.get(timeout=PATIENCE)
        finally:
            finished.set()


@pytest.fixture
def accept(puppet):
    with listening() as (link, accept):
        puppet.do("join", link=f"{link}#token=T", options={"name": "Ada"})
        yield accept
        puppet.do("close")


def test_reports_acknowledge_and_carry_the_poses_until_a_correction(puppet, accept):
    (peer := accept()).admit()
    peer.websocket.send(snapshot(5, 41, reset=True))
    assert peer.report(lambda report: report["acknowledged"] == 41)["has"] == 0
    puppet.do("move", pos=[1.5, 2, 3])
    puppet.do("move_body", pos=[4, 5, 6], heading=0.25, speed=-7)
    report = peer.report(lambda report: report["has"] & records.Has.BODY)
    assert report["has"] == 7 and report.tolist()[4:] == (1.5, 2, 3, 0, 4, 5, 6, 0.25, -7)
    assert peer.report(lambda report: True)[["has", "clock"]].tolist() == (3, 0)
    peer.send("event", name="body.corrected", tick=5, data={"pos": [0, 0, 0], "heading": 0})
    peer.report(lambda report: report["has"] == records.Has.CAMERA)
    puppet.do("move_body", pos=[4, 5, 6], heading=0, speed=0)
    peer.report(lambda report: report["has"] & records.Has.BODY)
    puppet.do("forget_body")
    peer.report(lambda report: report["has"] == records.Has.CAMERA)


@pytest.mark.parametrize("resumed", [True, False])
def test_a_command_is_sent_again_only_to_the_same_session(puppet, accept, resumed):
    hello = (peer := accept()).admit()
    numbers = [puppet.do(kind, name="ask", payload={}) for kind in ("command", "query")]
    sent = [peer.expect(kind) for kind in ("command", "query")]
    peer.websocket.close()
    assert "no answer from 127.0.0.1" in puppet.state(lambda state: state.link == "reconnecting").problem
    peer = accept()
    assert peer.admit(resumed=resumed) == hello and hello["token"] == "T"
    for request in sent[not resumed :]:
        assert peer.expect(request["type"]) == request
        peer.send("reply", id=request["id"], tick=0, result=1, refusal=None)
    lost = {"refusal": "the session was lost: the command may or may not have been applied"}
    assert list(map(puppet.outcome, numbers)) == [{"result": 1} if resumed else lost, {"result": 1}]


def test_a_rejoin_is_answered_and_the_queue_is_told(puppet, accept):
    hello = (peer := accept()).admit()
    peer.send("rejoin")
    assert peer.expect("hello") == hello
    peer.send("event", name="queued", tick=0, data={"place": 3})
    assert puppet.state(lambda state: state.queued == 3).link == "reconnecting"
    peer.send("welcome", **WELCOME)
    assert puppet.state(lambda state: state.link == "connected").queued is None
    puppet.do("close")
    assert peer.expect("goodbye")["session"] == hello["session"]


def test_only_so_many_requests_are_in_flight(puppet, accept):
    (peer := accept()).admit()
    for count in range(201):
        puppet.do("query", name=str(count), payload={})
    sent = [peer.expect("query") for _ in range(200)]
    puppet.do("hide", hide=["last"])
    while not isinstance(data := peer.websocket.recv(PATIENCE), str):
        pass
    assert json.loads(data)["hide"] == ["last"]
    peer.send("reply", id=sent[0]["id"], tick=0, result=None, refusal=None)
    assert [each["name"] for each in (*sent, peer.expect("query"))] == list(map(str, range(201)))


def test_a_secret_is_never_sent_as_it_is(puppet):
    secret, session = "a secret of some length", "ab" * 16
    with listening() as (link, accept):
        puppet.do("join", link=link, options={"secret": secret, "session": session})
        hello, server = accept().admit(), Invite.parse(link.removeprefix("http://"))
        assert hello["secret"] == secret_for(secret, server).hex() and hello["session"] == session
        puppet.do("close")
