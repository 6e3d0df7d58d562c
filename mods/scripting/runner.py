"""Runs a world's scripts around its steps. A server, `run` and an embedding game all drive it alike."""

import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any, cast

from attrs import evolve

from lanelife.kernel.commands import (
    Command,
    ModCommand,
    ModsChanged,
    Outcome,
    Say,
    SetCatalog,
    SetPolicy,
)
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import CommandError, unknown
from lanelife.kernel.policy import Policy
from lanelife.kernel.selections import Selector
from lanelife.kernel.views import AnyEvent, Chat, Event, ZoneEvent
from lanelife.kernel.world import World
from lanelife.mods.scripting.backlog import Call
from lanelife.mods.scripting.chat import ChatFilter
from lanelife.mods.scripting.deferred import Preparer
from lanelife.mods.scripting.dispatch import Dispatcher
from lanelife.mods.scripting.handlers import (
    ROLES,
    START,
    CommandHandler,
    Custom,
    Listener,
    Presence,
    Role,
    Start,
    Timer,
)
from lanelife.mods.scripting.presences import presences
from lanelife.mods.scripting.reloading import Reload, import_scripts, policy_edit, read_again
from lanelife.mods.scripting.scripts import Script
from lanelife.mods.scripting.unheard import Unheard, as_data, from_data
from lanelife.mods.scripting.watchdog import OnCall

EVENT_SECONDS = 0.1  # events go out on this grid, so that the length of a host's steps changes nothing
MAX_UNREAD_EVENTS = 2**18
WORLD_EVENTS_KEPT = 2**16  # the most that `World.events` returns
# The caller of events that players cause. It is one for all, since a player's number changes at each join.
ANY_PLAYER = "players"


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


Heard = AnyEvent | Presence | Custom | Start


def _caller_of(event: Heard) -> Hashable:
    if isinstance(event, Custom):
        return event.caller
    is_worlds_own = isinstance(event, Start) or (isinstance(event, Event) and event.observer is None)
    return None if is_worlds_own else ANY_PLAYER


