"""One tick of the simulation."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.agents.unsettled import forget_unsettled
from lanelife.kernel.engine.conduct import watch_players
from lanelife.kernel.engine.contacts import settle_encounters
from lanelife.kernel.engine.parts import count_passes, move_all, pass_over
from lanelife.kernel.guidance.guides import guide_all
from lanelife.kernel.people.tending import fill_new_rings, tend_people
from lanelife.kernel.population.arrivals import serve_demand
from lanelife.kernel.population.rings import end_arrivals, keep_rings
from lanelife.kernel.population.turnover import turn_over
from lanelife.kernel.traffic.acceleration import accelerate_unsettled
from lanelife.kernel.traffic.incidents import mark_incidents
from lanelife.kernel.traffic.thinking import think_all


@jit.entry
def advance(sim: Sim, ticks: int, pauses: bool) -> int:
    """Runs some ticks, and returns the tick that it reached.

    With none, it only fills the rings of observers who have just joined. If it `pauses`, it stops before the
    agents move, so that threads can call `do_part`. The next call goes on from there.
    """
    clock = sim.clock
    for _ in range(max(ticks, 1)):
        if not sim.run.paused_passes:
            _begin(sim, ticks > 0)
        sim.run.paused_passes = count_passes(sim) * pauses
        if ticks and not pauses:
            due = move_all(sim)
            clock.agent_steps += clock.alive
            clock.tick += 1
            think_all(sim, due)
            if sim.people.on or sim.people.callers:
                tend_people(sim)
            bodies = settle_encounters(sim) if clock.encounters else 0
            if sim.parking.turnover_looks:
                turn_over(sim, bodies)
            watch_players(sim)
            accelerate_unsettled(sim)
    return clock.tick


@jit.inner
def _begin(sim: Sim, is_ticking: bool) -> None:
    if keep_rings(sim, is_ticking):
        fill_new_rings(sim)
        end_arrivals(sim)
    if is_ticking:
        forget_unsettled(sim)  # not sooner, as a call with no ticks may have filled the rings
        mark_incidents(sim)
        if len(sim.entries) or sim.tally.offered:
            serve_demand(sim)
        if len(sim.guides):
            guide_all(sim)


@jit.entry
def do_part(sim: Sim, part: int) -> None:
    pass_over(sim, part)
