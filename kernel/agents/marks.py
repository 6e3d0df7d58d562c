"""A lane's marks: its bid, its loan and its obstacles. Most lanes have none, and their states go unread."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.jit import Row


@jit.inner
def marks_on(sim: Sim, lane: int) -> Row:
    """A lane's state, for reading. A mark that has lapsed may or may not have been cleared."""
    return sim.lane_states[lane] if sim.lane_heads[lane].marked else sim.unmarked


@jit.inner
def marks_to_write(sim: Sim, lane: int) -> Row:
    sim.lane_heads[lane].marked = True
    return sim.lane_states[lane]


@jit.inner
def obstacle_speed(sim: Sim, lane: int) -> float:
    """The speed of the obstacle that is marked on a lane, or zero."""
    state = marks_on(sim, lane)
    return state.intruder_speed if state.intruded_until > sim.clock.tick else 0.0
