"""Keeps walkers to their side of the path, and steps them round anyone slower and whatever stands there."""

from lanelife.kernel.agents.legs import leg_at, nose_on
from lanelife.kernel.agents.places import shift_at
from lanelife.kernel.agents.state import ASKEW, Sim, jit
from lanelife.kernel.graph.records import LEFT_HAND, NONE, PATH
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.detours import sweep_detour
from lanelife.kernel.traffic.lane_changes import begin_shift, is_held_by_obstacle
from lanelife.kernel.traffic.obstacles import SIDESTEP_REACH, SIDESTEP_ROOM

USUAL_SIDE, PASSING_SIDE = 0.62, 0.05
COMPANY = 12.0  # with nobody this near, it can go a while without looking
LOOK_AHEAD, LOOK_BEHIND, SIDESTEP = 3.2, 1.2, 1.3
BERTH, SHARPEST_SIDESTEP = 0.15, 0.4
ON_THE_PATH, FURTHEST_ASIDE = 0.75, 3.5  # it leaves the path only where no traffic runs


@jit.inner
def own_side(lane: Row, side: float) -> float:
    return -side if lane.flags & LEFT_HAND else side


@jit.inner
def _meets_traffic(sim: Sim, agent: Row) -> bool:
    """Whether a walker's way round its obstacle touches a road, a track or water."""
    sim.run.steps, meets = 0, False
    sweep_detour(sim, agent, agent.pivot_at + SIDESTEP, agent.length)
    for row in range(sim.run.spans):
        meets |= sim.lanes[sim.spans[row].lane].way_class != PATH
    return meets


@jit.inner
def _step_round(sim: Sim, agent: Row) -> None:
    """Steps a walker to the nearer side of what blocks it, or to the other if that is in the road."""
    half = sim.types[agent.type].width / 2 + BERTH
    now = (shift_at(agent, agent.odometer) + shift_at(agent, agent.odometer - agent.length)) / 2
    left, right = agent.block_left - half, agent.block_right + half
    before = agent.shift_from, agent.shift_to, agent.shift_start, agent.shift_end, agent.pivot_at
    room = max(agent.block_at + SIDESTEP_ROOM - agent.odometer, SHARPEST_SIDESTEP)
    for side in (left, right) if abs(left + left - now) < abs(right + right - now) else (right, left):
        begin_shift(agent, now, side, min(room, 2 * SIDESTEP * max(abs(side - now), 0.5)))
        agent.pivot_at = agent.block_end + agent.length
        if abs(side) <= ON_THE_PATH or (abs(side) <= FURTHEST_ASIDE and not _meets_traffic(sim, agent)):
            if abs(side - now) <= room:
                agent.block_until = 0
            else:  # too sharp to walk, so it slides over, and is held until it is clear
                begin_shift(agent, now, now, SHARPEST_SIDESTEP)
                agent.slope, agent.reaction = side - now, agent.reaction | ASKEW
            return
    agent.shift_from, agent.shift_to, agent.shift_start, agent.shift_end, agent.pivot_at = before


@jit.inner
def step_aside(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    is_near = is_held_by_obstacle(sim, agent) and agent.block_at < agent.odometer + SIDESTEP_REACH / 2
    is_free = agent.speed == 0 or agent.odometer >= max(agent.shift_end + agent.length, agent.pivot_at)
    if is_near and is_free and agent.slope == 0:
        _step_round(sim, agent)
    if agent.odometer < agent.pivot_at:
        agent.wake_at = min(agent.wake_at, agent.pivot_at)
        return
    leg = sim.legs[leg_at(sim, agent, agent.odometer)]
    if agent.odometer - agent.length < agent.shift_end:
        agent.wake_at = min(agent.wake_at, agent.shift_end + agent.length + 0.01)
        return
    nose, side = nose_on(sim, leg), USUAL_SIDE
    index = sim.lane_heads[leg.lane].last
    while index != NONE:
        theirs = sim.legs[index]
        other, ahead, index = sim.agents[theirs.agent], nose_on(sim, theirs) - nose, theirs.ahead
        if theirs.agent != slot and abs(ahead) < COMPANY:
            agent.wake_tick = sim.clock.tick + sim.clock.rate
        in_the_way = (
            theirs.agent != slot
            and -LOOK_BEHIND < ahead < LOOK_AHEAD
            and abs(other.shift_to) > USUAL_SIDE / 2
        )
        if in_the_way and (other.speed < agent.speed or abs(agent.shift_to) < USUAL_SIDE / 2):
            side = PASSING_SIDE
    side = own_side(sim.lanes[leg.lane], side)
    if abs(side - agent.shift_to) > 0.1:
        begin_shift(agent, agent.shift_to, side, SIDESTEP)
