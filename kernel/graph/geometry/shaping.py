"""Reshapes lines: shorter segments, rounder corners, or a parallel to one side."""

import numpy as np

from lanelife.kernel.arrays import Array, starts
from lanelife.kernel.graph.compiled import jit
from lanelife.kernel.graph.geometry.lines import SLIVER, Lines, unit_vector

GENTLE_COS, SHARPEST_COS = 0.995, -0.99  # corners gentler than about 6 degrees stay as they are
FILLET_STEP = 0.26  # about 15 degrees a segment
SHARED_ROOM, OWN_ROOM = 0.48, 0.9  # of a segment, for a fillet that has another at the far end or not
FOLDED, UNFOLDING_ROUNDS = SLIVER / 5, 8
ROUND_THE_BEND = 3.0  # metres towards the inside of a bend


@jit.entry
def _densify(xyz: Array, way: Array, pieces: Array, to_xyz: Array, to_way: Array) -> None:
    at = 0
    for point in range(len(xyz)):
        for piece in range(pieces[point]):
            onward, share = point + (piece > 0), piece / pieces[point]
            for axis in range(3):
                to_xyz[at, axis] = xyz[point, axis] + (xyz[onward, axis] - xyz[point, axis]) * share
            to_way[at] = way[point]
            at += 1


def piece_counts(lines: Lines, longest: Array | float) -> Array:
    """How many points each point becomes when the lines are densified."""
    pieces = np.ones(len(lines.xyz), np.int64)
    pieces[:-1] = np.ceil((lines.s[1:] - lines.s[:-1]) / longest)
    pieces[lines.last] = 1
    return pieces


def densified(lines: Lines, longest: float) -> Lines:
    """The lines with points added, so that no segment is longer than `longest`."""
    return divided(lines, piece_counts(lines, longest))


def divided(lines: Lines, pieces: Array) -> Lines:
    """The lines with the segment from each point cut into so many equal pieces."""
    result = Lines.blank(starts(pieces)[lines.first])
    _densify(lines.xyz, lines.way, pieces, result.xyz, result.way)
    return result


@jit.inner
def _onward(xyz: Array, point: int) -> tuple[float, float]:
    return unit_vector(xyz[point + 1, 0] - xyz[point, 0], xyz[point + 1, 2] - xyz[point, 2])


@jit.entry
def _measure_turns(xyz: Array, first: Array, cos: Array) -> None:
    """Finds the cosine of the turn at each point. The ends do not turn."""
    for line in range(len(first) - 1):
        cos[first[line]] = cos[first[line + 1] - 1] = 1.0
        into_x, into_z = _onward(xyz, first[line])
        for point in range(first[line] + 1, first[line + 1] - 1):
            dx, dz = _onward(xyz, point)
            cos[point], into_x, into_z = into_x * dx + into_z * dz, dx, dz


@jit.entry
def _fillet(xyz: Array, corner: Array, at: Array, counts: Array, shares: Array, to_xyz: Array) -> None:
    for row in range(len(corner)):
        for place in range(counts[row]):
            t = place / (counts[row] - 1)
            back, onward = shares[0, row] * (1 - t) * (1 - t), shares[1, row] * t * t
            for axis in range(3):
                tip = xyz[corner[row], axis]
                to_xyz[at[row] + place, axis] = (
                    tip
                    + (xyz[corner[row] - 1, axis] - tip) * back
                    + (xyz[corner[row] + 1, axis] - tip) * onward
                )


def rounded(lines: Lines, radius: Array) -> Lines:
    """Replaces each corner by a curve of the line's radius, or as near it as the segments allow."""
    _measure_turns(lines.xyz, lines.first, cos := np.empty(len(lines.xyz)))
    bent = cos < GENTLE_COS
    corner = np.flatnonzero(bent)
    cos = np.maximum(cos[corner], SHARPEST_COS)
    steps = np.array([lines.step(corner - 1), lines.step(corner)])
    room = (steps * np.where([bent[corner - 1], bent[corner + 1]], SHARED_ROOM, OWN_ROOM)).min(axis=0)
    reach = np.minimum(room, radius.repeat(lines.counts)[corner] * np.sqrt((1 - cos) / (1 + cos)))
    counts = np.ones(len(lines.xyz), np.int64)
    counts[corner] = np.ceil(np.sqrt(2 - 2 * cos) / FILLET_STEP) + 1
    result = divided(lines, counts)
    _fillet(lines.xyz, corner, starts(counts)[corner], counts[corner], reach / steps, result.xyz)
    return result


@jit.inner
def _unfold(xyz: Array, way: Array, out: Array, low: int, high: int, side: float) -> int:
    """Drops the ends of the segments that run backwards, but not the line's own. Gives its new last point.

    `out` has the direction that the line had out of each point, counting from its first.
    """
    at, was_folded = low, False
    for point in range(low, high + 1):
        onward, out_x, out_z = point + (point < high), out[point - low, 0], out[point - low, 1]
        dx, dz = xyz[onward, 0] - xyz[point, 0], xyz[onward, 2] - xyz[point, 2]
        # One that leads round a hairpin may run backwards too. Dropping it would eat into both legs.
        leads_round = (dz * out_x - dx * out_z) * side > ROUND_THE_BEND
        folded = dx * out_x + dz * out_z < FOLDED and not leads_round
        if not (low < point < high and (folded or was_folded)):
            if at < point:
                for axis in range(3):
                    xyz[at, axis] = xyz[point, axis]
                way[at], out[at - low, 0], out[at - low, 1] = way[point], out_x, out_z
            at += 1
        was_folded = folded
    return at - 1


@jit.entry
def _shift(xyz: Array, way: Array, first: Array, rightwards: Array, out: Array) -> None:
    """Offsets lines sideways in place, moving each down over the points that those before it lost."""
    low = 0
    for line in range(len(rightwards)):
        high, start = first[line + 1], first[line]
        into_x, into_z = _onward(xyz, low)
        for point in range(low, high):
            dx, dz, cos, at = into_x, into_z, 1.0, start + point - low
            if low < point < high - 1:
                dx, dz = _onward(xyz, point)
                cos = into_x * dx + into_z * dz
            mitre = rightwards[line] / max(1 + cos, 1.0)
            xyz[at, 0], xyz[at, 2] = (
                xyz[point, 0] - (into_z + dz) * mitre,
                xyz[point, 2] + (into_x + dx) * mitre,
            )
            xyz[at, 1], way[at], out[point - low, 0], out[point - low, 1] = xyz[point, 1], way[point], dx, dz
            into_x, into_z = dx, dz
        last = start + high - low - 1
        for _ in range(UNFOLDING_ROUNDS):
            before, last = last, _unfold(xyz, way, out, start, last, np.sign(rightwards[line]))
            if last == before:
                break
        low, first[line + 1] = high, last + 1


def shifted(lines: Lines, rightwards: Array) -> Lines:
    """Moves each line sideways, and drops the points that fold back on the inside of a tight bend.

    It works in the lines' own arrays, so they are of no use afterwards.
    """
    xyz, way, first = lines.xyz, lines.way, lines.first
    _shift(xyz, way, first, rightwards, np.empty((lines.counts.max(initial=0), 2)))
    return Lines(xyz[: first[-1]], way[: first[-1]], first)
