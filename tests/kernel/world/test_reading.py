import numpy as np
import pytest

from lanelife.kernel import commands
from lanelife.kernel.errors import InputError
from lanelife.kernel.world import World
from support.worlds import crossroads, world_of


@pytest.fixture(scope="module")
def world():
    return world_of(crossroads())


def test_the_values_of_a_row_can_be_passed_back_in(world):
    for row in world.agents():
        assert world.agent(row["id"]) == world.agent(float(row["id"]))
        nose = world.lane_sample(row["lane"], row["s"])["pos"]
        assert np.hypot(nose[0] - row["x"], nose[2] - row["z"]) == pytest.approx(row["length"] / 2, abs=0.5)
    assert world.lane_traffic(np.array([0, 0, 1000]))["cars"].sum() == len(world.agents()) > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda world: world.agents(agent_class="cars"), 'did you mean "car"'),
        (lambda world: world.agents(type="bus"), 'did you mean "base.bus"'),
        (lambda world: world.agents(role="buss"), 'did you mean "bus"'),
        (lambda world: world.agents_near(0, 0, 100, "cars"), 'did you mean "car"'),
        (lambda world: world.blocks((0, 0), 0, 4, 2), r"a centre \[x, y, z\]"),
        (lambda world: world.spawn("base.sedan", (100, 0, 50, 1)), "at: expected"),
        (lambda world: world.submit(commands.AddObserver(1, (0, 40))), "pos: expected a list of 3"),
        (lambda world: World("town.json"), "load_setup"),
    ],
)
def test_a_slip_is_named(world, call, message):
    with pytest.raises(InputError, match=message):
        call(world)
