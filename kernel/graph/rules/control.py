"""Decides which junctions and lanes have traffic lights and signs."""

import numpy as np
from attrs import frozen

from lanelife.kernel.arrays import Array, group_any, group_argmin, group_max, hash_rows
from lanelife.kernel.documents.network import Network
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.connectivity import components
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.nearby import boxes_around, touching
from lanelife.kernel.graph.geometry.projections import project_points
from lanelife.kernel.graph.lanes.along import kerb_lanes
from lanelife.kernel.graph.rules.approaches import directions_of, find_approaches
from lanelife.kernel.graph.rules.flows import roaming_flows
from lanelife.kernel.graph.rules.lights import (
    MOLENS_SIGNALS,
    OUR_SIGNALS,
    JunctionLights,
    SignalRules,
    light_trams,
    time_lights,
)
from lanelife.kernel.graph.rules.waves import coordinate
from lanelife.kernel.graph.vectors import as_xyz, dot, norm, place_code, xyz_of
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.junctions import Junctions
from lanelife.kernel.graph.ways.profiles import MAJOR_RANK, MOTORWAY_RANK

SEARCH = 40.0
SHARED_CONTROLLER = 20.0  # lights with less lane than this between them switch as one
IN_STEP = 70.0  # and with less than this they keep the same time, or one's green would meet the other's red
LONE_APART = 65.0  # a light nearer than this to a junction's is one of its own
TWO_CARS, THREE_CARS = 12.0, 18.0  # of standing room
LONE_REACH = 12.0
ONE_CROSSING = 30.0  # lone lights for one direction each, this near together, switch as one
KINDS = {"light": r.LIGHT, "stop": r.STOP_SIGN, "yield": r.YIELD_SIGN}


@frozen(eq=False)
class Control:
    """Where a network's lights and signs are, before they are placed on stretches."""

    controller: Array  # for each junction, the set of lights that it belongs to, or NONE
    group: Array  # for each junction, the lights that it keeps time with
    sign: Array  # for each link's kerb lane
    traffic: Array  # for each link's kerb lane, how much each of its lanes may be expected to carry
    rules: SignalRules
    between_lights: Array  # lanes that run from one light to another
    lone_lights: Array  # places of lights that are at no junction
    lone_directions: Array  # of the traffic that each binds; zero for all
    unused: Array  # places of signals that control nothing


def find_control(network: Network, edges: DirectedEdges, junctions: Junctions, lanes: Array) -> Control:
    """Matches signals to junctions, and infers lights.

    It also marks the lanes inside a set of lights, and the connectors that give way.
    """
    kind = np.array([KINDS[signal.kind] for signal in network.signals], np.uint8)
    at, count = as_xyz([signal.at for signal in network.signals]), len(junctions.table)
    profile = edges.profile
    street = (profile["way_class"] == r.ROAD) & ((profile["rank"] < MOTORWAY_RANK) | profile["link"])
    near = project_points(edges.lines, at, SEARCH, np.flatnonzero(street))
    signal, edge = find_approaches(network.signals, edges, junctions, near)
    ahead, is_light = junctions.of_node[edges.target[edge]], kind[signal] == r.LIGHT
    signed = ~is_light & (edges.lanes[edge] > 0) & ~junctions.inside[edge] & ~profile["roundabout"][edge]
    sign = np.zeros(len(lanes), np.uint8)
    sign[kerb_lanes(edges, junctions)[edge[signed]]] = kind[signal[signed]]
    lit, gives_way = group_any(ahead, is_light, count), sign != r.NO_CONTROL
    if network.infer_lights:
        junction = junctions.of_node[edges.source]
        unsuited = group_any(junction, ~street | profile["roundabout"], count) | group_any(
            ahead, signed, count
        )
        lit |= (junctions.table["arms"] >= 4) & group_any(junction, profile["major"], count) & ~unsuited
    if not network.is_molens:
        minor = (
            _minor_arms(edges, junctions) & ~group_any(ahead, signed, count)[junctions.of_node[edges.target]]
        )
        gives_way[kerb_lanes(edges, junctions)[:-1][minor]] = True
    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    lanes["flags"][connector[gives_way[lanes["link"][lanes["before"][connector]]]]] |= r.YIELDS
    alone = np.flatnonzero((kind == r.LIGHT) & ~group_any(signal, is_light, len(at)))
    lone = at[alone]
    hubs = xyz_of(junctions.table)[lit]
    beside_hub, _ = touching(boxes_around(lone, lone, LONE_APART), boxes_around(hubs, hubs, 0.0))
    on_a_road = group_any(near.point, near.distance <= LONE_REACH, len(at)) | group_any(
        signal, is_light, len(at)
    )
    used = np.where(kind == r.LIGHT, on_a_road, group_any(signal, signed, len(at)))
    alone = np.delete(alone, beside_hub)
    controller, group, between = _linked(lanes, lit)
    return Control(
        controller=controller,
        group=group,
        sign=sign,
        traffic=_expected_traffic(edges, junctions, lanes),
        rules=MOLENS_SIGNALS if network.is_molens else OUR_SIGNALS,
        between_lights=between,
        lone_lights=at[alone],
        lone_directions=directions_of(network.signals)[alone],
        unused=at[~used],
    )


