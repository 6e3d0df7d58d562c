import json
import re
from pathlib import Path

from lanelife.server.validation import validate
from lanelife.server.worlds import load_setup
from support.documents import write_json

PAGE = Path(__file__).parents[3] / "docs/formats.md"


def test_the_examples_are_valid(tmp_path):
    blocks = re.findall(r"```json\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    scene, pack, patch, commands = (
        write_json(tmp_path / f"{n}.json", json.loads(b)) for n, b in enumerate(blocks)
    )
    assert [validate(path).errors for path in (scene, pack, commands)] == [(), (), ()]
    setup = load_setup(scene, mods=[pack], policy=patch.read_text())
    assert (setup.catalog.types[-1].name, setup.policy.rings["car"].max) == ("cabs.taxi", 240)
