import random
from concurrent.futures import Future

import pytest

from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from lanelife.kernel.world.core import Core
from lanelife.mods.scripting import backlog
from lanelife.server.playtest.check import replay
from support.documents import write_mod
from support.mods import running, state_of

BUILDER = """
from attrs import frozen

@frozen
class Order:
    rows: tuple[int, ...] = (1,)

@mod.command()
def build(ctx, order: Order):
    for row in order.rows:
        ctx.add_road([[1000, 100 * row], [1300, 100 * row]], id=f"row{row}")
        ctx.spawn("base.van", (1150, 100 * row))
    ctx.state["built"] = ctx.state.get("built", []) + list(order.rows)
    ctx.emit("built")
    return len(ctx.state["built"])

@mod.command()
def look(ctx):
    return ctx.world.lane_at(1150, 100) is not None

@mod.every(ticks=1)
def beat(ctx):
    ctx.state.setdefault("ticks", []).append(ctx.tick)

@mod.on("spawn")
def count(ctx, event):
    ctx.state.setdefault("born", []).append(event.agent)
"""
NEIGHBOUR = """
@mod.every(ticks=1)
def beat(ctx):
    ctx.state["last"] = ctx.tick

@mod.on("x.built")
def hear(ctx, event):
    ctx.state["heard"] = True
"""


class Host:
    """Prepares what it is asked to, when the test says so."""

    def __init__(self, *mods):
        self.runner, self.reports = running(*mods)
        self.world, self.asked, self.history = self.runner.world, [], []
        self.runner.prepare_with(self.start)

    def start(self, command):
        self.asked.append((command, future := Future()))
        return future

    def finish(self):
        [(command, future)], self.asked = self.asked, []
        try:
            future.set_result(self.world.prepare(command))
        except InputError as error:
            future.set_exception(error)

    def step(self, ticks=1):
        with pytest.MonkeyPatch.context() as patch:
            patch.delattr(Core, "prepare")  # no lanes may be built in a step
            self.history += self.runner.step(ticks)

    def settle(self):
        for _ in range(30):
            if self.asked:
                self.finish()
            self.step()

    def outcome(self, ticket):
        return next((each for each in self.history if each.ticket == ticket), None)


@pytest.fixture
def host(tmp_path):
    return Host(write_mod(tmp_path, "x", script=BUILDER), write_mod(tmp_path, "y", script=NEIGHBOUR))


def test_a_call_that_adds_a_road_takes_effect_whole_and_later(host):
    host.step(3)
    built, looked = host.runner.call("x.build"), host.runner.call("x.look")
    host.step(10)
    assert (host.outcome(built), host.outcome(looked), host.world.lane_at(1150, 100)) == (None, None, None)
    assert "built" not in state_of(host.runner) and state_of(host.runner, "y") == {"last": 12}
    host.finish()
    host.step()
    assert (host.outcome(built).result, host.outcome(built).tick) == (1, 13)
    assert state_of(host.runner)["built"] == [1] and len(host.world.agents_near(1150, 100, 20)) == 1
    host.step(0)
    host.step(4)
    assert host.outcome(looked).result is True
    assert state_of(host.runner)["ticks"] == [0, 1, 2, 14, 15, 16, 17]
    assert state_of(host.runner, "y")["heard"] and not host.reports


def test_a_refused_edit_is_reported_and_the_rest_of_its_call_goes_on(host):
    ticket = host.runner.call("x.build", {"rows": [1, 1, 2]})
    host.settle()
    assert host.reports[0] == "mod x: its network.edit was refused: there is a way 'row1' already"
    assert host.outcome(ticket).result == 3 and host.world.lane_at(1150, 200)


def test_a_tile_that_was_read_is_checked_off_the_tick(tmp_path, monkeypatch):
    script = """
        from lanelife.kernel.commands import SetTile
        from lanelife.kernel.documents.network import structure_network

        WAY = {"class": "road", "points": [[1000, 100], [1300, 100]]}
        TILE = structure_network({"format": "lanelife/network@1", "ways": [WAY]})

        @mod.command()
        def lay(ctx):
            ctx.submit(SetTile("good", TILE))
    """
    host = Host(write_mod(tmp_path, "x", script=script))
    host.runner.call("x.lay")
    with monkeypatch.context() as patch:
        patch.delattr(World, "validate")
        host.step()
    host.settle()
    assert host.world.tiles == ("good",) and not host.reports


