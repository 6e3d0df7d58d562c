"""Makes the tables of the outlines that parked cars stay out of, or in."""

from typing import NamedTuple

import numpy as np

from lanelife.kernel.agents.parking_records import CORNER, KEY_BITS, PLOT, PLOT_CELL, PLOT_ENTRY
from lanelife.kernel.arrays import Array, expand, group_argmin, joined_tables, starts
from lanelife.kernel.documents.network import Ground, Network
from lanelife.kernel.world.road_network import RoadNetwork

WIDEST_PLOT = 1000.0  # a wider outline is left out
MOST_UNEVEN, STEEPEST = 0.6, 0.12  # metres from a plane, and its slope, for cars to stand in a car park
_KEPT = "plots"


class Plots(NamedTuple):
    """The tables of a Sim that have these names."""

    plots: Array
    plot_corners: Array
    plot_entries: Array


def plots_of(road_network: RoadNetwork, before: RoadNetwork | None = None) -> Plots:
    """A network's plots. Its graph keeps them, so that they can be worked out off the tick."""
    kept, parts = road_network.graph.derived, road_network.edited.parts[:-1]
    if _KEPT not in kept:
        is_same = before is not None and before.edited.parts[:-1] == parts
        kept[_KEPT] = plots_of(before) if before and is_same else _joined([part.network for part in parts])
    return kept[_KEPT]


def _joined(networks: list[Network]) -> Plots:
    tables = [_outlines(each) for each in networks]
    plots, corners = (joined_tables(*column) for column in zip(*tables, strict=True))
    plots["first"] = starts(plots["count"])[:-1]
    west, north, east, south = (
        np.floor(plots[side] / PLOT_CELL).astype(np.int64) for side in ("west", "north", "east", "south")
    )
    is_listed = np.maximum(plots["east"] - plots["west"], plots["south"] - plots["north"]) <= WIDEST_PLOT
    columns = east - west + 1
    plot, place = expand(columns * (south - north + 1) * is_listed)
    entries = np.empty(len(plot), PLOT_ENTRY)
    entries["cell"] = (north[plot] + place // columns[plot] << KEY_BITS) + west[plot] + place % columns[plot]
    entries["plot"] = plot
    return Plots(plots, corners, entries[np.argsort(entries["cell"], kind="stable")])


def _outlines(network: Network) -> tuple[Array, Array]:
    car_parks = [each.outline for each in network.areas if each.kind == "parking"]
    outlines = [
        each[:, :: each.shape[1] - 1] for each in (*car_parks, *(b.outline for b in network.buildings))
    ]
    plots, points = np.zeros(len(outlines), PLOT), np.concatenate([np.zeros((0, 2)), *outlines])
    plots["count"] = [len(each) for each in outlines]
    first = starts(plots["count"])
    if outlines:
        plots["west"], plots["north"] = np.minimum.reduceat(points, first[:-1]).T
        plots["east"], plots["south"] = np.maximum.reduceat(points, first[:-1]).T
    if car_parks:
        _lay_out(plots[: len(car_parks)], points[: first[len(car_parks)]], network.ground)
    return plots, np.ascontiguousarray(points).view(CORNER).reshape(-1)


def _lay_out(parks: Array, points: Array, ground: Ground | None) -> None:
    """Runs each car park's rows along its longest side. One on rough ground is only kept clear of."""
    first, owner = starts(parks["count"]), expand(parks["count"])[0]
    following = np.arange(len(points)) + 1
    following[first[1:] - 1] = first[:-1]
    (x, z), (dx, dz) = points.T, (points[following] - points).T
    length = np.maximum(np.sqrt(dx * dx + dz * dz), 1e-9)
    longest = group_argmin(owner, -length)
    parks["ux"], parks["uz"] = (dx / length)[longest], (dz / length)[longest]
    across = z * parks["ux"][owner] - x * parks["uz"][owner]
    parks["near"], parks["far"] = (
        np.minimum.reduceat(across, first[:-1]),
        np.maximum.reduceat(across, first[:-1]),
    )
    parks["is_car_park"] = length[longest] > 1
    if ground is None or min(ground.heights.shape) < 2:
        return
    west, north, east, south = (parks[side] for side in ("west", "north", "east", "south"))
    mid_x, mid_z = (west + east) / 2, (north + south) / 2
    rise_x = _heights(ground, east, mid_z) - _heights(ground, west, mid_z)
    rise_z = _heights(ground, mid_x, south) - _heights(ground, mid_x, north)
    slope_x, slope_z = rise_x / np.maximum(east - west, 1), rise_z / np.maximum(south - north, 1)
    y = _heights(ground, mid_x, mid_z) - slope_x * mid_x - slope_z * mid_z
    parks["y"], parks["slope_x"], parks["slope_z"] = y, slope_x, slope_z
    uneven = np.abs(y[owner] + slope_x[owner] * x + slope_z[owner] * z - _heights(ground, x, z))
    is_level = slope_x * slope_x + slope_z * slope_z < STEEPEST * STEEPEST
    parks["is_car_park"] &= is_level & (np.maximum.reduceat(uneven, first[:-1]) < MOST_UNEVEN)


def _heights(ground: Ground, x: Array, z: Array) -> Array:
    heights, (rows, columns) = ground.heights, ground.heights.shape
    east = np.clip((x - ground.corner[0]) / ground.spacing, 0, columns - 1.001)
    south = np.clip((z - ground.corner[1]) / ground.spacing, 0, rows - 1.001)
    column, row = east.astype(np.int64), south.astype(np.int64)
    near, far = (
        heights[at, column] * (1 - east % 1) + heights[at, column + 1] * (east % 1) for at in (row, row + 1)
    )
    return near + (far - near) * (south % 1)
