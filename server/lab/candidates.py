"""What the optimiser tries: a signal and a priority flip at every junction, and a wave on every corridor."""

import numpy as np
from attrs import frozen

from lanelife.kernel.demand.plan import live_trips
from lanelife.kernel.documents.network import Point
from lanelife.kernel.graph.arrays import Array, group_any
from lanelife.kernel.graph.records import LIGHT
from lanelife.kernel.interventions import commands as c
from lanelife.kernel.interventions.streets import shown_place
from lanelife.server.lab.trials import Bench, Change

SAMPLES = 30


@frozen(eq=False)
class Candidate:
    label: str
    change: Change
    at: Point
    sites: tuple[int, ...] = ()

    def __add__(self, other: "Candidate") -> "Candidate":
        return Candidate(f"{self.label} + {other.label}", self.change + other.change, self.at)


def find_candidates(bench: Bench) -> list[Candidate]:
    bench.stage(())
    overlay, stretches = bench.world.core.overlay, bench.world.core.sim.stretches
    streets, found = overlay.streets, list[Candidate]()
    is_light = stretches["control"][streets.stop_lines(streets.approaches)] == LIGHT
    lit = group_any(streets.approach_sites, is_light, len(streets.site_of))
    flipped = {each.target for each in overlay.items.values() if isinstance(each.command, c.SetPriority)}
    for site in sorted(np.flatnonzero(streets.crossed).tolist(), key=streets.site_place):
        at = streets.site_place(site)
        options: dict[str, c.Intervention] = (
            {"Remove the signal": c.RemoveSignal(at)}
            if lit[site]
            else {"Signal": c.SetSignal(at), "Flip priority": c.SetPriority(at, site not in flipped)}
        )
        for verb, command in options.items():
            found.append(Candidate(f"{verb} at {shown_place(at)}", (c.to_data(command),), at, (site,)))
    for corridor in overlay.corridors.all:
        wave = c.SetWave(*streets.spot(corridor.middle))
        name, staged = overlay.staged([wave]).popitem()
        if overlay.items.get(name) != staged:
            sites = tuple(signal.site for signal in corridor.signals)
            found.append(Candidate(staged.label, (c.to_data(wave),), wave.at, sites))
    return found


def busiest(bench: Bench, candidates: list[Candidate], most: int) -> list[Candidate]:
    """Those that the baseline's cars spend most time at, in their own order."""
    if len(candidates) <= most:
        return candidates
    cars = _cars_at_sites(bench)
    ranked = sorted(candidates, key=lambda each: -cars[list(each.sites)].sum())
    kept = set(ranked[:most])
    return [each for each in candidates if each in kept]


def _cars_at_sites(bench: Bench) -> Array:
    bench.stage(())
    bench.advance(bench.study.warm_up)
    sim, site_of = bench.world.core.sim, bench.world.core.overlay.streets.site_of
    cars = np.zeros(len(site_of), np.int64)
    for _ in range(SAMPLES):
        bench.advance(max(bench.study.seconds / SAMPLES, 1))
        lanes = sim.legs["lane"][sim.agents["first_leg"][live_trips(sim)]]
        cars += np.bincount(site_of[sim.lanes["junction"][lanes]], minlength=len(cars))
    return cars
