"""Changes lanes by MOBIL: when that gains more than it costs the others, and nobody must brake hard."""

from lanelife.kernel.agents.following import idm_braking
from lanelife.kernel.agents.legs import alert_follower, cut_back, drop_leg, new_leg
from lanelife.kernel.agents.marks import marks_on, obstacle_speed
from lanelife.kernel.agents.places import project, route_point, stretch_around
from lanelife.kernel.agents.state import OLD_LANE, RECKLESS, ROUTE, UNHELD, Sim, jit
from lanelife.kernel.agents.waits import drop_waits
from lanelife.kernel.graph.records import MERGE_AHEAD, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.loans import seconds_unused
from lanelife.kernel.traffic.motion import stopping_distance
from lanelife.kernel.traffic.obstacles import PULL_OUT_ROOM, STANDING, is_obstructed
from lanelife.kernel.traffic.queues import fit, gap_and_braking
from lanelife.kernel.traffic.turns import choose_exit_link, lanes_from_wish, may_enter

POLITENESS, THRESHOLD = 0.3, 0.3
SAFE_BRAKING = 2.0
KEEP_TO_KERB, STOPS_AT_KERB, WISH_GAIN, OBSTACLE_GAIN = 0.33, 1.0, 2.0, 3.0
MAKE_ROOM = 1.2  # for those who are joining
FAST_ROAD = 20.0
WISH_SECONDS = 15.0  # how long before a junction it starts to get into lane
KEEPS_LANE = 500.0  # metres before a junction, where a queue could keep it from getting back
LAST_WEAVE = 150.0  # the same for a reckless driver
MOVE_SECONDS, QUICKEST_MOVE_SECONDS, SHORTEST_MOVE = 2.6, 1.2, 6.5
CAR_LENGTH, LONGEST_JUMP = 5.0, 0.5
SETTLE_SECONDS = 3


@jit.inner
def is_held_by_obstacle(sim: Sim, agent: Row) -> bool:
    return (
        agent.block_until > sim.clock.tick
        and agent.block_speed < STANDING
        and agent.block_at - agent.odometer < 60
    )


@jit.inner
def way_round(agent: Row) -> float:
    """The distance in which an agent's nose must be out of the lane, to get by an obstacle."""
    return agent.block_at - agent.odometer + PULL_OUT_ROOM - 0.5


@jit.inner
def begin_shift(agent: Row, start: float, end: float, distance: float) -> None:
    """Starts a sideways move from one offset to another, over a distance."""
    agent.shift_from, agent.shift_to = start, end
    agent.shift_start, agent.shift_end = agent.odometer, agent.odometer + distance


@jit.inner
def _clears_in(agent: Row, distance: float) -> float:
    """The distance in which a lane change clears the old lane.

    A long body is still across the line for a while after its nose is over.
    """
    return distance * 0.85 + max(agent.length - CAR_LENGTH, 0.0) * 0.7


@jit.inner
def keep_old_lane(sim: Sim, agent: Row, index: int) -> None:
    """Makes a leg the agent's place in the lane that it is moving out of."""
    old, clears_in = sim.legs[index], _clears_in(agent, agent.shift_end - agent.shift_start)
    old.kind, old.begin_at, old.release_at = OLD_LANE, agent.shift_start + clears_in, agent.shift_end
    old.later, agent.first_shadow = agent.first_shadow, index


