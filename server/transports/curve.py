"""The server's end of CurveZMQ (rfc.zeromq.org/spec/26), ZeroMQ's encryption.

The cryptography is libsodium's.

client                                          server
HELLO      its short-term key          ──▶
                                       ◀──     WELCOME   its short-term key, and a cookie
INITIATE   the cookie                  ──▶
                                       ◀──     READY
MESSAGE    each frame, under the two short-term keys, with a nonce that only rises
"""

import secrets
from typing import Any

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from lanelife.server.transports.tcp import FramingError
from lanelife.server.transports.zmtp import (
    COMMAND,
    FROM_CLIENT,
    FROM_SERVER,
    MESSAGE,
    MESSAGE_OVERHEAD,
    MORE,
    NONCE_BYTES,
    frame,
    properties,
)

_HELLO_BYTES, _COOKIE_BYTES, _LONG_NONCE_BYTES = 200, 96, 16
_HELLO, _INITIATE = b"\x05HELLO\x01\x00", b"\x08INITIATE"
_SENT, _RECEIVED = range(2)
_SEALED_COMMAND = 2  # that flag's place inside a box


class Curve:
    """The CURVE mechanism of one connection: its handshake, and then its boxes."""

    name, is_ready = b"CURVE", False
    overhead = MESSAGE_OVERHEAD

    def __init__(self, secret_key: bytes) -> None:
        self._secret_key = secret_key
        self._shared_key = self._cookie = b""
        self._nonces: Any = [0, -1]

    def shake_hands(self, command: bytes) -> bytes:
        try:
            return self._ready(command) if self._cookie else self._welcome(command)
        except CryptoError:
            raise FramingError from None

    def decode(self, flags: int, body: bytes) -> tuple[int, bytes]:
        if not body.startswith(MESSAGE) or len(body) < self.overhead:
            raise FramingError
        plain = self._open(FROM_CLIENT, body[len(MESSAGE) :], self._shared_key)
        return plain[0] & MORE | COMMAND * bool(plain[0] & _SEALED_COMMAND), plain[1:]

    def encode(self, flags: int, body: bytes) -> bytes:
        return frame(0, MESSAGE + self._seal(FROM_SERVER, (b"\2" if flags else b"\0") + body))

    def share(self, line: Any) -> None:
        if line is None:
            self._nonces = [*map(int, self._nonces)]
        else:
            line["is_sealed"], line["key"], line["nonces"][:] = True, [*self._shared_key], self._nonces
            self._nonces = line["nonces"]

    def _welcome(self, hello: bytes) -> bytes:
        if not hello.startswith(_HELLO) or len(hello) != _HELLO_BYTES:
            raise FramingError
        client_key = hello[80:112]
        first_key = sodium.crypto_box_beforenm(client_key, self._secret_key)
        self._open(b"CurveZMQHELLO---", hello[112:], first_key)
        public, secret = sodium.crypto_box_keypair()
        self._shared_key = sodium.crypto_box_beforenm(client_key, secret)
        # The connection holds the state that a cookie could carry, so this one is only random.
        self._cookie, nonce = secrets.token_bytes(_COOKIE_BYTES), secrets.token_bytes(_LONG_NONCE_BYTES)
        box = sodium.crypto_box_afternm(public + self._cookie, b"WELCOME-" + nonce, first_key)
        return b"\x07WELCOME" + nonce + box

    def _ready(self, initiate: bytes) -> bytes:
        """Answers INITIATE. The client's long-term key is not checked, since it is tokens that admit."""
        head = _INITIATE + self._cookie
        if not secrets.compare_digest(initiate[: len(head)], head):
            raise FramingError
        self._open(b"CurveZMQINITIATE", initiate[len(head) :], self._shared_key)
        self.is_ready = True
        return b"\x05READY" + self._seal(b"CurveZMQREADY---", properties(b"ROUTER"))

    def _open(self, purpose: bytes, data: bytes, key: bytes) -> bytes:
        nonce = data[:NONCE_BYTES]
        if (number := int.from_bytes(nonce)) <= int(self._nonces[_RECEIVED]):
            raise FramingError
        self._nonces[_RECEIVED] = number
        try:
            return sodium.crypto_box_open_afternm(data[NONCE_BYTES:], purpose + nonce, key)
        except CryptoError:
            raise FramingError from None

    def _seal(self, purpose: bytes, plain: bytes) -> bytes:
        self._nonces[_SENT] = number = int(self._nonces[_SENT]) + 1
        nonce = number.to_bytes(NONCE_BYTES)
        return nonce + sodium.crypto_box_afternm(plain, purpose + nonce, self._shared_key)
