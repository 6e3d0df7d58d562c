"""`lanelife view`, `shot` and `demo`: the commands that draw a world."""

import json
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lanelife.kernel.errors import InputError
from lanelife.server.cli.headless import print_counts, print_tour
from lanelife.server.cli.options import Mods, Policy, Seed, WorldFile, read_place
from lanelife.server.terminal import ask, bar, compile_notice, notice, progress, status

if TYPE_CHECKING:
    from lanelife.clients.library import Client
    from lanelife.clients.shading.tiers import Tier

WINDOW = "1280x720"
SIDES = (64, 8192)  # the least and most pixels
DEMO_BOTS = 3

Quality = Annotated[
    str | None, typer.Option(metavar="TIER", help="minimum, low, medium, balanced, high or ultra.")
]
Size = Annotated[str, typer.Option(metavar="WxH", help="In pixels.")]
Seconds = Annotated[float | None, typer.Option(help="Stop after this long.")]
Thermal = Annotated[bool, typer.Option("--thermal", help="Show the thermal map.")]


def view(
    invite: Annotated[str | None, typer.Argument(help="By default, this user's local server.")] = None,
    spectate: Annotated[bool, typer.Option("--spectate", help="Watch without changing the world.")] = False,
    name: Annotated[str, typer.Option(help="What other players see over your car.")] = "",
    profile: Annotated[str, typer.Option(help="Be another player to games, with scores of its own.")] = "",
    at: Annotated[str | None, typer.Option(metavar="X,Z", help="Where to start, in metres.")] = None,
    quality: Quality = None,
    size: Size = WINDOW,
    thermal: Thermal = False,
    seconds: Seconds = None,
    as_json: Annotated[bool, typer.Option("--json", help="On leaving, print what was in view.")] = False,
) -> None:
    """Open a window on a server's world."""
    from lanelife.clients.library import Client, InviteError
    from lanelife.clients.protocol.invites import find_invite
    from lanelife.clients.viewer.graphics.context import NoGraphicsError, open_window

    start, tier = read_place("--at", at, "X,Z") if at else None, _tier(quality)
    _check_seconds(seconds)
    try:
        found = find_invite(invite)
        window = open_window(_size(size), windowless=False)
    except (InviteError, NoGraphicsError) as error:
        raise InputError(str(error)) from None
    secret = None if spectate else _secret(profile)
    with Client(
        found, name=name, secret=secret, spectate=spectate, pos=(start[0], 0, start[1]) if start else None
    ) as client:
        report = _show(window, client, tier, seconds, start=start, thermal=thermal)
        if as_json:
            print(json.dumps(report))
        if client.refusal:
            raise InputError(f"the server refused: {client.refusal}")
        if not client.replica.welcome and seconds is not None:
            raise InputError(f"no answer from {found.address} in {seconds:g} s")


def shot(
    world: WorldFile,
    out: Annotated[Path, typer.Option(metavar="F.png", help="A .png or .jpg file.")],
    ticks: Annotated[int, typer.Option(min=0, help="How long the world runs first.")] = 300,
    camera: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="Where the camera is.")] = None,
    look: Annotated[str | None, typer.Option(metavar="X,Y,Z", help="What it points at.")] = None,
    size: Size = WINDOW,
    quality: Quality = None,
    thermal: Thermal = False,
    seed: Seed = None,
    mod: Mods = None,
    policy: Policy = None,
) -> None:
    """Take a picture of a world, with no window and no display."""
    from lanelife.clients.shading.tiers import TIERS
    from lanelife.server.pictures import Framing, picture_format, save_picture, take_shot
    from lanelife.server.worlds import load_setup

    picture_format(out)
    eye, target = (
        read_place(flag, text, "X,Y,Z") if text else None
        for flag, text in (("--camera", camera), ("--look", look))
    )
    framing = Framing(eye, target, _size(size), _tier(quality) or TIERS["high"], thermal)
    with compile_notice():
        with status(f"loading {world}") as step:
            setup = load_setup(world, mods=mod or (), policy=policy, seed=seed, ask=ask, progress=step)
        with bar(f"running to tick {ticks:,}", ticks) as advance:
            pixels = take_shot(setup, ticks, framing, advance, notice)
    save_picture(pixels, out)
    progress(f"wrote {out}")


def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    tour: Annotated[bool, typer.Option("--tour", help="A guided minute of traffic experiments.")] = False,
    seconds: Seconds = None,
    quality: Quality = None,
    size: Size = WINDOW,
    mod: Mods = None,
) -> None:
    """Run the bundled town: a server, a few bots and a viewer."""
    from lanelife.clients.library import Client, View
    from lanelife.clients.viewer.graphics.context import NoGraphicsError, open_window
    from lanelife.server.hosting.config import bundled_town
    from lanelife.server.hosting.spawn import server_process

    tier, pixels, window = _tier(quality), _size(size), None
    _check_seconds(seconds)
    world = bundled_town().with_name("district.json") if tour else bundled_town()
    flags = ["--config", str(world.with_name("demo.toml")), *(f"--mod={each}" for each in mod or ())]
    with server_process(world, bots=0 if tour else DEMO_BOTS, arguments=flags) as server:
        try:
            window = None if headless else open_window(pixels, windowless=False)
        except NoGraphicsError as error:
            notice(f"running headless, because {error}")
        notice(f"{'to join from' if window else 'to watch or play, open it in'} a browser: {server.web}")
        if window:
            with Client(server.invite, name="You", spectate=tour) as client:
                _show(window, client, tier, seconds, tour=tour)
        else:
            with Client(server.invite, spectate=True, view=View(range=0, map_reach=0)) as client:
                client.wait()
                (print_tour if tour else print_counts)(client, time.monotonic() + (seconds or math.inf))


def _show(
    window: Any,
    client: "Client",
    tier: "Tier | None",
    seconds: float | None,
    *,
    start: Any = None,
    thermal: bool = False,
    tour: bool = False,
) -> dict[str, Any]:
    from lanelife.clients.viewer.panels.tour import TourPanel
    from lanelife.clients.viewer.window import Viewer

    viewer = Viewer(window, client, tier, start)
    viewer.session.thermal = thermal
    if tour:
        TourPanel(viewer.hud)
    try:
        viewer.run(seconds)
        return viewer.report()
    finally:
        viewer.close()


def _secret(profile: str) -> bytes | None:
    from lanelife.clients.library import SecretError, user_secret

    try:
        return user_secret(profile)
    except SecretError as error:
        notice(f"games will not know you again after this visit: {error}")
        return None


def _size(text: str) -> tuple[int, int]:
    width, _, height = (
        part.strip() for part in text.lower().replace("\N{MULTIPLICATION SIGN}", "x").partition("x")
    )
    if not all(side.isdecimal() and SIDES[0] <= float(side) <= SIDES[1] for side in (width, height)):
        raise InputError(
            f"--size: expected WxH, such as {WINDOW}, each from {SIDES[0]} to {SIDES[1]}, but got {text!r}"
        )
    return int(width), int(height)


def _tier(name: str | None) -> "Tier | None":
    from lanelife.clients.shading.tiers import TIERS

    if name is not None and name.strip().lower() not in TIERS:
        raise InputError(f"--quality: expected one of {', '.join(TIERS)}, but got {name!r}")
    return None if name is None else TIERS[name.strip().lower()]


def _check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds: expected a number above zero, but got {seconds}")
