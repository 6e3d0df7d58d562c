"""Converts between degrees and a network's metres: +X east, +Z south, the origin at (0, 0)."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyproj

from lanelife.kernel.documents.network import Network
from lanelife.kernel.errors import InputError
from lanelife.server.baking.geometry.bounds import Box, Floats

EARTH_RADIUS = 6378137.0
METRES_PER_DEGREE = math.radians(EARTH_RADIUS)
TRUE_WITHIN = 280_000.0  # metres east or west of the origin, for lengths to 0.1%
_ORIGIN_DECIMALS = 6


class Projection:
    """A network's map projection.

    `definition` is a PROJ string whose easting is x and whose northing is -z.
    """

    def __init__(self, definition: str) -> None:
        self.definition = definition
        try:
            self._proj = pyproj.Proj(definition)
        except pyproj.exceptions.ProjError as error:
            raise InputError(f"projection {definition!r}: not a PROJ definition") from error

    @classmethod
    def centred(cls, latitude: float, longitude: float) -> "Projection":
        """A transverse Mercator projection, whose lengths are true near the origin: see TRUE_WITHIN."""
        return cls(f"+proj=tmerc +lat_0={latitude:.6f} +lon_0={longitude:.6f} +datum=WGS84 +units=m")

    @classmethod
    def molen(cls, latitude: float, longitude: float, true_latitude: float) -> "Projection":
        """Web Mercator, shrunk to be true at one latitude, as a Molen terrain package is laid out."""
        scale = math.cos(math.radians(true_latitude))
        northing = EARTH_RADIUS * scale * math.asinh(math.tan(math.radians(latitude)))
        return cls(
            f"+proj=merc +R={EARTH_RADIUS:.0f} +k_0={scale:.12f} +lon_0={longitude:.6f} "
            f"+y_0={-northing:.4f} +units=m"
        )

    @classmethod
    def of(cls, network: Network) -> "Projection":
        """A network's own projection.

        A Molen document records only its origin, and gets Molen's layout there.
        """
        if network.projection:
            return cls(network.projection)
        origin = network.origin or {}
        if "latitude" not in origin:
            raise InputError("the network has no origin in latitude and longitude")
        return cls.molen(origin["latitude"], origin["longitude"], origin["latitude"])

    def to_metres(self, latitude: Any, longitude: Any) -> tuple[Any, Any]:
        """Converts degrees to (x, z), for numbers or arrays."""
        x, northing = self._project(longitude, latitude)
        return x, 0.0 - northing

    def to_degrees(self, x: Any, z: Any) -> tuple[Any, Any]:
        """Converts metres to (latitude, longitude), for numbers or arrays."""
        longitude, latitude = self._project(x, np.negative(z), inverse=True)
        return latitude, longitude

    def place(self, degrees: Floats) -> Floats:
        """Converts rows of [longitude, latitude] to rows of [x, z], in whole centimetres."""
        return centimetres(np.column_stack(self.to_metres(degrees[:, 1], degrees[:, 0])))

    def _project(self, first: Any, second: Any, *, inverse: bool = False) -> tuple[Any, Any]:
        shape = np.shape(first)
        if shape and np.size(first) == 1:  # pyproj would cast it to a number, which NumPy deprecates
            first, second = self._proj(np.ravel(first)[0], np.ravel(second)[0], inverse=inverse)
            return np.full(shape, first), np.full(shape, second)
        return self._proj(first, second, inverse=inverse)


class LocalFrame(NamedTuple):
    """A network's origin, and the projection about it."""

    origin: dict[str, float]
    projection: Projection

    @property
    def on_earth(self) -> bool:
        return "latitude" in self.origin


def frame_around(area: Box) -> LocalFrame:
    origin = origin_at(*area.centre)
    return LocalFrame(origin, Projection.centred(**origin))


def origin_at(longitude: float, latitude: float) -> dict[str, float]:
    return {"latitude": round(latitude, _ORIGIN_DECIMALS), "longitude": round(longitude, _ORIGIN_DECIMALS)}


def centimetres(metres: Floats) -> Floats:
    return np.round(metres, 2) + 0.0  # adding zero turns -0.0 into 0.0
