"""The turns of clients on plain sockets, in compiled code: each reads what has come, and sends its report.

System calls of one kind are kept together, and apart from Python, or they would push each other out of the
processor's caches.
"""

import numpy as np

from lanelife.clients.library.client import SILENCE_SECONDS
from lanelife.clients.protocol import records
from lanelife.kernel.jit import Table, Tables
from lanelife.server.load.compiling import compiler
from lanelife.server.load.courses import Courses, CourseTables
from lanelife.server.load.skimming import Seats, SkimTables, skim
from lanelife.server.transports import zmtp
from lanelife.server.transports.foreign import receive, send
from lanelife.server.transports.zmtp import LONG, LONG_HEAD, SHORT_HEAD

INBOX_BYTES, READ_BYTES = 1 << 23, 1 << 20
_BODY = int(records.Has.BODY)
_CAMERA_POSE, _BODY_POSE = (0.0,) * len(records.CAMERA_FIELDS), (0.0,) * len(records.BODY_FIELDS)

Left = list[tuple[int, bytes]]
"""Clients that must go on by themselves, by number, and the bytes that each goes on from."""


class _Tables(Tables):
    inbox = Table("u1")
    left = Table([("number", "i8"), ("start", "i8"), ("end", "i8")])
    frame = Table("u1")
    report = Table(records.REPORT, single=True)  # within that


class Exchange:
    """Takes the turns of some seats. Each reports a course's pose, in one of so many turns."""

    def __init__(self, seats: Seats, courses: Courses, report_every: int, *, has_bodies: bool) -> None:
        self._seats, self._courses, self._report_every = seats, courses, report_every
        self._body = _BODY_POSE if has_bodies else None
        frame = np.zeros(SHORT_HEAD + records.REPORT.itemsize, np.uint8)
        self._tables = _Tables(
            inbox=np.zeros(INBOX_BYTES, np.uint8), frame=frame, report=frame[SHORT_HEAD:].view(records.REPORT)
        )

    def warm_up(self) -> None:
        self.read(range(0), 0.0)
        _report_all(self._tables, self._seats.tables, self._courses.tables, 0, 0, 1, 1, 1)

    def read(self, numbers: range, now: float) -> Left:
        tables = self._tables
        if len(tables.left) < len(numbers):
            tables.grow(["left"], 2 * len(numbers))
        count = _read_all(tables, self._seats.tables, numbers.start, numbers.stop, numbers.step, now)
        self._seats.note_arrivals()
        left = tables.left[:count].tolist()
        return [(number, tables.inbox[start:end].tobytes()) for number, start, end in left]

    def report(self, numbers: range, players: int, now: float) -> Left:
        """The seats are dealt out among so many players' courses. What is left is unsent."""
        tables, seats, courses = self._tables, self._seats.tables, self._courses.tables
        tables.frame.data[:] = zmtp.frame(0, records.pack_report(0, _CAMERA_POSE, self._body, now))
        first, stop, step, unsent = numbers.start, numbers.stop, numbers.step, []
        while first < stop:
            number, sent = _report_all(tables, seats, courses, first, stop, step, players, self._report_every)
            if number < stop:
                unsent.append((number, tables.frame[sent:].tobytes()))
            first = number + step
        return unsent


@compiler.entry
def _read_all(tables: _Tables, skimming: SkimTables, first: int, stop: int, step: int, now: float) -> int:
    """Returns how many seats it has left to their clients."""
    inbox, count, free = tables.inbox, 0, 0
    for number in range(first, stop, step):
        seat, start, end = skimming.seats[number], free, free
        is_read = seat.may_read and free + READ_BYTES <= len(inbox)
        if is_read:
            end = receive(seat.socket, inbox, free, free + READ_BYTES)
        while start + LONG_HEAD <= end and inbox[start] | LONG == LONG:
            body, size = start + (LONG_HEAD if inbox[start] else SHORT_HEAD), 0
            for at in range(start + 1, body):
                size = size << 8 | inbox[at]
            if not 0 < size <= end - body or not skim(skimming, number, inbox, body, body + size):
                break
            start, seat.heard = body + size, now
        if start < end or not (is_read and seat.is_steady) or now - seat.heard > SILENCE_SECONDS:
            left = tables.left[count]
            left.number, left.start, left.end = number, start, end
            count, free = count + 1, end
    return count


@compiler.entry
def _report_all(
    tables: _Tables,
    skimming: SkimTables,
    driving: CourseTables,
    first: int,
    stop: int,
    step: int,
    players: int,
    every: int,
) -> tuple[int, int]:
    """Reports until a socket takes less than all. Returns that seat and the bytes that it took, or `stop`."""
    report = tables.report
    for number in range(first, stop, step):
        seat, course = skimming.seats[number], driving.courses[number % players]
        seat.turns += 1
        if not seat.may_report or seat.turns % every:
            continue
        report.acknowledged, report.heading = seat.sequence, course.heading
        report.x, report.y, report.z = course.x, course.y, course.z
        if report.has & _BODY:
            report.body_x, report.body_y, report.body_z = course.x, course.y, course.z
            report.body_heading, report.body_speed = course.heading, course.speed
        sent = send(seat.socket, tables.frame, 0, len(tables.frame))
        if sent < len(tables.frame):
            return number, sent
    return stop, 0
