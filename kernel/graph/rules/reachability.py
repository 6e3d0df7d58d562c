"""Closes the lanes that nobody should enter: traps for vehicles, and paths that lie in the road."""

import numpy as np

from lanelife.kernel.arrays import Array, expand, group_any, group_max
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.boundary_context import BoundaryContext
from lanelife.kernel.graph.connectivity import components, spread, strong_components
from lanelife.kernel.graph.design_vehicles import DesignVehicles
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.grouping import matches, numbered
from lanelife.kernel.graph.lanes.driven import Driven
from lanelife.kernel.graph.records import lane_steps
from lanelife.kernel.graph.vectors import dot, norm

FAIR_SHARE = 0.25  # a circuit with no way out must be this much of its network to be worth entering
TIGHTEST_CHORD, TIGHTEST_RAIL_CHORD, HAIRPIN_POINTS = 0.8, 0.5, 5
HOOK_SPAN, HOOK_COS = 3.0, -0.6
LONGEST_ALONG_ROAD, LONGEST_CROSSING = 9.0, 30.0
DEAD_END_STEPS, INTO_DEAD_END = 6, 0.25  # lanes and connectors; the weight of a turn
SERVICE_SPEED, INTO_SERVICE_ROAD = 5.6, 0.4  # car parks and yards have few ways out, and soon jam
IN_ROAD, STUB_ROUNDS = 0.5, 3
BUS_LANE_SPAWNS = 0.1  # only buses start there, and they are few
SHORTEST_WALK, SHORTEST_WALK_OVER_ROADS = 10.0, 150.0  # on less, walkers would cross back and forth


def bar_by_size(driven: Driven, design_vehicles: DesignVehicles) -> None:
    """Closes hairpin bends and narrow lanes to the large vehicles and the trains that do not fit them."""
    lanes = driven.table
    length, width = design_vehicles.road
    large = (lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.LARGE != 0)
    # One that is too wide would be in the next lane's way all along the road, and nobody could stop on it.
    narrow = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["width"] <= width))
    beside = np.any([lanes[name][narrow] != r.NONE for name in ("inner", "outer", "oncoming")], axis=0)
    lanes["flags"][np.r_[_hairpins(driven, large, length), narrow[beside]]] &= ~np.uint16(r.LARGE)
    # Room for a sweep that nothing can come to make would only set the stop lines back.
    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    unreached = lanes["flags"][lanes["before"][connector]] & r.LARGE == 0
    lanes["flags"][connector[unreached]] &= ~np.uint16(r.LARGE)
    if design_vehicles.oversize:
        length, width = design_vehicles.oversize
        narrow = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["width"] <= width))
        lanes["barred"][np.r_[_hairpins(driven, large, length), narrow]] |= r.OVERSIZE
    # A map's edge leaves a hairpin where it cuts the third track off a switch.
    heavy = (lanes["way_class"] == r.RAIL) & (lanes["flags"] & (r.LIGHT_RAIL | r.CONNECTOR) == 0)
    length = design_vehicles.heavy_rail[0]
    lanes["flags"][_hairpins(driven, heavy, length, TIGHTEST_RAIL_CHORD)] |= r.CLOSED


def _hairpins(driven: Driven, chosen: Array, length: float, share: float = TIGHTEST_CHORD) -> Array:
    """The chosen lanes on which a long body would reach well beyond the two points that it rests on."""
    bent, split = np.flatnonzero(chosen & (driven.table["point_count"] >= HAIRPIN_POINTS)), len(driven.along)
    some = Lines.joined(
        driven.along.take(bent[bent < split]), driven.across.take(bent[bent >= split] - split)
    )
    behind, ahead = (
        np.maximum(some.s - length / 2, 0),
        np.minimum(some.s + length / 2, some.length[some.owner]),
    )
    chord = norm(some.at(some.owner, ahead) - some.at(some.owner, behind))
    return bent[group_any(some.owner, chord < share * (ahead - behind), len(some))]


