"""`lanelife ctl`: each subcommand is one command or query to a running server."""

import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from lanelife.server.cli.connection import REPLY_SECONDS, connected
from lanelife.server.cli.options import AsJson
from lanelife.server.cli.replies import show_fields, show_invite, show_status

ctl = typer.Typer(help="Administer a running server.", no_args_is_help=True, rich_markup_mode=None)

Server = Annotated[
    str | None,
    typer.Option(
        "--invite",
        help="An admin invite or .invite file; else $LANELIFE_INVITE or the local server.",
    ),
]
Who = Annotated[str, typer.Argument(help="A name, or a number or id from `players`.")]
Reason = Annotated[str, typer.Option(help="Shown to them.")]
Show = Callable[[dict[str, Any]], None]


@ctl.callback()
def _options(context: typer.Context, server: Server = None, as_json: AsJson = False) -> None:
    context.obj = server, as_json


def subcommand(function: Callable[..., "_Request"]) -> None:
    """Adds the shared options to a function that describes a request, and sends what it returns."""

    def run(context: typer.Context, server: str | None, as_json: bool, **arguments: Any) -> None:
        request = function(**arguments)
        result = request.send(server or context.obj[0])
        if as_json or context.obj[1]:
            print(json.dumps(result))
        else:
            request.show(result)

    shared = [
        ("context", typer.Context, inspect.Parameter.empty),
        ("server", Server, None),
        ("as_json", AsJson, False),
    ]
    added = [
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, annotation=a, default=d) for n, a, d in shared
    ]
    parameters = [*inspect.signature(function).parameters.values(), *added]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    ctl.command(function.__name__, help=function.__doc__)(run)


class _Request:
    """One command or query, and how to print its result."""

    def __init__(
        self, name: str, payload: Any = None, *, query: bool = False, show: Show = show_fields
    ) -> None:
        self.name, self.payload, self.is_query, self.show = name, payload, query, show

    def send(self, invite: str | None) -> dict[str, Any]:
        with connected(invite, "ctl") as client:
            pending = (client.query if self.is_query else client.command)(self.name, self.payload)
            result = client.wait(pending, timeout=REPLY_SECONDS)
        if isinstance(result, dict):
            return result if self.is_query else {"tick": pending.tick} | result
        return {self.name: result} if self.is_query else {"tick": pending.tick, "result": result}


def _parsed(text: str | None) -> Any:
    """Reads a payload, which is JSON, or `@FILE` or `-` for where to find that."""
    from lanelife.kernel.documents.files import parse_json, read_json
    from lanelife.kernel.documents.schema import structure

    if text is not None and text.startswith("@"):
        return structure(read_json(Path(text[1:])), dict[str, Any], text[1:])
    source = sys.stdin.buffer.read() if text == "-" else text or "{}"
    return structure(parse_json(source, "the payload"), dict[str, Any], "the payload")


Payload = Annotated[str | None, typer.Argument(help="JSON, or @FILE, or - for standard input.")]


@subcommand
def status() -> _Request:
    """Tick times, clients, agents and the save."""
    return _Request("server", query=True, show=show_status)


@subcommand
def players() -> _Request:
    """Who is here, spectators too."""
    return _Request("players", query=True)


@subcommand
def kick(who: Who, reason: Reason = "") -> _Request:
    """Remove a client, who may come back."""
    return _Request("server.kick", {"who": who, "reason": reason})


@subcommand
def ban(who: Who, reason: Reason = "") -> _Request:
    """Remove a client, refuse their address, and revoke their personal invite."""
    return _Request("server.ban", {"who": who, "reason": reason})


@subcommand
def unban(who: Annotated[str, typer.Argument(help="A name or an address.")]) -> _Request:
    """Lift a ban."""
    return _Request("server.unban", {"who": who})


@subcommand
def invite(
    role: Annotated[str, typer.Option(help="spectator, player, admin or relay.")] = "player",
    name: Annotated[str | None, typer.Option(help="Makes it personal: its holder has this name.")] = None,
) -> _Request:
    """Make an invite. It is shown this once."""
    return _Request("server.invite", {"role": role, "name": name}, show=show_invite)


@subcommand
def access() -> _Request:
    """List the tokens and the bans."""
    return _Request("access", query=True)


@subcommand
def revoke(
    token_id: Annotated[str, typer.Argument(help="From `access`. Revoking `owner` replaces it.")],
) -> _Request:
    """Revoke a token, and remove those who hold it."""
    return _Request("server.revoke", {"id": token_id})


@subcommand
def policy(patch: Payload = None) -> _Request:
    """Show the policy, or patch it."""
    return _Request("ambient.policy", _parsed(patch)) if patch else _Request("policy", query=True)


@subcommand
def hour(
    hour: Annotated[float, typer.Argument(help="From 0 to 24, such as 21.5.")],
    day_seconds: Annotated[float | None, typer.Option(help="How long a day takes from now on.")] = None,
) -> _Request:
    """Set the time of day."""
    return _Request("ambient.policy", {"timeOfDay": {"hour": hour, "daySeconds": day_seconds}})


@subcommand
def weather(
    rain: Annotated[float, typer.Option(help="From 0 to 1.")] = 0.0,
    fog: Annotated[float, typer.Option(help="From 0 to 1.")] = 0.0,
) -> _Request:
    """Set the weather. With no option, it clears."""
    steady = {"enabled": True, "rain": rain, "fog": fog, "rainShare": 0, "fogShare": 0}
    return _Request("ambient.policy", {"weather": steady})


@subcommand
def pause() -> _Request:
    """Stop the clock. Commands are still applied."""
    return _Request("server.pause", {"paused": True})


@subcommand
def resume() -> _Request:
    """Start the clock again."""
    return _Request("server.pause", {"paused": False})


@subcommand
def step(ticks: Annotated[int, typer.Argument()] = 1) -> _Request:
    """Run some ticks at once."""
    return _Request("server.step", {"ticks": ticks})


@subcommand
def speed(factor: Annotated[float, typer.Argument(help="Simulated seconds per real second.")]) -> _Request:
    """Run faster or slower."""
    return _Request("server.speed", {"speed": factor})


@subcommand
def seek(tick: int) -> _Request:
    """Move a replay to a tick."""
    return _Request("server.seek", {"tick": tick})


@subcommand
def save() -> _Request:
    """Write a keyframe now."""
    return _Request("server.save")


@subcommand
def backup(file: Annotated[Path, typer.Argument(help="A new file on the server's machine.")]) -> _Request:
    """Copy the save while the world runs."""
    return _Request("server.backup", {"file": str(file.absolute())})


@subcommand
def reload() -> _Request:
    """Read the mods again. After a bad edit the old version goes on."""
    return _Request("server.reload")


@subcommand
def stop() -> _Request:
    """Save and exit."""
    return _Request("server.stop")


@subcommand
def intervene(file: Annotated[Path, typer.Argument(help="A file of interventions.")]) -> _Request:
    """Apply a set of interventions: all of them, or none."""
    from lanelife.kernel.commands.files import read_interventions

    return _Request("interventions.apply", {"interventions": read_interventions(file)})


@subcommand
def command(
    name: Annotated[str, typer.Argument(help="Such as agent.spawn.")], payload: Payload = None
) -> _Request:
    """Send any command, a mod's too."""
    return _Request(name, _parsed(payload))


@subcommand
def query(
    name: Annotated[str, typer.Argument(help="Such as observers.")], payload: Payload = None
) -> _Request:
    """Send any query."""
    return _Request(name, _parsed(payload), query=True)
