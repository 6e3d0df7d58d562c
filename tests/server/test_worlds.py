import pytest

from lanelife.kernel.errors import InputError
from lanelife.server.worlds import load_setup
from support.documents import network, pack, scene, write_json
from support.shared import shared_file

STREET = """<osm version="0.6"><node id="1" lat="60" lon="24"/><node id="2" lat="60" lon="24.01"/>
<way id="3"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/></way></osm>"""


def test_a_bare_network_runs_every_class_with_no_observer(tmp_path):
    setup = load_setup(write_json(tmp_path / "town.json", network()))
    assert all(ring.enabled for ring in setup.policy.rings.values())
    assert (setup.name, setup.observers, setup.network.sidewalks) == ("town", (), False)


def test_a_standing_observer_is_on_the_road_nearest_the_centre(tmp_path):
    ways = [{"class": "road", "points": [[0, 7, z], [800, 7, z]]} for z in (0, 450, 1000)]
    [observer] = load_setup(
        write_json(tmp_path / "n.json", network(ways=ways)), standing_observer=True
    ).observers
    assert (observer.observer, observer.pos) == (0, (400, 7, 450))


def test_a_map_gets_sidewalks_bare_or_in_a_scene(tmp_path):
    (tmp_path / "street.osm").write_text(STREET)
    for path in (tmp_path / "street.osm", write_json(tmp_path / "s.json", scene({"network": "street.osm"}))):
        network = load_setup(path).network
        assert (len(network.ways), network.sidewalks) == (1, True)


@pytest.mark.parametrize(("seed", "result"), [(None, 5), ("7", 7), (7, 7), ("dawn", "dawn")])
def test_flags_go_over_the_scene(tmp_path, seed, result):
    path = write_json(tmp_path / "s.json", scene({"policy": {"car": {"max": 1, "near": 9}}}, seed=5))
    setup = load_setup(path, policy='{"car": {"max": 2}}', seed=seed)
    assert (setup.seed, setup.policy.rings["car"].max, setup.policy.rings["car"].near) == (result, 2, 9)


@pytest.mark.parametrize(
    ("document", "policy", "cause"),
    [
        (scene(), "{car: 1}", "--policy: line 1, column 2"),
        (scene(), '{"car": {"max": "x"}}', "--policy: car.max"),
        (pack("x"), None, "this is a types pack"),
        ({"format": "molen/scene@2"}, None, 'did you mean "molen/scene@3"'),
    ],
)
def test_mistakes_are_named(tmp_path, document, policy, cause):
    with pytest.raises(InputError, match=cause):
        load_setup(write_json(tmp_path / "w.json", document), policy=policy)


def test_molens_scenes_load_unchanged():
    notices = []
    crossroads = load_setup(shared_file("documents/molen-crossroads.scene.json"), notify=notices.append)
    assert (crossroads.tick_rate, crossroads.observers[0].pos, notices) == (60, (30, 0, 30), [])
    harbor = load_setup(shared_file("documents/molen-harbor.scene.json"), notify=notices.append)
    assert (harbor.policy.rings["boat"].per_lane_km, len(notices)) == (3, 1)
