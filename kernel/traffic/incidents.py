"""Blocks lanes at incidents, which are obstacles with no body."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.traffic.obstacles import look_ticks, mark_obstacle


@jit.inner
def mark_incidents(sim: Sim) -> None:
    """Marks each incident as an obstacle on its lane.

    Those who are too close to stop drive on, as they would have got by just before it happened.
    """
    if len(sim.incidents) and sim.clock.tick % look_ticks(sim) == 0:
        for incident in sim.incidents:
            half = sim.lanes[incident.lane].width / 2
            mark_obstacle(sim, incident.lane, incident.start, incident.end, 0.0, NONE, True, -half, half)
