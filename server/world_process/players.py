"""The parts that deal with players. The server's loop drives them, and so does a playtest with no sockets."""

from collections import Counter
from collections.abc import Callable

from lanelife.kernel.commands import ReleaseBody, SetBody, TakeOver
from lanelife.server.hosting.config import RESERVED_SEATS, Limits
from lanelife.server.world_process.departures import Departures
from lanelife.server.world_process.editor import Editor
from lanelife.server.world_process.events import Events
from lanelife.server.world_process.joins import Joins
from lanelife.server.world_process.operations.chat import ChatCommands
from lanelife.server.world_process.operations.player import PlayerCommands
from lanelife.server.world_process.operations.queries import Queries
from lanelife.server.world_process.operations.routes import RouteQueries
from lanelife.server.world_process.poses import Poses
from lanelife.server.world_process.sessions import Sessions
from lanelife.server.world_process.sight import Sight
from lanelife.server.world_process.sources import Source


class Players:
    """Makes those parts, and steps the world for them. Their limits go by `clock`, in seconds."""

    def __init__(self, source: Source, editor: Editor, limits: Limits, clock: Callable[[], float]) -> None:
        self._source, self.refusals, self.events = source, Counter[str](), Events(source)
        self.poses = poses = Poses(source, limits.body_speed, self.events.tell, self.refusals, clock)
        self.sight = sight = Sight(source, poses, limits)
        self.sessions = Sessions(source, poses, Departures(limits.body_speed, clock), limits.grace_seconds)
        self.sessions.restore(limits.clients + RESERVED_SEATS)
        self.joins = Joins(source, self.sessions, poses, sight, limits)
        self.operations = (
            PlayerCommands(source, editor, poses, sight, limits, clock),
            ChatCommands(source, limits, clock),
            Queries(source, sight),
            RouteQueries(source, clock),
        )

    def move(self, now: float, due: float) -> None:
        """Submits the reports that have arrived, for the tick that was `due` then."""
        self.poses.apply(now, due, leashed=self.sight.rules.sight is not None)

    def step(self, ticks: int) -> None:
        """Runs one tick, or with none just the queued commands, and tells the players what came of it."""
        outcomes, events = self._source.step(ticks)
        for command in (each.command for each in outcomes):
            if (
                isinstance(command, SetBody | TakeOver | ReleaseBody)
                and command.observer in self.sessions.by_player
            ):
                self.poses.adopt(command.observer)
        self.events.pass_on(events)
