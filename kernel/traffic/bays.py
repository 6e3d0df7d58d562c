"""Backs cars from their lane into a bay, where they leave the traffic.

A car stops beyond its bay, and goes back along the path by which it would pull out. All the while a shadow
keeps its place in the queue level with the bay, so that those behind leave it the room.
"""

import numpy as np

from lanelife.kernel.agents.legs import (
    alert_follower,
    drop_leg,
    drop_shadows,
    find_leader,
    give_back,
    new_leg,
)
from lanelife.kernel.agents.places import body_pose, stretch_around
from lanelife.kernel.agents.slots import remove
from lanelife.kernel.agents.state import (
    DRIVE,
    ENTERED,
    FAR,
    HAS_STOPPED,
    NO_TRIP,
    OLD_LANE,
    PULLED_IN,
    PULLING_IN,
    TO_BAY,
    Sim,
    jit,
)
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import list_kerb_bays
from lanelife.kernel.parking.clearance import has_clearance
from lanelife.kernel.parking.occupants import has_car, may_change, record_change
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift
from lanelife.kernel.traffic.motion import is_stalled
from lanelife.kernel.traffic.obstacles import has_obstacle
from lanelife.kernel.traffic.parking import is_steady
from lanelife.kernel.traffic.queues import gap_and_braking

FURTHEST_BAY, FIRMEST_BRAKING = 80.0, 2.0
IN_THE_BAY, ASKEW_IN_BAY = 0.8, 0.25  # metres from its middle, along it and across
BACKING_SPEED, BACKING_ACCEL, CREEP = 1.7, 1.2, 0.2
GEAR_SECONDS = 0.6  # that it stands before it goes the other way


@jit.inner
def _is_idle(agent: Row, flags: int) -> bool:
    """Whether a driver has no orders, nothing to react to, and is doing no more than some flags say."""
    has_orders = agent.goal != NONE or agent.trip != NO_TRIP or agent.steered_speed >= 0 or agent.orders != 0
    return not (has_orders or agent.reaction or agent.flags & ~(ENTERED | HAS_STOPPED | flags))


@jit.inner
def _could_park(sim: Sim, agent: Row) -> bool:
    in_lane = is_steady(agent) and agent.shift_to == 0 and agent.first_shadow == NONE
    is_free = agent.block_until <= sim.clock.tick and not is_stalled(sim, agent) and _is_idle(agent, 0)
    return agent.kind == DRIVE and in_lane and is_free and sim.types[agent.type].parked > 0


@jit.inner
def _way_back(agent: Row) -> float:
    """How far beyond its bay a car stops."""
    return SHORTEST_MOVE + agent.length


@jit.inner
def driver_for(sim: Sim, bay: Row) -> int:
    """A car that is coming up to a bay and could stop beyond it. One at a time parks from a lane."""
    lane, index, found = sim.lanes[bay.lane], sim.lane_heads[bay.lane].last, NONE
    while index != NONE:
        leg = sim.legs[index]
        agent = sim.agents[leg.agent]
        if agent.flags & TO_BAY:
            return NONE
        nose, back = agent.odometer - leg.origin, _way_back(agent)
        stop = bay.s + agent.length / 2 + back
        if (
            index == agent.first_leg
            and max(agent.speed * agent.speed / (2 * FIRMEST_BRAKING), back) < stop - nose < FURTHEST_BAY
            and nose > back
            and agent.authority > leg.origin + stop
            and _could_park(sim, agent)
            and stretch_around(sim, lane, nose, stop) != NONE
        ):
            found = leg.agent
        index = leg.ahead
    return found


@jit.inner
def send_to_bay(sim: Sim, slot: int, bay: Row) -> bool:
    """Has a driver stop beyond a bay, unless the one behind is too near to leave it the room."""
    agent = sim.agents[slot]
    leg, stop = sim.legs[agent.first_leg], bay.s + agent.length / 2 + _way_back(agent)
    index = new_leg(sim, slot, leg.lane, leg.origin + _way_back(agent), OLD_LANE)
    shadow = sim.legs[index]
    gap, braking = gap_and_braking(sim, shadow.behind, index)
    if leg.behind != index or gap < agent.gap or braking > FIRMEST_BRAKING:
        drop_leg(sim, index)
        return False
    agent.first_shadow = index
    give_back(sim, agent.first_leg, sim.stretches[stretch_around(sim, sim.lanes[leg.lane], stop, stop)], stop)
    alert_follower(sim, shadow)
    # It never gets as far as this move, which only keeps the bay's offset and sets its indicator.
    agent.shift_from, agent.shift_to = 0.0, bay.aside
    agent.shift_start, agent.shift_end = agent.authority + 1, agent.authority + 2
    agent.flags, agent.standoff, agent.wake_tick = agent.flags | PULLING_IN | TO_BAY, 0.0, 0
    return True


