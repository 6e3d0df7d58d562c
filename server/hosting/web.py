"""A server's web address: its part of the config, and the rules on who may reach it."""

import ipaddress
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from attrs import frozen

from lanelife.kernel.documents.values import Whole, read_text
from lanelife.kernel.errors import InputError, expected
from lanelife.server.access.origins import is_loopback
from lanelife.server.hosting.endpoints import LOOPBACK, Address, read_address

USUAL_PORTS = {"http": 80, "https": 443}


def _split(value: Any, wanted: str) -> SplitResult:
    """A URL with a lower-case host in ASCII, and no port that goes without saying."""
    try:
        url = urlsplit(read_text(value).strip())
        if (
            url.scheme
            and url.hostname
            and not (url.query or url.fragment or url.username or "*" in url.netloc)
        ):
            port = None if url.port == USUAL_PORTS.get(url.scheme) else url.port
            host = url.hostname.encode("idna").decode()
            return url._replace(netloc=str(Address(host, port)), path=url.path.rstrip("/"))
    except ValueError:
        pass
    raise expected(wanted, value)


def read_origin(value: Any) -> str:
    if (url := _split(value, wanted := 'a site with no path, such as "https://game.example.org"')).path:
        raise expected(wanted, value)
    return url.geturl()


def read_url(value: Any) -> str:
    url = _split(value, wanted := 'an https address, such as "https://play.example.org"')
    if url.scheme != "https" and not (url.scheme == "http" and is_local_name(url.hostname)):
        raise expected(wanted, value)
    return f"{url.geturl()}/"


def read_proxy(value: Any) -> str:
    text = read_text(value).strip().lower()
    try:
        if (
            network := ipaddress.ip_network(LOOPBACK if text == "localhost" else text, strict=False)
        ).prefixlen:
            return str(network)
    except ValueError:
        pass
    raise expected(f'the IP address of a proxy, such as "{LOOPBACK}" or "10.0.0.0/24"', value)


def is_local_name(host: str | None) -> bool:
    return host == "localhost" or is_loopback(host or "")


@frozen
class Web:
    enabled: bool = True
    bind: Annotated[Address, read_address] | None = None  # two ports above the server's
    url: Annotated[str, read_url] | None = None  # what links carry
    certificate: str | None = None
    key: str | None = None  # if it is not in the certificate's file
    proxies: tuple[Annotated[str, read_proxy], ...] = ()
    origins: tuple[Annotated[str, read_origin], ...] = ()  # other sites whose pages may join
    bytes_per_second: Annotated[int, Whole(100_000, 1 << 30)] = 8_000_000  # of downloads, to one address

    def host(self, server: Address) -> str:
        """Where it listens. Only TLS, its own or a proxy's, lets it leave loopback."""
        wanted = self.bind or (server if self.certificate else Address(LOOPBACK))
        return wanted.host if wanted.is_loopback or self.certificate or self.proxies else LOOPBACK

    def is_public(self, server: Address) -> bool:
        is_named = self.url is not None and not is_local_name(urlsplit(self.url).hostname)
        return self.enabled and (is_named or bool(self.proxies) or not is_loopback(self.host(server)))

    def check(self) -> None:
        """Raises InputError for keys that do not go together."""
        if self.key and not self.certificate:
            raise InputError("web.key needs web.certificate")
        if self.proxies and not self.url:
            raise InputError(
                'web.proxies needs web.url, the address that the proxy serves, such as "https://play.example.org"'
            )
        if self.url and self.url.startswith("https:") and not (self.certificate or self.proxies):
            raise InputError(
                "web.url is https, so give web.certificate, or name the proxy that has one in web.proxies"
            )
