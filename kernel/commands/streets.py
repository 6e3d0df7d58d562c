"""The commands by which a game changes the streets, and by which players hand agents over and back."""

from typing import Annotated

from attrs import frozen

from lanelife.kernel.commands.core import NamedId
from lanelife.kernel.commands.games import GameCommand, Id, Label, Place
from lanelife.kernel.documents.values import Coordinate, Number, positive

MAX_ZONE_RADIUS = 10_000.0
SLOWEST_ZONE, MAX_SPEED = 0.5, 200.0
LONGEST_HOLD = 3600.0

Heading = Annotated[float, Number(-1e6, 1e6)]


@frozen
class StreetCommand(GameCommand):
    """The base of the commands in this module."""


@frozen
class PlaceProp(StreetCommand):
    """Put a prop somewhere, and remove the traffic that is under it or could not stop.

    The result is its id.
    """

    name = "prop.place"
    type: str
    at: Place  # with no height, it stands on the nearest way or else on the ground
    heading: Heading = 0.0
    agent: NamedId | None = None  # the id that it is to have
    mod: str = ""  # whose it is: it goes when that mod does


@frozen
class AddZone(StreetCommand):
    """Add a disc that raises events as players cross its rim, in place of any that has its name."""

    name = "zone.add"
    zone: Label
    at: Place
    radius: Annotated[float, positive(MAX_ZONE_RADIUS)]
    speed: Annotated[float, Number(SLOWEST_ZONE, MAX_SPEED)] | None = None  # a limit on its roads
    mod: str = ""  # whose it is: only that mod hears of it, and it goes when that mod does


@frozen
class RemoveZone(StreetCommand):
    """Remove a zone, if there is one of that name."""

    name = "zone.remove"
    zone: Label
    mod: str = ""


@frozen
class HoldLights(StreetCommand):
    """Turn a junction's lights all red, or green for the traffic from one place. 0 seconds ends a hold."""

    name = "lights.hold"
    at: Place
    seconds: Annotated[float, Number(0, LONGEST_HOLD)]
    green_from: Place | None = None


@frozen
class ReleaseBody(StreetCommand):
    """Give a player's body to the traffic, or leave it standing. The result is "traffic" or "parked"."""

    name = "observer.release"
    observer: int
    park: bool = False  # even where it could drive on


@frozen
class DetachAgent(StreetCommand):
    """Lend an agent to an observer's own physics. The result is its pose."""

    name = "agent.detach"
    observer: int
    agent: Id


@frozen
class MoveAgent(StreetCommand):
    """Report the pose of a lent agent."""

    name = "agent.move"
    observer: int
    agent: Id
    pos: tuple[Coordinate, Coordinate, Coordinate]
    heading: Heading = 0.0
    speed: Annotated[float, Number(-MAX_SPEED, MAX_SPEED)] = 0.0
    # With this, a move is refused if it is any faster, or lands on another player's body, and it flies no
    # higher than a throw.
    speed_limit: Annotated[float, positive(MAX_SPEED)] | None = None


@frozen
class AttachAgent(StreetCommand):
    """Give a lent agent back. The result is "traffic" or, if it cannot go on from there, "parked"."""

    name = "agent.attach"
    observer: int
    agent: Id
