"""Decides which junctions and lanes have traffic lights and signs."""

from typing import NamedTuple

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
    time_lone_lights,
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


class Matches(NamedTuple):
    """Each signal with each edge that it binds, and for every signal whether it stands on a road."""

    signal: Array
    edge: Array
    on_a_road: Array


class LoneLights(NamedTuple):
    """The lanes that the lights at no junction stand over, where along them, and a key for each."""

    lane: Array
    s: Array
    key: Array


@frozen(eq=False)
class Control:
    """Where a network's lights and signs are, before they are placed on stretches."""

    controller: Array  # for each junction, the set of lights that it belongs to, or NONE
    group: Array  # for each junction, the lights that it keeps time with
    sign: Array  # for each link's kerb lane
    traffic: Array  # for each link's kerb lane, how much each of its lanes may be expected to carry
    rules: SignalRules
    between_lights: Array  # lanes that run from one light to another
    lone: LoneLights
    lines: Lines  # of the lanes, but whole only for those that may get a light
    unused: Array  # places of signals that control nothing


def _streets(edges: DirectedEdges) -> Array:
    profile = edges.profile
    return (profile["way_class"] == r.ROAD) & ((profile["rank"] < MOTORWAY_RANK) | profile["link"])


def match_signals(network: Network, edges: DirectedEdges, junctions: Junctions) -> Matches:
    at = as_xyz([signal.at for signal in network.signals])
    near = project_points(edges.lines, at, SEARCH, np.flatnonzero(_streets(edges)))
    on_a_road = group_any(near.point, near.distance <= LONE_REACH, len(at))
    return Matches(*find_approaches(network.signals, edges, junctions, near), on_a_road)


def find_control(
    network: Network, edges: DirectedEdges, junctions: Junctions, matches: Matches, lanes: Array, lines: Lines
) -> Control:
    """Gives junctions their signals, and infers lights.

    It also marks the lanes inside a set of lights, and the connectors that give way.
    """
    kind = np.array([KINDS[signal.kind] for signal in network.signals], np.uint8)
    at, count = as_xyz([signal.at for signal in network.signals]), len(junctions.table)
    profile, street, (signal, edge, on_a_road) = edges.profile, _streets(edges), matches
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
    used = group_any(signal, is_light | signed, len(at)) | (kind == r.LIGHT) & on_a_road
    alone = np.delete(alone, beside_hub)
    controller, group, between = _linked(lanes, lit)
    lone_lights = _lone_lights(at[alone], directions_of(network.signals)[alone], lanes, lines)
    along = lanes[: len(lines)]
    whole = lit[along["junction"]] | (along["flags"] & r.LIGHT_RAIL != 0)
    whole[lone_lights.lane] = True
    return Control(
        controller=controller,
        group=group,
        sign=sign,
        traffic=_expected_traffic(edges, junctions, lanes),
        rules=MOLENS_SIGNALS if network.is_molens else OUR_SIGNALS,
        between_lights=between,
        lone=lone_lights,
        lines=lines.traced(lines.first[:-1], np.where(whole, lines.last, lines.first[:-1] + 1)),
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


def _lone_lights(at: Array, directions: Array, lanes: Array, lines: Lines) -> LoneLights:
    """`directions` are of the traffic that each light binds, or zero for all."""
    road = np.flatnonzero((lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.CONNECTOR == 0))
    near = project_points(lines, at, LONE_REACH, road)
    lane = near.line
    link, oncoming = lanes["link"], lanes["oncoming"]
    facing = group_max(
        link[road], np.where(oncoming[road] >= 0, link[oncoming[road]], r.NONE), len(lanes), r.NONE
    )
    bound = dot(near.heading, directions[near.point]) >= 0
    nearest = group_argmin(near.point, np.where(bound, near.distance, np.inf))
    own = np.full(len(at), r.NONE)
    own[near.point[nearest]] = link[lane[nearest]]
    over = bound & ((link[lane] == own[near.point]) | (link[lane] == facing[own[near.point]]))
    return LoneLights(lane[over], near.s[over], _lone_keys(at, norm(directions) > 0)[near.point[over]])


def _lone_keys(at: Array, directed: Array) -> Array:
    """A key for each lone light. The two that stand on either side of one crossing share theirs."""
    a, b = touching(boxes_around(at, at, ONE_CROSSING), boxes_around(at, at, 0.0))
    paired = directed[a] & directed[b]
    crossing = components(a[paired], b[paired], len(at))
    return hash_rows(group_max(crossing, place_code(at), len(at))[crossing])


def place_control(control: Control, junctions: Array, lanes: Array, stretches: Array) -> None:
    """Puts the lone lights on their stretches, and the other signals on those that end at their junctions."""
    time_lone_lights(stretches, *control.lone, control.rules)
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
        control.lines,
        stretches,
        JunctionLights(last[lit], controller[lit], group, traffic, keys),
        control.rules,
    )
    if control.rules.adapts:
        coordinate(lanes, stretches, control.traffic)
    light_trams(lanes, control.lines, stretches)
