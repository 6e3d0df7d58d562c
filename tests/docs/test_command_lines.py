"""Each page's `lanelife` lines, run in order on small maps of the same names."""

import json
import shutil
import zipfile
from contextlib import ExitStack, chdir
from pathlib import Path

import numpy as np
import osmium
import pytest
import trustme
from typer.main import get_command
from typer.testing import CliRunner

from lanelife.server.baking.geometry.bounds import Tile
from lanelife.server.cli.commands import app
from lanelife.server.hosting.spawn import command_process
from support.display import need_opengl
from support.forking import forked
from support.maps import block, cut_tiles, street_grid, write_crossroads, write_pmtiles
from support.pages import PAGES, blocks, command_lines, write_examples
from support.serving import cli, lanelife

HELSINKI, MONACO, HALF_MOON_BAY = (60.17, 24.94), (43.73, 7.42), Tile(15, 5247, 11439)
# A later flag goes over an earlier one, which keeps every run short and every socket on loopback.
EXPERIMENT = "--seconds 5 --warm-up 0 --seeds 2"
OVER = {
    "run": "--seconds 5",
    "mod check": "--seconds 10",
    "ab": EXPERIMENT,
    "optimize": f"{EXPERIMENT} --max-candidates 3",
    "shot": "--ticks 1 --size 64x64 --quality minimum",
}
LOOPBACK = ["--bind", "127.0.0.1:0", "--advertise", "127.0.0.1"]
PLAIN_SERVER = ["serve", "city.osm.pbf"]
TESTED_APART = ("demo", "view", "load", "relay")  # in tests/server, so here they are only parsed


def as_pbf(xml, *names):
    for name in names:
        with osmium.SimpleWriter(xml.with_name(name)) as writer:
            for item in osmium.FileProcessor(xml):
                writer.add(item)


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    as_pbf(write_crossroads(folder / "city.osm", anchor=HELSINKI), "city.osm.pbf", "my-town.osm.pbf")
    as_pbf(write_crossroads(folder / "monaco.osm", anchor=MONACO), "monaco.osm.pbf")
    with zipfile.ZipFile(folder / "N43E007.hgt.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("N43E007.hgt", np.full(1201**2, 20, ">i2").tobytes())
    [tile] = cut_tiles(street_grid(1, 1), block(1, 1)).values()
    for name in ("planet", "coast"):
        write_pmtiles(folder / f"{name}.pmtiles", {HALF_MOON_BAY: tile})
    cli("bake", folder / "monaco.osm", "--out", folder / "monaco.json")
    cli("run", folder / "city.osm", "--ticks", 30, "--bots", 1, "--save", folder / "game.lanelife")
    return folder


@pytest.fixture(autouse=True)
def folder(maps, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(maps, tmp_path / "work"))
    monkeypatch.setenv("LANELIFE_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("LANELIFE_INVITE", raising=False)
    monkeypatch.setattr("lanelife.server.lab.journal.user_cache_path", lambda name: tmp_path)
    return tmp_path


def test_the_python_on_the_maps_page_runs_in_order():
    class UntilThereAreRoads:
        def __bool__(self):
            assert names["world"].tick < 1e7
            return not names["world"].tiles

    names = {"playing": UntilThereAreRoads()}
    for example in blocks("maps", "python") + blocks("streaming", "python"):
        exec(example, names)
    assert (names["latitude"], names["longitude"]) == pytest.approx(HELSINKI)
    assert names["network"].ground is not None and names["world"].network.ways


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_the_configs_are_valid(page, folder):
    certificate = trustme.CA().issue_cert("play.example.org")
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    certificate.private_key_pem.write_to_path(folder / "privkey.pem")
    for example in blocks(page, "toml"):
        (folder / "server.toml").write_text(example)
        assert "ok, a server config" in cli("validate", folder / "server.toml")


def test_the_assistants_configuration_names_a_command():
    [server] = json.loads(*blocks("mcp", "json"))["mcpServers"].values()
    assert server["command"] == "lanelife" and "MCP" in cli(*server["args"], "--help")


@pytest.fixture(scope="module")
def plain_servers_data(maps, tmp_path_factory):
    """The data folder of one server for the line that several pages start with."""
    data = tmp_path_factory.mktemp("data")
    with ExitStack() as cleanup:
        with chdir(maps):
            cleanup.enter_context(command_process([*PLAIN_SERVER, *LOOPBACK], data, None))
        yield data


# Those with the shared server come last, as it runs until the end of this file.
@pytest.mark.parametrize(
    "page", sorted(filter(command_lines, PAGES), key=lambda page: PLAIN_SERVER in command_lines(page))
)
def test_the_command_lines_run(page, folder, request, monkeypatch):
    if page == "tutorial":
        list(write_examples(page, Path.cwd()))
    with ExitStack() as server:
        for name, *rest in command_lines(page):
            line = [
                name,
                *("town" if word == "WORLD" else word for word in rest),
                *OVER.get(" ".join([name, *rest[:1]]), OVER.get(name, "")).split(),
            ]
            if name in TESTED_APART:
                get_command(app).commands[name].make_context(name, rest)
            elif line == PLAIN_SERVER:
                server.close()
                monkeypatch.setenv("LANELIFE_DATA", str(request.getfixturevalue("plain_servers_data")))
            elif name == "serve" or "--serve" in rest:
                server.close()
                monkeypatch.setenv("LANELIFE_DATA", str(folder / "data"))
                server.enter_context(forked(command_process([*line, *LOOPBACK], folder / "data", None)))
            elif name == "shot":  # a process has windows or draws without them, but not both
                need_opengl(windowless=True)
                assert lanelife(*line, data=folder).returncode == 0, line
            else:
                result = CliRunner().invoke(app, line, catch_exceptions=False)
                assert result.exit_code == 0 and result.stdout, (line, result.output)
