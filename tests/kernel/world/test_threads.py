import pytest

from lanelife.kernel.world.stepping import FEWEST_SHARED_SLOTS
from lanelife.server.threads import Threads
from support.worlds import road, world_of

CROWDED = {"car": {"near": 0, "far": 2900, "keep": 3000, "perLaneKm": 40, "max": 50_000}}


@pytest.fixture(scope="module")
def large():
    ways = [road((-2000, z), (2000, z), lanes=8) for z in range(-1800, 1800, 45)]
    world = world_of([*ways, road((0, -1900), (0, 1900))], watch=(0, 0), policy=CROWDED)
    world.step(30)
    assert world.slots > FEWEST_SHARED_SLOTS
    keyframe = world.keyframe()
    world.step(40)
    return world, keyframe, world.hash()


def backwards(work, parts):
    for part in reversed(range(parts)):
        work(part)


@pytest.mark.parametrize("share_out", [Threads(2), Threads(7), backwards])
def test_lent_cores_never_change_the_hash(large, share_out):
    world, keyframe, expected = large
    shared = []
    world.restore(keyframe)
    world.lend_cores(lambda work, parts: (shared.append(parts), share_out(work, parts)))
    world.step(40)
    assert world.hash() == expected and len(shared) == 40 + 13 and min(shared) > 4


@pytest.mark.parametrize("passes", [0, 1, 2, 3])  # the third tick has two
def test_an_interrupt_among_the_threads_leaves_no_tick_half_done(large, passes):
    world, keyframe, expected = large
    world.restore(keyframe)
    calls = []

    def interrupted(work, parts):
        calls.append(parts)
        if len(calls) == passes + 1:
            work(2)
            raise KeyboardInterrupt
        backwards(work, parts)

    world.lend_cores(interrupted)
    with pytest.raises(KeyboardInterrupt):
        world.step(40)
    assert world.tick == min(31 + passes, 33)
    world.step(70 - world.tick)
    assert world.hash() == expected
