"""The messages that travel as msgpack maps."""

from collections.abc import Iterable
from typing import Any, Literal

from attrs import field, frozen

from lanelife.clients.protocol.chunks import ChunkKey

VERSION = 1
MAX_MESSAGE_BYTES = 1 << 20  # from a client; a larger one breaks the connection
SESSION_BYTES = SECRET_BYTES = 16
ASSET_PART_BYTES = 1 << 16
MAX_CHAT = 200  # characters

Position = tuple[float, float, float]
Role = Literal["spectator", "relay", "player", "admin"]
LATER = {"later": True}
"""Marks a key that 0.1.0 lacks, and so refuses. It is left out while it has its default."""


def _one_or_more(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@frozen
class View:
    """What a client wants to be sent. The server lowers what is past its limits."""

    range: float = 1.0  # times each class's `far` radius; 0 for no agents
    map_reach: float = 800.0  # metres; 0 for no map
    hide: tuple[str, ...] = field(default=(), converter=_one_or_more)  # classes


@frozen
class Hello:
    """A client's request to join, or to resume its session."""

    version: int
    session: bytes  # a secret of the client's choosing; the same one resumes the same player
    token: str | None = None
    name: str = ""
    spectate: bool = False
    pos: Position | None = None  # the world's `start` by default
    heading: float = 0.0
    view: View = View()
    secret: bytes | None = field(default=None, metadata=LATER, repr=False)  # gives the player a lasting key
    tolerant: bool = field(default=False, metadata=LATER)  # it ignores what it doesn't know, so send it all


@frozen
class Command:
    """A client's request to change something."""

    session: bytes  # as in the hello, since a connection's routing id proves nothing
    id: int  # rises within a session; a command that is sent again is applied once
    name: str
    payload: dict[str, Any] = field(factory=dict)


@frozen
class Query:
    """A client's request to read something."""

    session: bytes
    id: int
    name: str
    payload: dict[str, Any] = field(factory=dict)


@frozen
class Goodbye:
    """A client's notice that it leaves now, with no grace period."""

    session: bytes


@frozen
class Welcome:
    """The server's answer to a hello. The client forgets its chunks and players, and all is sent afresh."""

    version: int
    world: str  # the world's id
    name: str
    role: str  # a Role, or one that a later server has added
    player: int | None  # the client's observer; None for a spectator
    resumed: bool
    tick: int
    tick_rate: int
    snapshot_rate: float
    start: Position
    heading: float
    bounds: tuple[float, float, float, float]  # least x and z, then greatest
    driving_side: str = "right"
    attribution: str | None = None
    message_bytes: int = MAX_MESSAGE_BYTES  # the most that the server takes from this client
    body_speed: float | None = field(default=None, metadata=LATER)  # m/s that no body may exceed


@frozen
class ClassInfo:
    """A class of agents, such as cars, with the radii of its ring."""

    name: str
    motion: str  # "drive", "rail", "walk" or "fly"
    near: float
    far: float
    keep: float


@frozen
class TypeInfo:
    """A type of agent, such as a sedan, with all that is needed to draw it."""

    name: str
    agent_class: int  # an index into the classes
    role: str
    length: float
    width: float
    height: float
    components: dict[str, Any] = field(factory=dict, hash=False)


@frozen
class Catalog:
    """The classes and types that snapshots refer to by index."""

    classes: tuple[ClassInfo, ...] = ()
    types: tuple[TypeInfo, ...] = ()


@frozen
class Roster:
    """The players who have joined and left."""

    joined: tuple[tuple[int, str], ...] = ()  # player and name
    left: tuple[int, ...] = ()


@frozen
class DropChunks:
    """Tells a client to forget chunks."""

    keys: tuple[ChunkKey, ...]


@frozen
class Reply:
    """The answer to a command or a query.

    A command was applied at the start of `tick`, unless it was refused.
    """

    id: int
    tick: int
    result: Any = None
    refusal: str | None = None


@frozen
class Event:
    """Something that happened, which the server tells a client unasked."""

    name: str
    tick: int
    data: dict[str, Any] = field(factory=dict)


@frozen
class Refused:
    """Says that a message was not accepted.

    A `final` one ends the session, and the client should not come back.
    """

    reason: str
    final: bool = False


@frozen
class Rejoin:
    """Tells a client to say hello again, since the server does not know its connection."""
