"""A gateway with no sockets and no world: frames are made by hand, and time is trio's mock clock."""

import secrets
from pathlib import Path

import msgpack
import numpy as np
import pytest
import trio
from attrs import evolve

from lanelife.clients.library import Invite, Replica
from lanelife.clients.protocol import codec, messages, records
from lanelife.kernel.views import MARK, STRIP
from lanelife.server.access.keyring import Keyring
from lanelife.server.background import starter
from lanelife.server.gateway.gateway import Gateway
from lanelife.server.gateway.moderation import Access
from lanelife.server.hosting.config import Config, Limits
from lanelife.server.link import frames
from lanelife.server.link.messages import Admitted, Join
from lanelife.server.monitoring.usage import ProcessTree
from support.transport import MemoryTransport

WELCOME = messages.Welcome(1, "id", "Flat", "spectator", None, False, 0, 20, 20, (0, 0, 0), 0, (0, 0, 0, 0))
CATALOG = messages.Catalog(
    (messages.ClassInfo("car", "drive", 50, 400, 500),), (messages.TypeInfo("van", 0, "car", 5, 2, 2),)
)


def tracks(cars=(), removed=()):
    """Standing cars as (slot, x), whose id is 100 more than their slot."""
    slots, xs = np.array([slot for slot, _ in cars], np.int32), [x for _, x in cars]
    arrivals, updates = np.zeros(len(slots), frames.ARRIVAL), np.zeros(len(slots), frames.UPDATE)
    arrivals["slot"], arrivals["id"] = slots, slots + 100
    updates["handle"], updates["x"] = True, np.divide(xs, records.PLACE_UNIT)
    return frames.Tracks(16, np.array(removed, np.int32), arrivals, slots, updates)


class Peer:
    """A client's end of a connection."""

    def __init__(self, connection):
        self.connection, self.replica, self.session = connection, Replica(), secrets.token_bytes(16)

    def send(self, kind, **fields):
        self.connection.inbox.append(b"\0" + msgpack.packb({"type": kind, **fields}))

    def hello(self, **fields):
        self.send("hello", version=1, session=self.session, **fields)

    def request(self, kind, number, name, /, **payload):
        self.send(kind, session=self.session, id=number, name=name, payload=payload)

    def report(self, x=0.0):
        self.connection.inbox.append(
            records.REPORT_STRUCT.pack(2, 1, 0, self.replica.sequence, x, *[0.0] * 8)
        )

    def take(self, kind=object):
        """The messages of that kind among those that have come."""
        found = [self.replica.feed(data, 0) for data in self.connection.outbox]
        self.connection.outbox.clear()
        return [each for each in found if isinstance(each, kind)]

    def ids(self):
        self.take()
        return sorted(self.replica.agents_at(self.replica.tick)["id"].tolist())


class Rig:
    """Stands in for the world process."""

    tracks = staticmethod(tracks)

    def __init__(self, folder: Path, nursery, clock):
        self.keyring, self.transport, self.clock = Keyring(folder), MemoryTransport(), clock
        self.upstream, self.tick, self._nursery = [], 0, nursery

    async def start(self, cars=(), **limits):
        config = Config(limits=evolve(Limits(), **limits))
        access = Access(self.keyring, Invite("example.org"), lambda: None)
        self.gateway = Gateway(config, [self.transport], access, starter(self._nursery), ProcessTree())
        await self.link(cars)

    async def link(self, cars=()):
        self.gateway.link_opened(self.upstream.append)
        strips = np.array([(7, 0, 0, 2, 3, 10, 0, 0, 0, False, False)], STRIP)
        lanes = frames.Lanes(
            strips, np.array([[0, 0, 0], [round(50 / frames.LANE_STEP), 0, 0]]), np.zeros(0, MARK)
        )
        self.gateway.handle(frames.MapUpdate(lanes, None, []))
        description = frames.Description(codec.encode(WELCOME), codec.encode(CATALOG), {"car": 400.0})
        self.frame(
            tracks(cars), description=description, assets={"a.glb": b"model"}, status={"save": "secret"}
        )
        await self.settle(lambda: self.gateway.is_ready)

    async def settle(self, condition):
        """Lets the gateway's tasks and threads run. No time passes."""
        while not condition():
            await trio.lowlevel.checkpoint()

    def frame(self, changes=None, **fields):
        """A twentieth of a second: a poll, and a frame."""
        self.clock.jump(0.05)
        self.tick += 1
        self.gateway.poll()
        self.gateway.handle(frames.Frame(self.tick, tracks=changes or tracks(), **fields))
        self.gateway.serve()

    def run(self, seconds, *reporting):
        for _ in range(round(seconds * 20)):
            for peer in reporting:
                peer.take()
                peer.report()
            self.frame()

    def take(self, kind):
        """The messages of that kind that the gateway has sent the world since the last call."""
        self.gateway.poll()
        found, self.upstream[:] = [each for each in self.upstream if isinstance(each, kind)], []
        return found

    def connect(self, address="127.0.0.1"):
        return Peer(self.transport.connect(address))

    def joined(self, player=None, **hello):
        (peer := self.connect()).hello(**hello)
        (peer.join,) = self.take(Join)
        self.gateway.handle(Admitted(peer.join.client, peer.join.name, player, False, None))
        self.frame()
        return peer


@pytest.fixture
def rig(tmp_path, nursery, mock_clock):
    return Rig(tmp_path, nursery, mock_clock)
