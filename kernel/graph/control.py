"""Traffic lights and signs: which junctions have them, and when each lane has green."""

import numpy as np
from attrs import frozen

from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import (
    Array,
    dot,
    group_any,
    group_max,
    least,
    lifted,
    mix,
    norm,
    place_code,
)
from lanelife.kernel.graph.chains import components
from lanelife.kernel.graph.darts import Darts
from lanelife.kernel.graph.feet import feet
from lanelife.kernel.graph.junctions import Junctions
from lanelife.kernel.graph.lanes import kerb_lanes
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.nearby import boxes_around, touching
from lanelife.kernel.graph.profiles import MOTORWAY_RANK

REACH = 20.0  # beyond the junction's own radius
SEARCH = 40.0
SHARED_CONTROLLER = 20.0  # lights with less lane than this between them switch as one
IN_STEP = 70.0  # and with less than this they keep the same time, or one's green would meet the other's red
LONE_APART = 65.0  # a light nearer than this to a junction's is one of its own
TWO_CARS, THREE_CARS = 12.0, 18.0  # of standing room
SAME_AXIS_COS = 0.695  # 46 degrees
SHORTEST_GREEN, LONGEST_GREEN = 18, 30
WALK_GREEN, PROTECTED_GREEN = 8.0, 7.0
CHANGEOVER = r.AMBER_SECONDS + r.ALL_RED_SECONDS
LONE_REACH, TRAM_SIGNAL_REACH = 12.0, 14.0


@frozen(eq=False)
class Control:
    controller: Array  # for each junction, the set of lights that it belongs to, or NONE
    group: Array  # for each junction, the lights that it keeps time with
    sign: Array  # for each link's kerb lane
    between_lights: Array  # lanes that run from one light to another
    lone_lights: Array  # places of lights that are at no junction


def find_control(network: Network, darts: Darts, junctions: Junctions, lanes: Array) -> Control:
    """Also marks the lanes inside a set of lights, and the connectors that a sign makes give way."""
    kind = np.array(
        [{"light": r.LIGHT, "stop": r.STOP_SIGN, "yield": r.YIELD_SIGN}[s.kind] for s in network.signals]
    )
    at = lifted([signal.at for signal in network.signals])
    profile, arms = darts.profile, junctions.table["arms"]
    street = (profile["way_class"] == r.ROAD) & ((profile["rank"] < MOTORWAY_RANK) | profile["link"])
    near = feet(darts.lines, at, SEARCH, np.flatnonzero(street))
    dart, signal = near.line, near.point
    on_it = near.distance <= -group_max(signal, -near.distance, len(at), -np.inf)[signal] + 0.1
    ahead = junctions.of_node[darts.target[dart]]
    to_go = norm(darts.node_xyz[darts.target[dart]] - at[signal])
    reaches = on_it & (to_go <= junctions.trim[darts.twin[dart]] + REACH) & (arms[ahead] >= 3)
    nearest = -group_max(signal[reaches], -to_go[reaches], len(at), -np.inf)
    reaches &= to_go <= nearest[signal] + 0.1

    sign = np.zeros(len(lanes), np.uint8)
    signed = reaches & (kind[signal] != r.LIGHT) & (darts.lanes[dart] > 0) & ~junctions.inside[dart]
    signed &= ~profile["roundabout"][dart]
    sign[kerb_lanes(darts, junctions)[dart[signed]]] = kind[signal[signed]]
    lit = group_any(ahead, reaches & (kind[signal] == r.LIGHT), len(arms))
    if network.infer_lights:
        junction = junctions.of_node[darts.source]
        unsuited = group_any(junction, ~street | profile["roundabout"], len(arms)) | group_any(
            ahead, signed, len(arms)
        )
        lit |= (arms >= 4) & group_any(junction, profile["major"], len(arms)) & ~unsuited

    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    before, after = lanes["before"][connector], lanes["after"][connector]
    lanes["flags"][connector[sign[lanes["link"][before]] != r.NO_CONTROL]] |= r.YIELDS
    # At lights, only a turn across oncoming traffic gives way.
    has_green = lit[lanes["junction"][connector]] & (lanes["turn"][connector] != r.FAR_TURN)
    lanes["flags"][connector[has_green]] &= ~np.uint16(r.YIELDS)
    start, end = lanes["junction"][connector], lanes["junction"][after]
    close = lit[start] & lit[end] & (lanes["length"][after] < SHARED_CONTROLLER)
    lanes["flags"][after[close]] |= r.NO_STANDING
    controller = np.where(lit, components(start[close], end[close], len(arms)), r.NONE)
    # A light's timing passes along short lanes, through junctions that have none.
    in_step = lanes["length"][after] < np.where(lit[start] & lit[end], IN_STEP, IN_STEP / 2)
    group = components(start[in_step], end[in_step], len(arms))
    lone = at[(kind == r.LIGHT) & np.isinf(nearest)]
    hubs = np.stack([junctions.table[axis][lit] for axis in "xyz"], axis=1)
    beside_hub, _ = touching(boxes_around(lone, lone, LONE_APART), boxes_around(hubs, hubs, 0.0))
    return Control(controller, group, sign, after[lit[start] & lit[end]], np.delete(lone, beside_hub, axis=0))


