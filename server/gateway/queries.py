"""What a gateway answers with no help from the world, and the figures of the server as a whole."""

import os
from typing import Annotated, Any

from attrs import frozen

from lanelife.clients.protocol.messages import ASSET_PART_BYTES
from lanelife.kernel.documents.values import Count, positive
from lanelife.kernel.errors import InputError, shown
from lanelife.server.access.operations import command, query
from lanelife.server.gateway.clients import Client, Clients
from lanelife.server.gateway.content import Content
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link.frames import FOR_ADMINS, Frame
from lanelife.server.monitoring.metrics import Phases, combined
from lanelife.server.monitoring.usage import ProcessTree


@frozen
class AssetPart:
    name: str
    offset: Count = 0


@frozen
class Window:
    """The payload of the query `server`: how far back its tick times go."""

    seconds: Annotated[float, positive(86_400)] = 10.0


class Queries:
    def __init__(
        self,
        clients: Clients,
        streams: Streams,
        upstream: Upstream,
        content: Content,
        phases: Phases,
        server: ProcessTree,
        web: str | None,
    ) -> None:
        self._clients, self._streams, self._upstream = clients, streams, upstream
        self._phases, self._server = phases, server
        self._content, self._web = content, web
        self._status: dict[str, Any] = {}

    def follow(self, frame: Frame) -> None:
        if frame.status is not None:
            self._status = {
                key: value for key, value in self._with_own(frame.status).items() if key not in FOR_ADMINS
            }

    def own_figures(self) -> dict[str, Any]:
        clients = self._clients
        return {
            "half_open": clients.half_open,
            "snapshots": self._streams.snapshots_sent,
            "bytes": {"in": clients.bytes_in, "out": clients.bytes_out},
            "phase_seconds": dict(self._phases.seconds),
            "refusals": dict(clients.refusals),
            "processes": {"gateway": os.getpid()},
        }

    @query("status")
    def status(self, client: Client) -> dict[str, Any]:
        """The figures as of a moment ago, so that asking costs nothing."""
        return self._status

    @query("server", "admin")
    async def server(self, client: Client, window: Window) -> dict[str, Any]:
        return self._with_own(await self._upstream.ask("status", window.seconds)) | {
            "rss_mb": self._server.megabytes(),
            "web": self._web,
        }

    @query("asset")
    def asset(self, client: Client, part: AssetPart) -> dict[str, Any]:
        if (data := self._content.assets.get(part.name)) is None:
            raise InputError(f"there is no asset {shown(part.name)}")
        return {"size": len(data), "data": data[part.offset : part.offset + ASSET_PART_BYTES]}

    @command("server.audit", "admin")
    def audit(self, client: Client) -> None:
        """From now on, a "truth" event follows each of this connection's snapshots."""
        assert client.row is not None
        self._streams.audited.add(client.row)

    def _with_own(self, status: dict[str, Any]) -> dict[str, Any]:
        return combined(status, self.own_figures())
