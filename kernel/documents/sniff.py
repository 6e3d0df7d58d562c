"""Telling what kind of document some JSON is."""

from typing import Any, Literal

from lanelife.kernel.documents.problems import DocumentError, Problem, shown, unknown

Kind = Literal["scene", "network", "types pack", "command file", "set of interventions"]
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
    by_format = FORMATS.get(str(data.get("format")).strip().lower())
    if kind := by_format or next((kind for key, kind in TELLING_KEYS.items() if key in data), None):
        return kind
    missing = f"required, but missing; expected one of {', '.join(FORMATS)}"
    message = unknown("format", data["format"], FORMATS) if "format" in data else missing
    raise DocumentError([Problem(("format",), message)], source)
