"""The query `route`, which is searched off the tick, one at a time."""

from collections.abc import Callable
from typing import Any

import trio

from lanelife.kernel.errors import InputError
from lanelife.kernel.world import RouteQuery
from lanelife.server.access.buckets import Buckets
from lanelife.server.access.operations import query
from lanelife.server.world_process.sessions import Session
from lanelife.server.world_process.sources import Source

ROUTES_PER_SECOND, BURST = 2.0, 10
MOST_WAITING = 256


class RouteQueries:
    def __init__(self, source: Source, clock: Callable[[], float]) -> None:
        self._source, self._clock = source, clock
        self._allowances, self._turn = Buckets(ROUTES_PER_SECOND, BURST), trio.Lock()

    @query("route")
    async def route(self, session: Session, asked: RouteQuery) -> dict[str, Any] | None:
        if session.role != "admin":
            if not self._allowances.take(session.origin, self._clock()):
                raise InputError(f"too many routes: the limit is {ROUTES_PER_SECOND:g} a second")
            if self._turn.statistics().tasks_waiting >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} routes are waiting already: ask again in a moment")
        async with self._turn:
            navigator = self._source.world.navigator()
            # Not a background thread, which a busy machine would keep waiting while it holds the GIL.
            found = await trio.to_thread.run_sync(
                navigator.route, asked.start, asked.end, asked.heading, asked.type
            )
        if found is None:
            return None
        return {"points": found.points.round(2).tolist(), "length": found.length, "seconds": found.seconds}
