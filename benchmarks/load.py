"""Measures a server under many players, on loopback. Give it the whole machine.

uv run python benchmarks/load.py [crowd sizing sizing-curve one-spot websocket thousand spectators relays
resting soak]
"""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

import psutil
from attrs import evolve
from inputs import CITIES, DENSE
from measuring import Figures, run_named

from lanelife.clients.library import Client, View
from lanelife.server.hosting.config import Rest
from lanelife.server.hosting.spawn import command_process, server_process
from lanelife.server.load.cores import CoreMeter
from lanelife.server.load.measuring import Bench
from lanelife.server.load.trials import NOTHING, Trial, bench_for, run_trial

PORTO = Trial(CITIES["porto"], 500, json.dumps(DENSE))
# Denser, so that there are 200,000 agents.
THOUSAND = Trial(CITIES["porto"], 1000, json.dumps({"car": {"perLaneKm": 28, "max": 300}}))
HELSINKI = Trial(CITIES["helsinki"], 30, mods=("taxi",), spectators=30)
PORTLAND = Trial(CITIES["portland"], 50)
MOST_LATE = 0.01
CROWDS = (500, 700, 850, 1000, 1200, 1500)
SETTLING_SECONDS = 5
SOAK_CHURN = 0.5  # players a second
SOAK_SAMPLES = 30


def crowd(seconds: float = 60) -> Figures:
    """500 players join Porto at once, and drive."""
    return run_trial(PORTO, seconds)


def one_spot(seconds: float = 20) -> Figures:
    return run_trial(evolve(PORTO, one_spot=True), seconds)


def sizing(curve: bool = False, seconds: float = 20, crowds: tuple[int, ...] = CROWDS) -> Figures:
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


def relays(seconds: float = 10, spectators: int = 500, turns: int = 4) -> Figures:
    """The origin's cores with no audience, and with one behind two relays in a chain, by turns.

    Each turn with relays is compared with the two around it, since the world goes on growing.
    """
    with bench_for(PORTLAND) as bench:
        bench.join(PORTLAND.players)
        bench.settle()
        alone, relayed = [bench.measure(seconds)], []
        for _ in range(turns):
            with _two_relays(bench):
                bench.join(PORTLAND.players, spectators)
                bench.crowd.run(SETTLING_SECONDS)
                relayed.append(bench.measure(seconds))
            bench.crowd.run(1)
            alone.append(bench.measure(seconds))
    cores = [[each["server_cores"] for each in side] for side in (alone, relayed)]
    extras = [2 * with_ / sum(around) - 1 for around, with_ in zip(pairwise(cores[0]), cores[1], strict=True)]
    shown = ("server_cores", "tick_ms_mean", "agents", "others_cores")
    return {
        "extra_work_share": round(statistics.median(extras), 3),
        "extra_work_shares": [round(each, 3) for each in extras],
        "alone": {name: [each[name] for each in alone] for name in shown},
        "relayed": {name: [each[name] for each in relayed] for name in (*shown, "spectator_snapshot_rate")},
    }


@contextmanager
def _two_relays(bench: Bench) -> Iterator[None]:
    """A chain of relays, whose last the spectators join until the block ends."""
    with ExitStack() as stack:
        folder, origin = Path(stack.enter_context(tempfile.TemporaryDirectory())), bench.server
        (config := folder / "relay.toml").write_text("limits.clients = 2000\nmetrics.enabled = false\n")
        for name in ("first", "second"):
            with Client(origin.invite, spectate=True, view=NOTHING) as admin:
                invite = admin.wait(admin.command("server.invite", {"role": "relay"}))["invite"]
            line = ["relay", invite, "--bind", "127.0.0.1:0", "--config", str(config)]
            origin = stack.enter_context(command_process(line, folder / name, None))
            bench.crowd.run(1)
        bench.crowd.watched = origin
        yield
        while bench.crowd.spectators:
            bench.crowd.spectators.pop().client.close()


def resting(seconds: float = 20) -> Figures:
    """An empty Porto's cores once it rests, and the agents in its next player's first snapshot and later."""
    with tempfile.TemporaryDirectory() as scratch:
        save = Path(scratch, "porto.lanelife")
        with server_process(CITIES["porto"], save=save) as server:
            time.sleep(Rest().seconds + SETTLING_SECONDS)
            meter = CoreMeter(server.process.pid)
            time.sleep(seconds)
            cores = meter.read()["server_cores"]
            with Client(server.invite, view=View(hide=("parked",))) as player:
                player.wait()
                first, until = len(player.replica), time.monotonic() + seconds
                while time.monotonic() < until:
                    player.poll()
                    time.sleep(0.05)
                return {"server_cores": cores, "agents": [first, len(player.replica)]}


def soak(minutes: float = 30, trial: Trial = HELSINKI) -> Figures:
    """Runs a game while players come and go, by ZeroMQ and as browsers do, and spectators watch.

    The drift is how far the tick ends up from the clock.
    """
    samples, memory = [], defaultdict(list)
    with bench_for(trial) as bench:
        bench.join(trial.players // 2, trial.spectators // 2)
        bench.crowd.shared.web = bench.server.web
        bench.join(trial.players, trial.spectators)
        bench.settle()
        first = bench.status()
        processes = {"supervisor": bench.server.process.pid, **first["processes"]}
        for number in range(SOAK_SAMPLES):
            bench.crowd.shared.web = bench.server.web if number % 2 else None
            samples.append(bench.measure(minutes * 60 / SOAK_SAMPLES, SOAK_CHURN))
            for name, pid in processes.items():
                memory[name].append(round(psutil.Process(pid).memory_info().rss / 2**20, 1))
        last = bench.status()
    seconds = last["uptime"] - first["uptime"]
    return {
        "joins": round(minutes * 60 * SOAK_CHURN),
        "drift_ticks": round(last["tick"] - first["tick"] - seconds * last["tick_rate"], 1),
        "skipped_ticks": last["skipped_beats"] - first["skipped_beats"],
        "rss_mb": memory,
        **{name: [each[name] for each in samples] for name in ("agents", "tick_ms_mean", "server_cores")},
    }


BENCHMARKS: dict[str, Callable[[], Figures]] = {
    "crowd": crowd,
    "sizing": sizing,
    "sizing-curve": lambda: sizing(curve=True),
    "one-spot": one_spot,
    "websocket": lambda: run_trial(evolve(PORTO, players=300, websocket=True), 60),
    "thousand": lambda: run_trial(THOUSAND, 60),
    "spectators": lambda: run_trial(evolve(PORTLAND, spectators=2000), 30),
    "relays": relays,
    "resting": resting,
    "soak": soak,
}

if __name__ == "__main__":
    run_named(BENCHMARKS)
