"""Gathers the figures of the heads-up display."""

from collections import deque
from typing import Any

import numpy as np

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.protocol.records import Footing
from lanelife.clients.viewer.session.session import Session

SAMPLE_SECONDS, HISTORY = 0.5, 120
SHORTEST_COUNT = 10  # s over which trips are counted; until then, the mean since the start shows
KMH = 3.6  # per m/s


class Stats:
    """Agent counts, speed, throughput, bandwidth and frame rate, sampled twice a second."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.speed, self.throughput = np.zeros(0, np.float32), np.zeros(0, np.float32)
        self.throughput_unit = "km/min"
        self._trips: deque[tuple[int, int]] = deque(maxlen=HISTORY // 2)  # with the tick of each count
        self.frame_rate = self.bandwidth = 0.0  # per second
        self.status: dict[str, Any] = {}
        self._elapsed, self._frames, self._bytes = 0.0, 0, 0

    def update(self, session: Session, seconds: float) -> None:
        self._elapsed, self._frames = self._elapsed + seconds, self._frames + 1
        self.status = session.client.watch("status", every=1.0) or self.status
        if self._elapsed < SAMPLE_SECONDS:
            return
        received = session.client.bytes_received
        agents = session.agents
        classes = session.replica.catalog.classes
        self.frame_rate = self._frames / self._elapsed
        self.bandwidth = (received - self._bytes) / self._elapsed
        self._elapsed, self._frames, self._bytes = 0.0, 0, received
        counted = np.isinf(agents["left"]) & ((agents["consist"] == 0) | (agents["consist"] == agents["id"]))
        counts = np.bincount(agents["agent_class"][counted], minlength=len(classes))
        running = self.status.get("world", {}).get("agents", ())
        self.counts = {
            kind.name: int(count)
            for kind, count in zip(classes, counts, strict=False)
            if count or kind.name in running
        }
        driven = [index for index, kind in enumerate(classes) if kind.motion == "drive"]
        counted &= ~np.isin(agents["footing"], (Footing.PARKED, Footing.PROP))
        speeds = abs(agents["speed"][counted & np.isin(agents["agent_class"], driven)]) * KMH
        if len(speeds) or len(self.speed):
            self.speed = np.append(self.speed[1 - HISTORY :], speeds.sum() / max(len(speeds), 1))
            latest = self._throughput(session, speeds)
            self.throughput = np.append(self.throughput[1 - HISTORY :], np.float32(latest))

    def _throughput(self, session: Session, speeds: Array) -> float:
        """Trips finished a minute, where cars have destinations.

        Elsewhere, the distance that they cover together.
        """
        metrics, welcome = session.lab_state.get("metrics"), session.replica.welcome
        unit = "trips/min" if metrics else "km/min"
        if unit != self.throughput_unit:
            self.throughput, self.throughput_unit = self.throughput[:0], unit
        if not metrics or not welcome:
            return speeds.sum() / 60
        if self._trips and metrics["trips"] < self._trips[-1][1]:  # the demand has started again
            self._trips.clear()
        self._trips.append((session.replica.tick, metrics["trips"]))
        ticks, trips = np.subtract(self._trips[-1], self._trips[0])
        return (
            trips / ticks * welcome.tick_rate * 60
            if ticks > welcome.tick_rate * SHORTEST_COUNT
            else metrics["throughput"]
        )
