"""Tells whether a save belongs to a world, which may have been edited, renamed or moved since."""

import hashlib
import heapq
import math
import os
import re
import secrets
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.documents.network import Network
from lanelife.kernel.setup import Setup
from lanelife.server.files import name_of

VERSION = 2  # the first has no field after `way_ends`
SKETCH_SIZE = 256
LEAST_SHARE = 0.2  # of the roads, for an edit not to count as another world
ID_BYTES = 8
HEAD_BYTES = 1 << 20
CELL_DEGREES = 1e-4  # about 10 m
NEAR_DEGREES = 0.1  # between the origins of two editions of a map that is never read whole

Sketch = tuple[int, ...]
"""The smallest hashes of a set: a sample of it, which a similar set mostly shares."""


@frozen
class Identity:
    """The marks by which a save recognises its world."""

    id: str
    name: str
    file: bytes  # that it was read from, whose name need not be UTF-8
    way_ids: Sketch  # without those that a program may have numbered
    way_ends: Sketch  # in the network's own metres
    # Of a map on the Earth, whose metres count from its own centre and so say nothing of where it is.
    way_places: Sketch = ()
    origin: tuple[float, float] | None = None  # latitude and longitude
    link: bytes = b""  # the file as it was named, which may be by way of a link that is later moved on
    file_hash: str = ""
    version: int = 1

    @classmethod
    def of(cls, setup: Setup, source: Path, whole: Network | None = None) -> "Identity":
        """A new identity. `whole` is the network before it was dealt into tiles, if it was."""
        network = whole or setup.network
        ways = network.ways
        origin, places = _on_earth(network)
        return cls(
            secrets.token_hex(ID_BYTES),
            setup.name,
            os.fsencode(source.resolve()),
            _sketch(way.id.encode() for way in ways if way.id and not re.search(r"\d", way.id)),
            _sketch(way.points[0].tobytes() + way.points[-1].tobytes() for way in ways),
            places,
            origin,
            os.fsencode(source.absolute()),
            _file_hash(source),
            VERSION,
        )

    def upgraded(self, setup: Setup) -> "Identity":
        """Fills in what the first version did not store, from the setup in its save."""
        origin, places = _on_earth(setup.network)
        file_hash = _file_hash(Path(self.source))
        return evolve(self, origin=origin, way_places=places, file_hash=file_hash, version=VERSION)

    @property
    def source(self) -> str:
        return os.fsdecode(self.file)

    def is_surely(self, saved: "Identity") -> bool:
        """Whether this is the saved world beyond fair doubt, so that it may take a default save unasked.

        While the saved world's own file is still there, any other is a second world.
        """
        is_moved = (self.name == saved.name or self._has_bytes_of(saved)) and saved._is_gone()
        return self.has_roads_of(saved) and (self.has_file_of(saved) or is_moved)

    def may_be(self, saved: "Identity") -> bool:
        """Whether this can be the saved world, so that it may take the save if the user says so."""
        if self.has_roads_of(saved):
            is_renamed = self._is_named_by_file() and saved._is_named_by_file() and saved._is_gone()
            return (
                self.has_file_of(saved) or self.name == saved.name or self._has_bytes_of(saved) or is_renamed
            )
        is_drawn = self.origin is None and saved.origin is None
        return is_drawn and self.has_file_of(saved) and _share(self.way_ids, saved.way_ids) >= LEAST_SHARE

    def resembles(self, saved: "Identity") -> bool:
        """Whether there is any likeness. It needs no field that an identity of the first version lacks."""
        shared = max(_share(self.way_ends, saved.way_ends), _share(self.way_places, saved.way_places))
        same_start = self.origin is not None and self.origin == saved.origin
        return self.has_file_of(saved) or self.name == saved.name or shared >= LEAST_SHARE or same_start

    def has_file_of(self, saved: "Identity") -> bool:
        if self.file == saved.file or self.link == saved.link:
            return True
        ours, theirs = Path(self.source), Path(saved.source)
        return ours.name == theirs.name and _is_bundled(ours) and _is_bundled(theirs)

    def has_roads_of(self, saved: "Identity") -> bool:
        """Whether enough ways lie in the same places. A tile archive has only its origin to go by."""
        if self.origin and saved.origin:
            if self.way_places and saved.way_places:
                return _share(self.way_places, saved.way_places) >= LEAST_SHARE
            return math.dist(self.origin, saved.origin) <= (NEAR_DEGREES if self.has_file_of(saved) else 0)
        if self.way_ends and saved.way_ends:
            return _share(self.way_ends, saved.way_ends) >= LEAST_SHARE
        return self.origin == saved.origin and (self.has_file_of(saved) or self._has_bytes_of(saved))

    def as_successor_of(self, saved: "Identity") -> "Identity":
        return evolve(self, id=saved.id)

    def _has_bytes_of(self, saved: "Identity") -> bool:
        return bool(self.file_hash) and self.file_hash == saved.file_hash

    def _is_gone(self) -> bool:
        return not os.path.exists(self.file)  # noqa: PTH110 (pathlib's raises in a folder that is another user's)

    def _is_named_by_file(self) -> bool:
        return self.name == name_of(Path(self.source))


def _is_bundled(file: Path) -> bool:
    """Whether this is a scene of some installation of Lanelife, which an upgrade may have put elsewhere."""
    if file.parent.name != "configs":
        return False
    return file.parent.parent.name == "lanelife" or os.path.exists(file.with_name("lanelife.service"))  # noqa: PTH110


def _on_earth(network: Network) -> tuple[tuple[float, float] | None, Sketch]:
    """A map's origin, and a sketch of where its ways begin and end. A drawn network has neither."""
    if "latitude" not in (network.origin or {}) and not network.projection:
        return None, ()
    from lanelife.server.baking.geometry.projection import Projection  # which is slow to import

    ends = np.array(
        [(way.points[0, 0], way.points[0, -1], way.points[-1, 0], way.points[-1, -1]) for way in network.ways]
    )
    with suppress(ValueError, TypeError, KeyError):  # an origin is free-form, and nothing else may need it
        projection = Projection.of(network)
        x, z = np.concatenate([[0.0, 0.0], ends.ravel()]).reshape(-1, 2).T
        degrees = np.column_stack(projection.to_degrees(x, z))
        if np.isfinite(degrees).all():
            # The offset keeps round numbers of degrees away from the cells' edges.
            cells = np.floor(degrees[1:] / CELL_DEGREES + 1 / math.pi).astype("<i4").reshape(-1, 4)
            latitude, longitude = degrees[0].round(6).tolist()
            return (latitude, longitude), _sketch(map(bytes, cells))
    return None, ()


def _file_hash(file: Path) -> str:
    """A hash of a file's size and start, as a map may be many gigabytes. A missing file has none."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as stream:
                return hashlib.sha256(b"%d %b" % (file.stat().st_size, stream.read(HEAD_BYTES))).hexdigest()
    return ""


def _sketch(parts: Iterable[bytes]) -> Sketch:
    return tuple(heapq.nsmallest(SKETCH_SIZE, set(map(zlib.crc32, parts))))


def _share(first: Sketch, second: Sketch) -> float:
    return len(set(first) & set(second)) / max(1, min(len(first), len(second)))
