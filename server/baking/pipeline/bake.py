"""Bakes map files into a network.

Readers are imported when needed, as each costs a tenth of a second or more.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from lanelife.kernel.documents.files import collector_paused, read_json
from lanelife.kernel.documents.network import Network, dump_network
from lanelife.kernel.errors import InputError
from lanelife.server.baking.assembly.network import assemble, extent_of, select_lines
from lanelife.server.baking.features import Features, Notes
from lanelife.server.baking.formats import KNOWN, Format, format_of
from lanelife.server.baking.geometry.projection import TRUE_WITHIN, Projection
from lanelife.server.baking.options import CLASSES, BakeOptions, Progress, silent
from lanelife.server.files import atomic_write, name_of

Paths = str | Path | Sequence[str | Path]
_DEFAULTS = BakeOptions()


@frozen
class Baked:
    """A baked network, with the notes on what was skipped or repaired."""

    network: Network
    notes: Notes


def bake_map(paths: Paths, options: BakeOptions = _DEFAULTS, *, progress: Progress = silent) -> Network:
    """Bakes map files into a network."""
    return bake(paths, options, progress=progress).network


def bake(paths: Paths, options: BakeOptions = _DEFAULTS, *, progress: Progress = silent) -> Baked:
    """Bakes map files into a network, and also says what was skipped or repaired."""
    files = _as_files(paths)
    by_format = _by_format(files)
    if options.heights is True:
        if "package" not in by_format:
            raise InputError("--heights needs a GeoTIFF or SRTM file, as only a terrain package has its own")
        options = evolve(options, heights=tuple(by_format["package"]))
    progress(f"reading {files[0].name}" + f" and {len(files) - 1} more" * (len(files) > 1))
    with collector_paused():
        features = _read(by_format, options)
        lines = select_lines(features, options)
        if not lines:
            raise InputError(f"{', '.join(map(str, files))}: {_why_empty(features, options)}")
        frame = features.frame(area := options.area or features.extent or extent_of(lines))
        if frame.on_earth and area.east - area.west > 180:
            raise InputError(
                f"{files[0]}: the map spans the 180th meridian, or half the Earth; choose a part with --bbox"
            )
        network = assemble(features, lines, options, frame)
        if frame.on_earth and any(abs(way.points[0, 0]) > TRUE_WITHIN for way in network.ways):
            features.notes[f"lengths are over 0.1% out beyond {TRUE_WITHIN / 1000:.0f} km east or west"] = []
        if options.heights:
            progress("laying the ways on the ground")
            network = _draped(network, options, frame.projection, features.notes)
    return Baked(evolve(network, name=name_of(files[0]) or None), dict(features.notes))


def bake_to_file(
    paths: Paths,
    out: Path,
    options: BakeOptions = _DEFAULTS,
    *,
    molen: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Writes the network document, and returns the report. A failure leaves `out` as it was."""
    from lanelife.server.baking.pipeline.report import summarise

    inputs = [*_as_files(paths), *(options.heights if isinstance(options.heights, tuple) else ())]
    if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
        raise InputError(f"{out}: the output would replace an input")
    if out.is_file() and format_of(out):
        raise InputError(f"{out}: the output would replace a map; give --out a name such as network.json")
    baked = bake(paths, evolve(options, scenery=options.scenery and not molen), progress=progress)
    for what in _beyond_molen(baked.network) if molen else ():
        baked.notes[f"left out {what}, which Molen's format cannot hold"] = []
    progress(f"writing {out.name}")
    with atomic_write(out) as file:
        file.write(dump_network(baked.network, molen=molen))
    return summarise(baked.network, baked.notes)


def _beyond_molen(network: Network) -> list[str]:
    """What a network has that changes where its traffic may go, and that Molen's format lacks."""
    found = {
        "turn restrictions": network.restrictions,
        "barriers": network.barriers,
        "transit lines": network.lines,
        "bus lanes and roads": any(
            w.buses == "only" or w.bus_lanes_forward or w.bus_lanes_backward for w in network.ways
        ),
        "signs for a junction's minor roads": any(signal.arms == "minor" for signal in network.signals),
    }
    return [what for what, some in found.items() if some]


def _as_files(paths: Paths) -> list[Path]:
    return list(dict.fromkeys(map(Path, [paths] if isinstance(paths, str | Path) else paths)))


def _by_format(files: list[Path]) -> dict[Format, list[Path]]:
    if not files:
        raise InputError("no map was given")
    by_format = defaultdict(list)
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: no such file")
        if file.suffix.lower() == ".json" and format_of(file) is None:
            read_json(file)  # a syntax error says more than "not a map"
        if (kind := format_of(file)) is None:
            raise InputError(f"{file}: not a map; expected {KNOWN}")
        by_format[kind].append(file)
    return dict(by_format)


def _read(by_format: dict[Format, list[Path]], options: BakeOptions) -> Features:
    features = Features()
    for kind, files in by_format.items():
        if kind == "osm":
            from lanelife.server.baking.sources.osm import read_osm

            read_osm(files, features, options.scenery)
        elif kind == "geojson":
            from lanelife.server.baking.sources.geojson import read_geojson

            read_geojson(files, features, options.scenery)
        else:
            from lanelife.server.baking.sources.tiles import read_tiles

            read_tiles(kind, files, features, options)
    return features


def _draped(network: Network, options: BakeOptions, projection: Projection, notes: Notes) -> Network:
    from lanelife.server.baking.heights.draping import from_files, with_ground

    source: Any = options.heights
    ground = source if callable(source) else from_files(source, projection, notes)
    return with_ground(network, ground, notes=notes)


def _why_empty(features: Features, options: BakeOptions) -> str:
    wanted = "roads, rails or paths"
    if options.classes != CLASSES:
        wanted = f"ways of class {' or '.join(sorted(options.classes))}"
    if options.area is None:
        return f"the map has no {wanted}"
    covered = features.extent or (extent_of(features.lines) if features.lines else None)
    hint = f"; the map covers {covered} (west,south,east,north)" if covered else ""
    return f"the area {options.area} is empty: it has no {wanted}{hint}"
