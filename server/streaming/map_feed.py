"""Which chunks one client holds, and which it still needs."""

import weakref
from collections import deque

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import DropChunks
from lanelife.server.streaming.chunk_index import key_of
from lanelife.server.streaming.chunk_map import ChunkMap

KEEP_FACTOR = 1.25  # a chunk is dropped this much further out than it is sent


class MapFeed:
    """One client's queue of chunks to send and to drop."""

    def __init__(self) -> None:
        self._held: dict[int, int] = {}  # code -> the hash of its message
        self._wanted: deque[int] = deque()
        self._dropped: list[int] = []
        self._planned_on: weakref.ref[ChunkMap] | None = None

    def __bool__(self) -> bool:
        """Whether anything is left to do."""
        return bool(self._wanted or self._dropped)

    def plan(self, chunk_map: ChunkMap, x: float, z: float, reach: float) -> None:
        kept = chunk_map.near(x, z, reach * KEEP_FACTOR)
        for code in self._held.keys() - kept.keys():
            del self._held[code]
            self._dropped.append(code)
        held = self._held
        if not self._wanted and self._planned_on and self._planned_on() is chunk_map:  # all held are current
            self._wanted = deque(code for code, far in kept.items() if far < reach and code not in held)
            return
        self._planned_on = weakref.ref(chunk_map)
        self._wanted = deque(
            code
            for code, distance in kept.items()
            if (held[code] != hash(chunk_map.encoded(code)) if code in held else distance < reach)
        )

    def advance(self, chunk_map: ChunkMap) -> bytes | None:
        """Does the next step of the plan made with `chunk_map`.

        A chunk that has not changed gives no message.
        """
        if self._dropped:
            dropped, self._dropped = self._dropped, []
            return codec.encode(DropChunks(tuple(map(key_of, dropped))))
        code = self._wanted.popleft()
        message, before = chunk_map.message(code), self._held.get(code)
        self._held[code] = hash(message)
        return None if before == hash(message) else message
