"""`lanelife serve`, `lanelife relay` and `lanelife replay`."""

import json
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lanelife.kernel.errors import InputError
from lanelife.server.cli.options import AsJson, Mods, Policy, Seed, world_argument
from lanelife.server.terminal import bar, compile_notice, notice

if TYPE_CHECKING:
    from lanelife.server.cli.launching import Launch
    from lanelife.server.hosting.config import Config
    from lanelife.server.hosting.control import Relayed
    from lanelife.server.saves.playback import Playback

TICKS_PER_UPDATE = 300
MOST_DELAY = 900  # seconds, all of whose frames are kept in memory

ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML config. Flags go over it.")]
Bind = Annotated[
    str | None,
    typer.Option(help="HOST:PORT to listen on; 127.0.0.1:7680 by default. Beyond loopback it is encrypted."),
]
Advertise = Annotated[str | None, typer.Option(help="HOST or HOST:PORT to put in invites.")]
WebBind = Annotated[
    str | None,
    typer.Option(
        "--web", help="HOST:PORT of the web page; loopback, two ports above the server's, by default."
    ),
]
UntilStdinCloses = Annotated[bool, typer.Option("--until-stdin-closes", hidden=True)]


def serve(
    context: typer.Context,
    world: Annotated[Path | None, world_argument(" The town by default.")] = None,
    config_file: ConfigFile = None,
    bind: Bind = None,
    advertise: Advertise = None,
    web: WebBind = None,
    save: Annotated[
        Path | None, typer.Option(help="The save to resume or start. By default one in your data folder.")
    ] = None,
    no_save: Annotated[bool, typer.Option("--no-save", help="Start afresh and keep nothing.")] = False,
    mod: Mods = None,
    policy: Policy = None,
    seed: Seed = None,
    until_stdin_closes: UntilStdinCloses = False,
) -> None:
    """Run the headless server."""
    if save and no_save:
        raise InputError("--save and --no-save contradict each other")

    def configure() -> "Config":
        from attrs import evolve

        from lanelife.kernel.documents.files import parse_json
        from lanelife.kernel.documents.schema import structure

        config = _configured(config_file, bind, advertise, web)
        patch = structure(parse_json(policy, "--policy"), dict[str, Any], "--policy") if policy else {}
        saving = evolve(config.save, enabled=True, file=str(save)) if save else config.save
        return evolve(
            config,
            world=str(world) if world else config.world,
            mods=(*config.mods, *(mod or ())),
            policy=_merged(config.policy, patch),
            seed=config.seed if seed is None else seed,
            save=evolve(saving, enabled=False) if no_save else saving,
        )

    _serve(configure, None, until_stdin_closes, early=context.obj)


def relay(
    invite: Annotated[str, typer.Argument(help="An invite with the role relay, or a file that holds one.")],
    config_file: ConfigFile = None,
    bind: Annotated[
        str | None,
        typer.Option(
            help="HOST:PORT to listen on; 127.0.0.1:7780 by default. Beyond loopback it is encrypted."
        ),
    ] = None,
    advertise: Advertise = None,
    web: WebBind = None,
    delay: Annotated[float, typer.Option(metavar="S", help="Show the world this many seconds late.")] = 0,
    until_stdin_closes: UntilStdinCloses = False,
) -> None:
    """Serve another server's world to more spectators."""
    from attrs import evolve

    from lanelife.clients.protocol.invites import InviteError, find_invite
    from lanelife.server.hosting.control import Relayed

    if not 0 <= delay <= MOST_DELAY:
        raise InputError(f"--delay: expected 0 to {MOST_DELAY} seconds, not {delay:g}")
    try:
        relayed = Relayed(str(find_invite(invite)), delay)
    except InviteError as error:
        raise InputError(str(error)) from None

    def configure() -> "Config":
        config = _configured(config_file, bind, advertise, web)
        return evolve(config, guests="none" if config.guest_role == "none" else "spectator")

    _serve(configure, None, until_stdin_closes, relayed)


