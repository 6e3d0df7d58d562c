"""The save file.

notes     named values: the world's identity, and what a host needs to resume its sessions
setups    scene, network, catalog and mod identities, by digest
history   keyframes and batches of the command log, in the order that they happened
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from attrs import astuple, field, frozen

from lanelife.kernel.errors import InputError
from lanelife.server.saves.packing import pack, unpack

APPLICATION_ID = int.from_bytes(b"Lane")
VERSION = 1
LOCK_SECONDS = 0.5
BACKUP_PAGES = 2048  # between two chances to record
WAL_BYTES = 16 << 20

_SCHEMA = (
    "CREATE TABLE notes (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE setups (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    """CREATE TABLE history (id INTEGER PRIMARY KEY, tick INTEGER NOT NULL,
        setup TEXT, rules TEXT, fresh INTEGER, data BLOB NOT NULL)""",
    "CREATE INDEX keyframes ON history (id, tick, setup, rules, fresh) WHERE setup IS NOT NULL",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_COLUMNS = "id, tick, setup, rules, fresh"


class SaveError(InputError):
    """A save that cannot be opened, read or written."""


@frozen
class Entry:
    """A row of the history: a keyframe if it names a setup, or else a batch of the log up to `tick`."""

    id: int  # its place in the history, which need not be the order of writing
    tick: int
    setup: str | None = None
    rules: str | None = None
    # What came before need not lead to this keyframe: a restart, or a gap.
    fresh: bool = field(default=False, converter=bool)


class SaveFile:
    """One thread at a time may use it. Opened to write, it is locked against every other process."""

    def __init__(self, path: Path, *, write: bool = False) -> None:
        self.path = path
        if not write and not path.is_file():
            raise SaveError(f"{path}: there is no such save")
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            with self._explained():
                self.is_new = self._check(write)
        except SaveError:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def notes(self) -> dict[str, Any]:
        with self._explained():
            rows = [] if self.is_new else self._db.execute("SELECT name, data FROM notes")
            return {name: unpack(data) for name, data in rows}

    def keyframes(self) -> list[Entry]:
        with self._explained():
            rows = self._db.execute(f"SELECT {_COLUMNS} FROM history WHERE setup IS NOT NULL ORDER BY id")
            return [Entry(*row) for row in rows]

    def entry_after(self, entry: Entry) -> Entry | None:
        with self._explained():
            query = f"SELECT {_COLUMNS} FROM history WHERE id > ? ORDER BY id LIMIT 1"
            row = self._db.execute(query, (entry.id,)).fetchone()
            return Entry(*row) if row else None

    def last_id(self) -> int:
        with self._explained():
            return 0 if self.is_new else self._db.execute("SELECT max(id) FROM history").fetchone()[0]

    def last_tick(self) -> int:
        with self._explained():
            return self._db.execute("SELECT tick FROM history ORDER BY id DESC LIMIT 1").fetchone()[0]

    def read(self, entry: Entry) -> Any:
        return self._unpacked("SELECT data FROM history WHERE id = ?", entry.id)

    def read_setup(self, digest: str | None) -> Any:
        return self._unpacked("SELECT data FROM setups WHERE digest = ?", digest)

    def write(
        self, history: Sequence[tuple[Entry, bytes]], notes: Mapping[str, Any], setups: Mapping[str, bytes]
    ) -> None:
        """All or nothing, and on the disk when it returns. A note of None is deleted."""
        with self._explained(), self._transaction():
            for statement in _SCHEMA if self.is_new else ():
                self._db.execute(statement)
            self._db.executemany("INSERT OR IGNORE INTO setups VALUES (?, ?)", setups.items())
            for entry, data in history:
                self._insert(entry, data)
            for name, value in notes.items():
                if value is None:
                    self._db.execute("DELETE FROM notes WHERE name = ?", (name,))
                else:
                    self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, pack(value)))
        self.is_new = False

    def trim(self, most_bytes: float) -> None:
        """Drops the oldest history, a keyframe at a time, but never the last keyframe."""
        with self._explained():
            for keyframe in self.keyframes()[1:]:
                if self.used_bytes() <= most_bytes:
                    return
                with self._transaction():
                    self._db.execute("DELETE FROM history WHERE id < ?", (keyframe.id,))
                    used = "SELECT setup FROM history WHERE setup IS NOT NULL"
                    self._db.execute(f"DELETE FROM setups WHERE digest NOT IN ({used})")

    def used_bytes(self) -> int:
        return (self._pragma("page_count") - self._pragma("freelist_count")) * self._pragma("page_size")

    def backup(self, target: Path, between: Callable[[], None]) -> None:
        """Copies the save to a new file. `between` is called along the way, and may write."""
        draft = target.with_name(f"{target.name}.part")
        if target.exists() or draft.exists():
            raise SaveError(
                f"{target if target.exists() else draft}: exists already, and a backup replaces nothing"
            )
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(draft)) as copy:
                    self._db.backup(copy, pages=BACKUP_PAGES, progress=lambda *_: between())
                draft.rename(target)
            finally:
                draft.unlink(missing_ok=True)
        except (sqlite3.Error, OSError) as error:
            raise SaveError(f"{target}: cannot write the backup: {error}") from None

    def _insert(self, entry: Entry, data: bytes) -> None:
        """As a parameter, a keyframe would be copied with the GIL held."""
        self._db.execute(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, zeroblob(?))", (*astuple(entry), len(data))
        )
        with self._db.blobopen("history", "data", entry.id) as blob:
            blob.write(data)

    def _check(self, write: bool) -> bool:
        """Takes the lock, and returns whether the file is empty. It changes nothing in a file of others."""
        if write:
            self._pragma("locking_mode = EXCLUSIVE")
            self._db.execute("BEGIN EXCLUSIVE")
            self._db.execute("ROLLBACK")
        is_new = write and self._pragma("schema_version") == 0
        if not is_new and self._pragma("application_id") != APPLICATION_ID:
            raise SaveError(f"{self.path}: not a Lanelife save; it was left as it is")
        if not is_new and (version := self._pragma("user_version")) != VERSION:
            raise SaveError(
                f"{self.path}: a save of version {version}, and this release reads version {VERSION}"
            )
        if (verdict := self._pragma("quick_check(1)")) != "ok":
            raise self._damaged(" ".join(verdict.split()))
        if not is_new and not self.keyframes():
            raise self._damaged("it has no keyframe")
        for setting in (
            "journal_mode = WAL",
            "synchronous = FULL",
            f"journal_size_limit = {WAL_BYTES}",
        ) * write:
            self._pragma(setting)
        return is_new

    def _pragma(self, text: str) -> Any:
        return next(iter(self._db.execute(f"PRAGMA {text}").fetchall()), [None])[0]

    def _unpacked(self, query: str, key: object) -> Any:
        with self._explained():
            if (row := self._db.execute(query, (key,)).fetchone()) is None:
                raise self._damaged("a part is missing")
            return unpack(row[0])

    def _damaged(self, detail: object) -> SaveError:
        return SaveError(
            f"{self.path}: the save is damaged, or is no save ({detail}). It was left as it is: "
            "restore a backup, or move it away to start afresh"
        )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if "locked" in str(error):
                raise SaveError(
                    f"{self.path}: the save is in use by another server. Stop that one, give this one "
                    "another --save, or take a copy with `lanelife ctl backup`"
                ) from None
            hint = "; is the disk full?" if "I/O" in str(error) else ""
            raise SaveError(f"{self.path}: cannot use the save: {error}{hint}") from None
        except (sqlite3.DatabaseError, zlib.error, TypeError, UnicodeDecodeError) as error:
            raise self._damaged(error) from None
        except OSError as error:
            raise SaveError(f"{self.path}: cannot use the save: {error.strerror}") from None
