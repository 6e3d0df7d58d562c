"""The tick."""

from lanelife.kernel.demand.arrivals import serve_demand
from lanelife.kernel.engine.state import Sim, jit
from lanelife.kernel.population.rings import keep_rings
from lanelife.kernel.traffic.incidents import show_incidents
from lanelife.kernel.traffic.motion import move_all
from lanelife.kernel.traffic.thinking import think_all


@jit.entry
def advance(sim: Sim, ticks: int) -> int:
    """Returns the tick. With no ticks, this only fills the rings of observers who have just joined."""
    clock = sim.clock
    for _ in range(max(ticks, 1)):
        keep_rings(sim, ticks > 0)
        if ticks:
            show_incidents(sim)
            if len(sim.entries) or sim.tally.offered:
                serve_demand(sim)
            due = move_all(sim)
            clock.agent_steps += clock.alive
            clock.tick += 1
            think_all(sim, due)
    return clock.tick
