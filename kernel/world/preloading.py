"""Loads compiled code before it is first needed, or compiles it, so that no tick waits for that."""

import numpy as np

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.engine import loose
from lanelife.kernel.engine.map_matching import find_ends, match_to_lanes
from lanelife.kernel.engine.orders import refresh_driver_parameters, remove_slots
from lanelife.kernel.engine.parked import unpark, write_parked
from lanelife.kernel.engine.tick import advance, do_part
from lanelife.kernel.jit import compile_callees, load
from lanelife.kernel.parking.occupants import index_changes
from lanelife.kernel.views import POSE


def load_tick() -> None:
    """The tick is half of all the compiled code."""
    load(advance, Sim(), 0, False)


def help_with_tick() -> None:
    """Takes on a part of the work of another process that is compiling the tick."""
    compile_callees(advance)


def load_parts() -> None:
    """What threads call in a tick."""
    load(do_part, Sim(), 0)


def load_edits() -> None:
    slots, ends = np.zeros(0, np.int64), np.zeros((0, 4))
    load(find_ends, Sim(), slots, ends, True)
    load(match_to_lanes, Sim(), slots, ends)
    load(remove_slots, Sim(), slots, 0)
    load(refresh_driver_parameters, Sim())


def load_street_life() -> None:
    """What a player needs to take a parked car, or to be lent an agent."""
    load(write_parked, Sim(), np.zeros((0, 2)), 0.0, np.zeros(0, np.int64), np.zeros(0, POSE))
    load(unpark, Sim(), 0, 0)
    load(index_changes, Sim())
    load(loose.lend, Sim(), 0, 0)
    load(loose.keep_low, Sim(), 0, *[0.0] * 4)
    load(loose.move_lent, Sim(), 0, *[0.0] * 5)
    load(loose.let_go, Sim(), 0, False)
