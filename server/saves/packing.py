"""Plain values and NumPy arrays as compressed msgpack. zlib's checksum shows any damage."""

import io
import zlib
from typing import Any

import msgpack
import numpy as np

_ARRAY = 1
_FASTEST = 1


def pack(value: Any) -> bytes:
    return zlib.compress(msgpack.packb(value, default=_pack_array), _FASTEST)


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(zlib.decompress(data), ext_hook=_unpack_array, strict_map_key=False)


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    np.save(file := io.BytesIO(), value, allow_pickle=False)
    return msgpack.ExtType(_ARRAY, file.getvalue())


def _unpack_array(_: int, data: bytes) -> Any:
    return np.load(io.BytesIO(data), allow_pickle=False)
