"""Where a server listens, and the invites that lead there."""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from attrs import evolve

from lanelife.clients.protocol.invites import DEFAULT_PORT, Invite, data_folder, running_folder
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.endpoints import EVERYWHERE, LOOPBACK, Address
from lanelife.server.hosting.web import Web, read_url
from lanelife.server.transports.zmtp import SIGNATURE

WILDCARDS = {EVERYWHERE: LOOPBACK, "::": "::1"}
PORT_STEP, PORT_TRIES = 10, 10  # a server also uses the ports just above its own
PROBE_SECONDS = 0.5
WEB_PORTS_ABOVE, LAST_PORT = 2, 65_535
HOW_TO_OPEN = (
    "To open it, give web.certificate and web.key in the config, "
    "or name a reverse proxy in web.proxies and its address in web.url"
)


def listen(bind: Address, backlog: int | None = None, flag: str = "--bind") -> socket.socket:
    """Opens a listening socket, or raises InputError with the cause."""
    try:
        found = socket.getaddrinfo(bind.host, bind.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        both = bind.host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, backlog=backlog, dualstack_ipv6=both)
    except (socket.gaierror, UnicodeError):
        reason = "no such address"
    except OSError as error:
        reason = os.strerror(error.errno) if os.name == "posix" and error.errno else str(error.strerror)
    raise InputError(f"cannot listen on {bind}: {reason}; choose another with {flag}")


def reserve(bind: Address, cleanup: ExitStack) -> None:
    """Keeps Linux from giving a free port to a program that asks for any.

    `listen` can still take it. A gateway does so only once it has started, and again after each restart.
    """
    if sys.platform != "linux":  # elsewhere, this would keep the gateway out too
        return
    holder = cleanup.enter_context(socket.socket(socket.AF_INET6 if ":" in bind.host else socket.AF_INET))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    with suppress(OSError):  # `listen` will say why
        holder.bind((bind.host, bind.port))


def choose_address(
    bind: Address, notify: Callable[[str], None], default: int = DEFAULT_PORT
) -> tuple[Address, int]:
    """The numeric address to bind, which is free now, and the port that names the access folder.

    With no port given, it passes over those that other programs hold, as Windows holds the default.
    """
    if bind.port is not None:
        return (found := _probe(bind)), found.port or 0
    _probe(Address(bind.host, 0))  # so that a wrong host is not taken for a port in use
    for port in range(default, default + PORT_STEP * PORT_TRIES, PORT_STEP):
        try:
            found = _probe(Address(bind.host, port))
        except InputError:
            if _is_lanelife(WILDCARDS.get(bind.host, bind.host), port):
                raise InputError(
                    f"another Lanelife server is on port {port}: stop it, or choose a port with --bind"
                ) from None
        else:
            if port != default:
                notify(f"another program holds port {default}, so this server listens on port {port}")
            return found, default
    raise InputError(f"other programs hold port {default} and those after it: choose one with --bind")


def settle_web(config: Config, notify: Callable[[str], None], is_any_port: bool = False) -> Web:
    """The config's `web` with the address to bind, which is free now, and the URL that links carry.

    If the server's port was any free one, so is this by default.
    """
    if not (web := config.web).enabled:
        return web
    web.check()
    host, port = web.host(config.bind), web.bind.port if web.bind else None
    if (web.bind and host != web.bind.host) or (config.is_public and not web.is_public(config.bind)):
        notify(f"the web page stays on this machine, because beyond it a browser needs TLS. {HOW_TO_OPEN}")
    usual = min((config.bind.port or 0) + WEB_PORTS_ABOVE, LAST_PORT + 1) % (LAST_PORT + 1)
    usual = 0 if is_any_port else usual
    try:
        bind = _probe(Address(host, usual if port is None else port), "--web")
    except InputError:
        if port is not None:
            raise
        bind = _probe(Address(host, 0), "--web")
    named = config.advertise.host if config.advertise and not bind.is_loopback else bind.host
    url = f"http{'s' * bool(web.certificate)}://{Address(_reachable(named), bind.port)}"
    return evolve(web, bind=bind, url=web.url or read_url(url))


def _reachable(host: str) -> str:
    return socket.gethostname() if host in WILDCARDS else host


def _probe(bind: Address, flag: str = "--bind") -> Address:
    with listen(bind, flag=flag) as probe:
        return Address(*probe.getsockname()[:2])


def _is_lanelife(host: str, port: int) -> bool:
    """Whether a Lanelife server holds a port. One speaks first, so this sends nothing."""
    try:
        with socket.create_connection((host, port), PROBE_SECONDS) as connection:
            return connection.recv(len(SIGNATURE)) == SIGNATURE
    except OSError:
        return False


def advertised_invite(config: Config, public_key: bytes) -> Invite:
    address = config.advertise or config.bind
    host = _reachable(address.host)
    return Invite(
        host, address.port or config.bind.port or DEFAULT_PORT, public_key if config.is_encrypted else None
    )


def admin_invite(config: Config, public_key: bytes, token: str) -> Invite:
    host, key = WILDCARDS.get(config.bind.host, config.bind.host), advertised_invite(config, public_key).key
    return Invite(host, config.bind.port or DEFAULT_PORT, key, token)


def admin_invite_file(config: Config) -> Path:
    return running_folder(data_folder()) / f"{config.bind.port}.invite"
