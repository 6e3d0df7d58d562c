"""Packs plain values and NumPy arrays into one zlib stream, whose checksum shows any damage.

It holds the length of a msgpack value, that value with a mark for each array, and then the arrays as .npy.
They stay out of the msgpack so that packing a large world never holds the GIL for long.
"""

import io
import zlib
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

# What `unpack` raises for data that `pack` did not make.
DAMAGE = (zlib.error, TypeError, ValueError, EOFError)
_ARRAY = msgpack.ExtType(1, b"")
_LENGTH_BYTES = 8
_FASTEST = 1
_FILE_NAMES = "surrogateescape"  # they need not be UTF-8


class _CompressedStream:
    """A file-like object that compresses what is written to it."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj(_FASTEST)
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> None:
        # All at once: each time that this thread wants the GIL back, the loop may have to wait for it to run.
        self._parts.append(self._compressor.compress(data))

    def finish(self) -> bytes:
        return b"".join([*self._parts, self._compressor.flush()])


def pack(value: Any) -> bytes:
    arrays: list[NDArray[Any]] = []

    def set_aside(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        arrays.append(part)
        return _ARRAY

    stream, plain = _CompressedStream(), msgpack.packb(value, default=set_aside, unicode_errors=_FILE_NAMES)
    stream.write(len(plain).to_bytes(_LENGTH_BYTES))
    stream.write(plain)
    for array in arrays:
        np.save(stream, array, allow_pickle=False)
    return stream.finish()


def unpack(data: bytes) -> Any:
    stream = io.BytesIO(zlib.decompress(data))
    plain = stream.read(int.from_bytes(stream.read(_LENGTH_BYTES)))
    return msgpack.unpackb(
        plain,
        ext_hook=lambda *_: np.load(stream, allow_pickle=False),
        strict_map_key=False,
        unicode_errors=_FILE_NAMES,
    )
