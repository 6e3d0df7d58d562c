"""Limits that loopback would not reach by itself, so the server's processes are patched as they start."""

import textwrap
from contextlib import ExitStack

import numpy as np
import pytest

from lanelife.clients.library import Client
from lanelife.server.streaming.interest import NEAR
from support.serving import Raw, admin_of, ask, do, idle, joined, serving, snapshots, until, verify

STRANGERS = """
from lanelife.server.access import origins
origins.is_loopback = lambda host: host == "127.0.0.1"
"""
SLOW_TICKS = """
import os, time
from lanelife.server.world_process import overload, sources
overload.CALM_SECONDS, step = 1, sources.LiveSource.step
def slow_step(self, ticks):
    time.sleep(ticks * 0.03 * os.path.exists({flag!r}))
    return step(self, ticks)
sources.LiveSource.step = slow_step

# With no flag, the time that other programs take from the loop must not count.
observe, last = overload.Overload.observe, [0.0]
def observe_own(self, seconds, gateway_load):
    last[0], used = time.thread_time(), time.thread_time() - last[0]
    observe(self, *((seconds, gateway_load) if os.path.exists({flag!r}) else (min(seconds, used),)))
overload.Overload.observe = observe_own
"""

SLOW_QUERY = """
import os, time
from lanelife.server.access.operations import query
from lanelife.server.world_process.operations.queries import Queries
Queries.slow = query("slow")(lambda self, session: time.sleep(0.2 if os.path.exists({flag!r}) else 0.01))
"""


@pytest.fixture
def patch_server(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "patches"))
    (tmp_path / "patches").mkdir()

    def patch(code):
        in_children = f"import sys\nif '--multiprocessing-fork' in sys.argv:\n{textwrap.indent(code, '    ')}"
        (tmp_path / "patches/sitecustomize.py").write_text(in_children)

    return patch


def test_one_address_gets_only_its_share_of_the_seats(tmp_path, patch_server):
    patch_server(STRANGERS)
    with (
        serving(tmp_path, "limits.clientsPerAddress = 2\n", fresh=True) as server,
        admin_of(server) as admin,
        ExitStack() as cleanup,
    ):

        def greeted(host, invite=server.guest_invite, session=None):
            raw = cleanup.enter_context(Raw(invite, session, source=f"127.0.0.{host}"))
            return raw, raw.hello().get("reason")

        assert greeted(2, server.invite)[1] is None, "an admin is not counted"
        (first, _), (second, refusal) = greeted(2), greeted(2)
        assert refusal is None
        assert greeted(2)[1] == "too many clients from your address (the limit is 2)"
        assert greeted(2, server.invite)[1] is None, "nor refused"
        assert greeted(2, session=second.session)[1] is None, "a reconnection needs no second seat"
        elsewhere, refusal = greeted(3)
        assert refusal is None and [greeted(1)[1] for _ in range(3)] == [None] * 3
        assert "too many" in greeted(2, session=elsewhere.session)[1], "seats cannot be gathered by moving"
        first.socket.close()
        until(lambda: ask(admin, "server")["clients"]["away"])
        assert greeted(2)[1] is None, "one who is away makes room"


def test_a_command_does_not_wait_behind_the_queries_of_others(tmp_path, patch_server):
    patch_server(SLOW_QUERY.format(flag=str(slower := tmp_path / "slower")))
    slower.touch()
    with serving(tmp_path, fresh=True) as server, admin_of(server) as admin, ExitStack() as cleanup:
        askers = [cleanup.enter_context(Client(server.guest_invite, spectate=True)) for _ in range(40)]
        snapshots(1, *askers)
        asked = [each.query("slow") for each in askers]
        until(lambda: any(each.done for each in asked), *askers)
        zone = admin.command("zone.set", {"zone": "z", "at": [0, 0], "radius": 1})
        until(lambda: zone.done, admin)
        slower.unlink()
        until(lambda: all(each.done for each in asked), admin, *askers)
        assert zone.refusal is None and sum(each.tick > zone.tick for each in asked) > 5


def near_misses(client, truth):
    agents = client.replica.agents_at(truth.tick)
    true = {name: np.frombuffer(truth.data[name], "<i8" if name == "id" else "<f8") for name in truth.data}
    _, ours, theirs = np.intersect1d(agents["id"], true["id"], return_indices=True)
    near = np.hypot(true["x"][theirs], true["z"][theirs]) < NEAR - 1
    return np.hypot(*(agents[axis][ours] - true[axis][theirs] for axis in "xz"))[near].tolist()


def test_an_overloaded_server_thins_its_work_and_recovers(tmp_path, patch_server):
    patch_server(SLOW_TICKS.format(flag=str(slow := tmp_path / "slow")))
    with (
        serving(tmp_path, base="metrics.enabled = false\n", save=tmp_path / "save", fresh=True) as server,
        joined(server.invite, pos=(0, 0, 0)) as client,
    ):

        def budget_at(level):
            until(lambda: idle(0.1, client) or ask(client, "server")["overload"] == level)
            snapshots(2, client)
            return ask(client, "policy")["spawnBudget"]

        def ticks_apart():
            count, tick = client.snapshots, client.replica.tick
            snapshots(10, client)
            return (client.replica.tick - tick) / (client.snapshots - count)

        slow.touch()
        assert budget_at(3) == 1 and ticks_apart() > 1.8
        do(client, "server.audit")
        misses = []

        def has_enough():
            for truth in client.poll():
                misses.extend(near_misses(client, truth) if truth.tick == client.replica.tick else [])
            return len(misses) >= 50

        until(has_enough)
        assert max(misses) <= 0.25
        slow.unlink()
        assert budget_at(0) == 4
        until(lambda: ticks_apart() < 1.8)  # a gateway that is kept waiting merges frames
    assert (tmp_path / "log").read_text().count("event=overloaded") >= 3
    assert verify(tmp_path / "save")["verified"]
