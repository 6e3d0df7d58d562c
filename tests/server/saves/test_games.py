"""What a save keeps of a game: its street commands, its unheard events, and all that players were told."""

import json
import shutil
import time

import numpy as np

from lanelife.kernel import commands as c
from lanelife.kernel.world import World
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.saves.database import SaveFile
from lanelife.server.saves.identity import Identity
from lanelife.server.saves.opening import open_world
from lanelife.server.world_process.events import Events
from lanelife.server.world_process.sources import LiveSource
from lanelife.server.worlds import load_setup
from support.documents import scene
from support.saves import opened, play, replayed
from support.worlds import EAST, do

SCRIPT = """
from lanelife.mods import Mod

mod = Mod()


@mod.on("horn")
def score(ctx, event):
    ctx.state["horns"] = ctx.state.get("horns", 0) + 1
    ctx.show("score", text=f"{ctx.state['horns']} at {event.pos}")
    ctx.say("Scored")


@mod.command("build")
def build(ctx):
    van, other = ctx.spawn("base.van", (40, 0), keep=True), ctx.spawn("base.van", (-40, 0))
    ctx.agents(ids=[van, other]).set_speed(0)
    ctx.agents(ids=[other]).keep()
    return [ctx.place("base.cone", (20, 20)), van, other]
"""


def game_in(folder):
    (folder / "x").mkdir()
    (folder / "x" / "mod.toml").write_text('name = "x"\nversion = "1.0"\nscript = "script.py"\n')
    (folder / "x" / "script.py").write_text(SCRIPT)
    (folder / "scene.json").write_text(json.dumps(scene()))
    return load_setup(folder / "scene.json", mods=[folder / "x"])


def live(setup, file):
    identity = Identity.of(setup, file.parent / "scene.json")
    game = open_world(SaveFile(file, write=True), setup, identity, print)
    return LiveSource(ModRunner(game.world), "", game.recorder)


def honk(source):
    """Stops between the horn and the tick at which mods hear of it."""
    source.step(1)
    for command in c.AddObserver(1, (0, 0, 0)), c.SetBody(1, "base.sedan", (9, 0, 9)), c.SoundHorn(1):
        source.submit(command)
    source.step(1)


def wait_for_the_disk(source):
    source.recorder.when_saved((saved := []).append)
    while not saved:
        source.recorder.poll()
        time.sleep(0.002)


def test_an_event_that_a_mod_had_yet_to_hear_outlasts_a_kill(tmp_path):
    source = live(setup := game_in(tmp_path), tmp_path / "save")
    honk(source)
    wait_for_the_disk(source)
    for file in tmp_path.glob("save*"):  # as a kill would leave them
        shutil.copy(file, tmp_path / file.name.replace("save", "killed"))
    assert "x" not in source.world.mod_states.by_mod
    source.recorder.close()
    for _ in range(2):
        resumed = live(setup, tmp_path / "killed")
        resumed.step(9)
        assert resumed.world.shown(1)["x.score"]["text"] == "1 at (9.0, 0.0, 9.0)"
        resumed.recorder.close()


def test_players_are_told_nothing_before_the_save_has_it(tmp_path):
    source = live(game_in(tmp_path), tmp_path / "save")
    events = Events(source)
    honk(source)
    events.pass_on(source.step(6)[1])
    assert source.world.shown(1) and events.take()[0] == [] and not events.news.shown.by_audience
    wait_for_the_disk(source)
    assert [b"Scored" in event for _, event in events.take()[0]] == [True] and events.news.shown.by_audience
    source.recorder.close()


def test_a_mod_that_goes_takes_its_props_and_lets_its_agents_go(tmp_path):
    runner = ModRunner(world := World(game_in(tmp_path)))
    own = do(world, c.PlaceProp("base.cone", (-20, 20)))
    ticket = runner.call("x.build")
    cone, *vans = next(each.result for each in runner.step(3) if each.ticket == ticket)
    world.restore(world.keyframe())
    do(world, runner.changed_command())
    assert sorted(world.props()) == [own, cone] and world.agents(ids=vans)["kept"].tolist() == [True, True]
    do(world, c.ModsChanged(()))
    world.step(60)
    left = world.agents(ids=vans)
    assert list(world.props()) == [own] and len(left) and not left["kept"].any() and left["speed"].min() > 0


def test_street_commands_replay_to_the_same_hash(tmp_path):
    document = scene()
    document["ambient"]["network"]["signals"] = [{"at": [0, 0], "kind": "light"}]
    (tmp_path / "scene.json").write_text(json.dumps(document))
    game = opened(tmp_path / "scene.json", tmp_path / "save")
    world = game.world
    play(game, 30, c.AddObserver(1, (30, 0, 9)), c.SetBody(1, "base.sedan", (30, 0, 9), EAST))
    lent, chaser = (do(world, c.SpawnAgent("base.van", (x, 0), keep=True)) for x in (-30, 90))
    do(world, c.MarkAgents(np.array([lent]), keep=False))
    for command in (
        c.DetachAgent(1, lent),
        c.MoveAgent(1, lent, (20, 2, 20)),
        c.AttachAgent(1, lent),
        c.PlaceProp("base.barrier", (60, 9), EAST),
        c.AddZone("school", (0, 0), 50, 5),
        c.HoldLights((0, 0), 8, (-50, 0)),
        c.MarkAgents(np.array([chaser]), keep=True, ignore_rules=True),
        c.Chase(np.array([chaser]), world.player(1).body),
        c.RemoveZone("school"),
        c.ReleaseBody(1),
    ):
        do(world, command)
        play(game, 70)
    game.recorder.close()
    assert replayed(tmp_path / "save").world.hash() == world.hash()
