"""Drives the touring bots. Like a real player a bot holds no claims: it looks, and traffic must see it."""

import numpy as np

from lanelife.kernel.agents import draws, state
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.legs import nose_on
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array
from lanelife.kernel.graph.lane_geometry import lane_point
from lanelife.kernel.graph.records import CLOSED, LIGHT, NONE, SHARES
from lanelife.kernel.jit import Compiler, Row
from lanelife.kernel.traffic.lights import light_phase
from lanelife.kernel.views import Show

jit = Compiler(__file__, *state.KERNEL_SOURCES)

LANES_AHEAD = 24
TOURING_SPEED, ACCEL, EASY_BRAKING, HARD_BRAKING = 10.0, 1.8, 2.5, 6.0
LENGTH, HALF_WIDTH, GAP = 4.4, 1.0, 2.0
LOOK_AHEAD, PROBE_STEP = 30.0, 0.75
BOTS_APART = 60.0
COMING = 2.0  # m/s; slower traffic is waiting for the bot
OFF_CIRCUIT = 1e-6
_PLAYER = int(Show.PLAYER)

# Distances are from the start of the first lane of the route.
TOURING_BOT = np.dtype(
    [
        ("observer", "i8"),
        ("hops", "i8"),
        ("s", "f8"),
        ("speed", "f8"),
        ("cleared", "f8"),  # as far as it has seen the way to be free
        ("busy_to", "f8"),  # where it is through the junction that it has cleared
        ("x", "f8"),
        ("z", "f8"),
        ("route", "i4", LANES_AHEAD),
        ("behind", "i4"),
        ("lost", "?"),  # it has run out of road
    ],
    align=True,
)


@jit.inner
def _extend_route(sim: Sim, bot: Row, on_circuit: Array) -> None:
    for place in range(1, LANES_AHEAD):
        if bot.route[place] != NONE or bot.route[place - 1] == NONE:
            continue
        lane, total = sim.lanes[bot.route[place - 1]], 0.0
        for row in range(lane.first_next, lane.first_next + lane.next_count):
            index = sim.following[row]
            weight = sim.lanes[index].weight * (1.0 if on_circuit[index] else OFF_CIRCUIT)
            if not sim.lanes[index].flags & CLOSED:
                total, bot.hops = total + weight, bot.hops + 1
                if draw(mixed(sim.clock.seed, bot.observer), draws.TURN, bot.hops) * total < weight:
                    bot.route[place] = index


@jit.inner
def _point(sim: Sim, bot: Row, s: float) -> tuple[float, float, float, float, float]:
    if s < 0 and bot.behind != NONE:
        return lane_point(sim.lanes[bot.behind], sim.points, s + sim.lanes[bot.behind].length)
    place = 0
    while s > sim.lanes[bot.route[place]].length and place + 1 < LANES_AHEAD and bot.route[place + 1] != NONE:
        s, place = s - sim.lanes[bot.route[place]].length, place + 1
    return lane_point(sim.lanes[bot.route[place]], sim.points, s)


@jit.inner
def _free_distance(sim: Sim, bot: Row, others: Array) -> float:
    """How far a bot's bonnet can go along its route before it touches somebody."""
    free, (x, _, z, _, _) = LOOK_AHEAD, _point(sim, bot, bot.s)
    for other in others:
        kind = sim.types[other.type]
        reach = LOOK_AHEAD + kind.length
        if (
            abs(other.x - x) > reach
            or abs(other.z - z) > reach
            or (other.show & _PLAYER and other.owner == bot.observer)
        ):
            continue
        dx, dz, ahead = np.sin(other.heading), np.cos(other.heading), PROBE_STEP
        while ahead < free:
            px, py, pz, _, _ = _point(sim, bot, bot.s + LENGTH / 2 + ahead)
            along, across = (
                (px - other.x) * dx + (pz - other.z) * dz,
                (pz - other.z) * dx - (px - other.x) * dz,
            )
            if (
                abs(py - other.y) < 3
                and abs(along) < kind.length / 2 + HALF_WIDTH
                and abs(across) < kind.width / 2 + HALF_WIDTH
            ):
                free = ahead
            ahead += PROBE_STEP
    return free


@jit.inner
def _is_claimed(sim: Sim, conflict: Row, least_speed: float) -> bool:
    start, end = conflict.other_start, conflict.other_end
    index = NONE if conflict.kind == SHARES else sim.lane_heads[conflict.other].last
    while index != NONE:
        leg = sim.legs[index]
        agent, index = sim.agents[leg.agent], leg.ahead
        holds = agent.authority - leg.origin > start and nose_on(sim, leg) - agent.length < end
        if holds and agent.speed >= least_speed:
            return True
    return False


@jit.inner
def _clear_next_run(sim: Sim, bot: Row) -> float:
    """How far a bot may drive: to the end of the next stretch if the way there is free, else no further."""
    origin = 0.0
    for place in range(LANES_AHEAD):
        if bot.route[place] == NONE:
            return origin + LOOK_AHEAD
        lane, start = sim.lanes[bot.route[place]], bot.cleared - origin
        end, rest = lane.length, -1.0
        for row in range(lane.first_stretch + lane.stretch_count - 1, lane.first_stretch - 1, -1):
            if sim.stretches[row].end > start + 0.01:
                end, rest = sim.stretches[row].start, sim.stretches[row].end
        if start < 0 and not _merges_freely(sim, bot, bot.route[place], bot.s - origin, end + LENGTH + GAP):
            return bot.cleared
        for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
            conflict = sim.conflicts[row]
            if conflict.end >= start and conflict.start <= end + 1 and _is_claimed(sim, conflict, 0.0):
                return bot.cleared
        if rest >= 0:
            bot.busy_to = origin + end + LENGTH
            return origin + rest
        origin += lane.length
    return origin


