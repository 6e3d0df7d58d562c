"""Decides whether a request may be heard, and whom it is from.

Any page that a user visits can send requests to loopback, and can point a name of its own there. So both the
`Host` and the `Origin` must be ours.
"""

import ipaddress
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from lanelife.kernel.errors import InputError
from lanelife.server.access.origins import is_loopback, parsed_address
from lanelife.server.hosting.web import Web, is_local_name, read_origin
from lanelife.server.web.messages import Refusal, Request

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; frame-ancestors {}"
)


class Trust:
    """Checks a request's host, origin and proxy against the `[web]` settings."""

    def __init__(self, web: Web) -> None:
        url = urlsplit(web.url or "")
        self._host, self._scheme = url.hostname, "https" if web.certificate else "http"
        self._origins = {*web.origins, f"{url.scheme}://{url.netloc}"}
        self._proxies = list(map(ipaddress.ip_network, web.proxies))
        self._headers = {
            "content-security-policy": POLICY.format(" ".join(web.origins) or "'none'"),
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "no-referrer",
            "x-content-type-options": "nosniff",
            "vary": "origin, accept-encoding",
        }

    def is_proxy(self, peer: str) -> bool:
        address = parsed_address(peer)
        return address is not None and any(address in network for network in self._proxies)

    def sender(self, request: Request, peer: str) -> str:
        """The address that a request is from. It raises Refusal for one that must not be heard."""
        host, origin = request.header("host"), request.header("origin")
        is_local = is_local_name(name := _name_in(host))
        if not is_local and name != self._host:
            raise Refusal(HTTPStatus.FORBIDDEN, "this server does not go by that name: see web.url")
        is_embedded = request.header("sec-fetch-mode") == "no-cors" and request.header("sec-fetch-site") in (
            "cross-site",
            "same-site",
        )
        if is_embedded or (origin and not self._allows(origin, host)):
            raise Refusal(HTTPStatus.FORBIDDEN, "that site may not use this server: see web.origins")
        if self.is_proxy(peer) and (
            request.header("x-forwarded-for") or not is_local or not is_loopback(peer)
        ):
            return self._forwarded(request)
        if self._scheme == "http" and not is_loopback(peer):
            raise Refusal(HTTPStatus.FORBIDDEN, "only the proxy may connect without TLS: see web.proxies")
        return peer

    def headers(self, request: Request | None) -> dict[str, str]:
        """The security headers of every response, with those for CORS if its origin is allowed."""
        if request is None or (origin := request.header("origin")) not in self._origins:
            return self._headers
        return self._headers | {
            "access-control-allow-origin": origin,
            "access-control-allow-headers": "authorization",
            "access-control-expose-headers": "etag",
            "access-control-max-age": "7200",
        }

    def _allows(self, origin: str, host: str) -> bool:
        with suppress(InputError):
            return read_origin(origin) in (*self._origins, read_origin(f"{self._scheme}://{host}"))
        return False

    def _forwarded(self, request: Request) -> str:
        """The last address that our own proxies did not write. Those before it are the client's own claim."""
        if request.header("x-forwarded-proto").rpartition(",")[2].strip().lower() in ("http", "ws"):
            raise Refusal(HTTPStatus.FORBIDDEN, "use https")
        hops = [each.strip() for each in request.header("x-forwarded-for").split(",")]
        while len(hops) > 1 and self.is_proxy(hops[-1]):
            hops.pop()
        if (address := parsed_address(hops[-1]) or parsed_address(_name_in(hops[-1]) or "")) is None:
            raise Refusal(
                HTTPStatus.BAD_REQUEST, "the proxy must give the client's address in X-Forwarded-For"
            )
        return str(address)


def _name_in(host: str) -> str | None:
    """A host without its port."""
    with suppress(ValueError):
        url = urlsplit(f"//{host}")
        return url.hostname if url.netloc == host and "@" not in host else None
    return None
