"""One tick of the simulation."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.engine.conduct import watch_players
from lanelife.kernel.engine.contacts import settle_encounters
from lanelife.kernel.guidance.guides import guide_all
from lanelife.kernel.population.arrivals import serve_demand
from lanelife.kernel.population.rings import keep_rings
from lanelife.kernel.traffic.incidents import mark_incidents
from lanelife.kernel.traffic.motion import move_all
from lanelife.kernel.traffic.thinking import think_all


@jit.entry
def advance(sim: Sim, ticks: int) -> int:
    """Runs some ticks, and returns the tick that it reached.

    With none, it only fills the rings of observers who have just joined.
    """
    clock = sim.clock
    for _ in range(max(ticks, 1)):
        keep_rings(sim, ticks > 0)
        if ticks:
            mark_incidents(sim)
            if len(sim.entries) or sim.tally.offered:
                serve_demand(sim)
            if len(sim.guides):
                guide_all(sim)
            due = move_all(sim)
            clock.agent_steps += clock.alive
            clock.tick += 1
            think_all(sim, due)
            if clock.encounters:
                settle_encounters(sim)
            watch_players(sim)
    return clock.tick
