"""Checks that the journal which a crash left beside a save is that save's own, before SQLite applies it.

SQLite applies any FILE-journal or FILE-wal that it finds, and then deletes it. One that belongs to another
file, or to the one that a backup has replaced, would wreck the save. So it is tried on a copy first.
Only version 0.1.0 wrote a FILE-wal.
"""

import os
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote_from_bytes

from lanelife.server.saves.packing import DAMAGE, unpack

JOURNAL, WAL = "-journal", "-wal"
IDENTITY, COMMITS = "identity", "commits"  # notes
LOCK_SECONDS = 0.5


class _Position(NamedTuple):
    """How far a world's save has come."""

    world: str
    commits: int


def connect(file: Path, mode: Literal["mode=rwc", "mode=rw", "mode=ro", "immutable=1"]) -> sqlite3.Connection:
    """Opens an absolute path. `immutable=1` reads the file alone, and heeds neither locks nor journals."""
    # `Path.as_uri` gives a Windows network share a form that SQLite refuses.
    name = os.fsencode(file.as_posix())
    uri = f"file://{'' if name.startswith(b'/') else '/'}{quote_from_bytes(name, '/:')}?{mode}"
    return sqlite3.connect(uri, LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True)


def beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name + suffix)


def pending_journals(file: Path) -> list[Path]:
    """The journals beside a file that SQLite would apply. It zeroes the start of one that is done with."""
    pending = []
    for journal in beside(file, JOURNAL), beside(file, WAL):
        try:
            with journal.open("rb") as stream:
                pending += [journal] if any(stream.read(1)) else []
        except FileNotFoundError:
            pass
    return pending


def misfit_journal(file: Path) -> Path | None:
    """A pending journal that does not lead from this file to a whole save of its world, if there is one."""
    if not pending_journals(file):
        return None
    _raise_if_locked(file)
    if not (journals := pending_journals(file)):  # its server has just stopped
        return None
    with tempfile.TemporaryDirectory(prefix="lanelife-") as folder:
        for each in file, *journals:
            shutil.copyfile(each, Path(folder, each.name))
        copy = Path(folder, file.name).absolute()
        with closing(connect(file, "immutable=1")) as alone, closing(connect(copy, "mode=rw")) as applied:
            if not _follows(alone, applied, is_wal=journals[-1].name.endswith(WAL)):
                return journals[-1]
            [size] = applied.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
        # The pages of a larger file may lie past this one's end, where no check looks.
        return None if copy.stat().st_size == size else journals[-1]


def _follows(alone: sqlite3.Connection, applied: sqlite3.Connection, *, is_wal: bool) -> bool:
    """Whether the copy, with the journal applied, is a whole save that carries on from the file alone."""
    before = _position(alone)  # none if the crash came in the middle of a write
    if not _is_whole(applied, every_row=is_wal or before is None) or not (after := _position(applied)):
        return False
    if before is None:
        return True
    if after.world != before.world:
        return False
    if not is_wal:  # a journal takes back the commit that was under way
        return before.commits - after.commits in (0, 1)
    return not before.commits and _keeps_history(alone, applied)  # a save that counts commits has no log


def _keeps_history(alone: sqlite3.Connection, applied: sqlite3.Connection) -> bool:
    """Whether a write-ahead log has only added to the history, and trimmed its start."""
    oldest = applied.execute("SELECT min(id) FROM history").fetchone()
    try:
        return all(
            row == applied.execute("SELECT * FROM history WHERE id = ?", row[:1]).fetchone()
            for row in alone.execute("SELECT * FROM history WHERE id >= ?", oldest)
        )
    except sqlite3.DatabaseError:  # the crash came while the log was being copied into the file
        return True


def _raise_if_locked(file: Path) -> None:
    """Raises if another process has the save locked.

    A reader can apply no journal, so it fails either way: only how it fails is of use.
    """
    with closing(connect(file, "mode=ro")) as database:
        try:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")  # or it would make a FILE-shm
            database.execute("PRAGMA schema_version")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise


def _position(database: sqlite3.Connection) -> _Position | None:
    try:
        rows = database.execute("SELECT name, data FROM notes WHERE name IN (?, ?)", (IDENTITY, COMMITS))
        notes = {name: unpack(data) for name, data in rows}
        return _Position(notes[IDENTITY]["id"], int(notes.get(COMMITS, 0)))
    except (sqlite3.DatabaseError, KeyError, *DAMAGE):
        return None


def _is_whole(database: sqlite3.Connection, *, every_row: bool) -> bool:
    try:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            return False
        for table in ("setups", "history") if every_row else ():
            for (data,) in database.execute(f"SELECT data FROM {table}"):
                zlib.decompress(data)
    except (sqlite3.DatabaseError, *DAMAGE) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        return False
    return True
