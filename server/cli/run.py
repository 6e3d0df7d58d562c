"""`lanelife run`, which steps a world as fast as it can."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from lanelife.kernel.errors import InputError
from lanelife.server import terminal
from lanelife.server.cli.options import AsJson, Mods, Policy, Seed, WorldFile, option, output
from lanelife.server.cli.signals import terminated_as_interrupted
from lanelife.server.threads import MOST_THREADS

MAX_BOTS = 5000
MAX_SECONDS = 1e9
SLOWEST_TRACE = 0.001


def run(
    world: WorldFile,
    ticks: Annotated[int | None, option("--ticks", "N", "How many ticks to run.", min=0)] = None,
    seconds: Annotated[float | None, option("--seconds", "S", "How much simulated time to run.")] = None,
    bots: Annotated[int, option("--bots", "N", "Observers: half stand, half tour.", min=0, max=MAX_BOTS)] = 0,
    bodies: Annotated[bool, typer.Option("--bodies", help="Touring bots drive a player's car.")] = False,
    seed: Seed = None,
    commands: Annotated[Path | None, option("--commands", "FILE", "A Molen command file.")] = None,
    policy: Policy = None,
    mod: Mods = None,
    save: Annotated[Path | None, option("--save", "FILE", "Record a new save, to replay or serve.")] = None,
    trace: Annotated[Path | None, output("--trace", "F.csv", "Write every agent's track.")] = None,
    trace_hz: Annotated[float, option("--trace-hz", "HZ", "Samples a second; 5 by default.")] = 5.0,
    threads: Annotated[
        int,
        option("--threads", "N", "Cores for a large world. The result is the same.", min=1, max=MOST_THREADS),
    ] = 1,
    as_json: AsJson = False,
) -> None:
    """Run a world with no sockets, as fast as it can."""
    if (ticks is None) == (seconds is None):
        raise InputError("say how long to run, with either --ticks or --seconds")
    if seconds is not None and not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"--seconds: expected 0 to {MAX_SECONDS:g}, got {seconds:g}")
    if not trace_hz >= SLOWEST_TRACE:
        raise InputError(f"--trace-hz: expected at least {SLOWEST_TRACE:g}, got {trace_hz:g}")
    if trace and trace.resolve() in [file.resolve() for file in (world, commands, save) if file]:
        raise InputError(f"--trace: {trace} would overwrite another of this run's files")
    if bodies and not bots:
        raise InputError("--bodies needs --bots")

    from lanelife.server.map_reading import baking_apart

    with baking_apart(world) as read, terminal.status(f"reading {world}") as step:
        from lanelife.kernel.commands.files import read_commands
        from lanelife.server.batch.runs import Batch, run_batch
        from lanelife.server.worlds import load_setup

        setup = load_setup(
            world,
            mods=mod or (),
            policy=policy,
            seed=seed,
            ask=terminal.ask,
            progress=step,
            network_reader=read,
        )
    scripted = [each.name for each in setup.mods if each.scripted]
    timed = read_commands(commands, terminal.notice, scripted) if commands else []
    if not (bots or setup.observers or setup.demand or timed):
        terminal.notice("this world has no observer, so nothing will spawn: add one, or pass --bots")
    length = round((seconds or 0) * setup.tick_rate) if ticks is None else ticks
    if late := sum(tick >= length for tick, _ in timed):
        terminal.notice(
            f"{commands}: {late:,} of its commands are for tick {length:,} or later, and will not run"
        )
    if trace and not math.isclose(
        actual := setup.tick_rate / max(int(setup.tick_rate / trace_hz), 1), trace_hz
    ):
        terminal.notice(f"--trace-hz: a sample falls on a tick, so there will be {actual:g} a second")
    bar = terminal.bar(f"running to tick {length:,}", length)
    with terminated_as_interrupted(), terminal.compile_notice(), bar as advance:
        result = run_batch(
            setup,
            Batch(length, bots, bodies, timed, trace, trace_hz, save=save, threads=threads, source=world),
            advance,
            terminal.notice,
        )
    print(json.dumps(result) if as_json else _summary(result))


def _summary(result: dict[str, Any]) -> str:
    agents = ", ".join(f"{count} {name}" for name, count in result["agents"].items()) or "none"
    turnover = f"{result['spawned']} spawned, {sum(result['removed'].values())} removed"
    population = f"{agents} on {result['lanes']} lanes ({turnover})"
    trips = f"\ntrips: {result['trips']}" if "trips" in result else ""
    return f"tick: {result['tick']}\nhash: {result['hash']}\nagents: {population}{trips}"
