"""The secret by which a player is the same player tomorrow."""

import hmac
import json
import os
import secrets
import tempfile
from pathlib import Path

from lanelife.clients.protocol.invites import Invite, data_folder
from lanelife.clients.protocol.messages import SECRET_BYTES

FORMAT = "lanelife/player@1"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class SecretError(ValueError):
    """A secret that cannot be used, read or stored. The message never repeats it."""


def secret_for(secret: bytes | str, invite: Invite) -> bytes:
    """Derives the secret that one server is sent, from which it cannot work out any other's.

    A server is known by its key, which it has to prove, or with none by its address.
    """
    secret = secret.encode() if isinstance(secret, str) else secret
    if not isinstance(secret, bytes) or len(secret) < SECRET_BYTES:
        raise SecretError(f"secret: expected {SECRET_BYTES} or more random bytes or characters")
    host = "localhost" if invite.host.lower() in _THIS_MACHINE else invite.host.lower()
    server = b"key " + invite.key if invite.key else f"address {host} {invite.port}".encode()
    return hmac.digest(secret, server, "sha256")


def user_secret(profile: str = "") -> bytes:
    """This user's secret, which is made at its first use. Each `profile` is another player."""
    file = data_folder() / "player.json"
    try:
        if not file.exists():
            _create(file)
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT or len(secret := bytes.fromhex(stored["secret"])) < SECRET_BYTES:
            raise ValueError
    except OSError as error:
        raise SecretError(f"{file}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        problem = f"expected a {FORMAT} file. Restore it, or delete it to become a new player"
        raise SecretError(f"{file}: {problem}") from None
    return hmac.digest(secret, profile.strip().casefold().encode(errors="replace"), "sha256")


def _create(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:  # only its owner reads it
        json.dump({"format": FORMAT, "secret": secrets.token_hex()}, draft)
        draft.flush()
        os.fsync(draft.fileno())
    if file.exists():  # another viewer was quicker
        Path(draft.name).unlink()
    else:
        Path(draft.name).replace(file)
