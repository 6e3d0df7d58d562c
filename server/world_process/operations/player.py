"""What a player may do: always to their own observer, and only where they are. An admin may name another."""

import math
from collections.abc import Callable
from typing import Annotated, Any

from attrs import evolve, field, frozen

from lanelife.clients.protocol.messages import Position
from lanelife.kernel.catalog import PROP_ROLE, TRAILER_ROLE, AgentType
from lanelife.kernel.commands import (
    AttachAgent,
    Command,
    DetachAgent,
    MoveAgent,
    Outcome,
    ReleaseBody,
    SetBody,
    SetRing,
    TakeOver,
)
from lanelife.kernel.documents.values import Coordinate, Number
from lanelife.kernel.errors import InputError, unknown
from lanelife.kernel.policy import observer_rings
from lanelife.server.access.buckets import Buckets
from lanelife.server.access.operations import Forbidden, command
from lanelife.server.hosting.config import Limits
from lanelife.server.monitoring.logs import log
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.operations.routing import Ticket
from lanelife.server.world_process.poses import Poses
from lanelife.server.world_process.sessions import Session
from lanelife.server.world_process.sight import Sight
from lanelife.server.world_process.sources import LiveSource, Source

Place = tuple[Coordinate, Coordinate, Coordinate]
Heading = Annotated[float, Number(-1e6, 1e6)]
BODY_MOTIONS = ("drive", "walk")
RING_KEYS = {"enabled": "enabled", "far": "far", "keep": "keep", "perLaneKm": "per_lane_km", "max": "max"}
MAX_BODY_LENGTH = 20.0  # metres
REACH = 150.0  # metres from a player's body, or from their camera if they have none
TELEPORT_BURST = 3
LOANS_PER_SECOND, LOAN_BURST = 1.0, 8


@frozen
class Body:
    type: str | None = None
    pos: Place | None = None
    heading: Heading = 0.0
    observer: int | None = None


@frozen
class Take:
    agent: int
    observer: int | None = None


@frozen
class Release:
    park: bool = False
    observer: int | None = None


@frozen
class Move:
    agent: int
    pos: Place
    heading: Heading = 0.0
    speed: float = 0.0
    observer: int | None = None


@frozen
class Teleport:
    pos: Place
    heading: Heading = 0.0


@frozen
class Ring:
    policy: dict[str, Any] = field(factory=dict)
    density: Annotated[float, Number(0, 100)] = 1.0


