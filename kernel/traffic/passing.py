"""Gets cars past a standing obstacle: by asking to be let into the next lane, or by a detour.

A detour may go anywhere between the kerbs, and through a junction. A car starts on one only if it can
finish without waiting for anybody, so those whom it holds up can never hold it up.
"""

from lanelife.kernel.agents.legs import FIRM_BRAKING, cut_back
from lanelife.kernel.agents.notes import note_encounter
from lanelife.kernel.agents.places import project, route_point, stretch_around
from lanelife.kernel.agents.state import DASHING, FAR, PASSING, SIREN, UNHELD, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.jit import Row
from lanelife.kernel.traffic.claims import plan_past
from lanelife.kernel.traffic.detours import (
    disown_spans,
    end_of_passing,
    first_touch,
    return_distance,
    road_beside,
    sweep_body,
    sweep_detour,
)
from lanelife.kernel.traffic.grants import claim_run
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift, is_held_by_obstacle, way_round
from lanelife.kernel.traffic.loans import (
    OTHERS_TURN,
    add_span,
    borrow,
    is_clear,
    keep_spans,
    recall_spans,
    seconds_unused,
)
from lanelife.kernel.traffic.obstacles import BORROWED, block, is_obstructed, next_look, standing_obstacle
from lanelife.kernel.traffic.parking import is_steady
from lanelife.kernel.traffic.props import is_sparing
from lanelife.kernel.traffic.queues import SLACK, can_clear
from lanelife.kernel.traffic.recklessness import runs_lights

# Seconds of standing. A player at a junction may only be waiting their turn.
PASS_AFTER, PASS_AT_JUNCTION_AFTER, ASK_AFTER, CHANGE_PATIENCE = 3, 7, 8, 14
ASK_EVERY = 30  # it stops asking for a while, in case those who are in its way need those whom it holds
PASSING_SECONDS = 2.0  # of oncoming traffic's travel, besides its stopping distance
RIGHT_BEHIND, AT_JUNCTION = 8.0, 6.0
LONGEST_PLATOON = 6
# Metres beside the obstacle, and over the kerb.
LEAST_BERTH, USUAL_BERTH, WIDE_BERTH, OVERHANG = 0.25, 0.8, 2.2, 0.3
PLANNED_MARGIN, LAST_MARGIN = 0.15, -0.1
PLANNED_SPACING, DRIVEN_SPACING = 1.25, 2.5
SHARPEST_MOVE = 2.8
# Seconds for which its spans are kept: while it drives, while it waits for them, and when it has found no
# way.
DRIVEN_SECONDS, AWAITED_SECONDS, NO_WAY_SECONDS = 1.5, 4.0, 2.0
LOOK_AHEAD = 25.0  # metres of its way that it watches for a player


@jit.inner
def seconds_stood(sim: Sim, agent: Row) -> float:
    return (sim.clock.tick - agent.moved_tick) * sim.clock.dt


@jit.inner
def _place_in_platoon(sim: Sim, agent: Row) -> int:
    """How many passing cars an agent would follow, or 0 if it must wait for a turn of its own."""
    if agent.leader == NONE or not sim.agents[agent.leader].flags & PASSING:
        return 0
    return (sim.agents[agent.leader].lead + 1) % LONGEST_PLATOON


@jit.inner
def consider_passing(sim: Sim, slot: int) -> None:
    """Sends an agent round what blocks it, or what its run was refused for, if it can go now."""
    agent = sim.agents[slot]
    gap = agent.block_at - agent.odometer
    is_behind = is_held_by_obstacle(sim, agent) and gap < RIGHT_BEHIND + agent.speed * 2
    if agent.flags & PASSING:  # the obstacle has moved on a little
        if is_behind and agent.shift_to != 0:
            _try_passing(sim, slot, True, True)
    elif is_steady(agent) and agent.first_shadow == NONE and (is_behind or agent.speed == 0):
        hurries = _place_in_platoon(sim, agent) > 0 or bool(agent.flags & SIREN) or runs_lights(agent)
        if (hurries or seconds_stood(sim, agent) > PASS_AFTER) and not (
            is_behind and _awaits_next_lane(sim, slot)
        ):
            _try_passing(sim, slot, is_behind, hurries)


@jit.inner
def _awaits_next_lane(sim: Sim, slot: int) -> bool:
    """Whether an agent still hopes to change lane. After a while it asks to be let in."""
    agent = sim.agents[slot]
    leg, stood = sim.legs[agent.first_leg], seconds_stood(sim, agent)
    lane, s = sim.lanes[leg.lane], agent.odometer - leg.origin
    beside, room = lane.inner if lane.inner != NONE else lane.outer, SHORTEST_MOVE + agent.length + 1
    if beside == NONE or stood > CHANGE_PATIENCE or stretch_around(sim, lane, s, s + room) == NONE:
        return False
    x, _, z, _, _ = route_point(sim, agent, agent.odometer)
    there, _ = project(sim, sim.lanes[beside], x, z, sim.lanes[beside].length * s / lane.length)
    if is_obstructed(sim, beside, there, there + room):
        return False
    if stood > ASK_AFTER:
        sim.run.spans = 0
        add_span(sim, beside, there - agent.length - agent.gap - 1.5 * SLACK, there)
        borrow(sim, slot, False)
    return True