def forbid_hooks(driven: Driven, following: Array) -> None:
    """Forbids two quick turns that together are tighter than a car can turn.

    Into a small roundabout and straight out is one such pair.
    """
    lanes = driven.table
    first = np.flatnonzero((lanes["flags"] & r.CONNECTOR != 0) & (lanes["way_class"] == r.ROAD))
    between = lanes["after"][first]
    first = first[(lanes["length"][between] < HOOK_SPAN) & (lanes["next_count"][between] > 1)]
    between = lanes["after"][first]
    row, place = expand(lanes["next_count"][between])
    first, second = first[row], following[lanes["first_next"][between][row] + place]
    reach = (HOOK_SPAN * 2 - lanes["length"][between][row]) / 2

    def heading(connector: Array, s: Array) -> Array:
        lines = driven.across.take(connector - len(driven.along))
        return lines.heading(lines.segment_at(np.arange(len(lines)), s))

    hooked = dot(heading(first, lanes["length"][first] - reach), heading(second, reach)) < HOOK_COS
    hooked &= group_any(row, ~hooked, len(between))[row] & (lanes["not_from"][second] == r.NONE)
    lanes["not_from"][second[hooked]] = lanes["link_key"][lanes["before"][first[hooked]]]


def shun_dead_ends(lanes: Array, following: Array) -> None:
    """Makes the turns into a street that only leads back out less likely, and those into a service road."""
    a, b = lane_steps(lanes, following)
    only_back = (
        (lanes["flags"] & r.CONNECTOR != 0) & (lanes["turn"] == r.U_TURN) & (lanes["way_class"] == r.ROAD)
    )
    leads_on = lanes["next_count"] > 0
    for _ in range(DEAD_END_STEPS):
        only_back |= leads_on & ~group_any(a, ~only_back[b], len(lanes))
    lanes["weight"][only_back] *= INTO_DEAD_END
    turn = np.flatnonzero((lanes["flags"] & r.CONNECTOR != 0) & (lanes["way_class"] == r.ROAD))
    is_slow = lanes["speed"] <= SERVICE_SPEED
    lanes["weight"][turn[is_slow[lanes["after"][turn]] & ~is_slow[lanes["before"][turn]]]] *= (
        INTO_SERVICE_ROAD
    )


def close_traps(lanes: Array, following: Array, beyond: BoundaryContext) -> None:
    """Closes the lanes from which there is no way on: to all traffic, to large vehicles, and to each mode."""
    a, b = lane_steps(lanes, following)
    terminus = np.flatnonzero((lanes["next_count"] == 0) & (lanes["twin"] != r.NONE))
    a, b = np.concatenate([a, terminus]), np.concatenate([b, lanes["twin"][terminus]])
    known = row = np.zeros(0, np.int64)
    if len(beyond.keys):
        _, key = numbered(np.concatenate([beyond.keys, lanes["key"]]).view(np.int64))
        known, row = matches(key[len(beyond.keys) :], key[: len(beyond.keys)])
    is_exit, usable = lanes["flags"] & r.EXIT != 0, lanes["flags"] & r.CLOSED == 0
    is_exit[known] = True
    usable[known] &= beyond.flags[row] & r.CLOSED == 0
    leads, network = _leads_on(lanes, a, b, usable, is_exit)
    # In a network with no way on, no lane is better than another, unless it has a better one beside it.
    leads_beside = group_any(lanes["link"], leads & (lanes["flags"] & r.CONNECTOR == 0), len(lanes))
    aimless = usable & ~group_any(network, leads | leads_beside[lanes["link"]], len(lanes))[network]
    lanes["flags"][~leads & ~aimless] |= r.CLOSED
    on_road = (lanes["way_class"] == r.ROAD) & (leads | aimless)
    large = on_road & (lanes["flags"] & r.LARGE != 0)
    large[known] &= beyond.flags[row] & r.LARGE != 0
    large = _leads_on(lanes, a, b, large, is_exit)[0]
    lanes["flags"][(lanes["way_class"] == r.ROAD) & ~large] &= ~np.uint16(r.LARGE)

    barred = lanes["barred"].copy()
    barred[known] |= beyond.barred[row]
    for mode, room in ((r.CAR, on_road & leads), (r.LORRY, large), (r.BUS, large), (r.OVERSIZE, large)):
        if (room & (barred & mode != 0)).any():
            usable = room & (barred & mode == 0)
            barred[room & ~_leads_on(lanes, a, b, usable, is_exit)[0]] |= mode
    _set_bars(lanes, barred, large)


