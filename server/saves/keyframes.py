"""Packs keyframes in a background thread, so that neither the tick nor the log waits for one."""

import time
from concurrent.futures import Future

from lanelife.kernel.world import Capture, World
from lanelife.server.background import background_thread
from lanelife.server.saves.packing import pack


class Packer:
    """Captures a world on the tick, and packs the capture as a keyframe off it."""

    def __init__(self) -> None:
        self.seconds = 0.0  # of CPU time, that the last keyframe took
        self._thread = background_thread("keyframes")
        self._preparing: Future[None] | None = None

    def is_ready(self, world: World) -> bool:
        """Whether a capture would be quick.

        Asking starts to prepare for one, which spares the tick the cost of fresh memory.
        """
        self._preparing = self._preparing or self._thread.submit(world.prepare_capture)
        return self._preparing.done()

    def start(self, world: World) -> Future[bytes]:
        self._preparing = None
        return self._thread.submit(self._pack, world.capture())

    def close(self) -> None:
        self._thread.shutdown()

    def _pack(self, capture: Capture) -> bytes:
        began = time.thread_time()
        data = pack(capture.keyframe())
        self.seconds = time.thread_time() - began
        return data
