"""Legs: the ordered list, for each lane, of the agents that are on it or have claimed it.

With these, finding a leader needs no search.
"""

from lanelife.kernel.agents.following import can_stop_by, idm_braking
from lanelife.kernel.agents.state import FAR, MERGING, NEAR_FIXTURE, OLD_LANE, ROUTE, WALK, Sim, jit
from lanelife.kernel.agents.unsettled import unsettle
from lanelife.kernel.agents.waits import drop_waits
from lanelife.kernel.graph.lane_geometry import likely_segment, segment_from
from lanelife.kernel.graph.records import CONNECTOR, NONE
from lanelife.kernel.jit import Row

FIRM_BRAKING = 4.0
MERGE_BRAKING = 1.25  # times its comfortable braking: what an agent takes on to join a queue
# Two streams zip together gradually, so a queue rolls through a merge and does not start from rest there.
MERGE_SLOPE, MERGE_REVIEW = 0.25, 0.4  # metres of leeway for each one to go; seconds between looks
ROOMY = 0.5  # with no more crowding than this, leeway would change nothing
MERGE_REACH, MERGE_EASE = 20.0, 0.7  # this near, one that must drop back brakes at once, at this share


@jit.inner
def leg_at(sim: Sim, agent: Row, odometer: float) -> int:
    """The leg of an agent's route that an odometer reading falls on."""
    index = agent.first_leg
    while sim.legs[index].later != NONE and odometer >= sim.legs[sim.legs[index].later].origin:
        index = sim.legs[index].later
    return index


@jit.inner
def guessed_segment(sim: Sim, leg: Row, odometer: float) -> int:
    """A segment of a leg's lane that is probably near an odometer reading."""
    lane, last_found = sim.lanes[leg.lane], leg.point
    is_its_own = lane.first_point <= last_found < lane.first_point + lane.point_count - 1
    return last_found if is_its_own else likely_segment(lane, odometer - leg.origin)


@jit.inner
def segment_on(sim: Sim, leg: Row, odometer: float) -> int:
    """The point that starts the segment of a leg's lane at an odometer reading."""
    guess = guessed_segment(sim, leg, odometer)
    leg.point = found = segment_from(sim.lanes[leg.lane], sim.points, odometer - leg.origin, guess)
    return found


@jit.inner
def nose_on(sim: Sim, leg: Row) -> float:
    """How far along the leg's lane its agent is. It is negative until the agent gets there."""
    return sim.agents[leg.agent].odometer - leg.origin


@jit.inner
def make_leg(sim: Sim, slot: int, lane: int, origin: float, kind: int) -> int:
    """Makes a leg that is in no lane's list. The caller links it into the agent's chain."""
    clock = sim.clock
    index = clock.free_leg
    if index == NONE:
        index = clock.legs_made
        clock.legs_made += 1
    else:
        clock.free_leg = sim.legs[index].later
    clock.legs_used += 1
    leg = sim.legs[index]
    leg.agent, leg.lane, leg.origin, leg.kind = slot, lane, origin, kind
    leg.release_at, leg.begin_at, leg.later, leg.came_from = FAR, -FAR, NONE, NONE
    leg.ahead, leg.behind, leg.listed, leg.point = NONE, NONE, False, NONE
    return index


@jit.inner
def new_leg(sim: Sim, slot: int, lane: int, origin: float, kind: int) -> int:
    """Makes a leg and puts it in its lane's list."""
    index = make_leg(sim, slot, lane, origin, kind)
    enlist(sim, index)
    return index


@jit.inner
def add_route_leg(sim: Sim, slot: int, lane: int, origin: float) -> Row:
    """Extends an agent's route by one lane. The new leg is listed if the last is."""
    agent, onto = sim.agents[slot], sim.lanes[lane]
    last = sim.legs[agent.last_leg]
    # Until the tail is through a fork, it is still in the way of those who take another branch.
    last.release_at = origin + (onto.length if onto.flags & CONNECTOR else 0.0)
    last.later = agent.last_leg = make_leg(sim, slot, lane, origin, ROUTE)
    if last.listed:
        enlist(sim, agent.last_leg)
    sim.legs[agent.last_leg].begin_at = (
        last.origin if sim.lanes[last.lane].flags & CONNECTOR else last.begin_at
    )
    return sim.legs[agent.last_leg]


