"""The byte layouts of ZMTP 3.

greeting   64 bytes each way, which name the version and the security mechanism
frame      flags u8, a big-endian size of 1 or 8 bytes, and that many bytes
"""

import struct

MORE, LONG, COMMAND = 1, 2, 4  # a frame's flags
GREETING_BYTES = 64
SIGNATURE = b"\xff" + bytes(7) + b"\x01\x7f"
READY = b"\x05READY"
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
    if len(data) <= at or len(data) < (start := at + (9 if data[at] & LONG else 2)):
        return None
    return start, start + int.from_bytes(data[at + 1 : start])


def frame(flags: int, body: bytes) -> bytes:
    size = len(body)
    return (_short_head(flags, size) if size < 256 else _long_head(flags | LONG, size)) + body
