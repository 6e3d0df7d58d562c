"""Finds where people wait for each stop, and gathers them there."""

import numpy as np

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import cut_back, nose_on
from lanelife.kernel.agents.people_records import WAITING
from lanelife.kernel.agents.places import stretch_around
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import NONE, RAIL
from lanelife.kernel.jit import Row
from lanelife.kernel.people.boarding import kerb_of, path_beside
from lanelife.kernel.people.errands import ticks_between
from lanelife.kernel.population.census import count_in_rings
from lanelife.kernel.population.ground import pick_type
from lanelife.kernel.population.placing import has_room, place
from lanelife.kernel.population.sight import is_seen
from lanelife.kernel.population.vacancies import is_ambient, make_room

HALF_LENGTH, ELBOW_ROOM, LAST_STEPS = 5.0, 0.3, 1.6  # metres
MOST_WAITING, MOST_PLACED = 5, 3
RIDERS = 0.5  # of those who pass
JUST_CAME = 60.0  # metres that one who has waited, or got off, walks before it would wait again
PATIENCE_SECONDS = (150.0, 300.0)
PLACING_CHANCE = 0.5  # at each visit


@jit.rare_entry
def find_paths(sim: Sim, walker: int) -> None:
    """Gives each platform the place on a path from which a type of walker can reach its vehicles, if any."""
    for platform in sim.platforms:
        lane, platform.path = sim.lanes[platform.link], NONE
        for attempt in range(2 if lane.way_class == RAIL else 1):
            for along in (0.0, HALF_LENGTH, -HALF_LENGTH):
                if platform.path == NONE:
                    x, platform.y, z, dx, dz = lane_point(lane, sim.points, platform.s + along)
                    platform.path, platform.path_s, platform.x, platform.z = path_beside(
                        sim, walker, x, platform.y, z, dx, dz, kerb_of(lane, attempt)
                    )


@jit.inner
def _wait_at(sim: Sim, agent: Row, index: int, s: float) -> bool:
    """Has a walker stop with its nose at a place on one of its legs, and wait there."""
    leg = sim.legs[index]
    stretch = stretch_around(sim, sim.lanes[leg.lane], min(s, nose_on(sim, leg)) - agent.length, s)
    if stretch == NONE or agent.authority < leg.origin + s:
        return False
    cut_back(sim, agent, index, leg.origin + s, leg.origin + sim.stretches[stretch].start)
    agent.errand, agent.standoff, agent.wake_tick = WAITING, 0.0, 0
    agent.dwell_ticks = ticks_between(agent, sim.clock.tick, PATIENCE_SECONDS, sim.clock.rate)
    return True


@jit.inner
def _count_waiting(sim: Sim, lane: int, s: float, reach: float) -> int:
    count, index = 0, NONE if lane == NONE else sim.lane_heads[lane].last
    while index != NONE:
        leg, index = sim.legs[index], sim.legs[index].ahead
        agent = sim.agents[leg.agent]
        count += agent.errand == WAITING and abs(agent.authority - leg.origin - s) < reach
    return count


@jit.inner
def _stop_passer(sim: Sim, lane: int, s: float) -> None:
    index = NONE if lane == NONE else sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        agent, halt = sim.agents[leg.agent], nose_on(sim, leg) + LAST_STEPS
        if (
            abs(halt - s) < HALF_LENGTH
            and agent.speed > 0
            and not (agent.errand or agent.reaction)
            and agent.odometer > agent.served_at + JUST_CAME
            and draw(agent.seed, draws.PAUSE, -1) < RIDERS
            and is_ambient(agent)
            and not _count_waiting(sim, lane, halt, 2 * ELBOW_ROOM)
            and _wait_at(sim, agent, index, halt)
        ):
            return
        index = leg.ahead


@jit.inner
def gather(sim: Sim, platform: Row, seed: np.uint64) -> None:
    """Has some who pass a platform wait there. While nobody sees it, it is given a few."""
    lane, walkers = sim.lanes[platform.path], sim.people.walkers
    back = lane.length - platform.path_s
    waiting = _count_waiting(sim, platform.path, platform.path_s, 2 * HALF_LENGTH)
    waiting += _count_waiting(sim, lane.twin, back, 2 * HALF_LENGTH)
    if waiting < MOST_WAITING:
        _stop_passer(sim, platform.path, platform.path_s)
        _stop_passer(sim, lane.twin, back)
    wanted = 1 + int(draw(mixed(sim.clock.seed, lane.link_key), draws.SPOT, 0) * MOST_PLACED)
    if waiting >= wanted or draw(seed, draws.SPOT, -1) > PLACING_CHANCE:
        return
    s = platform.path_s + HALF_LENGTH * (2 * draw(seed, draws.SPOT, -2) - 1)
    kind = pick_type(sim, walkers, platform.path, draw(seed, draws.KIND, 0))
    if (
        kind == NONE
        or is_seen(sim, walkers, platform.x, platform.y, platform.z, 2 * HALF_LENGTH)
        or not has_room(sim, kind, platform.path, s, ELBOW_ROOM)
        or not make_room(sim, kind, platform.x, platform.z, seed)
    ):
        return
    slot = place(sim, kind, platform.path, s, 0.0, ELBOW_ROOM)
    if slot != NONE:
        count_in_rings(sim, slot, 1)
        _wait_at(sim, sim.agents[slot], sim.agents[slot].first_leg, s)
