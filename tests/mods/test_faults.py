"""No handler ends the process, holds it against Ctrl-C, or is switched off by one player for the others."""

import signal
import subprocess
import sys

import pytest

from lanelife.kernel.commands import AddObserver, RemoveObserver
from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from lanelife.mods.scripting import dispatch, penalties
from lanelife.mods.scripting.runner import ModRunner
from support.documents import scene, write_json, write_mod
from support.mods import answer, running, state_of
from support.serving import PATIENCE

EXITS = ["KeyboardInterrupt", "SystemExit", "GeneratorExit", "BaseException"]
UNPRINTABLE = "type('Odd', (BaseException,), {'__str__': lambda self: exit()})"
SHARE = """
import time
from attrs import field, frozen

def checked(_, __, among):
    if among == 7:
        raise KeyboardInterrupt
    while among == 8:
        pass

@frozen
class Share:
    among: int = field(default=1, validator=checked)
    seconds: float = 0
    note: str = ""

@mod.command(role="player")
def share(ctx, args: Share):
    end = time.thread_time() + args.seconds
    while time.thread_time() < end:
        pass
    if args.note:
        raise ValueError(args.note)
    return 12 // args.among

@mod.command(role="player")
def announce(ctx, args: Share):
    ctx.emit("shared", args.among)

@mod.on("x.shared")
def count(ctx, event):
    ctx.state["each"] = 12 // event.data

@mod.on("join")
def greet(ctx, event):
    ctx.state["near"] = 1 / event.pos[0]
"""


@pytest.fixture
def scripted(tmp_path):
    return lambda script: running(write_mod(tmp_path, "x", script=script))


def share(runner, player, caller=None, **payload):
    return answer(runner, "x.share", payload, role="player", player=player, caller=caller)


@pytest.mark.parametrize("error", [*EXITS, UNPRINTABLE])
def test_whatever_a_handler_raises_is_its_own_fault(scripted, error):
    runner, reports = scripted(f"@mod.every(ticks=1)\ndef leave(ctx):\n    raise {error}")
    runner.step(10)
    assert (runner.world.tick, runner.switched_off) == (10, ["x.leave"]) and "script.py:5" in reports[0]
    with pytest.raises(InputError, match=r"script\.py:3"):
        scripted(f"raise {error}")


def test_a_results_own_methods_are_guarded_too(scripted):
    runner, reports = scripted("""
        class Odd(dict):
            def items(self):
                raise KeyboardInterrupt

        @mod.command()
        def odd(ctx):
            return Odd(a=1)
    """)
    assert "failed" in answer(runner, "x.odd").refusal and "KeyboardInterrupt" in reports[0]


@pytest.mark.parametrize("body", ["raise", "pass", "raise ValueError"])
def test_a_real_ctrl_c_reaches_the_host_whatever_the_handler_makes_of_it(scripted, body):
    runner, reports = scripted(f"""
        import signal

        @mod.every(ticks=1)
        def busy(ctx):
            try:
                signal.raise_signal(signal.SIGINT)
            except BaseException:
                {body}
    """)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            runner.step(5)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (runner.world.tick, reports) == (0, [])


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_a_handler_that_swallows_every_interrupt_cannot_keep_a_run_alive(tmp_path):
    script = """
        import time

        @mod.every(ticks=1)
        def stubborn(ctx):
            while True:
                try:
                    print("stuck", flush=True)
                    time.sleep(100)
                except BaseException:
                    pass
    """
    world, mod = write_json(tmp_path / "w.json", scene()), write_mod(tmp_path, "x", script=script)
    command = [sys.executable, "-m", "lanelife.server.cli", "run", world, "--ticks", "9", "--mod", mod]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "stuck\n" in process.stderr
            process.terminate()
            assert process.wait(PATIENCE) == 128 + signal.SIGTERM
            assert "x.stubborn does not return" in process.stderr.read()
        finally:
            process.kill()


def test_a_handler_that_catches_its_interrupt_is_still_switched_off(scripted, monkeypatch):
    monkeypatch.setattr(dispatch, "HUNG_SECONDS", 0.1)
    runner, _ = scripted("""
        @mod.every(ticks=1)
        def spin(ctx):
            ctx.state["lost"] = True
            try:
                while True:
                    sum(range(9))
            except BaseException:
                pass
    """)
    runner.step()
    assert (runner.switched_off, state_of(runner)) == (["x.spin"], {})


