import random
from itertools import accumulate, pairwise
from types import SimpleNamespace

import pytest
from websockets.frames import Frame, Opcode

from lanelife.server.transports.websocket import WebSocket


def framed(message):
    return Frame(Opcode.BINARY, message).serialize(mask=True)


def received(reads):
    messages = []
    websocket = WebSocket(SimpleNamespace(turn=2, is_open=True, message_bytes=1024), print, is_json=True)
    listener = SimpleNamespace(received=lambda _, message: messages.append(message))
    for data in reads:
        while websocket.parse(data, listener):
            data = b""
    return messages


@pytest.mark.parametrize("seed", range(20))
def test_messages_arrive_whole_and_in_order_however_they_are_read(seed):
    dice = random.Random(seed)
    messages = [b"\0" + dice.randbytes(dice.choice([79, 79, 79, 3, 200])) for _ in range(50)]
    stream = b"".join(frames := list(map(framed, messages)))
    cuts = [end for end in accumulate(map(len, frames)) if dice.random() < 0.8]
    cuts += dice.sample(range(len(stream)), 10)
    assert received(stream[a:b] for a, b in pairwise(sorted([0, *cuts, len(stream)]))) == messages


@pytest.mark.parametrize("split", [2, 6, 7])
def test_bytes_that_look_like_a_report_inside_a_frame_are_not_one(split):
    report = framed(bytes(80))
    stream = bytearray(bytes([0x82, 0x80 | 100]) + bytes(4 + 100))
    stream[split : split + len(report)] = report
    reads = [stream[:split], report, stream[split + len(report) :]]
    assert received(map(bytes, reads)) == received([bytes(stream)])