@jit.inner
def enlist(sim: Sim, index: int) -> None:
    """Puts a leg in its lane's list, in order of place."""
    leg = sim.legs[index]
    head, nose = sim.lane_heads[leg.lane], nose_on(sim, leg)
    if head.fixture_count:
        sim.agents[leg.agent].reaction |= NEAR_FIXTURE
    behind, ahead = NONE, head.last
    while ahead != NONE and nose_on(sim, sim.legs[ahead]) < nose:
        behind, ahead = ahead, sim.legs[ahead].ahead
    _link(sim, index, behind, ahead)


@jit.inner
def _link(sim: Sim, index: int, behind: int, ahead: int) -> None:
    leg = sim.legs[index]
    leg.ahead, leg.behind, leg.listed = ahead, behind, True
    if ahead != NONE:
        sim.legs[ahead].behind = index
    if behind == NONE:
        sim.lane_heads[leg.lane].last = index
    else:
        sim.legs[behind].ahead = index


@jit.inner
def fall_back(sim: Sim, index: int) -> None:
    """Lets the one behind a new leg go first."""
    leg = sim.legs[index]
    passing = sim.legs[leg.behind]
    passing.ahead = leg.ahead
    if leg.ahead != NONE:
        sim.legs[leg.ahead].behind = leg.behind
    _link(sim, index, passing.behind, leg.behind)


@jit.inner
def delist(sim: Sim, leg: Row) -> None:
    """Takes a leg out of its lane's list, and finds its follower another leader."""
    if not leg.listed:
        return
    if leg.ahead != NONE:
        sim.legs[leg.ahead].behind = leg.behind
    if leg.behind == NONE:
        sim.lane_heads[leg.lane].last = leg.ahead
    else:
        sim.legs[leg.behind].ahead = leg.ahead
        follower = sim.legs[leg.behind].agent
        if sim.agents[follower].leader == leg.agent:
            find_leader(sim, follower)
    leg.ahead, leg.behind, leg.listed = NONE, NONE, False


@jit.inner
def drop_leg(sim: Sim, index: int) -> int:
    """Frees a leg that is out of its agent's chain already, and returns the one that came after it."""
    leg = sim.legs[index]
    later = leg.later
    delist(sim, leg)
    leg.agent, leg.later, sim.clock.free_leg = NONE, sim.clock.free_leg, index
    sim.clock.legs_used -= 1
    return later


@jit.inner
def drop_shadows(sim: Sim, agent: Row, tail: float, authority: float) -> None:
    """Drops the legs on lanes beside the route that the tail has left, or that begin beyond an authority."""
    index, agent.first_shadow = agent.first_shadow, NONE
    kept = NONE
    while index != NONE:
        leg = sim.legs[index]
        if tail >= leg.release_at or (leg.kind != OLD_LANE and leg.begin_at >= authority):
            index = drop_leg(sim, index)
            continue
        if kept == NONE:
            agent.first_shadow = index
        else:
            sim.legs[kept].later = index
        kept, index = index, leg.later
        leg.later = NONE


@jit.inner
def drop_all_legs(sim: Sim, agent: Row) -> None:
    index, agent.first_leg, agent.last_leg, agent.leader = agent.first_leg, NONE, NONE, NONE
    while index != NONE:
        index = drop_leg(sim, index)
    drop_shadows(sim, agent, FAR, FAR)
    agent.merge_at, agent.flags = FAR, agent.flags & ~MERGING
    drop_waits(sim, agent, -FAR)
    agent.wait_at = FAR


@jit.inner
def cut_back(sim: Sim, agent: Row, last: int, authority: float, clear_at: float) -> None:
    """Gives up every claim beyond a place on one of the agent's legs."""
    leg = sim.legs[last]
    index, leg.later, leg.release_at = leg.later, NONE, FAR
    agent.last_leg, agent.authority, agent.clear_at = last, authority, clear_at
    drop_waits(sim, agent, authority - 0.01)
    while index != NONE:
        index = drop_leg(sim, index)
    if agent.first_shadow != NONE:
        drop_shadows(sim, agent, -FAR, authority)


@jit.inner
def can_hold_back(agent: Row, leg: Row) -> bool:
    """Whether an agent can still wait short of where it merges onto a leg's lane."""
    return leg.kind != OLD_LANE and (agent.merge_at <= leg.begin_at or can_stop_by(agent, leg.begin_at))