@jit.inner
def _try_passing(sim: Sim, slot: int, is_behind: bool, hurries: bool) -> None:
    agent = sim.agents[slot]
    flags, pivot_at = agent.flags, agent.pivot_at
    waits = agent.speed == 0 and not hurries
    if waits and recall_spans(sim, agent) and not (sim.run.spans and _is_free(sim, slot, False)):
        return
    shift = agent.shift_from, agent.shift_to, agent.shift_start, agent.shift_end
    if _plan_route(sim, agent, is_behind, hurries) and _has_room_beyond(sim, agent):
        has_way, follows = _find_way(sim, agent), bool(flags & PASSING) or _place_in_platoon(sim, agent) > 0
        agent.flags |= PASSING
        if has_way and _is_free(sim, slot, follows):
            if _claim_detour(sim, slot):
                agent.lead, agent.block_until = _place_in_platoon(sim, agent), 0
                agent.moved_tick = sim.clock.tick
                keep_spans(sim, slot, DRIVEN_SECONDS)
                borrow(sim, slot, True)
                return
            _ask_for_way(sim, slot, follows)
        elif waits:
            sim.run.spans *= has_way
            keep_spans(sim, slot, AWAITED_SECONDS if has_way else NO_WAY_SECONDS)
    agent.flags, agent.pivot_at = flags, pivot_at
    agent.shift_from, agent.shift_to, agent.shift_start, agent.shift_end = shift


@jit.inner
def _is_free(sim: Sim, slot: int, follows: bool) -> bool:
    """Whether an agent may have the spans now. If not, it may ask for them."""
    if (follows or least_seconds_unused(sim) > PASS_AFTER) and is_clear(sim, PASSING_SECONDS):
        return True
    _ask_for_way(sim, slot, follows)
    return False


@jit.inner
def _ask_for_way(sim: Sim, slot: int, follows: bool) -> None:
    agent = sim.agents[slot]
    is_due = seconds_stood(sim, agent) % ASK_EVERY > ASK_AFTER and not is_sparing(sim, agent)
    if is_due and (follows or least_seconds_unused(sim) >= OTHERS_TURN):
        borrow(sim, slot, False)


@jit.inner
def _plan_route(sim: Sim, agent: Row, is_behind: bool, hurries: bool) -> bool:
    """Finds where the detour ends, and plans a run if the agent's authority ends before that."""
    agent.pivot_at, sim.run.steps = agent.block_end + agent.length, 0
    if is_behind and end_of_passing(agent) <= agent.authority:
        return True
    if is_behind and agent.dwell_ticks:  # a bus gives up a stop that is taken
        agent.dwell_ticks, agent.served_at = 0, agent.authority
    at_junction = is_behind and abs(agent.block_end - agent.authority) < AT_JUNCTION
    if at_junction and not hurries and seconds_stood(sim, agent) <= PASS_AT_JUNCTION_AFTER:
        return False
    # The run may show more of the obstacle, and then has to be longer.
    for again in (False, True):
        if not plan_past(sim, agent, end_of_passing(agent) if is_behind or again else 0.0, at_junction):
            return False
        for index in range(sim.run.steps):
            step = sim.steps[index]
            start, end, left, right = standing_obstacle(sim, step.lane, step.start, step.end)
            if start < end:
                until = max(agent.block_until, sim.clock.tick + 1)
                block(sim, agent, step.origin + start, step.origin + end, left, right, 0.0, until)
        agent.pivot_at = agent.block_end + agent.length
        if not is_held_by_obstacle(sim, agent) or end_of_passing(agent) <= sim.run.authority:
            return is_held_by_obstacle(sim, agent)
    return False


@jit.inner
def _has_room_beyond(sim: Sim, agent: Row) -> bool:
    """Whether all who are ahead of an agent will be past the end of its detour, whatever happens."""
    end, index = end_of_passing(agent), agent.first_leg
    while index != NONE:
        leg = sim.legs[index]
        index, later = leg.later, leg.ahead
        while later != NONE:
            ahead = sim.legs[later]
            other, later = sim.agents[ahead.agent], ahead.ahead
            sure_of = other.odometer + other.speed * other.speed / (2 * FIRM_BRAKING)
            if other.flags & PASSING and other.speed > 1:
                sure_of = min(other.authority, other.wait_at)
            wanted = min(end + agent.gap + SLACK - leg.origin + ahead.origin, ahead.release_at)
            if sure_of - other.length < wanted:
                return False
    return True


