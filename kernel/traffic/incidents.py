"""An incident is an obstacle with no body."""

from lanelife.kernel.engine.state import Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.traffic.obstacles import intrude, look_ticks


@jit.inner
def show_incidents(sim: Sim) -> None:
    """Those who are too close to stop drive on, as they would have got by just before it happened."""
    if len(sim.incidents) and sim.clock.tick % look_ticks(sim) == 0:
        for incident in sim.incidents:
            intrude(sim, incident.lane, incident.start, incident.end, 0.0, NONE, True)
