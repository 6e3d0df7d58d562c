"""Checks that an agent fits into a lane's queue: now, and when everyone has come to rest."""

from lanelife.kernel.agents.following import STANDING_GAP, idm_braking
from lanelife.kernel.agents.legs import MERGE_BRAKING, can_hold_back, fall_back, new_leg, nose_on
from lanelife.kernel.agents.places import project
from lanelife.kernel.agents.state import (
    CROSS_TRAFFIC,
    NO_ROOM,
    PASSING,
    ROUTE,
    SHARED_TRACK,
    UNHELD,
    Sim,
    jit,
)
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import NONE, SHARES
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.bids import note_full
from lanelife.kernel.traffic.motion import is_stalled, least_seconds
from lanelife.kernel.traffic.retries import retry_after

SLACK = 1.0  # more than a standing gap, so that a loop of merging cars can always move
SAME_PASSAGE = 20.0


@jit.inner
def can_clear(sim: Sim, leg: Row) -> bool:
    """Whether those ahead on this lane will let the agent get its tail out of everyone's way."""
    agent = sim.agents[leg.agent]
    wanted = agent.clear_at - leg.origin
    needed, gap = min(agent.clear_at, leg.release_at) - leg.origin + agent.length, STANDING_GAP * agent.gap
    index = leg.ahead
    while index != NONE:
        ahead = sim.legs[index]
        other, index = sim.agents[ahead.agent], ahead.ahead
        if ahead.agent == leg.agent:
            continue
        tail = other.odometer - other.length
        authority, sure_of = other.authority, max(other.clear_at, tail)
        # A light ahead may yet take its claim back, unless it is the light that we are to pass ourselves.
        if other.odometer <= other.line_at < authority and other.line_at - ahead.origin >= wanted:
            authority, sure_of = other.line_at, tail
        if is_stalled(sim, other):
            authority, sure_of = other.odometer, tail
        if ahead.kind != ROUTE and ahead.release_at - ahead.origin < needed + gap:
            # It is leaving this lane, and vouches for nobody ahead of it.
            if authority < ahead.release_at + other.length:
                return False
            continue
        needed = min(needed + gap, ahead.release_at - ahead.origin)
        if sure_of - ahead.origin >= needed - 0.01:
            return True
        needed, gap = needed + other.length, STANDING_GAP * other.gap
        if authority - ahead.origin < needed:
            return False
    return True


@jit.inner
def gap_and_braking(sim: Sim, behind: int, ahead: int) -> tuple[float, float]:
    """The gap between two legs of one lane, and the braking that it asks of the one behind."""
    if behind == NONE or ahead == NONE or sim.legs[behind].agent == sim.legs[ahead].agent:
        return 1e9, 0.0
    leader = sim.agents[sim.legs[ahead].agent]
    gap = nose_on(sim, sim.legs[ahead]) - leader.length - nose_on(sim, sim.legs[behind])
    return gap, idm_braking(sim.agents[sim.legs[behind].agent], gap, leader.speed)


@jit.inner
def _follows(sim: Sim, agent: Row, ahead: int, gap: float) -> bool:
    """Whether an agent follows a leg's agent already, on another lane and about as closely."""
    if agent.leader != sim.legs[ahead].agent:
        return False
    return gap > sim.agents[agent.leader].odometer + agent.leader_offset - agent.odometer - SLACK


@jit.inner
def _is_ahead_of(sim: Sim, index: int, other: Row) -> bool:
    """Whether a leg's agent is ahead of a tram where it is now, so that driving on can only help the tram.

    A tram that a light has stopped behind cars may be listed on the lanes beyond their line.
    """
    if other.kind != SHARED_TRACK:
        return False
    behind = sim.legs[sim.agents[sim.legs[index].agent].first_leg].behind
    while behind != NONE and sim.legs[behind].agent != other.agent:
        behind = sim.legs[behind].behind
    return behind != NONE


@jit.inner
def _suits_followers(sim: Sim, index: int, imposed: float) -> bool:
    """Whether those behind a new leg need brake no harder than `imposed`, and can still get clear."""
    behind = sim.legs[index].behind
    gap, braking = gap_and_braking(sim, behind, index)
    if behind != NONE:
        other = sim.agents[sim.legs[behind].agent]
        is_close = (braking > imposed or gap < other.gap + SLACK) and not _follows(sim, other, index, gap)
        if is_close and not _is_ahead_of(sim, index, sim.legs[behind]):
            return False
    while behind != NONE:
        follower = sim.legs[behind]
        other = sim.agents[follower.agent]
        if other.flags & PASSING:
            return False
        is_stuck = other.odometer - other.length < other.clear_at and not can_clear(sim, follower)
        if is_stuck and not _is_ahead_of(sim, index, follower):
            return False
        behind = follower.behind
    return True


