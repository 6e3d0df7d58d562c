"""What a gateway has of the world that can be downloaded, and who may have it."""

from collections.abc import Mapping

from lanelife.clients.protocol import codec
from lanelife.clients.protocol.messages import Catalog
from lanelife.server.gateway.admission import Admission
from lanelife.server.gateway.maps import Maps
from lanelife.server.link.frames import Frame
from lanelife.server.streaming.chunk_map import ChunkMap


class Content:
    def __init__(self, maps: Maps, admission: Admission) -> None:
        self._maps, self.check_access = maps, admission.check_access
        self.catalog = Catalog()
        self.assets: Mapping[str, bytes] = {}
        self.credit: str | None = None

    @property
    def chunk_map(self) -> ChunkMap | None:
        return self._maps.map if self.catalog.classes else None

    def follow(self, frame: Frame) -> None:
        if frame.assets is not None:
            self.assets = frame.assets
        if frame.description:
            self.catalog = codec.decode_from_server(frame.description.catalog)
            self.credit = codec.decode_from_server(frame.description.welcome).attribution
