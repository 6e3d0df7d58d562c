"""TLS for connections that never block, and the operator's certificate."""

import ssl
import time
from contextlib import suppress
from pathlib import Path

from lanelife.kernel.errors import InputError
from lanelife.server.monitoring.logs import log, warn
from lanelife.server.transports.tcp import READ_BYTES, FramingError

RENEWAL_SECONDS = 10.0  # between looks at the files


class Certificate:
    """A certificate chain and its key, which are read again when their files change."""

    def __init__(self, chain: str, key: str | None) -> None:
        self._files = {"web.certificate": Path(chain)} | ({"web.key": Path(key)} if key else {})
        self._stamps, self._looked = self._stamp(), time.monotonic()
        self._context = self._load()

    def encryption(self) -> "Tls":
        """That of a new connection."""
        if time.monotonic() > self._looked + RENEWAL_SECONDS:
            self._looked = time.monotonic()
            try:
                if (stamps := self._stamp()) != self._stamps:
                    self._stamps, self._context = stamps, self._load()
                    log("certificate renewed")
            except InputError as error:
                warn("certificate not renewed", reason=error)
        return Tls(self._context)

    def _stamp(self) -> list[int]:
        stamps = []
        for place, file in self._files.items():
            try:
                file.open("rb").close()
                stamps.append(file.stat().st_mtime_ns)
            except OSError as error:
                raise InputError(f"{place}: cannot read {file}: {error.strerror}") from None
        return stamps

    def _load(self) -> ssl.SSLContext:
        def no_password() -> str:
            raise InputError("web.key: the key has a password; a server needs it without one")

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options |= ssl.OP_NO_RENEGOTIATION
        try:
            context.load_cert_chain(self._files["web.certificate"], self._files.get("web.key"), no_password)
        except OSError as error:
            is_mismatch = "MISMATCH" in str(error) or "NO_CERTIFICATE_ASSIGNED" in str(error)
            problem = (
                "the key is not this certificate's"
                if is_mismatch
                else "expected a certificate and its key in PEM"
            )
            raise InputError(f"{' and '.join(self._files)}: {problem}") from None
        return context


class Tls:
    """One connection's encryption."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def decrypt(self, data: bytes) -> tuple[bytes, bytes]:
        """What the peer has said, and what the handshake must answer."""
        self._incoming.write(data)
        parts = []
        try:
            while self._incoming.pending:
                if not (part := self._tls.read(READ_BYTES)):
                    raise FramingError
                parts.append(part)
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            raise FramingError from None
        return b"".join(parts), self._outgoing.read()

    def encrypt(self, data: bytes) -> bytes:
        with suppress(ssl.SSLError):  # a broken connection is found when it is read
            self._tls.write(data)
        return self._outgoing.read()