@jit.inner
def is_backing(agent: Row) -> bool:
    return agent.flags & TO_BAY != 0 and agent.shift_from != 0


@jit.inner
def backing_speed(agent: Row) -> float:
    """The speed of a car that is backing in, which is least at each end of its way."""
    from_an_end = min(agent.odometer - agent.shift_start, agent.shift_end + agent.length - agent.odometer)
    return min(CREEP + np.sqrt(2 * BACKING_ACCEL * max(from_an_end, 0.0)), BACKING_SPEED)


@jit.inner
def _step_back(sim: Sim, agent: Row, shadow: Row) -> None:
    odometer = max(agent.odometer - backing_speed(agent) * sim.clock.dt, agent.shift_start)
    shadow.origin += odometer - agent.odometer
    agent.odometer, agent.authority, agent.moved_tick = odometer, odometer, sim.clock.tick
    if shadow.behind != NONE:
        find_leader(sim, sim.legs[shadow.behind].agent)


@jit.inner
def _leave_in_bay(sim: Sim, slot: int) -> bool:
    agent = sim.agents[slot]
    x, _, z, _, _, _, _ = body_pose(sim, slot)
    for row in range(list_kerb_bays(sim, (x - IN_THE_BAY, z - IN_THE_BAY, x + IN_THE_BAY, z + IN_THE_BAY))):
        bay = sim.bays[row]
        is_square = abs((z - bay.z) * bay.dx - (x - bay.x) * bay.dz) < ASKEW_IN_BAY
        is_free = bay.is_short_stay and not has_car(sim, bay) and may_change(sim, bay)
        if is_square and is_free and has_clearance(sim, bay):
            bay.car, bay.type, bay.color = agent.id, agent.type, agent.color
            bay.along = (x - bay.x) * bay.dx + (z - bay.z) * bay.dz
            record_change(sim, bay)
            remove(sim, slot, PULLED_IN)
            return True
    return False


@jit.inner
def has_parked(sim: Sim, slot: int) -> bool:
    """Goes on with a car's parking, and takes it out of the traffic once it stands in its bay.

    One that is disturbed, or cannot stay there, drives on.
    """
    agent, clock = sim.agents[slot], sim.clock
    is_willing = _is_idle(agent, PULLING_IN | TO_BAY) and agent.first_shadow != NONE and sim.parking.enabled
    has_paused = agent.speed == 0 and clock.tick - agent.moved_tick > GEAR_SECONDS * clock.rate
    if is_backing(agent):
        leg, agent.wake_tick = sim.legs[agent.first_leg], clock.tick + 1
        tail, nose = agent.shift_start - agent.length - leg.origin, agent.odometer - leg.origin
        if is_willing and not has_obstacle(sim, leg.lane, tail, nose):
            if agent.odometer > agent.shift_start:
                _step_back(sim, agent, sim.legs[agent.first_shadow])
                return False
            if _leave_in_bay(sim, slot):
                return True
        if agent.flags & PULLING_IN and not has_paused:
            return False
    elif not is_willing or is_stalled(sim, agent):
        agent.shift_to, agent.shift_end = 0.0, agent.odometer - agent.length
        agent.shift_start = agent.shift_end - SHORTEST_MOVE
    else:
        if has_paused and agent.authority - agent.odometer < IN_THE_BAY:
            begin_shift(agent, agent.shift_to, 0.0, -agent.length)
            agent.shift_start, agent.authority = agent.authority - _way_back(agent), agent.odometer
            agent.moved_tick, agent.wake_tick = clock.tick, clock.tick + 1
        return False
    agent.flags &= ~(PULLING_IN | TO_BAY)
    drop_shadows(sim, agent, FAR, FAR)
    return False
