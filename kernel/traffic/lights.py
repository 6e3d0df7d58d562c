"""Works out a traffic light's colour from its plan and the tick, and stops agents at it."""

from lanelife.kernel.agents.legs import find_leader, give_back
from lanelife.kernel.agents.state import FAR, PASSING, RAIL, Sim, jit
from lanelife.kernel.graph.records import AMBER_SECONDS, LIGHT, NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.recklessness import runs_lights

AMBER_BRAKING = 2.0  # a driver who would need more goes on, unless it would then cross on red
RED_BRAKING = 6.0
AT_THE_LINE = 1.0
CLEARING_SECONDS = 1.5  # of amber, in which a driver who was kept waiting at the line may still go


@jit.inner
def light_phase(sim: Sim, stretch: Row) -> tuple[int, int]:
    """A light's ticks of green left, which go negative after it ends, and its ticks until the next green."""
    rate = sim.clock.rate
    cycle = int(stretch.cycle * rate + 0.5)
    since = (sim.clock.tick + int(stretch.offset * rate + 0.5)) % cycle
    return int(stretch.green * rate + 0.5) - since, cycle - since


@jit.inner
def heed_lights(sim: Sim, slot: int) -> None:
    """Stops an agent, if it can stop, at a light that has changed since it claimed its run on green."""
    agent, tick = sim.agents[slot], sim.clock.tick
    agent.line_at, index = FAR, NONE if runs_lights(agent) else agent.first_leg
    while index != NONE:
        leg = sim.legs[index]
        lane = sim.lanes[leg.lane]
        for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
            stretch = sim.stretches[row]
            line = leg.origin + stretch.end
            if stretch.control != LIGHT or line < agent.odometer or line >= agent.authority - 0.01:
                continue
            if agent.flags & PASSING and line < agent.clear_at + agent.length:  # it cannot stop in a detour
                continue
            green, _ = light_phase(sim, stretch)
            if green <= 0 and _will_stop(agent, line - agent.odometer, green * sim.clock.dt + AMBER_SECONDS):
                earlier = agent.line_at
                give_back(sim, index, stretch, stretch.end)
                agent.line_at, agent.wake_tick = earlier, tick + 1
                if agent.speed == 0:  # it never got its turn, so it is first at the next green
                    agent.waiting_tick = min(agent.waiting_tick, tick)
                find_leader(sim, slot)
                return
            agent.line_at = min(agent.line_at, line)
            agent.wake_tick = min(agent.wake_tick, tick + max(green, 1))
        index = leg.later


@jit.inner
def _will_stop(agent: Row, distance: float, amber_left: float) -> bool:
    needed = agent.speed * agent.speed / (2 * max(distance - agent.standoff, 0.01))
    if distance < AT_THE_LINE and amber_left > CLEARING_SECONDS / 2:
        return False
    if distance > agent.speed * amber_left:
        return needed < RED_BRAKING
    return needed < (agent.brake if agent.kind == RAIL else AMBER_BRAKING)
