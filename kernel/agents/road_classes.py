"""Weighs a lane by its class of road, for the spawner and for drivers who choose a turn."""

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row


@jit.inner
def density_share(sim: Sim, agent_class: int, lane: Row) -> float:
    """The density that a class of agent has on a lane's class of road, as times its mean."""
    if agent_class != sim.clock.classed:
        return 1.0
    return 1 + (sim.road_classes[lane.subclass].density - 1) * sim.clock.contrast


@jit.inner
def weight_on(sim: Sim, kind: Row, lane: int) -> float:
    """A type's weight among those that spawn on a lane, or with NONE anywhere."""
    if not kind.freight:
        return kind.weight
    is_classed = lane != NONE and sim.clock.classed != NONE
    share = sim.road_classes[sim.lanes[lane].subclass].freight if is_classed else 1.0
    return kind.weight + kind.freight * sim.clock.freight * share
