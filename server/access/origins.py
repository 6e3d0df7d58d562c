"""Where a client comes from, for the limits that must outlast its session."""

import hashlib
import ipaddress
from functools import lru_cache

HOME_PREFIX = 64  # one IPv6 subscriber has all the addresses under this many bits
KEY_DIGITS = 24


def is_loopback(host: str) -> bool:
    address = parsed_address(host)
    return address is not None and address.is_loopback


@lru_cache(1 << 15)
def network_of(host: str) -> str:
    """An address's network, which is the same for all that one subscriber can choose among."""
    if isinstance(address := parsed_address(host), ipaddress.IPv6Address):
        return str(ipaddress.IPv6Network((int(address), HOME_PREFIX), strict=False))
    return str(address or host)


def origin_of(session_key: str, token_id: str | None, address: str) -> str:
    """Who spends a limit: a token and an address together, or a guest's own session on loopback."""
    if token_id is None and is_loopback(address):
        return f"session {session_key[:8]}"
    return f"{'a guest' if token_id is None else f'token {token_id}'} at {network_of(address)}"


def player_key(source: str, proof: bytes) -> str:
    """A player's lasting key: a hash of their proof, whose source is "invite", "secret" or "session"."""
    return hashlib.sha256(f"player by {source} ".encode() + proof).hexdigest()[:KEY_DIGITS]


def parsed_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
