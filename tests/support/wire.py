"""A client that speaks ZMTP itself, so that it can send what a ZeroMQ library would hold back."""

import os
import socket

from nacl import bindings as sodium

from lanelife.server.transports.zmtp import COMMAND, MORE, frame, greeting
from support.serving import PATIENCE

DEALER = b"\x0bSocket-Type\x00\x00\x00\x06DEALER"


class WireClient:
    def __init__(self, invite):
        self.socket = socket.create_connection((invite.host, invite.port), PATIENCE)
        self._file, self._key, self._nonce = self.socket.makefile("rb"), None, 0
        self.repeats = 1 if invite.key else 512  # an encrypted frame cannot be sent twice
        self.socket.sendall(greeting(b"CURVE" if invite.key else b"NULL"))
        self._read(64)
        if invite.key:
            self._shake_hands(invite.key)
        else:
            self.socket.sendall(frame(COMMAND, b"\x05READY" + DEALER))
        self.read_frame()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self.socket.close()

    def frame(self, body, more=False):
        if self._key is None:
            return frame(MORE * more, body)
        return frame(0, b"\x07MESSAGE" + self._seal(b"CurveZMQMESSAGEC", bytes([more]) + body, self._key))

    def command(self, body):
        if self._key is None:
            return frame(COMMAND, body)
        return frame(0, b"\x07MESSAGE" + self._seal(b"CurveZMQMESSAGEC", b"\2" + body, self._key))

    def opened(self, body):
        """What a frame from the server says."""
        if self._key is None:
            return body
        return sodium.crypto_box_open_afternm(body[16:], b"CurveZMQMESSAGES" + body[8:16], self._key)[1:]

    def read_frame(self):
        flags = self._read(1)[0]
        return self._read(int.from_bytes(self._read(8 if flags & 2 else 1)))

    def _read(self, count):
        if len(data := self._file.read(count)) < count:
            raise ConnectionError
        return data

    def _seal(self, purpose, plain, key):
        self._nonce += 1
        return self._nonce.to_bytes(8) + sodium.crypto_box_afternm(
            plain, purpose + self._nonce.to_bytes(8), key
        )

    def _shake_hands(self, server_key):
        public, secret = sodium.crypto_box_keypair()
        first = sodium.crypto_box_beforenm(server_key, secret)
        hello = b"\x05HELLO\x01\x00" + bytes(72) + public + self._seal(b"CurveZMQHELLO---", bytes(64), first)
        self.socket.sendall(frame(COMMAND, hello))
        welcome = self.read_frame()
        plain = sodium.crypto_box_open_afternm(welcome[24:], b"WELCOME-" + welcome[8:24], first)
        self._key = sodium.crypto_box_beforenm(plain[:32], secret)
        box = self._seal(b"CurveZMQINITIATE", os.urandom(128) + DEALER, self._key)
        self.socket.sendall(frame(COMMAND, b"\x08INITIATE" + plain[32:] + box))
