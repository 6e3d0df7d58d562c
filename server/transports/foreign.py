"""C functions for compiled code to call: the system's `send` and `recv`, and libsodium's boxes.

They are linked by name, so the machine code holds no address and can be cached. None says why it has failed:
a caller leaves that connection to Python, which tries again and gets the error.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import binding
from nacl._sodium import ffi, lib
from numba.core import types
from numpy.typing import NDArray

from lanelife.kernel.jit import Compiler

if sys.platform == "win32":
    _SYSTEM = ctypes.WinDLL("ws2_32")
else:
    _SYSTEM = ctypes.CDLL(None)


def _linked(name: str, address: int | None, arguments: int) -> Any:
    """A function that returns an `int`.

    Every argument is a whole register, which holds a narrower one too.
    """
    binding.add_symbol(symbol := f"lanelife_{name}", address)
    return types.ExternalFunction(symbol, types.int32(*[types.intp] * arguments))


_send, _recv = (
    _linked(name, ctypes.cast(_SYSTEM[name], ctypes.c_void_p).value, 4) for name in ("send", "recv")
)
# Their arguments are the addresses of the result and the input, its size, and those of the nonce and the key.
box, open_box = (
    _linked(name, int(ffi.cast("uintptr_t", ffi.addressof(lib, name))), 5)
    for name in ("crypto_box_afternm", "crypto_box_open_afternm")
)


@Compiler.inner
def address_of(data: NDArray[Any], offset: int) -> Any:
    return np.intp(data.ctypes.data) + offset


@Compiler.inner
def send(socket: int, data: NDArray[np.uint8], start: int, end: int) -> int:
    """Returns how many of the bytes between two offsets a socket has taken."""
    return max(_send(socket, address_of(data, start), end - start, 0), 0)


@Compiler.inner
def receive(socket: int, data: NDArray[np.uint8], start: int, end: int) -> int:
    """Reads into the room between two offsets, and returns where what it has read ends."""
    return start + max(_recv(socket, address_of(data, start), end - start, 0), 0)
