"""Walkers keep to their side of the path, step round anyone slower, and look before each lane."""

from lanelife.kernel.engine.state import Sim, jit
from lanelife.kernel.graph.records import LEFT_HAND, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.lane_changes import begin_shift
from lanelife.kernel.traffic.legs import leg_at, nose_on
from lanelife.kernel.traffic.right_of_way import holder_of

USUAL_SIDE, PASSING_SIDE = 0.62, 0.05
LOOK_AHEAD, LOOK_BEHIND, SIDESTEP = 3.2, 1.2, 1.3
LOOK_OUT = 4.0


@jit.inner
def own_side(lane: Row, side: float) -> float:
    return -side if lane.flags & LEFT_HAND else side


@jit.inner
def step_aside(sim: Sim, slot: int) -> None:
    agent = sim.agents[slot]
    if agent.odometer - agent.length < agent.shift_end:
        return
    leg = sim.legs[leg_at(sim, agent, agent.odometer)]
    nose, side = nose_on(sim, leg), USUAL_SIDE
    index = sim.lane_states[leg.lane].last
    while index != NONE:
        theirs = sim.legs[index]
        other, ahead, index = sim.agents[theirs.agent], nose_on(sim, theirs) - nose, theirs.ahead
        in_the_way = (
            theirs.agent != slot
            and abs(other.shift_to) > USUAL_SIDE / 2
            and -LOOK_BEHIND < ahead < LOOK_AHEAD
        )
        if in_the_way and (other.speed < agent.speed or abs(agent.shift_to) < USUAL_SIDE / 2):
            side = PASSING_SIDE
    side = own_side(sim.lanes[leg.lane], side)
    if abs(side - agent.shift_to) > 0.1:
        begin_shift(agent, agent.shift_to, side, SIDESTEP)


@jit.inner
def mind_traffic(sim: Sim, slot: int) -> None:
    """Waits on a crossing for a vehicle that was let go ahead of the walker."""
    agent, clock, index = sim.agents[slot], sim.clock, sim.agents[slot].first_leg
    while index != NONE:
        leg = sim.legs[index]
        lane, index = sim.lanes[leg.lane], leg.later
        for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
            conflict = sim.conflicts[row]
            start = leg.origin + conflict.start
            if start > agent.authority:
                return
            if start > agent.odometer + LOOK_OUT:
                agent.wake_at = min(agent.wake_at, start - LOOK_OUT / 2)
                return
            if start > agent.odometer and holder_of(sim, slot, conflict) != NONE:
                agent.wake_tick = clock.tick + max(clock.rate // 3, 1)
                agent.block_at, agent.block_speed = start, 0.0
                agent.block_until = agent.wake_tick + 1
                return
