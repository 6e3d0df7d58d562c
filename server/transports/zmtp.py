"""The byte layouts of ZMTP 3.

greeting   64 bytes each way, which name the version and the security mechanism
frame      flags u8, a big-endian size of 1 or 8 bytes, and that many bytes
MESSAGE    under CURVE, a frame's bytes: that name, a nonce, a tag, and the encrypted flags and content
"""

import struct

MORE, LONG, COMMAND = 1, 2, 4  # a frame's flags
SHORT_HEAD, LONG_HEAD, LONGEST_SHORT = 2, 9, 255  # bytes
GREETING_BYTES = 64
SIGNATURE = b"\xff" + bytes(7) + b"\x01\x7f"
READY = b"\x05READY"
MESSAGE, NONCE_BYTES, TAG_BYTES = b"\x07MESSAGE", 8, 16
MESSAGE_OVERHEAD = len(MESSAGE) + NONCE_BYTES + TAG_BYTES + 1
FROM_CLIENT, FROM_SERVER = b"CurveZMQMESSAGEC", b"CurveZMQMESSAGES"  # what its nonce starts with
_short_head, _long_head = struct.Struct(">BB").pack, struct.Struct(">BQ").pack
_MAJOR, _MECHANISM = 10, slice(12, 32)


def greeting(mechanism: bytes) -> bytes:
    as_server = bytes([mechanism != b"NULL"])
    return (SIGNATURE + b"\x03\x01" + mechanism.ljust(20, b"\0") + as_server).ljust(GREETING_BYTES, b"\0")


def mechanism_of(greeting: bytes) -> bytes | None:
    """The mechanism that a peer's greeting names, or None if its version is too old to have one."""
    return greeting[_MECHANISM].rstrip(b"\0") if greeting[_MAJOR] >= 3 else None


def properties(socket_type: bytes) -> bytes:
    return b"\x0bSocket-Type" + len(socket_type).to_bytes(4) + socket_type


def frame_at(data: bytes | bytearray, at: int) -> tuple[int, int] | None:
    """Where the body of the frame at an offset starts and ends, or None until its size has come."""
    if len(data) <= at or len(data) < (start := at + (LONG_HEAD if data[at] & LONG else SHORT_HEAD)):
        return None
    return start, start + int.from_bytes(data[at + 1 : start])


def frame(flags: int, body: bytes) -> bytes:
    size = len(body)
    return (_short_head(flags, size) if size <= LONGEST_SHORT else _long_head(flags | LONG, size)) + body
