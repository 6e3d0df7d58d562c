"""Whose body is which agent."""

from lanelife.kernel.graph.records import NONE
from lanelife.kernel.world import World


def bodies(world: World) -> dict[int, tuple[int, int]]:
    """The agent id and type index of each observer's body."""
    sim = world.core.sim
    embodied = sim.observers[sim.observers["body"] != NONE]
    ids, types = (sim.agents[name][embodied["body"]].tolist() for name in ("id", "type"))
    return dict(zip(embodied["id"].tolist(), zip(ids, types, strict=True), strict=True))
