"""The base of all commands, and those that act on observers, agents, the policy and the network."""

from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.documents.network import Network, Point, Way
from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.kernel.documents.values import Keyword, Unread, Whole
from lanelife.kernel.errors import DocumentError

T = TypeVar("T")
Position = tuple[float, float, float]
BASE_TILE = "base"  # a tile of this name stands in for the network that the world began with
FIRST_NAMED_ID = 10**13  # the world's own ids never get here
NamedId = Annotated[int, Whole(FIRST_NAMED_ID, 2**52)]


@frozen
class Command:
    """The base of all commands. `name` is the command's type in files, saves and on the wire."""

    name: ClassVar[str]


@frozen
class AddObserver(Command):
    """Add an observer, and fill its rings at once wherever nobody else is looking."""

    name = "observer.add"
    observer: int  # hosts choose ids above zero; a scene's observers are 0, -1, -2 and so on
    pos: Position
    heading: float = 0.0
    radius: float | None = None
    despawn_radius: float | None = None
    density: float = 1.0
    policy: dict[str, Any] = field(factory=dict)  # a patch of the class rings, for this observer alone
    capped: bool = False  # the above may lower its rings, but never raise them over the policy of the moment
    resting: bool = False  # its rings hold nothing, until RestRings wakes them


@frozen
class SetRing(Command):
    """Replace what an observer's AddObserver said about its rings."""

    name = "observer.ring"
    observer: int
    radius: float | None = None
    despawn_radius: float | None = None
    density: float = 1.0
    policy: dict[str, Any] = field(factory=dict)
    capped: bool = False


@frozen
class RestRings(Command):
    """Empty the rings of every present observer, or wake them, which fills them at once."""

    name = "observer.rest"
    resting: bool = True


@frozen
class RemoveObserver(Command):
    """Remove an observer, with its rings and its body."""

    name = "observer.remove"
    observer: int


@frozen(eq=False)
class MoveObservers(Command):
    """Move many observers and their bodies at once. Rows for unknown observers are skipped."""

    name = "observer.move"
    poses: NDArray[np.void]  # views.OBSERVER_POSE


@frozen
class SetBody(Command):
    """Give an observer a body of a catalog type, or with no type take it away."""

    name = "observer.body"
    observer: int
    type: str | None = None
    pos: Position | None = None  # the observer's own by default
    heading: float = 0.0


@frozen
class TakeOver(Command):
    """Hand an agent over to a player: it becomes their body, and keeps its id."""

    name = "observer.take"
    observer: int
    agent: int


@frozen
class SetObserver(Command):
    """Place or remove Molen's single observer, which is observer 0."""

    name = "ambient.observer"
    clear: bool = False
    entity: str | None = None
    pos: Position | None = None
    forward: Point | None = None


@frozen
class SetPolicy(Command):
    """Patch the world's policy."""

    name = "ambient.policy"
    patch: dict[str, Any]  # in a document, the payload itself


@frozen
class SpawnAgent(Command):
    """Put one agent on the nearest lane with room for it. The result is its id."""

    name = "agent.spawn"
    type: str
    at: Point
    heading: float | None = None  # prefers a lane that runs this way
    speed: float = 0.0
    keep: bool = False  # no ring or cap removes it, and no player acts on it
    # Its id, for a caller who cannot wait. With no room there is then a `remove` event, and no refusal.
    agent: NamedId | None = None
    mod: str = ""  # that keeps it, until that mod goes


@frozen
class RemoveAgent(Command):
    """Remove one agent, or the whole train that it is a car of."""

    name = "agent.remove"
    agent: int


@frozen
class DespawnAll(Command):
    """Remove every agent, or all of one class. The result is how many."""

    name = "agent.clear"
    agent_class: str | None = None


@frozen(eq=False)
class SteerAgents(Command):
    """Tell many agents how to behave from now on. What is left out stays, and unknown ids are skipped."""

    name = "agent.steer"
    agents: NDArray[np.int64]
    speed: NDArray[np.float64] | None = None  # one for each agent; NaN gives it its own speed back
    kerb: bool | None = None  # pull in and stand, so that others pass
    destination: Point | None = None  # it roams again once it is on the nearest lane to there
    give_way: bool | None = None  # those ahead pull in for it


@frozen(eq=False)
class SetCatalog(Command):
    """Replace the types and classes.

    Types and classes are matched by name. Agents whose type is gone or resized are removed.
    """

    name = "catalog.set"
    catalog: Catalog


@frozen
class SetQuietZone(Command):
    """Mark a disc where nothing spawns. A radius of zero clears it."""

    name = "zone.set"
    zone: str
    at: Point
    radius: float


@frozen(eq=False)
class EditWays(Command):
    """Remove ways by id and add others. Agents on untouched lanes keep their ids and places."""

    name = "network.edit"
    add: tuple[Way, ...] = ()
    remove: tuple[str, ...] = ()


@frozen(eq=False)
class SetTile(Command):
    """Register a tile's features, or with no network unregister them."""

    name = "network.tile"
    tile: str
    network: Network | None = None


@frozen(eq=False)
class SetTiles(Command):
    """Register or unregister several tiles at once, which is cheaper than one by one."""

    name = "network.tiles"
    tiles: tuple[SetTile, ...]


NetworkEdit = EditWays | SetTile | SetTiles


@frozen
class Outcome:
    """What became of a command: applied at the start of `tick`, or refused with a reason."""

    ticket: int
    command: Command
    tick: int
    refusal: str | None = None
    result: Any = None


@frozen
class Envelope:
    """A command as plain data, before its payload is read."""

    type: Keyword
    payload: Unread = None


def command_to_data(command: Command) -> dict[str, Any]:
    """A command as plain data. It suits msgpack, and JSON unless the command holds an array of poses."""
    payload = unstructure(command)
    return {"type": command.name, "payload": payload["patch"] if isinstance(command, SetPolicy) else payload}


def read_payload(payload: Any, cls: type[T], source: str = "") -> T:
    """Reads an envelope's payload, which may be left out."""
    try:
        return structure({} if payload is None else payload, cls)
    except DocumentError as error:
        raise DocumentError([problem.under("payload") for problem in error.problems], source) from None
