"""Keeps the timing of traffic lights through an edit.

A light's timing comes from all those that it keeps step with, which may be a whole town centre. The build of
a window sees only some of them, and so picks another timing.
"""

import numpy as np

from lanelife.kernel.arrays import Array, among, group_any, hash_rows
from lanelife.kernel.edits.excerpts import Excerpt
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph

TIMING = ("cycle", "offset", "green", "group", "phase")


def keep_signal_timing(built: LaneGraph, old: Excerpt) -> None:
    """Gives each light in `built` its old timing, or else that of an old light that `built` times alike."""
    lit = np.flatnonzero(built.stretches["control"] == r.LIGHT)
    lights, (owner, stretches) = built.stretches.take(lit), old.owned("stretch")
    was_lit = np.flatnonzero(stretches["control"] == r.LIGHT)
    names = hash_rows(built.lanes["key"][lights["lane"]], lights["end"].astype(np.int64))
    same, row = _first_match(
        names, hash_rows(old.keys[owner[was_lit]], stretches["end"][was_lit].astype(np.int64))
    )
    timing = hash_rows(*(lights[name].view(np.uint32) for name in TIMING[:3]))
    junction = built.lanes["junction"][lights["lane"]]
    model = np.full(len(lit), r.NONE)
    for kin in (timing, hash_rows(timing, junction), names):
        light, known = _first_match(kin, kin[same])
        model[light] = was_lit[row[known]]
    # Half of a junction on each timing would give green both ways.
    kept = ~group_any(junction, model == r.NONE, len(built.junctions))[junction]
    for name in TIMING:
        built.stretches[name][lit[kept]] = stretches[name][model[kept]]


def _first_match(values: Array, options: Array) -> tuple[Array, Array]:
    """The values that are among the options, and the first option that each is."""
    ordered, first = np.unique(options, return_index=True)
    found = np.flatnonzero(among(values, ordered))
    return found, first[np.searchsorted(ordered, values[found])]
