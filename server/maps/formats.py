"""Telling map files apart. This imports nothing heavy, as every WORLD argument comes through it."""

from pathlib import Path
from typing import Literal

Format = Literal["osm"]

_BY_SUFFIX: dict[str, Format] = {".osm": "osm", ".xml": "osm", ".pbf": "osm", ".gz": "osm", ".bz2": "osm"}
KNOWN = ".osm, .osm.pbf, .osm.gz, .osm.bz2"


def format_of(path: Path) -> Format | None:
    return _BY_SUFFIX.get(path.suffix.lower())


def is_map(path: str | Path) -> bool:
    """Whether this is map data, as opposed to a scene or a network."""
    return format_of(Path(path)) is not None
