"""Reads OpenStreetMap files.

Nodes are read before ways in a pass of their own, so files need not be sorted.
"""

import locale
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import osmium
import shapely
from osmium.filter import IdFilter, KeyFilter, TagFilter

from lanelife.kernel.documents.network import Point
from lanelife.kernel.errors import InputError
from lanelife.server.baking.features import OSM_CREDIT, Features, Route, Shape, Turn
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import RING_POINTS, from_geometries, to_geometries
from lanelife.server.baking.sources.osm_dialects import is_dialect, rewrite
from lanelife.server.baking.tags import restrictions
from lanelife.server.baking.tags.doors import DOOR_KEYS
from lanelife.server.baking.tags.places import PLACE_TAGS, SCENERY_KEYS, Appearance, read_scenery
from lanelife.server.baking.tags.transit import Service, direction_of, read_service

FORMATS = {".osm": "osm", ".xml": "osm", ".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}
_WAY_KEYS = ("highway", "railway", "waterway", "route", "aeroway")
_WKB_HEADER_BYTES = 9
_OPEN_OUTLINE = "skipped buildings and areas whose outline is not closed in the file"

Members = list[tuple[str, int, str]]  # type, id and role


def read_osm(paths: Sequence[Path], features: Features, scenery: bool) -> None:
    """Adds the files' features.

    They share their nodes, so a way that each holds a part of comes out whole, and once.
    """
    features.credit(OSM_CREDIT)
    locations = osmium.index.create_map("flex_mem")
    locator = osmium.NodeLocationsForWays(locations)
    locator.ignore_errors()
    seen: set[tuple[str, int]] = set()
    with ExitStack() as cleanup:
        files = [
            _OsmFile(_plain(path, cleanup), features, scenery, locations, locator, seen) for path in paths
        ]
        for stage in (_OsmFile.read_nodes, _OsmFile.read_ways, _OsmFile.read_relations, _OsmFile.read_doors):
            for path, file in zip(paths, files, strict=True):
                with _errors_naming(path):
                    stage(file)


def _plain(path: Path, cleanup: ExitStack) -> Path:
    """The file if it is a PBF, or else a temporary one with the same objects.

    XML is slow to read once for each pass, and osmium cannot read its dialects at all.
    """
    with _errors_naming(path, OSError, EOFError, zlib.error, ParseError, KeyError, TypeError, AttributeError):
        if path.suffix.lower() == ".pbf":
            return path
        plain = Path(cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)), "plain.osm.pbf")
        with _file_names_in_utf8():
            (rewrite if is_dialect(path) else _convert)(path, plain)
        return plain


def _convert(path: Path, target: Path) -> None:
    # With its history, an object still says whether it has been deleted.
    file = osmium.io.File(str(target), "pbf,pbf_compression=none,add_metadata=version,history=true")
    with osmium.io.Reader(_source(path)) as reader, osmium.SimpleWriter(file) as writer:
        osmium.apply(reader, writer)


def _source(path: Path) -> Any:
    # An absolute path, as libosmium would hand a name that starts with "http:" to curl.
    return osmium.io.File(str(path.absolute()), FORMATS[path.suffix.lower()])


@contextmanager
def _errors_naming(path: Path, *more: type[Exception]) -> Iterator[None]:
    kinds: tuple[type[Exception], ...] = (
        RuntimeError,
        ValueError,
        IndexError,
        osmium.InvalidLocationError,
        *more,
    )
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{path}: cut short, damaged or not OpenStreetMap data ({error})") from error


@contextmanager
def _file_names_in_utf8() -> Iterator[None]:
    """Has Windows take file names as UTF-8, which is how libosmium gives them."""
    if sys.platform != "win32":
        yield
        return
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_CTYPE, before)


def _has_locations_on_ways(header: Any) -> bool:
    """Whether a PBF file keeps its coordinates in its ways, as `osmium add-locations-to-ways` leaves it."""
    return any(header.get(f"pbf_optional_feature_{number}") == "LocationsOnWays" for number in range(4))


def _tags(item: Any) -> dict[str, str]:
    tags = item.tags
    return dict(islice(tags, len(tags)))  # stopping short of the end saves a C++ exception: half the time


