"""A connection with no socket, for a playtest's made-up players."""

from collections import deque

from lanelife.server.transports.base import Connection


class MemoryConnection(Connection):
    """A connection whose client appends to `inbox`, reads `outbox`, and may `hang_up`."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.inbox: deque[bytes | None] = deque()
        self.outbox: deque[bytes] = deque()

    def hang_up(self) -> None:
        self.inbox.append(None)

    def send(self, data: bytes) -> None:
        if self.is_open:
            self.outbox.append(data)

    def close(self) -> None:
        self.is_open = False
