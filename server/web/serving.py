"""Opens a web address for a gateway."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from lanelife.server.background import Start
from lanelife.server.hosting.addresses import listen
from lanelife.server.hosting.config import Limits
from lanelife.server.hosting.web import Web
from lanelife.server.web.site import Content, Site
from lanelife.server.web.transport import WebTransport


@contextmanager
def web_transport(web: Web, limits: Limits, content: Content, start: Start) -> Iterator[WebTransport]:
    """A transport for the gateway to poll, which serves its content too. `web` is from `settle_web`."""
    assert web.bind is not None
    with (
        listen(web.bind, limits.half_open, "--web") as server,
        closing(Site(content)) as site,
        closing(WebTransport(server, web, limits, site.answer, start)) as transport,
    ):
        yield transport