def without_cramped(control: Control, lanes: Array, stretches: Array) -> Array:
    """Standing room for one car lets only one through at a time, or one in each cycle of a light."""
    lane, room = stretches["lane"], stretches["end"] - stretches["start"]
    most = group_max(lane, room, len(lanes))
    cramped = (room < TWO_CARS) & (most[lane] >= TWO_CARS) & (lanes["way_class"][lane] == r.ROAD)
    shut = group_any(control.between_lights, most[control.between_lights] < THREE_CARS, len(lanes))
    return stretches.compress(~cramped & ~shut[lane])


def lone_light_zones(control: Control, lanes: Array, lines: Lines) -> tuple[Array, Array, Array]:
    """For lights at a crossing: the lanes that they stand over, where along them, and a key for each."""
    road = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.CONNECTOR == 0))
    near = feet(lines, control.lone_lights, LONE_REACH, road)
    lane = near.line
    link, oncoming = lanes["link"], lanes["oncoming"]
    facing = group_max(
        link[road], np.where(oncoming[road] >= 0, link[oncoming[road]], r.NONE), len(lanes), r.NONE
    )
    nearest = least(near.point, near.distance)
    own = np.full(len(control.lone_lights), r.NONE)
    own[near.point[nearest]] = link[lane[nearest]]
    over = (link[lane] == own[near.point]) | (link[lane] == facing[own[near.point]])
    return lane[over], near.s[over], mix(place_code(control.lone_lights))[near.point[over]]


def _stretch_before(stretches: Array, lane: Array, s: Array) -> tuple[Array, Array]:
    """The last stretch that ends before each place, and whether that is on the same lane."""
    before = np.searchsorted(stretches["lane"] * 2.0**20 + stretches["end"], lane * 2.0**20 + s) - 1
    return before, (before >= 0) & (stretches["lane"][before] == lane) if len(stretches) else before >= 0


def time_lone_lights(stretches: Array, lane: Array, s: Array, key: Array) -> None:
    before, found = _stretch_before(stretches, lane, s)
    cycle = LONGEST_GREEN + WALK_GREEN + 2 * CHANGEOVER
    _set_lights(stretches, before[found], cycle, key[found] % np.uint64(cycle), LONGEST_GREEN)


def place_control(control: Control, junctions: Array, lanes: Array, lines: Lines, stretches: Array) -> None:
    lane = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["stretch_count"] > 0))
    last = lanes["first_stretch"][lane] + lanes["stretch_count"][lane] - 1
    sign = control.sign[lanes["link"][lane]]
    stretches["control"][last[sign != r.NO_CONTROL]] = sign[sign != r.NO_CONTROL]
    controller = control.controller[lanes["junction"][lane]]
    lit = controller != r.NONE
    keys = group_max(control.group, junctions["key"], len(junctions))
    time_lights(
        lanes, lines, stretches, last[lit], controller[lit], keys, control.group[lanes["junction"][lane[lit]]]
    )
    light_trams(lanes, lines, stretches)


