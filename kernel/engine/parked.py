"""The compiled part of reading parked cars, and of taking one out of its bay."""

import numpy as np

from lanelife.kernel.agents.parking_records import KEY_GRID
from lanelife.kernel.agents.slots import has_slots
from lanelife.kernel.agents.state import KERB, LOOSE, PARKED, Sim, jit
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import grid_place, list_bays
from lanelife.kernel.parking.clearance import has_clearance
from lanelife.kernel.parking.occupants import agent_for, has_car, may_change, place_of_car, record_change
from lanelife.kernel.views import Footing, State

_PARKED, _IDLE = int(Footing.PARKED), int(State.IDLE)


@jit.inner
def write_parked_pose(sim: Sim, bay: Row, pose: Row) -> None:
    pose.id, pose.type, pose.agent_class, pose.color = (
        bay.car,
        bay.type,
        sim.types[bay.type].agent_class,
        bay.color,
    )
    pose.x, pose.y, pose.z = place_of_car(bay)
    pose.heading, pose.pitch = np.arctan2(bay.dx, bay.dz), np.arctan(bay.grade)
    pose.consist = pose.owner = pose.show = 0
    pose.speed = pose.accel = pose.turn_rate = 0.0
    pose.slot, pose.state, pose.footing = NONE, _IDLE, _PARKED


@jit.entry
def write_parked(sim: Sim, corners: Array, side: float, ends: Array, out: Array) -> int:
    """Writes the poses of the cars in some squares, and where each square's end.

    It does as many squares as there is room for, and returns how many.
    """
    count = 0
    for square in range(len(corners)):
        if count + len(sim.bays) > len(out):
            return square
        west, north = corners[square, 0], corners[square, 1]
        for row in range(list_bays(sim, (west, north, west + side, north + side))):
            if has_car(sim, sim.bays[row]) and has_clearance(sim, sim.bays[row]):
                write_parked_pose(sim, sim.bays[row], out[count])
                count += 1
        ends[square] = count
    return len(corners)


@jit.rare_entry
def unpark(sim: Sim, key: int, car: int) -> int:
    """Gives a bay's car a slot, as one that a player has left standing. Returns it, or NONE."""
    west, north = grid_place(key)
    for row in range(list_bays(sim, (west, north, west + KEY_GRID, north + KEY_GRID))):
        bay = sim.bays[row]
        is_there = has_car(sim, bay) and bay.car == car and has_clearance(sim, bay)
        if is_there and may_change(sim, bay) and has_slots(sim, bay.type):
            slot, bay.car = agent_for(sim, bay), 0
            sim.agents[slot].kind, sim.agents[slot].flags = LOOSE, PARKED | KERB
            record_change(sim, bay)
            return slot
    return NONE
