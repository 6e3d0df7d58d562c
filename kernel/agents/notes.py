"""Records the events that concern a player, and lists what is to be tested for contact."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.jit import Row


@jit.inner
def new_note(sim: Sim, kind: int, player: int, x: float, y: float, z: float) -> Row:
    """Records an event, and returns its row for the caller to complete."""
    note = sim.notes[sim.clock.notes % len(sim.notes)]
    note.kind, note.tick, note.player, note.x, note.y, note.z = kind, sim.clock.tick, player, x, y, z
    sim.clock.notes += 1
    return note


@jit.inner
def note_encounter(sim: Sim, source: int, agent: int) -> None:
    """Lists one that is in no lane's queue, with an agent near its path or with NONE."""
    count = sim.clock.encounters
    if count and sim.encounters[count - 1].source == source and sim.encounters[count - 1].agent == agent:
        return
    if count < len(sim.encounters):
        sim.encounters[count].source, sim.encounters[count].agent = source, agent
        sim.clock.encounters += 1
