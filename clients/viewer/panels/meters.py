"""The figures of the heads-up display, sampled a few times a second."""

from typing import Any

import numpy as np

from lanelife.clients.viewer.session import Session

SAMPLE_SECONDS, HISTORY = 0.5, 120
KMH = 3.6  # per m/s


class Meters:
    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.speed, self.throughput = (
            np.zeros(0, np.float32),
            np.zeros(0, np.float32),
        )  # km/h; vehicle-km a minute
        self.frame_rate = self.bandwidth = 0.0  # per second
        self.status: dict[str, Any] = {}
        self._elapsed, self._frames, self._bytes = 0.0, 0, 0

    def update(self, session: Session, seconds: float) -> None:
        self._elapsed, self._frames = self._elapsed + seconds, self._frames + 1
        self.status = session.client.watch("status", every=1.0) or self.status
        if self._elapsed < SAMPLE_SECONDS:
            return
        received, agents, classes = (
            session.client.bytes_received,
            session.agents,
            session.replica.catalog.classes,
        )
        self.frame_rate, self.bandwidth = (
            self._frames / self._elapsed,
            (received - self._bytes) / self._elapsed,
        )
        self._elapsed, self._frames, self._bytes = 0.0, 0, received
        counted = np.isinf(agents["left"]) & ((agents["consist"] == 0) | (agents["consist"] == agents["id"]))
        counts = np.bincount(agents["agent_class"][counted], minlength=len(classes))
        self.counts = {kind.name: int(count) for kind, count in zip(classes, counts, strict=False)}
        driven = [index for index, kind in enumerate(classes) if kind.motion == "drive"]
        speeds = abs(agents["speed"][counted & np.isin(agents["agent_class"], driven)]) * KMH
        if len(speeds) or len(self.speed):
            self.speed = np.append(self.speed[1 - HISTORY :], speeds.sum() / max(len(speeds), 1))
            self.throughput = np.append(self.throughput[1 - HISTORY :], speeds.sum() / 60)
