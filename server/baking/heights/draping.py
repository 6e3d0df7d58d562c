"""Lays a flat network on the ground."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from attrs import evolve

from lanelife.kernel.documents.network import Building, Ground, Network
from lanelife.kernel.errors import InputError
from lanelife.server.baking.features import Notes
from lanelife.server.baking.geometry.bounds import Floats
from lanelife.server.baking.geometry.polylines import flatten
from lanelife.server.baking.geometry.projection import Projection, centimetres
from lanelife.server.baking.heights.earthworks import cut_and_fill
from lanelife.server.baking.heights.elevation import heights_from
from lanelife.server.baking.heights.ground import blurred, flat_grid, height_at, nodes_of, with_heights
from lanelife.server.baking.heights.landings import with_landings
from lanelife.server.baking.heights.profiles import profiles
from lanelife.server.baking.options import GroundFunction

_NOWHERE = np.zeros((0, 2))


def with_ground(
    network: Network, ground: GroundFunction, covering: Floats = _NOWHERE, notes: Notes | None = None
) -> Network:
    """The network with a height on every point, and a ground grid that is cut and filled to fit its ways.

    `ground(x, z)` takes arrays of metres and gives heights, with NaN where it has none. The grid also
    reaches to the [x, z] rows of `covering`. Air ways stay as they are. `notes` is told what falls short.
    """
    ways = [evolve(way, points=way.points[:, [0, -1]]) for way in network.ways if way.way_class != "air"]
    if not ways and not len(covering):
        return network
    grid = flat_grid(flatten([covering, *(way.points for way in ways)])[0])
    x, z = nodes_of(grid).T
    heights = np.broadcast_to(np.asarray(ground(x, z), float), x.shape)
    if not np.isfinite(heights).any():
        raise InputError("the ground function gives no height anywhere on the network")
    grid = with_heights(grid, np.where(np.isfinite(heights), heights, np.nan))
    notes = defaultdict(list) if notes is None else notes
    draped = with_landings(ways, profiles(ways, partial(height_at, blurred(grid)), notes)) if ways else []
    ways = [evolve(way, points=points) for way, points in zip(ways, draped, strict=True)]
    grid = cut_and_fill(grid, evolve(network, ways=tuple(ways)))
    runways = centimetres(height_at(grid, np.reshape([field.at for field in network.aerodromes], (-1, 2))))
    return evolve(
        network,
        format="lanelife/network@1",
        ways=(*ways, *(way for way in network.ways if way.way_class == "air")),
        ground=grid,
        buildings=_standing(network.buildings, grid),
        aerodromes=tuple(
            evolve(field, elevation=height)
            for field, height in zip(network.aerodromes, runways.tolist(), strict=True)
        ),
    )


def from_files(paths: Sequence[Path], projection: Projection, notes: Notes) -> GroundFunction:
    def ground(x: Floats, z: Floats) -> Floats:
        latitude, longitude = projection.to_degrees(x, z)
        heights = heights_from(paths, np.column_stack([longitude, latitude]))
        if np.isnan(heights).all():
            names = ", ".join(map(str, paths))
            raise InputError(
                f"{names}: no heights for the map at {latitude.mean():.3f}, {longitude.mean():.3f}"
            )
        if void := np.isnan(heights).mean():
            notes[f"filled in heights for {void:.1%} of the area, where the elevation data has none"] = []
        return heights

    return ground


def _standing(buildings: Sequence[Building], ground: Ground) -> tuple[Building, ...]:
    """Stands buildings on the ground.

    Walls reach down to the lowest corner, and the height counts from the mean.
    """
    if not buildings:
        return ()
    points, owners = flatten([building.outline for building in buildings])
    heights, firsts = height_at(ground, points), np.searchsorted(owners, np.arange(len(buildings)))
    bases = np.minimum.reduceat(heights, firsts)
    extra = np.bincount(owners, heights) / np.bincount(owners) - bases
    return tuple(
        evolve(building, height=round(building.height + more, 2), base=round(building.base + base, 2))
        for building, base, more in zip(buildings, bases.tolist(), extra.tolist(), strict=True)
    )
