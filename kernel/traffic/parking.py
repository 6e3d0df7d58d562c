"""Pulling in to the kerb, and passing what stands there by way of the oncoming lane."""

from lanelife.kernel.engine.places import project, route_point, stretch_around
from lanelife.kernel.engine.state import DRIVE, KERB, PARKED, PASSING, PULLING_IN, SIREN, Sim, jit
from lanelife.kernel.graph.records import LEFT_HAND, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift, is_held_by_obstacle, way_round
from lanelife.kernel.traffic.legs import alert_follower, delist, enlist, give_back, nose_on
from lanelife.kernel.traffic.motion import stopping_distance
from lanelife.kernel.traffic.obstacles import intrude, look_ticks, show_obstacle
from lanelife.kernel.traffic.right_of_way import is_intruded
from lanelife.kernel.traffic.room import pressure_on

ROOM_BEHIND, ROOM_BEYOND = 20.0, 32.0  # of the same stretch, for others to pass in
PASS_AFTER = 3  # seconds behind a standing obstacle
PASSING_SECONDS = 2.0  # of oncoming traffic's travel, besides its stopping distance
SIREN_REACH, SIREN_MEMORY = 90.0, 3
REJOIN_BRAKING = 1.5


@jit.inner
def is_steady(agent: Row) -> bool:
    """Whether its whole length has finished its last sideways move."""
    return agent.odometer - agent.length >= agent.shift_end


@jit.inner
def heed_kerb(sim: Sim, slot: int) -> None:
    agent, clock = sim.agents[slot], sim.clock
    wanted = bool(agent.flags & KERB) or agent.kerb_until > clock.tick
    leg = sim.legs[agent.first_leg]
    if agent.flags & PARKED:
        if wanted or not _rejoin(sim, agent):
            show_obstacle(sim, slot)
            agent.wake_tick = clock.tick + look_ticks(sim)
    elif agent.flags & PULLING_IN:
        agent.wake_tick = clock.tick + look_ticks(sim)
        if agent.speed == 0 and (agent.authority - agent.odometer < 1 or not wanted):
            agent.flags ^= PULLING_IN | PARKED
            agent.authority, agent.leader = agent.odometer, NONE
            show_obstacle(sim, slot)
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
    if pressure_on(sim, index, leg.ahead)[0] < 1:
        return False
    if leg.behind == NONE:
        return True
    follower, (gap, braking) = sim.agents[sim.legs[leg.behind].agent], pressure_on(sim, leg.behind, index)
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
    """Asks the drivers ahead on its route to pull in."""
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


@jit.inner
def _oncoming_place(sim: Sim, agent: Row, leg: Row) -> tuple[float, float]:
    lane = sim.lanes[leg.lane]
    other = sim.lanes[lane.oncoming]
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    return project(sim, other, x, z, other.length * (1 - (agent.odometer - leg.origin) / lane.length))


@jit.inner
def _return_distance(agent: Row) -> float:
    return max(SHORTEST_MOVE, agent.length * 1.3) * 1.5


@jit.inner
def consider_passing(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    lane, s = sim.lanes[leg.lane], agent.odometer - leg.origin
    waited = sim.clock.tick - agent.moved_tick > PASS_AFTER * sim.clock.rate or agent.flags & SIREN
    gap = agent.block_at - agent.odometer
    if not (
        waited
        and lane.oncoming != NONE
        and is_held_by_obstacle(sim, agent)
        and 1.5 < gap < 8 + agent.speed * 2
    ):
        return
    agent.pivot_at = agent.block_end + agent.length
    needed = agent.pivot_at + _return_distance(agent) + agent.length - agent.odometer
    if (
        agent.odometer + needed > agent.authority
        or stretch_around(sim, lane, s - agent.length, s + needed) == NONE
    ):
        return
    if leg.ahead != NONE:
        leader = sim.agents[sim.legs[leg.ahead].agent]
        if (
            nose_on(sim, sim.legs[leg.ahead]) - leader.length + leader.speed * leader.speed / 8
            < s + needed + agent.gap
        ):
            return
    there, aside = _oncoming_place(sim, agent, leg)
    if is_intruded(sim, lane.oncoming, there - needed - 40, there + agent.length):
        return
    index = sim.lane_states[lane.oncoming].last
    while index != NONE:
        coming = sim.legs[index]
        other, nose, index = sim.agents[coming.agent], nose_on(sim, coming), coming.ahead
        reach = nose + stopping_distance(other, other.speed) + other.speed * PASSING_SECONDS + 8
        if reach > there - needed and nose - other.length < there + agent.length:
            return
    begin_shift(agent, 0.0, aside, way_round(agent))
    agent.flags |= PASSING
    agent.block_until, agent.moved_tick = 0, sim.clock.tick
    go_on_passing(sim, slot)


@jit.inner
def go_on_passing(sim: Sim, slot: int) -> None:
    """Keeps the oncoming lane clear until the agent is back in its own."""
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    if agent.shift_to != 0 and agent.odometer >= agent.pivot_at - 1 and is_steady(agent):
        begin_shift(agent, agent.shift_to, 0.0, _return_distance(agent))
    if (agent.shift_to == 0 and is_steady(agent)) or sim.lanes[leg.lane].oncoming == NONE:
        agent.flags &= ~PASSING
        return
    there, _ = _oncoming_place(sim, agent, leg)
    left = max(agent.pivot_at + _return_distance(agent), agent.shift_end) - agent.odometer
    intrude(sim, sim.lanes[leg.lane].oncoming, there - max(left, 0.0), there + agent.length, 0.6, slot, False)
    agent.wake_tick = sim.clock.tick + look_ticks(sim)
