"""Measures a server under many players, on loopback. Give it the whole machine.

uv run python benchmarks/load.py [crowd sizing sizing-curve one-spot websocket soak]
"""

import json
from collections.abc import Callable

import numpy as np
from attrs import evolve
from inputs import CITIES, DENSE
from measuring import Figures, run_named

from lanelife.server.load.trials import Trial, bench_for, run_trial

PORTO = Trial(CITIES["porto"], 500, json.dumps(DENSE))
HELSINKI = Trial(CITIES["helsinki"], 30)
MOST_LATE = 0.01
CROWDS = range(300, 1501, 50)
SOAK_CHURN = 0.5  # players a second
SOAK_SAMPLES = 30


def crowd(seconds: float = 60) -> Figures:
    """500 players join Porto at once, and drive."""
    return run_trial(PORTO, seconds)


def one_spot(seconds: float = 20) -> Figures:
    return run_trial(evolve(PORTO, one_spot=True), seconds)


def sizing(curve: bool = False, seconds: float = 20, crowds: range = CROWDS) -> Figures:
    """Adds players until ticks are late."""
    steps = []
    with bench_for(evolve(PORTO, players=crowds[-1], curve=curve)) as bench:
        for players in crowds:
            bench.join(players)
            bench.settle()
            steps.append(bench.measure(seconds))
            if steps[-1]["late_tick_share"] > MOST_LATE:
                break
    held = [step["players"] for step in steps if step["late_tick_share"] <= MOST_LATE]
    return {"most_players": max(held, default=0), "steps": steps}


def soak(minutes: float = 30, trial: Trial = HELSINKI) -> Figures:
    """Runs a server while players come and go. The drift is how far the tick ends up from the clock."""
    with bench_for(trial) as bench:
        bench.join(trial.players)
        bench.settle()
        first = bench.status()
        samples = [bench.measure(minutes * 60 / SOAK_SAMPLES, SOAK_CHURN) for _ in range(SOAK_SAMPLES)]
        last = bench.status()
    seconds, memory = last["uptime"] - first["uptime"], [sample["server_rss_mb"] for sample in samples]
    later = memory[SOAK_SAMPLES // 2 :]
    return {
        "joins": round(minutes * 60 * SOAK_CHURN),
        "drift_ticks": round(last["tick"] - first["tick"] - seconds * last["tick_rate"], 1),
        "skipped_ticks": last["skipped_beats"] - first["skipped_beats"],
        "mb_an_hour_in_the_second_half": round(
            np.polyfit(np.linspace(0, minutes / 60 / 2, len(later)), later, 1)[0], 1
        ),
        "server_rss_mb": memory,
        **{name: [each[name] for each in samples] for name in ("agents", "tick_ms_mean", "server_cores")},
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "crowd": crowd,
    "sizing": sizing,
    "sizing-curve": lambda: sizing(curve=True),
    "one-spot": one_spot,
    "websocket": lambda: run_trial(evolve(PORTO, players=300, websocket=True), 60),
    "soak": soak,
}

if __name__ == "__main__":
    run_named(BENCHMARKS)
