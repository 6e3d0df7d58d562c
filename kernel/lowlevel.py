"""A world's own tables, and the compiled functions that read poses from them.

It is for Lanelife's compiled code outside the kernel, which must pass `KERNEL_SOURCES` to its `Compiler`.
Only read the tables. Their shape changes from release to release.
"""

from lanelife.kernel.agents.legs import leg_at, segment_on
from lanelife.kernel.agents.places import body_span, shifted
from lanelife.kernel.agents.prefetching import ID_LINE, fetch_poses
from lanelife.kernel.agents.state import (
    ASKEW,
    CARRIAGE,
    DASHING,
    DRIVE,
    FALLEN,
    FLY,
    FREE,
    KERNEL_SOURCES,
    PASSING,
    PROP,
    RIDING,
    SHAKEN,
    TO_BAY,
    TURNING_BACK,
    WALK,
    Sim,
)
from lanelife.kernel.engine.poses import SIGNAL_AHEAD, STANDING, is_braking, write_pose
from lanelife.kernel.graph.lane_geometry import point_on
from lanelife.kernel.graph.records import CONNECTOR
from lanelife.kernel.world import World
from lanelife.kernel.world.preloading import help_with_tick, load_tick

__all__ = [
    "ASKEW",
    "CARRIAGE",
    "CONNECTOR",
    "DASHING",
    "DRIVE",
    "FALLEN",
    "FLY",
    "FREE",
    "ID_LINE",
    "KERNEL_SOURCES",
    "PASSING",
    "PROP",
    "RIDING",
    "SHAKEN",
    "SIGNAL_AHEAD",
    "STANDING",
    "TO_BAY",
    "TURNING_BACK",
    "WALK",
    "Sim",
    "body_span",
    "fetch_poses",
    "help_with_tick",
    "is_braking",
    "leg_at",
    "load_tick",
    "point_on",
    "segment_on",
    "shifted",
    "tables_of",
    "write_pose",
]


def tables_of(world: World) -> Sim:
    """The tables that the world's tick works on."""
    return world.core.sim
