import json
from collections import namedtuple
from types import SimpleNamespace

import pytest

from lanelife.server.load import cores
from support.serving import cli, write_scene


@pytest.mark.parametrize("transport", ["--one-spot", "--curve", "--websocket"])
def test_load_measures_a_real_server(tmp_path, monkeypatch, transport):
    monkeypatch.setattr("lanelife.server.load.measuring.MOST_SETTLE_SECONDS", 0)
    if transport == "--curve":  # as in a long run, most of the audit is done on the way
        monkeypatch.setattr("lanelife.server.load.replicas.MOST_BACKLOG", 10)
    arguments = [
        "--players",
        6,
        "--spectators",
        9,
        "--seconds",
        2,
        transport,
        "--policy",
        '{"car": {"perLaneKm": 15}}',
        "--json",
    ]
    figures = json.loads(cli("load", write_scene(tmp_path), *arguments))
    assert figures["players"] == 6 and 20 < figures["visible_agents"] < figures["agents"]
    assert figures["spectators"] == 9 and figures["spectator_snapshot_rate"] > 0
    assert figures["spectator_visible_agents"] == pytest.approx(figures["visible_agents"], rel=0.3)
    assert 0 < figures["snapshot_age_ms_p99"] < 10_000
    assert 0 < figures["position_error_max"] <= 0.25
    assert 1 < figures["bytes_per_agent_second"] < 100
    assert figures["snapshot_rate"] > 0 and figures["tick_rate"] > 0 and figures["server_rss_mb"] > 0
    assert figures["server_cores"] > 0 and {"others_cores", "stolen_cores"} <= figures.keys()


def test_the_cores_are_told_apart(monkeypatch):
    machine = namedtuple("machine", "user system idle steal")
    clock, generator, server = iter([10.0, 12.0]), iter([1, 1.6]), iter([5, 6.8])
    readings = iter([machine(50, 10, 900, 3), machine(52.2, 10.8, 900.5, 3.5)])
    monkeypatch.setattr(cores, "psutil", SimpleNamespace(cpu_times=readings.__next__))
    monkeypatch.setattr(cores, "ProcessTree", lambda pid: SimpleNamespace(cpu_seconds=server.__next__))
    monkeypatch.setattr(
        cores, "time", SimpleNamespace(monotonic=clock.__next__, process_time=generator.__next__)
    )
    shares = {"server_cores": 0.9, "generator_cores": 0.3, "others_cores": 0.3, "stolen_cores": 0.25}
    assert cores.CoreMeter(7).read() == shares
