"""The thread that writes a save, so that no tick waits for the disk."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from attrs import Factory, define

from lanelife.server.saves.database import Entry, SaveError, SaveFile


@define
class Job:
    """One transaction for the writer, or a backup."""

    history: list[tuple[Entry, Callable[[], bytes]]] = Factory(list)  # packed when their turn comes
    notes: dict[str, Any] = Factory(dict)
    backup: Path | None = None
    done: Future[None] = Factory(Future)


class Writer:
    """Does jobs in order.

    After a failed write it refuses every job until one starts afresh, so that no hole is silent.
    """

    def __init__(self, save: SaveFile, most_bytes: float) -> None:
        self._save, self._most_bytes = save, most_bytes
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="save", daemon=True)
        self._thread.start()

    def put(self, job: Job) -> None:
        self._jobs.put(job)

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        self._save.close()

    def _run(self) -> None:
        while job := self._jobs.get():
            self._do(job)

    def _do(self, job: Job, *, in_backup: bool = False) -> None:
        try:
            if job.backup is None:
                self._write(job)
            elif in_backup:
                raise SaveError("another backup is running")
            else:
                self._save.backup(job.backup, self._do_waiting)
        except Exception as error:
            job.done.set_exception(error)
        else:
            job.done.set_result(None)

    def _do_waiting(self) -> None:
        for _ in range(self._jobs.qsize()):
            if job := self._jobs.get():
                self._do(job, in_backup=True)
            else:
                self._jobs.put(None)

    def _write(self, job: Job) -> None:
        if self._failure and not any(entry.fresh for entry, _ in job.history):
            raise self._failure.with_traceback(None)
        try:
            self._save.write([(entry, packed()) for entry, packed in job.history], job.notes, {})
            if any(entry.setup for entry, _ in job.history):
                self._save.trim(self._most_bytes)
            self._failure = None
        except Exception as error:
            self._failure = error
            raise