def _set_bars(lanes: Array, barred: Array, large: Array) -> None:
    """Stores the modes that each lane bars, and closes the lanes that are left to nobody."""
    no_cars = barred & r.CAR != 0
    unused = no_cars & (~large | (barred & r.BUS != 0))
    lanes["flags"][unused] = lanes["flags"][unused] & ~np.uint16(r.LARGE) | r.CLOSED
    # A bar that changes nothing is dropped, so that a lane is the same whatever led to it.
    lanes["barred"] = np.where(large & ~unused, barred, 0)
    lanes["spawn_weight"][no_cars & ~unused] *= BUS_LANE_SPAWNS


def _leads_on(lanes: Array, a: Array, b: Array, usable: Array, is_exit: Array) -> tuple[Array, Array]:
    """Which usable lanes lead to the map's edge, or to a circuit that is a fair part of their network.

    It also labels each lane's network.
    """
    some, number, step = np.flatnonzero(usable), np.cumsum(usable) - 1, usable[a] & usable[b]
    size, length, is_exit = len(some), lanes["length"][some], is_exit[some]
    a, b = number[a[step]], number[b[step]]
    network, circuit = components(a, b, size), strong_components(a, b, size)
    circuit_length = np.bincount(circuit, length)[circuit] * (np.bincount(circuit)[circuit] > 1)
    longest = group_max(network, circuit_length, size)[network]
    enough = FAIR_SHARE * np.where(
        group_any(network, is_exit, size)[network], np.bincount(network, length)[network], longest
    )
    good = is_exit | ((circuit_length > 0) & (circuit_length >= enough))
    leads, networks = np.zeros(len(lanes), bool), np.full(len(lanes), size)
    leads[some], networks[some] = spread(good, b, a, np.zeros(len(a))) > 0, network
    return leads, networks


def close_paths_in_roads(lanes: Array, following: Array, overlaps: Array) -> None:
    """Closes the paths that run along a road's surface or end in it.

    A walker there would hold up traffic for minutes, or walk into the road only to turn back.
    """
    base = r.count_driven(lanes)
    paths, m = lanes[base:], overlaps.compress(overlaps["b"] >= base)
    size, path, twin, length = len(paths), m["b"] - base, paths["twin"] - base, paths["length"].copy()
    span = m["b1"] - m["b0"]
    along = m["parallel"] & (span > LONGEST_ALONG_ROAD * np.where(m["kind"] == r.CROSSES, 1, 2))
    closed = group_any(path, along | (span > LONGEST_CROSSING), size)
    closed[twin[closed]] = True
    ends_in_road = group_any(path, m["b1"] > length[path] - IN_ROAD, size)
    ends_in_road[twin[path[m["b0"] < IN_ROAD]]] = True
    ending = np.flatnonzero(ends_in_road)
    row, b = lane_steps(paths.take(ending), following)
    a, b = ending[row], b - base
    a, b = a[b != twin[a]], b[b != twin[a]]
    for _ in range(STUB_ROUNDS):
        stub = ending[~group_any(a, ~closed[b], size)[ending]]
        closed[stub] = closed[twin[stub]] = True
    # A node is known by the first path that leaves it.
    walked = np.flatnonzero(~closed)
    node = following[paths["first_next"][walked]] + (size - base)
    network = components(np.r_[walked, walked], np.r_[twin[walked], node], 2 * size)[:size]
    meets = np.zeros(size, bool)
    meets[path] = True
    shortest = np.where(np.bincount(network, meets) > 1, SHORTEST_WALK_OVER_ROADS, SHORTEST_WALK)
    closed |= (np.bincount(network, length) < 2 * shortest)[network]
    paths["flags"][closed] |= r.CLOSED
