"""The lane graph as a viewer draws it."""

import numpy as np

from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.arrays import Array, expand, run_starts
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.lines import Lines
from lanelife.kernel.graph.points import lines_of
from lanelife.kernel.views import MARK, STRIP, Drawing, Line, MarkKind

SAME_MARK = 4.0


def draw_graph(graph: LaneGraph, stretches: Array, tick_rate: int) -> Drawing:
    """`stretches` are the world's own, with its lights as they are now."""
    lanes, lines = graph.lanes, lines_of(graph.lanes, graph.points)
    marks = np.concatenate([_controls(lanes, lines, stretches, tick_rate), _crossings(graph, lines)])
    return Drawing(_strips(graph, lines), lines.xyz, marks)


def _strips(graph: LaneGraph, lines: Lines) -> Array:
    lanes = graph.lanes
    shown = (lanes["twin"] == r.NONE) | (np.arange(len(lanes)) < lanes["twin"])
    shown &= (lanes["way_class"] != r.PATH) | (lanes["flags"] & r.CLOSED == 0)
    segment = lines.segments[shown[lines.owner[lines.segments]]]
    fresh = np.flatnonzero(run_starts(lines.owner[segment], lines.way[segment]))
    first = segment[fresh]
    lane = lanes[lines.owner[first]]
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
    controlled = stretches[stretches["control"] != r.NO_CONTROL]
    marks = _marks(lanes, lines, controlled["lane"], controlled["end"])
    kinds = {r.LIGHT: MarkKind.LIGHT, r.STOP_SIGN: MarkKind.STOP, r.YIELD_SIGN: MarkKind.YIELD}
    marks["kind"] = np.select([controlled["control"] == control for control in kinds], list(kinds.values()))
    for name in ("cycle", "offset", "green"):
        marks[name] = controlled[name].astype(np.float64) * tick_rate + 0.5
    marks["amber"] = (marks["cycle"] > 0) * round(r.AMBER_SECONDS * tick_rate)
    return marks


def _crossings(graph: LaneGraph, lines: Lines) -> Array:
    lanes, conflicts = graph.lanes, graph.conflicts
    lane = expand(lanes["conflict_count"])[0]
    is_road = (lanes["way_class"] == r.ROAD) & (lanes["flags"] & r.CONNECTOR == 0)
    row = np.flatnonzero(is_road[lane] & (conflicts["kind"] == r.CROSSES))
    lane, conflicts = lane[row], conflicts[row]
    other = lanes["way_class"][conflicts["other"]]
    walked = (other == r.PATH) & (conflicts["other_end"] - conflicts["other_start"] > SAME_MARK / 2)
    walked &= conflicts["end"] - conflicts["start"] < 2 * SAME_MARK
    railway = (other == r.RAIL) & (lanes["flags"][conflicts["other"]] & r.LIGHT_RAIL == 0)
    lane, conflicts, railway = (column[walked | railway] for column in (lane, conflicts, railway))
    s = np.where(railway, conflicts["start"], (conflicts["start"] + conflicts["end"]) / 2).astype(np.float64)
    distinct = run_starts(lane, railway) | (np.abs(np.diff(s, prepend=0)) > SAME_MARK)
    marks = _marks(lanes, lines, lane[distinct], s[distinct])
    marks["kind"] = np.where(railway[distinct], MarkKind.LEVEL_CROSSING, MarkKind.CROSSING)
    return marks
