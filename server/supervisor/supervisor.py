"""Starts, watches and stops a server's processes, and shows them to the operator as one."""

import logging
import multiprocessing.connection
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import psutil
from attrs import evolve

from lanelife.kernel.errors import InputError
from lanelife.server.hosting import control
from lanelife.server.hosting.control import Settings
from lanelife.server.monitoring.logs import log
from lanelife.server.monitoring.metrics import combined
from lanelife.server.monitoring.tick_core import TickCore
from lanelife.server.supervisor.children import CHECK_SECONDS, ENTRIES, GATEWAY, WORLD, Child
from lanelife.server.terminal import ask, notice, status
from lanelife.server.workers import Failed

POLL_SECONDS = 0.1
FAILED_STARTS, RETRY_SECONDS = 4, 0.5  # in a row, before the server gives up
PARTING_SECONDS = 2.0  # for a gateway to pass on the world's last replies
UNHEALTHY_SECONDS = 2.0
_KILLED = -getattr(signal, "SIGKILL", signal.SIGTERM)


class Supervisor:
    """Keeps a world process and a gateway running, until a stop or too many failed starts."""

    def __init__(self, children: dict[str, Child]) -> None:
        self.wants_stop = False  # any thread or signal handler may set it
        self.restarts: Counter[str] = Counter()
        self._children = children
        self._failed_starts: Counter[str] = Counter()
        self._link: control.Link | None = None
        self._tick_core: TickCore | None = None
        self._world_figures: dict[str, Any] = {}
        self._suspect: str | None = None  # the handler that the world was in when it last died
        self._has_served = self._is_stopping = False
        self._failure: str | None = None
        self._loading = ExitStack()

    def close(self) -> None:
        self._loading.close()

    def figures(self) -> dict[str, Any]:
        """The server's status. Any thread may ask."""
        gateway = self._children.get(GATEWAY)
        return combined(self._world_figures, gateway.figures if gateway else {}) | {
            "restarts": dict(self.restarts)
        }

    def problems(self) -> list[str]:
        found = list(self._world_figures.get("problems", ()))
        for name in ENTRIES:
            if (child := self._children.get(name)) is None or not child.is_ready:
                found.append(f"the {name} process is starting")
            elif child.still_seconds >= UNHEALTHY_SECONDS:
                found.append(f"the {name} process's loop has not turned for {child.still_seconds:.0f} s")
        return found

    def run(self, settings: Settings, serving: Callable[[str], None]) -> None:
        """Watches the children, and returns once the world is saved and stopped.

        `serving` is told the invite when clients can first join.
        """
        self._settings, self._serving = settings, serving
        self._step = self._loading.enter_context(status("loading the world"))
        for child in self._children.values():
            child.worker.send(settings)
        reports_due = 0.0
        while WORLD in self._children:
            self._listen(POLL_SECONDS)
            if self.wants_stop and not self._is_stopping:
                self._stop()
            if (now := time.perf_counter()) >= reports_due:
                reports_due = now + CHECK_SECONDS
                self._check_children()
                if self._tick_core:
                    self._tick_core.look()
        if gateway := self._children.get(GATEWAY):
            gateway.worker.send(control.Stop())
            deadline = time.perf_counter() + PARTING_SECONDS * self._has_served
            while GATEWAY in self._children and time.perf_counter() < deadline:
                self._listen(POLL_SECONDS)
        if self._failure:
            raise InputError(self._failure)

    def _start(self, name: str, entry: str) -> None:
        self._children[name] = child = Child(name, entry)
        child.worker.send(self._settings)
        if name == GATEWAY and self._link:
            child.worker.send(self._link)

    def _stop(self) -> None:
        self._is_stopping = True
        if (world := self._children.get(WORLD)) and world.is_ready:
            world.worker.send(control.Stop())
        elif world:  # it has changed nothing yet
            self._children.pop(WORLD).worker.kill()

    def _listen(self, seconds: float) -> None:
        children: dict[Any, Child] = {child.worker.pipe: child for child in self._children.values()}
        try:
            ready = multiprocessing.connection.wait(children, seconds)
        except InterruptedError:  # Ctrl-C on Windows, whose handler has run
            return
        for pipe in ready:
            if self._children.get((child := children[pipe]).name) is child:
                self._hear(child, child.worker.receive())

    def _hear(self, child: Child, message: Any) -> None:
        match message:
            case control.Figures():
                child.figures = message.values
                if child.name == WORLD:
                    self._world_figures = message.values
            case control.Step() if not self._has_served:
                self._step(message.text)
            case control.Notice():
                notice(message.text)
            case control.Question():
                child.worker.send(not self._has_served and ask(message.text))
            case control.Link():
                self._world_is_ready(child, message)
            case control.Serving():
                child.is_ready, self._failed_starts[GATEWAY] = True, 0
                if not self._has_served:
                    self._has_served = True
                    self._loading.close()
                    self._serving(message.invite)
            case control.Stopping():
                self._is_stopping = True
            case Failed():
                self._replace(child, message.reason)
            case None:
                self._replace(child)

    def _world_is_ready(self, world: Child, link: control.Link) -> None:
        world.is_ready, self._failed_starts[WORLD] = True, 0
        self._share_link(link)
        if self._tick_core:
            self._tick_core.release()
        self._tick_core = TickCore(world.worker.pid, lambda: psutil.Process().children(recursive=True))
        # From now on it restarts from its save, whatever becomes of its files.
        if save := world.figures["save"]:
            config = self._settings.config
            saving = evolve(config.save, file=save)
            config = evolve(config, world=None, seed=None, policy={}, save=saving)
            self._settings = evolve(self._settings, config=config)
        self._settings = evolve(self._settings, is_restart=True)

    def _share_link(self, link: control.Link | None) -> None:
        self._link = link
        if gateway := self._children.get(GATEWAY):
            gateway.worker.send(link)

    def _check_children(self) -> None:
        for child in list(self._children.values()):
            if child.is_hung(is_stopping=self._is_stopping):
                self._replace(child, is_hung=True)
            elif child.is_ready and not child.still_seconds:  # or else its pipe could fill
                child.worker.send(control.Report())

    def _replace(self, child: Child, refusal: str | None = None, *, is_hung: bool = False) -> None:
        """Starts another in the place of a child that has ended or hangs, unless it is time to give up."""
        code = self._children.pop(child.name).worker.kill(grace=0 if is_hung else PARTING_SECONDS)
        handler = child.heartbeat.handler
        reason = refusal or f"the {child.name} process " + (
            "hung" if is_hung else f"ended with status {code}"
        )
        reason += f" in the handler {handler}" if handler else ""
        # A child that was killed from outside may well start next time.
        self._failed_starts[child.name] += not child.is_ready and code != _KILLED
        if self._is_stopping or self.wants_stop:
            self._is_stopping = True
            if child.name == WORLD and (refusal or (code and child.is_ready)):
                self._failure = reason
        elif not self._has_served or self._failed_starts[child.name] >= FAILED_STARTS:
            self._failure = reason
            self._stop()
        else:
            if child.name == WORLD:
                self._share_link(None)
                self._switch_off(child, is_hung)
            log("restarting", logging.ERROR, process=child.name, reason=reason)
            self.restarts[child.name] += 1
            time.sleep(RETRY_SECONDS * bool(self._failed_starts[child.name]))
            self._start(child.name, child.entry)

    def _switch_off(self, world: Child, is_hung: bool) -> None:
        """Chooses the handlers that the next world starts without.

        They are those that were off, and one that hung the world or was running at its last two deaths.
        """
        handler, off = (
            world.heartbeat.handler,
            world.figures.get("mods_switched_off", self._settings.switched_off),
        )
        is_guilty = handler is not None and (is_hung or handler == self._suspect)
        self._suspect = handler
        self._settings = evolve(
            self._settings, switched_off=(*off, *([handler] if handler and is_guilty else []))
        )
