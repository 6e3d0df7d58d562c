"""The gateway process: it binds the clients' port, and runs a gateway on whichever world process is alive."""

import gc
import os
import sys
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import trio

from lanelife.clients.protocol.invites import data_folder
from lanelife.kernel.errors import InputError
from lanelife.server.access.keyring import Keyring
from lanelife.server.background import SWITCH_SECONDS, not_interrupting, starter
from lanelife.server.files import atomic_write
from lanelife.server.gateway.gateway import Gateway
from lanelife.server.gateway.moderation import Access
from lanelife.server.hosting import addresses
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.control import Parent, Serving
from lanelife.server.hosting.heartbeat import Heartbeat
from lanelife.server.hosting.open_files import allow_open_files
from lanelife.server.link.channel import Channel, connect
from lanelife.server.monitoring.logs import logging_to_stderr, warn
from lanelife.server.monitoring.usage import ProcessTree
from lanelife.server.transports.zeromq import zeromq_transport
from lanelife.server.web.serving import web_transport

POLL_SECONDS = 0.01
IDLE_POLL_SECONDS, IDLE_AFTER = 0.1, 10.0  # with no connection for so long


def run(pipe: Any, heartbeat: Heartbeat) -> None:
    parent = Parent(pipe)
    config = parent.settings.config
    allow_open_files(config.limits.clients + 3 * config.limits.half_open)
    with logging_to_stderr(config.log.level, config.log.format == "json"), not_interrupting():
        trio.run(_serve, parent, heartbeat)


async def _serve(parent: Parent, heartbeat: Heartbeat) -> None:
    config, keyring = (
        parent.settings.config,
        Keyring(data_folder() / "access" / str(parent.settings.access_port)),
    )
    invite = addresses.advertised_invite(config, keyring.public_key)
    web = config.web
    access = Access(
        keyring, invite, partial(_write_admin_invite, config, keyring), web.url if web.enabled else None
    )
    server = addresses.listen(config.bind, config.limits.half_open)
    with closing(zeromq_transport(server, keyring.secret_key if config.is_encrypted else None)) as transport:
        async with trio.open_nursery() as nursery:
            start = starter(nursery)
            gateway = Gateway(config, [transport], access, start, ProcessTree(os.getppid()))
            with ExitStack() as cleanup:
                if web.enabled:
                    opened = web_transport(web, config.limits, gateway.content, start)
                    gateway.add_transport(cleanup.enter_context(opened))
                parent.listen(gateway.figures)
                start(_announce, gateway, parent, access)
                gc.freeze()
                sys.setswitchinterval(SWITCH_SECONDS)
                await _loop(gateway, parent, heartbeat)
                nursery.cancel_scope.cancel()


async def _announce(gateway: Gateway, parent: Parent, access: Access) -> None:
    while not gateway.is_ready:  # noqa: ASYNC110 (it happens once)
        await trio.sleep(POLL_SECONDS / 2)
    try:
        access.write_admin_invite()
    except InputError as error:  # as on a full disk, which must not keep the players out
        warn("no admin invite", reason=error)
    parent.send(Serving(str(access.invite)))


async def _loop(gateway: Gateway, parent: Parent, heartbeat: Heartbeat) -> None:
    channel: Channel | None = None
    poll_due, busy = 0.0, trio.current_time()
    while channel is not None or not parent.wants_stop:
        heartbeat.beat()
        if channel is None and (link := parent.link) is not None:
            with suppress(OSError):  # that world has just ended, or there is no descriptor to spare
                channel = connect(link.port, link.secret)
                gateway.link_opened(channel.send, partial(connect, link.port, link.secret))
        if channel is not None:
            for message in channel.receive():
                gateway.handle(message)
            gateway.serve()
            if not channel.is_open:
                channel = None
                gateway.link_lost()
        if (now := trio.current_time()) >= poll_due:
            gateway.poll()
            busy = busy if gateway.is_idle and gateway.is_ready else now
            poll_due = now + (IDLE_POLL_SECONDS if now - busy > IDLE_AFTER else POLL_SECONDS)
        if channel is None:
            await trio.sleep_until(poll_due)
        else:
            channel.flush()
            with trio.move_on_at(poll_due):
                await trio.lowlevel.wait_readable(channel.socket)


def _write_admin_invite(config: Config, keyring: Keyring) -> None:
    with atomic_write(addresses.admin_invite_file(config), private=True) as file:
        file.write(f"{addresses.admin_invite(config, keyring.public_key, keyring.owner_token)}\n".encode())
