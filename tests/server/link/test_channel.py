import socket
import weakref

import numpy as np
import trio

from lanelife.clients.protocol import records
from lanelife.kernel.documents.files import collector_paused
from lanelife.kernel.views import STRIP
from lanelife.server.link import codec
from lanelife.server.link.channel import Acceptor, connect
from lanelife.server.link.frames import Lanes, MapUpdate
from lanelife.server.link.messages import Told
from support.serving import PATIENCE


def test_a_messages_arrays_are_freed_with_it_and_wait_for_no_collection():
    with collector_paused():
        points = np.ones((9, 3), np.int32)
        plain, *arrays = codec.encode(Lanes(np.zeros(0, STRIP), points, np.zeros(0, STRIP)))
        received = np.frombuffer(b"".join(arrays), np.uint8)
        assert codec.decode(plain[codec.SIZES.size :], received.data).points.sum() == 27
        watched = weakref.ref(points), weakref.ref(received)
        del points, arrays, received
        assert [each() for each in watched] == [None, None]


async def test_messages_cross_whole_and_in_order_and_only_with_the_secret():
    acceptor, accepted, random = Acceptor(), [], np.random.default_rng(1)
    strips = np.frombuffer(random.bytes(STRIP.itemsize * 7), STRIP)
    sent = [
        MapUpdate(
            Lanes(strips, random.random((400_000, 3))[::2], np.zeros(0, records.TRACK)), None, [(3, None)]
        ),
        *(Told(number, {"file": "caf\udce9", 5: np.float32(number)}) for number in range(2000)),
    ]
    with trio.fail_after(PATIENCE):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(acceptor.serve, accepted.append)
            with socket.create_connection(("127.0.0.1", acceptor.port)) as stranger:
                stranger.sendall(bytes(len(acceptor.secret)))
                assert await trio.to_thread.run_sync(stranger.recv, 1) == b""
            ours, received = connect(acceptor.port, acceptor.secret), []
            for message in sent:
                ours.send(message)
            while not accepted or accepted[0].is_open:
                ours.flush()
                if not ours.backlog:
                    ours.close()
                await trio.sleep(0.001)
                received += accepted[0].receive() if accepted else ()
            nursery.cancel_scope.cancel()
    lanes = received[0].lanes
    assert len(accepted) == 1 and received[1:] == sent[1:] and received[0].scenery == [[3, None]]
    assert lanes.strips.dtype == STRIP and lanes.strips.tobytes() == strips.tobytes()
    assert (lanes.points == sent[0].lanes.points).all() and lanes.marks.dtype == records.TRACK
