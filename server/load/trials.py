"""One trial: start a server, connect the players, let the rings fill, then measure."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import zmq
from attrs import frozen

from lanelife.clients.library import Client, RefusedError, View
from lanelife.kernel.errors import InputError
from lanelife.server.background import not_interrupting
from lanelife.server.hosting.open_files import allow_open_files
from lanelife.server.hosting.spawn import ServerProcess, server_process
from lanelife.server.load.crowd import Crowd
from lanelife.server.load.measuring import Bench
from lanelife.server.load.players import Shared
from lanelife.server.load.priority import start_patiently

SPARE_SOCKETS = 64
SOCKETS_PER_CLIENT = 3  # ZeroMQ frees a closed one in its own time
FILES_PER_SOCKET = 2
MOST_HALF_OPEN = 20_000
NOTHING = View(range=0, map_reach=0)


@frozen
class Trial:
    world: Path
    players: int
    policy: str | None = None
    mods: tuple[str, ...] = ()
    curve: bool = False
    one_spot: bool = False
    thin: bool = False
    websocket: bool = False
    spectators: int = 0

    @property
    def clients(self) -> int:
        return self.players + self.spectators


def run_trial(
    trial: Trial, seconds: float, churn: float = 0.0, progress: Callable[[str], None] = lambda step: None
) -> dict[str, Any]:
    with bench_for(trial) as bench:
        progress(f"connecting {trial.clients} clients")
        joining = bench.join(trial.players, trial.spectators)
        progress("letting the rings fill")
        bench.settle()
        progress(f"measuring for {seconds:g} s")
        return bench.measure(seconds, churn) | joining


@contextmanager
def bench_for(trial: Trial) -> Iterator[Bench]:
    """A running server that none of the players has joined yet."""
    allow_open_files(FILES_PER_SOCKET * SOCKETS_PER_CLIENT * trial.clients)
    context = zmq.Context()
    context.set(zmq.MAX_SOCKETS, SOCKETS_PER_CLIENT * trial.clients + SPARE_SOCKETS)
    start_patiently(context)
    try:
        with (
            _server_for(trial) as server,
            not_interrupting(),  # real players are elsewhere, and would not interrupt a tick
            context,
            Client(server.invite, spectate=True, view=NOTHING, context=context) as admin,
        ):
            spots = admin.wait(admin.query("road_spots", {"count": trial.players}))
            spots = spots[:1] * trial.players if trial.one_spot else spots
            shared = Shared(context, len(spots), server.web if trial.websocket else None)
            world_pid = admin.wait(admin.query("server"))["processes"]["world"]
            with closing(Crowd(server, spots, shared, world_pid)) as crowd:
                yield Bench(server, admin, crowd)
    except (RefusedError, TimeoutError) as error:
        raise InputError(str(error)) from None


@contextmanager
def _server_for(trial: Trial) -> Iterator[ServerProcess]:
    settings = {
        "guests": "player",
        "thinWhenOverloaded": trial.thin,
        "limits.clients": trial.clients + SPARE_SOCKETS,
        "limits.halfOpen": min(2 * trial.clients + SPARE_SOCKETS, MOST_HALF_OPEN),
        "log.level": "warning",
        "metrics.enabled": False,
        "encrypt": trial.curve,
    }
    with tempfile.TemporaryDirectory(prefix="lanelife-") as name:
        config = Path(name) / "load.toml"
        config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        flags = ["--config", str(config), *(f"--mod={mod}" for mod in trial.mods)]
        flags += ["--policy", trial.policy] if trial.policy else []
        with server_process(trial.world, save=Path(name) / "load.lanelife", arguments=flags) as server:
            yield server
