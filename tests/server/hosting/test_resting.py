"""An empty server's rings rest, and the next client finds them full."""

import time

from lanelife.kernel.commands import RestRings
from lanelife.kernel.world import World
from lanelife.server.worlds import load_setup
from support.serving import ids, joined, serving, until, verify, write_scene


def population(world):
    return sum(world.stats()["agents"].values())


def test_resting_rings_empty_and_fill_again_at_once_after_a_keyframe(tmp_path):
    setup = load_setup(write_scene(tmp_path))
    world, restored = World(setup), World(setup)
    world.step(300)
    full = population(world)
    world.submit(RestRings())
    world.step(300)
    assert full > 20 and population(world) == 0
    restored.restore(world.keyframe())
    assert restored.is_resting
    for each in (world, restored):
        each.submit(RestRings(False))
        each.step()
    assert population(world) > 0.7 * full and world.hash() == restored.hash() and not world.is_resting


def test_a_server_rests_when_empty_and_wakes_for_a_spectator_after_a_restart_too(tmp_path):
    def rests():
        return (tmp_path / "log").read_text().count("resting")

    for runs in (1, 2):
        with serving(tmp_path, "rest.seconds = 0.5\n", save=tmp_path / "save") as server:
            until(rests)
            before = rests()
            time.sleep(0.5)  # for the streets to empty
            with joined(server.guest_invite, spectate=True) as watcher:
                assert len(ids(watcher)) > 15
            until(lambda before=before: rests() > before)
        assert rests() == runs + 1
    assert verify(tmp_path / "save")["verified"]