def test_a_tile_is_built_as_it_was_when_it_was_submitted(tmp_path):
    script = """
        import numpy as np
        from lanelife.kernel.commands import SetTile
        from lanelife.kernel.documents.network import Network, Way

        @mod.command()
        def lay(ctx):
            points = np.array([[1000, 100.0], [1300, 100]])
            for name in "ab":
                ctx.submit(SetTile(name, Network((Way("road", points),))))
                points += (0, 100)
    """
    host = Host(write_mod(tmp_path, "x", script=script))
    host.runner.call("x.lay")
    host.settle()
    assert [bool(host.world.lane_at(1150, z)) for z in (100, 200, 300)] == [True, True, False]


def test_a_reload_gives_waiting_events_to_the_new_script_and_refuses_waiting_commands(tmp_path):
    host = Host(write_mod(tmp_path, "x", script=BUILDER))
    built, waiting = host.runner.call("x.build"), host.runner.call("x.build", {"rows": [2]})
    host.step(9)
    write_mod(tmp_path, "x", script=BUILDER.replace('"born"', '"seen"'))
    host.runner.reload(host.runner.prepare_reload())
    spawned = [event.agent for event in host.runner.events() if event.kind == "spawn"]
    host.step()
    host.settle()
    assert host.outcome(built).result == 1 and "was reloaded" in host.outcome(waiting).refusal
    state = state_of(host.runner)
    assert spawned and state["seen"][: len(spawned)] == spawned and "born" not in state


def test_winding_up_runs_the_waiting_calls_but_for_the_slow_ones(host):
    tickets = [host.runner.call(name) for name in ("x.build", "x.build", "x.look")]
    host.step(10)
    host.finish()
    host.runner.wind_up()
    host.step(0)
    assert [host.outcome(each) and host.outcome(each).result for each in tickets] == [None, None, False]
    assert state_of(host.runner)["born"] and "built" not in state_of(host.runner) and not host.asked
    assert host.reports == ["mod x: the stop dropped 2 of its calls with slow commands"]


def test_winding_up_delivers_the_events_that_a_restart_would_lose(tmp_path):
    script = '@mod.on("remove")\ndef note(ctx, event):\n    ctx.state["gone"] = event.agent\n'
    runner, _ = running(write_mod(tmp_path, "x", script=script))
    runner.step(1)
    runner.world.remove(car := int(runner.world.agents()["id"][0]))
    runner.step(1)
    assert state_of(runner) == {}
    runner.wind_up()
    runner.step(0)
    assert state_of(runner) == {"gone": car}


def test_past_the_limit_a_command_is_refused(host, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING_CALLS", 2)
    tickets = [host.runner.call(name) for name in ("x.build", "x.look", "x.look", "x.look", "x.look")]
    host.step(0)
    assert [host.outcome(each) is None for each in tickets] == [True, True, True, False, False]
    assert "the mod x is busy" in host.outcome(tickets[3]).refusal and len(host.reports) == 1


def test_a_reload_finishes_a_held_call_and_frees_what_it_steered(tmp_path):
    script = """
        @mod.behaviour(role="car", every=0.1)
        def park(ctx, cars):
            ctx.add_road([[1000, 100], [1300, 100]])
            cars.stop_at_kerb()
    """
    host = Host(write_mod(tmp_path, "x", script=script))
    host.step(9)
    write_mod(tmp_path, "x", script="pass")
    host.runner.reload(host.runner.prepare_reload())
    host.step()
    host.settle()
    assert host.world.lane_at(1150, 100) and not host.reports
    assert len(cars := host.world.agents(role="car")) and not cars["kerb"].any()


@pytest.mark.parametrize("seed", range(3))
def test_however_long_edits_take_nothing_is_lost_and_the_history_replays(host, seed):
    chance, tickets = random.Random(seed), []
    for row in range(1, 13, 2):
        tickets.append(host.runner.call("x.build", {"rows": [row, row + 1]}))
        for _ in range(chance.randrange(12)):
            if host.asked and chance.random() < 0.3:
                host.finish()
            host.step(chance.randrange(4))
    host.settle()
    spawned = [event.agent for event in host.runner.events() if event.kind == "spawn"]
    host.step(4)
    state = state_of(host.runner)
    assert [host.outcome(each).result for each in tickets] == [2, 4, 6, 8, 10, 12]
    assert state["built"] == list(range(1, 13)) and state["born"][: len(spawned)] == spawned
    assert state["ticks"] == sorted(set(state["ticks"])) and not host.reports
    assert replay(host.world.setup, host.history, host.world.tick).hash() == host.world.hash()
