"""Network documents to and from bytes."""

from pathlib import Path
from typing import Any, TypeVar

import orjson
from attrs import evolve

from lanelife.kernel.documents.files import collector_paused
from lanelife.kernel.documents.network import MOLEN_NETWORK, Aerodrome, Network, Way, added_fields
from lanelife.kernel.documents.problems import DocumentError, Problem
from lanelife.kernel.documents.schema import salvage, unstructure
from lanelife.kernel.documents.sniff import read_document

Part = TypeVar("Part", Way, Aerodrome, Network)


def read_network(path: Path | str) -> Network:
    with collector_paused():
        return structure_network(read_document(Path(path), "network"), str(path))


def structure_network(data: Any, source: str = "") -> Network:
    """Unlike a network inside a command, a document must name its format."""
    with collector_paused():
        network, problems = salvage(data, Network, source)
    if "format" not in data:
        message = f'required, but missing; expected "{MOLEN_NETWORK}" or "{network.format}"'
        problems.insert(0, Problem(("format",), message))
    if problems:
        raise DocumentError(problems, source, network)
    return network


def dump_network(network: Network, *, molen: bool = False) -> bytes:
    """The document as JSON, one way to a line. With `molen`, only what Molen's format holds."""
    with collector_paused():
        network = molen_only(network) if molen else network
        entries = {"format": network.format} | unstructure(network)
        # The long lists go last, so that the top of the file says what it is.
        ordered = sorted(
            entries.items(), key=lambda entry: isinstance(entry[1], list) or entry[0] == "ground"
        )
        return b"{\n" + b",\n".join(_dump_entry(key, value) for key, value in ordered) + b"\n}\n"


def _dump_entry(key: str, value: Any) -> bytes:
    if isinstance(value, list) and value:
        return b'"%b": [\n%b\n]' % (key.encode(), b",\n".join(map(orjson.dumps, value)))
    return b'"%b": %b' % (key.encode(), orjson.dumps(value))


def molen_only(network: Network) -> Network:
    return evolve(
        _without_additions(network),
        format=MOLEN_NETWORK,
        ways=tuple(_without_additions(_with_total_lanes(way)) for way in network.ways),
        aerodromes=tuple(map(_without_additions, network.aerodromes)),
    )


def _with_total_lanes(way: Way) -> Way:
    directed = (way.lanes_forward or 0) + (way.lanes_backward or 0)
    complete = way.oneway or None not in (way.lanes_forward, way.lanes_backward)
    return evolve(way, lanes=directed) if way.lanes is None and directed and complete else way


def _without_additions(part: Part) -> Part:
    cls: type = type(part)
    changed = {f.name: f.default for f in added_fields(cls) if getattr(part, f.name) != f.default}
    return evolve(part, **changed) if changed else part  # type: ignore[arg-type]
