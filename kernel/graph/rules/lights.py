"""Times the traffic lights: at junctions, at lone crossings, for trams and for walkers."""

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, group_any, group_argmin, group_max
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.projections import project_points
from lanelife.kernel.graph.grouping import matches
from lanelife.kernel.graph.vectors import dot

SAME_AXIS_COS = 0.695  # 46 degrees
CHANGEOVER = r.AMBER_SECONDS + r.ALL_RED_SECONDS
HEAD_START = 4.0  # seconds
TRAM_SIGNAL_REACH, TRAM_SIGNAL_COS, TRAM_APPROACH = 14.0, 0.9, 1.0
GROUP_SHIFT = np.uint64(32)
LONGEST_LANE = 2.0**20
AT_THE_LINE = 0.01
TIE_BREAKS, TIE_BREAK = np.uint64(1024), 1 / 4096  # together under any difference in traffic


@frozen
class SignalRules:
    """How a network's lights are timed, in seconds."""

    cycle: float
    shortest_green: float
    changeover: float  # amber, and then red for all
    walk: float  # a light that is only for walkers is not green for this long
    adapts: bool  # to its neighbours, and to routed demand


MOLENS_SIGNALS = SignalRules(58.0, 18.0, CHANGEOVER, 28.0, adapts=False)  # so greens last 18 to 30 s
OUR_SIGNALS = SignalRules(50.0, 10.0, r.AMBER_SECONDS + 1.0, 12.0, adapts=True)


@frozen(eq=False)
class JunctionLights:
    """The lights at junctions, by column."""

    stretch: Array
    controller: Array
    group: Array
    traffic: Array  # how much a lane of that road may be expected to carry, in no unit
    keys: Array  # for each group


def _stretch_before(stretches: Array, lane: Array, s: Array) -> tuple[Array, Array]:
    """The last stretch that ends before each place, and whether that is on the same lane."""
    before = np.searchsorted(stretches["lane"] * LONGEST_LANE + stretches["end"], lane * LONGEST_LANE + s) - 1
    return before, (before >= 0) & (stretches["lane"][before] == lane) if len(stretches) else before >= 0


def time_lone_lights(stretches: Array, lane: Array, s: Array, key: Array, rules: SignalRules) -> None:
    before, found = _stretch_before(stretches, lane, s)
    offset = key[found] % np.uint64(rules.cycle)
    _set_lights(stretches, before[found], rules.cycle, offset, rules.cycle - rules.walk)
    stretches["group"][before[found]] = key[found] >> GROUP_SHIFT


def share_cycle(
    cycle: Array | float, traffic: Array, phase: Array, rules: SignalRules
) -> tuple[Array, Array]:
    """When each light's green begins and how long it lasts, from rows of the traffic in its two phases.

    With no traffic across it, a light stops its own only for walkers.
    """
    both = cycle - 2 * rules.changeover
    share = traffic[:, 0] / traffic.sum(axis=1)
    first = rules.shortest_green + np.rint((both - 2 * rules.shortest_green) * share)
    crossed = traffic.all(axis=1)
    green = np.where(crossed, np.where(phase, both - first, first), cycle - rules.walk)
    return np.where(phase, cycle - rules.changeover - green, 0.0), green


