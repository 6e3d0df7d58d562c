"""Remembers roughly where the census last saw each agent, so that a search near a place skips most rows.

A sighting is only ever a reason to skip an agent that is far away. So it changes no result, and is not saved.
"""

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.state import FLY, Sim, jit
from lanelife.kernel.jit import Row

FASTEST, LONGEST = 60.0, 30.0  # of the agents that are noted, in m/s and metres
SLACK = 400.0  # metres that one of those cannot cover between two visits


@jit.inner
def note_sighting(sim: Sim, slot: int, agent: Row, x: float, z: float) -> None:
    sighting = sim.sightings[slot]
    is_driven = agent.steered_speed >= 0 or agent.orders or agent.goal >= FIRST_GUIDE  # by a game
    is_tame = (
        agent.speed < FASTEST and agent.length < LONGEST and sim.classes[agent.agent_class].motion != FLY
    )
    sighting.x, sighting.z = x, z
    sighting.holds = is_tame and not is_driven and sim.clock.spawn_every <= sim.clock.rate


@jit.inner
def forget_sighting(sim: Sim, slot: int) -> None:
    """Must be called for an agent that is put somewhere, or that the census passes over."""
    sim.sightings[slot].holds = False


@jit.inner
def is_surely_beyond(sim: Sim, slot: int, x: float, z: float, radius: float) -> bool:
    sighting = sim.sightings[slot]
    return sighting.holds & (max(abs(sighting.x - x), abs(sighting.z - z)) > radius + SLACK)
