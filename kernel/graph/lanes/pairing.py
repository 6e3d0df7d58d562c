"""Pairs lanes across a junction: which lane of a movement's source leads to which of its target."""

import numpy as np

from lanelife.kernel.arrays import Array, expand, group_any, group_argmin, group_max, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.lanes.movements import GENTLE_COS, Movements
from lanelife.kernel.graph.ways.edges import DirectedEdges
from lanelife.kernel.graph.ways.profiles import painted_turns
from lanelife.kernel.graph.ways.table import Ways


def pair_lanes(ways: Ways, edges: DirectedEdges, moves: Movements) -> tuple[Array, Array, Array]:
    """For each connector: its movement, and its two lanes' places from the kerb.

    The cars' lanes are paired as if there were no bus lanes, so that cars may turn across those.
    """
    arrows, ring = _arrows(ways, edges), edges.profile["roundabout"]
    has_bus_lane = edges.car_lanes < edges.lanes
    special = moves.buses_only | has_bus_lane[moves.source] | has_bus_lane[moves.target]
    if not special.any():
        return _paired(edges.lanes, arrows, ring, moves)
    edge, place = expand(edges.lanes)
    for_cars, first = ~edges.is_bus_lane(edge, place), starts(edges.car_lanes)
    places, rows = place[for_cars], np.flatnonzero(~moves.buses_only)
    move, start, end = _paired(edges.car_lanes, arrows[for_cars], ring, moves.take(rows))
    move = rows[move]
    cars = move, places[first[moves.source[move]] + start], places[first[moves.target[move]] + end]

    junction = edges.target[moves.source]
    rows = np.flatnonzero(group_any(junction, special, len(edges.node_xyz))[junction])
    move, start, end = _paired(edges.lanes, arrows, ring, moves.take(rows))
    move = rows[move]
    kept = moves.buses_only[move]
    kept |= edges.is_bus_lane(moves.source[move], start) | edges.is_bus_lane(moves.target[move], end)
    return np.r_[cars[0], move[kept]], np.r_[cars[1], start[kept]], np.r_[cars[2], end[kept]]


def _paired(counts: Array, arrows: Array, ring: Array, moves: Movements) -> tuple[Array, Array, Array]:
    """Pairs the lanes of some movements, where the edges have these counts of lanes, with these arrows.

    `ring` marks the edges of roundabouts.
    """
    move, place = expand(counts[moves.source])
    edge, turn = moves.source[move], moves.turn[move]
    lanes, room = counts[edge], counts[moves.target[move]]
    has = [group_any(moves.source, moves.turn == kind, len(counts))[edge] for kind in range(3)]
    share = np.where(
        has[r.STRAIGHT], 1, np.where(has[r.NEAR_TURN] & has[r.FAR_TURN], (lanes + 1) // 2, lanes)
    )
    uses = np.select([turn == r.STRAIGHT, turn == r.NEAR_TURN], [True, place < share], place >= lanes - share)
    lane = starts(counts)[edge] + place
    painted = arrows[lane] >> turn & 1 == 1
    uses = np.where(group_any(move, painted, len(moves.turn))[move], painted, uses)
    # Nobody changes lane on a roundabout, so every lane leads on to it, round it and off it.
    circles, enters = ring[edge] | ring[moves.target[move]], ~ring[edge] & ring[moves.target[move]]
    uses |= circles

    # Lanes pair off from the kerb, or from the centre where the kerb side belongs to another stream.
    gentle = moves.cos > GENTLE_COS
    outermost = group_max(moves.target[gentle], moves.kerbwards[gentle], len(counts), -1)[moves.target]
    joined_at_kerb = (gentle & (moves.kerbwards < outermost))[move]
    used = np.bincount(move, uses, len(moves.turn)).astype(np.int64)[move]
    sheds_at_kerb = (used > room) & has[r.NEAR_TURN] & ~has[r.FAR_TURN]
    from_centre = np.where(gentle[move], joined_at_kerb | sheds_at_kerb, turn != r.NEAR_TURN) & ~circles
    before = np.cumsum(uses) - uses
    rank = before - before[np.arange(len(move)) - place]
    to_place = np.where(from_centre, rank + room - used, rank)
    uses &= (to_place >= 0) & (to_place < room) | circles
    # Every lane needs a way on, and if it can, one that no restriction bars to some of its traffic.
    restricted = ((moves.after_via["edge"] != r.NONE) & ~moves.after_via["marks"])[move]
    left_out = np.flatnonzero(~group_any(lane, uses & ~restricted, counts.sum())[lane])
    uses[left_out[group_argmin(lane[left_out], (2 * restricted - moves.cos[move])[left_out])]] = True

    # A road that widens is entered on every lane.
    alone = np.bincount(moves.target[gentle], minlength=len(counts))[moves.target[move]] == 1
    widens = uses & ((turn == r.STRAIGHT) & alone | enters) & (rank == used - 1) & ~from_centre
    row, extra = expand(uses + np.where(widens, np.maximum(room - used, 0), 0))
    return move[row], place[row], np.clip(to_place[row] + extra, 0, room[row] - 1)


def _arrows(ways: Ways, edges: DirectedEdges) -> Array:
    first = starts(edges.lanes)
    arrows = np.zeros(first[-1], np.int64)
    for edge in np.flatnonzero(edges.lanes > 1).tolist():
        way = ways.source[edges.last_way[edge]]
        listed = way.turn_lanes_forward if edges.arrives_forward[edge] else way.turn_lanes_backward
        if len(listed) == edges.lanes[edge]:
            arrows[first[edge] : first[edge + 1]] = painted_turns(listed, edges.profile["left_hand"][edge])
    return arrows
