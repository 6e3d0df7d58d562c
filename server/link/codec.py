"""The link's messages as bytes: msgpack for their fields, and then their arrays, which are not copied.

A packet is two little-endian u32, the sizes of the msgpack and of the arrays, and then those. Unlike a
pickle, it can build nothing but the link's own messages.
"""

import ast
import hashlib
import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import attrs
import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from lanelife.server.link import frames, messages

SIZES = struct.Struct("<II")
_ALIGNMENT = 8
_MESSAGE, _ARRAY = 1, 2
_FILE_NAMES = "surrogateescape"  # they need not be UTF-8
_KINDS = {
    name: kind
    for module in (frames, messages)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and attrs.has(kind)
}
_FIELDS = {kind: [each.name for each in attrs.fields(kind)] for kind in _KINDS.values()}
_LAYOUT = [(name, _FIELDS[kind]) for name, kind in _KINDS.items()], frames.ARRIVAL.descr, frames.UPDATE.descr
LINK_VERSION = f"2.{hashlib.sha256(repr(_LAYOUT).encode()).hexdigest()[:12]}"
"""A relay and its origin must agree on it.

Raise its number when a field changes its meaning but not its name.
"""


@attrs.frozen
class Packet:
    """One encoded message."""

    plain: bytes
    arrays: bytes

    def decoded(self) -> Any:
        return decode(self.plain, memoryview(self.arrays))

    def pieces(self) -> list[bytes | memoryview]:
        return [SIZES.pack(len(self.plain), len(self.arrays)), self.plain, self.arrays]


def take_packets(unread: bytearray) -> Iterator[Packet]:
    """Takes the whole packets from the start of some bytes of a link."""
    while len(unread) >= (start := SIZES.size):
        plain_size, arrays_size = SIZES.unpack_from(unread)
        if len(unread) < (end := (middle := start + plain_size) + arrays_size):
            return
        packet = Packet(bytes(unread[start:middle]), bytes(unread[middle:end]))
        del unread[:end]
        yield packet


def encode(message: Any) -> list[bytes | memoryview]:
    """A packet in pieces. They share the arrays' memory, which must not change until they are sent."""
    encoder = _Encoder()
    plain = encoder.pack(message)
    return [SIZES.pack(len(plain), encoder.size) + plain, *filter(len, encoder.arrays)]


class _Encoder:
    """Sets a message's arrays aside. Closures that call each other would hold them until a collection."""

    def __init__(self) -> None:
        self.arrays: list[bytes | memoryview] = []
        self.size = 0

    def pack(self, value: Any) -> bytes:
        return msgpack.packb(value, default=self._extend, unicode_errors=_FILE_NAMES)

    def _extend(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            place, padding = (_describe(value.dtype), value.shape, self.size), -value.nbytes % _ALIGNMENT
            self.arrays += np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, bytes(padding)
            self.size += value.nbytes + padding
            return msgpack.ExtType(_ARRAY, self.pack(place))
        fields = [getattr(value, name) for name in _FIELDS[type(value)]]
        return msgpack.ExtType(_MESSAGE, self.pack((type(value).__name__, fields)))


def decode(plain: bytes, arrays: memoryview) -> Any:
    build = partial(_build, arrays)
    return msgpack.unpackb(plain, ext_hook=build, strict_map_key=False, unicode_errors=_FILE_NAMES)


def _build(arrays: memoryview, code: int, data: bytes) -> Any:
    if code == _ARRAY:
        description, shape, start = decode(data, arrays)
        return np.ndarray(shape, _dtype(description), arrays, start)
    name, fields = decode(data, arrays)
    return _KINDS[name](*fields)


@lru_cache(64)
def _describe(dtype: np.dtype[Any]) -> str:
    return repr(dtype_to_descr(dtype))


@lru_cache(64)
def _dtype(description: str) -> np.dtype[Any]:
    if (dtype := descr_to_dtype(ast.literal_eval(description))).hasobject:
        raise ValueError("an array on the link holds no objects")
    return dtype
