"""Calls handlers so that a bad one harms neither the world nor the other mods."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from operator import contains
from typing import Any

from lanelife.kernel.commands import Command, ModCommand, Outcome, Say, SendEvent, SpawnAgent
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.values import read_plain
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.selections import Selector
from lanelife.kernel.world import World
from lanelife.mods.scripting.agents import Agents
from lanelife.mods.scripting.allowances import BYTES_PER_SECOND, Allowances
from lanelife.mods.scripting.backlog import MAX_WAITING_CALLS, Backlog, Call
from lanelife.mods.scripting.births import Births
from lanelife.mods.scripting.context import Context
from lanelife.mods.scripting.deferred import Answer, DeferredCalls, Effects
from lanelife.mods.scripting.handlers import CommandHandler, Custom, Listener, Refused, Timer
from lanelife.mods.scripting.penalties import BAR_SECONDS, STRIKES, Penalties, ThrottledLog
from lanelife.mods.scripting.scripts import Script
from lanelife.mods.scripting.state import PendingStates
from lanelife.mods.scripting.watchdog import OnCall, ScriptError, Watchdog

CPU_BUDGET = 0.05  # seconds a call
WAIT_BUDGET = 0.5  # by the clock; generous, since a busy machine is not the script's fault
HUNG_SECONDS = 3.0
MAX_WAITING_EVENTS = 100_000

Clock = tuple[float, float | None]  # when a call began, by the wall's clock and perhaps by the CPU's


class Dispatcher:
    """Runs each call all or nothing: it submits everything that the handler asked for, or none of it."""

    def __init__(self, world: World, report: Callable[[str], None], on_call: OnCall | None) -> None:
        self._world = world
        self._report = report
        self._log = ThrottledLog(report)
        self._selector = Selector(world)
        self._births = Births(world)
        self._states = PendingStates(world)
        self._allowances = Allowances()
        self._calls_this_tick: dict[str, int] = {}  # by mod
        self._counted_tick = world.tick
        self._authors: dict[int, str] = {}  # the mod that submitted each command, by ticket
        self.watchdog = Watchdog(HUNG_SECONDS, lambda line: self._log.write("watchdog", line), on_call)
        self.penalties = Penalties()
        self.backlogs: dict[str, Backlog] = {}
        self.deferred = DeferredCalls(self._log_refusal)
        self.answers: dict[int, Answer] = {}  # by ticket
        self.emitted: list[Custom] = []
        self.faults = 0
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def call(self, call: Call) -> None:
        """Runs a handler now, or later if its mod is waiting for a deferred call."""
        mod = call.script.mod
        if (backlog := self.backlogs.get(mod)) is None:
            self._run(call)
        elif not backlog.add(call):
            reason = f"{MAX_WAITING_CALLS:,} calls are waiting for the roads that it builds"
            self.refuse(call, f"the mod {mod} is busy: {reason}")
            if backlog.dropped == 1:
                self._report(f"mod {mod}: {reason}, so more are dropped")

    def read_arguments(self, call: Call, command: ModCommand) -> tuple[Any, ...]:
        """Checks a command's payload against its schema, whose validators are the mod's code too."""
        assert isinstance(call.handler, CommandHandler)
        schema, clock = call.handler.schema, self._start_clock(call)
        try:
            arguments: Any = self.watchdog.run(call.name, structure, command.args, schema, command.command)
        except ScriptError as fault:
            if isinstance(fault.error, InputError):
                raise fault.error from None
            if not isinstance(fault.error, Exception):
                raise CommandError(self._note_fault(call, fault)) from None
            # From a validator, or a type that only cattrs knows.
            reason = next((each for each in fault.error.args if type(each) is str), str(fault))
            raise CommandError(f"{command.command}: {reason or type(fault.error).__name__}") from None
        finally:
            self._stop_clock(call, clock)
        return (arguments,) if call.handler.takes_arguments else ()

    def refuse(self, call: Call, reason: str) -> None:
        if call.ticket is not None:
            self.answers[call.ticket] = Answer(refusal=reason)

    def _run(self, call: Call) -> None:
        if refusal := self.penalties.refusal(call):
            return self.refuse(call, refusal)
        context, clock = self._context(call), self._start_clock(call)
        try:
            if effects := self.watchdog.run(call.name, self._invoke, call, context):
                self._commit(effects)
        except ScriptError as fault:
            self.refuse(call, self._reason_for(call, fault))
        finally:
            context.close()
            self._stop_clock(call, clock)

    def _reason_for(self, call: Call, fault: ScriptError) -> str:
        """The refusal for a failed call. A wrong argument may be the script's, so the log has it too."""
        if call.ticket is not None and isinstance(fault.error, Refused):
            return str(fault)
        general = self._note_fault(call, fault)
        return str(fault) if isinstance(fault.error, CommandError) else general

    def _invoke(self, call: Call, context: Context) -> Effects | None:
        """Calls the handler, and copies what it leaves, since even its result may have methods of its own."""
        handler, arguments = call.handler, call.arguments
        if isinstance(handler, Timer) and handler.query:
            if not len(agents := Agents(self._selector.select(handler.query), context.submit)):
                return None
            arguments = (agents,)
        result = handler.function(context, *arguments)
        if len(self.emitted) + len(context.emitted) > MAX_WAITING_EVENTS:
            raise InputError(f"more than {MAX_WAITING_EVENTS:,} custom events are waiting")
        answers = {} if call.ticket is None else {call.ticket: Answer(read_plain(result))}
        return Effects(context.mod, context.commands, context.state_text(), context.emitted, answers)

    def _start_clock(self, call: Call) -> Clock:
        # The CPU's clock is dear to read, so a first strike goes by the other.
        return time.perf_counter(), time.thread_time() if self.penalties.has_strikes(call) else None

    def _stop_clock(self, call: Call, clock: Clock) -> None:
        """Gives strikes to a call that was slow, whether or not it raised."""
        started, cpu_before = clock
        waited = time.perf_counter() - started
        self.seconds[call.script.mod] += waited
        if self.watchdog.hung:
            self._strike(call, STRIKES)
        elif cpu_before is not None:
            self._judge_time(call, time.thread_time() - cpu_before, waited)
        elif waited > CPU_BUDGET:  # it may have had to import or compile something, so nothing is said
            self._strike(call, 1)

    def _context(self, call: Call) -> Context:
        mod = call.script.mod
        if self._counted_tick != (tick := self._world.tick):
            self._counted_tick, self._calls_this_tick = tick, {}
        number = self._calls_this_tick[mod] = self._calls_this_tick.get(mod, 0) + 1
        return Context(
            self._world, self._selector, self._births, mod, self._states, number, call.player, call.caller
        )

    def _commit(self, effects: Effects) -> None:
        if self.deferred.is_slow(effects):
            self.deferred.by_mod[effects.mod] = effects
            self.backlogs.setdefault(effects.mod, Backlog())
        else:
            self._apply(effects)

    def _apply(self, effects: Effects) -> None:
        if effects.state is not None:
            self._states[effects.mod].accept(effects.state)
        self.emitted += effects.emitted
        self.answers |= effects.answers
        for command in effects.commands:
            if (
                isinstance(command, SendEvent | Say)
                and (command := self._allowed(effects.mod, command)).to == ()
            ):
                continue
            try:
                self._authors[self._world.submit(command)] = effects.mod
                if isinstance(command, SpawnAgent) and command.agent:
                    self._births.unborn[command.agent] = command
            except InputError as error:  # the world changed while the call was deferred
                self._log_refusal(effects.mod, command, str(error))

    def _allowed(self, mod: str, command: SendEvent | Say) -> SendEvent | Say:
        allowed = self._allowances.trim(mod, command, self._world.tick / self._world.tick_rate)
        if allowed is not command:
            limit = f"over the limit of {BYTES_PER_SECOND // 1000} kB a second to one client"
            self._log.write((mod, "sends"), f"mod {mod}: its {command.name} was dropped, as it is {limit}")
        return allowed

    def before_step(self, ticking: bool) -> None:
        """Runs calls that have waited, and hands the world each mod's state, once for all its calls."""
        if self.backlogs:
            self._catch_up(ticking)
        for state in self._states.values():
            if command := state.command():
                self._world.submit(command)
        self._states.clear()

    def _catch_up(self, ticking: bool) -> None:
        for mod, backlog in list(self.backlogs.items()):
            is_deferred = partial(contains, self.deferred.by_mod, mod)
            backlog.run_some(self._run, is_deferred, ticking)
            if backlog.is_done and not is_deferred():
                del self.backlogs[mod]
        # Last, so that its mod is not called again before the world has applied it.
        if effects := self.deferred.take_ready():
            self._apply(effects)

    def after_step(self, outcomes: list[Outcome]) -> None:
        """Logs the mods' commands that the world refused, and starts preparing the next slow one."""
        for outcome in outcomes:
            if outcome.refusal and (mod := self._authors.get(outcome.ticket)):
                self._log_refusal(mod, outcome.command, outcome.refusal)
        self._authors, self._births.unborn = {}, {}
        self.deferred.start_next()

    def _log_refusal(self, mod: str, command: Command, reason: str) -> None:
        self._log.write((mod, command.name), f"mod {mod}: its {command.name} was refused: {reason}")

    def _note_fault(self, call: Call, fault: ScriptError) -> str:
        """Logs and counts a fault, and returns what the caller may be told of it."""
        mod = call.script.mod
        self.faults += 1
        self._log.write((call.name, "fault"), f"mod {mod}: {call.script.describe(fault, call.handler)}")
        if call.caller is None:  # a call that raises at once costs the others nothing
            self._strike(call, 1)
        return f"the mod {mod} failed; the server's log has the cause"

    def _judge_time(self, call: Call, cpu_seconds: float, waited: float) -> None:
        if cpu_seconds <= CPU_BUDGET and waited <= WAIT_BUDGET:
            return self.penalties.forgive(call)
        took = f"a call took {waited * 1000:,.0f} ms; it may use {CPU_BUDGET * 1000:.0f} ms"
        line = f"mod {call.script.mod}: {call.script.place(call.handler)}: {took}"
        self._log.write((call.name, "slow"), line)
        self._strike(call, 1)

    def _strike(self, call: Call, count: int) -> None:
        if self.penalties.refusal(call) or not self.penalties.strike(call, count):
            return
        if call.caller is None:
            self.switch_off(call)
        else:
            line = f"mod {call.script.mod}: {call.name} does not run for {call.caller} for {BAR_SECONDS} s"
            self._log.write((call.name, "barred"), line)

    def switch_off(self, call: Call) -> None:
        self.penalties.off[call.name] = None
        self._report(f"mod {call.script.mod}: {call.name} is switched off until the mods are reloaded")
        self.release_agents(call)

    def release_agents(self, call: Call) -> None:
        """Takes back a behaviour's orders, so that one that ends leaves no agent parked for ever."""
        if not (isinstance(call.handler, Timer) and call.handler.query):
            return
        context = self._context(call)
        with suppress(InputError):  # the world no longer has that type, and so none of its agents
            Agents(self._selector.select(call.handler.query), context.submit).release()
        if earlier := self.deferred.by_mod.get(context.mod):  # whose orders must not come after this
            earlier.commands += context.commands
        else:
            self._apply(Effects(context.mod, context.commands))

    def replace_scripts(self, scripts: Iterable[Script]) -> None:
        """Forgets the old handlers. A waiting event goes to the new handler of the same name."""
        self.penalties, self._log = Penalties(), ThrottledLog(self._report)
        listeners = {
            (name, each.event): Call(script, each, name)
            for script in scripts
            for name, each in script.handlers.items()
            if isinstance(each, Listener)
        }
        for mod, backlog in self.backlogs.items():
            for call in backlog.take_all():
                self.refuse(call, f"the mod {mod} was reloaded while this command waited; send it again")
                if call.ticket is not None or not isinstance(call.handler, Listener):
                    continue
                if new := listeners.get((call.name, call.handler.event)):
                    backlog.add(new._replace(arguments=call.arguments, caller=call.caller))
                else:
                    line = f"mod {mod}: {call.name} is gone, so an event that waited for it is dropped"
                    self._log.write((call.name, "gone"), line)

    def wind_up(self) -> None:
        """Runs the waiting calls, so that the mods' states miss nothing. The slow ones are dropped."""
        dropped = self.deferred.drop_all()
        for backlog in self.backlogs.values():
            for call in backlog.take_all():
                self._run(call)
                dropped += self.deferred.drop_all()
        self.backlogs.clear()
        for mod in dict.fromkeys(dropped):
            self._report(
                f"mod {mod}: the stop dropped {dropped.count(mod):,} of its calls with slow commands"
            )
