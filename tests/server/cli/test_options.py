import json
import subprocess
import sys

import pytest

from lanelife.kernel.errors import InputError
from support.documents import network, scene, write_json
from support.maps import write_crossroads
from support.serving import cli


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json(tmp_path / "scene.json", scene())
    write_json(tmp_path / "net.json", network())
    write_crossroads(tmp_path / "map.osm")
    cli("run", "scene.json", "--ticks", 0, "--save", "game.lanelife")


def run(*arguments):
    return json.loads(cli("run", *arguments, "--ticks", 1, "--json"))


def test_a_bundled_scene_goes_by_its_name_unless_a_file_has_it(tmp_path):
    assert "boat" in run("Town")["agents"]
    write_json(tmp_path / "town", scene())
    assert run("town") == run("scene.json")


def test_a_policy_is_read_from_a_file(tmp_path):
    write_json(tmp_path / "few.json", {"car": {"max": 3}})
    assert run("scene.json", "--policy", "@few.json")["agents"]["car"] == 3


def test_an_output_replaces_its_own_kind():
    for _ in range(2):
        assert "wrote net.json" in cli("bake", "map.osm", "--out", "net.json")
        assert run("scene.json", "--trace", "trace.txt")["tick"] == 1


def test_the_version_and_short_help():
    assert cli("--version").startswith("lanelife 0.")
    assert cli("ctl", "kick", "-h") == cli("ctl", "kick", "--help") != ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run scene.json --ticks 1 --trace net.json", "would overwrite net.json, which is a network"),
        ("run scene.json --ticks 1 --trace game.lanelife", "which is a save"),
        ("bake map.osm --out scene.json", "would overwrite scene.json, which is a scene"),
        ("optimize scene.json --best scene.json", "--best: this would overwrite"),
        ("ab map.osm --csv map.osm", "which is a map"),
        ("ab scene.json --html .", "--html: . is a folder"),
        ("run game.lanelife --ticks 1", "this is a save: use `lanelife serve --save FILE`"),
        ("run scene.json --ticks 1 --mod net.json", "expected a types pack, but this is a network$"),
        ("run scene.json --ticks 1 --commands scene.json", "expected a command file, but this is a scene$"),
        ("ab scene.json --change net.json", "expected a set of interventions, but this is a network$"),
        ("replay game.lanelife --bind 127.0.0.1:0", "need --serve"),
    ],
)
def test_a_mixed_up_file_is_named_and_kept(tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        cli(*line.split())
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy", "numba"}),
        ("run scene.json --ticks 1", {"scipy.linalg", "trio", "zmq", "shapely"}),
    ],
)
def test_a_command_imports_only_what_it_uses(line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "lanelife.server.cli", *line.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in report.splitlines()}
    assert "typer" in imported and not imported & unwanted
