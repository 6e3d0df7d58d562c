"""Rewrites the kinds of OpenStreetMap file that osmium would refuse or misread, as plain ones.

Overpass's `out geom` has the coordinates inside each way, and an editor's file keeps what it has deleted.
"""

import bz2
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import osmium
from osmium.osm import mutable

from lanelife.kernel.documents.files import read_json

Element = dict[str, Any]
"""A node, way or relation, as Overpass writes it in JSON."""

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_DELETED = re.compile(rb"""action\s*=\s*["']delete""")
_INLINE = re.compile(rb"<nd [^>]*lat\s*=")
_TOOLS = re.compile(rb"""generator\s*=\s*["'](JOSM|Overpass)""")
_BLOCK, _OVERLAP = 1 << 18, 256
_KINDS = ("node", "way", "relation")


def is_dialect(path: Path) -> bool:
    """Whether XML or JSON must be rewritten.

    A compressed file is searched only if its start names such a tool.
    """
    suffix = path.suffix.lower()
    if suffix == ".json":
        return True
    with _opened(path) as file:
        text, has_ways = file.read(_BLOCK), False
        is_read_on = suffix not in _OPENERS or _TOOLS.search(text)
        while True:
            # Either every way has its coordinates or none has, so the first block with ways decides.
            if _DELETED.search(text) or (not has_ways and _INLINE.search(text)):
                return True
            has_ways |= b"</way>" in text
            if not is_read_on or not (block := file.read(_BLOCK)):
                return False
            text = text[-_OVERLAP:] + block


def rewrite(path: Path, target: Path) -> None:
    elements = read_json(path)["elements"] if path.suffix.lower() == ".json" else _xml_elements(path)
    with osmium.SimpleWriter(
        osmium.io.File(str(target), "pbf,pbf_compression=none,add_metadata=false")
    ) as file:
        writer = _Writer(file)
        for element in elements:
            if element.get("action") != "delete" and element.get("visible") not in (False, "false"):
                writer.add(element)
        writer.finish()


def _opened(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _xml_elements(path: Path) -> Iterator[Element]:
    with _opened(path) as file:
        for _, item in ElementTree.iterparse(file):
            if item.tag in _KINDS:
                yield _element(item) | {"type": item.tag}
                item.clear()


def _element(item: ElementTree.Element) -> Element:
    points = [each.attrib for each in item.findall("nd")]
    return {
        **item.attrib,
        "tags": {tag.attrib["k"]: tag.attrib["v"] for tag in item.findall("tag")},
        "nodes": [each.get("ref") for each in points],
        "geometry": points,
        "members": [_element(member) for member in item.findall("member")],
    }


class _Writer:
    """Writes elements, and then the nodes and ways that only the geometry inside others gave."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._nodes: set[int] = set()
        self._ways: set[int] = set()
        self._inline_nodes: dict[int, tuple[float, float]] = {}
        self._inline_ways: dict[int, list[int]] = {}
        self._ids_by_place: dict[tuple[float, float], int] = {}

    def add(self, element: Element) -> None:
        kind = element["type"]
        if kind not in _KINDS:
            return
        number, tags = int(element["id"]), element.get("tags", {})
        if kind == "node" and (place := _place(element)):
            self._nodes.add(number)
            self._file.add_node(mutable.Node(id=number, location=place, tags=tags))
        elif kind == "way":
            self._ways.add(number)
            self._file.add_way(mutable.Way(id=number, nodes=self._refs(element), tags=tags))
        elif kind == "relation":
            members = list(map(self._member, element.get("members", ())))
            self._file.add_relation(mutable.Relation(id=number, members=members, tags=tags))

    def finish(self) -> None:
        for number, place in self._inline_nodes.items():
            if number not in self._nodes:
                self._file.add_node(mutable.Node(id=number, location=place))
        for number, refs in self._inline_ways.items():
            if number not in self._ways:
                self._file.add_way(mutable.Way(id=number, nodes=refs))

    def _member(self, member: Element) -> tuple[str, int, str]:
        number = int(member["ref"])
        if place := _place(member):
            self._inline_nodes[number] = place
        elif member["type"] == "way" and member.get("geometry") and number not in self._ways:
            self._inline_ways[number] = self._refs(member)
        return member["type"][0], number, member.get("role", "")

    def _refs(self, way: Element) -> list[int]:
        """A way's nodes. A point with no id gets one from its place, and zero is a node that is missing."""
        places = list(map(_place, way.get("geometry", ())))
        given = way.get("nodes") or [None] * len(places)
        refs = []
        for ref, place in zip(given, places or [None] * len(given), strict=True):
            if ref is None and place:
                ref = self._ids_by_place.setdefault(place, -1 - len(self._ids_by_place))
            refs.append(int(ref or 0))
            if place:
                self._inline_nodes[refs[-1]] = place
        return refs


def _place(item: Element | None) -> tuple[float, float] | None:
    return (float(item["lon"]), float(item["lat"])) if item and "lat" in item else None