class _OsmFile:
    def __init__(
        self, path: Path, features: Features, scenery: bool, locations: Any, locator: Any, seen: set
    ) -> None:
        self.path = path
        self._features = features
        self._scenery = scenery
        self._locations = locations
        self._locator = locator
        self._seen = seen
        self._wkb = osmium.geom.WKBFactory()
        self._new_nodes: dict[int, Point] | None = None
        self._restrictions: list[tuple[str, dict[str, str], Members]] = []
        self._routes: list[tuple[str, Service, Members]] = []
        self._multipolygons: list[tuple[str, Appearance, list[int]]] = []

    def read_nodes(self) -> None:
        places, relations = TagFilter(*PLACE_TAGS), TagFilter(*self._relation_types())
        keys = KeyFilter(*dict(PLACE_TAGS))  # far quicker to test than each of the tags
        keys.enable_for(osmium.osm.NODE)
        places.enable_for(osmium.osm.NODE)
        relations.enable_for(osmium.osm.RELATION)
        for item in self._scan(osmium.osm.NODE | osmium.osm.RELATION, self._locator, keys, places, relations):
            if item.is_relation():
                self._keep_relation(item)
            elif item.location.valid():
                self._features.add_place(str(item.id), _tags(item), (item.lon, item.lat), is_node=True)

    def read_ways(self) -> None:
        keys = KeyFilter(*_WAY_KEYS, *(SCENERY_KEYS if self._scenery else ()))
        features = self._features
        for way in self._scan(osmium.osm.WAY, self._locator, keys):
            way_id, tags = str(way.id), _tags(way)
            if styles := features.styles_for(way_id, tags):
                for piece in self._pieces(way, way_id):
                    features.add_line(way_id, tags.get("name"), styles, piece)
            elif tags.get("railway") in {"station", "halt"}:
                for piece in self._pieces(way)[:1]:
                    features.add_place(f"w{way_id}", tags, tuple(piece.mean(axis=0)), is_node=False)
            if self._scenery and not SCENERY_KEYS.isdisjoint(tags):
                self._add_scenery(way, tags)

    def read_relations(self) -> None:
        for restriction in self._restrictions:
            self._add_turns(*restriction)
        for route in self._routes:
            self._add_route(*route)
        wanted = {way for *_, ways in self._multipolygons for way in ways if way > 0}
        ways = self._scan(osmium.osm.WAY, IdFilter(wanted), self._locator, once=False) if wanted else ()
        edges = {way.id: self._pieces(way) for way in ways}
        for relation_id, appearance, members in self._multipolygons:
            self._add_multipolygon(
                relation_id, appearance, [piece for way in members for piece in edges.get(way, ())]
            )

    def read_doors(self) -> None:
        if self._scenery and self._features.shapes:
            for node in self._scan(osmium.osm.NODE, KeyFilter(*DOOR_KEYS), once=False):
                if node.location.valid():
                    self._features.add_door(_tags(node), (node.lon, node.lat))

    def _scan(self, entities: Any, *handlers: Any, once: bool = True) -> Iterator[Any]:
        with _file_names_in_utf8():
            reader = osmium.io.Reader(_source(self.path), entities)
        with reader:
            if entities == osmium.osm.WAY and _has_locations_on_ways(reader.header()):
                handlers = tuple(each for each in handlers if each is not self._locator)
            items: Iterator[Any] = osmium.OsmFileIterator(reader, *handlers)
            for item in items:
                key = (item.type_str(), number := item.id)
                if not (once and key in self._seen) and item.visible:
                    if once and number > 0:  # a negative id means something else in every file
                        self._seen.add(key)
                    yield item

    def _relation_types(self) -> list[tuple[str, str]]:
        kinds = [*restrictions.TYPES, "route", *(["multipolygon"] if self._scenery else [])]
        return [("type", kind) for kind in kinds]

    def _keep_relation(self, relation: Any) -> None:
        tags = _tags(relation)
        members = ((member.type, member.ref, member.role) for member in relation.members)
        if tags["type"] == "route":
            if service := read_service(tags):
                self._routes.append((str(relation.id), service, list(members)))
        elif tags["type"] != "multipolygon":
            self._restrictions.append((str(relation.id), tags, list(members)))
        elif appearance := self._features.appearance_for(f"r{relation.id}", read_scenery(tags)):
            self._multipolygons.append(
                (f"r{relation.id}", appearance, [ref for kind, ref, _ in members if kind == "w"])
            )

    def _pieces(self, way: Any, note_as: str | None = None) -> list[Floats]:
        """The runs of the way's nodes that the file holds."""
        nodes = way.nodes
        try:
            whole = np.frombuffer(bytes.fromhex(self._wkb.create_linestring(nodes)), offset=_WKB_HEADER_BYTES)
            if len(whole) == 2 * len(nodes):  # osmium says nothing of missing nodes at a way's start
                return [whole.reshape(-1, 2)]
        except (osmium.InvalidLocationError, RuntimeError):
            pass
        points = [(n.lon, n.lat) if n.location.valid() else self._node(n.ref) for n in nodes]
        runs = (list(run) for present, run in groupby(points, bool) if present)
        pieces = [np.array(run) for run in runs if len(set(run)) > 1]
        if note_as and not pieces:
            self._features.notes["skipped ways with fewer than two nodes in the file"].append(note_as)
        elif note_as and None in points:
            self._features.notes["cut ways at nodes missing from the file"].append(note_as)
        return pieces

    def _node(self, node_id: int) -> Point | None:
        if node_id < 0:
            return self._nodes_with_negative_ids().get(node_id)
        try:
            location = self._locations.get(node_id)
        except KeyError:
            return None
        return (location.lon, location.lat) if location.valid() else None

    def _nodes_with_negative_ids(self) -> dict[int, Point]:
        """The nodes with negative ids, which editors give to new nodes and osmium's table cannot hold."""
        if self._new_nodes is None:
            nodes = self._scan(osmium.osm.NODE, once=False)
            self._new_nodes = {n.id: (n.lon, n.lat) for n in nodes if n.id < 0 and n.location.valid()}
        return self._new_nodes

    def _add_scenery(self, way: Any, tags: dict[str, str]) -> None:
        if tags.get("natural") == "coastline":
            self._features.coast += self._pieces(way)
        elif appearance := self._features.appearance_for(str(way.id), read_scenery(tags)):
            pieces = self._pieces(way)
            rings = [
                each
                for each in pieces
                if len(each) >= RING_POINTS and each[0].tobytes() == each[-1].tobytes()
            ]
            self._features.shapes += [Shape(appearance, [ring]) for ring in rings]
            if rings and ("shop" in tags or "amenity" in tags):
                self._features.add_door(tags, tuple(rings[0].mean(axis=0)))
            if not rings:
                self._features.notes[_OPEN_OUTLINE].append(str(way.id))

    def _add_multipolygon(self, relation_id: str, appearance: Appearance, edges: list[Floats]) -> None:
        area = shapely.build_area(shapely.multilinestrings(to_geometries(edges))) if edges else None
        for polygon in (polygons := shapely.get_parts(area)):
            self._features.shapes.append(Shape(appearance, from_geometries(shapely.get_rings(polygon))))
        if not len(polygons):
            self._features.notes[_OPEN_OUTLINE].append(relation_id)

    def _add_route(self, relation_id: str, service: Service, members: Members) -> None:
        ways = [
            (str(ref), direction)
            for kind, ref, role in members
            if kind == "w" and (direction := direction_of(role)) is not None
        ]
        stops = [self._node(ref) for kind, ref, _ in members if kind == "n"]
        self._features.routes.append(Route(relation_id, service, ways, list(filter(None, stops))))

    def _add_turns(self, relation_id: str, tags: dict[str, str], members: Members) -> None:
        def named(member_type: str, role: str) -> list[int]:
            return [ref for kind, ref, its_role in members if (kind, its_role) == (member_type, role)]

        if (rule := restrictions.read_rule(tags)) is None:
            self._features.notes["skipped restrictions that do not always bind cars"].append(relation_id)
            return
        via_ways = tuple(map(str, named("w", "via")))
        via_point = next(map(self._node, named("n", "via")), None)
        pairs = list(product(named("w", "from"), named("w", "to")))
        if not pairs or not (via_ways or via_point):
            self._features.notes["skipped restrictions with absent members"].append(relation_id)
            return
        for start, end in pairs:
            self._features.turns.append(Turn(relation_id, rule, str(start), str(end), via_ways, via_point))
