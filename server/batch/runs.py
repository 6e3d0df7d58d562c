"""Runs a world for a number of ticks as fast as it can, for `lanelife run`."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attrs import frozen

from lanelife.kernel.bots import Bots
from lanelife.kernel.commands import Command
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World, building_on
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.batch.trace import Trace
from lanelife.server.files import atomic_write
from lanelife.server.threads import Threads

PROGRESS_SECONDS = 5  # of simulated time


@frozen
class Batch:
    """What a run does besides ticking: its bots, its commands, its trace and its save."""

    ticks: int
    bots: int = 0
    bodies: bool = False
    commands: Sequence[tuple[int, Command]] = ()  # by tick
    trace: Path | None = None
    trace_hz: float = 5.0
    report_delay: float = 0.0  # seconds that the bots' reports are late
    save: Path | None = None
    threads: int = 1
    source: Path = Path()  # the world's file, which a save knows it by


def run_batch(
    setup: Setup,
    batch: Batch,
    advance: Callable[[float], None] = lambda ticks: None,
    notify: Callable[[str], None] = lambda text: None,
) -> dict[str, Any]:
    with ExitStack() as stack:
        out = stack.enter_context(atomic_write(batch.trace)) if batch.trace else None
        recorder = None
        with building_on(Threads(parts_each=1)):
            if batch.save is None:
                world = World(setup)
            else:
                from lanelife.server.saves.opening import new_save  # which imports trio, and is seldom wanted

                world, recorder = stack.enter_context(new_save(batch.save, setup, batch.source))
        world.release_memory()
        if batch.threads > 1:
            world.lend_cores(Threads(batch.threads))
        for text in world.notices:
            notify(text)
        runner = ModRunner(world, notify)
        trace = Trace(out, world) if out else None
        bots = Bots(world, batch.bots, batch.bodies, batch.report_delay) if batch.bots else None
        sample_ticks = max(int(world.tick_rate / batch.trace_hz), 1)
        if trace and not math.isclose(rate := world.tick_rate / sample_ticks, batch.trace_hz):
            notify(f"the trace has {rate:.4g} samples a second, not {batch.trace_hz:g}: each falls on a tick")
        periods = [
            PROGRESS_SECONDS * world.tick_rate,
            *[sample_ticks] * bool(trace),
            *([bots.period] if bots else []),
        ]
        waiting = deque(batch.commands)
        tickets: set[int | None] = set()  # the runner reports what scripts are refused
        while (tick := world.tick) < batch.ticks:
            if bots and tick % bots.period == 0:
                bots.report()
            while waiting and waiting[0][0] <= tick:
                tickets.add(_submit(runner, waiting.popleft()[1], notify))
            until = min(
                batch.ticks,
                waiting[0][0] if waiting else batch.ticks,
                *(tick + p - tick % p for p in periods),
            )
            for outcome in runner.step(until - tick):
                if outcome.refusal and outcome.ticket in tickets:
                    notify(f"tick {outcome.tick}: {outcome.command.name} was refused: {outcome.refusal}")
            advance(until - tick)
            if recorder:
                recorder.keep_up()
            if trace:
                trace.note(runner.events())
                if until % sample_ticks == 0:
                    trace.sample()
        if trace:
            trace.flush()
        if waiting:
            notify(f"the run ended at tick {world.tick}, before {len(waiting):,} of the commands were due")
    return {"tick": world.tick, "hash": world.hash()} | world.stats()


def _submit(runner: ModRunner, command: Command, notify: Callable[[str], None]) -> int | None:
    try:
        return runner.submit(command)
    except InputError as error:
        notify(f"tick {runner.world.tick}: {command.name} was refused: {error}")
        return None
