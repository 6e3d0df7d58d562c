"""A world's own tables, and the compiled functions that read poses from them.

It is for Lanelife's compiled code outside the kernel, which must pass `KERNEL_SOURCES` to its `Compiler`.
Only read the tables. Their shape changes from release to release.
"""

from lanelife.kernel.agents.legs import leg_at
from lanelife.kernel.agents.prefetching import ID_LINE, fetch_poses
from lanelife.kernel.agents.state import (
    DRIVE,
    FALLEN,
    FREE,
    KERNEL_SOURCES,
    LARGE,
    PROP,
    RIDING,
    SHAKEN,
    WALK,
    Sim,
)
from lanelife.kernel.engine.poses import BRAKE_LIGHTS, SIGNAL_AHEAD, STANDING, write_pose
from lanelife.kernel.graph.lane_geometry import segment_at
from lanelife.kernel.world import World

__all__ = [
    "BRAKE_LIGHTS",
    "DRIVE",
    "FALLEN",
    "FREE",
    "ID_LINE",
    "KERNEL_SOURCES",
    "LARGE",
    "PROP",
    "RIDING",
    "SHAKEN",
    "SIGNAL_AHEAD",
    "STANDING",
    "WALK",
    "Sim",
    "fetch_poses",
    "leg_at",
    "segment_at",
    "tables_of",
    "write_pose",
]


def tables_of(world: World) -> Sim:
    """The tables that the world's tick works on."""
    return world.core.sim