class PlayerCommands:
    def __init__(
        self,
        source: Source,
        editor: Editor,
        poses: Poses,
        sight: Sight,
        limits: Limits,
        clock: Callable[[], float],
    ) -> None:
        self._sight, self._clock = sight, clock
        self._source, self._editor, self._poses, self._limits = source, editor, poses, limits
        self._teleports = Buckets(1 / limits.teleport_seconds, TELEPORT_BURST)
        self._loans = Buckets(LOANS_PER_SECOND, LOAN_BURST)

    @command("observer.body", "player")
    def set_body(self, session: Session, body: Body) -> Ticket:
        observer = own_observer(session, body.observer)
        if body.type is None:
            return self._submit(SetBody(observer))
        kind = self._type_for(session, body.type)
        if (pos := body.pos or self._poses.camera(observer)) is None:  # an observer that is no client's
            return self._submit(SetBody(observer, body.type, None, body.heading))
        return self._place(session, observer, kind, pos, body.heading, self._is_teleport(observer, pos))

    @command("player.teleport", "player")
    def teleport(self, session: Session, to: Teleport) -> Ticket:
        world, observer = self._source.world, own_observer(session, None)
        if (body := world.bodies(observer).get(observer)) is None:
            raise InputError("you have no body to teleport, and a camera may go anywhere")
        return self._place(session, observer, world.catalog.types[body[1]], to.pos, to.heading, True)

    @command("observer.take", "player")
    def take(self, session: Session, take: Take) -> Ticket:
        observer = own_observer(session, take.observer)
        pos, is_teleport = self._reach_for(session, observer, take.agent)
        self._spend(session, is_teleport)
        return self._submit(TakeOver(observer, take.agent), _logging("take", session, take, pos, is_teleport))

    @command("observer.release", "player")
    def release(self, session: Session, release: Release) -> Ticket:
        return self._submit(ReleaseBody(own_observer(session, release.observer), release.park))

    @command("agent.detach", "player")
    def detach(self, session: Session, loan: Take) -> Ticket:
        observer = own_observer(session, loan.observer)
        pos, is_teleport = self._reach_for(session, observer, loan.agent)
        if session.role != "admin" and not self._loans.take(session.origin, self._clock()):
            raise InputError(
                f"too soon: {LOANS_PER_SECOND:g} agent can be detached a second, in bursts of {LOAN_BURST}"
            )
        if is_teleport:
            self._spend(session, True)
        return self._submit(
            DetachAgent(observer, loan.agent), _logging("detach", session, loan, pos, is_teleport)
        )

    @command("agent.move", "player")
    def move(self, session: Session, move: Move) -> Ticket:
        observer, is_admin = own_observer(session, move.observer), session.role == "admin"
        here = self._poses.anchor(observer)
        distance = max(
            _apart(here, move.pos),
            abs(move.pos[1] - here[1]) if here and self._poses.has_body(observer) else 0,
        )
        # Beyond their sight, a refusal or a contact would tell where another player is.
        reach = min(REACH, self._sight.rules.sight or REACH)
        if not is_admin and distance > reach:
            raise InputError(f"that place is {distance:,.0f} m away, and a player's reach is {reach:g} m")
        limit = None if is_admin else self._limits.body_speed
        return self._submit(MoveAgent(observer, move.agent, move.pos, move.heading, move.speed, limit))

    @command("agent.attach", "player")
    def attach(self, session: Session, loan: Take) -> Ticket:
        return self._submit(AttachAgent(own_observer(session, loan.observer), loan.agent))

    def _reach_for(self, session: Session, observer: int, wanted: int) -> tuple[Position, bool]:
        """Where an agent is, and whether acting on it is a teleport. Raises if it is out of reach."""
        poses = self._poses
        if (agent := self._sight.agent(session, wanted)) is None:
            raise InputError(f"there is no agent {wanted}")
        if agent["kept"] and session.role != "admin":
            raise InputError(f"agent {wanted} belongs to the game")
        pos = agent["x"], agent["y"], agent["z"]
        here = poses.anchor(observer) if poses.has_body(observer) else poses.camera(observer)
        if session.role != "admin" and (distance := _apart(here, pos)) > REACH:
            raise InputError(f"agent {wanted} is {distance:,.0f} m away, and a player's reach is {REACH:g} m")
        return pos, not poses.has_body(observer) and here is not None and self._is_teleport(observer, here)

    @command("player.ring", "player")
    async def set_ring(self, session: Session, ring: Ring) -> Outcome:
        """Sets a player's ring.

        Only what is below the server's own counts, now and later. The result is that part.
        """
        observer, policy = own_observer(session, None), self._source.world.policy
        command = SetRing(observer, density=min(ring.density, 1.0), policy=ring.policy, capped=True)
        wanted = observer_rings(policy, command)
        patch = {
            name: lower
            for name, own in wanted.items()
            if (
                lower := {
                    k: getattr(own, f)
                    for k, f in RING_KEYS.items()
                    if getattr(own, f) < getattr(policy.rings[name], f)
                }
            )
        }
        return evolve(await self._editor.apply(command), result={"policy": patch, "density": command.density})

    def _place(
        self,
        session: Session,
        observer: int,
        kind: AgentType,
        pos: Position,
        heading: float,
        is_teleport: bool,
    ) -> Ticket:
        self._spend(session, is_teleport)
        clear = self._poses.reserve(observer, kind, pos, heading)

        def placed() -> None:
            if is_teleport:
                _log("teleport", session, clear)
            if clear != pos:
                self._poses.correct(observer)

        try:
            return self._submit(SetBody(observer, kind.name, clear, heading), placed)
        except InputError:
            self._poses.adopt(observer)  # which gives up the place
            raise

    def _submit(self, change: Command, applied: Callable[[], None] = lambda: None) -> Ticket:
        if not isinstance(self._source, LiveSource):
            raise InputError("a replay has no players")
        ticket = self._source.world.submit(change)
        return Ticket(ticket, lambda outcome: None if outcome.refusal else applied())

    def _is_teleport(self, observer: int, pos: Position) -> bool:
        return _apart(self._poses.anchor(observer), pos) > REACH

    def _spend(self, session: Session, is_teleport: bool) -> None:
        if session.role == "admin":
            return
        if is_teleport and not self._sight.rules.teleports:
            raise InputError(
                f"this server allows no teleports: a player acts within {REACH:g} m of where they are"
            )
        if not self._teleports.take(session.origin, self._clock()):
            raise InputError(f"too soon: a body can be placed once every {self._limits.teleport_seconds:g} s")

    def _type_for(self, session: Session, name: str) -> AgentType:
        catalog, is_admin = self._source.world.catalog, session.role == "admin"
        classes = {each.name for each in catalog.classes if each.motion in BODY_MOTIONS}
        allowed = {
            each.name: each
            for each in catalog.types
            if is_admin
            or (
                each.agent_class in classes
                and each.length <= MAX_BODY_LENGTH
                and each.role not in (PROP_ROLE, TRAILER_ROLE)
            )
        }
        if name not in allowed:
            raise InputError(unknown("type for a player's body", name, allowed))
        return allowed[name]


def own_observer(session: Session, named: int | None) -> int:
    """The observer that a command is for: the session's own, or one that an admin names."""
    if named is not None and named != session.player:
        if session.role != "admin":
            raise Forbidden("a player can change only their own observer and body")
        return named
    if session.player is None:
        raise InputError("a spectator has no ring and no body: join as a player")
    return session.player


def _apart(first: Position | None, second: Position) -> float:
    """Metres on the map, so that a raised camera reaches what is below it."""
    return math.inf if first is None else math.dist(first[::2], second[::2])


def _logging(
    event: str, session: Session, take: Take, pos: Position, is_teleport: bool
) -> Callable[[], None]:
    def applied() -> None:
        _log(event, session, pos, agent=take.agent)
        if is_teleport:
            _log("teleport", session, pos)

    return applied


def _log(event: str, session: Session, pos: Position, **more: Any) -> None:
    log(
        event,
        player=session.player,
        name=session.name,
        address=session.address,
        x=round(pos[0]),
        z=round(pos[2]),
        **more,
    )
