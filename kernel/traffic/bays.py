"""Steers cars from their lane into a bay, where they leave the traffic."""

from lanelife.kernel.agents.legs import give_back
from lanelife.kernel.agents.places import body_pose, stretch_around
from lanelife.kernel.agents.slots import remove, set_driver_parameters
from lanelife.kernel.agents.state import (
    DRIVE,
    ENTERED,
    HAS_STOPPED,
    NO_TRIP,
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
from lanelife.kernel.traffic.parking import is_steady

FURTHEST_BAY, FIRMEST_BRAKING = 80.0, 2.0
GENTLE_BRAKE = 1.3  # so that it has slowed by the time that it turns in
IN_THE_BAY, ASKEW_IN_BAY = 0.8, 0.25  # metres from its middle, along it and across


@jit.inner
def _has_no_orders(agent: Row) -> bool:
    return agent.goal == NONE and agent.trip == NO_TRIP and agent.steered_speed < 0 and not agent.orders


@jit.inner
def _could_park(sim: Sim, agent: Row) -> bool:
    is_plain = agent.kind == DRIVE and not agent.flags & ~(ENTERED | HAS_STOPPED) and not agent.reaction
    in_lane = is_steady(agent) and agent.shift_to == 0 and agent.first_shadow == NONE
    is_free = agent.block_until <= sim.clock.tick and not is_stalled(sim, agent) and _has_no_orders(agent)
    return is_plain and in_lane and is_free and sim.types[agent.type].parked > 0


@jit.inner
def driver_for(sim: Sim, bay: Row) -> int:
    """A car that is coming up to a bay and could stop in it. One at a time parks from a lane."""
    lane, index, found = sim.lanes[bay.lane], sim.lane_states[bay.lane].last, NONE
    while index != NONE:
        leg = sim.legs[index]
        agent = sim.agents[leg.agent]
        if agent.flags & TO_BAY:
            return NONE
        nose, stop = agent.odometer - leg.origin, bay.s + agent.length / 2
        least = max(agent.speed * agent.speed / (2 * FIRMEST_BRAKING), SHORTEST_MOVE + agent.length)
        if (
            index == agent.first_leg
            and least < stop - nose < FURTHEST_BAY
            and agent.authority > leg.origin + stop
            and _could_park(sim, agent)
            and stretch_around(sim, lane, nose, stop) != NONE
        ):
            found = leg.agent
        index = leg.ahead
    return found


@jit.inner
def send_to_bay(sim: Sim, slot: int, bay: Row) -> None:
    agent = sim.agents[slot]
    leg, stop = sim.legs[agent.first_leg], bay.s + agent.length / 2
    give_back(sim, agent.first_leg, sim.stretches[stretch_around(sim, sim.lanes[leg.lane], stop, stop)], stop)
    agent.shift_from, agent.shift_to, agent.shift_end = 0.0, bay.aside, leg.origin + stop - agent.length
    agent.shift_start, agent.standoff, agent.brake = agent.shift_end - SHORTEST_MOVE, 0.0, GENTLE_BRAKE
    agent.flags, agent.wake_tick = agent.flags | PULLING_IN | TO_BAY, 0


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
    """Takes a car out of the traffic once it stands in its bay. One that cannot stay there drives on."""
    agent = sim.agents[slot]
    is_willing = _has_no_orders(agent) and not agent.flags & ~(ENTERED | HAS_STOPPED | PULLING_IN | TO_BAY)
    if agent.flags & PULLING_IN:
        if agent.speed == 0 and agent.authority - agent.odometer < IN_THE_BAY:
            if is_willing and sim.parking.enabled and _leave_in_bay(sim, slot):
                return True
            begin_shift(agent, agent.shift_to, 0.0, SHORTEST_MOVE)
        elif agent.odometer <= agent.shift_start and (is_stalled(sim, agent) or not is_willing):
            agent.shift_to, agent.shift_end = 0.0, agent.odometer - agent.length
            agent.shift_start = agent.shift_end - SHORTEST_MOVE
        else:
            return False
    agent.flags &= ~(PULLING_IN | TO_BAY)
    set_driver_parameters(sim, agent)
    return False
