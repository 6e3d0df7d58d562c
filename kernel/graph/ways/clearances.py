"""Gives a map's ways heights: a bridge rises only as far as what it crosses needs, and junctions stay level.

Where a bridge has no room to climb before the next junction, the way under it dips. Where neither has room,
the ramps steepen. Only a bridge's ever runs on through a junction, and only as a last resort.
"""

from functools import partial

import numpy as np

from lanelife.kernel.arrays import Array, expand, group_any, group_max, group_min
from lanelife.kernel.graph.cores import side_by_side
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.shaping import divided, piece_counts
from lanelife.kernel.graph.grouping import numbered
from lanelife.kernel.graph.limits import Budget
from lanelife.kernel.graph.records import PATH, WATER
from lanelife.kernel.graph.vectors import place_code
from lanelife.kernel.graph.ways.levels import LAYER_HEIGHT
from lanelife.kernel.graph.ways.overpasses import Parts, Side, find_crossings, find_overhangs
from lanelife.kernel.graph.ways.slopes import FATHOM, Slopes, is_gentle, junction_floors

HEADROOMS = np.array([5.5, 6.5, 4.0, 4.0])  # from surface to surface, by the lower way's class
LEAST_HEADROOM = 4.0  # where there is no room for more
MOST_A_LEVEL, SPARE_LEVELS = 7.0, 0.7
STEEP, STEEPEST, SHEER = 2, 4, 8  # times the usual grade
AMPLE_ROOM = 32.0
PIECE, LONG_PIECE = 5.0, 15.0
STACKED = 4  # levels that carry each other
KINK = 0.02  # metres out of line


def with_clearances(lines: Lines, profiles: Array, budget: Budget) -> Lines:
    """The ways' lines with heights, and with more points where their slopes change."""
    on_land = ~profiles["has_heights"] & (profiles["way_class"] != WATER)
    if not (on_land & (profiles["level"] != 0)).any():
        return lines
    land = lines.take(np.flatnonzero(on_land))

    def survey() -> tuple[Array, Slopes, tuple[Parts, Parts]]:
        place = numbered(place_code(land.xyz))[1]
        slopes = Slopes.of(land, profiles, place)
        return place, slopes, find_overhangs(land, profiles, slopes)

    crossings, (place, coarse, overhangs) = side_by_side(
        partial(find_crossings, lines, profiles, budget), survey
    )
    found = crossings, overhangs
    floors = junction_floors(land, profiles, place)
    overpasses = [Parts(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*found, strict=True)]
    bound = _bounds(land, profiles, coarse, floors, overpasses)
    if not bound.any():
        return lines
    is_near = group_any(land.owner, bound > 0, len(land))
    near, kept = land.take(np.flatnonzero(is_near)), is_near[land.owner]
    place, floors, bound = place[kept], floors[kept], bound[kept]

    # Only the segments that may slope are divided.
    segment_bound = np.maximum(bound, np.roll(bound, -1))
    counts = np.where(
        segment_bound > 0,
        piece_counts(near, np.where(is_gentle(profiles), LONG_PIECE, PIECE).take(near.way[:-1])),
        1,
    )
    fine, (point, piece) = divided(near, counts), expand(counts)
    slopes = Slopes.of(fine, profiles, np.where(piece, len(kept) + np.arange(len(point)), place[point]))
    upper, lower = (Side.of(parts, fine, slopes) for parts in overpasses)
    floors = group_min(slopes.node[piece == 0], floors, slopes.count, FATHOM)
    depths = np.where(profiles["tunnel"], -LAYER_HEIGHT * profiles["level"], 0.0).take(fine.way)
    y = _Levelling(slopes, floors, profiles, upper, lower).heights(
        group_max(slopes.node, depths, slopes.count)
    )
    bound = np.where(piece, segment_bound[point], bound[point])
    point += lines.first[fine.way] - near.first[fine.owner]
    return _raised(lines, fine, y[slopes.node].clip(-bound, bound), point, piece)


def _bounds(lines: Lines, profiles: Array, slopes: Slopes, floors: Array, overpasses: list[Parts]) -> Array:
    """How far from the ground each point could possibly be. Most of a city cannot leave it."""
    most = MOST_A_LEVEL * (np.abs(profiles["level"]) + SPARE_LEVELS) * (profiles["level"] != 0)
    peaks = group_max(slopes.node, (most * profiles["tunnel"]).take(lines.way), slopes.count)
    needed = np.maximum(*(most[parts.way] for parts in overpasses))
    for parts in overpasses:
        peaks = np.maximum(peaks, Side.of(parts, lines, slopes).peaks(needed, slopes.count))
    up_to_junctions = group_min(slopes.node, floors, slopes.count, FATHOM).clip(min=0)
    bound = np.maximum(peaks, slopes.ramps(peaks, slopes.deck_fall, up_to_junctions))
    return slopes.ramps(bound, slopes.fall * STEEPEST)[slopes.node]