def time_lights(
    lanes: Array,
    lines: Lines,
    stretches: Array,
    stretch: Array,
    controller: Array,
    keys: Array,
    group: Array | None = None,
) -> None:
    """Two phases, one per axis, timed by the group's key. A lane that only turns across starts first."""
    lane, count = stretches["lane"][stretch], len(keys)
    group = controller if group is None else group
    heading = lines.heading(lines.last[lane] - 1)
    importance = lanes["speed"][lane] + (lanes["key"][lane] % np.uint64(1024)) / 4096
    own_axis, group_axis = (heading[_leaders(owner, importance, count)] for owner in (controller, group))
    on_own_axis = np.abs(dot(heading, own_axis)) > SAME_AXIS_COS
    crossed = group_any(controller, ~on_own_axis, count)[controller]
    main = on_own_axis == (np.abs(dot(own_axis, group_axis)) > SAME_AXIS_COS)
    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    goes_on = group_any(lanes["before"][connector], lanes["turn"][connector] != r.FAR_TURN, len(lanes))
    oncoming = group_any(controller, dot(heading, own_axis) < -SAME_AXIS_COS, count)[controller]
    turning = main & on_own_axis & oncoming & ~goes_on[lane] & (lanes["outer"][lane] != r.NONE)

    choices = np.uint64(LONGEST_GREEN - SHORTEST_GREEN + 1)
    greens = [
        (SHORTEST_GREEN + mix(keys, np.full(count, phase)) % choices).astype(np.float64) for phase in (0, 1)
    ]
    first, second = np.maximum(*greens)[group], np.minimum(*greens)[group]
    cycle = first + second + 2 * CHANGEOVER
    protected = PROTECTED_GREEN * (group_any(controller, turning, count)[controller] & main & ~turning)
    begins = np.where(main, protected, first + CHANGEOVER)
    # With no traffic across it, a light stops its own only for walkers.
    green = np.where(crossed, np.where(main, first, second), first + second - WALK_GREEN) - protected
    _set_lights(
        stretches, stretch, cycle, (keys[group] % cycle.astype(np.uint64) + cycle - begins) % cycle, green
    )


def _leaders(owner: Array, importance: Array, count: int) -> Array:
    """For each row, the most important row of the same owner."""
    best, leader = least(owner, -importance), np.zeros(count, np.int64)
    leader[owner[best]] = best
    return leader[owner]


def _set_lights(
    stretches: Array, stretch: Array, cycle: Array | float, offset: Array, green: Array | float
) -> None:
    for name, value in (("control", r.LIGHT), ("cycle", cycle), ("offset", offset), ("green", green)):
        stretches[name][stretch] = value


def light_trams(lanes: Array, lines: Lines, stretches: Array) -> None:
    """A tram obeys the light of the road lane that stops beside it, facing the same way."""
    lit = np.flatnonzero(stretches["control"] == r.LIGHT)
    tracks = np.flatnonzero((lanes["flags"] & r.LIGHT_RAIL)[stretches["lane"]])
    lane, end = stretches["lane"], stretches["end"]
    if not len(tracks):
        return
    approach = lines.cut(lane[lit], np.maximum(end[lit] - 1, 0), end[lit])
    near = feet(approach, lines.at(lane[tracks], end[tracks]), TRAM_SIGNAL_REACH)
    track = tracks[near.point]
    heading = lines.heading(lines.segment_at(lane[track], end[track]))
    alike = np.flatnonzero(dot(heading, near.heading) > 0.9)
    best = alike[least(track[alike], near.distance[alike])]
    light = stretches[lit[near.line[best]]]
    _set_lights(stretches, track[best], light["cycle"], light["offset"], light["green"])


def signal_crossings(lanes: Array, stretches: Array, conflicts: Array) -> None:
    """Tells each of the paths' conflicts which light holds back the traffic that comes straight at it."""
    straight = (lanes["flags"] & r.CONNECTOR != 0) & (lanes["turn"] == r.STRAIGHT)
    approach = np.where(straight, lanes["before"], np.arange(len(lanes)))
    is_lit = group_any(stretches["lane"], stretches["control"] == r.LIGHT, len(lanes))[approach]
    crossing = np.flatnonzero(is_lit[conflicts["other"]] & (conflicts["kind"] == r.CROSSES))
    other = conflicts["other"][crossing]
    lane = approach[other]
    s = np.where(straight[other], lanes["length"][lane], conflicts["other_start"][crossing])
    before, found = _stretch_before(stretches, lane, s + 0.01)
    held = found & (stretches["control"][before] == r.LIGHT)
    conflicts["signal"][crossing[held]] = before[held]
