"""The arrays and events that a host reads from a world. Positions are metres: +X east, +Y up, +Z south."""

import math
from collections.abc import Collection
from enum import IntEnum, IntFlag
from typing import Any, Literal

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

__all__ = [
    "AGENT_VIEW",
    "HOLDS",
    "LEAST_SIGHT",
    "MARK",
    "MOST_SIGHT",
    "OBSERVER_POSE",
    "PARKED_SLOT",
    "POSE",
    "STRIP",
    "AnyEvent",
    "Chat",
    "Contact",
    "Drawing",
    "Event",
    "Footing",
    "GameEvent",
    "Horn",
    "Line",
    "MarkKind",
    "Offence",
    "Player",
    "Returned",
    "RoadPlace",
    "Route",
    "Rules",
    "Sent",
    "Show",
    "State",
    "StripKind",
    "Weather",
    "ZoneEvent",
]


class State(IntEnum):
    """What an agent is doing: moving, waiting in traffic, dwelling at a stop, parked, or parking."""

    MOVE = 0
    WAIT = 1
    DWELL = 2
    IDLE = 3
    PARKING = 4  # on its way into a bay


class Show(IntFlag):
    """The flags of a pose that say how to draw it."""

    HIDDEN = 1  # in a tunnel, or a train's car that has left the map
    BRAKING = 2
    LEFT = 4  # indicators
    RIGHT = 8
    PLAYER = 16  # a player's body
    ENTERED = 32  # came in at the map's edge or on a runway
    LEAVING = 64  # will go at the map's edge or on a runway
    BEACON = 128  # flashing lights and a siren


class Footing(IntEnum):
    """What keeps an agent where it is, if it is no player's body."""

    TRAFFIC = 0
    PROP = 1
    PARKED = 2  # in a bay, or by a player
    LENT = 3  # to a client's own physics


POSE = np.dtype(
    [
        ("id", "i8"),  # above zero, never reused
        ("consist", "i8"),  # the lead's id on every car of a train, and on a trailer and its tractor; else 0
        ("owner", "i8"),  # the observer whose body this is, where `show` has PLAYER, or to whom it is lent
        ("number", "u8"),  # that a vehicle on a line shows, as `line_number` packs it, or 0
        ("x", "f8"),  # the centre of the footprint
        ("y", "f8"),
        ("z", "f8"),
        ("heading", "f4"),
        ("pitch", "f4"),  # nose up is positive; a fallen walker lies at a right angle
        ("speed", "f4"),  # along the heading; negative for a train that runs backwards
        ("accel", "f4"),
        ("turn_rate", "f4"),
        ("slot", "i4"),  # below `World.slots`, fixed for an agent's life, and reused afterwards
        ("color", "u4"),
        ("type", "u2"),
        ("agent_class", "u1"),
        ("state", "u1"),
        ("show", "u1"),
        ("footing", "u1"),
    ],
    align=True,
)


def line_number(ref: str) -> int:
    """The start of a line's `ref` as two little-endian words, each of whole characters in UTF-8."""
    first = ref.encode(errors="replace")[:4].decode(errors="ignore")
    second = ref[len(first) :].encode(errors="replace")[:4].decode(errors="ignore")
    return int.from_bytes(first.encode(), "little") | int.from_bytes(second.encode(), "little") << 32


PARKED_SLOT = np.dtype([("id", "i8"), ("slot", "i8")])  # a parked car, as a ParkedWatch numbers it

AGENT_VIEW = np.dtype(
    [
        *((name, POSE[name]) for name in POSE.names or ()),
        ("lane", "u8"),  # the key of the lane under its nose; 0 off the lanes
        ("s", "f8"),
        ("length", "f4"),
        ("width", "f4"),
        ("seed", "u8"),
        ("since", "i8"),  # the last tick at which it was moving or meant to stand
        ("spawned_tick", "i8"),
        ("hops", "i4"),
        ("line", "i4"),  # an index into the network's lines, or -1
        ("hold", "u1"),  # what it waits for, as an index into HOLDS
        ("hidden", "?"),
        ("kerb", "?"),
        ("give_way", "?"),
        ("routed", "?"),  # on its way to a destination
        ("kept", "?"),
        ("reckless", "?"),  # it ignores the rules
        ("riding", "?"),
    ],
    align=True,
)
HOLDS = ("", "queue", "red light", "sign", "cross traffic", "no room beyond", "no way on")

OBSERVER_POSE = np.dtype(
    [
        ("observer", "i8"),
        ("x", "f8"),
        ("y", "f8"),
        ("z", "f8"),
        ("heading", "f8"),
        # Read only for an observer that has a body.
        ("body_x", "f8"),
        ("body_y", "f8"),
        ("body_z", "f8"),
        ("body_heading", "f8"),
        ("body_speed", "f8"),
    ]
)


class StripKind(IntEnum):
    """The class of way that a strip is part of."""

    ROAD = 0
    RAIL = 1
    PATH = 2
    WATER = 3


class Line(IntEnum):
    """The marking along one side of a strip."""

    NONE = 0
    DASHED = 1  # between lanes of one direction
    CENTRE = 2  # against oncoming traffic
    KERB = 3


