"""The disk cache of compiled code, keyed on the text of its sources.

Numba's own misses a change to a callee in another file, and trusts whatever it finds in its files.
"""

import copy
import hashlib
import os
import pickle
import re
import shutil
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize, typing
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

KEY_BYTES = 10
CHECKSUM_BYTES = hashlib.sha256().digest_size
STALE_SECONDS = 30 * 86_400


def fingerprint(sources: Iterable[Path]) -> str:
    """A hash of these Python files and folders, whatever their line ends, and of how Numba compiles them."""
    digest = hashlib.blake2b(
        f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode(), digest_size=KEY_BYTES
    )
    for source in sources:
        for file in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def cache_folder(key: str) -> Path:
    return Path(os.environ.get("LANELIFE_CACHE") or user_cache_path("lanelife")) / "compiled" / key


def read_checked(file: Path) -> bytes | None:
    """What `write_checked` wrote, unless it is missing or damaged."""
    try:
        content = file.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    return payload if checksum == hashlib.sha256(payload).digest() else None


def write_checked(file: Path, payload: bytes) -> bool:
    """Writes a file atomically, with a checksum, and says whether it could."""
    partial = file.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(file)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        return False
    return True


class DiskCache(caching.NullCache):
    """Keeps one function's machine code, in a checksummed file for each signature and processor.

    A file that is missing, damaged or cannot be written costs only a compile.
    """

    def __init__(self, function: Any, key: str) -> None:
        self._function = function
        self._folder = cache_folder(key)

    def _file(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        where = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        variant = repr((where, signature, codegen.magic_tuple(), sys.implementation.cache_tag))
        return self._folder / f"{function.__name__}-{hashlib.sha256(variant.encode()).hexdigest()[:20]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (payload := read_checked(self._file(signature, context.codegen()))) is None:
            return None
        with suppress(OSError):
            os.utime(self._folder)  # so that it does not look stale
        # Numba's own cache would first import and register all that it can compile, to load machine code.
        rtsys.initialize(context)
        code, description, environment, returned, *rest = pickle.loads(payload)
        description.argtypes = signature
        whole = typing.signature(returned, *signature)
        return compiler.CompileResult._rebuild(context, code, description, environment, whole, *rest, ())

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # its code holds addresses that only this process has
            return
        # Left out are the inner functions' environments, which they never use, and the types of the
        # arguments, which are slow to read and known to whoever loads this.
        code, description, environment, whole, *rest, _ = result._reduce()
        description = copy.copy(description)
        description.argtypes = None
        payload = serialize.dumps((code, description, environment, whole.return_type, *rest))
        with suppress(OSError):
            if not self._folder.is_dir():
                self._folder.mkdir(parents=True, exist_ok=True)
                _remove_stale(self._folder)
        write_checked(self._file(signature, result.codegen), payload)


def _remove_stale(fresh: Path) -> None:
    """Removes the folders beside a new one that nothing has used for a month."""
    oldest = fresh.stat().st_mtime - STALE_SECONDS
    for folder in fresh.parent.iterdir():
        with suppress(OSError):  # another process may be at it too
            if re.fullmatch("[0-9a-f]" * 2 * KEY_BYTES, folder.name) and folder.stat().st_mtime < oldest:
                shutil.rmtree(folder)
