"""Turns the lane graph into the strips and marks that a viewer draws."""

import numpy as np

from lanelife.kernel.arrays import Array, joined_tables, run_starts, starts
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.shaping import shifted
from lanelife.kernel.graph.records import rows_of
from lanelife.kernel.graph.vectors import xyz_of
from lanelife.kernel.jit import decoded
from lanelife.kernel.views import MARK, STRIP, Drawing, Line, MarkKind

SAME_MARK, SHORTEST_BAY = 4.0, 6.0
_LANES_AT_ONCE = 1 << 13  # so that no call holds the GIL for long


def lane_lines(graph: LaneGraph, lanes: Array) -> Lines:
    """The centre lines of some rows of a graph's lanes. In place of its way, each point has its flags."""
    points = decoded(graph.points.take(rows_of(lanes, "point")[1]))
    return Lines(xyz_of(points), points["flags"], starts(lanes["point_count"]))


def draw_lanes(
    graph: LaneGraph, chosen: Array, stretches: Array, tick_rate: int, parking: bool = False
) -> Drawing:
    """Draws the chosen lanes, and with `parking` the parking lanes beside them.

    `stretches` are the world's own, with its lights as they are now.
    """
    chosen = chosen[(graph.lanes["way_class"][chosen] != r.PATH) | _is_walked(graph.lanes, chosen)]
    points = np.empty((graph.lanes["point_count"][chosen].sum(), 3))
    strips, marks, done = [np.zeros(0, STRIP)], [np.zeros(0, MARK)], 0
    beside: list[tuple[Array, Array]] = []
    for first in range(0, len(chosen), _LANES_AT_ONCE):
        lanes = graph.lanes.take(chosen[first : first + _LANES_AT_ONCE])
        lines = lane_lines(graph, lanes)
        strips.append(_strips(graph, lanes, lines))
        strips[-1]["first"] += done
        marks += [_controls(lanes, lines, stretches, tick_rate), _crossings(graph, lanes, lines)]
        points[done : done + len(lines.xyz)] = lines.xyz
        done += len(lines.xyz)
        beside += [_parking_lanes(lanes, lines, side) for side in (-1, 1) if parking]
    points.resize((done + sum(len(each) for _, each in beside), 3), refcheck=False)  # with no copy, as a rule
    for some, their_points in beside:
        some["first"] += done
        strips.append(some)
        points[done : done + len(their_points)] = their_points
        done += len(their_points)
    return Drawing(joined_tables(*strips), points, joined_tables(*marks))


def _parking_lanes(lanes: Array, lines: Lines, side: int) -> tuple[Array, Array]:
    """The strips and points of the parking lanes on the right of some lanes, or with -1 on their left."""
    is_kerb_side = (lanes["flags"] & r.LEFT_HAND != 0) == (side < 0)
    is_outermost = (
        np.where(is_kerb_side, lanes["outer"], np.maximum(lanes["inner"], lanes["oncoming"])) == r.NONE
    )
    is_open = (lanes["way_class"] == r.ROAD) & (lanes["flags"] & (r.CONNECTOR | r.CLOSED) == 0)
    styles = lines.way >> (r.PARKING_RIGHT_SHIFT if side > 0 else r.PARKING_LEFT_SHIFT) & r.PARKING_MASK
    styles *= (is_outermost & is_open)[lines.owner]
    styles[lines.last] = r.NO_PARKING
    changes = np.flatnonzero(run_starts(styles))
    first, last = (each[styles[changes[:-1]] != r.NO_PARKING] for each in (changes[:-1], changes[1:]))
    lane = lines.owner[first]
    start = np.maximum(lines.s[first], r.PARKING_SETBACK)
    end = np.minimum(lines.s[last], lines.length[lane] - r.PARKING_SETBACK)
    first, lane, start, end = (column[end - start > SHORTEST_BAY] for column in (first, lane, start, end))
    depth = np.array(r.PARKING_DEPTHS)[styles[first]]
    middles = shifted(lines.cut(lane, start, end), side * (lanes["width"][lane] + depth) / 2)
    strips = np.zeros(len(lane), STRIP)
    strips["first"], strips["count"] = middles.first[:-1], middles.counts
    strips["key"], strips["width"], strips["kind"] = ~lanes["key"][lane], depth, r.PATH
    return strips, middles.xyz


def _is_first_way_round(lanes: Array, key: Array, twin: Array) -> Array:
    """Picks one direction of each track or path that runs both ways, as one strip is enough."""
    return (twin == r.NONE) | (key < lanes["key"][twin])


