"""Lets the standing observers' rings rest while the server is empty."""

from lanelife.kernel.commands import RestRings
from lanelife.server.monitoring.logs import log
from lanelife.server.world_process.sessions import Sessions
from lanelife.server.world_process.sources import LiveSource, Source, submit_quietly


class Resting:
    """Rests the rings after `seconds` with no session, or with None never, and wakes them for the next."""

    def __init__(self, source: Source, sessions: Sessions, seconds: float | None) -> None:
        self._source, self._sessions, self._seconds = source, sessions, seconds
        self._empty_since: float | None = None
        self.is_resting = source.world.is_resting

    def observe(self, now: float) -> None:
        """Call it between the joins and the tick, so that a newcomer's first snapshot is full."""
        if not isinstance(self._source, LiveSource):
            return
        if len(self._sessions) or self._seconds is None:
            self._empty_since = None
            self._set(resting=False)
        elif self._empty_since is None:
            self._empty_since = now
        elif now - self._empty_since >= self._seconds:
            self._set(resting=True)

    def _set(self, *, resting: bool) -> None:
        if resting != self.is_resting:
            self.is_resting = resting
            submit_quietly(self._source, RestRings(resting))
            log("resting" if resting else "awake", tick=self._source.world.tick)
