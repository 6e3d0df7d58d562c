"""Exports and imports the spans that are kept for loans, with lanes by key."""

from typing import Any

import numpy as np

from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import ranges
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.records import NONE

_OF_SPANS = ("start", "end", "origin")


def export_loans(sim: Sim) -> dict[str, Any]:
    """A world with none adds nothing."""
    tick, kept, until = sim.clock[["tick", "spans_kept", "loans_until"]][0].item()
    if until <= tick:
        return {}
    loans = sim.loans[sim.loans["until"] > tick]
    loans = loans[loans["first"] >= kept - len(sim.kept_spans)]
    spans = sim.kept_spans[ranges(loans["first"], loans["count"]) % len(sim.kept_spans)]
    loans["first"] -= kept
    saved = {name: loans[name].copy() for name in loans.dtype.names or ()}
    saved |= {name: spans[name].copy() for name in _OF_SPANS} | {"lane": sim.lanes["key"][spans["lane"]]}
    return {"loans": saved} if len(loans) else {}


def forget_loans(sim: Sim) -> None:
    """Has every borrower sweep its ground again."""
    if sim.clock["loans_until"][0]:
        sim.loans["until"], sim.clock["loans_until"], sim.clock["spans_kept"] = 0, 0, 0


def import_loans(sim: Sim, saved: dict[str, Any] | None, graph: LaneGraph) -> None:
    forget_loans(sim)
    if saved is None or ((lanes := graph.find(saved["lane"])) == NONE).any():
        return
    for name in sim.loans.dtype.names or ():
        sim.loans[name][saved["agent"] % len(sim.loans)] = saved[name]
    rows = ranges(saved["first"], saved["count"]) % len(sim.kept_spans)
    sim.kept_spans["lane"][rows], sim.clock["loans_until"] = lanes, np.max(saved["until"])
    for name in _OF_SPANS:
        sim.kept_spans[name][rows] = saved[name]