class _Levelling:
    """Shares each overpass's headroom out between its two ways: first all that sink, then all that rise."""

    def __init__(self, slopes: Slopes, floors: Array, profiles: Array, upper: Side, lower: Side) -> None:
        self._slopes, self._upper, self._lower = slopes, upper, lower
        self._room = slopes.funnels(floors, slopes.fall, AMPLE_ROOM).clip(min=0)  # at the usual grade
        above, below = profiles[upper.way], profiles[lower.way]
        self._is_raised, self._is_low = above["level"] > 0, below["level"] <= 0
        self._may_rise = upper.lowest(self._room) * self._is_raised
        self._may_sink = lower.lowest(self._room) * self._is_low
        # A path can be as steep as it must, so it never displaces a road.
        path_above, path_below = above["way_class"] == PATH, below["way_class"] == PATH
        self._may_rise[path_above & ~path_below & self._is_raised] = AMPLE_ROOM
        self._must_sink = self._is_low & (~self._is_raised | (path_below & ~path_above))
        room = np.maximum(STEEP * (self._may_rise + self._may_sink), LEAST_HEADROOM)
        spare = np.where(below["way_class"] == WATER, self._may_rise, room)  # boats get what there is
        self._need = np.minimum(HEADROOMS[below["way_class"]], spare)

    def heights(self, wished_depths: Array) -> Array:
        """The height of each node, where tunnels would like to be so deep."""
        slopes, upper, lower = self._slopes, self._upper, self._lower
        floor = y = -self._depths(wished_depths)
        # A ramp up stops short of the places where its own way passes under another.
        low = -lower.peaks(np.where(self._is_low, -lower.highest(floor), -FATHOM), slopes.count)
        gentle, steep = (
            np.minimum(self._room * times, slopes.funnels(low, slopes.fall * times, AMPLE_ROOM))
            for times in (1, STEEP)
        )
        peaks = np.zeros(0)
        for _ in range(STACKED):
            needed = np.where(self._is_raised, lower.highest(y) + self._need, -FATHOM)
            before, peaks = peaks, upper.peaks(needed, slopes.count)
            if np.array_equal(before, peaks):
                break
            y = np.maximum(
                slopes.ramps(peaks, slopes.deck_fall, gentle), slopes.ramps(peaks, slopes.fall * STEEP, steep)
            )
            y = np.maximum(np.where(y > 0, y, -FATHOM), peaks)
            y = np.maximum(floor, slopes.cones(y, slopes.fall * STEEPEST, -floor.min()))
        return y

    def _depths(self, wished: Array) -> Array:
        slopes = self._slopes
        # A deep tunnel does its descending inside, and not in a cutting a kilometre long.
        cutting = slopes.funnels(np.where(wished > 0, FATHOM, MOST_A_LEVEL), slopes.fall, AMPLE_ROOM)
        limits = {times: np.minimum(self._room * times, cutting) for times in (1, STEEP)}
        limits[STEEPEST] = self._room * SHEER
        depth = easy = slopes.ramps(wished, slopes.fall, limits[1])
        peaks = np.zeros(0)
        for _ in range(STACKED):
            sunk = self._upper.highest(depth) * ~self._is_raised
            lack, steep_lack = (self._need + sunk - self._may_rise * times for times in (1, STEEP))
            most = np.where(self._must_sink, FATHOM, self._may_sink * STEEP)
            wanted = np.maximum(np.minimum(lack, self._may_sink), np.minimum(steep_lack, most))
            before, peaks = peaks, self._lower.peaks(wanted, slopes.count).clip(min=0)
            if np.array_equal(before, peaks):
                break
            depth = easy
            for times, limit in limits.items():
                depth = np.maximum(depth, slopes.ramps(peaks, slopes.fall * times, limit))
        # Paths follow the roads that they meet.
        fall = slopes.fall * np.where(slopes.on_path[slopes.onward], STEEPEST, SHEER)
        return np.maximum(depth, slopes.ramps(depth * ~slopes.on_path, fall))


def _raised(lines: Lines, fine: Lines, y: Array, point: Array, piece: Array) -> Lines:
    """The lines with the heights of finer ones, whose every point is a `piece` on from one of theirs."""
    xyz = lines.xyz.copy()
    xyz[point[piece == 0], 1] = y[piece == 0]
    kinks = np.flatnonzero((np.abs(np.diff(y, 2)) > KINK) & (piece[1:-1] > 0)) + 1
    place = numbered(place_code(fine.point(np.r_[kinks, np.flatnonzero(piece == 0)])))[1]
    kinks = kinks[
        np.bincount(place)[place[: len(kinks)]] == 1
    ]  # a chance meeting would join a bridge to a road
    added = fine.point(kinks)
    added[:, 1] = y[kinks]
    return Lines(xyz, lines.way, lines.first).inserted(point[kinks], piece[kinks], added)
