"""Calling handlers so that a bad one harms neither the world nor the other mods."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from operator import contains
from typing import TYPE_CHECKING

from lanelife.kernel.commands import Command, Outcome
from lanelife.kernel.documents.values import read_plain
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.selections.selection import Selector
from lanelife.mods.scripting.agents import Agents
from lanelife.mods.scripting.backlog import MAX_WAITING_CALLS, Backlog, Call
from lanelife.mods.scripting.context import Context
from lanelife.mods.scripting.handlers import CommandHandler, Custom, Handler, Listener, Timer, name_of
from lanelife.mods.scripting.holding import Answer, Effects, Holding
from lanelife.mods.scripting.scripts import SCRIPT_FAULTS, Script
from lanelife.mods.scripting.state import PendingStates
from lanelife.mods.scripting.watchdog import Hung, Watchdog

if TYPE_CHECKING:
    from lanelife.kernel.world import World

CPU_BUDGET = 0.05  # seconds a call
WAIT_BUDGET = 0.5  # by the clock; generous, since a busy machine is not the script's fault
HUNG_SECONDS = 3.0
STRIKES = 5
FORGIVEN_PER_CALL = 0.02  # so a rare fault never adds up, and one in ten calls does
MAX_WAITING_EVENTS = 100_000
TOLD_REFUSALS = 3  # for each mod and kind of command


class Caller:
    def __init__(self, world: "World", report: Callable[[str], None]) -> None:
        self._world = world
        self._report = report
        self._selector = Selector(world)
        self._watchdog = Watchdog(HUNG_SECONDS)
        self._strikes: dict[Handler, float] = {}
        self._states = PendingStates(world)
        self._calls: dict[str, int] = {}
        self._counted_tick = world.tick
        self._authors: dict[int, str] = {}
        self._refusals: Counter[tuple[str, str]] = Counter()
        self.backlogs: dict[str, Backlog] = {}
        self.holding = Holding(self._refused)
        self.answers: dict[int, Answer] = {}  # by ticket
        self.off: dict[Handler, str] = {}
        self.emitted: list[Custom] = []
        self.faults = 0
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def call(self, call: Call) -> None:
        """Run a handler and submit all that it asked for, or else nothing. A mod that waits runs it later."""
        mod = call.script.mod
        if (backlog := self.backlogs.get(mod)) is None:
            self._run(call)
        elif not backlog.add(call):
            reason = f"{MAX_WAITING_CALLS:,} calls are waiting for the roads that it builds"
            self._refuse(call, f"the mod {mod} is busy: {reason}")
            if backlog.dropped == 1:
                self._report(f"mod {mod}: {reason}, so more are dropped")

    def _catch_up(self, ticking: bool) -> None:
        for mod, backlog in list(self.backlogs.items()):
            is_held = partial(contains, self.holding.held, mod)
            backlog.work_off(self._run, is_held, ticking)
            if backlog.is_done and not is_held():
                del self.backlogs[mod]
        # Last, so that its mod is not called again before the world has applied it.
        if effects := self.holding.ready():
            self._take(effects)

    def _run(self, call: Call) -> None:
        script, handler, arguments, player, ticket = call
        if handler in self.off:
            return self._refuse(call, f"{self.off[handler]} is switched off")
        context = self._context(script.mod, player)
        # The CPU's clock is dear to read, so a handler's first strike goes by the other.
        started, cpu_before = time.perf_counter(), time.thread_time() if handler in self._strikes else None
        try:
            if isinstance(handler, Timer) and handler.query:
                if not len(agents := Agents(self._selector.select(handler.query), context.submit)):
                    return
                arguments = (agents,)
            result = self._watchdog.run(handler.function, context, *arguments)
            self._commit(context, {} if ticket is None else {ticket: Answer(read_plain(result))})
        except SCRIPT_FAULTS as error:
            return self._refuse(call, self._failed(script, handler, error))
        finally:
            waited = time.perf_counter() - started
            self.seconds[script.mod] += waited
        if cpu_before is not None:
            self._judge_time(script, handler, time.thread_time() - cpu_before, waited)
        elif waited > CPU_BUDGET:  # it may have had to import or compile something, so nothing is said
            self._strike(script, handler, 1)

    def _refuse(self, call: Call, reason: str) -> None:
        if call.ticket is not None:
            self.answers[call.ticket] = Answer(refusal=reason)

    def _context(self, mod: str, player: int | None) -> Context:
        if self._counted_tick != (tick := self._world.tick):
            self._counted_tick, self._calls = tick, {}
        call = self._calls[mod] = self._calls.get(mod, 0) + 1
        return Context(self._world, self._selector, mod, self._states, call, player)

    def _commit(self, context: Context, answers: dict[int, Answer]) -> None:
        effects = Effects(context.mod, context.commands, context.state_text(), context.emitted, answers)
        if len(self.emitted) + len(context.emitted) > MAX_WAITING_EVENTS:
            raise InputError(f"more than {MAX_WAITING_EVENTS:,} custom events are waiting")
        if self.holding.is_slow(effects):
            self.holding.held[context.mod] = effects
            self.backlogs.setdefault(context.mod, Backlog())
        else:
            self._take(effects)

    def _take(self, effects: Effects) -> None:
        if effects.state is not None:
            self._states[effects.mod].accept(effects.state)
        self.emitted += effects.emitted
        self.answers |= effects.answers
        for command in effects.commands:
            try:
                self._authors[self._world.submit(command)] = effects.mod
            except InputError as error:  # the world changed while the call was held
                self._refused(effects.mod, command, str(error))

    def finish_round(self, ticking: bool) -> None:
        """Hand the world each mod's state, once for all the calls before this step."""
        if self.backlogs:
            self._catch_up(ticking)
        for state in self._states.values():
            if command := state.command():
                self._world.submit(command)
        self._states.clear()

    def note(self, outcomes: list[Outcome]) -> None:
        """Call it after each step."""
        for outcome in outcomes:
            if outcome.refusal and (mod := self._authors.get(outcome.ticket)):
                self._refused(mod, outcome.command, outcome.refusal)
        self._authors = {}
        self.holding.start()

    def _refused(self, mod: str, command: Command, reason: str) -> None:
        self._refusals[mod, command.name] += 1
        if self._refusals[mod, command.name] <= TOLD_REFUSALS:
            self._report(f"mod {mod}: its {command.name} was refused: {reason}")

    def _failed(self, script: Script, handler: Handler, error: BaseException) -> str:
        # A caller's bad arguments must not get a command switched off for everyone.
        if isinstance(handler, CommandHandler) and isinstance(error, CommandError):
            return str(error)
        self.faults += 1
        self._report(f"mod {script.mod}: {script.blame(error, handler)}")
        self._strike(script, handler, STRIKES if isinstance(error, Hung) else 1)
        return f"the mod {script.mod} failed; the server's log has the cause"

    def _judge_time(self, script: Script, handler: Handler, used: float, waited: float) -> None:
        if used <= CPU_BUDGET and waited <= WAIT_BUDGET:
            self._strikes[handler] = max(0.0, self._strikes[handler] - FORGIVEN_PER_CALL)
            return
        took = f"{waited * 1000:,.0f} ms; it may use {CPU_BUDGET * 1000:.0f} ms"
        self._report(f"mod {script.mod}: {script.place(handler)}: a call took {took}")
        self._strike(script, handler, 1)

    def _strike(self, script: Script, handler: Handler, count: int) -> None:
        self._strikes[handler] = self._strikes.get(handler, 0) + count
        if self._strikes[handler] >= STRIKES:
            self.off[handler] = f"{script.mod}.{name_of(handler)}"
            self._report(f"mod {script.mod}: {self.off[handler]} is switched off until the mods are reloaded")
            self.release(script, handler)

    def release(self, script: Script, handler: Handler) -> None:
        """A behaviour that ends must not leave its agents parked for ever."""
        if isinstance(handler, Timer) and handler.query:
            context = self._context(script.mod, None)
            Agents(self._selector.select(handler.query), context.submit).release()
            if earlier := self.holding.held.get(script.mod):  # whose orders must not come after this
                earlier.commands += context.commands
            else:
                self._commit(context, {})

    def change_over(self, scripts: Iterable[Script]) -> None:
        """A waiting event goes to the new handler of the same name. No old handler is called again."""
        self._strikes.clear()
        self._refusals.clear()
        self.off.clear()
        heirs = {
            (script.mod, each.event, name_of(each)): (script, each)
            for script in scripts
            for each in script.handlers
            if isinstance(each, Listener)
        }
        for mod, backlog in self.backlogs.items():
            for call in backlog.empty():
                old = call.handler
                if isinstance(old, Listener) and (heir := heirs.get((mod, old.event, name_of(old)))):
                    backlog.add(Call(*heir, call.arguments))
                self._refuse(call, f"the mod {mod} was reloaded while this command waited; send it again")

    def wind_up(self) -> None:
        """Run the waiting calls, so that the mods' states miss nothing. The slow ones are dropped."""
        self.holding.drop_all()
        for backlog in self.backlogs.values():
            for call in backlog.empty():
                self._run(call)
                self.holding.drop_all()
        self.backlogs.clear()
