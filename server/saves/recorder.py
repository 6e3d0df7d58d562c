"""Gathers a running world's history, and hands it to the writer in batches.

A batch of the log is a list of [tick, item], where an item is a command that was applied at that
boundary, the state hash on reaching it, or None for a step of no ticks.
"""

import itertools
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Any

from attrs import frozen

from lanelife.kernel.commands import Command, Outcome, command_to_data
from lanelife.server.saves.database import Entry, SaveError, SaveFile
from lanelife.server.saves.keyframes import Packer
from lanelife.server.saves.packing import pack
from lanelife.server.saves.playback import current_rules
from lanelife.server.saves.watched import WatchedWorld
from lanelife.server.saves.writer import Job, Writer

FLUSH_SECONDS = 0.5
RETRY_SECONDS = 5.0
HASH_SHARE, RESTING_HASH_SHARE = 0.05, 0.002  # of the time; a small world is hashed at every tick
MAX_HASHED_SLOTS = 10_000  # in a larger world a hash would make a tick late, and keyframes are the checks
KEYFRAME_SHARE = 0.02  # of one core's time, at most
MAX_BACKLOG = 120  # jobs; a disk that is this far behind has failed
MEGABYTE = 1 << 20

Saved = Callable[[str | None], None]
"""Told None once something is on the disk, or else why it is not."""


@frozen
class StoredSetup:
    digest: str
    data: bytes


def _pack_log(log: list[tuple[int, Any]]) -> bytes:
    return pack([(tick, command_to_data(item) if isinstance(item, Command) else item) for tick, item in log])