def _is_walked(lanes: Array, chosen: Array) -> Array:
    is_open = lanes["flags"][chosen] & r.CLOSED == 0
    return is_open & _is_first_way_round(lanes, lanes["key"][chosen], lanes["twin"][chosen])


def _strips(graph: LaneGraph, lanes: Array, lines: Lines) -> Array:
    once = _is_first_way_round(graph.lanes, lanes["key"], lanes["twin"])
    segment = lines.segments[once[lines.owner[lines.segments]]]
    fresh = np.flatnonzero(run_starts(lines.owner[segment], lines.way[segment] & (r.BRIDGE | r.TUNNEL)))
    first = segment[fresh]
    lane = lanes.take(lines.owner[first])
    strips = np.zeros(len(first), STRIP)
    strips["first"], strips["count"] = first, np.diff(fresh, append=len(segment)) + 1
    strips["key"], strips["width"], strips["speed"], strips["kind"] = (
        lane["key"],
        lane["width"],
        lane["speed"],
        lane["way_class"],
    )
    strips["bridge"], strips["tunnel"] = lines.way[first] & r.BRIDGE, lines.way[first] & r.TUNNEL
    is_connector = lane["flags"] & r.CONNECTOR != 0
    strips["junction"][is_connector] = graph.junctions["key"][lane["junction"][is_connector]]
    painted = ~is_connector & (lane["way_class"] == r.ROAD)
    outer = np.where(lane["outer"] == r.NONE, Line.KERB, Line.DASHED) * painted
    inner = (
        np.select(
            [lane["inner"] != r.NONE, lane["oncoming"] != r.NONE], [Line.DASHED, Line.CENTRE], Line.KERB
        )
        * painted
    )
    left_hand = lane["flags"] & r.LEFT_HAND != 0
    strips["left_line"], strips["right_line"] = (
        np.where(left_hand, outer, inner),
        np.where(left_hand, inner, outer),
    )
    return strips


def _marks(lanes: Array, lines: Lines, lane: Array, s: Array) -> Array:
    marks = np.zeros(len(lane), MARK)
    heading = lines.heading(lines.segment_at(lane, s))
    marks["x"], marks["y"], marks["z"] = lines.at(lane, s).T
    marks["lane"], marks["width"] = lanes["key"][lane], lanes["width"][lane]
    marks["heading"] = np.arctan2(heading[:, 0], heading[:, 2])
    return marks


def _controls(lanes: Array, lines: Lines, stretches: Array, tick_rate: int) -> Array:
    lane, row = rows_of(lanes, "stretch")
    has_control = stretches["control"][row] != r.NO_CONTROL
    controlled = stretches.take(row[has_control])
    marks = _marks(lanes, lines, lane[has_control], controlled["end"])
    kinds = {r.LIGHT: MarkKind.LIGHT, r.STOP_SIGN: MarkKind.STOP, r.YIELD_SIGN: MarkKind.YIELD}
    marks["kind"] = np.select([controlled["control"] == control for control in kinds], list(kinds.values()))
    for name in ("cycle", "offset", "green"):
        marks[name] = controlled[name].astype(np.float64) * tick_rate + 0.5
    marks["amber"] = (marks["cycle"] > 0) * round(r.AMBER_SECONDS * tick_rate)
    return marks


def _crossings(graph: LaneGraph, lanes: Array, lines: Lines) -> Array:
    lane, row = rows_of(lanes, "conflict")
    is_road = (lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.CONNECTOR == 0)
    crosses = is_road[lane] & (graph.conflicts["kind"][row] == r.CROSSES)
    lane, conflicts = lane[crosses], graph.conflicts.take(row[crosses])
    other = graph.lanes["way_class"][conflicts["other"]]
    walked = (other == r.PATH) & (conflicts["other_end"] - conflicts["other_start"] > SAME_MARK / 2)
    walked &= conflicts["end"] - conflicts["start"] < 2 * SAME_MARK
    railway = (other == r.RAIL) & (graph.lanes["flags"][conflicts["other"]] & r.LIGHT_RAIL == 0)
    lane, conflicts, railway = (column[walked | railway] for column in (lane, conflicts, railway))
    s = np.where(railway, conflicts["start"], (conflicts["start"] + conflicts["end"]) / 2).astype(np.float64)
    distinct = run_starts(lane, railway) | (np.abs(np.diff(s, prepend=0)) > SAME_MARK)
    marks = _marks(lanes, lines, lane[distinct], s[distinct])
    marks["kind"] = np.where(railway[distinct], MarkKind.LEVEL_CROSSING, MarkKind.CROSSING)
    return marks
