"""The `lanelife` program's table of commands. They import their heavy parts late, so `--help` is quick."""

from typing import Annotated

import typer

from lanelife.server.cli import bake, lab
from lanelife.server.cli.ctl import ctl
from lanelife.server.cli.export import export
from lanelife.server.cli.load import load
from lanelife.server.cli.mcp import mcp
from lanelife.server.cli.mod import mod
from lanelife.server.cli.run import run
from lanelife.server.cli.serve import relay, replay, serve
from lanelife.server.cli.validate import validate
from lanelife.server.cli.viewing import demo, shot, view

app = typer.Typer(
    help="One living traffic world that many players share.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lanelife {version('lanelife')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_show_version)] = False,
) -> None:
    pass


app.command()(demo)
app.command()(view)
app.command()(shot)
app.command()(run)
app.command()(validate)
app.add_typer(mod, name="mod")
app.command(cls=bake.BakeCommand)(bake.bake)
app.command()(export)
app.command()(mcp)
app.command()(serve)
app.add_typer(ctl, name="ctl")
app.command()(replay)
app.command()(relay)
app.command()(load)
app.command()(lab.ab)
app.command()(lab.optimize)
app.command()(lab.grid)
