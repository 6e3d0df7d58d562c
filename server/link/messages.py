"""The messages between a gateway and the world process, other than frames.

A gateway gives each hello a number of its own, `client`, and both sides name that client by it from then on.
"""

from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from lanelife.clients.protocol.messages import Position, Role
from lanelife.clients.protocol.records import BODY_FIELDS, CAMERA_FIELDS

POSE_FIELDS = CAMERA_FIELDS + BODY_FIELDS
PLAYER_REPORT = np.dtype([("player", "i8"), ("has", "i4"), ("clock", "i4"), ("pose", "f8", len(POSE_FIELDS))])

# From a gateway.


@frozen
class Attach:
    """Opens the link, and names the requests that the gateway answers itself, for suggestions."""

    commands: list[str]
    queries: list[str]


@frozen
class Join:
    """Opens or resumes the session of a client that the gateway has let in."""

    client: int
    key: str  # the hash of the session's secret
    name: str
    name_is_reserved: bool  # for the holder of another invite
    role: Role
    token_id: str | None
    address: str
    spectate: bool
    pos: Position | None
    heading: float
    player_key: str  # the same whenever this person plays


@frozen
class Detach:
    """The client's connection is lost, and its grace period starts."""

    client: int


@frozen
class End:
    """Ends a session now, with no grace period."""

    key: str
    reason: str


@frozen
class Request:
    """A client's command or query, for the world to answer."""

    client: int
    id: int
    is_command: bool
    name: str
    payload: bytes  # as msgpack, so that nothing of a client's is read as a part of this link's own encoding
    role: Role
    area: tuple[float, float, float]  # the camera's x and z, and how far its map reaches


@frozen(eq=False)
class Reports:
    """Players' newest reports, whose numbers are all finite and in range."""

    rows: NDArray[np.void]  # of PLAYER_REPORT


@frozen(eq=False)
class Audit:
    """Asks for the truth, in every frame from now on, of all that is in view from these places."""

    views: NDArray[np.float64]  # rows of x, z and range


@frozen
class Load:
    """How busy a gateway is with snapshots."""

    share: float  # of the last second, that the gateway was busy


@frozen
class Ask:
    """A gateway's own question: "sessions", or "status" with tick times over `seconds`."""

    number: int
    topic: str
    seconds: float = 0.0


# From the world process.


@frozen
class Queued:
    """The client is waiting for its ring."""

    client: int
    place: int


@frozen
class Admitted:
    """The client's stream may open with the next frame."""

    client: int
    name: str
    player: int | None
    resumed: bool
    pos: Position | None  # of a player's camera


@frozen
class Ended:
    """The client's session is over, or was refused."""

    client: int
    reason: str


@frozen
class Answer:
    """The encoded reply to a Request."""

    client: int
    id: int
    reply: bytes


@frozen
class Told:
    """The answer to an Ask."""

    number: int
    result: Any