def time_lights(
    lanes: Array, lines: Lines, stretches: Array, lights: JunctionLights, rules: SignalRules
) -> None:
    """Gives junctions' lights two phases, one per axis, which share the cycle by the traffic to be expected.

    A group's lights start their cycle together. A lane that only turns across has a head start on the
    traffic that it crosses.
    """
    controller, group, count = lights.controller, lights.group, len(lights.keys)
    lane = stretches["lane"][lights.stretch]
    heading = lines.heading(lines.last[lane] - 1)
    importance = lights.traffic + (lanes["key"][lane] % TIE_BREAKS) * TIE_BREAK
    own_axis, group_axis = (heading[_leaders(owner, importance, count)] for owner in (controller, group))
    on_own_axis = np.abs(dot(heading, own_axis)) > SAME_AXIS_COS
    phase = on_own_axis != (np.abs(dot(own_axis, group_axis)) > SAME_AXIS_COS)
    traffic = group_max(2 * controller + phase, lights.traffic, 2 * count).reshape(-1, 2)[controller]
    begins, green = share_cycle(rules.cycle, traffic, phase, rules)

    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    goes_on = group_any(lanes["before"][connector], lanes["turn"][connector] != r.FAR_TURN, len(lanes))
    turning = ~goes_on[lane] & (lanes["outer"][lane] != r.NONE)
    a, b = matches(controller, controller[turning])
    faces_turn = group_any(a, dot(heading[a], heading[turning][b]) < -SAME_AXIS_COS, len(lane))
    late = HEAD_START * (faces_turn & ~turning & (green >= rules.shortest_green + HEAD_START))
    offset = (lights.keys[group] % np.uint64(rules.cycle) - begins - late) % rules.cycle
    _set_lights(stretches, lights.stretch, rules.cycle, offset, green - late)
    stretches["group"][lights.stretch] = lights.keys[group] >> GROUP_SHIFT
    stretches["phase"][lights.stretch] = 1 + phase


def _leaders(owner: Array, importance: Array, count: int) -> Array:
    """For each row, the most important row of the same owner."""
    best, leader = group_argmin(owner, -importance), np.zeros(count, np.int64)
    leader[owner[best]] = best
    return leader[owner]


def _set_lights(
    stretches: Array, stretch: Array, cycle: Array | float, offset: Array, green: Array | float
) -> None:
    for name, value in (("control", r.LIGHT), ("cycle", cycle), ("offset", offset), ("green", green)):
        stretches[name][stretch] = value


def light_trams(lanes: Array, lines: Lines, stretches: Array) -> None:
    """Gives each tram track the light of the road lane that stops beside it, facing the same way."""
    lit = np.flatnonzero(stretches["control"] == r.LIGHT)
    tracks = np.flatnonzero((lanes["flags"] & r.LIGHT_RAIL)[stretches["lane"]])
    lane, end = stretches["lane"], stretches["end"]
    if not len(tracks):
        return
    approach = lines.cut(lane[lit], np.maximum(end[lit] - TRAM_APPROACH, 0), end[lit])
    near = project_points(approach, lines.at(lane[tracks], end[tracks]), TRAM_SIGNAL_REACH)
    track = tracks[near.point]
    heading = lines.heading(lines.segment_at(lane[track], end[track]))
    alike = np.flatnonzero(dot(heading, near.heading) > TRAM_SIGNAL_COS)
    best = alike[group_argmin(track[alike], near.distance[alike])]
    light = stretches[lit[near.line[best]]]
    _set_lights(stretches, track[best], light["cycle"], light["offset"], light["green"])
    stretches["group"][track[best]] = light["group"]


def signal_crossings(lanes: Array, stretches: Array, conflicts: Array) -> None:
    """Tells each of the paths' conflicts which light holds back the traffic that comes straight at it."""
    straight = (lanes["flags"] & r.CONNECTOR != 0) & (lanes["turn"] == r.STRAIGHT)
    approach = np.where(straight, lanes["before"], np.arange(len(lanes)))
    is_lit = group_any(stretches["lane"], stretches["control"] == r.LIGHT, len(lanes))[approach]
    crossing = np.flatnonzero(is_lit[conflicts["other"]] & (conflicts["kind"] == r.CROSSES))
    other = conflicts["other"][crossing]
    lane = approach[other]
    s = np.where(straight[other], lanes["length"][lane], conflicts["other_start"][crossing])
    before, found = _stretch_before(stretches, lane, s + AT_THE_LINE)
    held = found & (stretches["control"][before] == r.LIGHT)
    conflicts["signal"][crossing[held]] = before[held]
