import json

from lanelife.server.validation import validate
from lanelife.server.worlds import load_setup
from support.documents import write_json
from support.pages import blocks


def test_the_examples_are_valid(tmp_path):
    examples = blocks("formats", "json") + blocks("policy", "json")
    scene, pack, commands, patch = (
        write_json(tmp_path / f"{n}.json", json.loads(b)) for n, b in enumerate(examples)
    )
    assert [validate(path).errors for path in (scene, pack, commands)] == [(), (), ()]
    setup = load_setup(scene, mods=[pack], policy=patch.read_text())
    assert (setup.catalog.types[-1].name, setup.policy.rings["car"].max) == ("cabs.taxi", 240)
