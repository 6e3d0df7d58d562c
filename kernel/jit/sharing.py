"""Lets processes that compile at the same time use each other's inner functions, as LLVM text in a folder.

Over half of a compile goes on getting that far, and most entries call much the same functions.
"""

import hashlib
import os
import pickle
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core import serialize

from lanelife.kernel.jit.cache import KEY_BYTES, cache_folder, read_checked, write_checked
from lanelife.kernel.jit.linking import Fragment

_GLOBAL, _METADATA = re.compile(r'@"([^"]+)"'), re.compile(r"!\d+")

_folders: list[Path] = []  # the one in use, if any
_known: dict[str, Fragment] = {}  # all that is in it, as far as this process has seen


@contextmanager
def sharing_work(folder: Path | None = None) -> Iterator[Path]:
    """Shares what is compiled in the block. It makes a folder for others to join, unless it is given one."""
    _folders.append(folder or cache_folder(uuid.uuid4().hex[: 2 * KEY_BYTES]))
    with suppress(OSError):
        if folder is None:
            _folders[-1].mkdir(parents=True)
    try:
        yield _folders[-1]
    finally:
        used = _folders.pop()
        if folder is None:
            shutil.rmtree(used, ignore_errors=True)


def shared_name(function: Any, arguments: tuple[Any, ...]) -> str | None:
    """The symbol that every process knows a function by, for arguments of these types, if it is shared."""
    if not _folders or function.__closure__:
        return None
    where = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    variant = repr((where, [kind.name for kind in arguments]))  # a type's repr takes `Rows` for any array
    return f"{function.__name__}.{hashlib.sha256(variant.encode()).hexdigest()[:20]}"


def offer(name: str, fragment: Fragment) -> None:
    """Shares a fragment, if all that it calls is shared too."""
    callees = [getattr(each, "symbol", None) for each in fragment.callees]
    if not all(callee in _known for callee in callees):
        return
    module = fragment.function.parent
    # The other process numbers its metadata differently, and names its constants by their addresses.
    metadata = dict(str(each).strip().split(" = ", 1) for each in module.metadata)
    text = _METADATA.sub(lambda number: metadata[number[0]], fragment.text)
    needed = _needed_by(text, module, {name, *callees})
    own = f'@".const.{os.getpid()}.pickle'
    text, *needed = (each.replace('@".const.pickle', own) for each in (text, *needed))
    content = fragment.returned, text, needed, callees, fragment.size, fragment.may_raise
    if write_checked(_folders[-1] / name, serialize.dumps(content)):
        _known[name] = fragment


def _needed_by(text: str, module: Any, seen: set[Any]) -> list[str]:
    """The constants and the declarations that some LLVM text names."""
    needed = []
    for name in _GLOBAL.findall(text):
        if name not in seen:
            seen.add(name)
            line = str(module.get_global(name))
            needed += [line, *_needed_by(line, module, seen)]
    return needed


def taken(name: str, codegen: Any) -> Fragment | None:
    """The fragment of this name, if any process has shared it."""
    if name not in _known and (payload := read_checked(_folders[-1] / name)):
        returned, text, needed, callees, size, may_raise = pickle.loads(payload)
        fragment = Fragment(codegen, name)
        fragment.returned, fragment.text, fragment.size, fragment.may_raise = returned, text, size, may_raise
        fragment.symbol, fragment.needed = name, {_GLOBAL.findall(line)[0]: line for line in needed}
        for callee in callees:
            if (found := taken(callee, codegen)) is None:
                return None
            fragment.add_linking_library(found)
        _known[name] = fragment
    return _known.get(name)