class ModRunner:
    """Runs a world's scripts. Call `step` and `events` here and not on the world, the rest between steps.

    All that scripts do comes back from `step` as the outcomes of plain commands, so a replay needs no runner.

    `off` names handlers, as `switched_off` does, that stay switched off until a reload. `on_call` is told a
    handler's name just before its code or its schema's runs, and None just after. While the call is waiting
    for the kernel to compile, another thread tells it the name again twice a second.
    """

    def __init__(
        self,
        world: World,
        report: Callable[[str], None] = _to_stderr,
        *,
        off: Iterable[str] = (),
        on_call: OnCall | None = None,
    ) -> None:
        self.world = world
        self.mods = world.setup.mods
        self.assets = world.setup.assets
        self._report = report
        # An older save's lacks some keys.
        self._mod_policy = Policy.default(world.setup.catalog).patched(world.setup.mod_policy).as_patch()
        self._dispatcher = Dispatcher(world, report, on_call)
        self._event_period = max(1, round(EVENT_SECONDS * world.tick_rate))
        self._calls: deque[Call] = deque()
        self._unanswered: dict[int, ModCommand] = {}  # by ticket
        self._presences: list[Presence] = []
        self._chat = ChatFilter(world, self._dispatcher)
        self._undelivered: list[Unheard] = []
        self._unread: deque[AnyEvent] = deque(maxlen=MAX_UNREAD_EVENTS)
        self._staged: Reload | None = None
        self._install(import_scripts(world.setup, report))
        if self._handlers:
            Selector(world).warm_up()
        for name in dict.fromkeys(off):
            if name in self._handlers:  # or else the script has been edited since
                self._dispatcher.switch_off(self._handlers[name])

    def _install(self, scripts: Iterable[Script]) -> None:
        self._handlers = {
            name: Call(script, handler, name)
            for script in scripts
            for name, handler in script.handlers.items()
        }
        self._timers: list[tuple[int, Call]] = []
        self._commands: dict[str, tuple[Role, Call]] = {}
        self._listeners: dict[str, list[Call]] = {}
        for call in self._handlers.values():
            match handler := call.handler:
                case Timer():
                    self._timers.append((handler.period(rate := self.world.tick_rate), call))
                    if handler.seconds and round(handler.seconds * rate, 1) < 1:
                        wanted = f"asks for a call every {handler.seconds:g} s"
                        self._report(f"mod {call.script.mod}: {call.name} {wanted}, and gets {rate} a second")
                case CommandHandler():
                    self._commands[f"{call.script.mod}.{handler.name}"] = handler.role, call
                case Listener():
                    self._listeners.setdefault(handler.event, []).append(call)
        self.keys = [
            {"key": each.key, "label": each.label, "command": name, "role": role}
            for name, (role, call) in self._commands.items()
            if isinstance(each := call.handler, CommandHandler) and each.key
        ]
        """The commands that have a key in every viewer. A reload makes a new list."""
        self._has_started = False
        self._periods = {period for period, _ in self._timers}
        self._periods |= {self._event_period} if self._listeners else set()

    @property
    def commands(self) -> dict[str, Role]:
        """The mods' commands, each with the least role that may call it."""
        return {name: role for name, (role, _) in self._commands.items()}

    @property
    def seconds(self) -> dict[str, float]:
        """The time spent in handlers so far, by mod."""
        return dict(self._dispatcher.seconds)

    @property
    def switched_off(self) -> list[str]:
        """The names of the handlers that will not run again before a reload."""
        return list(self._dispatcher.penalties.off)

    @property
    def faults(self) -> int:
        """How many calls have raised."""
        return self._dispatcher.faults

    @property
    def has_handlers(self) -> bool:
        return bool(self._handlers)

    def unheard(self) -> list[Any]:
        """The events that have yet to reach their handlers, as plain data for a save. Call `events` first."""
        return as_data([*self._presences, *self._undelivered, *self._dispatcher.emitted])

    def hear_again(self, unheard: list[Any]) -> None:
        """Delivers, with the next events, what `unheard` gave before a restart."""
        events = [each for each in from_data(unheard) if each.kind in self._listeners]
        self._presences += [each for each in events if isinstance(each, Presence)]
        self._undelivered += [each for each in events if not isinstance(each, Presence)]

    def prepare_with(self, start: Preparer | None) -> None:
        """Keeps scripts' slow commands off the tick. `start` gives a future of `World.prepare`'s result.

        The tick at which such a command takes effect then goes by the clock.
        """
        self._dispatcher.deferred.prepare = start

    def wind_up(self) -> None:
        """Delivers the last events, and drops the deferred calls. Call it before the last step."""
        with self._dispatcher.watchdog:
            if self._listeners and self._has_started:
                self._deliver_waiting()
            self._dispatcher.wind_up()

    def call(
        self,
        name: str,
        payload: Any = None,
        *,
        role: Role = "admin",
        player: int | None = None,
        caller: Hashable = None,
    ) -> int:
        """Queues a mod's command, or raises an InputError. The outcome holds the handler's answer.

        Slow calls count against `caller`, which the log shows. It is the player by default; a host whose
        players can rejoin gives something that lasts.
        """
        if name not in self._commands:
            raise CommandError(unknown("command", name, self._commands))
        needed, call = self._commands[name]
        if ROLES.index(role) < ROLES.index(needed):
            raise CommandError(f"{name} needs the role {needed}")
        command = ModCommand(
            name, structure({} if payload is None else payload, dict[str, Any], name), player
        )
        if caller is None:
            caller = f"the role {role}" if player is None else f"player {player}"
        call, dispatcher = call._replace(player=player, caller=caller), self._dispatcher
        refusal = dispatcher.penalties.refusal(call)
        with dispatcher.watchdog:
            arguments = () if refusal else dispatcher.read_arguments(call, command)
        self._unanswered[ticket := self.world.submit(command)] = command
        call = call._replace(arguments=arguments, ticket=ticket)
        if refusal:
            dispatcher.refuse(call, refusal)
        else:
            self._calls.append(call)
        return ticket

    def say(self, line: Say, caller: Hashable = None) -> int:
        """Queues a line of chat. A player's goes to the `chat` handlers first, any of which may refuse it."""
        if line.player is None or "chat" not in self._listeners:
            return self.world.submit(line)
        line = cast(Say, self.world.validate(line))
        assert line.player is not None
        name = self.world.game.identity(line.player).name
        event = Chat("chat", self.world.tick, line.player, name, line.text, line.to)
        own: dict[str, Any] = {
            "arguments": (event,),
            "player": line.player,
            "caller": caller or f"player {line.player}",
        }
        record = ModCommand(line.name, player=line.player)  # for a ticket, as the line is not yet said
        self._unanswered[ticket := self.world.submit(record)] = record
        self._chat.add(ticket, line, (call._replace(**own) for call in self._listeners["chat"]))
        return ticket

    def submit(self, command: Command) -> int:
        """Queues a command as `World.submit` does, but a mod's command or chat reaches its handler."""
        if isinstance(command, ModCommand):
            return self.call(command.command, command.args, player=command.player)
        return self.say(command) if isinstance(command, Say) else self.world.submit(command)

    def step(self, n: int = 1) -> list[Outcome]:
        """Steps the world as `World.step` does, and calls the handlers that fall due on the way."""
        if not (self._handlers or self._staged or self._dispatcher.backlogs or self._chat.lines):
            return self.world.step(n)
        with self._dispatcher.watchdog:
            outcomes = self._swap(self._staged) if self._staged else []
            if n <= 0:
                return outcomes + self._advance(n)
            tick = self.world.tick
            end = tick + n
            while tick < end:
                ticks = end - tick
                for period in self._periods:
                    if (until_due := period - tick % period) < ticks:
                        ticks = until_due
                outcomes += self._advance(ticks)
                tick += ticks
            return outcomes

    def _advance(self, ticks: int) -> list[Outcome]:
        """Runs the handlers that are due, then the ticks.

        Python's caches are cold after a tick, so each call that is left out here counts.
        """
        dispatcher, tick = self._dispatcher, self.world.tick
        if not self._has_started:
            self._has_started = True
            self._deliver([Start(START, tick)])
        if self._calls or self._chat.lines:
            self._run_players_calls()
        if ticks > 0:
            self._run_due(tick)
        dispatcher.before_step(ticks > 0)
        names, outcomes = self.world.game.names, self.world.step(ticks)
        dispatcher.after_step(outcomes)
        if self._listeners and outcomes:
            self._presences += presences(self.world, outcomes, names)
        return self._with_answers(outcomes, tick) if self._unanswered else outcomes

    def _run_players_calls(self) -> None:
        """Runs the commands and the chat. A mod hears of a player's joining before anything that they do."""
        joined, self._presences = self._presences, []
        self._deliver(joined)
        while self._calls:
            self._dispatcher.call(self._calls.popleft())
        self._chat.work()

    def _deliver(self, events: Iterable[Heard]) -> None:
        for event in events:
            for script, listener, name, *_ in self._listeners.get(event.kind, ()):
                if isinstance(event, ZoneEvent) and event.mod not in ("", script.mod):
                    continue
                self._dispatcher.call(Call(script, listener, name, (event,), caller=_caller_of(event)))

    def _deliver_waiting(self) -> None:
        self._collect_events()
        events: list[Heard] = [*self._presences, *self._undelivered, *self._dispatcher.emitted]
        self._presences, self._undelivered, self._dispatcher.emitted = [], [], []
        self._deliver(events)

    def _run_due(self, tick: int) -> None:
        dispatcher = self._dispatcher
        if self._listeners and tick % self._event_period == 0:
            self._deliver_waiting()
        elif not self._listeners:
            dispatcher.emitted.clear()
        for period, call in self._timers:
            if tick % period == 0:
                dispatcher.call(call)

    def _with_answers(self, outcomes: list[Outcome], tick: int) -> list[Outcome]:
        """Makes a handler's answer the outcome of its command, once the call takes effect."""
        waiting = self._dispatcher.answers
        answers = {ticket: waiting.pop(ticket) for ticket in list(waiting) if ticket in self._unanswered}
        others = [each for each in outcomes if each.ticket not in self._unanswered]
        answered = [
            Outcome(ticket, self._unanswered.pop(ticket), tick, answer.refusal, answer.result)
            for ticket, answer in answers.items()
        ]
        return sorted(others + answered, key=attrgetter("ticket"))

    def events(self, *, of_agents: bool = True) -> list[AnyEvent]:
        """The world's events since the last call, as in `World.events`.

        Those that mods hear are never skipped.
        """
        if not self._listeners and not self._unread:
            return self.world.events(of_agents=of_agents)
        self._collect_events()
        events = list(self._unread)
        self._unread.clear()
        return events

    def _collect_events(self) -> None:
        fresh = self.world.events()
        if len(fresh) >= WORLD_EVENTS_KEPT and self._listeners:
            self._report(f"over {WORLD_EVENTS_KEPT:,} events came at once, and mods hear only the latest")
        self._unread.extend(fresh)
        self._undelivered += [each for each in fresh if each.kind in self._listeners and each.kind != "chat"]

    def prepare_reload(self) -> Reload:
        """Reads the mods again. This is safe on any thread, and an InputError leaves the old ones running."""
        prepared = read_again(self.world.setup, self.mods)
        self.world.policy.for_catalog(prepared.catalog).patched(
            policy_edit(self._mod_policy, prepared.mod_policy)
        )
        if prepared.catalog == self.world.catalog:
            return prepared
        return evolve(prepared, set_catalog=self.world.prepare(SetCatalog(prepared.catalog)))

    def reload(self, prepared: Reload) -> None:
        """Replaces the mods at the start of the next `step`. They keep their state."""
        self._staged = prepared
        self.mods, self.assets = prepared.mods, prepared.assets
        for notice in prepared.notices:
            self._report(notice)

    def _swap(self, prepared: Reload) -> list[Outcome]:
        self._staged = None
        outcomes = self._advance(0)  # calls that were checked against the old scripts go to those
        self._dispatcher.replace_scripts(prepared.scripts)
        for _, call in self._timers:
            self._dispatcher.release_agents(call)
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
