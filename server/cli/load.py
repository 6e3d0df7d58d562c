"""`lanelife load`."""

import json
from typing import Annotated

import typer

from lanelife.kernel.errors import InputError
from lanelife.server.cli.options import AsJson, Mods, Policy, WorldFile
from lanelife.server.terminal import ask, status


def load(
    world: WorldFile,
    players: Annotated[
        int, typer.Option(min=1, max=10_000, help="Each drives a body and reports it at 20 Hz.")
    ],
    seconds: Annotated[
        float, typer.Option(min=1, max=3600, help="How long to measure, once the rings are full.")
    ],
    spectators: Annotated[
        int, typer.Option(min=0, max=9000, help="Each follows a player, on a connection of its own.")
    ] = 0,
    policy: Policy = None,
    mod: Mods = None,
    curve: Annotated[bool, typer.Option("--curve", help="Encrypt, as a public server does.")] = False,
    websocket: Annotated[
        bool, typer.Option("--websocket", help="Join as browsers do: over WebSocket, with maps as JSON.")
    ] = False,
    one_spot: Annotated[
        bool, typer.Option("--one-spot", help="Start every player at the same place.")
    ] = False,
    churn: Annotated[
        float, typer.Option(min=0, max=20, help="Players that leave and are replaced each second.")
    ] = 0,
    thin: Annotated[
        bool, typer.Option(help="Let an overloaded server thin its work, as it does by default.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure a server with many players on loopback."""
    from lanelife.server.load.trials import Trial, run_trial
    from lanelife.server.worlds import allowed_mods

    if curve and websocket:
        raise InputError("--curve encrypts ZeroMQ, so it does not go with --websocket")
    mods = tuple(allowed_mods(world, mod or (), ask))
    trial = Trial(world, players, policy, mods, curve, one_spot, thin, websocket, spectators)
    with status("starting the server") as step:
        figures = run_trial(trial, seconds, churn, step)
    print(
        json.dumps(figures) if as_json else "\n".join(f"{name}: {value}" for name, value in figures.items())
    )
