"""A frame is what the world publishes about twenty times a second.

It is plain data, the same for every gateway.
"""

from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from lanelife.clients.protocol import records

SNAPSHOT_RATE = 20
LANE_STEP = 1 / 1024  # metres: the grid that lanes lie on
FOR_ADMINS = ("save", "problems", "processes")  # keys of the status that no frame has
BODY_RADIUS = 600.0  # metres within which other players' bodies are sent
HYSTERESIS = 1.1  # an agent leaves a client's view this much further out than it enters

# A slot is an agent's row in the world. A layer is its class's index, or the one after the last for a body.
ARRIVAL = np.dtype(
    [
        ("slot", "i4"),
        ("layer", "u1"),
        ("beacon", "u1"),  # each of records.Extra has a field
        ("footing", "u1"),
        ("type", "u2"),
        ("color", "u4"),
        ("owner", "i4"),
        ("id", "i8"),
        ("consist", "i8"),
        ("line", "u8"),
    ],
    align=True,
)
# A wire track, whose `handle` is 1 if the track is new and 0 if only its look has changed.
UPDATE = records.TRACK
TRUTH = np.dtype([("slot", "i4"), ("x", "f8"), ("y", "f8"), ("z", "f8")])

AddressedEvent = tuple[int | None, bytes]  # encoded, for one player or for every client
LocalEvent = tuple[float, float, float, bytes]  # for the clients within a disc: its x, z and radius

# An audience, a key, the agent under the item's marker or 0, and its "show" event, or None once it is gone.
ShownChange = tuple[int, str, int, bytes | None]
EVERYONE = 0  # as an audience; the others are players
COVERED = b""  # in place of an event: this player does not see what everyone is shown under that key


@frozen(eq=False)
class Eyes:
    """How far players see while a game hides them, and from where."""

    sight: float
    players: NDArray[np.int64]
    places: NDArray[np.float64]  # rows of x and z


@frozen(eq=False)
class Tracks:
    """What has changed among the agents, to be applied in this order.

    An arrival replaces its slot's occupant.
    """

    slots: int  # all are below this
    removals: NDArray[np.int32]
    arrivals: NDArray[np.void]
    updated: NDArray[np.int32]  # slots, which include the arrivals'
    updates: NDArray[np.void]


@frozen(eq=False)
class Description:
    """What a client is told on joining, as encoded messages, and what goes with it."""

    welcome: bytes  # a spectator's
    catalog: bytes
    radii: dict[str, float]  # how far each class is sent, in the catalog's order


@frozen(eq=False)
class Frame:
    """The world at one tick: whole for a new gateway, and after that what has changed."""

    tick: int
    pace: float = 1.0  # simulated seconds per real second
    far_every: int = 1  # far agents are updated in one snapshot of this many
    tracks: Tracks | None = None  # none while there is no client
    events: list[AddressedEvent] | None = None
    local_events: list[LocalEvent] | None = None
    standing_events: dict[str, bytes] | None = None  # by name: the latest is sent to each newcomer too
    shown: list[ShownChange] | None = None
    eyes: Eyes | None = None  # in every frame while players are hidden
    joined: list[tuple[int, str]] | None = None  # players and their names
    left: list[int] | None = None
    description: Description | None = None
    assets: dict[str, bytes] | None = None
    status: dict[str, Any] | None = None
    truth: NDArray[np.void] | None = None  # the kernel's poses, where a gateway has asked for an audit
    tick_ended: float = 0.0  # by `time.perf_counter`, with the truth


@frozen(eq=False)
class Lanes:
    """Some lanes as they are drawn: the tables of a kernel Drawing, with its points in half the room."""

    strips: NDArray[np.void]
    points: NDArray[np.signedinteger]  # in steps of LANE_STEP
    marks: NDArray[np.void]


@frozen(eq=False)
class Scenery:
    """What one network holds besides its lanes."""

    shapes: NDArray[np.void]
    outlines: NDArray[np.float64]
    runways: NDArray[np.void]
    stations: NDArray[np.void]
    looks: NDArray[np.void]  # in the order of their shapes
    streets: NDArray[np.void]
    street_names: list[str]
    doors: NDArray[np.float64]  # rows of [x, z]
    first_doors: NDArray[np.intp]  # of each shape, and then the end of the last one's
    heights: NDArray[np.float32] | None = None
    corner: tuple[float, float] = (0.0, 0.0)  # of the heights
    spacing: float = 1.0


@frozen(eq=False)
class MapUpdate:
    """A new revision of the map. It is drawn off the tick, so it travels apart from the frames."""

    lanes: Lanes
    replaced: Lanes | None  # those lanes as they were; none if `lanes` is the whole map
    scenery: list[
        tuple[int, Scenery | None]
    ]  # all that there is, by number; none for one that was sent before