@jit.inner
def _find_way(sim: Sim, agent: Row) -> bool:
    """Gives an agent the least shift that clears every obstacle within the kerbs, and sweeps that detour."""
    if agent.flags & PASSING:
        return _is_passable(sim, agent)
    half, room = sim.types[agent.type].width / 2, max(way_round(agent), SHARPEST_MOVE)
    nearer = 1.0 if agent.block_right < -agent.block_left else -1.0
    for side in (nearer, -nearer):
        edge = half + (agent.block_right if side > 0 else -agent.block_left)
        kerb = road_beside(sim, agent, agent.block_end - agent.length / 2, side) - half
        if edge + LEAST_BERTH > kerb + OVERHANG:
            continue
        for berth, most, out_by in (
            (USUAL_BERTH, kerb, room),
            (WIDE_BERTH, kerb + OVERHANG, max(room / 2, SHARPEST_MOVE)),
        ):
            begin_shift(agent, 0.0, side * max(min(edge + berth, most), edge + LEAST_BERTH, 0.05), out_by)
            agent.shift_start = agent.shift_end - min(out_by, return_distance(agent))
            if _is_passable(sim, agent):
                return True
    return False


@jit.inner
def _is_passable(sim: Sim, agent: Row) -> bool:
    if not sweep_detour(sim, agent, end_of_passing(agent), PLANNED_SPACING):
        return False
    return first_touch(sim, agent, PLANNED_MARGIN, True) == FAR


@jit.inner
def least_seconds_unused(sim: Sim) -> float:
    least = FAR
    for row in range(sim.run.spans):
        span = sim.spans[row]
        least = min(least, seconds_unused(sim, span.lane, span.start, span.end))
    return least


@jit.inner
def _claim_detour(sim: Sim, slot: int) -> bool:
    """Takes the planned run, if there is one, unless the agent would have to wait within its detour."""
    agent = sim.agents[slot]
    end, last, authority, clear_at = end_of_passing(agent), agent.last_leg, agent.authority, agent.clear_at
    moved_tick, waiting_tick, dwell_ticks = agent.moved_tick, agent.waiting_tick, agent.dwell_ticks
    sim.run.clear_at, agent.clear_at = (
        max(sim.run.clear_at, end - agent.length),
        max(clear_at, end - agent.length),
    )
    granted = claim_run(sim, slot, 0) == UNHELD if sim.run.steps else can_clear(sim, sim.legs[last])
    if granted and agent.wait_at > end and _has_room_beyond(sim, agent):
        return True
    cut_back(sim, agent, last, authority, clear_at)
    agent.moved_tick, agent.waiting_tick, agent.dwell_ticks = moved_tick, waiting_tick, dwell_ticks
    agent.wake_tick = 0 if granted else agent.wake_tick  # to find its leader again
    return False


@jit.inner
def steer_back(agent: Row) -> None:
    """Starts a passing car back into its lane, at its pivot."""
    if agent.shift_to != 0 and agent.odometer >= agent.pivot_at:
        begin_shift(agent, agent.shift_to, 0.0, return_distance(agent))
        agent.shift_start, agent.shift_end = agent.pivot_at, agent.pivot_at + return_distance(agent)
    elif agent.shift_to != 0:
        agent.wake_at = min(agent.wake_at, agent.pivot_at)


@jit.inner
def hold_the_way(sim: Sim, slot: int, end: float) -> None:
    """Renews the loan of an agent's way up to a reading, and brakes it for a player who is on that."""
    agent, sim.run.steps = sim.agents[slot], 0
    note_encounter(sim, slot, NONE)
    if not recall_spans(sim, agent):
        sweep_detour(sim, agent, end, PLANNED_SPACING if agent.orders & DASHING else DRIVEN_SPACING)
        if agent.orders & DASHING:
            disown_spans(sim)
        keep_spans(sim, slot, DRIVEN_SECONDS)
    borrow(sim, slot, True)
    is_near = False
    for row in range(sim.run.spans):
        span = sim.spans[row]
        is_near |= span.origin == FAR and is_obstructed(sim, span.lane, span.start, span.end)
    if is_near:
        sweep_body(sim, agent, min(end, agent.odometer + LOOK_AHEAD), DRIVEN_SPACING)
        touch = agent.odometer + first_touch(sim, agent, LAST_MARGIN, False)
        if touch < FAR:
            block(sim, agent, touch, touch, -FAR, FAR, BORROWED, next_look(sim) + 1)


@jit.inner
def go_on_passing(sim: Sim, slot: int) -> None:
    """Keeps the rest of a detour clear, until the agent is back in its lane."""
    agent = sim.agents[slot]
    steer_back(agent)
    if agent.shift_to == 0 and is_steady(agent):
        agent.flags &= ~PASSING
    else:
        hold_the_way(sim, slot, end_of_passing(agent))
