"""Looks up the outlines of buildings and car parks."""

import numpy as np

from lanelife.kernel.agents.parking_records import KEY_BITS, PLOT_CELL
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.lane_geometry import within
from lanelife.kernel.jit import Row


@jit.inner
def plot_cell(metres: float) -> int:
    return int(np.floor(metres / PLOT_CELL))


@jit.inner
def plots_in(sim: Sim, column: int, row: int) -> tuple[int, int]:
    """The range of `sim.plot_entries` that has the plots of one cell."""
    cell, low, high = (row << KEY_BITS) + column, 0, len(sim.plot_entries)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if sim.plot_entries[middle].cell < cell else (low, middle)
    while high < len(sim.plot_entries) and sim.plot_entries[high].cell == cell:
        high += 1
    return low, high


@jit.inner
def locate(sim: Sim, plot: Row, axis: Row, reach: float) -> tuple[bool, bool]:
    """Whether a capsule's axis starts inside a plot, and whether it is within `reach` of the outline."""
    is_inside, before = False, sim.plot_corners[plot.first + plot.count - 1]
    for index in range(plot.first, plot.first + plot.count):
        corner = sim.plot_corners[index]
        dx, dz = corner.x - before.x, corner.z - before.z
        if (before.z > axis.z) != (corner.z > axis.z):
            is_inside ^= axis.x < before.x + dx * (axis.z - before.z) / dz
        span = max(np.sqrt(dx * dx + dz * dz), 1e-9)
        low, high = within(before.x, before.z, dx / span, dz / span, span, axis, reach)
        if low <= high:
            return is_inside, True
        before = corner
    return is_inside, False
