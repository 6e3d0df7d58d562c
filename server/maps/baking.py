"""Map files to a network."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from lanelife.kernel.documents.network import Network
from lanelife.kernel.errors import InputError
from lanelife.server.maps.assembly.network import (
    assemble,
    extent_of,
    origin_of,
    projection_for,
    select_lines,
    with_sides,
)
from lanelife.server.maps.features import Features, Notes
from lanelife.server.maps.formats import KNOWN, format_of
from lanelife.server.maps.options import CLASSES, BakeOptions, Progress, silent
from lanelife.server.maps.sources.osm import read_osm

Paths = str | Path | Sequence[str | Path]
_DEFAULTS = BakeOptions()


@frozen
class Baked:
    network: Network
    notes: Notes


def bake_map(paths: Paths, options: BakeOptions = _DEFAULTS, *, progress: Progress = silent) -> Network:
    return bake(paths, options, progress=progress).network


def bake(paths: Paths, options: BakeOptions = _DEFAULTS, *, progress: Progress = silent) -> Baked:
    """Like `bake_map`, and also says what was skipped or repaired."""
    files = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    progress(f"reading {', '.join(file.name for file in files)}")
    features = _read(files, options)
    lines = select_lines(features, options)
    if not lines:
        raise InputError(f"{', '.join(map(str, files))}: {_why_empty(features, options)}")
    if options.driving_side is None:
        side, lines = with_sides(lines)
        options = evolve(options, driving_side=side)
    origin = origin_of(options.area or features.extent or extent_of(lines))
    network = assemble(features, lines, options, projection_for(origin, features.true_latitude))
    network = evolve(network, name=files[0].name.partition(".")[0] or None, origin=origin)
    return Baked(network, dict(features.notes))


def _read(files: list[Path], options: BakeOptions) -> Features:
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: no such file")
        if format_of(file) is None:
            raise InputError(f"{file}: not a map; expected {KNOWN}")
    features = Features()
    read_osm(files, features, options.scenery)
    return features


def _why_empty(features: Features, options: BakeOptions) -> str:
    wanted = "roads, rails or paths"
    if options.classes != CLASSES:
        wanted = f"ways of class {' or '.join(sorted(options.classes))}"
    if options.area is None:
        return f"the map has no {wanted}"
    covered = extent_of(features.lines) if features.lines else features.extent
    hint = f"; the map covers {covered} (west,south,east,north)" if covered else ""
    return f"the area {options.area} is empty: it has no {wanted}{hint}"
