"""A spatial index of the observers, for finding those whose rings or sight may reach a place.

Each class has a layer for the rings and a wider one for sight. A layer's cells are as wide as its widest
disc's radius, so a disc touches at most nine. They wrap round, and so need no hash.
"""

import numpy as np

from lanelife.kernel.agents.scratch_records import DISC
from lanelife.kernel.agents.state import Sim, jit

RINGS, SIGHT = range(2)
CELLS_PER_DISC = 9
# Beyond `keep`: for rounding; and for a long train's ends, and a body away from its camera.
MARGINS = 1.0, 200.0


def make_ring_index(sim: Sim) -> None:
    """Makes room for the index of the present observers."""
    layers, observers = len(MARGINS) * len(sim.classes), len(sim.observers)
    bits = max((observers.bit_length() + 2) // 2, 2)
    sim.clock["ring_cell_bits"], sim.clock["observers_moved"] = bits, True
    sim.ring_discs, sim.ring_cell_sizes = np.empty(layers * observers, DISC), np.ones(layers)
    sim.ring_cells = np.zeros((layers << 2 * bits) + 1, np.int32)
    sim.ring_entries = np.empty(layers * observers * CELLS_PER_DISC, np.int32)
    sim.near_rings = np.empty(observers + 1, np.int32)


@jit.inner
def _cell(sim: Sim, layer: int, column: int, row: int) -> int:
    bits = sim.clock.ring_cell_bits
    return (layer << bits | row & (1 << bits) - 1) << bits | column & (1 << bits) - 1


@jit.inner
def _column_and_row(sim: Sim, layer: int, x: float, z: float) -> tuple[int, int]:
    return int(np.floor(x / sim.ring_cell_sizes[layer])), int(np.floor(z / sim.ring_cell_sizes[layer]))


@jit.inner
def _draw_discs(sim: Sim) -> None:
    classes, count = len(sim.classes), len(sim.observers)
    for layer in range(len(sim.ring_cell_sizes)):
        sim.ring_cell_sizes[layer] = 1.0
    for row in range(count):
        own = sim.observers[row]
        stretch = np.sqrt(own.lead_x * own.lead_x + own.lead_z * own.lead_z) / 2
        for layer in range(len(sim.ring_cell_sizes)):
            disc = sim.ring_discs[layer * count + row]
            radius = sim.rings[row * classes + (layer >> 1)].keep + MARGINS[layer & 1] + stretch
            disc.x, disc.z, disc.squared_radius = (
                own.x + own.lead_x / 2,
                own.z + own.lead_z / 2,
                radius * radius,
            )
            sim.ring_cell_sizes[layer] = max(sim.ring_cell_sizes[layer], radius)


@jit.inner
def index_observers(sim: Sim) -> None:
    """Rebuilds the index, by a counting sort that leaves each cell's observers in order."""
    count, sim.clock.observers_moved = len(sim.observers), False
    _draw_discs(sim)
    for cell in range(len(sim.ring_cells)):
        sim.ring_cells[cell] = 0
    for files in (False, True):
        for layer in range(len(sim.ring_cell_sizes)):
            for observer in range(count - 1, -1, -1):
                disc = sim.ring_discs[layer * count + observer]
                column, row = _column_and_row(sim, layer, disc.x, disc.z)
                for place in range(CELLS_PER_DISC):
                    cell = _cell(sim, layer, column + place % 3 - 1, row + place // 3 - 1)
                    sim.ring_cells[cell] += -1 if files else 1
                    if files:
                        sim.ring_entries[sim.ring_cells[cell]] = observer
        for cell in range(1, 0 if files else len(sim.ring_cells)):
            sim.ring_cells[cell] += sim.ring_cells[cell - 1]


@jit.inner
def entries_at(sim: Sim, kind: int, agent_class: int, x: float, z: float) -> tuple[int, int]:
    """The range of `sim.ring_entries` with the observers whose RINGS, or SIGHT, may reach a place."""
    column, row = _column_and_row(sim, 2 * agent_class + kind, x, z)
    cell = _cell(sim, 2 * agent_class + kind, column, row)
    return sim.ring_cells[cell], sim.ring_cells[cell + 1]


@jit.inner
def list_rings(sim: Sim, agent_class: int, x: float, z: float) -> int:
    """Lists in `sim.near_rings` the observers whose rings are likely to hold a place, and counts them."""
    first, end = entries_at(sim, RINGS, agent_class, x, z)
    discs, count = (2 * agent_class + RINGS) * len(sim.observers), 0
    for entry in range(first, end):
        observer = sim.near_rings[count] = sim.ring_entries[entry]
        disc = sim.ring_discs[discs + observer]
        count += (x - disc.x) * (x - disc.x) + (z - disc.z) * (z - disc.z) <= disc.squared_radius
    return count
