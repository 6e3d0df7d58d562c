"""What a relay keeps of a feed, and what it refuses."""

import numpy as np
import pytest
from attrs import evolve

from lanelife.server.link import codec
from lanelife.server.link.frames import ARRIVAL, UPDATE, Description, Frame, Tracks
from lanelife.server.link.messages import Ended
from lanelife.server.relay.mirror import BadFeed, Mirror

FIRST = Frame(0, description=Description(b"", b"", {"car": 100.0}))


def tracks(arrived=(), removed=(), moved=(), x=0, layer=0, slots=64):
    arrivals, updated = np.zeros(len(arrived), ARRIVAL), np.array([*arrived, *moved], np.int32)
    arrivals["slot"], arrivals["layer"] = arrived, layer
    updates = np.zeros(len(updated), UPDATE)
    updates["x"] = x
    return Tracks(slots, np.array(removed, np.int32), arrivals, updated, updates)


@pytest.mark.parametrize("seed", range(5))
def test_the_whole_frame_is_the_sum_of_a_feed_that_came_in_any_pieces(seed):
    chooser, present, sent = np.random.default_rng(seed), {}, [FIRST]
    for tick in range(1, 40):
        removed = [slot for slot in present if chooser.random() < 0.2]
        moved = [slot for slot in present if slot not in removed and chooser.random() < 0.5]
        arrived = [slot for slot in range(64) if slot not in moved and chooser.random() < 0.1]
        sent.append(Frame(tick, tracks=tracks(arrived, removed, moved, x=tick)))
        present = {slot: x for slot, x in present.items() if slot not in removed}
        present |= dict.fromkeys(arrived + moved, tick)
    data, unread, mirror = (
        b"".join(piece for each in sent for piece in codec.encode(each)),
        bytearray(),
        Mirror(),
    )
    while data:
        unread, data = unread + data[: (size := chooser.integers(1, 3000))], data[size:]
        for packet in codec.take_packets(unread):
            mirror.follow(packet.decoded())
    whole = mirror.whole_frame()
    assert (
        dict(zip(whole.tracks.updated.tolist(), whole.tracks.updates["x"].tolist(), strict=True)) == present
    )
    assert (whole.tick, whole.description.radii) == (39, {"car": 100.0})


@pytest.mark.parametrize(
    "bad",
    [
        tracks([64]),
        tracks(removed=[-1]),
        tracks(moved=[3]),
        tracks([1], layer=2),
        tracks(slots=1 << 30),
        evolve(tracks([1]), updates=np.zeros(0, UPDATE)),
        evolve(tracks([1]), removals=np.zeros(0)),
    ],
)
def test_tracks_that_would_send_compiled_code_out_of_its_tables_are_refused(bad):
    with pytest.raises(BadFeed):
        Mirror().follow(evolve(FIRST, tracks=bad))


def test_a_feed_has_only_frames_and_maps():
    with pytest.raises(BadFeed):
        Mirror().follow(Ended(1, "no"))
