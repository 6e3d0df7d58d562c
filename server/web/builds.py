"""Builds glTF in a worker that starts when it is first needed, and keeps what was wanted most lately."""

import pkgutil
from collections import OrderedDict
from concurrent.futures.process import BrokenProcessPool
from http import HTTPStatus
from typing import Any

import trio

from lanelife.server.monitoring.logs import warn
from lanelife.server.web.messages import Body, Refusal
from lanelife.server.workers import Pool

CACHE_BYTES = 64 << 20  # compressed, which is about 450 chunks of a city's centre
BUILD_SECONDS = 60.0
NICENESS = 2  # more than the gateway's


class Builds:
    """The mesh worker, which builds one model at a time, and the cache of what it has built."""

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._worker = trio.Lock()
        self._kept: OrderedDict[str, Body] = OrderedDict()
        self._size = 0

    async def build(self, tag: str, name: str, *arguments: Any) -> Body:
        """What the function of this name in `models` makes. `tag` stands for all that it is made from."""
        if tag not in self._kept:
            async with self._worker:
                if tag not in self._kept:
                    with trio.CancelScope(shield=True):  # the worker is busy until it ends, wanted or not
                        self._keep(tag, await trio.to_thread.run_sync(self._in_worker, name, arguments))
        self._kept.move_to_end(tag)
        return self._kept[tag]

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def _in_worker(self, name: str, arguments: tuple[Any, ...]) -> Body:
        self._pool = self._pool or Pool(1, niceness=NICENESS)
        try:
            return self._pool.submit(_build, name, arguments).result(BUILD_SECONDS)
        except (BrokenProcessPool, TimeoutError) as error:
            if self._pool:
                warn("mesh worker lost", reason=type(error).__name__)
            self.close()
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "it could not be built: try again") from None

    def _keep(self, tag: str, body: Body) -> None:
        self._kept[tag], self._size = body, self._size + len(body.data)
        while self._size > CACHE_BYTES and len(self._kept) > 1:
            self._size -= len(self._kept.popitem(last=False)[1].data)


def _build(name: str, arguments: tuple[Any, ...]) -> Body:
    return Body.compressed(pkgutil.resolve_name(f"lanelife.server.web.models:{name}")(*arguments))