@jit.inner
def consider_lane_change(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    leg = sim.legs[agent.first_leg]
    lane = sim.lanes[leg.lane]
    if (lane.inner == NONE and lane.outer == NONE) or agent.odometer - leg.origin > lane.length:
        return
    is_due = sim.clock.tick >= agent.change_tick
    if is_due:
        agent.change_tick = sim.clock.tick + sim.clock.rate * (1 if agent.speed else 2)
    agent.wake_tick = min(agent.wake_tick, agent.change_tick)
    if not is_due:
        return
    if agent.wish_link != lane.link_key:
        choose_exit_link(sim, agent, leg)
    urgent = leg.origin + lane.length - agent.odometer < WISH_SECONDS * lane.speed
    minds = urgent or leg.origin + lane.length - agent.odometer < KEEPS_LANE
    here = lanes_from_wish(sim, agent, leg.lane) if minds else 0
    bias = STOPS_AT_KERB if sim.types[agent.type].stops else KEEP_TO_KERB if lane.speed >= FAST_ROAD else 0.0
    now = gap_and_braking(sim, agent.first_leg, leg.ahead)[1]
    if agent.block_until > sim.clock.tick:
        now = max(now, idm_braking(agent, agent.block_at - agent.odometer, agent.block_speed))
    for target, sign in ((lane.outer, 1.0), (lane.inner, -1.0)):
        if target == NONE or not may_enter(sim, agent, lane, sim.lanes[target]):
            continue
        nearer = here - lanes_from_wish(sim, agent, target) if minds else 0
        if agent.orders & RECKLESS and leg.origin + lane.length - agent.odometer > LAST_WEAVE:
            nearer = max(nearer, 0)
        if nearer < 0 and agent.goal != NONE and not is_held_by_obstacle(sim, agent):
            continue
        if nearer <= 0 and marks_on(sim, target).bid_until > sim.clock.tick:
            continue
        gain = now + bias * sign + WISH_GAIN * nearer
        if urgent:
            gain += MAKE_ROOM * (
                int(lane.flags & MERGE_AHEAD != 0) - int(sim.lanes[target].flags & MERGE_AHEAD != 0)
            )
        if is_held_by_obstacle(sim, agent):
            gain = max(gain, OBSTACLE_GAIN)
        if gain > THRESHOLD and _try_change(sim, slot, target, gain):
            agent.change_tick = sim.clock.tick + SETTLE_SECONDS * sim.clock.rate
            return


@jit.inner
def _try_change(sim: Sim, slot: int, target: int, gain: float) -> bool:
    agent = sim.agents[slot]
    old_index = agent.first_leg
    old, lane = sim.legs[old_index], sim.lanes[target]
    old_lane, old_s = sim.lanes[old.lane], agent.odometer - old.origin
    distance = max(MOVE_SECONDS * agent.speed, SHORTEST_MOVE, agent.length * 1.3)
    tail = agent.length
    if agent.block_until > sim.clock.tick and agent.block_speed < STANDING:
        # Just past a junction it may start with its tail still in there, since the tail keeps its line.
        distance, tail = min(distance, way_round(agent)), 0.0
        if distance < max(QUICKEST_MOVE_SECONDS * agent.speed, SHORTEST_MOVE - 3.5):
            return False
    clears_in = _clears_in(agent, distance)
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    s, aside = project(sim, lane, x, z, old_s * lane.length / old_lane.length)
    room = max(distance + agent.length + 1, stopping_distance(agent, agent.speed))
    found = stretch_around(sim, lane, s - tail, s + room)
    if (
        abs(abs(aside) - lane.width) > 1
        or found == NONE
        or stretch_around(sim, old_lane, old_s - tail, old_s + distance + 1) == NONE
    ):
        return False
    behind = agent.length + 8 + 3 * obstacle_speed(sim, target)
    if is_obstructed(sim, target, s - behind, s + room + 2 * agent.speed):
        return False
    if seconds_unused(sim, target, s - agent.length, s + room + 2 * agent.speed) < 0:
        return False
    # It must be able to finish the move even if the one ahead in the old lane stops now.
    gap, _ = gap_and_braking(sim, old_index, old.ahead)
    if old.ahead != NONE:
        speed = sim.agents[sim.legs[old.ahead].agent].speed
        if gap + speed * speed / 6 < clears_in + agent.gap:
            return False

    # In a bend the lanes differ in length, so a long body would jump.
    x, _, z, _, _ = route_point(sim, agent, agent.odometer - agent.length)
    if tail and abs(project(sim, lane, x, z, s - tail)[0] + tail - s) > LONGEST_JUMP:
        return False

    index = _join_queue(sim, slot, target, s, sim.stretches[found], distance, gain)
    if index == NONE:
        return False
    leg = sim.legs[index]
    cut_back(sim, agent, old_index, agent.authority, agent.clear_at)
    drop_waits(sim, agent, agent.odometer)
    begin_shift(agent, aside, 0.0, distance)
    keep_old_lane(sim, agent, old_index)
    agent.first_leg = agent.last_leg = index
    leg.came_from, agent.block_until, agent.dwell_ticks, agent.ask_at = old.came_from, 0, 0, agent.odometer
    alert_follower(sim, leg)
    return True


@jit.inner
def _join_queue(
    sim: Sim, slot: int, target: int, s: float, stretch: Row, distance: float, gain: float
) -> int:
    """Lists the agent on the other lane and returns that leg, if it fits and the change is worth it.

    The queue there must leave it room to finish the move. Else it would stand across the old lane, whose
    traffic may hold the room that this queue waits for.
    """
    agent = sim.agents[slot]
    old_index, old = agent.first_leg, sim.legs[agent.first_leg]
    authority, clear_at = agent.authority, agent.clear_at
    moved_tick, agent.moved_tick = agent.moved_tick, sim.clock.tick  # it is about to move
    index = new_leg(sim, slot, target, agent.odometer - s, ROUTE)
    leg = sim.legs[index]
    agent.authority, agent.clear_at = leg.origin + stretch.end, agent.odometer + distance
    others = gap_and_braking(sim, leg.behind, index)[1] - gap_and_braking(sim, old.behind, old_index)[1]
    gain -= gap_and_braking(sim, index, leg.ahead)[1] + POLITENESS * max(others, -1.0)
    if gain <= THRESHOLD or fit(sim, index, SAFE_BRAKING, False) != UNHELD:
        agent.authority, agent.clear_at, agent.moved_tick = authority, clear_at, moved_tick
        drop_leg(sim, index)
        return NONE
    return index