@jit.inner
def _is_alongside(agent: Row, leg: Row, tail: float, speed: float) -> bool:
    """Whether one that has yet to merge onto a leg's lane is nearer than an agent would follow it."""
    if tail >= leg.begin_at + agent.gap or leg.kind == OLD_LANE:
        return False
    return idm_braking(agent, tail - agent.odometer, speed) > ROOMY * agent.max_accel


@jit.inner
def _leeway(agent: Row, leg: Row) -> float:
    """How much nearer than usual an agent may be to one from another lane. It is none at the merge."""
    return MERGE_SLOPE * max(leg.begin_at - agent.odometer - agent.speed * MERGE_REVIEW, 0.0)


@jit.inner
def _holding_place(agent: Row, leg: Row) -> float:
    """Where an agent stops, unless the one that it merges behind has drawn ahead by then."""
    halts_at = agent.odometer + agent.speed * agent.speed / (2 * MERGE_EASE * agent.brake)
    return min(max(halts_at, leg.begin_at - MERGE_REACH), leg.begin_at, agent.merge_at)


@jit.inner
def find_leader(sim: Sim, slot: int) -> float:
    """Picks as an agent's leader whoever, on any of its lanes, could stop soonest.

    One that comes from another lane may be too near to follow, or not ahead yet: the agent then holds back.
    Returns how many metres later the next one could stop.
    """
    agent = sim.agents[slot]
    agent.leader, soonest, runner_up, merge_at, merging = NONE, FAR, FAR, FAR, False
    if agent.kind == WALK:
        return FAR
    unsettle(sim, slot)
    for first in (agent.first_leg, agent.first_shadow):
        index = first
        while index != NONE:
            leg = sim.legs[index]
            index = leg.later
            ahead = NONE if leg.kind == OLD_LANE and agent.odometer >= leg.begin_at else leg.ahead
            while ahead != NONE:
                theirs = sim.legs[ahead]
                other, ahead = sim.agents[theirs.agent], theirs.ahead
                offset = leg.origin - theirs.origin - other.length
                if theirs.agent == slot:
                    continue
                followed = theirs.agent == agent.leader and offset > agent.leader_offset - 0.01
                if not followed and _is_alongside(agent, leg, other.odometer + offset, other.speed):
                    offset, merging = offset + _leeway(agent, leg), True
                    braking = idm_braking(agent, other.odometer + offset - agent.odometer, other.speed)
                    if braking > MERGE_BRAKING * agent.brake and can_hold_back(agent, leg):
                        merge_at = min(merge_at, _holding_place(agent, leg))
                        break
                stops_at = other.odometer + offset + other.speed * other.speed * (0.5 / FIRM_BRAKING)
                if theirs.agent != agent.leader:
                    runner_up = min(runner_up, max(stops_at, soonest))
                if stops_at < soonest:
                    agent.leader, agent.leader_offset, soonest = theirs.agent, offset, stops_at
                if not other.flags & MERGING:  # else those ahead of it in the list may still be behind it
                    break
    if merging or agent.flags & MERGING:
        agent.merge_at, agent.wait_at = merge_at, min(merge_at, agent.give_way_at)
        agent.flags = agent.flags & ~MERGING | (MERGING if merging else 0)
        agent.review_tick = min(
            agent.review_tick, sim.clock.tick + max(int(MERGE_REVIEW * sim.clock.rate), 1)
        )
        agent.wake_tick = min(agent.wake_tick, agent.review_tick)
    return runner_up - soonest if runner_up < FAR else FAR


@jit.inner
def alert_follower(sim: Sim, leg: Row) -> None:
    """Makes the agent behind a new leg look for its leader again, and think."""
    if leg.behind != NONE:
        follower = sim.legs[leg.behind].agent
        find_leader(sim, follower)
        sim.agents[follower].wake_tick = 0


@jit.inner
def give_back(sim: Sim, index: int, stretch: Row, stop: float) -> None:
    """Stops an agent at a place on a stretch. Those behind it cannot use their claims beyond either."""
    while index != NONE:
        leg = sim.legs[index]
        agent = sim.agents[leg.agent]
        if leg.kind == ROUTE and agent.authority > leg.origin + stop + 0.01:
            cut_back(
                sim, agent, index, leg.origin + stop, leg.origin + min(stretch.start, stop - agent.length)
            )
            agent.dwell_ticks, agent.wake_tick, agent.line_at, agent.ask_at = 0, 0, FAR, -FAR
            find_leader(sim, leg.agent)
        index, stop = leg.behind, stretch.end
