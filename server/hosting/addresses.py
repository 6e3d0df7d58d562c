"""Where a server listens, and the invites that lead there."""

import os
import socket
from pathlib import Path

from lanelife.clients.protocol.invites import DEFAULT_PORT, Invite, data_folder, running_folder
from lanelife.kernel.errors import InputError
from lanelife.server.access.keyring import Keyring
from lanelife.server.files import atomic_write
from lanelife.server.hosting.config import EVERYWHERE, LOOPBACK, Address, Config

WILDCARDS = {EVERYWHERE: LOOPBACK, "::": "::1"}


def resolved(bind: Address) -> Address:
    """With a numeric host and a port that is free now, which is better known before a long load."""
    port = DEFAULT_PORT if bind.port is None else bind.port
    try:
        family = socket.AF_INET6 if ":" in bind.host else socket.AF_INET
        with socket.create_server((bind.host, port), family=family) as probe:
            return Address(*probe.getsockname()[:2])
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "no such address"
        raise InputError(
            f"cannot listen on {Address(bind.host, port)}: {reason}; choose another with --bind"
        ) from None


def advertised_invite(config: Config, keyring: Keyring) -> Invite:
    address = config.advertise or config.bind
    host = socket.gethostname() if address.host in WILDCARDS else address.host
    return Invite(host, address.port or config.port, keyring.public_key if config.is_encrypted else None)


def admin_invite_file(config: Config) -> Path:
    return running_folder(data_folder()) / f"{config.port}.invite"


def write_admin_invite(config: Config, keyring: Keyring) -> None:
    host, key = WILDCARDS.get(config.bind.host, config.bind.host), advertised_invite(config, keyring).key
    with atomic_write(admin_invite_file(config), private=True) as file:
        file.write(f"{Invite(host, config.port, key, keyring.owner_token)}\n".encode())