def _minor_arms(edges: DirectedEdges, junctions: Junctions) -> Array:
    """The edges that come to a main road of a higher class than their own."""
    profile, ahead = edges.profile, junctions.of_node[edges.target]
    arrives = (profile["way_class"] == r.ROAD) & (edges.lanes > 0) & ~junctions.inside
    main = arrives & ~profile["link"] & (profile["rank"] >= MAJOR_RANK)
    highest = group_max(ahead[main], profile["rank"][main], len(junctions.table))[ahead]
    return (
        arrives & (profile["rank"] < highest) & ~profile["roundabout"] & (junctions.table["arms"][ahead] > 2)
    )


def _expected_traffic(edges: DirectedEdges, junctions: Junctions, lanes: Array) -> Array:
    """The roaming traffic in a lane of each link, weighted so that a main road's counts for more."""
    rank, has_lanes = np.zeros(len(lanes)), (edges.lanes > 0) & ~junctions.inside
    rank[kerb_lanes(edges, junctions)[:-1][has_lanes]] = (edges.profile["rank"] + edges.lanes)[has_lanes]
    return np.ceil(np.sqrt(roaming_flows(lanes) + 1)) * (rank + 1)


def _linked(lanes: Array, lit: Array) -> tuple[Array, Array, Array]:
    """Each junction's controller and group, and the lanes between lights."""
    connector = np.flatnonzero(lanes["flags"] & r.CONNECTOR)
    after = lanes["after"][connector]
    # At lights, only a turn across oncoming traffic gives way.
    has_green = lit[lanes["junction"][connector]] & (lanes["turn"][connector] != r.FAR_TURN)
    lanes["flags"][connector[has_green]] &= ~np.uint16(r.YIELDS)
    start, end = lanes["junction"][connector], lanes["junction"][after]
    close = lit[start] & lit[end] & (lanes["length"][after] < SHARED_CONTROLLER)
    lanes["flags"][after[close]] |= r.NO_STANDING
    controller = np.where(lit, components(start[close], end[close], len(lit)), r.NONE)
    # A light's timing passes along short lanes, through junctions that have none.
    in_step = lanes["length"][after] < np.where(lit[start] & lit[end], IN_STEP, IN_STEP / 2)
    group = components(start[in_step], end[in_step], len(lit))
    return controller, group, after[lit[start] & lit[end]]


def without_cramped(control: Control, lanes: Array, stretches: Array) -> Array:
    """Drops the stretches that are too short to be worth stopping on.

    Room for one car lets only one through at a time, or one in each cycle of a light.
    """
    lane, room = stretches["lane"], stretches["end"] - stretches["start"]
    most = group_max(lane, room, len(lanes))
    cramped = (room < TWO_CARS) & (most[lane] >= TWO_CARS) & (lanes["way_class"][lane] == r.ROAD)
    shut = group_any(control.between_lights, most[control.between_lights] < THREE_CARS, len(lanes))
    return stretches.compress(~cramped & ~shut[lane])


def lone_light_zones(control: Control, lanes: Array, lines: Lines) -> tuple[Array, Array, Array]:
    """For lights at no junction: the lanes that they stand over, where along them, and a key for each."""
    road = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.CONNECTOR == 0))
    near = project_points(lines, control.lone_lights, LONE_REACH, road)
    lane = near.line
    link, oncoming = lanes["link"], lanes["oncoming"]
    facing = group_max(
        link[road], np.where(oncoming[road] >= 0, link[oncoming[road]], r.NONE), len(lanes), r.NONE
    )
    bound = dot(near.heading, control.lone_directions[near.point]) >= 0
    nearest = group_argmin(near.point, np.where(bound, near.distance, np.inf))
    own = np.full(len(control.lone_lights), r.NONE)
    own[near.point[nearest]] = link[lane[nearest]]
    over = bound & ((link[lane] == own[near.point]) | (link[lane] == facing[own[near.point]]))
    return lane[over], near.s[over], _lone_keys(control)[near.point[over]]


def _lone_keys(control: Control) -> Array:
    """A key for each lone light. The two that stand on either side of one crossing share theirs."""
    at, directed = control.lone_lights, norm(control.lone_directions) > 0
    a, b = touching(boxes_around(at, at, ONE_CROSSING), boxes_around(at, at, 0.0))
    paired = directed[a] & directed[b]
    crossing = components(a[paired], b[paired], len(at))
    return hash_rows(group_max(crossing, place_code(at), len(at))[crossing])


def place_control(control: Control, junctions: Array, lanes: Array, lines: Lines, stretches: Array) -> None:
    """Puts the signs and lights on the stretches that end at their junctions."""
    lane = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["stretch_count"] > 0))
    last = lanes["first_stretch"][lane] + lanes["stretch_count"][lane] - 1
    sign = control.sign[lanes["link"][lane]]
    stretches["control"][last[sign != r.NO_CONTROL]] = sign[sign != r.NO_CONTROL]
    controller = control.controller[lanes["junction"][lane]]
    lit = controller != r.NONE
    keys = group_max(control.group, junctions["key"], len(junctions))
    group, traffic = control.group[lanes["junction"][lane[lit]]], control.traffic[lanes["link"][lane[lit]]]
    time_lights(
        lanes,
        lines,
        stretches,
        JunctionLights(last[lit], controller[lit], group, traffic, keys),
        control.rules,
    )
    if control.rules.adapts:
        coordinate(lanes, stretches, control.traffic)
    light_trams(lanes, lines, stretches)
