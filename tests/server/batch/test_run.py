import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from lanelife.server.batch.trace import HEADER
from lanelife.server.cli.commands import app
from support.shared import shared_file
from support.worlds import crossroads, rail


def lanelife(*arguments):
    program = "from lanelife.server.cli.app import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True
    )


def in_this_process(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result


@pytest.fixture
def network(tmp_path):
    file = tmp_path / "net.json"
    file.write_text(
        json.dumps(
            {"format": "molen/transport-network@1", "ways": [*crossroads(140), rail((-900, 60), (900, 60))]}
        )
    )
    return file


def test_a_run_reports_its_result_and_writes_a_trace(network, tmp_path):
    trace, commands = tmp_path / "trace.csv", tmp_path / "commands.json"
    commands.write_text(
        json.dumps([{"type": "ambient.policy", "tick": 900, "payload": {"aircraft": {"max": 0}}}])
    )
    arguments = ("run", network, "--bots", 2, "--bodies", "--seconds", 90, "--commands", commands, "--json")
    traced = json.loads(lanelife(*arguments, "--trace", trace).stdout)
    plain = json.loads(in_this_process(*arguments).stdout)
    assert traced == plain
    assert (plain["tick"], plain["lanes"], plain["agents"]["aircraft"]) == (2700, 10, 0)
    assert (
        plain["spawned"] - sum(plain["removed"].values())
        == sum(plain["agents"].values())
        == sum(plain["types"].values())
    )

    rows = pd.read_csv(trace, dtype={"id": str, "consist": str})
    assert trace.read_text().startswith(HEADER) and rows["time"].nunique() == 90 * 5
    assert set(rows["class"]) == {"car", "train", "aircraft", "observer", "player"}
    assert rows["consist"].notna().equals(rows["class"] == "train")
    cars = rows[rows["class"] == "car"]
    for state, ends in (("enter", cars.groupby("id").head(1)), ("exit", cars.groupby("id").tail(1))):
        marked = cars[cars["state"] == state]
        assert len(marked) and marked.index.isin(ends.index).all()
        assert (marked[["x", "z"]].abs().max(axis=1) > 125).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "--ticks or --seconds"),
        (("--seconds", "nan"), "--seconds"),
        (("--ticks", 1, "--bodies"), "needs --bots"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(network, arguments, cause):
    result = lanelife("run", network, *arguments)
    assert result.returncode != 0 and cause in result.stderr and "Traceback" not in result.stderr


def test_a_trace_never_overwrites_the_world(network):
    before = network.read_bytes()
    assert "overwrite" in lanelife("run", network, "--ticks", 1, "--trace", network).stderr
    assert network.read_bytes() == before


def test_a_real_city_fills_with_moving_cars():
    result = in_this_process(
        "run", shared_file("maps/portland-central.osm.pbf"), "--bots", 16, "--seconds", 20, "--json"
    )
    assert json.loads(result.stdout)["agents"]["car"] > 1500


def test_a_run_says_what_it_could_not_do_as_asked(network, tmp_path):
    commands = tmp_path / "commands.json"
    commands.write_text(
        json.dumps([{"type": "ambient.policy", "tick": tick, "payload": {}} for tick in (3, 4)])
    )
    trace = ("--trace", tmp_path / "trace.csv", "--trace-hz", 7)
    said = in_this_process("run", network, "--ticks", 4, "--commands", commands, *trace).stderr
    assert "the trace has 7.5 samples a second, not 7" in said
    assert "the run ended at tick 4, before 1 of the commands were due" in said


def test_a_prop_has_a_class_of_its_own_in_a_trace(network, tmp_path):
    trace, commands = tmp_path / "trace.csv", tmp_path / "commands.json"
    prop = {"type": "base.van", "at": [20, 20]}
    commands.write_text(json.dumps([{"type": "prop.place", "tick": 0, "payload": prop}]))
    in_this_process("run", network, "--seconds", 1, "--commands", commands, "--trace", trace)
    props = pd.read_csv(trace).query("`class` == 'prop'")
    assert props[["type", "x", "z", "speed"]].drop_duplicates().to_numpy().tolist() == [
        ["base.van", 20, 20, 0]
    ]
