"""Finds what the players' bodies touch, and makes that react."""

import numpy as np

from lanelife.kernel.agents.notes import new_note
from lanelife.kernel.agents.places import body_pose, overlaps
from lanelife.kernel.agents.slots import free_slot, has_slots
from lanelife.kernel.agents.state import (
    BODY,
    CONTACT,
    DRIVE,
    FALLEN,
    FAR,
    FLIPPED,
    FLY,
    FREE,
    LOOSE,
    PARKED,
    WALK,
    Sim,
    jit,
)
from lanelife.kernel.arrays import Array
from lanelife.kernel.catalog import CAR_SIZE
from lanelife.kernel.engine.dodging import dodge, get_out_of_the_way
from lanelife.kernel.engine.loose import tend_loose
from lanelife.kernel.engine.spots import bucket_of, clear_spots, file_spot, size_of, spot_cell
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import list_bays
from lanelife.kernel.parking.clearance import has_clearance
from lanelife.kernel.parking.occupants import agent_for, has_car
from lanelife.kernel.traffic.bays import IN_THE_BAY
from lanelife.kernel.traffic.obstacles import LATE_REPORT
from lanelife.kernel.traffic.reactions import knock_down, shove

SAME_LEVEL = 2.5
# A client stops its car at where it draws the other, which is a little off. Metres of gap that are a touch:
SKIN, IMPACT_SKIN = 0.12, 0.4
LATE_METRES = 4.0  # the most that the other may have moved on, by the time that an impact is reported
APPROACHING, RECENT = 0.1, 0.5  # m/s, and seconds within which two boxes have met along an axis
FELLING_SPEED, BUMPING_SPEED = 1.5, 1.0
TICK_MASK = 2**32 - 1


@jit.inner
def _is_driven(agent: Row) -> bool:
    """Whether a client moves it."""
    return agent.kind == BODY or (agent.kind == LOOSE and not agent.flags & PARKED)


@jit.inner
def settle_encounters(sim: Sim) -> int:
    """Tests the pairs that this tick's marking of obstacles has listed, and those that no lane lists.

    Returns how many it has filed in `sim.body_spots`.
    """
    count, filed, largest = sim.clock.encounters, 0, 0.0
    clear_spots(sim.body_buckets)
    for row in range(count):
        source, other = sim.encounters[row].source, sim.encounters[row].agent
        if source == NONE or sim.agents[source].kind == FREE:
            continue
        if other == NONE and filed < len(sim.body_spots):
            x, _, z, _, _, _, _ = body_pose(sim, source)
            file_spot(sim.body_buckets, sim.body_spots, filed, source, x, z)
            filed, largest = filed + 1, max(largest, size_of(sim, source))
        elif other != NONE and _is_driven(sim.agents[source]) and sim.agents[other].kind != FREE:
            has_met = _meet(sim, source, other)
            if sim.agents[other].kind == WALK and not has_met:
                dodge(sim, source, other)
    for row in range(filed):
        source = sim.body_spots[row].slot
        if _is_driven(sim.agents[source]):
            _meet_spots(sim, source, sim.body_buckets, sim.body_spots, largest)
            if len(sim.prop_spots):
                _meet_spots(sim, source, sim.prop_buckets, sim.prop_spots, sim.clock.longest_prop)
            if sim.parking.enabled:
                _meet_parked(sim, source)
    for row in range(filed):
        if sim.agents[sim.body_spots[row].slot].kind == LOOSE:
            tend_loose(sim, sim.body_spots[row].slot)
    sim.clock.encounters = 0
    return filed


@jit.inner
def _meet_parked(sim: Sim, source: int) -> None:
    """Tests a moving body against the cars in the bays round it.

    Each has a slot for as long as that takes.
    """
    body = sim.agents[source]
    is_in_lane, body.attempt = body.attempt == 1, 0
    if (is_in_lane or body.speed == 0) and body.kerb_until <= sim.clock.tick:
        return
    reach = size_of(sim, source) / 2 + CAR_SIZE[0] / 2 + IMPACT_SKIN
    length, width = CAR_SIZE[0] + 2 * IN_THE_BAY, CAR_SIZE[1] + 2 * IMPACT_SKIN
    for row in range(list_bays(sim, (body.x - reach, body.z - reach, body.x + reach, body.z + reach))):
        bay = sim.bays[row]
        is_near = overlaps(sim, source, bay.x, bay.y, bay.z, bay.dx, bay.dz, length, width)
        if is_near and has_car(sim, bay) and has_clearance(sim, bay) and has_slots(sim, bay.type):
            slot = agent_for(sim, bay)
            sim.agents[slot].kind, sim.agents[slot].touched_until = LOOSE, body.touched_until
            _touch(sim, source, slot, slot)
            body.touched_until = sim.agents[slot].touched_until  # since a bay remembers nothing
            free_slot(sim, slot)


