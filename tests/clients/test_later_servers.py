"""A client against a server that is newer than it is."""

import msgpack
import numpy as np
import pytest

from lanelife.clients.library import Client, Link, Replica
from lanelife.clients.meshes.agents.proxies import shape_of
from lanelife.clients.protocol import codec, messages, records
from lanelife.clients.protocol.chunks import MARK, STATION, Line, MarkKind, ShapeKind
from support.chunks import chunk, strip
from support.scripted_server import CATALOG, WELCOME, scripted_server, snapshot

SAMPLES = (
    WELCOME,
    CATALOG,
    messages.Roster(((1, "Ada"),), (2,)),
    chunk([strip([(0, 0, 0), (9, 0, 0)])]),
    messages.DropChunks(((0, 1),)),
    messages.Reply(1, 2, [3]),
    messages.Event("horn", 3),
    messages.Refused("no"),
    messages.Rejoin(),
)
LATER = {"later": {1: [msgpack.ExtType(5, b"x")]}}


def fields_of(message):
    return msgpack.unpackb(codec.encode(message)[1:])


def test_unknown_keys_are_ignored_in_every_message_and_inside_a_catalog():
    assert set(map(type, SAMPLES)) == set(codec.FROM_SERVER.values())
    for message in SAMPLES:
        fields = fields_of(message) | LATER
        for table in fields.keys() & {"classes", "types"}:
            fields[table] = [row | LATER for row in fields[table]]
        assert fields_of(Replica().feed(b"\0" + msgpack.packb(fields), 0)) == fields_of(message)


@pytest.mark.parametrize("more", [{"later": 1}, {"view": {"later": 1}}, {"type": "later"}])
def test_a_server_still_refuses_what_it_does_not_know(more):
    data = b"\0" + msgpack.packb(fields_of(messages.Hello(1, bytes(16))) | more)
    with pytest.raises(records.ProtocolError, match=r"unknown keys 'later'|is one of hello"):
        codec.decode(data, codec.FROM_CLIENT)


def test_a_client_plays_on_through_unknown_messages_roles_and_look_bits():
    look = 128 | records.State.WAIT << records.STATE_SHIFT | records.Show.BRAKING
    with scripted_server() as server, Client(server.invite) as client:
        server.admit(client, fields_of(WELCOME) | {"role": "referee"}, b"\x09later", b"", {"type": "weather"})
        server.send(snapshot({"id": 5, "x": 3, "look": look}) + bytes(4) + b"a later section")
        client.wait()
        [agent] = client.agents()
        assert (client.link, client.replica.welcome.role) == (Link.CONNECTED, "referee")
        assert (agent["x"], agent["state"], agent["show"]) == (3, records.State.WAIT, records.Show.BRAKING)


def test_unknown_kinds_in_a_chunk_are_left_out():
    line, square = [(0, 0, 0), (9, 0, 0)], [(0, 0), (5, 0), (5, 5)]
    marks, stations = np.zeros(2, MARK), np.zeros(1, STATION)
    marks["kind"], stations["kind"] = (99, MarkKind.STOP), 3
    strips = [strip(line, kind=4), strip(line, left_line=4, right_line=Line.KERB)]
    later = chunk(strips, [(square, 99, 9), (square, ShapeKind.GREEN, 0)], marks=marks, stations=stations)
    known = Replica().feed(codec.encode(later), 0)
    assert known.strips[["key", "first", "left_line", "right_line"]].tolist() == [
        (2, 2, Line.NONE, Line.KERB)
    ]
    assert (known.marks["kind"].tolist(), known.shapes["kind"].tolist()) == (
        [MarkKind.STOP],
        [ShapeKind.GREEN],
    )
    assert not len(known.stations)


def test_an_unknown_motion_is_drawn_by_its_size():
    assert (
        shape_of(messages.TypeInfo("later", 0, "later", 5, 2, 1.5, {"vehicle": {"kind": 7}}), "hover")
        == "sedan"
    )
