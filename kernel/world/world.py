"""`World`: the one object that a game, a server or an experiment holds."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import deepcopy
from operator import attrgetter
from typing import Any, overload

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel import commands as c
from lanelife.kernel.arrays import Array, release_memory
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import ApplyInterventions, Intervention, Shortcuts, parts_of
from lanelife.kernel.demand.metrics import live_metrics
from lanelife.kernel.documents.network import Network
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.graph.cores import ShareOut, one_by_one
from lanelife.kernel.interventions import reading as lab
from lanelife.kernel.policy import Policy, observer_rings
from lanelife.kernel.routing.navigator import Navigator
from lanelife.kernel.setup import Setup
from lanelife.kernel.views import AnyEvent, Drawing, Player, RoadPlace, Route, Rules, Show, Weather
from lanelife.kernel.world import reading
from lanelife.kernel.world.capture import Capture
from lanelife.kernel.world.checks import checked, checked_ids
from lanelife.kernel.world.core import Core, PreparedChange
from lanelife.kernel.world.game import Game
from lanelife.kernel.world.handlers import apply
from lanelife.kernel.world.map_snapshot import MapSnapshot
from lanelife.kernel.world.mod_states import ModStates
from lanelife.kernel.world.parked import ParkedWatch, parked_poses
from lanelife.kernel.world.preloading import load_parts
from lanelife.kernel.world.steering import Steering, steer
from lanelife.kernel.world.stepping import run_ticks

PICK_REACH, LANE_PICK_REACH = 1.0, 8.0


@frozen(eq=False)
class PreparedEdit(c.Command):
    """A change of network or catalog whose slow part is done. Its outcome names the plain command."""

    command: c.NetworkEdit | c.SetCatalog
    prepared: PreparedChange


def _whole(ticks: Any) -> int:
    if ticks % 1:
        raise InputError(f"expected a whole number of ticks, got {ticks}")
    return int(ticks)


class World(Shortcuts[int]):
    """A running simulation: submit commands, step it, and read it.

    The same setup and commands give the same states on every machine. One thread may use it at a time.
    """

    def __init__(self, setup: Setup) -> None:
        if not isinstance(setup, Setup):
            raise InputError("expected a Setup, which lanelife.server.worlds.load_setup reads from a file")
        self._core = core = Core(setup)
        self._queue: list[tuple[int, c.Command]] = []
        self._tickets = 0
        self.steps = 0  # calls of `step` and `restore`
        self._tick = 0  # a copy, since NumPy is slow to read one number
        self._events_read = 0
        for observer in setup.observers:
            apply(self.validate(observer), core)
        if setup.interventions:
            apply(ApplyInterventions(setup.interventions), core)
        self.notices = (*core.notices, *core.overlay.notices())
        """What the world had to repair or leave out of its setup, for the user to read."""
        self._share_out: ShareOut = one_by_one
        self._advance(0)

    def lend_cores(self, share_out: ShareOut) -> None:
        """Lets a large world move its agents on several threads. That never changes a result."""
        load_parts()
        self._share_out = share_out

    @property
    def core(self) -> Core:
        """The state itself, for the kernel's own modules. Its shape may change."""
        return self._core

    @property
    def setup(self) -> Setup:
        return self._core.setup

    @property
    def catalog(self) -> Catalog:
        return self._core.catalog

    @property
    def policy(self) -> Policy:
        return self._core.policy

    @property
    def network(self) -> Network:
        """The network with every edit and tile so far."""
        return self._core.road_network.network

    @property
    def tiles(self) -> tuple[str, ...]:
        return tuple(self._core.road_network.edited.total.tiles)

    @property
    def revision(self) -> int:
        """A number that changes whenever `drawing` would."""
        return self._core.revision

    @property
    def mod_states(self) -> ModStates:
        return self._core.mod_states

    @property
    def game(self) -> Game:
        """The players' names and all that they are shown, for a host to publish. Only read it."""
        return self._core.game

    @property
    def rules(self) -> Rules:
        return self._core.game.rules

    @property
    def is_resting(self) -> bool:
        """Whether RestRings has emptied some observer's rings."""
        return any(each.resting for each in self._core.observers.requests.values())

    @property
    def tick(self) -> int:
        return self._tick

    @property
    def tick_rate(self) -> int:
        return self._core.setup.tick_rate

    @property
    def hour(self) -> float:
        """The time of day, from 0 up to 24."""
        return self.policy.hour_at(self._tick / self.tick_rate)

    @property
    def weather(self) -> Weather:
        return self._core.weather

    @property
    def slots(self) -> int:
        return self._core.sim.clock["slots"].item()

    @property
    def next_named_id(self) -> int:
        """The lowest id that a command may choose for a new agent, and that none has had."""
        return max(self._core.sim.clock["last_named"].item() + 1, c.FIRST_NAMED_ID)

    def validate(self, command: c.Command) -> c.Command:
        """Checks a command, and returns the copy that `submit` queues.

        Raises CommandError if it could never apply.
        """
        if isinstance(command, (Steering, PreparedEdit)):
            return command
        command = checked(command)
        try:
            if isinstance(command, c.SetPolicy):
                self.policy.patched(command.patch)
            elif isinstance(command, c.AddObserver | c.SetRing):
                observer_rings(self.policy, evolve(command, capped=False))
        except InputError as error:
            raise CommandError(str(error)) from None
        return command

    def submit(self, command: c.Command) -> int:
        """Queues a command for the next tick boundary, and returns the ticket that its Outcome will bear."""
        self._queue.append((self._tickets + 1, self.validate(command)))
        self._tickets += 1
        return self._tickets

    def prepare(self, command: c.Command) -> c.Command:
        """Does the slow part of an edit, a catalog or a closure. Any thread may: it changes nothing."""
        command = self.validate(command)
        if isinstance(command, Intervention | ApplyInterventions):
            with suppress(CommandError):  # its outcome will say so
                self._core.overlay.prepare(parts_of(command))
        if isinstance(command, c.NetworkEdit | c.SetCatalog):
            return PreparedEdit(command, self._core.prepare(command))
        return command

    def step(self, ticks: int = 1) -> list[c.Outcome]:
        """Applies the queued commands in order, then runs the ticks, of which there may be none."""
        if type(ticks) is not int:
            ticks = _whole(ticks)
        outcomes = [self._apply(*self._queue.pop(0)) for _ in range(len(self._queue))] if self._queue else []
        core = self._core
        self.steps += 1
        if core.fixtures.is_stale:
            core.fixtures.link()
        if ticks > 0 and self._tick + ticks < core.clock_due and not core.light_holds.held:
            self._advance(ticks)
            return outcomes
        while ticks > 0:
            some = min(ticks, self.tick_rate - self.tick % self.tick_rate)
            self._advance(some := min(some, core.light_holds.next_end - self._tick))
            if self._tick >= core.clock_due:
                core.follow_clock()
            core.revision += core.light_holds.lapse()
            ticks -= some
        return outcomes

    def _advance(self, ticks: int) -> None:
        try:
            self._tick = run_ticks(self._core.sim, ticks, self._share_out)
        except BaseException:  # Ctrl-C is raised as the call returns
            self._tick = self._core.sim.clock["tick"].item()
            self._core.follow_clock()
            raise

    def _apply(self, ticket: int, command: c.Command) -> c.Outcome:
        core = self._core
        if core.fixtures.is_stale and not isinstance(
            command, c.PlaceProp | c.RemoveAgent | c.AddZone | c.RemoveZone
        ):
            core.fixtures.link()
        try:
            if isinstance(command, Steering):
                return c.Outcome(ticket, steer(command, core), self._tick)
            if isinstance(command, PreparedEdit):
                prepared, command = command.prepared, command.command
                result = core.take(prepared if core.fits(prepared) else core.prepare(command))
                return c.Outcome(ticket, command, self.tick, result=result)
            return c.Outcome(ticket, command, self.tick, result=apply(command, core))
        except InputError as error:
            command = command.plain() if isinstance(command, Steering) else command
            return c.Outcome(ticket, command, self.tick, refusal=str(error))

    def warm_up(self) -> None:
        """Loads and builds ahead what the first edit, or the first use of a parked car, would wait for.

        It changes nothing.
        """
        self._core.warm_up()

    def release_memory(self) -> None:
        """Hands back to the system what work on a large map has freed. Any thread may call it."""
        release_memory(len(self._core.sim.points))

    def hash(self) -> str:
        """A hash of the whole state, as text."""
        return self._core.capture(lasting=False).hash()

    def keyframe(self) -> dict[str, Any]:
        """The whole state, as plain values and arrays. Queued commands are not part of it."""
        return self._core.capture(lasting=False).keyframe()

    def prepare_capture(self) -> None:
        """Makes the next `capture` quicker, if the world has grown since the last. Any thread may call it."""
        self._core.prepare_capture()

    def capture(self) -> Capture:
        """A quick copy of the present, whose `keyframe` and `hash` another thread can work out later."""
        return self._core.capture(lasting=True)

    def restore(self, keyframe: dict[str, Any]) -> None:
        """Goes back to a keyframe.

        The setup may have been edited since: agents carry on wherever their lanes and types still are.
        """
        self._core.restore(keyframe)
        self._queue.clear()
        self.steps, self._tick = self.steps + 1, self._core.sim.clock["tick"].item()
        self._events_read = self._core.sim.clock["events"].item()

    def poses(self) -> Array:
        """A row of views.POSE for every agent, train car and player's body."""
        return reading.poses(self._core)

    def agents(
        self,
        role: str | None = None,
        agent_class: str | None = None,
        type: str | None = None,
        ids: Collection[int] | None = None,
    ) -> Array:
        """Rows of views.AGENT_VIEW for the agents that match, without players' bodies.

        Only `ids` finds props.
        """
        core, wanted = self._core, self.catalog.wanted(role, agent_class, type)
        if ids is None:
            rows = reading.agents(core, wanted)
        else:
            slots = core.slots_of(checked_ids(ids))
            rows = reading.agents_in(core, slots[slots >= 0])
            rows = rows[np.array(wanted)[rows["type"]]]
        counts = reading.is_traffic(rows) if ids is None else rows["show"] & int(Show.PLAYER) == 0
        return rows if counts.all() else rows[counts]

    def parked(self, around: tuple[float, float, float] | None = None) -> Array:
        """A row of views.POSE for each car in a bay: near the observers, or around x, z, radius."""
        return parked_poses(self._core, None if around is None else reading.check_place(*around))

    def parked_changes(self, watch: ParkedWatch) -> tuple[Array, Array]:
        """What has changed among the parked cars since a watch last asked: those that went, and that came."""
        return watch.update(self._core)

    def props(self) -> list[int]:
        """The ids of the props, in order."""
        return sorted(self._core.fixtures.props)

    def zones(self) -> list[dict[str, Any]]:
        """The zones that `add_zone` has made, each with its name, mod, place, radius and speed."""
        return self._core.game_zones.dump()

    def agent(self, agent: int) -> dict[str, Any] | None:
        core = self._core
        slot = reading.slot_of(core, agent)
        if slot < 0:
            return reading.describe_parked(core, agent)
        return reading.describe_agent(core, reading.agents(core, slots=range(slot, slot + 1))[0])

    def agents_near(self, x: float, z: float, radius: float, agent_class: str | None = None) -> list[int]:
        wanted = self.catalog.wanted(None, agent_class, None)
        rows = reading.poses(self._core, wanted, reading.check_place(x, z, radius))
        return sorted(rows["id"][reading.is_traffic(rows)].tolist())

    def blocks(self, centre: c.Position, heading: float, length: float, width: float) -> bool:
        """Whether an agent overlaps a box at about its height. Players' bodies do not count."""
        touching = reading.touching(self._core, centre, heading, length, width)
        return bool((touching["show"] & int(Show.PLAYER) == 0).any())

    def observers(self, only: int | None = None) -> Array:
        """Rows of `views.OBSERVER_POSE` for every observer, or for the one with an id."""
        return self._core.observers.poses(self._core.observers.rows_of(only))

    def bodies(self, only: int | None = None) -> dict[int, tuple[int, int]]:
        """The agent id and the type's index of each observer's body, or of one's, by observer."""
        return self._core.observers.bodies(self._core.observers.rows_of(only))

    def players(self) -> list[Player]:
        """The observers with ids above zero, in order."""
        return reading.players(self._core)

    def player(self, player: int) -> Player | None:
        if player not in (observers := self._core.observers).requests:
            return None
        return next(iter(reading.players(self._core, slice(row := observers.row(player), row + 1))), None)

    def shown(self, player: int | None = None) -> dict[str, dict[str, Any]]:
        """The items that a player is shown, by key. With no player, those that everyone is."""
        return deepcopy(self._core.game.hud.shown(player))

    def displaced_since(self, revision: int) -> Array | slice:
        """The slots of the agents whose lanes may have moved under them since that `revision`."""
        return self._core.displaced_since(revision)

    def events(self, *, of_agents: bool = True) -> list[AnyEvent]:
        """The events since the last call, or the latest 65,536 of them.

        Without `of_agents` it skips those of agents, such as `spawn`, of which a city has thousands a second.
        """
        first, self._events_read = self._events_read, self._core.sim.clock["events"].item()
        is_wanted = of_agents and first < self._events_read
        events: list[AnyEvent] = [*reading.events(self._core, first)] if is_wanted else []
        self._core.read_notes()
        if of_game := self._core.game.events:
            events = sorted([*of_game, *events], key=attrgetter("tick"))
            of_game.clear()
        return events

    def stats(self) -> dict[str, Any]:
        return reading.stats(self._core)

    def metrics(self) -> dict[str, Any] | None:
        """Trips, throughput, speed, travel time, delay and queues; None in a world with no demand."""
        return live_metrics(self._core.sim, self._core.goals)

    def demand(self) -> dict[str, Any]:
        """The entries, the exits, and the pairs of them between which there is no way."""
        return lab.demand(self._core.sim, self._core.overlay)

    def interventions(self) -> list[dict[str, Any]]:
        """The interventions in force, each with an id, a label and its place."""
        return lab.staged(self._core.overlay)

    @overload
    def route(self, agent: int, /) -> Array: ...

    @overload
    def route(
        self,
        start: Sequence[float],
        end: Sequence[float],
        heading: float | None = None,
        type: str | None = None,
    ) -> Route | None: ...

    def route(self, start: Any, end: Any = None, heading: Any = None, type: Any = None) -> Any:
        """A route by road between two places, or None. It may set out with a heading, or be for a type.

        Given only an id, it is that agent's route to its destination as rows of x, y, z, if it has one.
        """
        core = self._core
        if end is None and isinstance(start, int | np.integer):
            slot = reading.slot_of(core, int(start))
            return np.zeros((0, 3)) if slot < 0 else lab.route(core.sim, core.overlay, slot)
        return core.navigators[0].follow(core.sim, self.catalog).route(start, end, heading, type)

    def road_places(
        self, start: Sequence[float], distance: float, heading: float | None = None, type: str | None = None
    ) -> list[RoadPlace]:
        """The places whose route from `start` is so many metres long, but for those in tunnels."""
        navigator = self._core.navigators[0].follow(self._core.sim, self.catalog)
        return navigator.road_places(start, distance, heading, type)

    def navigator(self) -> Navigator:
        """An object with `route` and `road_places` for another thread. It holds until the next call."""
        return self._core.navigators[1].follow(self._core.sim, self.catalog)

    def lane_at(
        self, x: float, z: float, way_class: str | None = None, radius: float = 20.0
    ) -> dict[str, Any] | None:
        """The nearest lane's key, how far along it the place is, and how far from it."""
        return reading.lane_at(self._core, x, z, way_class, radius)

    def lane_sample(self, lane: int, s: float) -> dict[str, Any]:
        """The position, direction and grade at a distance along a lane."""
        return reading.lane_sample(self._core, lane, s)

    def lane_traffic(self, around: tuple[float, float, float] | None = None) -> Array:
        """The key, cars, mean speed and queue of each busy lane, or of those around x, z, radius."""
        return reading.lane_traffic(self._core, None if around is None else reading.check_place(*around))

    def inspect(self, x: float, z: float) -> dict[str, Any] | None:
        """The live figures of the agent, junction or lane at a place."""
        rows = reading.agents(self._core, around=reading.check_place(x, z, 2 * LANE_PICK_REACH))
        off = np.hypot(rows["x"] - x, rows["z"] - z) - rows["length"] / 2
        if (off < PICK_REACH).any():
            return reading.describe_agent(self._core, rows[off.argmin()])
        found = self.lane_at(x, z, "road", LANE_PICK_REACH / 2) or self.lane_at(x, z, None, LANE_PICK_REACH)
        return found and reading.describe_lane(self._core, found, x, z)

    def chart(self) -> MapSnapshot:
        """The map as it is now. It costs nothing until it is drawn, which another thread may do."""
        return self._core.chart()

    def drawing(self) -> Drawing:
        return self.chart().drawing