def replay(
    save: Annotated[Path, typer.Argument(help="A save that no server is using, or a backup.")],
    verify: Annotated[
        bool, typer.Option("--verify", help="Fail at the first tick that differs from the recording.")
    ] = False,
    as_json: AsJson = False,
    watched: Annotated[bool, typer.Option("--serve", help="Play it to spectators, in real time.")] = False,
    config_file: ConfigFile = None,
    bind: Bind = None,
    advertise: Advertise = None,
    web: WebBind = None,
    until_stdin_closes: UntilStdinCloses = False,
) -> None:
    """Run a save's history again."""
    if watched and (verify or as_json):
        raise InputError("--serve goes with neither --verify nor --json")
    if not watched and (config_file or bind or advertise or web):
        raise InputError("--config, --bind, --advertise and --web need --serve")
    if watched:
        return _serve(partial(_configured, config_file, bind, advertise, web), save, until_stdin_closes)
    from lanelife.server.saves.database import SaveFile
    from lanelife.server.saves.playback import Playback

    with closing(SaveFile(save)) as file, compile_notice():
        playback = Playback(file, notice)
        playback.start_at(playback.keyframes[0])
        _play_through(playback, verify)
        _report(playback, save, verify, as_json)


def _play_through(playback: "Playback", verify: bool) -> None:
    first, last = playback.keyframes[0].tick, playback.last_tick
    with bar(f"replaying ticks {first} to {last}", last - first) as advance:
        for goal in [*range(first, last, TICKS_PER_UPDATE), last]:
            playback.run_to(goal)
            advance(TICKS_PER_UPDATE)
            if verify and playback.difference:
                return


def _report(playback: "Playback", save: Path, verify: bool, as_json: bool) -> None:
    world, difference = playback.world, playback.difference
    verified = playback.checked > 0 and difference is None and not playback.diverged
    if as_json:
        result = {"tick": world.tick, "hash": world.hash(), "first_tick": playback.keyframes[0].tick}
        checks = {"hashes_checked": playback.checked, "resynchronised": playback.resynchronised}
        print(
            json.dumps(result | checks | {"verified": verified, "differs_at": difference and difference.tick})
        )
    elif not (verify and difference):
        print(f"tick {world.tick}, hash {world.hash()}; {playback.checked:,} recorded hashes agree")
    if difference and verify:
        raise InputError(f"{save}: {difference}")
    if difference:
        notice(f"{save}: {difference}")


def _configured(file: Path | None, bind: str | None, advertise: str | None, web: str | None) -> "Config":
    from attrs import evolve

    from lanelife.kernel.documents.schema import structure
    from lanelife.server.hosting.config import Config, read_config

    config = read_config(file) if file else Config()
    given = {name: value for name, value in (("bind", bind), ("advertise", advertise)) if value is not None}
    flags = structure(given, Config, "the command line")
    if web is not None:
        at = structure({"web": {"bind": web}}, Config, "--web").web.bind
        config = evolve(config, web=evolve(config.web, enabled=True, bind=at))
    return evolve(config, **{name: getattr(flags, name) for name in given})


def _merged(config: dict[str, Any], flag: dict[str, Any]) -> dict[str, Any]:
    if not (config and flag):
        return config or flag
    from lanelife.kernel.scenes import merged

    return merged(config, flag)


def _serve(
    configure: "Callable[[], Config]",
    replayed: Path | None,
    until_stdin_closes: bool,
    relayed: "Relayed | None" = None,
    early: "Launch | None" = None,
) -> None:
    from lanelife.server.cli.launching import launched

    # First, so that the children's imports overlap with this process's.
    launch = nullcontext(early) if early else launched(is_owned=until_stdin_closes, is_relay=bool(relayed))
    with launch as (children, owner):
        from lanelife.server.supervisor import serving

        serving.serve(children, configure(), replayed, owner, relayed)
