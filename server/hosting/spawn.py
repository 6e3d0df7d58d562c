"""A server in a process of its own, for a game, a demo or a test to start."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from attrs import frozen

from lanelife.clients.protocol.invites import Invite, find_invite, running_folder
from lanelife.kernel.errors import InputError

STOP_SECONDS = 30


@frozen
class ServerProcess:
    """A running `lanelife serve`, and the invites to it."""

    process: subprocess.Popen[bytes]
    invite: Invite  # an admin's
    guest_invite: Invite
    web: str | None = None  # the address of its page


@contextmanager
def server_process(
    world: str | Path | None = None,
    *,
    bots: int = 0,
    save: Path | None = None,
    port: int = 0,
    arguments: Sequence[str | Path] = (),
    data: Path | None = None,
    stderr: IO[bytes] | None = None,
) -> Iterator[ServerProcess]:
    """Runs `lanelife serve` on loopback until the block ends, or this process does.

    `arguments` are more of its flags. Its keys go in `data`, by default a temporary folder, so the user's own
    servers are untouched. Give the same `data` and `port` again for a server that old invites can rejoin.
    """
    flags = [
        *([world] if world else []),
        "--bind",
        f"127.0.0.1:{port}",
        *(["--save", save] if save else ["--no-save"]),
    ]
    with ExitStack() as cleanup:
        data = data or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lanelife-")))
        server = cleanup.enter_context(command_process(["serve", *flags, *arguments], data, stderr))
        if bots:
            from lanelife.clients.bots import bots_in_background

            cleanup.enter_context(bots_in_background(server.invite, bots))
        yield server


@contextmanager
def command_process(
    arguments: Sequence[str | Path], data: Path, stderr: IO[bytes] | None
) -> Iterator[ServerProcess]:
    """Runs any `lanelife` command that serves, and waits until it does."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "lanelife.server.cli",
        *map(str, arguments),
        "--until-stdin-closes",
    ]
    environment = os.environ | {"LANELIFE_DATA": str(data)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, env=environment) as process:
        try:
            assert process.stdout is not None
            before = b""
            for line in process.stdout:  # a mod's script may print too
                if line.startswith(b"lanelife://"):
                    break
                before = line
            else:
                raise InputError(f"the server did not start (exit status {process.wait()})")
            threading.Thread(target=_discard, args=(os.dup(process.stdout.fileno()),), daemon=True).start()
            guest = Invite.parse(line.decode())
            web = before.decode().strip() if before.startswith((b"http://", b"https://")) else None
            newest = max(running_folder(data).glob("*.invite"), key=lambda file: file.stat().st_mtime)
            yield ServerProcess(process, find_invite(str(newest)), guest, web)
        finally:
            assert process.stdin is not None
            # On Windows `terminate` would skip the last save, and a fork of ours may keep the pipe open.
            with suppress(OSError):
                os.write(process.stdin.fileno(), b"\n")
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _discard(output: int) -> None:
    """Reads a pipe to its end, so that a mod which prints is never held up."""
    while os.read(output, 1 << 16):
        pass
    os.close(output)