@jit.inner
def let_by(sim: Sim, index: int, imposed: float) -> None:
    """Moves a new leg back in its lane's list, behind all whom it cannot go ahead of."""
    while not _suits_followers(sim, index, imposed):
        fall_back(sim, index)
        sim.run.cuts_in = True  # the one that it let by may be waiting for it


@jit.inner
def _is_held_short(sim: Sim, agent: Row, leg: Row, gap: float) -> bool:
    """Whether a new leader at a merge keeps an agent from where its run starts, which others count on."""
    if leg.ahead == NONE or sim.legs[leg.ahead].agent == agent.leader:
        return False
    is_counted_on = agent.first_waiter != NONE or sim.legs[agent.first_leg].behind != NONE
    start = sim.steps[0].origin + sim.steps[0].start
    return is_counted_on and agent.odometer + gap - STANDING_GAP * agent.gap < start


@jit.inner
def fit(sim: Sim, index: int, imposed: float, holds_back: bool) -> int:
    """Checks a newly listed leg, and returns the hold that keeps it from staying, if any.

    It may ask `imposed` braking of others. One that `holds_back` needs no gap to the one ahead.
    """
    leg = sim.legs[index]
    if not can_clear(sim, leg):
        return NO_ROOM
    agent = sim.agents[leg.agent]
    gap, braking = gap_and_braking(sim, index, leg.ahead)
    if braking > MERGE_BRAKING * agent.brake and not holds_back and not _follows(sim, agent, leg.ahead, gap):
        retry_after(sim, least_seconds(sim.agents[sim.legs[leg.ahead].agent], agent.gap / 2 - gap))
        return CROSS_TRAFFIC
    sim.run.cuts_in |= _is_held_short(sim, agent, leg, gap)
    if leg.behind == NONE:
        return UNHELD
    sim.run.cuts_in = True
    if _suits_followers(sim, index, imposed):
        return UNHELD
    other = sim.agents[sim.legs[leg.behind].agent]
    if other.speed > agent.speed:  # it will have to go by first
        retry_after(sim, least_seconds(other, nose_on(sim, leg) - nose_on(sim, sim.legs[leg.behind])))
    return CROSS_TRAFFIC


@jit.inner
def is_shared(conflict: Row, step: Row) -> bool:
    return conflict.kind == SHARES and conflict.start < step.end and conflict.end > step.start


@jit.inner
def list_on_road(sim: Sim, slot: int, step: Row, shared: Row) -> tuple[int, bool]:
    """Lists a tram on a road lane that its track lies in. Returns the leg, and whether it is new."""
    agent, track = sim.agents[slot], sim.lanes[step.lane]
    middle = (shared.other_start + shared.other_end) / 2
    x, _, z, _, _ = lane_point(sim.lanes[shared.other], sim.points, middle)
    origin = step.origin + project(sim, track, x, z, (shared.start + shared.end) / 2)[0] - middle
    index = agent.first_shadow
    while index != NONE and (
        sim.legs[index].lane != shared.other or abs(sim.legs[index].origin - origin) > SAME_PASSAGE
    ):
        index = sim.legs[index].later
    if index != NONE:
        sim.legs[index].release_at = max(sim.legs[index].release_at, step.origin + shared.end)
        return index, False
    index = new_leg(sim, slot, shared.other, origin, SHARED_TRACK)
    leg = sim.legs[index]
    leg.begin_at, leg.release_at = step.origin + max(shared.start, step.start), step.origin + shared.end
    leg.later, agent.first_shadow = agent.first_shadow, index
    return index, True


@jit.inner
def share_roads(sim: Sim, slot: int, step: Row, imposed: float, takes_turn: bool) -> int:
    """Lists a tram on the road lanes that one step of its run lies in, so that cars queue with it."""
    track = sim.lanes[step.lane]
    for row in range(track.first_conflict, track.first_conflict + track.conflict_count):
        if not is_shared(sim.conflicts[row], step):
            continue
        index, is_new = list_on_road(sim, slot, step, sim.conflicts[row])
        if is_new:
            holds_back = takes_turn and can_hold_back(sim.agents[slot], sim.legs[index])
            if holds_back:
                let_by(sim, index, imposed)
            hold = fit(sim, index, imposed, holds_back)
        else:
            hold = UNHELD if can_clear(sim, sim.legs[index]) else NO_ROOM
        if hold == NO_ROOM:
            note_full(sim, sim.legs[index].lane, 0)
        if hold != UNHELD:
            return hold
    return UNHELD


@jit.inner
def is_queued(sim: Sim, agent: Row) -> bool:
    """Whether the one ahead has yet to get past the end of this agent's authority."""
    leg = sim.legs[agent.last_leg]
    if leg.ahead == NONE:
        return False
    ahead = sim.legs[leg.ahead]
    waits = sim.agents[ahead.agent].authority - ahead.origin <= agent.authority - leg.origin + 0.01
    return waits and ahead.kind == ROUTE