@jit.inner
def _meet_spots(sim: Sim, source: int, buckets: Array, spots: Array, largest: float) -> None:
    body = sim.agents[source]
    reach = (size_of(sim, source) + largest) / 2 + (LATE_METRES if body.kerb_until > sim.clock.tick else 0.0)
    for column in range(spot_cell(body.x - reach), spot_cell(body.x + reach) + 1):
        for row in range(spot_cell(body.z - reach), spot_cell(body.z + reach) + 1):
            index = buckets[bucket_of(buckets, column, row)]
            while index != NONE:
                spot = spots[index]
                index = spot.next
                if abs(spot.x - body.x) < reach and abs(spot.z - body.z) < reach and spot.slot != source:
                    other = sim.agents[spot.slot]
                    if not (_is_driven(other) and other.owner == body.owner):
                        _meet(sim, source, spot.slot)


@jit.inner
def _meet(sim: Sim, source: int, slot: int) -> bool:
    """Whether a body touches an agent, or any car of a train."""
    car = slot
    while car != NONE and not _touch(sim, source, slot, car):
        car = sim.agents[car].next_carriage
    return car != NONE


@jit.inner
def _half_across(kind: Row, dx: float, dz: float, axis_x: float, axis_z: float) -> float:
    return (kind.length * abs(dx * axis_x + dz * axis_z) + kind.width * abs(dx * axis_z - dz * axis_x)) / 2


@jit.inner
def _clamp(
    kind: Row, x: float, z: float, dx: float, dz: float, to_x: float, to_z: float
) -> tuple[float, float]:
    """The point of a footprint that is nearest to a place."""
    along = min(max((to_x - x) * dx + (to_z - z) * dz, -kind.length / 2), kind.length / 2)
    right = min(max((to_z - z) * dx - (to_x - x) * dz, -kind.width / 2), kind.width / 2)
    return x + dx * along - dz * right, z + dz * along + dx * right


@jit.inner
def _touch(sim: Sim, source: int, slot: int, car: int) -> bool:
    """Tests two footprints by their separating axes. A new touch raises an event, and the agent reacts.

    The normal is the axis along which they met last, since by now another may overlap less.
    """
    body, agent, tick = sim.agents[source], sim.agents[slot], sim.clock.tick
    own, kind = sim.types[body.type], sim.types[sim.agents[car].type]
    x, y, z, dx, dz, _, _ = body_pose(sim, car)
    if abs(y - body.y) >= SAME_LEVEL:
        return False
    has_hit = body.kerb_until > tick
    speed = body.block_speed if has_hit else body.speed
    theirs = agent.block_speed if agent.kind >= BODY and agent.kerb_until > tick else agent.speed
    theirs *= -1.0 if agent.flags & FLIPPED else 1.0
    speed_x, speed_z = body.dx * speed - dx * theirs, body.dz * speed - dz * theirs
    depth, latest, normal, met = FAR, RECENT, (0.0, 0.0), (0.0, 0.0)
    own_x, own_z = np.float64(body.dx), np.float64(body.dz)
    for axis_x, axis_z in ((own_x, own_z), (-own_z, own_x), (dx, dz), (-dz, dx)):
        apart = (x - body.x) * axis_x + (z - body.z) * axis_z
        axis = (axis_x, axis_z) if apart >= 0 else (-axis_x, -axis_z)
        sunk = _half_across(own, body.dx, body.dz, *axis) + _half_across(kind, dx, dz, *axis) - abs(apart)
        rate = speed_x * axis[0] + speed_z * axis[1]
        if sunk < depth:
            depth, normal = sunk, axis
        if rate > APPROACHING and sunk < latest * rate:
            latest, met = sunk / rate, axis
    nx, nz = met if depth > 0 and latest < RECENT else normal
    closing, skin = max(speed_x * nx + speed_z * nz, 0.0), SKIN
    if has_hit and closing > abs(speed - body.speed) / 2:
        skin = IMPACT_SKIN + min(max(theirs * (dx * nx + dz * nz), 0.0) * LATE_REPORT, LATE_METRES)
    if depth < -skin:
        return False
    is_new = not 0 < (agent.touched_until - tick) & TICK_MASK <= sim.clock.rate
    agent.touched_until = (tick + sim.clock.rate) & TICK_MASK
    if is_new:
        at_x, at_z = _clamp(own, body.x, body.z, body.dx, body.dz, x, z)
        at_x, at_z = _clamp(kind, x, z, dx, dz, at_x, at_z)
        note = new_note(sim, CONTACT, body.owner, at_x, y, at_z)
        note.agent, note.body, note.subject = agent.id, body.id, agent.type
        note.speed, note.dx, note.dz = closing, nx, nz
        along, is_on_foot = (at_x - x) * dx + (at_z - z) * dz, sim.classes[body.agent_class].motion == WALK
        if agent.kind == DRIVE and (not is_on_foot or agent.speed > BUMPING_SPEED):
            mass = own.length * own.width
            push = closing * mass / (mass + kind.length * kind.width)
            shove(sim, slot, closing, push * (nx * dx + nz * dz), push * (nz * dx - nx * dz), along)
    is_felled = abs(speed) > FELLING_SPEED and sim.classes[body.agent_class].motion != WALK
    is_walker = agent.kind == WALK or (agent.kind == FLY and agent.errand)
    if is_walker and is_felled and not agent.reaction & FALLEN and (is_new or depth > 0):
        knock_down(sim, agent, (body.dx * dx + body.dz * dz) * np.sign(speed) > 0)
        if agent.kind == WALK:
            get_out_of_the_way(sim, source, slot)
    return True
