"""Telling what kind of document some JSON is."""

from pathlib import Path
from typing import Any, Literal

from lanelife.kernel.documents.files import SAVE_MAGIC, file_error, read_json
from lanelife.kernel.documents.problems import DocumentError, Problem, shown, unknown

Kind = Literal["scene", "network", "types pack", "command file", "set of interventions"]
HEAD_BYTES = 2**20
FORMATS: dict[str, Kind] = {
    "molen/scene@3": "scene",
    "molen/transport-network@1": "network",
    "lanelife/network@1": "network",
    "molen/types@1": "types pack",
    "lanelife/interventions@1": "set of interventions",
}
# Where the format is missing or misspelt these tell, so that the other errors are reported along with that.
TELLING_KEYS: dict[str, Kind] = {
    "ambient": "scene",
    "entities": "scene",
    "ways": "network",
    "types": "types pack",
    "commands": "command file",
    "interventions": "set of interventions",
}


def document_kind(data: Any, source: str) -> Kind:
    if isinstance(data, list):
        return "command file"
    if not isinstance(data, dict):
        raise DocumentError([Problem((), f"expected an object, got {shown(data)}")], source)
    if kind := _by_format(data) or next((kind for key, kind in TELLING_KEYS.items() if key in data), None):
        return kind
    missing = f"required, but missing; expected one of {', '.join(FORMATS)}"
    message = unknown("format", data["format"], FORMATS) if "format" in data else missing
    raise DocumentError([Problem(("format",), message)], source)


def _by_format(data: Any) -> Kind | None:
    return FORMATS.get(str(data.get("format")).strip().lower()) if isinstance(data, dict) else None


def read_document(path: Path, *kinds: Kind) -> Any:
    """A file of another kind gets one error, and not one for each of its keys."""
    data = read_json(path)
    if (found := _by_format(data)) and found not in kinds:
        raise file_error(path, f"expected a {kinds[0]}, but this is a {found}")
    return data


def stored_kind(path: Path) -> str | None:
    """What a file of any size or content seems to hold, from a glance at its start."""
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES).replace(b"\0", b"")  # so that UTF-16 reads too
    except OSError:
        return None
    named = (kind for name, kind in FORMATS.items() if f'"{name}"'.encode() in head)
    return "save" if head.startswith(SAVE_MAGIC) else next(named, None)
