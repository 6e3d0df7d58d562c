"""A host and a port, as a config or a flag gives them."""

from typing import Any
from urllib.parse import urlsplit

from attrs import frozen

from lanelife.clients.protocol.invites import DEFAULT_PORT
from lanelife.kernel.documents.values import read_text
from lanelife.kernel.errors import expected
from lanelife.server.access.origins import is_loopback

LOOPBACK = "127.0.0.1"
EVERYWHERE = "0.0.0.0"


@frozen
class Address:
    host: str
    port: int | None = None

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def __str__(self) -> str:
        return (f"[{self.host}]" if ":" in self.host else self.host) + (f":{self.port}" if self.port else "")


def read_address(value: Any) -> Address:
    """Reads `HOST`, `HOST:PORT` or `PORT`, with or without `tcp://`. Port 0 or `*` is any free one."""
    text = str(value) if type(value) is int else read_text(value).strip().lower().removeprefix("tcp://")
    text = f"{LOOPBACK}:{text}" if text.isdigit() else text.replace(":*", ":0")
    try:
        url = urlsplit(f"//{text}")
        if url.hostname and not url.path:
            return Address({"*": EVERYWHERE, "localhost": LOOPBACK}.get(url.hostname, url.hostname), url.port)
    except ValueError:
        pass
    raise expected(f'an address such as "{LOOPBACK}:{DEFAULT_PORT}"', value)
