"""Commands as plain data, `{"type": name, "payload": {...}}`, and Molen's command files."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from attrs import fields, frozen

from lanelife.kernel.commands import Command, SetObserver, SetPolicy
from lanelife.kernel.documents.interventions import structure_interventions
from lanelife.kernel.documents.problems import DocumentError, Problem, nearest, refuse, shown, unknown
from lanelife.kernel.documents.schema import key_of, salvage, structure, unstructure
from lanelife.kernel.documents.sniff import read_document
from lanelife.kernel.documents.values import Count, Keyword, Unread
from lanelife.kernel.interventions.commands import ApplyInterventions
from lanelife.kernel.mod_state import ModCommand


@frozen
class _Envelope:
    type: Keyword
    payload: Unread = None


@frozen
class _FileEntry:
    type: Keyword
    tick: Count
    payload: Unread = None
    kind: Literal["command"] = "command"
    seq: Count = 0
    source: str = ""
    tick_executed: Count | None = None


@frozen
class _File:
    commands: tuple[_FileEntry, ...]


def command_types() -> dict[str, type[Command]]:
    """Every command class that has been imported, by name."""
    return {cls.name: cls for cls in _descendants(Command)}


def _descendants(base: type[Command]) -> Iterator[type[Command]]:
    for cls in base.__subclasses__():
        # attrs replaces a class to give it slots, and the bare original lingers until it is collected.
        if "__attrs_attrs__" in vars(cls) and isinstance(vars(cls).get("name"), str):
            yield cls
        yield from _descendants(cls)


def command_to_data(command: Command) -> dict[str, Any]:
    """Safe for msgpack, and for JSON unless the command holds an array of poses."""
    payload = unstructure(command)
    return {"type": command.name, "payload": payload["patch"] if isinstance(command, SetPolicy) else payload}


def command_from_data(data: Any, source: str = "") -> Command:
    """Check the shape and types of a command. The world checks what it refers to."""
    envelope = structure(data, _Envelope, source)
    return _command(envelope.type, envelope.payload, source)


def _command(name: str, payload: Any, source: str = "", mods: Collection[str] = ()) -> Command:
    known = command_types()
    if name not in known and name.partition(".")[0] not in mods:
        raise DocumentError([Problem(("type",), unknown("command", name, sorted(known)))], source)
    payload = {} if payload is None else payload
    try:
        if name not in known:
            return ModCommand(name, structure(payload, dict[str, Any]))
        if (cls := known[name]) is SetPolicy:
            return SetPolicy(structure(payload, dict[str, Any]))
        return structure(_without_foreign_keys(payload) if cls is SetObserver else payload, cls)
    except DocumentError as error:
        raise DocumentError([problem.under("payload") for problem in error.problems], source) from None


def _without_foreign_keys(payload: Any) -> Any:
    """Molen lets a game add keys of its own to this payload. One that looks like ours is a misspelling."""
    if not isinstance(payload, dict):
        return payload
    ours = [key_of(field) for field in fields(SetObserver)]
    return {key: value for key, value in payload.items() if nearest(str(key), ours)}


def read_commands(
    path: Path | str, notify: Callable[[str], None] | None = None, mods: Collection[str] = ()
) -> list[tuple[int, Command]]:
    """A command file as (tick, command), in the order of tick and `seq`.

    With `notify`, the commands of a Molen game that are none of ours are skipped, and it is told so.
    A command "<mod>.<name>" of one of `mods` is a ModCommand, for the mod runner to check.
    """
    data = read_document(Path(path), "command file", "set of interventions")
    if isinstance(data, dict) and "interventions" in data:
        return [(0, ApplyInterventions(structure_interventions(data, str(path))))]
    bare = isinstance(data, list)
    file, problems = salvage({"commands": data} if bare else data, _File, str(path))
    entries = [(index, entry) for index, entry in enumerate(file.commands or ()) if entry.type is not None]
    skipped = {entry.type for _, entry in entries if notify and _is_foreign(entry.type, mods)}
    timed = []
    for index, entry in entries:
        try:
            if entry.type not in skipped:
                tick = entry.tick if entry.tick_executed is None else entry.tick_executed
                timed.append((tick, entry.seq, _command(entry.type, entry.payload, mods=mods)))
        except DocumentError as error:
            problems += [problem.under("commands", index) for problem in error.problems]
    refuse((Problem(p.place[1:], p.message) if bare else p for p in problems), str(path))
    if notify and skipped:
        notify(f"{path}: skipped commands that are not Lanelife's: {', '.join(map(shown, sorted(skipped)))}")
    return [(tick, command) for tick, _, command in sorted(timed, key=lambda row: row[:2])]


def _is_foreign(name: str, mods: Collection[str]) -> bool:
    known = command_types()
    return name.split(".")[0] not in {ours.split(".")[0] for ours in [*known, *mods]} and not nearest(
        name, known
    )
