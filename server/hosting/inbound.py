"""Sorting what arrives: reports, hellos, requests, and everything that is none of them."""

import time
from typing import TYPE_CHECKING, Any

from lanelife.clients.protocol import codec, messages
from lanelife.clients.protocol.records import REPORT, Kind, ProtocolError
from lanelife.server.access.keyring import digest
from lanelife.server.hosting.gate import JoinError
from lanelife.server.hosting.sessions import Session
from lanelife.server.hosting.transport import Peer
from lanelife.server.monitoring.logs import log, log_fault

if TYPE_CHECKING:
    from lanelife.server.hosting.server import Server

_REJOIN = codec.encode(messages.Rejoin())
_REPORT_BYTES, _REPORT = REPORT.itemsize, int(Kind.REPORT)


class Inbound:
    def __init__(self, server: "Server") -> None:
        self._server, self._limits = server, server.config.limits

    def drain(self, deadline: float) -> None:
        reports = self._server.reports.arrived
        for peer, data in self._server.transport.receive(deadline):
            if peer.allowance < 0:
                self._end_flood(peer)
            elif len(data) == _REPORT_BYTES and data[0] == _REPORT and peer.session:
                reports[peer.session.seat] = data
            else:
                self._handle(peer, data)

    def refuse(self, peer: Peer, kind: str, reason: str, *, final: bool = False) -> None:
        self._server.figures.refusals[kind] += 1
        self._server.transport.send(peer, codec.encode(messages.Refused(reason, final)))
        if final:
            log("refused", address=peer.address, reason=reason)
            self._server.transport.hang_up(peer)

    def _handle(self, peer: Peer, data: bytes) -> None:
        try:
            self._dispatch(peer, self._decode(peer, data))
        except (JoinError, codec.VersionError) as error:
            self.refuse(peer, "join", str(error), final=True)
        except ProtocolError as error:
            self.refuse(peer, "malformed", str(error))
        except Exception:
            log_fault("message failed", address=peer.address)
            self.refuse(peer, "fault", "the server met a fault of its own, which is in its log")

    def _decode(self, peer: Peer, data: bytes) -> Any:
        if not data:
            raise ProtocolError("a message is one frame, and not an empty one")
        if data[0] == _REPORT:
            if len(data) != _REPORT_BYTES:
                raise ProtocolError(f"a report has {_REPORT_BYTES} bytes, not {len(data)}")
            return None
        is_admin = peer.session is not None and peer.session.role == "admin"
        if len(data) > self._limits.message_bytes and not is_admin:
            raise ProtocolError(
                f"the message has {len(data):,} bytes, and the limit is {self._limits.message_bytes:,}"
            )
        return codec.decode(data, codec.FROM_CLIENT)

    def _dispatch(self, peer: Peer, message: Any) -> None:
        server, session = self._server, peer.session
        match message:
            case messages.Goodbye():  # its connection has often closed by now
                if leaving := server.sessions.by_key.get(digest(message.session)):
                    server.sessions.end(leaving, "goodbye", tell=False)
            case messages.Hello() if peer.open:
                server.gate.greet(peer, message)
            case messages.View() if session:
                server.streams.set_view(session, message)
            case messages.Command() | messages.Query() if session:
                self._check(session, message)
                server.requests.receive(session, message, time.monotonic())
            case _:
                server.transport.send(peer, _REJOIN)

    @staticmethod
    def _check(session: Session, message: messages.Command | messages.Query) -> None:
        if digest(message.session) != session.key:
            raise ProtocolError("the session is not this connection's")
        if session.joining:
            raise ProtocolError("wait for the welcome")

    def _end_flood(self, peer: Peer) -> None:
        if peer.open:
            reason = (
                f"too many messages: the limit is {self._limits.messages_per_second * peer.weight} a second"
            )
            session = peer.session
            self.refuse(peer, "flood", reason, final=True)
            if session is not None:
                self._server.sessions.end(session, reason)
