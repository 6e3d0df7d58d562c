"""`lanelife load`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lanelife.server.cli.progress import status


def load(
    world: Annotated[Path, typer.Argument(help="A scene, network or map.")],
    players: Annotated[
        int, typer.Option(min=1, max=10_000, help="Each drives a body and reports it at 20 Hz.")
    ],
    seconds: Annotated[
        float, typer.Option(min=1, max=3600, help="How long to measure, once the rings are full.")
    ],
    policy: Annotated[str | None, typer.Option(help="A patch of the policy, as JSON.")] = None,
    mod: Annotated[list[str] | None, typer.Option(help="A mod's folder, pack or name. Repeatable.")] = None,
    curve: Annotated[bool, typer.Option("--curve", help="Encrypt, as a public server does.")] = False,
    one_spot: Annotated[
        bool, typer.Option("--one-spot", help="Start every player at the same place.")
    ] = False,
    churn: Annotated[
        float, typer.Option(min=0, max=20, help="Players that leave and are replaced each second.")
    ] = 0,
    thin: Annotated[
        bool, typer.Option(help="Let an overloaded server thin its work, as it does by default.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Start a server, connect players to it over loopback, and measure it."""
    from lanelife.server.load.measuring import Trial, run_trial

    trial = Trial(world, players, seconds, policy, tuple(mod or ()), curve, one_spot, churn, thin)
    with status("starting the server") as step:
        figures = run_trial(trial, step)
    print(
        json.dumps(figures) if as_json else "\n".join(f"{name}: {value}" for name, value in figures.items())
    )