@jit.inner
def _merges_freely(sim: Sim, bot: Row, lane: int, own: float, room: float) -> bool:
    """Whether nobody is about to enter a lane beside or behind it, or stands where it needs room."""
    index = sim.lane_heads[lane].last
    while index != NONE:
        leg = sim.legs[index]
        agent, nose, index = sim.agents[leg.agent], nose_on(sim, leg), leg.ahead
        follows = sim.legs[agent.first_leg].lane in (bot.route[0], bot.behind) and nose < own
        if not follows and nose - agent.length < (room if agent.speed < 2 else own + LENGTH + GAP):
            return False
    return True


@jit.inner
def _waits_for_a_bot(bot: Row, bots: Array) -> bool:
    """Whether another bot is crossing nearby. Bots see each other late, as players do, so they take turns."""
    for other in bots:
        near = abs(other.x - bot.x) < BOTS_APART and abs(other.z - bot.z) < BOTS_APART
        if near and other.observer != bot.observer and other.s < other.busy_to and other.speed > 0:
            return True
    return False


@jit.inner
def _way_to_crossing(sim: Sim, lane: Row, nose: float, least: float) -> float:
    """How far it is to where traffic is about to cross a lane, if that is over `least` metres."""
    for row in range(lane.first_conflict, lane.first_conflict + lane.conflict_count):
        conflict = sim.conflicts[row]
        if conflict.start - nose > least and _is_claimed(sim, conflict, COMING):
            return conflict.start - nose
    return LOOK_AHEAD


@jit.inner
def _lawful_speed(sim: Sim, bot: Row, bots: Array, others: Array) -> float:
    nose, origin, squared = bot.s + LENGTH / 2, 0.0, TOURING_SPEED * TOURING_SPEED
    if bot.cleared - nose < bot.speed * bot.speed / (2 * EASY_BRAKING) + 4 and not _waits_for_a_bot(
        bot, bots
    ):
        bot.cleared = _clear_next_run(sim, bot)
    stops_in = bot.speed * bot.speed / (2 * HARD_BRAKING * 0.7) - 0.01
    room = _free_distance(sim, bot, others) - GAP
    for place in range(LANES_AHEAD):
        if bot.route[place] == NONE or origin > nose + LOOK_AHEAD:
            break
        lane, start = sim.lanes[bot.route[place]], origin
        for row in range(lane.first_stretch, lane.first_stretch + lane.stretch_count):
            stretch = sim.stretches[row]
            can_stop = origin + stretch.end - nose > stops_in
            if stretch.control == LIGHT and can_stop and light_phase(sim, stretch)[0] <= 0:
                bot.cleared = min(bot.cleared, origin + stretch.end)
                bot.busy_to = min(bot.busy_to, bot.cleared - LENGTH)
        for row in range(lane.first_limit, lane.first_limit + lane.limit_count):
            limit = sim.speed_limits[row]
            if origin + limit.end > bot.s:
                squared = min(squared, limit.speed * limit.speed + 2 * EASY_BRAKING * max(start - nose, 0.0))
            start = origin + limit.end
        # Traffic may claim its way after the bot has set off.
        room, origin = min(room, _way_to_crossing(sim, lane, nose - origin, stops_in)), origin + lane.length
    room = min(room, bot.cleared - nose - 0.5)
    return np.sqrt(min(squared, 2 * EASY_BRAKING * max(room, 0.0)))


@jit.entry
def tour(
    sim: Sim, bots: Array, on_circuit: Array, others: Array, embodied: bool, seconds: float, out: Array
) -> None:
    """Moves every bot on by some seconds, and writes its pose."""
    for index in range(len(bots)):
        bot, pose = bots[index], out[index]
        _extend_route(sim, bot, on_circuit)
        bot.s += bot.speed * seconds
        while bot.s > sim.lanes[bot.route[0]].length and bot.route[1] != NONE:
            length, bot.behind = sim.lanes[bot.route[0]].length, bot.route[0]
            bot.s, bot.cleared, bot.busy_to = bot.s - length, bot.cleared - length, bot.busy_to - length
            for place in range(LANES_AHEAD):
                bot.route[place] = bot.route[place + 1] if place + 1 < LANES_AHEAD else NONE
        bot.lost = bot.route[1] == NONE and bot.s + LENGTH + 1 > sim.lanes[bot.route[0]].length
        if embodied:
            wanted = _lawful_speed(sim, bot, bots, others)
            bot.speed = min(max(wanted, bot.speed - HARD_BRAKING * seconds), bot.speed + ACCEL * seconds)
        else:
            bot.speed = TOURING_SPEED
        x1, y1, z1, _, _ = _point(sim, bot, bot.s + LENGTH / 2)
        x0, y0, z0, _, _ = _point(sim, bot, bot.s - LENGTH / 2)
        pose.observer, pose.body_speed = bot.observer, bot.speed
        pose.x = pose.body_x = bot.x = (x0 + x1) / 2
        pose.y = pose.body_y = (y0 + y1) / 2
        pose.z = pose.body_z = bot.z = (z0 + z1) / 2
        pose.heading = pose.body_heading = np.arctan2(x1 - x0, z1 - z0)
