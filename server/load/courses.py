"""Seeded random drives for a load's players, along the roads that any of them has been sent."""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.bots.roads import JOINED
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.chunks import CHUNK_SIZE, Chunk, StripKind
from lanelife.clients.protocol.messages import Position
from lanelife.kernel.jit import Row, Table, Tables
from lanelife.server.load.compiling import compiler

SPEED = 10.0
STEP = SPEED * REPORT_SECONDS
MOST_STRIPS = 8  # in one step
SQUARES = 256  # along each side, after which the squares share their lists
_ROAD = int(StripKind.ROAD)
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1  # Lehmer's generator

_PLACE = [(axis, "f8") for axis in "xyz"]
COURSE = np.dtype(
    [
        *_PLACE,
        ("heading", "f8"),
        ("speed", "f8"),
        ("point", "i4"),  # that it is making for
        ("end", "i4"),  # of its strip's points
        ("dice", "i8"),
        ("is_driven", "?"),
    ],
    align=True,
)


class CourseTables(Tables):
    courses = Table(COURSE)
    points = Table(_PLACE)
    # Each with its start, and chained to the others that start in its square. Row 0 ends every chain.
    strips = Table([*_PLACE, ("first", "i4"), ("end", "i4"), ("next", "i8")])
    squares = Table("i8")


class Courses:
    """A course for each player, by number. One stands still while it knows of no road ahead."""

    def __init__(self, players: int) -> None:
        self.tables = CourseTables(courses=np.zeros(players, COURSE), squares=np.zeros(SQUARES**2, np.int64))
        self._strips, self._points = 1, 0

    def warm_up(self) -> None:
        self.add_roads(codec.decode_from_server(codec.encode(Chunk((0, 0)))))
        self.advance(len(self.tables.courses), 1)

    def start(self, number: int, pos: Position) -> None:
        self.tables.courses[number] = (*pos, 0, 0, 0, 0, hash((number, 0)) % (_MODULUS - 1) + 1, False)

    def set_off(self, number: int) -> None:
        self.tables.courses["is_driven"][number] = True

    def pose(self, number: int) -> tuple[Position, float, float]:
        """The present place, heading and speed."""
        x, y, z, heading, speed, *_ = self.tables.courses[number].item()
        return (x, y, z), heading, speed

    def advance(self, first: int, every: int) -> None:
        """Moves some of them on by one report."""
        _advance(self.tables, first, every)

    def add_roads(self, chunk: Chunk) -> None:
        tables = self.tables
        for name, rows in (
            ("strips", self._strips + len(chunk.strips)),
            ("points", self._points + len(chunk.points)),
        ):
            if rows > len(getattr(tables, name)):
                tables.grow([name], 2 * rows)
        self._strips, self._points = _add_roads(
            tables, self._strips, self._points, chunk.strips, chunk.points.reshape(-1), *chunk.corner
        )


@compiler.entry
def _add_roads(
    tables: CourseTables,
    row: int,
    end: int,
    strips: NDArray[np.void],
    numbers: NDArray[np.float32],
    west: float,
    north: float,
) -> tuple[int, int]:
    """Returns the next rows of `strips` and `points`."""
    for index in range(len(strips)):
        given, strip = strips[index], tables.strips[row]
        if given.kind != _ROAD or not given.count:
            continue
        strip.first = end
        for at in range(given.first, given.first + given.count):
            point = tables.points[end]
            point.x, point.y, point.z = (
                numbers[3 * at] + west,
                numbers[3 * at + 1],
                numbers[3 * at + 2] + north,
            )
            end += 1
        start = tables.points[strip.first]
        strip.x, strip.y, strip.z, strip.end = start.x, start.y, start.z, end
        square = _square(start.x, start.z)
        strip.next, tables.squares[square] = tables.squares[square], row
        row += 1
    return row, end


@compiler.inner
def _square(x: float, z: float) -> int:
    return math.floor(x / CHUNK_SIZE) % SQUARES * SQUARES + math.floor(z / CHUNK_SIZE) % SQUARES


@compiler.entry
def _advance(tables: CourseTables, first: int, every: int) -> None:
    for number in range(first, len(tables.courses), every):
        if tables.courses[number].is_driven:
            _step(tables, tables.courses[number])


@compiler.inner
def _step(tables: CourseTables, course: Row) -> None:
    left, strips, course.speed = STEP, 0, 0.0
    while left > 0:
        if course.point == course.end:
            strips += 1
            if strips > MOST_STRIPS or not _choose_strip(tables, course):
                return
        goal = tables.points[course.point]
        dx, dy, dz = goal.x - course.x, goal.y - course.y, goal.z - course.z
        length = math.sqrt(dx * dx + dz * dz)
        if length > JOINED / 2:  # a joint between two strips is too short to have a heading
            course.heading = math.atan2(dx, dz)
        share = left / length if length > left else 1.0
        course.x, course.y, course.z = course.x + dx * share, course.y + dy * share, course.z + dz * share
        course.point += length <= left
        left -= length
    course.speed = SPEED


@compiler.inner
def _choose_strip(tables: CourseTables, course: Row) -> bool:
    """Takes any strip that starts where a course is, or else the nearest in its square, if that has one."""
    row, least, ties = tables.squares[_square(course.x, course.z)], 3 * CHUNK_SIZE * CHUNK_SIZE, 0
    while row:
        strip = tables.strips[row]
        dx, dy, dz = strip.x - course.x, strip.y - course.y, strip.z - course.z
        squared, row = max(dx * dx + dy * dy + dz * dz, JOINED * JOINED), strip.next
        if squared <= least:
            least, ties = squared, ties + 1 if squared == least else 1
            course.dice = course.dice * _MULTIPLIER % _MODULUS
            if course.dice % ties == 0:
                course.point, course.end = strip.first, strip.end
    return ties > 0
