"""Reading JSON and TOML files."""

import gc
import io
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lanelife.kernel.documents.problems import DocumentError, Problem, shown

MAX_FILE_BYTES = 2**29
SAVE_MAGIC = b"SQLite format 3"
EXCERPT = 24  # characters on each side of a syntax error


def file_error(source: Path | str, message: str) -> DocumentError:
    return DocumentError([Problem((), message)], str(source))


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise file_error(path, f"larger than the limit of {limit // 2**20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise file_error(path, f"cannot read it: {error.strerror}") from None


def read_json(path: Path) -> Any:
    content = read_bytes(path)
    if content.startswith(SAVE_MAGIC):
        raise file_error(path, "this is a save: use `lanelife serve --save FILE` or `lanelife replay FILE`")
    return parse_json(content, str(path))


def parse_json(text: bytes | str, source: str) -> Any:
    try:
        with collector_paused():
            return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        message = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
        message += _excerpt(error.doc[max(error.pos - EXCERPT, 0) : error.pos + EXCERPT])
        message = message if text.strip() else "it is empty"
    except UnicodeDecodeError as error:
        message = f"not UTF-8 text (at byte {error.start}); save it as UTF-8"
    except RecursionError:
        message = "nested too deeply"
    except ValueError as error:
        message = str(error)
    raise file_error(source, message)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {shown(key)} is given twice in one object")
    return found


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise file_error(path, f"not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        near = _excerpt(text.split("\n")[int(line[1]) - 1][: 2 * EXCERPT]) if line else ""
        raise file_error(path, f"not valid TOML: {error}{near}") from None


def _excerpt(text: str) -> str:
    """With escapes, since the cause is often a character that looks like another."""
    return ", near " + ascii(re.sub(r"[ \t\r\n]+", " ", text).strip(" "))


@contextmanager
def collector_paused() -> Iterator[None]:
    """A city is millions of small lists with no cycles, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
