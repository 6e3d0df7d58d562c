"""Gets cars past a standing obstacle: by way of the oncoming lane, or by asking to be let into the next."""

from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.places import project, route_point, stretch_around
from lanelife.kernel.agents.state import PASSING, RECKLESS, SIREN, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift, is_held_by_obstacle, way_round
from lanelife.kernel.traffic.motion import stopping_distance
from lanelife.kernel.traffic.obstacles import BORROWED, is_obstructed, mark_obstacle, next_look
from lanelife.kernel.traffic.parking import is_steady
from lanelife.kernel.traffic.queues import SLACK

PASS_AFTER, ASK_AFTER, TAKE_TURNS_AFTER = 3, 8, 15  # seconds of standing
PASSING_SECONDS = 2.0  # of oncoming traffic's travel, besides its stopping distance
RIGHT_BEHIND = 8.0
CLEAR_BEYOND = 40.0


@jit.inner
def _place_on(sim: Sim, agent: Row, index: int, share: float) -> tuple[float, float]:
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    return project(sim, sim.lanes[index], x, z, sim.lanes[index].length * share)


@jit.inner
def _return_distance(agent: Row) -> float:
    return max(SHORTEST_MOVE, agent.length * 1.3) * 1.5


@jit.inner
def end_of_passing(agent: Row) -> float:
    return agent.pivot_at + _return_distance(agent) + agent.length


@jit.inner
def _stood(sim: Sim, agent: Row) -> float:
    return (sim.clock.tick - agent.moved_tick) * sim.clock.dt


@jit.inner
def _borrow(sim: Sim, slot: int, lane: int, start: float, end: float, politely: bool) -> None:
    mark_obstacle(sim, lane, start, end, BORROWED, slot, politely)
    sim.agents[slot].wake_tick = next_look(sim)


@jit.inner
def consider_passing(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    lane, s, gap = sim.lanes[leg.lane], agent.odometer - leg.origin, agent.block_at - agent.odometer
    if not (
        is_held_by_obstacle(sim, agent) and 0.5 < gap < RIGHT_BEHIND + agent.speed * 2 and s < lane.length
    ):
        return
    beside = lane.inner if lane.inner != NONE else lane.outer
    leader = sim.agents[agent.leader] if agent.leader != NONE else agent
    follows_one = leader.flags & PASSING or agent.flags & SIREN or agent.orders & RECKLESS
    if beside != NONE:
        if _stood(sim, agent) > ASK_AFTER:
            there, _ = _place_on(sim, agent, beside, s / lane.length)
            # One that is already too close to let it in must drive on, or both would wait for ever.
            _borrow(sim, slot, beside, there - agent.length - agent.gap - 1.5 * SLACK, there, True)
    elif lane.oncoming != NONE and (follows_one or _stood(sim, agent) > PASS_AFTER):
        _try_passing(sim, slot)


@jit.inner
def _try_passing(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    lane, s = sim.lanes[leg.lane], agent.odometer - leg.origin
    agent.pivot_at = agent.block_end + agent.length
    needed = end_of_passing(agent) - agent.odometer
    if agent.odometer + needed > agent.authority or stretch_around(sim, lane, s, s + needed) == NONE:
        return
    if leg.ahead != NONE:
        leader = sim.agents[sim.legs[leg.ahead].agent]
        reaches = nose_on(sim, sim.legs[leg.ahead]) - leader.length + leader.speed * leader.speed / 8
        if reaches < s + needed + agent.gap and not (leader.flags & PASSING and leader.speed > 1):
            return
    there, aside = _place_on(sim, agent, lane.oncoming, 1 - s / lane.length)
    if is_obstructed(sim, lane.oncoming, there - needed - CLEAR_BEYOND, there + agent.length):
        return
    index, clear = sim.lane_states[lane.oncoming].last, True
    while index != NONE:
        coming = sim.legs[index]
        other, nose, index = sim.agents[coming.agent], nose_on(sim, coming), coming.ahead
        if nose - other.length < there + agent.length:
            if _stood(sim, other) > TAKE_TURNS_AFTER and other.block_until > sim.clock.tick:
                return
            clear &= (
                nose + stopping_distance(other, other.speed) + other.speed * PASSING_SECONDS + 1
                < there - needed
            )
    if clear:
        begin_shift(agent, 0.0, aside, way_round(agent))
        agent.flags |= PASSING
        agent.block_until, agent.moved_tick = 0, sim.clock.tick
        go_on_passing(sim, slot)
    elif _stood(sim, agent) > ASK_AFTER:
        _borrow(sim, slot, lane.oncoming, there - needed, there - needed + 1, True)


@jit.inner
def go_on_passing(sim: Sim, slot: int) -> None:
    """Keeps the oncoming lane clear until the agent is back in its own."""
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    lane = sim.lanes[leg.lane]
    if agent.shift_to != 0 and agent.odometer >= agent.pivot_at - 1 and is_steady(agent):
        begin_shift(agent, agent.shift_to, 0.0, _return_distance(agent))
    if (agent.shift_to == 0 and is_steady(agent)) or lane.oncoming == NONE:
        agent.flags &= ~PASSING
        return
    there, _ = _place_on(sim, agent, lane.oncoming, 1 - (agent.odometer - leg.origin) / lane.length)
    left = max(agent.pivot_at + _return_distance(agent), agent.shift_end) - agent.odometer
    _borrow(sim, slot, lane.oncoming, there - max(left, 0.0), there + agent.length, False)
