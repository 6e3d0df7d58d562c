"""How far a place is from an observer, and whether any can see it."""

import numpy as np

from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.population.ring_index import SIGHT, entries_at

CONE_SHARE = 0.6  # of a ring's `far`
MARGIN = 6.0  # for the moment between a census and what a player sees of it
BRAKING_ROOM = 45.0  # round a body, even while its ring is first filled
LEAD_SECONDS, LONGEST_LEAD = 6.0, 600.0
TIMING_SECONDS, LEAD_LASTS = 0.5, 2.0  # the least that a speed is measured over; and after the last report
EYE_LEVEL, SIGHT_PER_METRE = 4.0, 3.0  # each metre higher sees this much further
MOST_NEAR, MOST_CONE = 0.6, 0.9  # of `far`, however high it is, so that there is somewhere to spawn


@jit.inner
def time_observer(sim: Sim, observer: Row) -> None:
    """Sets the lead of an observer that has moved, from its speed. A jump has none."""
    seconds = (sim.clock.tick - observer.timed_tick) * sim.clock.dt
    x, z = observer.x - observer.timed_x, observer.z - observer.timed_z
    if observer.uncounted:
        observer.lead_x = observer.lead_z = 0.0
    elif seconds < TIMING_SECONDS:
        return
    else:
        scale = min(LEAD_SECONDS / seconds, LONGEST_LEAD / max(np.sqrt(x * x + z * z), 1e-9))
        observer.lead_x, observer.lead_z = x * scale, z * scale
    observer.timed_x, observer.timed_z, observer.timed_tick = observer.x, observer.z, sim.clock.tick


@jit.inner
def let_lead_lapse(sim: Sim, observer: Row) -> None:
    if (
        observer.lead_x or observer.lead_z
    ) and sim.clock.tick > observer.timed_tick + LEAD_LASTS * sim.clock.rate:
        observer.lead_x, observer.lead_z, sim.clock.observers_moved = 0.0, 0.0, True


@jit.inner
def ring_of(sim: Sim, observer: int, agent_class: int) -> Row:
    return sim.rings[observer * len(sim.classes) + agent_class]


@jit.inner
def squared_distance(observer: Row, x: float, z: float) -> float:
    return (x - observer.x) * (x - observer.x) + (z - observer.z) * (z - observer.z)


@jit.inner
def _squared_from_lead(observer: Row, x: float, z: float) -> float:
    along = x * observer.lead_x + z * observer.lead_z
    share = min(
        max(along, 0.0) / (observer.lead_x * observer.lead_x + observer.lead_z * observer.lead_z + 1e-9), 1.0
    )
    x, z = x - share * observer.lead_x, z - share * observer.lead_z
    return x * x + z * z


@jit.inner
def squared_range(observer: Row, x: float, z: float) -> float:
    """The square of a place's distance from an observer, or from the way that it is about to go."""
    return _squared_from_lead(observer, x - observer.x, z - observer.z)


@jit.inner
def _in_view(sim: Sim, ring: Row, observer: Row, eye: Row, x: float, y: float, z: float, size: float) -> bool:
    """Whether a place is in sight from an eye, which is an observer or its body."""
    x, z, further = x - eye.x, z - eye.z, SIGHT_PER_METRE * max(eye.y - y - EYE_LEVEL, 0.0)
    distance, reach = np.sqrt(x * x + z * z), min(sim.clock.cone_reach, CONE_SHARE * ring.far)
    if reach > 0:
        ahead = max(observer.lead_x * eye.dx + observer.lead_z * eye.dz, 0.0)
        reach = min(reach + further, MOST_CONE * ring.far) + ahead
    in_cone = distance < reach + size and x * eye.dx + z * eye.dz + size > sim.clock.cone_cos * distance
    near = max(min(ring.near + further / 2, MOST_NEAR * ring.far), ring.near) + size
    return in_cone or (ring.near > 0 and _squared_from_lead(observer, x, z) < near * near)


@jit.inner
def is_seen(sim: Sim, agent_class: int, x: float, y: float, z: float, length: float) -> bool:
    """Whether any observer sees a place, but for one who has only just joined.

    A player also sees ahead of their body.
    """
    (first, end), size = entries_at(sim, SIGHT, agent_class, x, z), length / 2 + MARGIN
    for entry in range(first, end):
        row = sim.ring_entries[entry]
        observer, ring = sim.observers[row], ring_of(sim, row, agent_class)
        if not observer.fresh and _in_view(sim, ring, observer, observer, x, y, z, size):
            return True
        if observer.body != NONE:
            body = sim.agents[observer.body]
            if squared_distance(body, x, z) < (body.length + size + BRAKING_ROOM) ** 2 or (
                not observer.fresh and _in_view(sim, ring, observer, body, x, y, z, size)
            ):
                return True
    return False
