"""Writing a file so that a reader sees the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lanelife.kernel.errors import InputError

_EVERYONE = 0o666  # before the umask
_OWNER_ONLY = 0o600


def name_of(path: Path) -> str:
    """What a world or a map is called after its file, whose own name need not be UTF-8."""
    return os.fsencode(path.name).partition(b".")[0].decode(errors="replace")


@contextmanager
def atomic_write(path: str | Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` when the block ends, and is discarded if the block raises.

    Missing folders are made. A `private` file is readable by its owner alone, from the start.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
            with Path(path).open("wb") as file:
                yield file
        else:
            with _replacing(Path(path).resolve(), private) as file:
                yield file
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error


@contextmanager
def _replacing(target: Path, private: bool) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".lanelife-{secrets.token_hex(6)}.tmp")
    mode = _OWNER_ONLY if private else _EVERYONE
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not private:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