STRIP = np.dtype(
    [
        ("key", "u8"),  # the lane's stable key
        ("junction", "u8"),  # on a connector, its junction's stable key; else 0
        ("first", "i4"),  # into `Drawing.points`, in the direction of travel
        ("count", "i4"),
        ("width", "f4"),
        ("speed", "f4"),
        ("kind", "u1"),
        ("left_line", "u1"),
        ("right_line", "u1"),
        ("bridge", "?"),
        ("tunnel", "?"),
    ],
    align=True,
)


class MarkKind(IntEnum):
    """What a mark across a lane stands for."""

    LIGHT = 0
    STOP = 1
    YIELD = 2
    CROSSING = 3  # a path across the lane
    LEVEL_CROSSING = 4


MARK = np.dtype(
    [
        ("lane", "u8"),
        ("x", "f8"),  # on the lane's centre line
        ("y", "f8"),
        ("z", "f8"),
        ("heading", "f4"),  # of the traffic that meets it
        ("width", "f4"),
        # With t = (tick + offset) % cycle, a light is green for t < green, then amber for `amber` ticks.
        ("cycle", "i4"),
        ("offset", "i4"),
        ("green", "i4"),
        ("amber", "i4"),
        ("kind", "u1"),
    ],
    align=True,
)


@frozen(eq=False)
class Drawing:
    """The lane graph as a viewer draws it: one strip per lane, and marks across lanes."""

    strips: NDArray[np.void]
    points: NDArray[np.float64]  # rows of [x, y, z]
    marks: NDArray[np.void]


@frozen
class Event:
    """A spawn, a removal, an agent's contact with a player's body, or the end of an order."""

    kind: Literal["spawn", "remove", "contact", "arrived", "no_route", "boarded", "alighted"]
    tick: int
    agent: int
    type: str
    reason: str | None = None  # of a removal; of a spawn, "door" or "board" if a walker came out of one
    observer: int | None = None  # whose body was touched
    vehicle: int | None = None  # that was boarded or left


@frozen(kw_only=True)
class Contact(Event):
    """The start of a touch between a player's body, or an agent that is lent to them, and `agent`."""

    player: int  # the same as `observer`
    body: int  # the id of what touched it
    speed: float  # at which the two were closing
    point: tuple[float, float, float]
    normal: tuple[float, float, float]  # a level unit vector, from the body into the agent


@frozen
class Offence:
    """A driver's breaking of a rule of the road."""

    kind: Literal["ran_red", "speeding", "wrong_way"]
    tick: int
    player: int
    pos: tuple[float, float, float]
    speed: float
    limit: float | None = None  # that a speeding driver broke


@frozen
class ZoneEvent:
    """A player's crossing of a zone's rim."""

    kind: Literal["zone_enter", "zone_leave"]
    tick: int
    player: int
    zone: str
    mod: str = ""  # whose zone it is


@frozen
class Returned:
    """The end of an agent's loan to a player's client."""

    kind: Literal["returned"]
    tick: int
    player: int
    agent: int


@frozen
class Chat:
    """A line of chat. The server's own has no player and no name."""

    kind: Literal["chat"]
    tick: int
    player: int | None
    name: str | None
    text: str
    to: tuple[int, ...] | None = None  # players; none for every client


@frozen
class Horn:
    """The sound of a player's horn."""

    kind: Literal["horn"]
    tick: int
    player: int
    pos: tuple[float, float, float]


@frozen
class Sent:
    """An event of a game's own, for clients."""

    kind: Literal["send"]
    tick: int
    name: str
    data: dict[str, Any]
    to: tuple[int, ...] | None = None


GameEvent = Chat | Horn | Sent | Contact | Offence | ZoneEvent | Returned
AnyEvent = Event | GameEvent


@frozen
class Player:
    """An observer with an id above zero. The place and heading are its body's, or with none its camera's."""

    id: int
    key: str  # the same whenever this person plays
    name: str
    pos: tuple[float, float, float]
    heading: float
    speed: float
    body: int | None  # an agent's id

    def distance_to(self, x: float, z: float) -> float:
        return math.hypot(self.pos[0] - x, self.pos[2] - z)


@frozen(eq=False)
class Route:
    """A way from one place to another, and what it takes on empty roads."""

    points: NDArray[np.float64]  # rows of [x, y, z]
    length: float
    seconds: float


@frozen
class RoadPlace:
    """A place on a lane, with the heading and the speed limit of its traffic."""

    pos: tuple[float, float, float]
    heading: float
    speed_limit: float

    @property
    def at(self) -> tuple[float, float]:
        return self.pos[0], self.pos[2]


LEAST_SIGHT, MOST_SIGHT = 30, 10_000


@frozen
class Weather:
    """The rain and the fog at one moment, each from 0 for none to 1 for the worst."""

    rain: float = 0.0
    fog: float = 0.0


@frozen
class Rules:
    """What a game allows its players. The host enforces it."""

    sight: float | None = None  # metres beyond which a player cannot see another
    teleports: bool = True

    @classmethod
    def strictest(cls, all_rules: "Collection[Rules]") -> "Rules":
        sights = [each.sight for each in all_rules if each.sight is not None]
        return cls(min(sights, default=None), all(each.teleports for each in all_rules))
