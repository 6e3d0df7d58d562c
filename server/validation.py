"""Checks any file that Lanelife reads, and runs nothing in it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from lanelife.kernel.commands.files import read_commands, structure_interventions
from lanelife.kernel.documents.files import collector_paused, document_kind, read_json
from lanelife.kernel.documents.network import Network, structure_network
from lanelife.kernel.errors import DocumentError, InputError, Problem
from lanelife.kernel.setup import network_notices
from lanelife.mods.loading.finding import Mods
from lanelife.mods.loading.manifest import MANIFEST
from lanelife.mods.loading.reading import LoadedMod
from lanelife.mods.loading.saved import scripted_mods
from lanelife.mods.loading.scenes import load_content
from lanelife.mods.loading.trust import command_line, mod_flags, printable, unknown_scripts
from lanelife.server.baking.formats import is_map
from lanelife.server.consent import not_yet_allowed
from lanelife.server.hosting.config import bundled_town, read_config
from lanelife.server.transports.tls import Certificate
from lanelife.server.worlds import load_setup

Notify = Callable[[str], None]


@frozen
class Verdict:
    """What `validate` found in one file."""

    file: str
    summary: str | None  # what the file holds, if it is valid
    errors: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def validate(path: Path, mods: Mods = ()) -> Verdict:
    notices: list[str] = []
    try:
        with collector_paused():
            summary = _summary(path, mods, notices.append)
    except DocumentError as error:
        return Verdict(str(path), None, tuple(error.lines()))
    except InputError as error:
        return Verdict(str(path), None, (str(error),))
    return Verdict(str(path), summary, notices=tuple(notices))


def _summary(path: Path, mods: Mods, notify: Notify) -> str:
    if is_map(path):
        return f"a map with {_network_summary(load_setup(path, notify=notify).network)}"
    if path.is_dir() or path.name.lower() == MANIFEST:
        return _mod_summary(path, mods, notify)
    if path.suffix.lower() == ".toml":
        return _config_summary(path, mods, notify)
    data = read_json(path)
    match document_kind(data, str(path)):
        case "network":
            network = structure_network(data, str(path))
            for text in network_notices(network, str(path)):
                notify(text)
            return f"a network with {_network_summary(network)}"
        case "types pack":
            in_a_mod = (path.parent / MANIFEST).is_file()
            return _mod_summary(path.parent if in_a_mod else path, mods, notify)
        case "command file":
            scripted = [mod.name for mod in load_content(mods).mods if mod.manifest.script]
            return f"a command file with {_count(len(read_commands(path, notify, scripted)), 'command')}"
        case "set of interventions":
            return f"a set of {_count(len(structure_interventions(data, str(path))), 'intervention')}"
        case "scene":
            setup = load_setup(path, mods=mods, scripts=False, notify=notify)
            _tell_of_scripts(scripted_mods(setup)[0], setup.allowed_scripts, notify)
            classes = (
                ", ".join(name for name, ring in setup.policy.rings.items() if ring.enabled) or "nothing"
            )
            observers = _count(len(setup.observers), "observer")
            return f"a scene with {_network_summary(setup.network)} and {observers}, running {classes}"


def _config_summary(path: Path, mods: Mods, notify: Notify) -> str:
    config = read_config(path)
    config.web.check()
    if config.web.certificate:
        Certificate(config.web.certificate, config.web.key)
    world = config.world or bundled_town()
    try:
        setup = load_setup(
            world, mods=[*config.mods, *mods], policy=config.policy, scripts=False, notify=notify
        )
    except DocumentError as error:
        raise DocumentError(
            Problem(("policy", *each.place), each.message, str(path)) if each.source == "policy" else each
            for each in error.problems
        ) from None
    _tell_of_scripts(scripted_mods(setup)[0], setup.allowed_scripts, notify)
    clients = _count(config.limits.clients, "client")
    return f"a server config for {setup.name} on {config.bind}, with up to {clients}"


def _network_summary(network: Network) -> str:
    parts = {"way": network.ways, "station": network.stations, "signal": network.signals}
    return ", ".join(_count(len(items), noun) for noun, items in parts.items() if items or noun == "way")


def _mod_summary(path: Path, mods: Mods, notify: Notify) -> str:
    content = load_content([*mods, path])
    _tell_of_scripts(content.mods, content.allowed_scripts, notify)
    for text in content.notices:
        notify(text)
    mod = content.mod_at(path)
    types = _count(sum(len(pack.types) for pack in mod.packs.values()), "type")
    return (
        f"a types pack with {types}"
        if mod.bare
        else f"the mod {mod.name} {mod.manifest.version} with {types}"
    )


def _tell_of_scripts(mods: Sequence[LoadedMod], allowed: Sequence[str], notify: Notify) -> None:
    waiting = {each.mod: each for each in not_yet_allowed(unknown_scripts(mods, allowed))}
    for mod in mods:
        if mod.manifest.script:
            file = printable(mod.path / mod.manifest.script)
            line = f"the mod {mod.name} has a script, which was not run: {file}"
            if mod.name in waiting:
                line += f". To let it run, pass {command_line(mod_flags([waiting[mod.name]]))}"
            notify(line)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