class Recorder:
    """Records a world in its save, starting with a keyframe.

    `notes` are the save's; change them through `note`.
    """

    def __init__(
        self,
        save: SaveFile,
        world: WatchedWorld,
        setup: StoredSetup,
        notes: dict[str, Any],
        keyframe_seconds: float = 30.0,
        history_megabytes: float = 512.0,
    ) -> None:
        self.path, self.notes = save.path, notes
        self.failure: str | None = None
        self.saved_tick = world.tick
        self.before_write: Callable[[], None] = lambda: None  # for a note that is dear to keep up to date
        self._world, self._digest, self._keyframe_seconds = world, setup.digest, keyframe_seconds
        self._log: list[tuple[int, Any]] = []
        self._changed: set[str] = set()
        self._unsure: set[str] = set()  # notes whose write failed
        self._waiting: list[Saved] = []
        self._awaiting_keyframe: list[Saved] = []
        self._under_way: deque[tuple[Job, int, list[Saved]]] = deque()
        self._keyframe_wanted = self._closed = False
        self._hash_credit = 0.0
        self._flushed = self._keyframed = time.monotonic()
        self._keyframe_tick = world.tick
        self._ids, self._packer = itertools.count(save.last_id() + 1), Packer()
        self._packing: deque[tuple[Entry, Future[bytes], list[Saved]]] = deque()
        entry, packed = self._keyframe(fresh=True)
        save.write([(entry, packed.result())], notes, {setup.digest: setup.data})
        self._packer.seconds = 0.0  # the first includes loading compiled code
        self._writer = Writer(save, history_megabytes * MEGABYTE)
        world.on_step = self._record

    def _record(self, tick: int, outcomes: Sequence[Outcome]) -> None:
        self._log += [(tick, each.command) for each in outcomes if each.refusal is None]
        if self._world.tick > tick:
            self._hash_if_affordable(self._world.tick - tick)
        elif self._log[-1:] != [(tick, None)]:
            self._log.append((tick, None))

    def note(self, name: str, value: Any) -> None:
        """Sets a named value, which is stored together with the commands that were recorded by then.

        None deletes it.
        """
        if value is not None:
            self.notes[name] = value
        elif self.notes.pop(name, None) is None:
            return
        self._changed.add(name)

    def when_saved(self, then: Saved, *, keyframe: bool = False) -> None:
        (self._awaiting_keyframe if keyframe else self._waiting).append(then)
        self._keyframe_wanted |= keyframe

    @property
    def is_awaited(self) -> bool:
        return bool(self._waiting) or any(waiting for _, _, waiting in self._under_way)

    def backup(self, target: Path, then: Saved) -> None:
        self._start(Job(backup=target), self._world.tick, [then])

    def poll(self) -> None:
        """Starts the writes that are due, and tells of those that are done.

        Call it between steps, several times a second.
        """
        while self._under_way and self._under_way[0][0].done.done():
            self._finish(*self._under_way.popleft())
        for job, tick, waiting in self._under_way:  # a long backup must not hold up the batches behind it
            if waiting and job.done.done():
                self._finish(job, tick, waiting)
        unwritten = sum(not job.done.done() for job, _, _ in self._under_way)
        if unwritten >= MAX_BACKLOG:
            self.failure = f"{self.path}: the disk is not keeping up"
        self._store_keyframes(unpacked_too=False)
        waited = time.monotonic() - self._flushed
        if self.failure is not None:
            self._log = []
            self._tell(self._waiting, self.failure)
            self._tell(self._awaiting_keyframe, self.failure)
            if waited >= RETRY_SECONDS and not unwritten:
                self._flush(fresh=True)
        elif self._waiting or self._awaiting_keyframe or waited >= FLUSH_SECONDS:
            self._flush()

    def keep_up(self) -> None:
        """Polls for a run that is not in real time: it waits for the disk, and raises on a failure."""
        self._keyframe_wanted |= (
            self._world.tick - self._keyframe_tick >= self._keyframe_seconds * self._world.tick_rate
        )
        if self._keyframe_wanted:
            self._store_keyframes(unpacked_too=True)
            wait([job.done for job, _, _ in self._under_way])
            self._flush()
        self.poll()
        if self.failure is not None:
            raise SaveError(self.failure)

    def close(self) -> None:
        """Closes the save with a keyframe, so that the next start has no log to run."""
        if self._closed:
            return
        self._closed = self._keyframe_wanted = True
        self._flush(fresh=self.failure is not None)
        self._store_keyframes(unpacked_too=True)
        self._writer.close()
        self._packer.close()
        while self._under_way:
            self._finish(*self._under_way.popleft())
        if self.failure is not None:
            raise SaveError(f"{self.failure}. The save holds the world up to tick {self.saved_tick}")

    def _hash_if_affordable(self, ticks: int) -> None:
        self._hash_credit = min(0.0, self._hash_credit + HASH_SHARE * ticks / self._world.tick_rate)
        if self._hash_credit == 0 and self._world.slots <= MAX_HASHED_SLOTS:
            began = time.thread_time()
            self._log.append((self._world.tick, self._world.hash()))
            dearness = HASH_SHARE / RESTING_HASH_SHARE if self._world.is_resting else 1
            self._hash_credit -= (time.thread_time() - began) * dearness

    def _keyframe(self, fresh: bool) -> tuple[Entry, Future[bytes]]:
        world = self._world
        self._keyframed, self._keyframe_tick, self._keyframe_wanted = time.monotonic(), world.tick, False
        entry = Entry(next(self._ids), world.tick, self._digest, current_rules(), fresh)
        return entry, self._packer.start(world)

    def _is_keyframe_due(self) -> bool:
        interval = max(self._keyframe_seconds, self._packer.seconds / KEYFRAME_SHARE)
        overdue = self._world.tick > self._keyframe_tick and time.monotonic() - self._keyframed >= interval
        return self._keyframe_wanted or (overdue and not self._packing and self._packer.is_ready(self._world))

    def _flush(self, fresh: bool = False) -> None:
        self.before_write()
        self._flushed, tick = time.monotonic(), self._world.tick
        job = Job(notes={name: self.notes.get(name) for name in self._changed | self._unsure})
        if fresh:  # no log may be written before it is
            self._store_keyframes(unpacked_too=True)
            entry, packed = self._keyframe(fresh=True)
            job.history.append((entry, packed.result))
        elif self._log or tick > self.saved_tick:
            job.history.append((Entry(next(self._ids), tick), partial(_pack_log, self._log)))
        if self._is_keyframe_due():
            self._packing.append((*self._keyframe(fresh=False), self._awaiting_keyframe))
        else:
            self._waiting += self._awaiting_keyframe
        if job.history or job.notes or self._waiting:
            self._start(job, tick, self._waiting)
        self._log, self._changed, self._unsure = [], set(), set()
        self._waiting, self._awaiting_keyframe = [], []

    def _store_keyframes(self, *, unpacked_too: bool) -> None:
        """Writes packed keyframes.

        The log has gone on meanwhile, and each takes the place that was kept for it.
        """
        while self._packing and (unpacked_too or self._packing[0][1].done()):
            entry, packed, waiting = self._packing.popleft()
            self._start(Job([(entry, packed.result)]), entry.tick, waiting)

    def _start(self, job: Job, tick: int, waiting: list[Saved]) -> None:
        self._under_way.append((job, tick, waiting))
        self._writer.put(job)

    def _finish(self, job: Job, tick: int, waiting: list[Saved]) -> None:
        error = job.done.exception()
        if job.backup is None and error is not None:
            self.failure = str(error)
            self._unsure.update(job.notes)
        elif job.backup is None:
            self.saved_tick = max(self.saved_tick, tick)
            if any(entry.fresh for entry, _ in job.history):
                self.failure = None
        self._tell(waiting, None if error is None else str(error))

    @staticmethod
    def _tell(waiting: list[Saved], failure: str | None) -> None:
        while waiting:
            waiting.pop(0)(failure)