def test_payloads_that_raise_switch_nothing_off_and_fill_no_log(scripted, monkeypatch):
    runner, reports = scripted(SHARE)
    for player in range(1, 41):
        assert "failed" in share(runner, player % 2, note="\n" + "x" * 9000).refusal
    assert share(runner, 1, among=3).result == 4 and runner.switched_off == []
    assert len(reports) == penalties.LOG_BURST and all(len(line) < 999 for line in reports)
    monkeypatch.setattr(penalties, "LOG_SECONDS", 0)
    share(runner, 1, among=0)
    assert reports[-1].endswith("(and 35 more since the last such line)") and "\n" not in "".join(reports)


def test_events_that_a_player_caused_switch_nothing_off(scripted):
    runner, _ = scripted(SHARE)
    for player, value in enumerate([0] * 9 + [4], start=1):
        runner.call("x.announce", {"among": value}, role="player", player=1)
        runner.submit(AddObserver(player, (float(value), 0.0, 0.0)))
        runner.submit(RemoveObserver(player))
        runner.step(6)
    assert (runner.switched_off, state_of(runner)) == ([], {"each": 3, "near": 0.25})


@pytest.mark.parametrize("more", [{}, {"among": 0}])
def test_slow_payloads_bar_their_sender_alone_and_for_a_while(scripted, monkeypatch, more):
    monkeypatch.setattr(dispatch, "CPU_BUDGET", 0.01)
    runner, reports = scripted(SHARE)
    for player in range(penalties.STRIKES + 1):
        share(runner, player, "Mallory", seconds=0.02, **more)
    assert "too slow" in share(runner, 99, "Mallory").refusal and "for Mallory" in "".join(reports)
    assert share(runner, 1, "Ada").result == 12 and runner.switched_off == []
    later = penalties.time.monotonic() + penalties.BAR_SECONDS
    monkeypatch.setattr(penalties.time, "monotonic", lambda: later)
    assert share(runner, 99, "Mallory").result == 12


def test_a_schemas_validators_are_guarded_as_its_handler_is(scripted, monkeypatch):
    monkeypatch.setattr(dispatch, "HUNG_SECONDS", 1)  # which its innocent calls must never take
    runner, reports = scripted(SHARE)
    for among in 7, 8:
        with pytest.raises(InputError, match="the mod x failed"):
            share(runner, 1, among=among)
    assert "KeyboardInterrupt" in reports[0] and "Hung" in reports[1]
    assert "too slow" in share(runner, 1, among=8).refusal and share(runner, 2).result == 12


NAMESAKES = """
for event in {order}:
    mod.on(event)(lambda ctx, event: ctx.state.update({{event.kind: True}}))

@mod.behaviour(role="car", every=0.1)
def park(ctx, cars):
    cars.stop_at_kerb()
"""


@pytest.mark.parametrize("order", [["spawn", "join"], ["join", "spawn"]])
def test_handlers_can_start_switched_off_by_name(scripted, order):
    first, _ = scripted(NAMESAKES.format(order=order))
    first.step(60)
    assert first.world.agents()["kerb"].any() and state_of(first) == {"spawn": True}
    world = World(first.world.setup)
    world.restore(first.world.keyframe())
    runner = ModRunner(world, [].append, off=["x.<lambda>", "x.park", "x.renamed_since"])
    runner.submit(AddObserver(7, (0.0, 0.0, 0.0)))
    runner.step(9)
    assert runner.switched_off == ["x.<lambda>", "x.park"]
    assert not world.agents()["kerb"].any() and "join" not in state_of(runner)
    runner.reload(runner.prepare_reload())
    runner.step(9)
    assert runner.switched_off == [] and world.agents()["kerb"].any()


def test_the_host_is_told_of_every_stay_in_a_mods_code(scripted):
    setup, told = scripted(SHARE)[0].world.setup, []
    runner = ModRunner(World(setup), [].append, on_call=told.append)
    share(runner, 1, among=0)
    assert told == ["x.share", None] * 2  # its schema, then the handler
    runner = ModRunner(World(setup), [].append, on_call=told.append, off=["x.share"])
    assert share(runner, 1, among=8).refusal == "x.share is switched off" and len(told) == 4
