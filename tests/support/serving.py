"""Real servers and clients, on loopback."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import msgpack
import psutil
import zmq
from typer.testing import CliRunner

from lanelife.clients.library import Client, View
from lanelife.clients.library.sockets import connect_dealer, new_dealer
from lanelife.server.cli.commands import app
from lanelife.server.hosting.control import Settings
from lanelife.server.hosting.spawn import server_process
from lanelife.server.world_process.loading import Console, open_live
from support.forking import forked

FAR = 5000  # where the second grid lies
NOTHING = View(range=0, map_reach=0)
PATIENCE = 120  # seconds. Only a failure waits so long, however busy the machine
QUIET = "thinWhenOverloaded = false\nmetrics.enabled = false\n"
# A test leaves its clients unpolled while it waits for something else, which may take long.
UNHURRIED = {"silenceSeconds": 600, "graceSeconds": 600, "handshakeSeconds": 60}


def grid(x):
    lines = [[[x - 300, at], [x + 300, at]] for at in (-150, 0, 150)]
    lines += [[[x + at, -300], [x + at, 300]] for at in (-150, 0, 150)]
    return [{"id": f"{x}/{index}", "class": "road", "points": points} for index, points in enumerate(lines)]


def write_scene(folder, name="grids", xs=(0, FAR), **ambient):
    network = {"format": "molen/transport-network@1", "ways": [way for x in xs for way in grid(x)]}
    scene = {
        "format": "molen/scene@3",
        "name": name,
        "entities": [{"id": "eye", "components": {"transform": {"pos": [20, 0, 20]}}}],
        "ambient": {"network": network, "observer": "eye", **ambient},
    }
    (path := folder / f"{name}.json").write_text(json.dumps(scene))
    return path


def write_config(folder, config=QUIET):
    limits = "".join(f"limits.{key} = {value}\n" for key, value in UNHURRIED.items() if key not in config)
    (path := folder / "server.toml").write_text(limits + config)
    return path


@contextmanager
def serving(folder, config="", world=None, base=QUIET, arguments=(), fresh=False, **options):
    """A server whose keys and log are in `folder`."""
    arguments = ["--config", write_config(folder, base + config), *arguments]
    world = write_scene(folder) if world is None else world
    with (
        (folder / "log").open("ab") as log,
        forked(
            server_process(world, arguments=arguments, data=folder / "data", stderr=log, **options), fresh
        ) as server,
    ):
        children = psutil.Process(server.process.pid).children()
        yield server
    until(lambda: all(map(has_ended, children)))  # those of a killed server may still hold its save and port
    assert "Traceback" not in (text := (folder / "log").read_text()), text


def has_ended(process):
    try:
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        )
    except psutil.NoSuchProcess:
        return True


@contextmanager
def opened_live(config, notify=print, ask=lambda question: False):
    """What a server would run, in this process."""
    with ExitStack() as cleanup:
        yield open_live(Settings(config, 0), Console(lambda step: None, notify, ask), cleanup)


def child_of(admin, name):
    """The server's "world" or "gateway" process."""
    return psutil.Process(ask(admin, "server")["processes"][name])


def kill_child(admin, name):
    """Kills the "world" or the "gateway", and waits until the admin is back."""
    process, welcome = child_of(admin, name), admin.replica.welcome
    process.kill()
    until(lambda: admin.replica.welcome is not welcome, admin)


@contextmanager
def joined(invite, **options):
    with Client(invite, **options) as client:
        client.wait(timeout=PATIENCE)
        yield client


def admin_of(server):
    return joined(server.invite, spectate=True, view=NOTHING)


def do(client, name, /, **payload):
    return client.wait(client.command(name, payload), PATIENCE)


def ask(client, name, /, **payload):
    return client.wait(client.query(name, payload), PATIENCE)


def refusal(client, name, /, query=False, **payload):
    pending = (client.query if query else client.command)(name, payload)
    until(lambda: pending.done, client)
    return pending.refusal


def until(condition, *clients):
    """Polls the clients until the condition holds, and returns their events."""
    deadline, events = time.monotonic() + PATIENCE, []
    while True:
        events += [event for client in clients for event in client.poll()]
        if condition():
            return events
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def idle(seconds, *clients):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        slice_end = time.monotonic() + min(left, 1)
        until(lambda slice_end=slice_end: time.monotonic() > slice_end, *clients)


def snapshots(count, *clients):
    """Waits for so many more, beyond those that have piled up, and returns the events."""
    events = [event for client in clients for event in client.poll()]
    goals = {client: client.snapshots + count for client in clients}
    return events + until(lambda: all(each.snapshots >= goal for each, goal in goals.items()), *clients)


def ids(client):
    return set(client.replica.agents_at(client.replica.tick)["id"].tolist())


def lanelife(*arguments, data):
    """Like `cli`, in a process of its own."""
    command = [sys.executable, "-m", "lanelife.server.cli", *map(str, arguments)]
    environment = os.environ | {"LANELIFE_DATA": str(data)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def verify(save):
    return json.loads(cli("replay", save, "--verify", "--json"))


class Raw:
    """A client that sends just what it is told to."""

    def __init__(self, invite, session=None, source=None):
        """`source` is the loopback address that it connects from."""
        route = SimpleNamespace(host=invite.host, key=invite.key, address=f"{source}:0;{invite.address}")
        self.socket, self.token = open_dealer(route if source else invite), invite.token
        self.session = session or secrets.token_bytes(16)
        self.socket.rcvtimeo = self.socket.sndtimeo = PATIENCE * 1000

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, kind, **fields):
        self.socket.send(b"\0" + msgpack.packb({"type": kind, **fields}))

    def hello(self, **fields):
        view = {"range": 0, "map_reach": 0}
        self.send(
            "hello", **{"version": 1, "session": self.session, "token": self.token, "view": view} | fields
        )
        return self.expect("welcome", "refused")

    def command(self, number, name, **payload):
        self.send("command", session=self.session, id=number, name=name, payload=payload)

    def expect(self, *kinds):
        while True:
            data = self.socket.recv()
            if data[0] == 0 and (message := msgpack.unpackb(data[1:]))["type"] in kinds:
                return message

    def drain(self):
        messages = []
        while self.socket.poll(0, zmq.POLLIN):
            data = self.socket.recv()
            messages += [msgpack.unpackb(data[1:])] if data[0] == 0 else []
        return messages


def open_dealer(invite):
    connect_dealer(socket := new_dealer(invite), invite)
    return socket
