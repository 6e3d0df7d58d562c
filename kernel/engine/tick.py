"""The tick."""

from lanelife.kernel.demand.arrivals import serve_demand
from lanelife.kernel.engine.state import Sim, jit
from lanelife.kernel.population.rings import keep_rings
from lanelife.kernel.traffic.incidents import show_incidents
from lanelife.kernel.traffic.motion import accelerate, move
from lanelife.kernel.traffic.thinking import think_where_due


@jit.entry
def advance(sim: Sim, ticks: int) -> None:
    """With no ticks, this only fills the rings of observers who have just joined."""
    clock = sim.clock
    for tick in range(max(ticks, 1)):
        if clock.filling or (tick < ticks and clock.tick % clock.spawn_every == 0):
            keep_rings(sim)
        if tick < ticks:
            show_incidents(sim)
            if len(sim.entries) or sim.tally.offered:
                serve_demand(sim)
            think_where_due(sim)
            accelerate(sim)
            move(sim)
            clock.agent_steps += clock.alive
            clock.tick += 1
