from lanelife.configs.make_town import scene
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.worlds import load_setup

TOWN = bundled_town()


def test_the_file_is_what_its_script_draws():
    assert TOWN.read_text(encoding="utf-8") == scene.text()


def test_it_is_busy_from_the_first_tick_and_keeps_moving():
    notices = []
    world = World(load_setup(TOWN, notify=notices.append))
    world.step()
    counts = world.stats()["agents"]
    assert not notices
    assert counts["car"] > 150
    assert counts["pedestrian"] > 100
    assert {"base.tram", "base.train", "boats.ferry"} <= {
        name for name, count in world.stats()["types"].items() if count
    }
    world.step(180 * world.tick_rate)
    poses = world.poses()
    assert poses["speed"][poses["agent_class"] == 0].mean() > 2.5
    assert world.stats()["removed"]["stuck"] < 0.01 * world.stats()["spawned"]
