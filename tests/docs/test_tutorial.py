"""The tutorial, step by step from an empty folder. test_command_lines.py runs its commands."""

import runpy

import pytest

from lanelife.server.playtest import Playtest, RefusedError
from support.pages import write_examples


def test_each_step_does_what_the_page_says(tmp_path):
    steps, mod = write_examples("tutorial", tmp_path), tmp_path / "thief"
    next(steps)
    next(steps)
    assert Playtest(mod).join("Ada").shown["thief.hint"]["text"].startswith("Hello, Ada")

    next(steps)
    game = Playtest(mod)
    ada = game.join("Ada")
    with pytest.raises(RefusedError, match="car first"):
        ada.press("J")
    ada.get_in()
    ada.press("J")
    game.step(60)
    van = game.world.agent(game.join("Bo").shown["thief.van"]["agent"])
    assert game.world.player(ada.id).distance_to(van["x"], van["z"]) > 150

    *_, test = steps
    runpy.run_path(str(test))["test_the_first_to_reach_the_thief_scores"]()
