"""Runs a world's scripts around its steps. A server, `run` and an embedding game all drive it alike."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from attrs import evolve

from lanelife.kernel.commands import AddObserver, Command, Outcome, RemoveObserver, SetCatalog, SetPolicy
from lanelife.kernel.documents.problems import unknown
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.mod_state import ModCommand, ModsChanged
from lanelife.kernel.selections.selection import Selector
from lanelife.mods.scripting.backlog import Call
from lanelife.mods.scripting.calls import Caller
from lanelife.mods.scripting.handlers import ROLES, CommandHandler, Listener, Presence, Role, Timer
from lanelife.mods.scripting.holding import Preparer
from lanelife.mods.scripting.reloading import Reload, policy_edit, read_again, scripts_of
from lanelife.mods.scripting.scripts import Script

if TYPE_CHECKING:
    from lanelife.kernel.events import Event
    from lanelife.kernel.world import World

EVENT_SECONDS = 0.1  # events go out on this grid, so that the length of a host's steps changes nothing
MAX_UNREAD_EVENTS = 2**18


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


class ModRunner:
    """Call `step` and `events` here instead of on the world. Call the rest between steps.

    All that scripts do comes back from `step` as the outcomes of plain commands, so a replay needs no runner.
    """

    def __init__(self, world: "World", report: Callable[[str], None] = _to_stderr) -> None:
        self.world = world
        self.mods = world.setup.mods
        self.assets = world.setup.assets
        self._report = report
        self._mod_policy = world.setup.mod_policy
        self._caller = Caller(world, report)
        self._event_period = max(1, round(EVENT_SECONDS * world.tick_rate))
        self._calls: deque[tuple[int, ModCommand]] = deque()
        self._unanswered: dict[int, ModCommand] = {}
        self._presences: list[Presence] = []
        self._undelivered: list[Event] = []
        self._unread: deque[Event] = deque(maxlen=MAX_UNREAD_EVENTS)
        self._staged: Reload | None = None
        self._install(scripts_of(world.setup, report))
        if self._scripted:
            Selector(world).warm_up()

    def _install(self, scripts: Iterable[Script]) -> None:
        handlers = [(script, handler) for script in scripts for handler in script.handlers]
        rate = self.world.tick_rate
        self._timers = [
            (each.period(rate), Call(script, each)) for script, each in handlers if isinstance(each, Timer)
        ]
        self._commands = {
            f"{script.mod}.{each.name}": (script, each)
            for script, each in handlers
            if isinstance(each, CommandHandler)
        }
        self._listeners: dict[str, list[tuple[Script, Listener]]] = {}
        for script, each in handlers:
            if isinstance(each, Listener):
                self._listeners.setdefault(each.event, []).append((script, each))
        self._periods = {period for period, _ in self._timers}
        self._periods |= {self._event_period} if self._listeners else set()
        self._scripted = bool(handlers)

    @property
    def commands(self) -> dict[str, Role]:
        """The mods' commands, each with the least role that may call it."""
        return {name: handler.role for name, (_, handler) in self._commands.items()}

    @property
    def seconds(self) -> dict[str, float]:
        """Time in handlers so far, by mod."""
        return dict(self._caller.seconds)

    @property
    def switched_off(self) -> list[str]:
        return list(self._caller.off.values())

    @property
    def faults(self) -> int:
        """How many calls have raised."""
        return self._caller.faults

    def prepare_with(self, start: Preparer) -> None:
        """Keep scripts' slow commands off the tick. `start` gives a future of `World.prepare`'s result.

        The tick at which such a command takes effect then goes by the clock.
        """
        self._caller.holding.prepare = start

    def wind_up(self) -> None:
        """Before a host's last step: drops the calls that are held, and runs those that wait behind them."""
        self._caller.wind_up()

    def call(self, name: str, payload: Any = None, *, role: Role = "admin", player: int | None = None) -> int:
        """Queue a mod's command, or raise an InputError. The outcome holds the handler's answer."""
        if name not in self._commands:
            raise CommandError(unknown("command", name, self._commands))
        if ROLES.index(role) < ROLES.index(needed := self._commands[name][1].role):
            raise CommandError(f"{name} needs the role {needed}")
        command = ModCommand(
            name, structure({} if payload is None else payload, dict[str, Any], name), player
        )
        self._arguments(command)
        self._calls.append((ticket := self.world.submit(command), command))
        return ticket

    def submit(self, command: Command) -> int:
        """As `World.submit`, but a mod's command reaches its handler."""
        if isinstance(command, ModCommand):
            return self.call(command.command, command.args, player=command.player)
        return self.world.submit(command)

    def _arguments(self, command: ModCommand) -> tuple[Any, ...]:
        handler = self._commands[command.command][1]
        try:
            arguments: Any = structure(command.args, handler.schema, command.command)
        except InputError:
            raise
        except Exception as error:  # from the schema's own code, or a type that only cattrs knows
            raise CommandError(f"{command.command}: {error.args[0] if error.args else error!r}") from None
        return (arguments,) if handler.takes_arguments else ()

    def step(self, n: int = 1) -> list[Outcome]:
        world = self.world
        if not (self._scripted or self._staged or self._caller.backlogs):
            return world.step(n)
        outcomes = self._swap(self._staged) if self._staged else []
        tick = world.tick
        end = tick + n
        if not n:
            return outcomes + self._advance(0)
        while tick < end:
            ticks = end - tick
            for period in self._periods:
                if (until_due := period - tick % period) < ticks:
                    ticks = until_due
            outcomes += self._advance(ticks)
            tick += ticks
        return outcomes

    def _advance(self, ticks: int) -> list[Outcome]:
        """Python is cold after a tick, so each call that is left out here counts."""
        caller, tick = self._caller, self.world.tick
        if self._calls:
            self._pass_on_calls()
        if ticks:
            self._run_due(tick)
        caller.finish_round(ticks > 0)
        outcomes = self.world.step(ticks)
        caller.note(outcomes)
        if self._listeners:
            self._note_presences(outcomes)
        return self._answered(outcomes, tick) if self._unanswered else outcomes

    def _pass_on_calls(self) -> None:
        while self._calls:
            ticket, command = self._calls.popleft()
            self._unanswered[ticket] = command
            script, handler = self._commands[command.command]
            self._caller.call(Call(script, handler, self._arguments(command), command.player, ticket))

    def _run_due(self, tick: int) -> None:
        if self._listeners and tick % self._event_period == 0:
            self._collect_events()
            events: list[Any] = [*self._presences, *self._undelivered, *self._caller.emitted]
            self._presences, self._undelivered, self._caller.emitted = [], [], []
            for event in events:
                for script, listener in self._listeners.get(event.kind, ()):
                    self._caller.call(Call(script, listener, (event,)))
        elif not self._listeners:
            self._caller.emitted.clear()
        for period, call in self._timers:
            if tick % period == 0:
                self._caller.call(call)

    def _answered(self, outcomes: list[Outcome], tick: int) -> list[Outcome]:
        """A mod's command has its outcome when its call takes effect."""
        answers, self._caller.answers = self._caller.answers, {}
        others = [each for each in outcomes if each.ticket not in self._unanswered]
        answered = [
            Outcome(ticket, self._unanswered.pop(ticket), tick, answer.refusal, answer.result)
            for ticket, answer in answers.items()
        ]
        return sorted(others + answered, key=attrgetter("ticket"))

    def _note_presences(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            command = outcome.command
            if outcome.refusal:
                continue
            if isinstance(command, AddObserver) and command.observer > 0:
                self._presences.append(Presence("join", outcome.tick, command.observer, command.pos))
            elif isinstance(command, RemoveObserver) and command.observer > 0:
                self._presences.append(Presence("leave", outcome.tick, command.observer))

    def events(self) -> "list[Event]":
        """The world's events since the last call."""
        if not self._listeners and not self._unread:
            return self.world.events()
        self._collect_events()
        events = list(self._unread)
        self._unread.clear()
        return events

    def _collect_events(self) -> None:
        fresh = self.world.events()
        self._unread.extend(fresh)
        self._undelivered += [event for event in fresh if event.kind in self._listeners]

    def prepare_reload(self) -> Reload:
        """Read the mods again. This is safe on any thread, and an InputError leaves the old ones running."""
        prepared = read_again(self.world.setup, self.mods)
        self.world.policy.for_catalog(prepared.catalog).patched(
            policy_edit(self._mod_policy, prepared.mod_policy)
        )
        if prepared.catalog == self.world.catalog:
            return prepared
        return evolve(prepared, set_catalog=self.world.prepare(SetCatalog(prepared.catalog)))

    def reload(self, prepared: Reload) -> None:
        """Change over at the start of the next `step`. Mods keep their state."""
        self._staged = prepared
        self.mods, self.assets = prepared.mods, prepared.assets
        for notice in prepared.notices:
            self._report(notice)

    def _swap(self, prepared: Reload) -> list[Outcome]:
        self._staged = None
        outcomes = self._advance(0)  # calls that were checked against the old scripts go to those
        self._caller.change_over(prepared.scripts)
        for _, call in self._timers:
            self._caller.release(call.script, call.handler)
        if prepared.catalog != self.world.catalog:
            self.world.submit(prepared.set_catalog or SetCatalog(prepared.catalog))
        outcomes += self._advance(0)  # the policy can name a new class only after this
        if patch := policy_edit(self._mod_policy, prepared.mod_policy):
            self.world.submit(SetPolicy(patch))
        self.world.submit(self.changed_command())
        self._mod_policy = prepared.mod_policy
        self._unread.extend(self.events())  # so that new listeners hear nothing from before their time
        self._install(prepared.scripts)
        return outcomes

    def changed_command(self) -> ModsChanged:
        """The entry in a world's history which says that its mods are now these."""
        return ModsChanged(tuple(f"{mod.name} {mod.version} {mod.digest}" for mod in self.mods))
