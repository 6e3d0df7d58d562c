"""Gets walkers out of the way of a player's car, and hurries them at its horn."""

import numpy as np

from lanelife.kernel.agents.bands import bands_around
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.places import body_pose, route_point, shift_at
from lanelife.kernel.agents.state import ASKEW, FALLEN, WALK, Sim, jit
from lanelife.kernel.engine.queries import nearest
from lanelife.kernel.graph import records
from lanelife.kernel.graph.lane_geometry import HEADROOM
from lanelife.kernel.graph.records import NONE, PATH
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.obstacles import ALARMING_SPEED
from lanelife.kernel.traffic.reactions import hurry, leap_aside

# A walker notices a car this many seconds off, and no further than this: a fast one gives it no time.
NOTICE_SECONDS, NOTICE_METRES = 1.2, 13.0
DANGER, SAFETY = 0.5, 0.8  # from a car's side
ALONG_COS, STAYING_METRES = 0.5, 0.8
FURTHEST_LEAP = 3.0  # from the middle of its path
CLEAR_OF_TRAFFIC = 2.0  # from the middle of any lane or track
WAY_BACK = (0.0, 1.5, 3.0)  # places ahead at which it may still be off its path
HORN_AHEAD, HORN_AROUND = 30.0, 8.0


@jit.inner
def _from_path(body: Row, x: float, z: float) -> tuple[float, float]:
    """How far ahead of a body's middle a place is, and how far to the right of the arc that it drives."""
    along = (x - body.x) * body.dx + (z - body.z) * body.dz
    return along, (z - body.z) * body.dx - (x - body.x) * body.dz + body.slope * along * along / 2


@jit.inner
def dodge(sim: Sim, source: int, slot: int) -> None:
    """Has a walker whom a car is about to hit leap aside, or run on if it is crossing."""
    body, walker = sim.agents[source], sim.agents[slot]
    kind, speed = sim.types[body.type], abs(body.speed)
    if speed < ALARMING_SPEED or walker.reaction & FALLEN or sim.classes[body.agent_class].motion == WALK:
        return
    x, y, z, _, _, _, _ = body_pose(sim, slot)
    along, aside = _from_path(body, x, z)
    gap = along * np.sign(body.speed) - kind.length / 2
    is_coming = -kind.length < gap < min(speed * NOTICE_SECONDS, NOTICE_METRES) and abs(y - body.y) < HEADROOM
    if is_coming and walker.reaction & ASKEW:  # it stays aside until the car is by
        walker.pivot_at = walker.odometer + STAYING_METRES
    if is_coming and abs(aside) < kind.width / 2 + DANGER and not get_out_of_the_way(sim, source, slot):
        hurry(sim, walker, True)


@jit.inner
def get_out_of_the_way(sim: Sim, source: int, slot: int) -> bool:
    """Has a walker leap to the nearer side of a car's path that is clear of traffic.

    Returns whether any is.
    """
    body, walker = sim.agents[source], sim.agents[slot]
    x, _, z, dx, dz, _, _ = body_pose(sim, slot)
    _, aside = _from_path(body, x, z)
    cos, clear = dx * body.dx + dz * body.dz, sim.types[body.type].width / 2 + SAFETY
    if abs(cos) < ALONG_COS:
        return False
    if walker.slope != 0:  # it keeps to the side that it chose
        return True
    offset, nearer = shift_at(walker, walker.odometer - walker.length / 2), 1.0 if aside >= 0 else -1.0
    for side in (nearer, -nearer):
        metres = (side * clear - aside) / cos
        if abs(offset + metres) <= FURTHEST_LEAP and _is_clear_of_traffic(sim, walker, offset + metres):
            leap_aside(walker, metres)
            return True
    return False


@jit.inner
def _is_clear_of_traffic(sim: Sim, walker: Row, offset: float) -> bool:
    for ahead in WAY_BACK:
        x, _, z, dx, dz = route_point(sim, walker, walker.odometer - walker.length / 2 + ahead)
        x, z = x - dz * offset, z + dx * offset
        for way_class in (records.ROAD, records.RAIL):
            if nearest(sim, way_class, NONE, x, z, 0.0, 0.0, CLEAR_OF_TRAFFIC)[0] != NONE:
                return False
    return True


@jit.rare_entry
def sound_horn(sim: Sim, source: int) -> None:
    """Hurries the walkers who are ahead of a body, or close to it."""
    body = sim.agents[source]
    for band in range(bands_around(sim, PATH, body.x, body.z, HORN_AHEAD)):
        for row in range(sim.bands[band].first, sim.bands[band].end):
            piece = sim.pieces[row]
            index = sim.lane_heads[piece.lane].last
            while index != NONE:
                leg = sim.legs[index]
                index, nose = leg.ahead, nose_on(sim, leg)
                if sim.points[piece.point].s <= nose <= sim.points[piece.point + 1].s:
                    x, y, z, _, _, _, _ = body_pose(sim, leg.agent)
                    dx, dz = x - body.x, z - body.z
                    reach = HORN_AHEAD if dx * body.dx + dz * body.dz > 0 else HORN_AROUND
                    is_near = dx * dx + dz * dz < reach * reach and abs(y - body.y) < HEADROOM
                    if is_near and sim.agents[leg.agent].kind == WALK:
                        hurry(sim, sim.agents[leg.agent], False)
