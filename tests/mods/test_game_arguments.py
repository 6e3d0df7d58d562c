"""The arguments of a game's calls, in the forms that scripts give them."""

import pytest

from lanelife.server.playtest import ModError, Playtest
from support.documents import write_mod

RIGHT = [
    'ctx.agents(ids=[ctx.spawn("base.van", me.pos)]).chase(id=me.body)',
    'ctx.agents(ids=[ctx.spawn("base.van", ctx.world.route((0, 0), (120, 0)).points[1])]).flee(id=me.body)',
    'ctx.agents(ids={1: ctx.spawn(type="base.adult", at=[5, 30])}.values()).board(id=me.body)',
]
WRONG = {
    'ctx.spawn("base.van", None)': "at: expected a list of 2, got null",
    'ctx.spawn("base.van", 0, 30)': "at: expected a list of 2, got 0",
    'ctx.spawn("base.cone", me.pos)': "base.cone is a prop",
    'ctx.place("base.airliner", me.pos)': "base.airliner flies",
    'ctx.add_zone("a", me.pos, None)': "radius: expected a number",
    "ctx.remove(None)": "agent: expected a whole number",
    'ctx.set_body(me, "base.van")': "observer: expected a whole number",
    'ctx.set_body(me.id, "base.vann")': 'did you mean "base.van"',
    "ctx.world.agent(None)": "expected an agent's id",
}


def player_of(folder, calls):
    """A player of a mod whose command `x.cN` makes the Nth call."""
    script = "".join(
        f'@mod.command(role="player")\ndef c{index}(ctx):\n    me = ctx.caller\n    {call}\n'
        for index, call in enumerate(calls)
    )
    game = Playtest(write_mod(folder, "x", script=script))
    return game, game.join("Ada", (0, 30), body="base.sedan")


def test_a_place_may_have_a_height_and_arguments_have_their_documented_names(tmp_path):
    game, ada = player_of(tmp_path, RIGHT)
    first = game.world.next_named_id
    for index in range(len(RIGHT)):
        ada.command(f"x.c{index}")
    assert game.world.agents(ids=[first, first + 1, first + 2])["routed"].tolist() == [True] * len(RIGHT)


def test_a_wrong_argument_names_the_mod_the_line_and_what_was_expected(tmp_path):
    _, ada = player_of(tmp_path, WRONG)
    for index, words in enumerate(WRONG.values()):
        with pytest.raises(ModError, match=rf"mod x: .*script.py:\d+: .*{words}"):
            ada.command(f"x.c{index}")
