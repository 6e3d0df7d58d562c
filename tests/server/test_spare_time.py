import threading
import time

import trio

from lanelife.server import spare_time
from lanelife.server.spare_time import beating, in_spare_time


async def test_work_stands_still_during_a_beat_and_goes_on_after_it(monkeypatch):
    monkeypatch.setattr(spare_time, "LONGEST_WAIT_SECONDS", 60)
    worked = threading.Event()
    async with trio.open_nursery() as nursery:
        with beating():
            nursery.start_soon(in_spare_time, worked.set)
            await trio.sleep(0.2)
            assert not worked.is_set()
    assert worked.is_set()


async def test_work_ends_even_in_a_beat_that_waits_for_it():
    with beating():
        assert await in_spare_time(lambda: [time.time() and "done" for _ in range(100)][-1]) == "done"
