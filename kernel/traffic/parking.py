"""Pulls cars in to the kerb, by order or for a siren, and out again."""

from lanelife.kernel.agents.legs import alert_follower, delist, enlist, give_back, nose_on
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.state import DRIVE, KERB, PARKED, PASSING, PULLING_IN, SIREN, TO_BAY, Sim, jit
from lanelife.kernel.graph.records import LEFT_HAND, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift
from lanelife.kernel.traffic.motion import stopping_distance
from lanelife.kernel.traffic.obstacles import mark_body, next_look
from lanelife.kernel.traffic.queues import gap_and_braking

ROOM_BEHIND, ROOM_BEYOND = 20.0, 32.0  # of the same stretch, for others to pass in
SIREN_REACH, SIREN_MEMORY = 90.0, 3
REJOIN_BRAKING = 1.5


@jit.inner
def is_steady(agent: Row) -> bool:
    """Whether an agent's whole length has finished its last sideways move."""
    return agent.odometer - agent.length >= agent.shift_end


@jit.inner
def _mark_whole(sim: Sim, slot: int) -> None:
    while slot != NONE:
        mark_body(sim, slot)
        slot = sim.agents[slot].next_carriage


@jit.inner
def heed_kerb(sim: Sim, slot: int) -> None:
    agent, clock = sim.agents[slot], sim.clock
    wanted = bool(agent.flags & KERB) or agent.kerb_until > clock.tick
    leg = sim.legs[agent.first_leg]
    if agent.flags & PARKED:
        if wanted or not _rejoin(sim, agent):
            _mark_whole(sim, slot)
            agent.wake_tick = next_look(sim)
    elif agent.flags & PULLING_IN:
        agent.wake_tick = min(agent.wake_tick, next_look(sim))
        is_there = agent.speed == 0 and (agent.authority - agent.odometer < 1 or not wanted)
        if is_there and not agent.flags & TO_BAY:
            agent.flags ^= PULLING_IN | PARKED
            agent.authority, agent.leader = agent.odometer, NONE
            _mark_whole(sim, slot)
            delist(sim, leg)
    elif wanted and is_steady(agent) and agent.shift_to == 0 and agent.first_shadow == NONE:
        lane, s = sim.lanes[leg.lane], agent.odometer - leg.origin
        distance = max(stopping_distance(agent, agent.speed), SHORTEST_MOVE) + agent.length
        found = stretch_around(
            sim, lane, min(s, s + distance - ROOM_BEHIND) - agent.length, s + distance + ROOM_BEYOND
        )
        if found != NONE and s + distance <= agent.authority - leg.origin:
            give_back(sim, agent.first_leg, sim.stretches[found], s + distance)
            spare = max(lane.width - sim.types[agent.type].width, 0.0) / 2 if lane.outer == NONE else 0.0
            begin_shift(agent, 0.0, -spare if lane.flags & LEFT_HAND else spare, distance - agent.length)
            agent.flags |= PULLING_IN


@jit.inner
def _is_let_in(sim: Sim, index: int) -> bool:
    leg = sim.legs[index]
    if gap_and_braking(sim, index, leg.ahead)[0] < 1:
        return False
    if leg.behind == NONE:
        return True
    follower, (gap, braking) = sim.agents[sim.legs[leg.behind].agent], gap_and_braking(sim, leg.behind, index)
    if follower.flags & PASSING or gap < 0.5 or (follower.speed > 0.5 and braking > REJOIN_BRAKING):
        return False
    # Those behind may have claimed the junction ahead, which is now the agent's to claim first.
    found = stretch_around(sim, sim.lanes[leg.lane], nose_on(sim, leg), nose_on(sim, leg))
    if found != NONE:
        give_back(sim, leg.behind, sim.stretches[found], sim.stretches[found].end)
    return True


@jit.inner
def _rejoin(sim: Sim, agent: Row) -> bool:
    leg = sim.legs[agent.first_leg]
    enlist(sim, agent.first_leg)
    if not _is_let_in(sim, agent.first_leg):
        delist(sim, leg)
        return False
    agent.flags &= ~PARKED
    agent.moved_tick = sim.clock.tick
    begin_shift(agent, agent.shift_to, 0.0, SHORTEST_MOVE)
    alert_follower(sim, leg)
    return True


@jit.inner
def sound_siren(sim: Sim, agent: Row) -> None:
    """Asks the drivers ahead on an agent's route to pull in."""
    index = agent.first_leg
    while index != NONE:
        leg = sim.legs[index]
        index, ahead = leg.later, leg.ahead
        while ahead != NONE and nose_on(sim, sim.legs[ahead]) - nose_on(sim, leg) < SIREN_REACH:
            other = sim.agents[sim.legs[ahead].agent]
            if other.kind == DRIVE and not other.flags & SIREN:
                near = nose_on(sim, sim.legs[ahead]) - nose_on(sim, leg)
                arrives = near / max(agent.speed / 2, 3.0) + 2 * SIREN_MEMORY
                other.kerb_until = max(other.kerb_until, sim.clock.tick + int(arrives * sim.clock.rate))
                other.wake_tick = min(other.wake_tick, sim.clock.tick + 1)
            ahead = sim.legs[ahead].ahead
