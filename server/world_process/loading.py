"""Opens what a server is to show: a world, new or from its save, or a recording."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from lanelife.clients.protocol.invites import data_folder
from lanelife.kernel.commands import SetCatalog
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup
from lanelife.kernel.world import World
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.hosting.config import Config, bundled_town
from lanelife.server.hosting.control import Settings
from lanelife.server.map_reading import baking_apart
from lanelife.server.maps.streaming.opening import load_streamed
from lanelife.server.monitoring.logs import warn
from lanelife.server.saves.database import SaveFile
from lanelife.server.saves.finding import default_save, saved_identity
from lanelife.server.saves.identity import Identity
from lanelife.server.saves.opening import open_world, saved_setup
from lanelife.server.saves.playback import Playback
from lanelife.server.world_process.sources import LiveSource, ReplaySource
from lanelife.server.world_process.tiles import reopened_source, start_streaming
from lanelife.server.world_process.warm_up import compile_on_two_cores


@frozen
class Console:
    """The operator's terminal, which belongs to another process."""

    step: Callable[[str], None]
    notify: Callable[[str], None]
    ask: Callable[[str], bool]


def open_replay(path: Path, console: Console, cleanup: ExitStack) -> ReplaySource:
    save = cleanup.enter_context(closing(SaveFile(path)))
    playback = Playback(save, console.notify)
    playback.start_at(playback.keyframes[0])
    return ReplaySource(playback, saved_identity(save).id)


def open_live(
    settings: Settings,
    console: Console,
    cleanup: ExitStack,
    on_call: Callable[[str | None], None] | None = None,
) -> LiveSource:
    """Opens a live world, new or from its save. `on_call` is for the mod runner."""
    config, save = settings.config, None
    if config.save.enabled and config.save.file:
        if settings.is_restart and not Path(config.save.file).exists():
            raise InputError(f"{config.save.file}: the save is gone, so the world cannot restart")
        save = cleanup.enter_context(closing(SaveFile(Path(config.save.file), write=True)))
    runner = partial(ModRunner, report=_report, off=settings.switched_off, on_call=on_call)
    return _load(config, save, console, runner, cleanup)


def _report(text: str) -> None:
    warn("mod", message=text)


def _load(
    config: Config,
    save: SaveFile | None,
    console: Console,
    runner: Callable[[World], ModRunner],
    cleanup: ExitStack,
) -> LiveSource:
    if config.world is None and save is not None and not save.is_new:
        identity = saved_identity(save)
        if config.seed is not None:
            raise InputError(f"to change the seed of {save.path}, name its WORLD too ({identity.source})")
        setup = saved_setup(save, config.mods, console.ask, console.notify)
        setup = evolve(setup, policy=setup.policy.patched(config.policy))
        tiles = reopened_source(setup, Path(identity.source), console.step)
    else:
        source = Path(config.world) if config.world else bundled_town()
        setup, tiles = load_streamed(
            source,
            config.stream,
            cleanup.enter_context(baking_apart()),
            mods=config.mods,
            policy=config.policy,
            seed=config.seed,
            standing_observer=True,
            ask=console.ask,
            notify=console.notify,
            progress=console.step,
        )
        identity = Identity.of(setup, source, tiles.whole if tiles else None)
    if tiles is not None:
        cleanup.callback(tiles.close)
    compile_on_two_cores(setup, cleanup)
    console.step("building lanes")
    live = _open(config, save, setup, identity, console, runner, cleanup)
    for text in live.world.notices:
        console.notify(text)
    start_streaming(live, tiles)
    return live


def _open(
    config: Config,
    save: SaveFile | None,
    setup: Setup,
    identity: Identity,
    console: Console,
    runner: Callable[[World], ModRunner],
    cleanup: ExitStack,
) -> LiveSource:
    if not config.save.enabled:
        return LiveSource(runner(World(setup)), identity.id, None)
    save = save or cleanup.enter_context(
        closing(default_save(data_folder() / "worlds", identity, console.notify))
    )
    limits = {
        "keyframe_seconds": config.save.keyframe_seconds,
        "history_megabytes": config.save.history_megabytes,
    }
    opened = open_world(save, setup, identity, console.notify, **limits)
    cleanup.callback(opened.recorder.close)
    live = LiveSource(runner(opened.world), opened.identity.id, opened.recorder)
    if opened.world.catalog != setup.catalog:  # the mods were reloaded
        if config.world is None:
            _find_reloaded_assets(live.runner, console)
        else:  # and their files have been put back since
            live.submit(SetCatalog(setup.catalog))
    if opened.previous is not None and opened.previous.mods != setup.mods:
        live.submit(live.runner.changed_command())
    return live


def _find_reloaded_assets(runner: ModRunner, console: Console) -> None:
    """Reads the models and sounds that came with a reload, since a save holds only its first ones."""
    try:
        runner.assets = {**runner.assets, **runner.prepare_reload().assets}
    except InputError as error:
        console.notify(f"the reloaded mods' models and sounds are missing: {error}")
