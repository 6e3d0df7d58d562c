"""Sorts what clients send: reports, hellos, requests, and everything that is none of them."""

from typing import Any

import numpy as np
import trio
from numpy.typing import NDArray

from lanelife.clients.protocol import codec, messages
from lanelife.clients.protocol.records import REPORT, Kind, ProtocolError
from lanelife.kernel.errors import InputError
from lanelife.server.access.keyring import digest
from lanelife.server.access.operations import OWN_FAULT
from lanelife.server.gateway.admission import HELLO_COST, Admission
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.maps import Maps
from lanelife.server.gateway.reports import ReportBatch
from lanelife.server.gateway.requests import Requests
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link.messages import End
from lanelife.server.monitoring.logs import log_fault
from lanelife.server.transports.base import Connection

BYTES_PER_MESSAGE = 4096  # a larger one counts as several
_REPORT_BYTES, _REPORT = REPORT.itemsize, int(Kind.REPORT)


class Inbound:
    """The listener of every transport. Set `now` before each poll."""

    def __init__(
        self,
        clients: Clients,
        admission: Admission,
        streams: Streams,
        maps: Maps,
        reports: ReportBatch,
        requests: Requests,
        upstream: Upstream,
        messages_per_second: int,
    ) -> None:
        self._clients, self._admission, self._streams, self._maps = clients, admission, streams, maps
        self._reports, self._requests, self._upstream = reports, requests, upstream
        self._rate, self.now = messages_per_second, trio.current_time()

    def opened(self, connection: Connection) -> None:
        self._clients.add(connection, self.now)

    def closed(self, connection: Connection) -> None:
        if client := self._clients.by_connection.get(connection):
            self._clients.drop(client)

    def received(self, connection: Connection, data: bytes) -> None:
        if (client := self._count(connection, len(data))) is None:
            return
        if len(data) == _REPORT_BYTES and data[0] == _REPORT and client.row is not None:
            self._reports.arrived[client.row] = data
            return
        try:
            self._dispatch(client, _decode(data))
        except (InputError, codec.VersionError) as error:
            self._clients.refuse(client, "join", str(error), final=True)
        except ProtocolError as error:
            self._clients.refuse(client, "malformed", str(error))
        except Exception:
            log_fault("message failed", address=connection.address)
            self._clients.refuse(client, "fault", OWN_FAULT)

    def reported(self, rows: NDArray[np.intp], counts: NDArray[np.intp], newest: NDArray[np.uint8]) -> None:
        self._clients.bytes_in += int(counts.sum()) * _REPORT_BYTES
        for row in rows[self._charge(self._streams.accounts[rows], counts)].tolist():
            self._throw_out(self._streams.by_row[row])
        self._reports.take(rows, newest)

    def skipped(self, connection: Connection, size: int, reason: str) -> None:
        if client := self._count(connection, size):
            self._clients.refuse(client, "malformed", reason)

    def _count(self, connection: Connection, size: int) -> Client | None:
        """Counts a message against its client, who is thrown out for too many."""
        client = self._clients.by_connection[connection]
        self._clients.bytes_in += size
        if not self._charge(client.account, 1 + size // BYTES_PER_MESSAGE):
            return client
        self._throw_out(client)
        return None

    def _charge(self, numbers: Any, messages: Any) -> Any:
        """Charges one account or several, and returns which are overdrawn."""
        accounts = self._clients.accounts
        accounts.heard[numbers] = self.now
        accounts.allowances[numbers] = left = accounts.allowances[numbers] - messages
        return left < 0

    def _throw_out(self, client: Client) -> None:
        reason = f"too many messages: the limit is {self._rate * client.weight} a second"
        if client.join is not None:
            self._upstream.send(End(client.join.key, reason))
        self._clients.refuse(client, "flood", reason, final=True)

    def _dispatch(self, client: Client, message: Any) -> None:
        match message:
            case messages.Goodbye():
                self._upstream.send(End(key := digest(message.session), "goodbye"))
                if client.join and client.join.key == key:
                    self._clients.drop(client)
                else:  # it needs no token, and yet it reaches the world
                    self._clients.accounts.allowances[client.account] -= HELLO_COST
            case messages.Hello():
                self._admission.greet(client, message)
            case _ if client.join is None:
                self._clients.ask_to_rejoin(client, self.now)
            case messages.View():
                self._streams.set_view(client, message)
                if client.row is not None:
                    self._maps.replan(client.row)
            case messages.Command() | messages.Query() if client.join:
                if digest(message.session) != client.join.key:
                    raise ProtocolError("the session is not this connection's")
                self._requests.receive(client, client.join, message, self.now)


def _decode(data: bytes) -> Any:
    """A message, or None for a report."""
    if not data:
        raise ProtocolError("a message is one frame, and not an empty one")
    if data[0] != _REPORT:
        return codec.decode(data, codec.FROM_CLIENT)
    if len(data) != _REPORT_BYTES:
        raise ProtocolError(f"a report has {_REPORT_BYTES} bytes, not {len(data)}")
    return None
