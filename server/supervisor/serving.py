"""Runs a server from a config: its address, its signals, its log and its metrics."""

import os
import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from attrs import evolve

from lanelife.clients.protocol.invites import DEFAULT_PORT
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.addresses import admin_invite_file, choose_address, reserve, settle_web
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.control import Relayed, Settings
from lanelife.server.hosting.endpoints import LOOPBACK, Address
from lanelife.server.monitoring.logs import log, logging_to_stderr, warn
from lanelife.server.supervisor.children import ENTRIES, GATEWAY, Child
from lanelife.server.supervisor.supervisor import Supervisor
from lanelife.server.terminal import notice
from lanelife.server.workers import KEYBOARD_SIGNALS

RELAY_PORT = 7780  # past all that a server may take by default
STOP_SIGNALS = [*KEYBOARD_SIGNALS, signal.SIGTERM]


def serve(
    children: dict[str, Child],
    config: Config,
    replay: Path | None = None,
    owner: int | None = None,
    relayed: Relayed | None = None,
) -> None:
    """Serves until a signal or a `stop` command, and returns with the world saved.

    `owner` is a pipe from the program that the server belongs to. A byte on it, or its end, stops it too.
    """
    if GATEWAY not in children:
        children[GATEWAY] = Child(GATEWAY, ENTRIES[GATEWAY])
    with ExitStack() as cleanup:
        supervisor = cleanup.enter_context(closing(Supervisor(children)))
        bind, access_port = choose_address(config.bind, notice, RELAY_PORT if relayed else DEFAULT_PORT)
        reserve(bind, cleanup)
        config = evolve(
            config, bind=bind, web=settle_web(evolve(config, bind=bind), notice, config.bind.port == 0)
        )
        if config.web.enabled and config.web.bind:
            reserve(config.web.bind, cleanup)
        web = config.web.url if config.web.enabled else None
        cleanup.enter_context(logging_to_stderr(config.log.level, config.log.format == "json"))
        metrics = _start_metrics(config, supervisor, cleanup)
        if owner is not None:
            threading.Thread(target=_stop_with_owner, args=(supervisor, owner), daemon=True).start()

        def stop(number: int, _: object) -> None:
            log("signal", signal=signal.Signals(number).name)
            supervisor.wants_stop = True

        def serving(invite: str) -> None:
            cleanup.callback(admin_invite_file(config).unlink, missing_ok=True)
            for number in STOP_SIGNALS:
                signal.signal(number, stop)
            status = supervisor.figures()
            about: dict[str, Any] = {
                "bind": bind,
                "encrypted": config.is_encrypted,
                "guests": config.guest_role,
            }
            log(
                "serving",
                world=status["name"],
                tick=status["tick"],
                **about,
                save=status["save"],
                metrics=metrics,
                web=web,
            )
            # The invite is all that goes to standard output, unless `server_process` reads it.
            print(invite if owner is None else f"{web or ''}\n{invite}", flush=True)
            if web and owner is None and config.log.format == "text":
                notice(f"in a browser: {web}")

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # until then there is nothing to save
        supervisor.run(Settings(config, access_port, replay, relayed=relayed), serving)


def _stop_with_owner(supervisor: Supervisor, owner: int) -> None:
    os.read(owner, 1)
    supervisor.wants_stop = True


def _start_metrics(config: Config, supervisor: Supervisor, cleanup: ExitStack) -> str | None:
    if not config.metrics.enabled:
        return None
    from lanelife.server.monitoring.endpoint import serving_metrics

    bind = config.metrics.bind or Address(LOOPBACK)
    wanted = (config.bind.port or 0) + 1 if bind.port is None else bind.port
    try:
        endpoint = serving_metrics(bind.host, wanted, supervisor.figures, supervisor.problems)
        return f"http://{Address(bind.host, cleanup.enter_context(endpoint))}/metrics"
    except (OSError, OverflowError) as error:
        if config.metrics.bind is not None:
            raise InputError(
                f"metrics.bind: cannot listen on {Address(bind.host, wanted)}: {error}"
            ) from None
        warn("no metrics", port=wanted, reason=error)
        return None
