import multiprocessing.connection
import os
import signal
import sys
import time
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest

from lanelife.server.supervisor.supervisor import Supervisor
from support import trials
from support.serving import (
    PATIENCE,
    admin_of,
    ask,
    child_of,
    do,
    has_ended,
    idle,
    joined,
    serving,
    snapshots,
    until,
)

STUBBORN = """
import os, time
from lanelife.mods import Mod

mod = Mod()

@mod.command(role="player")
def nap(ctx):
    time.sleep(600)

@mod.command(role="player")
def crash(ctx):
    os._exit(3)

@mod.command(role="player")
def count(ctx):
    ctx.state["count"] = ctx.state.get("count", 0) + 1
    return ctx.state["count"]

@mod.command(role="player")
def chatter(ctx):
    print("x" * 200_000)
"""


def test_killing_either_child_loses_no_confirmed_command_and_applies_none_twice(tmp_path):
    result = trials.child_kills(tmp_path, 2)
    assert result["confirmed"] > 4 and (result["lost"], result["refused"], result["replays"]) == (0, [], True)


@pytest.fixture
def mod(tmp_path):
    (mod := tmp_path / "trouble").mkdir()
    (mod / "mod.toml").write_text('name = "trouble"\nversion = "1.0"\nscript = "script.py"\n')
    (mod / "script.py").write_text(STUBBORN)
    return mod


def test_a_handler_that_holds_or_ends_the_world_is_switched_off_by_a_restart_from_the_save(tmp_path, mod):
    with (
        serving(tmp_path, arguments=["--mod", mod], save=tmp_path / "save") as server,
        joined(server.guest_invite) as player,
    ):
        (tmp_path / "grids.json").unlink()
        for count, name in enumerate(["nap", "crash"], start=1):
            assert do(player, "trouble.count") == count
            pending = player.command(f"trouble.{name}")
            while not pending.done:
                player.wait(timeout=PATIENCE)
                time.sleep(0.01)
            assert "switched off" in pending.refusal and player.replica.welcome.resumed
        with admin_of(server) as admin:
            assert ask(admin, "server")["mods_switched_off"] == ["trouble.nap", "trouble.crash"]
    assert "hung in the handler trouble.nap" in (tmp_path / "log").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_frozen_gateway_is_replaced_while_the_world_goes_on_and_no_child_outlives_a_kill(tmp_path):
    with serving(tmp_path, fresh=True) as server, admin_of(server) as admin:
        before, welcome = ask(admin, "server"), admin.replica.welcome
        child_of(admin, "gateway").suspend()
        until(lambda: admin.replica.welcome is not welcome, admin)
        snapshots(2, admin)
        after = ask(admin, "server")
        assert after["processes"]["world"] == before["processes"]["world"]
        assert after["tick"] - before["tick"] > 5 * 25
        children = psutil.Process(server.process.pid).children(recursive=True)
        os.kill(server.process.pid, signal.SIGKILL)
        until(lambda: all(map(has_ended, children)))


def test_a_world_whose_save_is_gone_does_not_start_afresh(tmp_path):
    with serving(tmp_path, save=tmp_path / "save") as server, admin_of(server) as admin:
        world = child_of(admin, "world")
        (tmp_path / "save").rename(tmp_path / "moved")
        world.kill()
        assert server.process.wait(PATIENCE) == 1
    assert "the save is gone" in (tmp_path / "log").read_text() and not (tmp_path / "save").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_programs_own_server_may_print_and_stops_though_a_fork_holds_its_pipe(tmp_path, mod):
    with serving(tmp_path, arguments=["--mod", mod], fresh=True) as server, admin_of(server) as admin:
        do(admin, "trouble.chatter")
        assert os.path.realpath(f"/proc/{child_of(admin, 'world').pid}/fd/0") == os.devnull
        held = os.dup(server.process.stdin.fileno())
    os.close(held)
    assert server.process.returncode == 0


def test_ctrl_c_on_windows_interrupts_the_wait_and_not_the_supervisor(monkeypatch):
    def interrupted(*_):
        supervisor.wants_stop = True
        raise InterruptedError

    supervisor = Supervisor({"world": (world := Mock(is_ready=False))})
    monkeypatch.setattr(multiprocessing.connection, "wait", interrupted)
    with closing(supervisor):
        supervisor.run(None, print)
    world.worker.kill.assert_called_once()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's descriptors")
def test_a_gateway_that_had_no_descriptor_for_a_new_world_tries_again(tmp_path):
    with serving(tmp_path) as server, admin_of(server) as admin:
        gateway, world, welcome = child_of(admin, "gateway"), child_of(admin, "world"), admin.replica.welcome
        usual = gateway.rlimit(psutil.RLIMIT_NOFILE)
        gateway.rlimit(psutil.RLIMIT_NOFILE, (3, usual[1]))
        world.kill()
        others = {gateway, world}
        until(
            lambda: any(each.net_connections() for each in set(gateway.parent().children()) - others), admin
        )
        idle(0.5, admin)
        gateway.rlimit(psutil.RLIMIT_NOFILE, usual)
        until(lambda: admin.replica.welcome is not welcome, admin)
        assert child_of(admin, "gateway") == gateway
