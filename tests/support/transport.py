"""A transport with no sockets, for running a gateway inside a test."""

from lanelife.server.transports.base import too_large
from lanelife.server.transports.memory import MemoryConnection


class MemoryTransport:
    def __init__(self) -> None:
        self.congested = set()
        self._new: list[MemoryConnection] = []
        self._connections: list[MemoryConnection] = []

    def connect(self, address: str = "127.0.0.1") -> MemoryConnection:
        self._new.append(connection := MemoryConnection(address))
        return connection

    def poll(self, listener, deadline: float) -> None:
        while self._new:
            self._connections.append(connection := self._new.pop(0))
            listener.opened(connection)
        for connection in self._connections:
            for _ in range(min(connection.turn, len(connection.inbox))):
                if connection.is_open:
                    self._deliver(listener, connection, connection.inbox.popleft())
        self._connections = [each for each in self._connections if each.is_open]

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    @staticmethod
    def _deliver(listener, connection: MemoryConnection, data: bytes | None) -> None:
        if data is None:
            connection.close()
            listener.closed(connection)
        elif len(data) > connection.message_bytes:
            listener.skipped(connection, len(data), too_large(len(data), connection.message_bytes))
        else:
            listener.received(connection, data)
