"""The layouts of snapshots and reports, which are packed little-endian with no hidden padding.

    snapshot   HEADER, then LEAVE, ENTER, TRACK and LOOK records, as many of each as the header says;
               then, if there are any, a count of EXTRA records and those
    report     REPORT

A handle is a client's own small number for an agent. It holds from the agent's ENTER to its LEAVE.
"""

import math
import struct
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class ProtocolError(ValueError):
    """Bytes that are not a message of this protocol."""


class Kind(IntEnum):
    """The first byte of every message."""

    PACKED_MAP = 0
    SNAPSHOT = 1
    REPORT = 2


class State(IntEnum):
    """What an agent is doing."""

    MOVE = 0
    WAIT = 1
    DWELL = 2
    IDLE = 3


class Show(IntFlag):
    """The flags that say how to draw an agent."""

    HIDDEN = 1  # in a tunnel
    BRAKING = 2
    LEFT = 4  # indicators
    RIGHT = 8
    PLAYER = 16  # a player's body


class Extra(IntEnum):
    """The kinds of optional field, which are sent only for the few agents that have one.

    An agent enters with each at 0.
    """

    BEACON = 1  # flashing lights and a siren
    FOOTING = 2
    LINE = 3  # the number of a vehicle's line, in UTF-8. A second record goes on where the first ends


MOST_EXTRAS = len(Extra) + 1  # of one agent


class Footing(IntEnum):
    """What keeps an agent where it is, if it is no player's body."""

    TRAFFIC = 0
    PROP = 1
    PARKED = 2  # by a player
    LENT = 3  # to a client's own physics


# A `look` is the Show bits, with the State above them.
STATE_SHIFT = 5
SHOW_MASK = (1 << STATE_SHIFT) - 1
STATE_MASK = 3  # the top bit has no meaning yet, and clients ignore it

# What one step of each integer field is worth.
PLACE_UNIT = 0.01  # m
ANGLE_UNIT = math.tau / 65536  # rad
SPEED_UNIT = 0.01  # m/s
ACCEL_UNIT = 1 / 16  # m/s²
CURVATURE_UNIT = 1 / 32768  # rad/m
PACE_UNIT = 1 / 256
TICK_WRAP = 65536  # a track holds the low bits of its tick
CLOCK_UNIT, CLOCK_WRAP = 0.001, 65536  # s; a report holds the low bits of its client's clock

MAX_COORDINATE = 2e7  # m; what a track's place can hold

HEADER = np.dtype(
    [
        ("kind", "u1"),
        ("reset", "u1"),  # 1: forget every handle first
        ("pace", "<u2"),  # simulated seconds per real second; 0 while paused
        ("leaves", "<u2"),
        ("enters", "<u2"),
        ("tracks", "<u2"),
        ("looks", "<u2"),
        ("sequence", "<u4"),
        ("tick", "<i8"),
    ]
)
HEADER_STRUCT = struct.Struct("<BBHHHHHIq")

LEAVE = np.dtype([("handle", "<u2")])
ENTER = np.dtype(
    [
        ("handle", "<u2"),
        ("type", "<u2"),
        ("color", "<u4"),
        ("id", "<i8"),
        ("consist", "<i8"),
        ("owner", "<i4"),  # the player whose body this is, or 0
    ]
)
TRACK = np.dtype(
    [
        ("handle", "<u2"),
        ("tick", "<u2"),
        ("x", "<i4"),
        ("y", "<i4"),
        ("z", "<i4"),
        ("heading", "<i2"),
        ("pitch", "<i2"),
        ("speed", "<i2"),
        ("curvature", "<i2"),
        ("accel", "i1"),
        ("look", "u1"),
    ]
)
LOOK = np.dtype([("handle", "<u2"), ("look", "u1")])
SECTIONS = (LEAVE, ENTER, TRACK, LOOK)
EXTRA_COUNT = np.dtype("<u4")
EXTRA = np.dtype([("handle", "<u2"), ("kind", "<u2"), ("value", "<u4")])


class Has(IntFlag):
    """Which parts of a report are filled in."""

    CAMERA = 1
    BODY = 2
    CLOCK = 4  # when the body had that pose


CAMERA_FIELDS = ("x", "y", "z", "heading")
BODY_FIELDS = ("body_x", "body_y", "body_z", "body_heading", "body_speed")
REPORT = np.dtype(
    [("kind", "u1"), ("has", "u1"), ("clock", "<u2"), ("acknowledged", "<u4")]
    + [(name, "<f8") for name in CAMERA_FIELDS + BODY_FIELDS]
)
REPORT_STRUCT = struct.Struct("<BBHI9d")
# Arithmetic on flag enums costs more than a send.
_REPORT, (_HAS_CAMERA, _HAS_BODY, _HAS_CLOCK) = int(Kind.REPORT), map(int, Has)
_NO_CAMERA, _NO_BODY = (0.0,) * len(CAMERA_FIELDS), (0.0,) * len(BODY_FIELDS)


def pack_report(
    acknowledged: int, camera: tuple[float, ...] | None, body: tuple[float, ...] | None, posed: float | None
) -> bytes:
    """A report. `posed` is when the body had its pose, in seconds, if that is to be told."""
    has, clock = _HAS_CAMERA * bool(camera) + _HAS_BODY * bool(body), 0
    if body and posed is not None:
        has, clock = has + _HAS_CLOCK, round(posed / CLOCK_UNIT) % CLOCK_WRAP
    return REPORT_STRUCT.pack(_REPORT, has, clock, acknowledged, *(camera or _NO_CAMERA), *(body or _NO_BODY))


class Header(NamedTuple):
    """A snapshot's header, unpacked."""

    kind: int
    reset: int
    pace: int
    leaves: int
    enters: int
    tracks: int
    looks: int
    sequence: int
    tick: int


def read_header(data: bytes) -> Header:
    if len(data) < HEADER.itemsize:
        raise ProtocolError(f"a snapshot of {len(data)} bytes is shorter than its header")
    return Header._make(HEADER_STRUCT.unpack_from(data))


def read_sections(data: bytes, header: Header) -> list[NDArray[np.void]]:
    """A snapshot's LEAVE, ENTER, TRACK, LOOK and EXTRA records."""
    counts = (header.leaves, header.enters, header.tracks, header.looks)
    sections, at = [], HEADER.itemsize
    for dtype, count in zip(SECTIONS, counts, strict=True):
        end = at + count * dtype.itemsize
        if end > len(data):
            raise ProtocolError(f"a snapshot of {len(data)} bytes is shorter than its header says")
        sections.append(np.frombuffer(data, dtype, count, at))
        at = end
    extras = data[at + EXTRA_COUNT.itemsize :]
    count = int.from_bytes(data[at : at + EXTRA_COUNT.itemsize], "little")
    if count * EXTRA.itemsize > len(extras):
        raise ProtocolError(f"a snapshot of {len(data)} bytes is shorter than its count of extras says")
    return [*sections, np.frombuffer(extras, EXTRA, count)]
